"""Hopcroft's minimization, over sets of classes rather than one class at a time."""

from collections import defaultdict
from typing import NamedTuple


class Row(NamedTuple):
    """A state: the classes before which it accepts, and those that lead to each next state."""

    accepting: int
    moves: dict[int, int]


def equivalent_states(rows: list[Row]) -> list[int]:
    """A number for each state: the same for those that act alike, 0 if it can never accept."""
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
