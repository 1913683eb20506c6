"""Runs a pattern's DFA over pieces, and parts each into segments: matches and the gaps between.

A segment is stored as its end times two, plus one for a match. Gaps may follow one another.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.kernels.jit import helper, kernel
from tokwidget.kernels.memory import Bytes, Flags, Ints, load8, store8, u, wide
from tokwidget.kernels.utf8 import previous_start, read_char

Shorts = NDArray[np.uint16]

# What the streaming automaton does before it takes a character. Bit 0 ends a segment, and bit 1
# makes it a match. Bit 2 stops streaming, because the match turns out to have ended earlier.
GO_ON, END_GAP, END_MATCH, REWIND, BACK_ONE = 0, 1, 3, 4, 5
SINGLY = 3

# Streaming this many bytes a second time is quicker than searching them, and stays linear.
_STREAMED_AGAIN = 24
_BOTH_HALVES = 1 << 32 | 1


class Automaton(NamedTuple):
    """A `Dfa`, and its streaming form, which ends one match and starts the next in a single step.

    Streaming has no branch that depends on where matches end. Where it has to `REWIND`, the DFA
    searches that stretch.
    """

    classes: Shorts
    transitions: Ints
    accepts: Flags
    starts: Ints
    streams: bool
    # Both are indexed by a row's offset plus a class; `steps` holds row offsets. Row 0 is the
    # state between segments.
    steps: NDArray[np.uint32]
    actions: Bytes
    # Two ASCII characters in one step, since each step waits for the one before. `columns` goes by
    # two bytes, and `doubles` by a row's offset plus a column. Both are empty if too large.
    columns: NDArray[np.uint32]
    # Four entries per cell: up to two segments that end here, relative to the first character; how
    # many they are, or SINGLY; and the next row's offset.
    doubles: NDArray[np.uint32]


@helper
def _match_end(
    dfa: Automaton, text: Bytes, begin: int, i: int, end: int, trail: Shorts, trodden: int
) -> tuple[int, int]:
    """Where the match that starts at `i` ends, or -1, and how far the trail now goes."""
    edge = len(dfa.starts) - 1
    before = edge
    if i > begin and not dfa.streams:
        before = wide(dfa.classes[u(read_char(text, previous_start(text, i))[0])])
    state = wide(dfa.starts[u(before)])
    stop = wide(-1)
    while state and i < end:
        char, width = read_char(text, i)
        kind = dfa.classes[u(char)]
        if dfa.accepts[u(state), kind]:
            stop = i
        # An earlier search was here in this state and found nothing further on. Without this,
        # a pattern for trailing spaces would take quadratic time on a long run of them.
        if i < trodden and trail[u(i)] == state:
            return stop, trodden
        trail[u(i)] = state
        state = wide(dfa.transitions[u(state), kind])
        i += width
    return end if dfa.accepts[u(state), u(edge)] else stop, max(trodden, i)


@helper
def _stream(
    dfa: Automaton, text: Bytes, i: int, end: int, segments: Ints, count: int
) -> tuple[int, int, int]:
    """Returns where it stopped, the action that is due there, and the new count."""
    classes, columns, doubles = dfa.classes, dfa.columns, dfa.doubles
    width = len(dfa.starts)
    row = wide(0)
    while i < end:
        if len(doubles) and i + 2 < end and text[u(i)] | text[u(i + 1)] < 0x80:
            double_row, here = row * width * 4, i * 2 * _BOTH_HALVES
            while i + 2 < end:
                double = double_row + wide(columns[u(wide(text[u(i)]) | wide(text[u(i + 1)]) << 8)])
                ending = wide(doubles[u(double + 2)])
                if ending == SINGLY:
                    break
                double_row = wide(doubles[u(double + 3)])
                store8(segments, count, here + load8(doubles, double))
                count, i, here = count + ending, i + 2, here + 4 * _BOTH_HALVES
            row = wide(np.uint32(double_row) // np.uint32(width * 4))
        char, size = read_char(text, i)
        cell = u(row + wide(classes[u(char)]))
        action = wide(dfa.actions[cell])
        if action & REWIND:
            return i, action, count
        segments[u(count)] = i * 2 + (action >> 1)
        count += action & 1
        row = wide(dfa.steps[cell])
        i += size
    return i, wide(dfa.actions[u(row + width - 1)]), count


@kernel
def scan(
    text: Bytes,
    starts: Ints,
    ends: Ints,
    dfa: Automaton,
    trail: Shorts,
    segments: Ints,
    first: Ints,
) -> int:
    """Returns the number of segments. `trail` is scratch, an entry per byte."""
    count, trodden = wide(0), wide(0)
    for p in range(len(starts)):
        first[p] = count
        begin, end = wide(starts[p]), wide(ends[p])
        i = begin
        while i < end:
            search_until = end + 1
            if dfa.streams:
                i, action, count = _stream(dfa, text, i, end, segments, count)
                if action != REWIND:
                    if action == BACK_ONE:
                        i, action = previous_start(text, i), END_MATCH
                    segments[u(count)] = i * 2 + (action >> 1)
                    count += 1
                    continue
                reached = i
                i = wide(segments[u(count - 1)]) >> 1 if count > first[p] else begin
                search_until = max(reached - _STREAMED_AGAIN, i + 1)
            last_match_end = wide(-1)
            while i < search_until:
                stop, trodden = _match_end(dfa, text, begin, i, end, trail, trodden)
                # No empty match is taken right after another match.
                if stop > last_match_end:
                    segments[u(count)] = stop * 2 + 1
                    count += 1
                    last_match_end = stop
                if stop > i:
                    i = stop
                elif i == end:
                    break
                else:
                    i += read_char(text, i)[1]
                    segments[u(count)] = i * 2
                    count += 1
    first[len(starts)] = count
    return count
