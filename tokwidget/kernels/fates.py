"""Follows the bytes of rewritten text back to their source characters, and records their fates.

`source` has an entry per byte of the current text: the number of a source character times four,
plus the bits of an origin.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.kernels.jit import kernel
from tokwidget.kernels.memory import Bytes, Flags, Ints, u, wide
from tokwidget.kernels.rewrite import DELETED, EMPTY, INSERTED
from tokwidget.kernels.utf8 import read_char


@kernel
def number_chars(text: Bytes, offsets: Ints, source: Ints, char_offsets: Ints) -> None:
    """Fills `source` for untouched text, and says at which character each document starts."""
    char = wide(-1)
    char_offsets[0] = 0
    for d in range(len(offsets) - 1):
        for i in range(offsets[d], offsets[d + 1]):
            char += text[u(i)] & 0xC0 != 0x80
            source[u(i)] = char * 4
        char_offsets[d + 1] = char + 1


@kernel
def follow_origins(origins: Ints, source: Ints, anchors: Ints) -> None:
    """Turns a rewrite's origins into the new text's `source`, in place.

    `anchors` gives the source character at which each pre-token started.
    """
    for at in range(len(origins)):
        position, bits = u(origins[at] >> 2), origins[at] & 3
        if bits == INSERTED + EMPTY:
            origins[at] = anchors[position] * 4 + bits
        else:
            origins[at] = source[position] | bits


@kernel
def locate_spans(source: Ints, starts: Ints, ends: Ints, located: Ints) -> None:
    """Fills the rows of `located`: each span's source start and end, and if it is inserted."""
    for s in range(len(starts)):
        start, end = wide(starts[s]), wide(ends[s])
        last = source[u(end - 1)]
        located[0, s] = source[u(start)] >> 2
        located[1, s] = (last >> 2) + (last & EMPTY == 0)
        while start < end and source[u(start)] & INSERTED:
            start += 1
        located[2, s] = start == end


KEPT, CHANGED, DROPPED, UNKNOWN = 0, 1, 2, 3

# What has been seen of a character.
AS_IT_WAS, _OTHERWISE, _PART_DELETED, _IN_TOKEN, _IN_UNKNOWN = 1, 2, 4, 8, 16


class FateRecord(NamedTuple):
    """All but `is_space` go by source character."""

    chars: Ints  # its code point
    seen: Bytes
    leaders: Ints  # one more than the character that absorbed it, or 0
    dropped_by: NDArray[np.int16]
    is_space: Flags  # by code point


@kernel
def read_chars(text: Bytes, chars: Ints) -> None:
    i = wide(0)
    for c in range(len(chars)):
        chars[c], width = read_char(text, i)
        i += width


@kernel
def note_marks(record: FateRecord, text: Bytes, source: Ints, marks: Ints, stage: int) -> None:
    """Enters what a stage deleted and absorbed."""
    for i in range(len(marks)):
        if marks[i] == 0 or source[i] & INSERTED:
            continue
        c = source[i] >> 2
        if marks[i] != DELETED and source[marks[i] - 1] & INSERTED:
            # What an inserted character absorbs is the only source that it has.
            source[marks[i] - 1] = source[i]
        elif marks[i] != DELETED:
            record.leaders[c] = (source[marks[i] - 1] >> 2) + 1
        elif not record.seen[c] & _PART_DELETED:
            record.dropped_by[c] = stage
            # Removing the padding around a character takes nothing from it.
            if not record.is_space[read_char(text, i)[0]]:
                record.seen[c] |= _PART_DELETED


@kernel
def note_forms(record: FateRecord, text: Bytes, source: Ints, starts: Ints, ends: Ints) -> None:
    """Enters whether the characters in some spans still look as they did."""
    for s in range(len(starts)):
        i = wide(starts[s])
        while i < ends[s]:
            char, width = read_char(text, i)
            if not source[u(i)] & INSERTED:
                c = u(source[u(i)] >> 2)
                same = char == record.chars[c] and not record.seen[c] & AS_IT_WAS
                record.seen[c] |= AS_IT_WAS if same else _OTHERWISE
            i += width


@kernel
def note_tokens(record: FateRecord, source: Ints, starts: Ints, ends: Ints, unknown: Flags) -> None:
    for t in range(len(starts)):
        for i in range(starts[t], ends[t]):
            if not source[u(i)] & INSERTED:
                record.seen[u(source[u(i)] >> 2)] |= _IN_UNKNOWN if unknown[t] else _IN_TOKEN


@kernel
def settle(record: FateRecord, stages: int, fates: Bytes) -> None:
    """Gives each character its fate. An absorbed one shares that of its leader."""
    for c in range(len(fates)):
        seen, leader = wide(record.seen[c]), c
        for _ in range(stages):
            if record.leaders[leader] == 0:
                break
            leader = wide(record.leaders[leader]) - 1
            if not seen & _PART_DELETED:
                record.dropped_by[c] = record.dropped_by[leader]
            seen |= wide(record.seen[leader]) | _OTHERWISE
        if seen & _IN_UNKNOWN:
            fates[c] = UNKNOWN
        elif seen & _PART_DELETED or not seen & _IN_TOKEN:
            fates[c] = DROPPED
        else:
            fates[c] = CHANGED if seen & _OTHERWISE else KEPT
