"""Byte-pair encoding: the symbols that a word starts as."""

from typing import NamedTuple

from tokwidget.kernels.jit import helper, kernel
from tokwidget.kernels.memory import Bytes, Ints, u, wide
from tokwidget.kernels.pair_table import longest_entry
from tokwidget.kernels.rewrite import DELETED
from tokwidget.kernels.tokens import Tokens, emit
from tokwidget.kernels.utf8 import read_char

# Bits of a character's place in its word.
CONTINUING, FINAL = 1, 2


class SymbolTable(NamedTuple):
    ids: Ints  # [4, highest code point + 1]: by place and character, -1 if absent
    byte_ids: Ints  # by byte, -1 if absent or if there is no fallback
    # The byte tokens of the affixes, which fall back with the character that they belong to.
    prefix_ids: Ints
    suffix_ids: Ints
    has_unk: bool
    unk_id: int
    fuse_unk: bool
    whole_words: Ints  # a trie of the vocabulary under `ignore_merges`, else empty


@helper
def _fall_back(
    alphabet: SymbolTable, text: Bytes, start: int, end: int, place: int, out: Tokens, count: int
) -> int:
    """Spells a character in byte tokens. Returns the new count, or the old if one is missing."""
    before = len(alphabet.prefix_ids) if place & CONTINUING else 0
    after = len(alphabet.suffix_ids) if place & FINAL else 0
    at = count
    for i in range(start - before, end + after):
        if i < start:
            token_id = alphabet.prefix_ids[i - start + before]
        elif i < end:
            token_id = alphabet.byte_ids[text[i]]
        else:
            token_id = alphabet.suffix_ids[i - end]
        if token_id < 0:
            return count
        at = emit(out, at, wide(token_id), start, end)
    return at


@kernel
def spell_symbols(text: Bytes, starts: Ints, ends: Ints, out: Tokens, alphabet: SymbolTable) -> int:
    count, inner_ids = wide(0), alphabet.ids[CONTINUING]
    for p in range(len(starts)):
        out.first[p] = count
        start, end = wide(starts[p]), wide(ends[p])
        if len(alphabet.whole_words):
            token_id, stop = longest_entry(alphabet.whole_words, text, start, end)
            if token_id >= 0 and stop == end:
                count = emit(out, count, token_id, start, end)
                continue
        # An unknown token waits for the next known character, so fallback bytes overtake it.
        unk_start, unk_end = wide(-1), wide(-1)
        stop = start
        while stop < end:
            # The inside of a word, in a loop small enough to keep to registers.
            while stop > start and unk_start < 0 and len(out.starts) == 0:
                char, width = read_char(text, stop)
                if stop + width == end or char >= len(inner_ids) or inner_ids[u(char)] < 0:
                    break
                out.ids[u(count)] = inner_ids[u(char)]
                count, stop = count + 1, stop + width
            i = stop
            char, width = read_char(text, i)
            stop += width
            place = (i > start) * CONTINUING + (stop == end) * FINAL
            token_id = wide(alphabet.ids[u(place), u(char)] if char < alphabet.ids.shape[1] else -1)
            if token_id < 0:
                before, count = count, _fall_back(alphabet, text, i, stop, place, out, count)
                if count > before:
                    continue
                out.lossy[p] = True
            if unk_start >= 0 and (token_id >= 0 or not alphabet.fuse_unk):
                count = emit(out, count, alphabet.unk_id, unk_start, unk_end)
                unk_start = wide(-1)
            if token_id >= 0:
                count = emit(out, count, token_id, i, stop)
            elif alphabet.has_unk:
                unk_start, unk_end = i if unk_start < 0 else unk_start, stop
            elif len(out.marks):
                out.marks[i] = DELETED
        if unk_start >= 0:
            count = emit(out, count, alphabet.unk_id, unk_start, unk_end)
    out.first[len(starts)] = count
    return count
