"""Numbers the distinct words of a text, so that the model runs once for each.

>>> import numpy as np
>>> from tokwidget.pipeline.bulk.word_cache import WordTable
>>> text = np.frombuffer(b"to be or not to be", np.uint8)
>>> starts, ends = np.int32([0, 3, 6, 9, 13, 16]), np.int32([2, 5, 8, 12, 15, 18])
>>> table = WordTable()
>>> table.number(text, starts, ends).tolist()
[0, 1, 2, 3, 0, 1]
>>> table.words().document(3)
'not'

It is a hash table that holds only each word's number and a hash. The spellings lie end to end in
the order in which they came, so the common ones share few cache lines. Any number of threads may
find words while one adds some: a slot is written once, after its spelling.
"""

from typing import NamedTuple

import numpy as np

from tokwidget.kernels.jit import helper, kernel
from tokwidget.kernels.memory import (
    Bytes,
    Ints,
    Longs,
    folded_product,
    load8,
    load_published,
    lowest_bit,
    mix,
    prefetch,
    publish,
    store8,
    u,
    wide,
)
from tokwidget.kernels.vectors import LANES, add_four, common_length, equal_ints

# Words are read a vector at a time, so this many bytes must follow the last.
PADDING = LANES

# A slot is a word's check in the high half and its number in the low, or 0 if it is free. A search
# starts at a bucket: eight slots that fill from the first, and share a cache line.
BUCKET = 8
_HIGH_HALVES = 0xAAAA
# A check is a hash, a mark that makes two words of one spelling different words, and a bit that no
# number has.
MARKED, _TAKEN = 1 << 29, 1 << 30

# A word is hashed this many bytes at a time, which for most is all of it.
_KEY_BYTES = 16
# By length: which of those bytes belong to the word.
_MASKS = np.tril(np.full((_KEY_BYTES + 1, _KEY_BYTES), 0xFF, np.uint8), -1).view(np.int64).ravel()
# Each has the byte 0xF5, which UTF-8 lacks, so that no text cancels one.
_SALTS = (0x2D358DCCAA6C78F5, 0x4B33A62ED433F5A3)
# Buckets are fetched for so many words at once, or so far ahead, that their cache misses overlap.
_GROUP = 256
_AHEAD = 16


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
    checks: Ints


@helper
def _hash_key(text: Bytes, at: int, length: int) -> int:
    a = load8(text, at) & load8(_MASKS, length * 2)
    b = load8(text, at + 8) & load8(_MASKS, length * 2 + 1)
    return folded_product(a ^ _SALTS[0], b ^ _SALTS[1])


@helper
def _home(slots: Longs, check: int) -> int:
    return check * BUCKET & len(slots) - 1


@helper
def _search(table: WordArrays, words: Spans, w: int) -> tuple[int, int]:
    """The word's number and slot, or -1 and the free slot where it belongs."""
    slots, spellings, first, _ = table
    start, check = wide(words.starts[u(w)]), wide(words.checks[u(w)])
    length, bucket = words.ends[u(w)] - start, _home(slots, check)
    while True:
        places = (equal_ints(slots, bucket, check) | equal_ints(slots, bucket, 0)) & _HIGH_HALVES
        while places:
            slot = bucket + (lowest_bit(places) >> 1)
            entry = load_published(slots, slot)
            if entry == 0:
                return wide(-1), slot
            number, alike = entry & 0xFFFFFFFF, wide(0)
            at = wide(first[u(number)])
            if entry >> 32 == check and first[u(number + 1)] - at == length:
                while common_length(words.text, start + alike, spellings, at + alike) >= min(
                    length - alike, LANES
                ):
                    alike += LANES
                    if alike >= length:
                        return number, slot
            places &= places - 1
        bucket = bucket + BUCKET & len(slots) - 1


@helper
def _check_words(slots: Longs, words: Spans, w: int, high: int) -> None:
    """Fills in the checks, and starts to fetch the buckets."""
    text, starts, ends, checks = words
    while w < high:
        at, end, mixed = wide(starts[u(w)]), wide(ends[u(w)]), wide(0)
        while end - at > _KEY_BYTES:
            mixed, at = mix(mixed ^ _hash_key(text, at, wide(_KEY_BYTES))), at + _KEY_BYTES
        mixed ^= _hash_key(text, at, end - at)
        checks[u(w)] = mixed & MARKED - 1 | _TAKEN
        prefetch(slots, _home(slots, mixed))
        w += 1


@helper
def _guess_numbers(table: WordArrays, checks: Ints, numbers: Ints, low: int, high: int) -> None:
    """Takes the word with the same check in the first bucket, or 0, and fetches its spelling."""
    slots, spellings, first, _ = table
    w = low
    while w < high:
        check = wide(checks[u(w)])
        bucket = _home(slots, check)
        place = lowest_bit(equal_ints(slots, bucket, check))
        number = load_published(slots, bucket + (place >> 1 & BUCKET - 1)) & 0xFFFFFFFF
        numbers[u(w)] = number & (place >> 6) - 1
        prefetch(first, number)
        w += 1
    while low < high:
        prefetch(spellings, first[u(numbers[u(low)])])
        low += 1


@helper
def _find_usual(table: WordArrays, words: Spans, numbers: Ints, w: int, high: int) -> int:
    """Passes the words from `w` on while they are short and were guessed, as most are."""
    _, spellings, first, _ = table
    text, starts, ends, _ = words
    while w < high:
        start, number = wide(starts[u(w)]), wide(numbers[u(w)])
        at, length = wide(first[u(number)]), ends[u(w)] - start
        if number == 0 or at + length != first[u(number + 1)]:
            break
        if common_length(text, start, spellings, at) < length:
            break
        w += 1
    return w


@kernel
def find_words(table: WordArrays, words: Spans, marked: Ints, numbers: Ints, missing: Ints) -> int:
    """Numbers the words that the table has. Lists the others in `missing`, and counts them.

    It fills in `words.checks`, with a mark at each of the ascending places in `marked`.
    """
    count, m, w = wide(0), wide(0), wide(0)
    while w < len(numbers):
        high = min(w + _GROUP, len(numbers))
        _check_words(table.slots, words, w, high)
        while m < len(marked) and marked[u(m)] < high:
            words.checks[u(marked[u(m)])] |= MARKED
            m += 1
        _guess_numbers(table, words.checks, numbers, w, high)
        while True:
            w = _find_usual(table, words, numbers, w, high)
            if w == high:
                break
            numbers[u(w)], missing[u(count)] = _search(table, words, w)[0], w
            count, w = count + (numbers[u(w)] < 0), w + 1
    return count


@kernel
def add_words(
    table: WordArrays, size: int, words: Spans, missing: Ints, numbers: Ints
) -> tuple[int, int]:
    """Numbers the `missing` words while there is room. Returns how many, and the table's size."""
    slots, spellings, first, _ = table
    text, starts, ends, checks = words
    last = len(missing) - 1
    for m in range(len(missing)):
        w, coming = wide(missing[m]), u(missing[u(min(m + _AHEAD, last))])
        prefetch(slots, _home(slots, wide(checks[coming])))
        number, slot = _search(table, words, w)
        if number < 0:
            start, at = wide(starts[u(w)]), wide(first[u(size)])
            length = ends[u(w)] - start
            if size == len(table.checks) or at + length + PADDING > len(spellings):
                return m, size
            k = wide(0)
            while k < length:
                store8(spellings, at + k, load8(text, start + k))
                store8(spellings, at + k + 8, load8(text, start + k + 8))
                k += 16
            first[u(size + 1)], table.checks[u(size)] = at + length, checks[u(w)]
            publish(slots, slot, wide(checks[u(w)]) << 32 | size)
            number, size = size, size + 1
        numbers[u(w)] = number
    return len(missing), size


@kernel
def fill_slots(slots: Longs, checks: Ints) -> None:
    """Enters the words of a smaller table, by their checks."""
    for number in range(len(checks)):
        prefetch(slots, _home(slots, wide(checks[u(min(number + _AHEAD, len(checks) - 1))])))
        bucket = _home(slots, wide(checks[number]))
        while slots[u(bucket + BUCKET - 1)]:
            bucket = bucket + BUCKET & len(slots) - 1
        slot = bucket + (lowest_bit(equal_ints(slots, bucket, 0) & _HIGH_HALVES) >> 1)
        slots[u(slot)] = wide(checks[number]) << 32 | number


# Word n has the list `values[first[n]:first[n + 1]]`, and a text is its words' `numbers`.
# Values are copied this many at a time, so the output needs as many to spare.
SPARE_VALUES = 4
# A word's row is asked for this many words before it is needed.
_ROWS_AHEAD = 24


@kernel
def count_values(numbers: Ints, first: Ints, places: Ints, before: Ints) -> None:
    """For each of the ascending `places` in the text, how many values the words before it have."""
    total, w = wide(0), wide(0)
    for p in range(len(places)):
        stop = wide(places[p])
        while w < stop:
            both = load8(first, numbers[u(w)])
            total += (both >> 32) - (both & 0xFFFFFFFF)
            w += 1
        before[p] = total


@kernel
def join_values(numbers: Ints, first: Ints, values: Ints, out: Ints, starts: Ints) -> None:
    """`starts` gets where each word's values start in `out`, and where the last end."""
    at = wide(0)
    for w in range(len(numbers)):
        prefetch(first, numbers[u(min(w + 2 * _ROWS_AHEAD, len(numbers) - 1))])
        prefetch(values, first[u(numbers[u(min(w + _ROWS_AHEAD, len(numbers) - 1))])])
        starts[w], number = at, wide(numbers[w])
        start = wide(first[u(number)])
        count = wide(first[u(number + 1)]) - start
        k = wide(0)
        # Four at once, wanted or not, leave nothing to predict for most words.
        while start + k + SPARE_VALUES <= len(values):
            store8(out, at + k, load8(values, start + k))
            store8(out, at + k + 2, load8(values, start + k + 2))
            k += SPARE_VALUES
            if k >= count:
                break
        while k < count:
            out[u(at + k)] = values[u(start + k)]
            k += 1
        at += count
    starts[len(numbers)] = at


@kernel
def sum_rows(numbers: Ints, rows: Longs, width: int, bounds: Ints, sums: Longs) -> None:
    """Adds the rows of the words between each two `bounds` to a row of `sums`."""
    w, last = wide(bounds[0]), len(numbers) - 1
    for b in range(len(bounds) - 1):
        while w < bounds[b + 1]:
            coming = numbers[u(min(w + _ROWS_AHEAD, last))] * width
            prefetch(rows, coming)
            prefetch(rows, coming + width - 1)
            row, k = numbers[u(w)] * width, wide(0)
            while k + 4 <= width:
                add_four(sums, b * width + k, rows, row + k)
                k += 4
            while k < width:
                sums[u(b * width + k)] += rows[u(row + k)]
                k += 1
            w += 1
