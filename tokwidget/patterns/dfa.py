"""Subset construction that keeps the order of threads, so that the leftmost-first match wins.

A match cuts off the threads after it, so `a|ab` never waits for a `b`, while `ab|a` does:

>>> from tokwidget.patterns import compile_pattern
>>> from tokwidget.spec import Pattern
>>> def goes_on(source):
...     dfa = compile_pattern(Pattern(source, "oniguruma"))
...     after_a = dfa.transitions[dfa.starts[-1], dfa.classes[ord("a")]]
...     return bool(dfa.transitions[after_a, dfa.classes[ord("b")]])
>>> goes_on("a|ab"), goes_on("ab|a")
(False, True)
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.patterns import limits
from tokwidget.patterns.nfa import Kind, Nfa, bits
from tokwidget.patterns.nodes import Node

# NFA states, the most preferred first.
Threads = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Dfa:
    """A minimal automaton over n classes of characters; column n is the edge of the text.

    A scan from a position starts in `starts[class of the previous character]`. Before each step it
    notes the position if `accepts[state, next class]`, and it stops in state 0, which the end of
    the text always leads to. The last position noted is the end of the match.
    """

    classes: NDArray[np.uint16]
    transitions: NDArray[np.int32]
    accepts: NDArray[np.bool_]
    starts: NDArray[np.int32]


class Row(NamedTuple):
    """A state: the classes before which it accepts, and those that lead to each next state."""

    accepting: int
    moves: dict[int, int]


def build_dfa(root: Node) -> Dfa:
    """Raises NeedsBacktracking for a pattern that has no DFA within the limits."""
    nfa = Nfa(root)
    alphabet = nfa.alphabet
    rows = _explore(nfa)
    numbers = equivalent_states(rows)
    kept = {number: row for number, row in zip(numbers, rows, strict=True) if number}
    transitions = np.zeros((len(kept) + 1, alphabet.size + 1), np.int32)
    accepts = np.zeros(transitions.shape, np.bool_)
    accepts[list(kept)] = alphabet.flags(row.accepting for row in kept.values())
    for number, row in kept.items():
        moves, columns = np.nonzero(alphabet.flags(row.moves.values()))
        transitions[number, columns] = np.take([numbers[target] for target in row.moves], moves)
    starts = np.zeros(alphabet.size + 1, np.int32)
    for index, context in enumerate(nfa.contexts):
        starts[list(bits(context))] = numbers[index]
    return Dfa(alphabet.table(), transitions, accepts, starts)


def _explore(nfa: Nfa) -> list[Row]:
    """All reachable states, beginning with the start state of each context."""
    states: list[tuple[Threads, int]] = [((nfa.start,), at) for at in range(len(nfa.contexts))]
    numbers = {state: number for number, state in enumerate(states)}
    most = min(limits.MAX_DFA_STATES, limits.MAX_TABLE_CELLS // (nfa.alphabet.size + 1))
    rows = []
    for threads, context in states:
        accepting, reads = _follow(nfa, threads, context)
        moves = {}
        for classes, targets in _successors(nfa, reads):
            for next_context, members in enumerate(nfa.contexts):
                if classes & members:
                    state = (targets, next_context)
                    if numbers.setdefault(state, len(states)) == len(states):
                        states.append(state)
                    moves[numbers[state]] = classes & members
        if len(states) > most:
            raise limits.NeedsBacktracking(f"its automaton has more than {most:,} states")
        rows.append(Row(accepting, moves))
    return rows


def _follow(nfa: Nfa, threads: Threads, context: int) -> tuple[int, dict[tuple[int, int], None]]:
    """Run the threads up to their next read, for every next class at once.

    Returns the classes before which a match ends, and in order the reads, as (classes, target).
    A match cuts off all less preferred threads.
    """
    accepting, steps = 0, 0
    reads: dict[tuple[int, int], None] = {}
    seen: dict[tuple[int, int], int] = {}
    # `idle` counts the innermost loops whose current turn has read nothing.
    stack = [(thread, 0, nfa.alphabet.everything) for thread in reversed(threads)]
    while stack:
        steps += 1
        number, idle, classes = stack.pop()
        before = seen.get((number, idle), 0)
        classes &= ~(before | accepting)
        if not classes:
            continue
        seen[number, idle] = before | classes
        kind, targets, passing = nfa.states[number]
        if kind is Kind.READ:
            reads[classes & passing[0], targets[0]] = None
        elif kind is Kind.FORK:
            stack += [(target, idle, classes) for target in reversed(targets)]
        elif kind is Kind.CHECK:
            stack.append((targets[0], idle, classes & passing[context]))
        elif kind is Kind.BEGIN_TURN:
            stack.append((targets[0], idle + 1, classes))
        elif kind is Kind.END_TURN:
            stack.append((targets[1], idle - 1, classes) if idle else (targets[0], 0, classes))
        else:
            accepting |= classes
    nfa.spend(steps)
    return accepting, reads


def _successors(nfa: Nfa, reads: dict[tuple[int, int], None]) -> Iterator[tuple[int, Threads]]:
    """Each list of threads that some next classes lead to, with those classes."""
    targets: dict[int, dict[int, None]] = {}
    for classes, target in reads:
        nfa.spend(1 + classes.bit_count() // 8)
        for number in bits(classes):
            targets.setdefault(number, {})[target] = None
    groups: dict[Threads, int] = {}
    for number, ordered in targets.items():
        threads = tuple(ordered)
        groups[threads] = groups.get(threads, 0) | 1 << number
    nfa.spend(len(groups) * len(nfa.contexts))
    return ((classes, threads) for threads, classes in groups.items())


def equivalent_states(rows: list[Row]) -> list[int]:
    """A number for each state: the same for those that act alike, 0 if it can never accept.

    This is Hopcroft's minimization, over sets of classes rather than one class at a time.
    """
    sources: list[list[int]] = [[] for _ in rows]
    for state, row in enumerate(rows):
        for target in row.moves:
            sources[target].append(state)

    by_acceptance: dict[int, set[int]] = defaultdict(set)
    for state in _live_states(rows, sources):
        by_acceptance[rows[state].accepting].add(state)
    blocks: list[set[int]] = [set(), *by_acceptance.values()]
    numbers = [0] * len(rows)
    for number, block in enumerate(blocks):
        for state in block:
            numbers[state] = number

    splitters = list(range(1, len(blocks)))
    while splitters:
        entering: dict[int, int] = defaultdict(int)
        for target in blocks[splitters.pop()]:
            for state in sources[target]:
                entering[state] |= rows[state].moves[target]
        alike: dict[tuple[int, int], set[int]] = defaultdict(set)
        for state, classes in entering.items():
            alike[numbers[state], classes].add(state)
        for part in alike.values():
            number = numbers[next(iter(part))]
            rest = blocks[number]
            if len(part) == len(rest):
                continue
            rest -= part
            # Renumbering only the smaller half keeps the whole at n log n.
            smaller, blocks[number] = sorted((part, rest), key=len)
            for state in smaller:
                numbers[state] = len(blocks)
            splitters.append(len(blocks))
            blocks.append(smaller)
    return numbers


def _live_states(rows: list[Row], sources: list[list[int]]) -> list[int]:
    live = [state for state, row in enumerate(rows) if row.accepting]
    seen = set(live)
    for state in live:
        fresh = [source for source in sources[state] if source not in seen]
        seen.update(fresh)
        live += fresh
    return live
