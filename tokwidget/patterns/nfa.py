"""A pattern's tree as a graph whose paths are tried in a backtracking matcher's order.

`a?b` forks first to the state that reads `a`, and only then to the one that reads `b`:

>>> from tokwidget.patterns import parse
>>> from tokwidget.spec import Pattern
>>> nfa = Nfa(parse(Pattern("a?b", "oniguruma")).root)
>>> kind, targets, _ = nfa.states[nfa.start]
>>> a, b = (nfa.alphabet.members[CharSet.of(char)] for char in "ab")
>>> kind.name, [nfa.states[target].passing[0] for target in targets] == [a, b]
('FORK', True)
"""

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.patterns import limits
from tokwidget.patterns.charsets import CharSet
from tokwidget.patterns.limits import NeedsBacktracking
from tokwidget.patterns.nodes import (
    Atomic,
    Backreference,
    Call,
    Concat,
    Conditional,
    Either,
    Escape,
    Group,
    Look,
    Node,
    Repeat,
    children,
)
from tokwidget.unicode import CODE_POINTS


class Alphabet:
    """Code points in classes that a pattern cannot tell apart.

    A set of classes is an integer with a bit per class. The bit above is the edge of the text.
    """

    def __init__(self, sets: Iterable[CharSet]) -> None:
        distinct = list(dict.fromkeys(sets))
        _check_size(len(distinct))
        flips = {0: 0}
        for index, chars in enumerate(distinct):
            for edge in chars.edges:
                flips[edge] = flips.get(edge, 0) | 1 << index
        flips.pop(CODE_POINTS, None)
        self._run_starts = sorted(flips)
        self._run_classes = []
        # Keyed by the sets that a class is in.
        classes: dict[int, int] = {}
        inside = 0
        for edge in self._run_starts:
            inside ^= flips[edge]
            self._run_classes.append(classes.setdefault(inside, len(classes)))
        _check_size(len(classes))
        self.size = len(classes)
        self.everything = (2 << self.size) - 1
        members = [0] * len(distinct)
        for inside, number in classes.items():
            for index in bits(inside):
                members[index] |= 1 << number
        self.members = dict(zip(distinct, members, strict=True))

    def table(self) -> NDArray[np.uint16]:
        """The class of every code point."""
        lengths = np.diff(self._run_starts, append=CODE_POINTS)
        return np.repeat(np.array(self._run_classes, np.uint16), lengths)

    def flags(self, sets: Iterable[int]) -> NDArray[np.bool_]:
        """Sets of classes as rows of flags."""
        width = self.size // 8 + 1
        packed = np.frombuffer(b"".join(s.to_bytes(width, "little") for s in sets), np.uint8)
        rows = packed.reshape(-1, width)
        return np.unpackbits(rows, axis=1, count=self.size + 1, bitorder="little").view(np.bool_)


def _check_size(count: int) -> None:
    if count > limits.MAX_CLASSES:
        raise limits.NeedsBacktracking(
            f"it names more than {limits.MAX_CLASSES:,} kinds of character"
        )


def bits(number: int) -> Iterator[int]:
    while number:
        lowest = number & -number
        yield lowest.bit_length() - 1
        number ^= lowest


def refined(whole: int, sets: Iterable[int]) -> list[int]:
    """`whole`, cut into the largest parts that none of the sets divides."""
    parts = [whole] if whole else []
    for members in set(sets):
        parts = [half for part in parts for half in (part & members, part & ~members) if half]
    return parts


class Kind(Enum):
    ACCEPT = auto()
    READ = auto()
    CHECK = auto()
    FORK = auto()
    # Around a turn of a loop. A turn that reads nothing is the loop's last.
    BEGIN_TURN = auto()
    END_TURN = auto()


class State(NamedTuple):
    kind: Kind
    # For END_TURN: the loop's head, and its exit.
    targets: tuple[int, ...] = ()
    # The next classes that pass: one set for READ, one per context for CHECK.
    passing: tuple[int, ...] = ()


class Nfa:
    def __init__(self, root: Node) -> None:
        self.alphabet = Alphabet(_sets(root))
        # Sets of previous classes that every look-behind treats alike.
        behind = (self.alphabet.members[chars] for chars in _sets(root, only_behind=True))
        self.contexts = refined(self.alphabet.everything, behind)
        self.states = [State(Kind.ACCEPT)]
        self._steps = 0
        self.start = self._build(root, 0)

    def spend(self, steps: int) -> None:
        """Count work towards the limit on building an automaton."""
        self._steps += steps
        if self._steps > limits.MAX_COMPILE_STEPS:
            raise NeedsBacktracking("its automaton would take too long to build")

    def _add(self, kind: Kind, targets: tuple[int, ...], passing: tuple[int, ...] = ()) -> int:
        if len(self.states) >= limits.MAX_NFA_STATES:
            raise NeedsBacktracking(f"it expands to more than {limits.MAX_NFA_STATES:,} steps")
        self.states.append(State(kind, targets, passing))
        return len(self.states) - 1

    def _build(self, node: Node, then: int) -> int:
        """Add the states that match `node` and go on to `then`; return the first."""
        self.spend(1)
        match node:
            case CharSet():
                return self._add(Kind.READ, (then,), (self.alphabet.members[node],))
            case Concat(parts):
                for part in reversed(parts):
                    then = self._build(part, then)
                return then
            case Either(branches):
                return self._add(Kind.FORK, tuple(self._build(each, then) for each in branches))
            case Group(body):
                return self._build(body, then)
            case Look():
                passing = tuple(self._holds(node, context) for context in self.contexts)
                return self._add(Kind.CHECK, (then,), passing)
            case Repeat():
                return self._repeat(node, then, then)
            case Atomic(Repeat(body, lazy=False) as repeat) if _is_one_character(body):
                return self._repeat(repeat, then, self._build(Look(body, negated=True), then))
            case Atomic(body) if _is_one_character(body):
                return self._build(body, then)
        raise NeedsBacktracking(f"it has {_construct(node)}")

    def _repeat(self, repeat: Repeat, then: int, stop: int) -> int:
        """`stop` is where a repeat goes that could have taken another turn."""
        order = -1 if repeat.lazy else 1
        if repeat.most is None:
            start = self._add(Kind.FORK, ())
            if _may_be_empty(repeat.body):
                end = self._add(Kind.END_TURN, (start, then))
                turn = self._add(Kind.BEGIN_TURN, (self._build(repeat.body, end),))
            else:
                turn = self._build(repeat.body, start)
            self.states[start] = State(Kind.FORK, (turn, stop)[::order])
        else:
            start = then
            for _ in range(repeat.most - repeat.least):
                start = self._add(Kind.FORK, (self._build(repeat.body, start), stop)[::order])
        for _ in range(repeat.least):
            start = self._build(repeat.body, start)
        return start

    def _holds(self, node: Node, context: int, behind: bool = False, last: bool = False) -> int:
        """The next classes with which `node`, a look-around or a part of one, matches.

        Only what comes `last`, in the direction of looking, may read a character.
        """
        self.spend(1)
        everything = self.alphabet.everything
        match node:
            case CharSet() if last:
                members = self.alphabet.members[node]
                return everything * bool(members & context) if behind else members
            case Look(body, looks_behind, negated):
                return self._holds(body, context, looks_behind, True) ^ (everything * negated)
            case Group(body):
                return self._holds(body, context, behind, last)
            case Repeat(body, least, most) if last and least <= 1 and most != 0:
                return self._holds(body, context, behind, last) if least else everything
            case Either(branches):
                passing = 0
                for branch in branches:
                    passing |= self._holds(branch, context, behind, last)
                return passing
            case Concat(parts):
                passing, farthest = everything, 0 if behind else len(parts) - 1
                for index, part in enumerate(parts):
                    passing &= self._holds(part, context, behind, last and index == farthest)
                return passing
            case CharSet() | Repeat():
                raise NeedsBacktracking("it looks around by more than one character")
        raise NeedsBacktracking(f"it has {_construct(node)}")


def _sets(node: Node, only_behind: bool = False) -> Iterator[CharSet]:
    if isinstance(node, CharSet) and not only_behind:
        yield node
    only_behind = only_behind and not (isinstance(node, Look) and node.behind)
    for child in children(node):
        yield from _sets(child, only_behind)


def _is_one_character(node: Node) -> bool:
    if isinstance(node, Group | Either):
        return all(map(_is_one_character, children(node)))
    return isinstance(node, CharSet)


def _may_be_empty(node: Node) -> bool:
    match node:
        case CharSet():
            return False
        case Look() | Repeat(least=0):
            return True
        case Either(branches):
            return any(map(_may_be_empty, branches))
    return all(map(_may_be_empty, children(node)))


def _construct(node: Node) -> str:
    if isinstance(node, Escape):
        return f"\\{node.letter}"
    names: dict[type, str] = {
        Atomic: "an atomic group or a possessive repeat of more than one character",
        Backreference: "a backreference",
        Call: "a call to a group",
        Conditional: "a conditional",
    }
    return names[type(node)]
