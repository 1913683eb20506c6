"""Unigram."""

import functools
from collections.abc import Set

import numpy as np

from tokwidget import spec
from tokwidget.kernels.tokens import Tokens
from tokwidget.kernels.unigram import Lattice, Pieces, find_paths
from tokwidget.pipeline import tables
from tokwidget.pipeline.models.base import Model, Word, byte_ids
from tokwidget.pipeline.output.results import Edge, PathSteps
from tokwidget.pipeline.text.block import Block

_UNKNOWN_PENALTY = 10.0


class UnigramModel(Model):
    def __init__(self, model: spec.Unigram, *, bytes_span_run: bool) -> None:
        self.tokens = self._stored = model.pieces
        self.unk_id = model.unk_id
        self.can_fail = model.unk_id is None
        matched = list(model.pieces)
        for token_id in model.unmatched:
            matched[token_id] = ""
        self._byte_ids = byte_ids(self.vocab if model.byte_fallback else {})
        self._pieces = Pieces(
            tables.trie(matched, np.arange(len(matched), dtype=np.int32)),
            np.array(model.scores, np.float64),
            self._kernel_unk_id,
            float(model.scores.min()) - _UNKNOWN_PENALTY
            if model.unk_score is None
            else model.unk_score,
            self._byte_ids,
            bytes_span_run,
        )

    @functools.cached_property
    def vocab(self) -> dict[str, int]:  # type: ignore[override]
        return dict(zip(self._stored, range(len(self._stored)), strict=True))

    def count_entries(self, added: Set[str]) -> int:
        return len({*self._stored, *added})

    def _run(self, block: Block, out: Tokens) -> int:
        return find_paths(block.text, block.starts, block.ends, out, self._pieces, _lattice(block))

    def spell(self, block: Block, out: Tokens, ids: list[int], keep_unknown: bool) -> list[str]:
        return super().spell(block, out, ids, self.unk_id in ids)

    def steps(self, word: str) -> PathSteps:
        searched, pieces = Word(word), self._pieces
        block, lattice = searched.block, _lattice(searched.block)
        find_paths(block.text, block.starts, block.ends, self._new_tokens(block), pieces, lattice)
        chosen, end = set(), len(block.text)
        while end:
            start = int(lattice.last_starts[end])
            chosen.add((searched.char_at[start], searched.char_at[end]))
            end = start
        edges = []
        for start in range(len(word)):
            found = {end: (i, pieces.scores[i]) for end, i in searched.matches(pieces.trie, start)}
            found.setdefault(start + 1, (pieces.unk_id, pieces.unk_score))
            for end, (token_id, score) in sorted(found.items()):
                edges.append(Edge(start, end, token_id, float(score), (start, end) in chosen))
        return PathSteps(edges, float(lattice.scores[len(block.text)]))


def _lattice(block: Block) -> Lattice:
    size = int((block.ends - block.starts).max(initial=0)) + 1
    return Lattice(np.empty(size), np.empty(size, np.int32), np.empty(size, np.int32))
