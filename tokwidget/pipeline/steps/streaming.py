"""Derives the streaming form of a DFA, which `kernels.scan` describes."""

import numpy as np
from numpy.typing import NDArray

from tokwidget.kernels.memory import Longs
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
)
from tokwidget.patterns import Dfa

# Past this size, a table for two characters at once costs more in cache misses than it saves.
_MOST_DOUBLE_STEPS = 2**16


def can_stream(dfa: Dfa) -> bool:
    """Only a pattern that neither looks behind nor matches nothing can."""
    return bool((dfa.starts == dfa.starts[0]).all() and not dfa.accepts[dfa.starts[0]].any())


def with_streaming(dfa: Dfa) -> Automaton:
    """The rows are: between segments, inside a gap, each DFA state as entered by a match's first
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
