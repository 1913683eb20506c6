"""Unigram."""

import copy
from collections.abc import Mapping

import numpy as np

from tokwidget import spec
from tokwidget.kernels.pair_table import ENTRY, REQUEST
from tokwidget.kernels.tokens import Tokens
from tokwidget.kernels.unigram import EDGE_ID, GROUP, POINT, Lattice, UnigramTables, find_paths
from tokwidget.pipeline.lazy import lazy
from tokwidget.pipeline.models.base import Model, Word, byte_ids
from tokwidget.pipeline.output.results import Edge, PathSteps
from tokwidget.pipeline.tables import trie
from tokwidget.pipeline.text.pre_tokenized import PreTokenized

_UNKNOWN_PENALTY = 10.0
# The edges that are held at a time, which a very long word would otherwise multiply.
_MOST_EDGES = 2**14


def _unk_score(model: spec.Unigram) -> float:
    if model.unk_score is None:
        return float(model.scores.min()) - _UNKNOWN_PENALTY
    return model.unk_score


class UnigramModel(Model):
    def __init__(self, model: spec.Unigram, *, bytes_span_run: bool) -> None:
        self.tokens = self._stored = model.pieces
        self.unk_id = model.unk_id
        self.can_fail = model.unk_id is None
        matched = list(model.pieces)
        for token_id in model.unmatched:
            matched[token_id] = ""
        self._byte_ids = byte_ids(self.vocab if model.byte_fallback else {})
        self._longest_piece = max(map(len, matched))
        self._tables = UnigramTables(
            trie(matched, np.arange(len(matched), dtype=np.int32)),
            np.array(model.scores, np.float64),
            self._kernel_unk_id,
            _unk_score(model),
            self._byte_ids,
            bytes_span_run,
        )

    def rescored(self, model: spec.Unigram) -> "UnigramModel":
        """For a model that differs only in its scores. It shares the trie."""
        twin, scores = copy.copy(self), np.array(model.scores, np.float64)
        twin._tables = self._tables._replace(scores=scores, unk_score=_unk_score(model))  # noqa: SLF001
        return twin

    @lazy
    def vocab(self) -> dict[str, int]:  # type: ignore[override]
        return dict(zip(self._stored, range(len(self._stored)), strict=True))

    def count_entries(self, added: Mapping[str, int]) -> int:
        are_pieces = all(self._stored[id : id + 1] == [token] for token, id in added.items())
        # The trie tells in a tenth of a set's time that no piece repeats.
        if are_pieces and np.count_nonzero(self._tables.trie[:, ENTRY]) == len(self._stored):
            return len(self._stored)
        return len({*self._stored, *added})

    def _run(self, pre_tokens: PreTokenized, out: Tokens) -> int:
        lattice = self._lattice(pre_tokens)
        return find_paths(
            pre_tokens.text, pre_tokens.starts, pre_tokens.ends, out, self._tables, lattice
        )

    def spell(
        self, pre_tokens: PreTokenized, out: Tokens, ids: list[int], keep_unknown: bool
    ) -> list[str]:
        return super().spell(pre_tokens, out, ids, self.unk_id in ids)

    def steps(self, word: str) -> PathSteps:
        searched, tables = Word(word), self._tables
        pre_tokens, lattice = searched.pre_tokens, self._lattice(searched.pre_tokens)
        find_paths(
            pre_tokens.text,
            pre_tokens.starts,
            pre_tokens.ends,
            self._new_tokens(pre_tokens),
            tables,
            lattice,
        )
        chosen, end = set(), len(word)
        while end:
            start = end - int(lattice.points["edge"][end]) % EDGE_ID
            chosen.add((start, end))
            end = start
        edges = []
        for start in range(len(word)):
            found = {end: (i, tables.scores[i]) for end, i in searched.matches(tables.trie, start)}
            found.setdefault(start + 1, (tables.unk_id, tables.unk_score))
            for end, (token_id, score) in sorted(found.items()):
                edges.append(Edge(start, end, token_id, float(score), (start, end) in chosen))
        return PathSteps(edges, float(lattice.points["score"][len(word)]))

    def _lattice(self, pre_tokens: PreTokenized) -> Lattice:
        # For a short text, its size is bound enough.
        if (longest_word := len(pre_tokens.text)) > 2 * GROUP:
            longest_word = int((pre_tokens.ends - pre_tokens.starts).max(initial=0))
        most_edges = max(min(self._longest_piece, longest_word), 1)
        stretch = min(max(_MOST_EDGES // most_edges, 1), 2 * GROUP)
        return Lattice(
            np.empty(GROUP + longest_word, POINT),
            np.empty(stretch + 1, REQUEST),
            np.empty(stretch * most_edges, np.int64),
            np.empty(stretch, np.int32),
            most_edges,
        )
