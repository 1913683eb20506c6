"""Finds a pattern's matches in pre-tokens: by DFA where there is one, else on the slow path."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.kernels.memory import Flags, Ints, Longs
from tokwidget.kernels.pair_table import Records
from tokwidget.kernels.scan import (
    BACK_ONE,
    DOUBLE_STEP,
    END_GAP,
    END_MATCH,
    GO_ON,
    REWIND,
    SINGLY,
    STEP,
    Automaton,
    Shorts,
    Trail,
    scan,
)
from tokwidget.kernels.split import GAP, MATCH
from tokwidget.patterns import Dfa, SlowPattern, compile_pattern
from tokwidget.pipeline.lazy import lazy
from tokwidget.pipeline.text.pre_tokenized import Boundary, PreTokenized
from tokwidget.spec import Pattern


class Sides(NamedTuple):
    """How a pattern treats the two characters at a boundary."""

    # By left character: whether searches stop after it as at the text's end; if no match has it.
    is_apart: Flags
    is_gap: Flags
    # Whether the right character may be in a `GAP`, and whether it may start a `MATCH`.
    right_kinds: set[int]


class Matcher:
    def __init__(self, pattern: Pattern | Dfa) -> None:
        self._compiled = compile_pattern(pattern) if isinstance(pattern, Pattern) else pattern
        # None on the slow path.
        self.dfa = self._compiled if isinstance(self._compiled, Dfa) else None
        self.note: str | None = None
        if isinstance(pattern, Pattern) and isinstance(self._compiled, SlowPattern):
            shown = pattern.source if len(pattern.source) <= 60 else pattern.source[:59] + "…"
            self.note = f"The pattern {shown} runs on the slow path: {self._compiled.reason}."

    def segments(self, pre_tokens: PreTokenized) -> tuple[Ints, Ints]:
        """The segments of the pre-tokens as `scan` stores them, and each pre-token's first."""
        if isinstance(self._compiled, SlowPattern):
            return _slow_segments(self._compiled, pre_tokens)
        automaton, size = self._automaton, len(pre_tokens.text)
        # Without streaming, an empty match may stand before each character and at each end.
        segments = np.empty(size + 2 if automaton.streams else 3 * size + 1, np.int32)
        first = np.empty(len(pre_tokens.starts) + 1, np.int32)
        stretch = max(16, 1 << (len(automaton.transitions) // 8).bit_length())
        trail = Trail(np.zeros(size + stretch, np.uint8), stretch)
        count = scan(
            pre_tokens.text, pre_tokens.starts, pre_tokens.ends, automaton, trail, segments, first
        )
        return segments[:count], first

    def sides(self, boundary: Boundary) -> Sides | None:
        """None for a pattern that looks behind, may match nothing, or is on the slow path."""
        if not (self.dfa and can_stream(self.dfa)):
            return None
        classes, transitions, accepts = self.dfa.classes, self.dfa.transitions, self.dfa.accepts
        lefts, right = classes[boundary.lefts], classes[boundary.right]
        stops = (transitions[:, right] == 0) & (accepts[:, right] == accepts[:, -1])
        state = transitions[self.dfa.starts[0], right]
        kinds = {GAP} if state == 0 else {GAP, MATCH} if _may_fail(self.dfa)[state] else {MATCH}
        always_stops = np.logical_and.reduce(stops[transitions])
        never_matched = np.logical_and.reduce(transitions == 0)
        return Sides(always_stops[lefts], never_matched[lefts], kinds)

    @lazy
    def _automaton(self) -> Automaton:
        assert self.dfa
        return with_streaming(self.dfa)


def _may_fail(dfa: Dfa) -> Flags:
    """By state: whether a search can end from there without finding a match."""
    fails = np.arange(len(dfa.transitions)) == 0
    while ((wider := (fails[dfa.transitions] & ~dfa.accepts).any(axis=1)) != fails).any():
        fails = wider
    return fails


def _slow_segments(pattern: SlowPattern, pre_tokens: PreTokenized) -> tuple[Ints, Ints]:
    segments: list[int] = []
    first = [0]
    for text, at in zip(
        pre_tokens.spell(pre_tokens.starts, pre_tokens.ends),
        pre_tokens.starts.tolist(),
        strict=True,
    ):
        done = 0
        for start, end in pattern.spans(text) if text else ():
            if start > done:
                at += len(text[done:start].encode())
                segments.append(at * 2)
            at += len(text[start:end].encode())
            segments.append(at * 2 + 1)
            done = end
        if done < len(text):
            segments.append((at + len(text[done:].encode())) * 2)
        first.append(len(segments))
    return np.array(segments, np.int32), np.array(first, np.int32)


# Past this size, a table for two characters at once costs more in cache misses than it saves.
_MOST_DOUBLE_STEPS = 2**16


def can_stream(dfa: Dfa) -> bool:
    """Only a pattern that neither looks behind nor matches nothing can."""
    return bool((dfa.starts == dfa.starts[0]).all() and not dfa.accepts[dfa.starts[0]].any())


def with_streaming(dfa: Dfa) -> Automaton:
    """Derives the streaming form, which `kernels.scan` describes.

    The rows are: between segments, inside a gap, each DFA state as entered by a match's first
    character, and each DFA state as entered later. Where one character led nowhere, it is a gap;
    only longer failures have to go back.
    """
    transitions, accepts = dfa.transitions, dfa.accepts
    states, width = transitions.shape
    start = dfa.starts[0]
    in_gap, first_rows, later_rows = 1, 2, 2 + states

    opens, alive = transitions[start] != 0, transitions != 0
    restart = np.where(opens, first_rows + transitions[start], in_gap)
    onward = np.where(alive, later_rows + transitions, restart)
    steps = np.vstack([restart, restart, onward, onward])

    leave_gap = np.where(opens, END_GAP, GO_ON)
    leave_gap[-1] = END_GAP
    # If every way into a state accepts, a match ended one character ago.
    going_back = np.full((states, 1), BACK_ONE)
    going_back[transitions[~accepts]] = REWIND
    early, late = (
        np.where(alive, GO_ON, np.where(accepts, END_MATCH, failure))
        for failure in (END_GAP, going_back)
    )
    actions = np.vstack([np.full(width, GO_ON), leave_gap, early, late])

    single_steps = np.empty(steps.shape, STEP)
    single_steps["row"], single_steps["action"] = steps * width, actions
    return Automaton(
        dfa.classes,
        np.array(transitions, np.int32, order="C"),
        np.array(accepts, np.bool_, order="C"),
        np.array(dfa.starts, np.int32),
        can_stream(dfa),
        single_steps.ravel(),
        *_double_steps(steps, actions),
        _columns(dfa.classes, width),
    )


def _double_steps(steps: Longs, actions: Longs) -> tuple[Records, NDArray[np.uint32]]:
    """Both go by state, first class and second class."""
    width = steps.shape[1]
    if steps.size * width > _MOST_DOUBLE_STEPS:
        return np.empty(0, DOUBLE_STEP), np.empty(0, np.uint32)
    # Going back from the second character needs no stop: the first starts the next segment.
    again = (actions[steps] == BACK_ONE) & (actions == GO_ON)[:, :, None]
    first = np.where(again, END_MATCH, actions[:, :, None])
    second, after = (np.where(again, table[steps[0]], table[steps]) for table in (actions, steps))

    first_ends, second_ends = first & 1, second & 1
    first_segment, second_segment = first >> 1 & 1, 2 + (second >> 1 & 1)
    doubles = np.empty(second.shape, DOUBLE_STEP)
    doubles["segments"] = np.where(first_ends, first_segment, second_segment) | second_segment << 32
    doubles["row"] = after * width
    stops = (actions[:, :, None] | second) & REWIND
    doubles["count"] = np.where(stops, SINGLY, first_ends + second_ends)
    doubles["count"][:, -1] = doubles["count"][:, :, -1] = SINGLY
    return doubles.ravel(), (after * width**2).astype(np.uint32).ravel()


def _columns(classes: Shorts, width: int) -> Shorts:
    """A byte beyond ASCII borrows the last class, the text's edge, which has no double steps."""
    kinds = np.append(classes[:128], np.full(128, width - 1))
    return (kinds[None, :] * width + kinds[:, None]).astype(np.uint16).ravel()
