"""Code points in classes that a pattern cannot tell apart.

A set of classes is an integer with a bit per class. The bit above them is the edge of the text.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from tokwidget.patterns import limits
from tokwidget.patterns.charsets import CharSet
from tokwidget.unicode import CODE_POINTS


class Alphabet:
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
