"""Finds the messages' own text in a rendered chat.

Searching for it would be fooled by content that looks like the template's text. Instead the chat
is rendered again with marks around the content, and the marks are believed only if taking them
out gives the real text back.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from itertools import groupby, islice, takewhile
from typing import Any, NamedTuple

from tokwidget.errors import TokwidgetError

Message = dict[str, Any]
# Start, end, and the index of the message.
Span = tuple[int, int, int]

REASONING_FIELDS = ("reasoning_content", "thinking", "reasoning")
_FIELD_GROUPS = (("content",), REASONING_FIELDS, ("tool_calls",))
# Keys whose values tell a template what to do, and are not what the message says.
_STRUCTURAL_KEYS = ("type", "id")
_PRIVATE_USE = range(0xF0000, 0x10FFFE)


class _Core(NamedTuple):
    """A marked stretch of a string, and the text up to its neighbours or the string's ends."""

    message: int
    before: str
    after: str


def content_spans(
    text: str,
    messages: list[Message],
    render: Callable[[list[Message]], str],
    inspected_strings: Collection[str],
) -> list[Span]:
    """Where `text`, which is `render(messages)`, comes from the messages; in order and disjoint."""
    locator = _Locator(text, messages, render)
    # What to leave outside the marks: nothing; what `trim` removes; what the template looks for.
    margin = r"\A\s+|(?<!\s)\s+\Z"
    words = sorted({string.strip() or string for string in inspected_strings}, key=len)
    inspected = "|".join(map(re.escape, reversed(words))) or "(?!)"
    separators = ["(?!)", margin, rf"(?:(?<!\s)\s+)?(?:(?:{inspected})\s*)+|{margin}"]

    # A template treats the messages of one role alike, so that few renderings are needed.
    by_role = defaultdict(list)
    for index, message in enumerate(messages):
        by_role[message["role"]].append(index)
    spans: list[Span] = []
    for indexes in by_role.values():
        for fields in _FIELD_GROUPS:
            attempts = (locator.by_marks(indexes, fields, separator) for separator in separators)
            found = next((attempt for attempt in attempts if attempt is not None), None)
            if found is None:
                found = [span for index in indexes for span in locator.by_mask(index, fields)]
            spans += found
    return _joined(spans)


class _Locator:
    def __init__(
        self, text: str, messages: list[Message], render: Callable[[list[Message]], str]
    ) -> None:
        self._text = text
        self._messages = messages
        self._render = render
        used = set(text)
        unused = (mark for mark in map(chr, _PRIVATE_USE) if mark not in used)
        self._marks = "".join(islice(unused, 3))

    def by_marks(
        self, indexes: list[int], fields: tuple[str, ...], separator: str
    ) -> list[Span] | None:
        """The spans of the text between separators, or None if marking it changed the chat."""
        if len(self._marks) < 3:
            return None
        opening, body, closing = list(self._marks)
        cores: list[_Core] = []

        def mark(string: str, message: int) -> str:
            parts = ["", *re.split(f"({separator})", string), ""]
            for at in range(1, len(parts), 2):
                if parts[at]:
                    parts[at] = f"{opening}{len(cores)}{body}{parts[at]}{closing}"
                    cores.append(_Core(message, parts[at - 1], parts[at + 1]))
            return "".join(parts)

        marked = self._render_rewritten(indexes, fields, mark)
        if marked is None:
            return None
        parts = re.split(f"{opening}([0-9]+){body}([^{self._marks}]*){closing}", marked)
        spans, position = [], len(parts[0])
        for number, inside, outside in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            spans.append(self._widened(position, position + len(inside), cores[int(number)]))
            position += len(inside) + len(outside)
        del parts[1::3]
        return spans if "".join(parts) == self._text else None

    def _widened(self, start: int, end: int, core: _Core) -> Span:
        """The core's span with the separators beside it, where the template kept them."""
        before = core.before.lstrip()
        if self._text.endswith(before, 0, start):
            start -= len(before)
        after = core.after.rstrip()
        if self._text.startswith(after, end):
            end += len(after)
        return start, end, core.message

    def by_mask(self, index: int, fields: tuple[str, ...]) -> Iterator[Span]:
        """What changes when a message's text is blotted out: for templates that slice or escape."""
        text, blot = self._text, chr(_PRIVATE_USE[0])
        masked = self._render_rewritten([index], fields, lambda string, _: blot * len(string))
        if masked is None or masked == text:
            return
        start = _shared_length(text, masked)
        end = len(text) - _shared_length(text[start:][::-1], masked[start:][::-1])
        if len(masked) != len(text):
            yield start, end, index
            return
        for differs, run in groupby(range(start, end), lambda at: text[at] != masked[at]):
            if differs:
                positions = list(run)
                yield positions[0], positions[-1] + 1, index

    def _render_rewritten(
        self, indexes: list[int], fields: tuple[str, ...], rewrite: Callable[[str, int], str]
    ) -> str | None:
        def rewritten(value: Any, index: int) -> Any:
            if isinstance(value, str):
                return rewrite(value, index)
            if isinstance(value, list | tuple):
                return type(value)(rewritten(item, index) for item in value)
            if isinstance(value, dict):
                return {
                    key: item if key in _STRUCTURAL_KEYS else rewritten(item, index)
                    for key, item in value.items()
                }
            return value

        messages = list(self._messages)
        for index in indexes:
            messages[index] = {
                field: rewritten(value, index) if field in fields else value
                for field, value in messages[index].items()
            }
        if messages == self._messages:
            return self._text
        try:
            return self._render(messages)
        except TokwidgetError:
            return None


def _shared_length(first: str, second: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second)))


def _joined(spans: list[Span]) -> list[Span]:
    """`spans` in order, without overlaps, and as one where those of a message touch."""
    result: list[Span] = []
    for start, end, message in sorted(spans):
        last_start, last_end, last_message = result[-1] if result else (0, 0, None)
        if message == last_message and start <= last_end:
            result[-1] = (last_start, max(end, last_end), message)
        elif end > max(start, last_end):
            result.append((max(start, last_end), end, message))
    return result
