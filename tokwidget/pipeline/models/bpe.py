"""Byte-pair encoding."""

import numpy as np

from tokwidget import spec
from tokwidget.kernels import NO_ROOM
from tokwidget.kernels.memory import Ints
from tokwidget.kernels.merges import RANK, RANK_BIAS, Workspace, merge_symbols
from tokwidget.kernels.symbols import CONTINUING, FINAL, SymbolTable, spell_symbols
from tokwidget.kernels.tokens import Tokens
from tokwidget.kernels.vectors import LANES
from tokwidget.patterns import Dfa
from tokwidget.pipeline import tables
from tokwidget.pipeline.models.base import Model, Word, byte_ids
from tokwidget.pipeline.models.safe_cuts import unmerged_stretches
from tokwidget.pipeline.output.results import MergeNode, MergeSteps
from tokwidget.pipeline.text.block import Block

# The symbols of one word that are merged at a time: several times a long token.
_WINDOW = 512
# The positions that a group of words shares, few enough to stay in the fastest cache.
_GROUP = 1024
_NO_ROWS = np.empty((0, 4), np.int32)


class BPEModel(Model):
    def __init__(self, model: spec.BPE) -> None:
        self._spec = model
        ids = self._set_vocab(model.vocab, model.unk_token)
        self.can_fail &= model.unk_token is not None
        prefix, suffix = model.continuing_subword_prefix, model.end_of_word_suffix
        self._byte_ids = fallback = byte_ids(model.vocab if model.byte_fallback else {})
        if model.byte_fallback:
            self._tokens_per_byte = 1 + len((prefix + suffix).encode())
        rows = model.merges.copy()
        rows[:, RANK] -= RANK_BIAS
        self._merges = tables.pair_table(rows)
        self._alphabet = SymbolTable(
            _symbol_ids(model),
            fallback,
            fallback[tables.utf8(prefix)],
            fallback[tables.utf8(suffix)],
            model.unk_token is not None,
            self._kernel_unk_id,
            model.fuse_unk,
            tables.trie(list(model.vocab), ids) if model.ignore_merges else _NO_ROWS,
        )

    def _run(self, block: Block, out: Tokens) -> int:
        count, window = NO_ROOM, _WINDOW
        while count == NO_ROOM:
            spell_symbols(block.text, block.starts, block.ends, out, self._alphabet)
            count = self._merge(out, window, _NO_ROWS)
            window *= 4
        return count

    def _merge(self, out: Tokens, window: int, log: Ints) -> int:
        positions = max(_GROUP, (window // LANES + 1) * LANES)
        work = Workspace(
            np.empty((positions, 4), np.int32),
            np.empty(positions, np.int32),
            np.empty((positions, 4), np.int64),
            np.empty((positions // LANES, 2), np.int32),
            log,
        )
        return merge_symbols(out, self._merges, self._alphabet.unk_id, window, work)

    def steps(self, word: str) -> MergeSteps:
        spelled = Word(word)
        block, char_at = spelled.block, spelled.char_at
        out = self._new_tokens(block)
        count = spell_symbols(block.text, block.starts, block.ends, out, self._alphabet)
        symbols = zip(*(column[:count].tolist() for column in out[:3]), strict=True)
        trees = {k: MergeNode(i, char_at[a], char_at[b]) for k, (i, a, b) in enumerate(symbols)}
        log = np.empty((count + 1, 4), np.int32)
        remaining = self._merge(out, count, log)
        for at, other, token_id, rank in log[: count - remaining].tolist():
            left, right = trees[at], trees.pop(other)
            trees[at] = MergeNode(token_id, left.start, right.end, rank, left, right)
        return MergeSteps(list(trees.values()), self._spec.ignore_merges and word in self.vocab)

    def safe_cuts(self) -> Dfa | None:
        return unmerged_stretches(self._spec, self.tokens, self._alphabet.byte_ids)


def _symbol_ids(model: spec.BPE) -> Ints:
    """The id of each character, by its place in a word."""
    prefix, suffix = model.continuing_subword_prefix, model.end_of_word_suffix
    longest = len(prefix) + 1 + len(suffix)
    short = [token for token in model.vocab if len(token) <= longest]
    by_place = []
    for place in range(4):
        before, after = prefix * (place & CONTINUING > 0), suffix * (place & FINAL > 0)
        by_place.append(
            {
                ord(token[len(before)]): model.vocab[token]
                for token in short
                if len(token) == len(before) + 1 + len(after)
                and token.startswith(before)
                and token.endswith(after)
            }
        )
    ids = np.full((4, max(max(found, default=0) for found in by_place) + 1), -1, np.int32)
    for place, found in enumerate(by_place):
        ids[place, list(found)] = list(found.values())
    return ids
