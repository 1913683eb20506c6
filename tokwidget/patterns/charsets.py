"""Sets of code points."""

import bisect
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tokwidget import unicode
from tokwidget.unicode import CODE_POINTS


@dataclass(frozen=True)
class CharSet:
    # The code points at which membership flips, ascending; what precedes the first is outside.
    edges: tuple[int, ...]

    @classmethod
    def from_ranges(cls, ranges: Iterable[Sequence[int]]) -> "CharSet":
        edges: list[int] = []
        for first, last in sorted(map(tuple, ranges)):
            if edges and first <= edges[-1]:
                edges[-1] = max(edges[-1], last + 1)
            else:
                edges += (first, last + 1)
        return cls(tuple(edges))

    @classmethod
    def of(cls, chars: Iterable[str]) -> "CharSet":
        return cls.from_ranges((ord(char), ord(char)) for char in chars)

    @classmethod
    def spanning(cls, *pairs: str) -> "CharSet":
        """`spanning("az", "09")` is `[a-z0-9]`."""
        return cls.from_ranges((ord(pair[0]), ord(pair[1])) for pair in pairs)

    @classmethod
    def union(cls, sets: Iterable["CharSet"]) -> "CharSet":
        return cls.from_ranges(itertools.chain.from_iterable(chars.ranges() for chars in sets))

    def ranges(self) -> Iterator[tuple[int, int]]:
        return zip(self.edges[::2], [end - 1 for end in self.edges[1::2]], strict=True)

    def __contains__(self, char: str) -> bool:
        return bisect.bisect(self.edges, ord(char)) % 2 == 1

    def __invert__(self) -> "CharSet":
        return self ^ ANY

    def __or__(self, other: "CharSet") -> "CharSet":
        return CharSet.union([self, other])

    def __and__(self, other: "CharSet") -> "CharSet":
        return ~(~self | ~other)

    def __sub__(self, other: "CharSet") -> "CharSet":
        return ~(~self | other)

    def __xor__(self, other: "CharSet") -> "CharSet":
        return CharSet(tuple(sorted(set(self.edges).symmetric_difference(other.edges))))


ANY = CharSet((0, CODE_POINTS))
ASCII = CharSet((0, 0x80))
NEWLINE = CharSet.of("\n")
HEX_DIGITS = CharSet.spanning("09", "AF", "af")


def loose(name: str) -> str:
    """A property's name in the form in which names are compared."""
    return name.lower().replace("_", "").replace("-", "").replace(" ", "")


def find_property(name: str) -> CharSet | None:
    """The characters with a property, given by a loose name with or without its family."""
    if name == "assigned":
        return ~properties("gc=cn")
    if name in ("any", "ascii"):
        return ANY if name == "any" else ASCII
    for family in ("gc=", "sc=", ""):
        if unicode.property_ranges(family + name) is not None:
            return properties(family + name)
    return None


@functools.cache
def properties(*names: str) -> CharSet:
    """The characters with any of these properties, each given by its name in the tables."""
    tables = [unicode.property_ranges(name) for name in names]
    return CharSet.from_ranges(
        row for table in tables if table is not None for row in table.tolist()
    )


def bracket_class(ranges: Iterable[Sequence[int]], negate: bool, spelling: str) -> str:
    """A bracket class whose code points are written by the format string `spelling`."""
    members = (
        spelling.format(first) + ("" if first == last else "-" + spelling.format(last))
        for first, last in ranges
    )
    if body := "".join(members):
        return f"[{'^' * negate}{body}]"
    return bracket_class(ANY.ranges(), not negate, spelling)
