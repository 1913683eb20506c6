"""Finds the messages' own text in a rendered chat.

Searching for it would be fooled by content that looks like the template's text. Instead the chat
is rendered again with marks around the content, and the marks are believed only if taking them
out gives the real text back. Empty content gets an empty span where that works, which shows
where its message is.

Here the content `user` is not taken for the header, and the template trims it:

>>> from datetime import datetime
>>> import tokwidget as tw
>>> from tokwidget.tokenizer import internals
>>> source = "{% for m in messages %}<{{ m.role }}>{{ m.content | trim }}{% endfor %}"
>>> arguments = {"chat_template": source, "add_generation_prompt": False}
>>> template = ChatTemplate(internals(tw.load("numbers-bpe")).spec, arguments, datetime.now())
>>> content_spans("<user>user", [{"role": "user", "content": " user "}], template, Splitters([]))
([(6, 10, 0)], True)
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import groupby, islice, pairwise, product
from typing import Any

from tokwidget.chat.messages import REASONING_FIELDS, STRUCTURAL_KEYS, Message, RefusedChatError
from tokwidget.chat.template_inputs import ChatTemplate
from tokwidget.wording import common_start

# Start, end, and the index of the message.
ContentSpan = tuple[int, int, int]

_FIELD_GROUPS = (("content",), REASONING_FIELDS, ("tool_calls",))
_FIELDS = tuple(field for fields in _FIELD_GROUPS for field in fields)
_PRIVATE_USE = range(0xF0000, 0x10FFFE)
_USUAL_MARKS = tuple(map(chr, _PRIVATE_USE[:3]))
# For a template that escapes all but ASCII.
_ASCII_MARKS = ("Zq731a", "Zq731b", "Zq731c")
_JSON_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"', re.DOTALL)
# Each takes a rendering of the whole chat, so that without a limit the time would be quadratic.
MAX_BLOTTED_MESSAGES = 50

# A marked stretch of a string: its message, and the unmarked text before and after it.
_Core = tuple[int, str, str]


class _Marked(str):
    """A string with marks in it that compares, and is empty or not, as the one without them.

    Some templates ask whether a message equals the last one, and many whether it has content.
    """

    __slots__ = ("_unmarked",)
    _unmarked: str

    def __eq__(self, other: object) -> bool:
        return self._unmarked == (other._unmarked if isinstance(other, _Marked) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._unmarked)

    def __bool__(self) -> bool:
        return bool(self._unmarked)


class Splitters:
    """Ways to split a string into cores to mark, at the even indexes, and text to leave unmarked.

    A mark hides from the template the whitespace that it would trim and the words that it looks
    for. Each way leaves more of those unmarked: `at_margins(" a ")` is `["", " ", "a", " ", ""]`.
    """

    def __init__(self, inspected_strings: Collection[str]) -> None:
        words = sorted({s.strip() or s for s in inspected_strings}, key=lambda s: (-len(s), s))
        tags = "|".join(re.escape(word) for word in words if word[0] in "<[" and len(word) > 2)
        self._by_tag = re.compile(f"({tags or '(?!)'})").split
        inspected = "|".join(map(re.escape, words)) or "(?!)"
        margin = r"\A\s+|(?<!\s)\s+\Z"
        self.at_words = re.compile(rf"((?:(?<!\s)\s+)?(?:(?:{inspected})\s*)+|{margin})").split

    def whole(self, string: str) -> list[str]:
        return [string]

    def at_margins(self, string: str) -> list[str]:
        core = string.strip()
        start = string.find(core)
        return ["", string[:start], core, string[start + len(core) :], ""]

    def at_tags(self, string: str) -> list[str]:
        """Leaves out tags such as `</think>` with the whitespace beside them, if there are any."""
        stretches = self._by_tag(string)
        if len(stretches) == 1:
            return stretches
        segments = ["", ""]
        for place, stretch in enumerate(stretches):
            if place % 2 or not stretch.strip():
                segments[-1] += stretch
            else:
                _, before, core, after, _ = self.at_margins(stretch)
                segments[-1] += before
                segments += [core, after]
        return [*segments, ""] if len(segments) > 2 else [string]

    def in_json(self, string: str) -> list[str]:
        """For a template that parses JSON text: the cores are the strings in it."""
        try:
            json.loads(string)
        except (ValueError, RecursionError):
            return [string]
        edges = [0, *(at for found in _JSON_STRING.finditer(string) for at in found.span(1)), None]
        return ["", *(string[start:end] for start, end in pairwise(edges)), ""]

    def at_tags_and_margins(self, string: str) -> list[str]:
        segments = self.at_tags(string)
        return segments if len(segments) > 1 else self.at_margins(string)


def content_spans(
    text: str, messages: list[Message], template: ChatTemplate, splitters: Splitters
) -> tuple[list[ContentSpan], bool]:
    """Where `text`, which `template` wrote, comes from the messages, and whether that is all.

    The spans are in order and disjoint.
    """
    locator = _Locator(text, messages, template, _unused_marks(text))
    splits = (splitters.at_tags, splitters.at_tags_and_margins)
    if (found := locator.by_marks(range(len(messages)), _FIELDS, splits, True)) is not None:
        return _joined(found), True

    # A template treats the messages of one role alike, so that few renderings are needed.
    by_role = defaultdict(list)
    for index, message in enumerate(messages):
        by_role[message["role"]].append(index)
    spans: list[ContentSpan] = []
    unmarked = []
    role_splits = (splitters.whole, splitters.at_margins, splitters.at_words)
    for indexes, fields in product(by_role.values(), _FIELD_GROUPS):
        found = locator.by_marks(indexes, fields, role_splits, True)
        if found is None and any(_is_blank(messages[index]) for index in indexes):
            found = locator.by_marks(indexes, fields, role_splits, False)
        if found is None and not any(mark in text for mark in _ASCII_MARKS):
            in_ascii = _Locator(text, messages, template, _ASCII_MARKS)
            found = in_ascii.by_marks(indexes, fields, role_splits, False)
        if found is None:
            found = locator.by_marks(indexes, fields, [splitters.in_json], False) or []
            missed = sorted(set(indexes) - {index for _, _, index in found})
            unmarked += [(at, fields) for at in missed if any(map(messages[at].get, fields))]
        spans += found
    for index, fields in unmarked[:MAX_BLOTTED_MESSAGES]:
        spans += locator.by_blotting(index, fields)
    # Blotting may make the template write other text too, such as that of other messages.
    overlaps = bool(unmarked) and any(
        a[1] > b[0] and a[2] != b[2] for a, b in pairwise(sorted(spans))
    )
    return _joined(spans), len(unmarked) <= MAX_BLOTTED_MESSAGES and not overlaps


def _unused_marks(text: str) -> tuple[str, ...]:
    """Three characters that the text lacks, or fewer if it has nearly all that could serve."""
    if text.isascii() or not any(mark in text for mark in _USUAL_MARKS):
        return _USUAL_MARKS
    used = set(text)
    return tuple(islice((mark for mark in map(chr, _PRIVATE_USE) if mark not in used), 3))


def _is_blank(message: Message) -> bool:
    content = message.get("content")
    return type(content) is str and not content.strip() and "tool_calls" not in message


class _Locator:
    def __init__(
        self, text: str, messages: list[Message], template: ChatTemplate, marks: tuple[str, ...]
    ) -> None:
        self._text = text
        self._messages = messages
        self._template = template
        self._marks = marks

    def by_marks(
        self,
        indexes: Sequence[int],
        fields: tuple[str, ...],
        splits: Iterable[Callable[[str], list[str]]],
        marks_blanks: bool,
    ) -> list[ContentSpan] | None:
        """The spans of the cores, by the first way of splitting whose marks change nothing else."""
        attempts = (self._marked_spans(indexes, fields, split, marks_blanks) for split in splits)
        return next((spans for spans in attempts if spans is not None), None)

    def _marked_spans(
        self,
        indexes: Sequence[int],
        fields: tuple[str, ...],
        split: Callable[[str], list[str]],
        marks_blanks: bool,
    ) -> list[ContentSpan] | None:
        if len(self._marks) < 3:
            return None
        opening, body, closing = self._marks
        cores: list[_Core] = []

        def mark(string: str, message: int) -> str:
            segments = ["", *split(string), ""] if string else ["", "", ""]
            known = len(cores)
            for at in range(1, len(segments), 2):
                if segments[at]:
                    segments[at] = f"{opening}{len(cores)}{body}{segments[at]}{closing}"
                    cores.append((message, segments[at - 1].lstrip(), segments[at + 1].rstrip()))
            if len(cores) == known:
                content = self._messages[message].get("content")
                if not (marks_blanks and string is content and _is_blank(self._messages[message])):
                    return string
                segments[0] = f"{opening}{known}{body}{closing}"
                cores.append((message, "", ""))
            marked = _Marked("".join(segments))
            marked._unmarked = string  # noqa: SLF001
            return marked

        marked = self._render_rewritten(indexes, fields, mark)
        if marked is None:
            return None
        first, *rest = marked.split(opening)
        spans, unmarked, position = [], [first], len(first)
        for stretch in rest:
            number, _, stretch = stretch.partition(body)
            inside, is_closed, outside = stretch.partition(closing)
            if not (is_closed and number.isdecimal() and int(number) < len(cores)):
                return None
            spans.append(self._widened(position, position + len(inside), cores[int(number)]))
            position += len(inside) + len(outside)
            unmarked += (inside, outside)
        return spans if "".join(unmarked) == self._text else None

    def _widened(self, start: int, end: int, core: _Core) -> ContentSpan:
        """The core's span with the separators beside it, where the template kept them."""
        message, before, after = core
        if before and self._text.endswith(before, 0, start):
            start -= len(before)
        if after and self._text.startswith(after, end):
            end += len(after)
        return start, end, message

    def by_blotting(self, index: int, fields: tuple[str, ...]) -> Iterator[ContentSpan]:
        """What changes when a message's text is blotted out: for templates that slice it."""
        text, blot = self._text, chr(_PRIVATE_USE[0])
        blotted = self._render_rewritten([index], fields, lambda string, _: blot * len(string))
        if blotted is None or blotted == text:
            return
        start = common_start(text, blotted)
        end = len(text) - common_start(text[start:][::-1], blotted[start:][::-1])
        if len(blotted) != len(text):
            yield start, end, index
            return
        for differs, run in groupby(range(start, end), lambda at: text[at] != blotted[at]):
            if differs:
                positions = list(run)
                yield positions[0], positions[-1] + 1, index

    def _render_rewritten(
        self, indexes: Iterable[int], fields: tuple[str, ...], rewrite: Callable[[str, int], str]
    ) -> str | None:
        def rewritten(value: Any, index: int) -> Any:
            if isinstance(value, str):
                return rewrite(value, index)
            if isinstance(value, (list, tuple)):
                return type(value)(rewritten(item, index) for item in value)
            if isinstance(value, dict):
                return {
                    key: item if key in STRUCTURAL_KEYS else rewritten(item, index)
                    for key, item in value.items()
                }
            return value

        messages, has_fields = list(self._messages), False
        for index in indexes:
            messages[index] = message = messages[index].copy()
            for field in message:
                if field in fields:
                    message[field], has_fields = rewritten(message[field], index), True
        if not has_fields:
            return self._text
        try:
            return self._template.render(messages)[0]
        except RefusedChatError:
            return None


def _joined(spans: list[ContentSpan]) -> list[ContentSpan]:
    """`spans` in order, without overlaps, and as one where those of a message touch."""
    result: list[ContentSpan] = []
    last_end = 0
    for start, end, message in sorted(spans):
        if start < last_end >= end:
            continue
        if start > last_end or not result:
            result.append((start, end, message))
        elif message == result[-1][2]:
            result[-1] = (result[-1][0], end, message)
        else:
            result.append((last_end, end, message))
        last_end = end
    return result
