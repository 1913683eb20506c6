"""Derives the streaming form of a DFA, which `kernels.scan` describes."""

import numpy as np
from numpy.typing import NDArray

from tokwidget.kernels.memory import Longs
from tokwidget.kernels.scan import (
    BACK_ONE,
    END_GAP,
    END_MATCH,
    GO_ON,
    REWIND,
    SINGLY,
    Automaton,
    Shorts,
)
from tokwidget.patterns import Dfa

# Past this size, a table for two characters at once costs more in cache misses than it saves.
_MOST_DOUBLE_CELLS = 2**16


def with_streaming(dfa: Dfa) -> Automaton:
    """Only a pattern that neither looks behind nor matches nothing can stream.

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

    return Automaton(
        dfa.classes,
        np.array(transitions, np.int32, order="C"),
        np.array(accepts, np.bool_, order="C"),
        np.array(dfa.starts, np.int32),
        bool((dfa.starts == start).all() and not accepts[start].any()),
        (steps * width).astype(np.uint32).ravel(),
        actions.astype(np.uint8).ravel(),
        *_double_steps(dfa.classes, steps, actions),
    )


def _double_steps(classes: Shorts, steps: Longs, actions: Longs) -> list[NDArray[np.uint32]]:
    width = steps.shape[1]
    if steps.size * width > _MOST_DOUBLE_CELLS:
        return [np.empty(0, np.uint32)] * 2
    # A byte beyond ASCII borrows the column of the text's edge.
    edge = width - 1
    kinds = np.append(classes[:128], np.full(128, edge))
    columns = (kinds[None, :] * width + kinds[:, None]) * 4

    first, second = actions[:, :, None], actions[steps]
    second_end = 2 + (second >> 1 & 1)
    first_end = np.where(first & 1, first >> 1 & 1, second_end)
    ending = (first & 1) + (second & 1)
    ending[(first | second) & REWIND != 0] = ending[:, edge] = ending[:, :, edge] = SINGLY
    cells = np.stack([first_end, second_end, ending, steps[steps] * width * width * 4], axis=-1)
    return [table.astype(np.uint32).ravel() for table in (columns, cells)]
