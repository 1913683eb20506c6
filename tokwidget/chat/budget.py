"""What one rendering may spend, and what an operation will cost before it is carried out.

Python cannot interrupt `"a".ljust(10**10)`, so an operation that can make much out of little is
priced from its arguments. All others are charged for their result.
"""

import re
import threading
from collections.abc import Iterable, Mapping, MappingView, Sized
from time import monotonic, thread_time
from typing import Any

from jinja2 import TemplateError

# For any one value, and for all the values of a rendering together.
MAX_CHARACTERS = 50_000_000
MAX_TOTAL_CHARACTERS = 500_000_000
MAX_BITS = 100_000
# What an item of a list costs beside its own size, as if in characters.
_ITEM = 32
# The thread's own clock is slow to read, so it is started only when this much time has passed.
_UNWATCHED_SECONDS = 0.02


class OverBudgetError(TemplateError):
    """A fault of the template rather than of one conversation."""


class Budget:
    """The time is for all the renderings of one conversation, and the room for each."""

    __slots__ = ("_next_look", "_seconds", "_started", "room")

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._next_look = monotonic() + _UNWATCHED_SECONDS
        self._started: float | None = None
        self.room = MAX_TOTAL_CHARACTERS

    def spend(self, size: int) -> None:
        self.room -= size
        if size > MAX_CHARACTERS:
            raise OverBudgetError(f"it writes more than {MAX_CHARACTERS:,} characters")
        if self.room < 0:
            raise OverBudgetError(f"it builds more than {MAX_TOTAL_CHARACTERS:,} characters in all")
        if monotonic() > self._next_look:
            self._look_at_clock()

    def _look_at_clock(self) -> None:
        """Time on the processor counts, so that a busy or sleeping machine stops no template."""
        self._next_look = monotonic() + _UNWATCHED_SECONDS
        if self._started is None:
            self._started = thread_time()
        elif thread_time() - self._started > self._seconds:
            raise OverBudgetError(f"it ran for more than {self._seconds} seconds")


class _Current(threading.local):
    budget: Budget


current = _Current()


def weight(value: Any) -> int:
    """About the length of `value` written out. A list that holds one list twice counts it twice."""
    if type(value) is str:
        return len(value)
    total, pending = 0, [value]
    while pending and total <= MAX_CHARACTERS:
        item = pending.pop()
        if isinstance(item, str | bytes):
            total += len(item)
        elif isinstance(item, int):
            total += item.bit_length() // 3
        elif isinstance(item, dict):
            total += _ITEM * len(item)
            pending += (*item, *item.values())
        elif isinstance(item, list | tuple | set | range | MappingView):
            total += _ITEM * len(item)
            pending += item  # type: ignore[arg-type]
    return total


def check_bits(bits: float) -> None:
    if bits > MAX_BITS:
        raise OverBudgetError(f"it computes a number of more than {MAX_BITS:,} bits")


_PADDERS = {"center", "ljust", "rjust", "zfill", "to_bytes", "slice"}
_MULTIPLIERS = {"batch", "expandtabs", "tojson", "translate", "urlize", "wordwrap"}
_SPLITTERS = {"list", "sort", "groupby", "split", "rsplit", "splitlines"}
# The filters and methods whose result can be far larger than their arguments.
GROWING = {*_PADDERS, *_MULTIPLIERS, *_SPLITTERS, "format", "format_map"}
GROWING |= {"indent", "join", "replace", "round", "sum"}


def growth(name: str, subject: Any, arguments: list[Any]) -> int:
    """A bound on what `subject | name(*arguments)` adds to the size of `subject`."""
    if name in _SPLITTERS:
        if not isinstance(subject, str):
            return 0
        separator = arguments[0] if name.endswith("split") and arguments else None
        return 8 * (subject.count(separator) if separator else len(subject))
    if name in ("format", "format_map"):
        return _formatted(str(subject), arguments)
    largest = max(map(_magnitude, arguments), default=0)
    if name in _PADDERS:
        return largest * (_ITEM + weight(arguments) if name == "slice" else 1)
    if name == "round":
        check_bits(largest)
        return 0
    if name == "indent":
        return largest * (len(str(subject).splitlines()) + 1)
    if name == "join":
        return largest * len(subject) if isinstance(subject, Sized) else 0
    if name == "sum":
        return len(subject) * weight(subject) if any(type(a) is list for a in arguments) else 0
    if name == "replace":
        old, new, *_ = *map(str, arguments), "", ""
        return str(subject).count(old) * len(new)
    return largest * (weight(subject) + weight(arguments)) if largest > 1 else 0


def _magnitude(argument: Any) -> int:
    return abs(argument) if isinstance(argument, int) else weight(argument)


def _formatted(pattern: str, arguments: Iterable[Any]) -> int:
    """Each field may repeat the largest argument, or be as wide as a number in the pattern."""
    values = [v for a in arguments for v in (a.values() if isinstance(a, Mapping) else [a])]
    widths = [int(digits[:12]) for digits in re.findall(r"[%:][^%{}\s\d]{0,9}0*([\d]+)", pattern)]
    widths += [int(digits[:12]) for digits in re.findall(r"\.0*(\d+)[a-zA-Z%}]", pattern)]
    if "*" in pattern or re.search(r"\{[^{}]+\{", pattern):
        widths += [abs(int(value)) for value in values if str(value).lstrip("-").isdecimal()]
    fields = pattern.count("%") + pattern.count("{")
    return fields * max([*widths, *map(weight, values)], default=0)
