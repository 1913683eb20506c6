"""Byte-pair encoding."""

import re

import numpy as np

from tokwidget import spec
from tokwidget.kernels import NO_ROOM
from tokwidget.kernels.bpe import CONTINUING, FINAL, Alphabet, merge_symbols, spell_symbols
from tokwidget.kernels.memory import Ints
from tokwidget.kernels.tokens import Tokens
from tokwidget.patterns import class_pattern
from tokwidget.pipeline import tables
from tokwidget.pipeline.block import Block
from tokwidget.pipeline.models.base import Model, Word, byte_ids
from tokwidget.pipeline.results import MergeNode, MergeSteps

# Symbols merged at a time: several times the longest real token, and within the fastest cache.
_WINDOW = 1024
_NO_ROWS = np.empty((0, 4), np.int32)
_WORD_MARKER = "▁"


class BPE(Model):
    def __init__(self, model: spec.BPE) -> None:
        self._spec = model
        ids = self._set_vocab(model.vocab, model.unk_token)
        self.can_fail &= model.unk_token is not None
        prefix, suffix = model.continuing_subword_prefix, model.end_of_word_suffix
        fallback = byte_ids(model.vocab if model.byte_fallback else {})
        if model.byte_fallback:
            self._tokens_per_byte = 1 + len((prefix + suffix).encode())
        self._merges = tables.pair_table(model.merges)
        self._alphabet = Alphabet(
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
            window *= 8
        return count

    def _merge(self, out: Tokens, window: int, log: Ints) -> int:
        """`window` is a power of two."""
        nodes, tree = np.empty((window, 4), np.int32), np.empty(2 * window, np.int64)
        return merge_symbols(out, self._merges, self._alphabet.unk_id, nodes, tree, log)

    def steps(self, word: str) -> MergeSteps:
        spelled = Word(word)
        block, char_at = spelled.block, spelled.char_at
        out = self._new_tokens(block)
        count = spell_symbols(block.text, block.starts, block.ends, out, self._alphabet)
        symbols = zip(*(column[:count].tolist() for column in out[:3]), strict=True)
        trees = {k: MergeNode(i, char_at[a], char_at[b]) for k, (i, a, b) in enumerate(symbols)}
        log = np.empty((count + 1, 4), np.int32)
        remaining = self._merge(out, 2 << count.bit_length(), log)
        for at, other, token_id, rank in log[: count - remaining].tolist():
            left, right = trees[at], trees.pop(other)
            trees[at] = MergeNode(token_id, left.start, right.end, rank, left, right)
        return MergeSteps(list(trees.values()), self._spec.ignore_merges and word in self.vocab)

    def safe_cuts(self) -> spec.Pattern | None:
        """Cuts before `▁`, except after a character that some merge joins to it."""
        model = self._spec
        # A character that vanishes lets its neighbours merge; affixes and whole words see the cut.
        can_vanish = model.unk_token is None and self._alphabet.byte_ids.min() < 0
        sees_ends = model.continuing_subword_prefix or model.end_of_word_suffix
        if _WORD_MARKER not in self.vocab or can_vanish or sees_ends or model.ignore_merges:
            return None
        opens_word = np.array([(token or "").startswith(_WORD_MARKER) for token in self.tokens])
        lefts = {self.tokens[i] or "" for i in model.merges[opens_word[model.merges[:, 1]], 0]}
        stand_in = re.compile(rf"(<0x..>|{re.escape(model.unk_token or '<0x00>')})\Z")
        # A token that stands in for other text tells nothing by its spelling.
        if (
            any(not left or stand_in.search(left) for left in lefts)
            or (self.unk_id is not None and opens_word[self.unk_id])
            or len(set(self.vocab.values())) < len(self.vocab)
        ):
            return None
        joined = sorted({ord(left[-1]) for left in lefts})
        # A stretch ends with a character that no marker after it joins, or with the text.
        glue = class_pattern(np.array([joined, joined], np.int32).T) if joined else "[^\\s\\S]"
        return spec.Pattern(rf"(?m:.)*?(?:[^{glue}](?={_WORD_MARKER})|(?m:.)\z)", "oniguruma")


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
