"""Byte-pair encoding."""

import copy
from collections.abc import Sequence
from itertools import compress

import numpy as np

from tokwidget import spec
from tokwidget.kernels import NO_ROOM
from tokwidget.kernels.memory import Ints
from tokwidget.kernels.merges import (
    CONTINUING,
    FINAL,
    LOGGED,
    LOW_IDS,
    MERGED,
    MOST_RANKS,
    NODE,
    PRIORITY,
    WORD,
    MergeTables,
    SymbolTable,
    Workspace,
    filter_bits,
    merge_symbols,
    spell_symbols,
)
from tokwidget.kernels.pair_table import REQUEST, Records
from tokwidget.kernels.tokens import Tokens
from tokwidget.kernels.vectors import LANES
from tokwidget.patterns import Dfa
from tokwidget.pipeline import tables
from tokwidget.pipeline.models.base import Model, Respelling, Word, byte_ids
from tokwidget.pipeline.output.results import MergeNode, MergeSteps
from tokwidget.pipeline.text.pre_tokenized import PreTokenized

# The symbols of one word that are merged at a time: several times a long token.
_WINDOW = 512
# The positions that a group of words shares, few enough to stay in the fastest cache.
_GROUP = 1024
_NO_ROWS = np.empty((0, 4), np.int32)
_NO_LOG = np.empty(0, LOGGED)


class BPEModel(Model):
    def __init__(self, model: spec.BPE) -> None:
        self._spec = model
        ids = self._set_vocab(model.vocab, model.unk_token)
        self.can_fail &= model.unk_token is not None
        prefix, suffix = model.continuing_subword_prefix, model.end_of_word_suffix
        self._byte_ids = fallback = byte_ids(model.vocab if model.byte_fallback else {})
        if model.byte_fallback:
            self._tokens_per_byte = 1 + len((prefix + suffix).encode())
        self._ranks, self._merges = _merge_tables(model.merges)
        self._alphabet = SymbolTable(
            _symbol_ids(model),
            fallback,
            fallback[tables.utf8(prefix)],
            fallback[tables.utf8(suffix)],
            model.unk_token is not None,
            self._kernel_unk_id,
            model.fuse_unk,
            tables.trie(list(model.vocab), ids) if model.ignore_merges else _NO_ROWS,
            by_byte=False,
        )

    def respelling(self, respelling: Respelling) -> Model | None:
        """Only if each character that the step writes is a known symbol wherever it stands."""
        old, (chars, by_byte) = self._alphabet.ids, respelling
        changed = np.flatnonzero(by_byte | (chars != np.arange(len(chars))))
        ids = np.pad(old, [(0, 0), (0, max(len(chars) - old.shape[1], 0))], constant_values=-1)
        if chars.max() >= ids.shape[1] or (symbols := ids[:, chars[changed]]).min(initial=0) < 0:
            return None
        # Whole words are looked up by their text, and an unknown token may be listed as its text.
        if (
            self._spec.ignore_merges
            or self.unk_id in symbols
            or (by_byte and self.unk_id is not None)
        ):
            return None
        ids[:, changed] = symbols
        twin = copy.copy(self)
        twin._alphabet = self._alphabet._replace(ids=ids, by_byte=by_byte)  # noqa: SLF001
        return twin

    def _run(self, pre_tokens: PreTokenized, out: Tokens) -> int:
        """Merges in place, so the symbols are spelled anew if a window proves too small."""
        count, window = NO_ROOM, _WINDOW
        while count == NO_ROOM:
            spell_symbols(pre_tokens.text, pre_tokens.starts, pre_tokens.ends, out, self._alphabet)
            count, window = self._merge(out, window, _NO_LOG), 4 * window
        return count

    def _merge(self, out: Tokens, window: int, log: Records) -> int:
        positions = max(_GROUP, (window // LANES + 1) * LANES)
        # On cache lines they are quicker to search, which repays the trouble only for much text.
        is_short = len(out.ids) < _GROUP
        work = Workspace(
            np.empty(positions, NODE),
            np.empty(positions, np.int32)
            if is_short
            else tables.aligned_rows(positions // 4, np.int32).ravel(),
            np.empty(positions, REQUEST),
            np.empty(positions // LANES, WORD),
            log,
        )
        return merge_symbols(out, self._merges, window, work)

    def steps(self, word: str) -> MergeSteps:
        spelled = Word(word)
        pre_tokens, char_at = spelled.pre_tokens, spelled.char_at
        out = self._new_tokens(pre_tokens)
        count = spell_symbols(
            pre_tokens.text, pre_tokens.starts, pre_tokens.ends, out, self._alphabet
        )
        symbols = zip(*(column[:count].tolist() for column in out[:3]), strict=True)
        trees = {k: MergeNode(i, char_at[a], char_at[b]) for k, (i, a, b) in enumerate(symbols)}
        log = np.empty(count + 1, LOGGED)
        remaining = self._merge(out, count, log)
        for at, other, token_id, priority in log[: count - remaining].tolist():
            rank = int(self._ranks[priority // LANES + MOST_RANKS])
            left, right = trees[at], trees.pop(other)
            trees[at] = MergeNode(token_id, left.start, right.end, rank, left, right)
        return MergeSteps(list(trees.values()), self._spec.ignore_merges and word in self.vocab)

    def safe_splits(self) -> Dfa | None:
        return _unmerged_stretches(self._spec, self.tokens, self._alphabet.byte_ids)


def _merge_tables(merges: spec.Merges) -> tuple[Ints, MergeTables]:
    """The distinct ranks in order, and tables in which a merge's rank is its place among those."""
    rows, ranks = merges.rows.copy(), merges.rank.copy()
    places = np.arange(len(ranks))
    if (ranks[1:] <= ranks[:-1]).any():
        ranks, places = np.unique(ranks, return_inverse=True)
    rows[:, PRIORITY] = (places - MOST_RANKS) * LANES
    low = rows[(rows[:, 0] | rows[:, 1]) < LOW_IDS]
    low_pairs = np.zeros((LOW_IDS, LOW_IDS, 2), np.int32)
    low_pairs[low[:, 0], low[:, 1]] = low[:, [MERGED, PRIORITY]]
    pairs = tables.pair_table(rows)
    bits = np.zeros(max(4 * len(pairs), 64), np.bool_)
    keys = merges.right.astype(np.int64) << 32 | merges.left + 1
    bits[filter_bits(keys, len(bits))] = True
    pair_filter = np.packbits(bits, bitorder="little").view(np.int64)
    return ranks, MergeTables(pairs, low_pairs.ravel(), pair_filter)


def _symbol_ids(model: spec.BPE) -> Ints:
    """The id of each character, by its place in a word."""
    prefix, suffix = model.continuing_subword_prefix, model.end_of_word_suffix
    longest = len(prefix) + 1 + len(suffix)
    short = list(compress(model.vocab, map(longest.__ge__, map(len, model.vocab))))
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


# Each of these characters has a class of its own. All the others are in two.
_TOLD_APART = [*map(chr, range(128)), "▁"]
_OTHER, _NEVER_JOINS, _CLASSES = range(len(_TOLD_APART), len(_TOLD_APART) + 3)


def _unmerged_stretches(
    model: spec.BPE, tokens: Sequence[str | None], byte_ids: Ints
) -> Dfa | None:
    """Matches from one safe split to the next, or is None if this model has no safe splits.

    A merge joins the last character of one token to the first of another. Between two characters
    that no merge joins, both sides are encoded as they would be alone. So BPE without a
    pre-tokenizer has words to cache all the same.
    """
    has_unknowns = byte_ids.min() < 0
    stand_ins = [*byte_ids.tolist(), model.vocab.get(model.unk_token or "", -1)]
    if (
        # Affixes and whole words would see the split.
        model.continuing_subword_prefix
        or model.end_of_word_suffix
        or model.ignore_merges
        # A character that vanishes lets its neighbours meet.
        or (has_unknowns and model.unk_token is None)
        # A token that stands in for other text, or shares its id, tells nothing by its spelling.
        or np.isin(model.merges.pairs, stand_ins).any()
        or len(set(model.vocab.values())) < len(model.vocab)
    ):
        return None

    chars, sizes = tables.code_points("".join(filter(None, tokens)) + "\0"), tables.lengths(tokens)
    ends = sizes.cumsum()
    lasts = (chars[ends - 1] * (sizes > 0))[model.merges.left]
    firsts = (chars[ends - sizes] * (sizes > 0))[model.merges.right]
    classes = np.full(0x110000, _NEVER_JOINS, np.uint16)
    classes[lasts] = classes[firsts] = _OTHER
    classes[list(map(ord, _TOLD_APART))] = range(len(_TOLD_APART))
    joins = np.zeros((_CLASSES, _CLASSES), np.bool_)
    joins[classes[lasts], classes[firsts]] = True
    if has_unknowns:
        # An unknown token is fused and overtaken until a known character comes.
        joins[:, [char not in model.vocab for char in _TOLD_APART] + [True, True]] = True

    # State 1 is the start, and state 2 + c follows a character of class c.
    transitions = np.zeros((2 + _CLASSES, _CLASSES + 1), np.int32)
    transitions[1, :-1] = 2 + np.arange(_CLASSES)
    transitions[2:, :-1] = joins * transitions[1, :-1]
    accepts = transitions == 0
    accepts[:2] = False
    return Dfa(classes, transitions, accepts, np.ones(_CLASSES + 1, np.int32))
