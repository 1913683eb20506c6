"""Numbers the distinct words of a text, so that the model runs once for each.

>>> import numpy as np
>>> from tokwidget.pipeline.bulk.word_table import WordTable
>>> text = np.frombuffer(b"to be or not to be", np.uint8)
>>> starts, ends = np.int32([0, 3, 6, 9, 13, 16]), np.int32([2, 5, 8, 12, 15, 18])
>>> table = WordTable()
>>> table.number(text, starts, ends).tolist()
[0, 1, 2, 3, 0, 1]
>>> table.words().document(3)
'not'

It is a hash table with linear probing. Any number of threads may find words in it while one adds
some: a slot is written once, and its tag last.
"""

from typing import NamedTuple

import numpy as np

from tokwidget.kernels.instructions import folded_product, load_published, publish
from tokwidget.kernels.jit import helper, kernel
from tokwidget.kernels.memory import Bytes, Ints, Longs, load8, prefetch, store8, u, wide
from tokwidget.kernels.vectors import LANES, common_length

# Words are read a vector at a time, so this many bytes must follow the last.
PADDING = LANES

# A slot is four int64. The first three hold the start of a word, which for most is all of it.
# The last is the tag: the word's check in the high half and its number in the low, or 0 if free.
SLOT_SIZE, _TAG = 4, 3
_KEY_BYTES = 24

# A check is 32 bits. From the lowest: 26 of a hash of the word; a mark, which makes two words of
# one spelling different words; and five for the length plus one, which stops rising past the key.
MARKED, _LENGTH_UNIT = 1 << 26, 1 << 27

# By length: which bytes of a key belong to the word.
_MASKS = np.tril(np.full((_KEY_BYTES + 1, 32), 0xFF, np.uint8), -1).view(np.int64).ravel()
# Each has the byte 0xF5, which UTF-8 lacks, so that no text cancels one.
_SALTS = (0x2D358DCCAA6C78F5, 0x4B33A62ED433F5A3, 0x1D8E4E27C4F5124F)
# A slot is asked for this many words before it is needed, so that cache misses overlap.
AHEAD = 32


class WordArrays(NamedTuple):
    slots: Longs  # a power of two of them, never all taken
    spellings: Bytes  # the words end to end
    first: Ints  # by number, into `spellings`
    checks: Ints  # by number


class Spans(NamedTuple):
    """Word w is `text[starts[w]:ends[w]]`."""

    text: Bytes
    starts: Ints
    ends: Ints
    checks: Ints  # with `AHEAD` to spare


@helper
def _hash_key(text: Bytes, at: int, length: int, seed: int) -> int:
    a = load8(text, at) & load8(_MASKS, length * 4)
    b = load8(text, at + 8) & load8(_MASKS, length * 4 + 1)
    c = load8(text, at + 16) & load8(_MASKS, length * 4 + 2)
    return folded_product(a ^ _SALTS[0], b ^ _SALTS[1]) ^ folded_product(c ^ seed, _SALTS[2])


@kernel
def check_words(words: Spans) -> None:
    """Fills in `words.checks`, unmarked."""
    text, starts, ends, checks = words
    for w in range(len(starts)):
        at, end = wide(starts[w]), wide(ends[w])
        length, seed = end - at, wide(0)
        while end - at > _KEY_BYTES:
            seed = _hash_key(text, at, wide(_KEY_BYTES), seed)
            at, length = at + _KEY_BYTES, wide(_KEY_BYTES + 1)
        checks[w] = _hash_key(text, at, end - at, seed) & MARKED - 1 | (length + 1) * _LENGTH_UNIT


@helper
def _home(slots: Longs, check: int) -> int:
    return check * SLOT_SIZE & len(slots) - 1


@helper
def _is_spelled(table: WordArrays, number: int, text: Bytes, start: int, end: int) -> bool:
    at = wide(table.first[u(number)])
    if table.first[u(number + 1)] - at != end - start:
        return False
    while start < end and common_length(text, start, table.spellings, at) >= min(
        end - start, LANES
    ):
        start, at = start + LANES, at + LANES
    return start >= end


@helper
def _search(table: WordArrays, words: Spans, w: int) -> tuple[int, int]:
    """The word's number and slot, or -1 and the free slot where it belongs."""
    start, end, check = wide(words.starts[u(w)]), wide(words.ends[u(w)]), wide(words.checks[u(w)])
    slot = _home(table.slots, check)
    while True:
        tag = load_published(table.slots, slot + _TAG)
        if tag >> 32 == check:
            number = tag & 0xFFFFFFFF
            if end - start <= _KEY_BYTES:
                if common_length(words.text, start, table.slots, slot) >= end - start:
                    return number, slot
            elif _is_spelled(table, number, words.text, start, end):
                return number, slot
        elif tag == 0:
            return wide(-1), slot
        slot = (slot + SLOT_SIZE) & (len(table.slots) - 1)


@helper
def _find_at_home(slots: Longs, words: Spans, numbers: Ints, w: int) -> int:
    """Numbers words from `w` on while they are short and in their first slot, as most are."""
    text, starts, ends, checks = words
    while w < len(numbers):
        prefetch(slots, _home(slots, wide(checks[u(w + AHEAD)])))
        start, slot = wide(starts[u(w)]), _home(slots, wide(checks[u(w)]))
        tag = load_published(slots, slot + _TAG)
        alike = min(common_length(text, start, slots, slot), _KEY_BYTES)
        if tag >> 32 != checks[u(w)] or start + alike < ends[u(w)]:
            break
        numbers[u(w)] = tag
        w += 1
    return w


@kernel
def find_words(table: WordArrays, words: Spans, numbers: Ints, missing: Ints) -> int:
    """Numbers the words that the table has. Lists the others in `missing`, and counts them."""
    count, w = wide(0), wide(0)
    while True:
        w = _find_at_home(table.slots, words, numbers, w)
        if w == len(numbers):
            return count
        numbers[u(w)], missing[u(count)] = _search(table, words, w)[0], w
        count, w = count + (numbers[u(w)] < 0), w + 1


@helper
def _enter(table: WordArrays, slot: int, number: int, words: Spans, w: int) -> None:
    start, end, at = wide(words.starts[u(w)]), wide(words.ends[u(w)]), wide(table.first[u(number)])
    table.first[u(number + 1)], table.checks[u(number)] = at + end - start, words.checks[u(w)]
    for k in range(_TAG):
        key = load8(words.text, start + 8 * k)
        store8(table.slots, slot + k, key)
        store8(table.spellings, at + 8 * k, key)
    k = _KEY_BYTES
    while k < end - start:
        store8(table.spellings, at + k, load8(words.text, start + k))
        k += 8
    publish(table.slots, slot + _TAG, wide(words.checks[u(w)]) << 32 | number)


@kernel
def add_words(
    table: WordArrays, size: int, words: Spans, missing: Ints, numbers: Ints
) -> tuple[int, int]:
    """Numbers the `missing` words while there is room. Returns how many, and the table's size."""
    last = len(missing) - 1
    for m in range(len(missing)):
        w, coming = wide(missing[m]), u(missing[u(min(m + AHEAD, last))])
        prefetch(table.slots, _home(table.slots, wide(words.checks[coming])))
        number, slot = _search(table, words, w)
        if number < 0:
            needed = table.first[u(size)] + words.ends[u(w)] - words.starts[u(w)] + PADDING
            if size == len(table.checks) or needed > len(table.spellings):
                return m, size
            _enter(table, slot, size, words, w)
            number, size = size, size + 1
        numbers[u(w)] = number
    return len(missing), size
