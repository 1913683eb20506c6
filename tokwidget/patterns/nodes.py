"""The tree that both dialects parse into. Flags and anchors are gone: it means one thing."""

from dataclasses import dataclass
from typing import Literal

from tokwidget.patterns.charsets import ANY, NEWLINE, CharSet


@dataclass(frozen=True)
class Concat:
    parts: tuple["Node", ...]


@dataclass(frozen=True)
class Either:
    """The first branch that leads to a match wins."""

    branches: tuple["Node", ...]


@dataclass(frozen=True)
class Repeat:
    body: "Node"
    least: int
    most: int | None
    lazy: bool = False


@dataclass(frozen=True)
class Atomic:
    body: "Node"


@dataclass(frozen=True)
class Look:
    body: "Node"
    behind: bool = False
    negated: bool = False


@dataclass(frozen=True)
class Group:
    body: "Node"
    number: int


@dataclass(frozen=True)
class Backreference:
    group: int | str
    ignore_case: bool


@dataclass(frozen=True)
class Call:
    """Matches a group's pattern again; group 0 is the whole pattern."""

    group: int | str


@dataclass(frozen=True)
class Conditional:
    """`yes` if the group has matched, else `no`."""

    group: int | str
    yes: "Node"
    no: "Node"


@dataclass(frozen=True)
class Escape:
    """The start of the search, a restart of the match, or a grapheme."""

    letter: Literal["G", "K", "X"]


Node = (
    CharSet
    | Concat
    | Either
    | Repeat
    | Atomic
    | Look
    | Group
    | Backreference
    | Call
    | Conditional
    | Escape
)


@dataclass(frozen=True)
class Tree:
    root: Node
    # The numbers of the groups that each name or number refers to.
    groups: dict[int | str, list[int]]


def concat(*parts: Node) -> Node:
    return parts[0] if len(parts) == 1 else Concat(parts)


def either(*branches: Node) -> Node:
    return branches[0] if len(branches) == 1 else Either(branches)


def literal(text: str) -> Node:
    return concat(*map(CharSet.of, text))


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Concat(parts) | Either(parts):
            return parts
        case Repeat(body) | Atomic(body) | Look(body) | Group(body):
            return (body,)
        case Conditional(_, yes, no):
            return (yes, no)
    return ()


def empty_match(node: Node) -> Literal["never", "last", "doubtful"]:
    """It is "last" if matching nothing is always possible, and is the node's last choice."""
    parts = list(map(empty_match, children(node)))
    match node:
        case Look():
            return "doubtful"
        case Concat() | Group() if "never" in parts:
            return "never"
        case Repeat(least=least) if parts == ["never"] and least:
            return "never"
        case Repeat(lazy=True):
            return "doubtful"
        case Concat() | Group() | Repeat():
            return "doubtful" if "doubtful" in parts else "last"
        case Either():
            return parts[-1] if set(parts[:-1]) == {"never"} else "doubtful"
        case Atomic():
            return "never" if parts == ["never"] else "doubtful"
    return "never"


def between(before: CharSet, was_in: bool, after: CharSet, is_in: bool) -> Node:
    """A position, by whether the characters on either side are in these sets."""
    return concat(Look(before, behind=True, negated=not was_in), Look(after, negated=not is_in))


def word_boundary(word: CharSet) -> Node:
    return either(between(word, False, word, True), between(word, True, word, False))


EMPTY = Concat(())
TEXT_START = Look(ANY, behind=True, negated=True)
TEXT_END = Look(ANY, negated=True)
LINE_END = Look(~NEWLINE, negated=True)
LINE_BREAK = Atomic(either(literal("\r\n"), CharSet.of("\n\v\f\r\x85\u2028\u2029")))
