"""Finds added tokens: leftmost, then longest, and only then their flags."""

from typing import NamedTuple

from tokwidget.kernels import NO_ROOM
from tokwidget.kernels.jit import helper, kernel
from tokwidget.kernels.memory import Bytes, Flags, Ints, u, wide
from tokwidget.kernels.pair_table import longest_entry
from tokwidget.kernels.utf8 import previous_start, read_char

SINGLE_WORD, LSTRIP, RSTRIP = 1, 2, 4


class AddedTables(NamedTuple):
    trie: Ints
    flags: Bytes  # by entry
    opens_entry: Bytes  # by byte: 1 if an entry starts with it
    is_space: Flags  # by code point
    is_word: Flags  # by code point; read for single-word entries only


@helper
def _next_candidate(opens_entry: Bytes, text: Bytes, i: int, end: int) -> int:
    while i + 8 <= end:
        found = wide(0)
        for k in range(8):
            found |= wide(opens_entry[text[u(i + k)]])
        if found:
            break
        i += 8
    while i < end and not opens_entry[text[u(i)]]:
        i += 1
    return i


@kernel
def find_added(text: Bytes, starts: Ints, ends: Ints, tables: AddedTables, found: Ints) -> int:
    """Fills rows of `found` with piece, start, end and entry, and returns how many."""
    count = 0
    for p in range(len(starts)):
        begin, end = wide(starts[p]), wide(ends[p])
        taken = begin
        i = _next_candidate(tables.opens_entry, text, begin, end)
        while i < end:
            start = i
            entry, stop = longest_entry(tables.trie, text, start, end)
            i = _next_candidate(tables.opens_entry, text, max(stop, start + 1), end)
            if entry < 0:
                continue
            flags = tables.flags[entry]
            if flags & SINGLE_WORD:
                if (
                    start > begin
                    and tables.is_word[read_char(text, previous_start(text, start))[0]]
                ):
                    continue
                if stop < end and tables.is_word[read_char(text, stop)[0]]:
                    continue
            if flags & LSTRIP:
                start = max(start, taken)
                while start > taken:
                    before = previous_start(text, start)
                    if not tables.is_space[read_char(text, before)[0]]:
                        break
                    start = before
            if flags & RSTRIP:
                # Whatever an earlier token took past this one's end is whitespace.
                stop = max(stop, taken)
                while stop < end:
                    char, width = read_char(text, stop)
                    if not tables.is_space[char]:
                        break
                    stop += width
            if start >= stop:
                continue
            if count == len(found):
                return NO_ROOM
            found[count, 0], found[count, 1] = p, start
            found[count, 2], found[count, 3] = stop, entry
            count += 1
            taken = stop
    return count
