"""Runs a pattern's DFA over pieces, and parts each into segments: matches and the gaps between.

A segment is stored as its end times two, plus one for a match. Gaps may follow one another.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.kernels.jit import helper, kernel
from tokwidget.kernels.memory import Bytes, Flags, Ints, u, wide
from tokwidget.kernels.utf8 import previous_start, read_char

Shorts = NDArray[np.uint16]

# What the streaming automaton does before it takes a character. Bit 0 ends a segment, and bit 1
# makes it a match.
GO_ON, END_GAP, END_MATCH, REWIND = 0, 1, 3, 4


class Automaton(NamedTuple):
    """A `Dfa`, and its streaming form, which ends one match and starts the next in a single step.

    Streaming has no branch that depends on where matches end. It gives up (`REWIND`) where the
    match turns out to have ended earlier, and the DFA then searches that stretch.
    """

    classes: Shorts
    transitions: Ints
    accepts: Flags
    starts: Ints
    # Both are indexed by a row's offset plus a class; `steps` holds row offsets. Row 0 is the
    # state between segments.
    steps: NDArray[np.uint32]
    actions: Bytes
    streams: bool


@helper
def _match_end(dfa: Automaton, text: Bytes, begin: int, i: int, end: int, trail: Shorts) -> int:
    """Where the match that starts at `i` ends, or -1."""
    edge = len(dfa.starts) - 1
    before = edge
    if i > begin and not dfa.streams:
        before = wide(dfa.classes[u(read_char(text, previous_start(text, i))[0])])
    state = wide(dfa.starts[u(before)])
    stop = wide(-1)
    while i < end:
        char, width = read_char(text, i)
        kind = dfa.classes[u(char)]
        if dfa.accepts[u(state), kind]:
            stop = i
        # An earlier search was here in this state and found nothing further on. Without this,
        # `\s+$` would take quadratic time on a run of spaces.
        if trail[u(i)] == state:
            return stop
        trail[u(i)] = state
        state = wide(dfa.transitions[u(state), kind])
        if state == 0:
            return stop
        i += width
    return end if dfa.accepts[u(state), u(edge)] else stop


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
    """Returns the number of segments. `trail` is zeroed scratch, an entry per byte."""
    classes, steps, actions = dfa.classes, dfa.steps, dfa.actions
    edge = len(dfa.starts) - 1
    count = wide(0)
    for p in range(len(starts)):
        first[p] = count
        begin, end = wide(starts[p]), wide(ends[p])
        i = begin
        while i < end:
            search_until = end + 1
            if dfa.streams:
                row = wide(0)
                while i < end:
                    char, width = read_char(text, i)
                    cell = u(row + wide(classes[u(char)]))
                    action = wide(actions[cell])
                    if action == REWIND:
                        break
                    segments[u(count)] = i * 2 + (action >> 1)
                    count += action & 1
                    row = wide(steps[cell])
                    i += width
                action = wide(actions[u(row + edge)])
                if i == end and action != REWIND:
                    segments[u(count)] = i * 2 + (action >> 1)
                    count += 1
                    break
                search_until = i
                i = wide(segments[u(count - 1)]) >> 1 if count > first[p] else begin
            last_match_end = wide(-1)
            while i < search_until:
                stop = _match_end(dfa, text, begin, i, end, trail)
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
