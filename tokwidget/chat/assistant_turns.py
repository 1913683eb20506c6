"""Finds the assistant's turns in a rendered chat: from the end of the header through the closer.

Headers and closers are looked for only between the messages' own texts, so content that spells
them fools nothing. A turn must hold all of its message and nothing of another. Each assistant's
message gets a turn, or is shown to have left no text, or else `NoMaskError` is raised.

    text      <user>Say <e><e><assistant>Yes<e><user>Bye<e>
    spans           Say <e>              Yes         Bye
    searched               <e><assistant>   <e><user>
    turn                                 Yes<e>
"""

import re
from bisect import bisect_left
from collections.abc import Container
from itertools import groupby
from operator import itemgetter
from typing import Any

from tokwidget.chat.content_spans import ContentSpan
from tokwidget.chat.messages import REASONING_FIELDS, Message, RefusedChatError, tool_names
from tokwidget.chat.template_inputs import ChatTemplate
from tokwidget.chat.turn_markers import TurnMarkers

# Start, end, and the index of the message.
Turn = tuple[int, int, int]
# In place of the index, for a `{% generation %}` tag that does not hold exactly one message.
_UNKNOWN = -1

_USUAL_FIELDS = {"role", "content", "tool_calls", *REASONING_FIELDS}
_TOOL_RESULT = re.compile("tool_(response|output|result)")


class NoMaskError(Exception):
    """Its message is a clause that says what could not be told."""


def without_messages(turns: list[Turn], indexes: Container[int]) -> list[Turn]:
    if any(index == _UNKNOWN for _, _, index in turns):
        raise NoMaskError("a {% generation %} tag does not show which message it belongs to")
    return [turn for turn in turns if turn[2] not in indexes]


def tagged_turns(text: str, tagged: list[tuple[int, str]], spans: list[ContentSpan]) -> list[Turn]:
    """What the `{% generation %}` tags enclose. `tagged` is as `Program.run` gives it."""
    runs = [(at, [body for _, body in run if body]) for at, run in groupby(tagged, itemgetter(0))]
    limits = [*(at for at, _ in runs), len(text)][1:]
    turns = []
    for (low, bodies), high in zip(runs, limits, strict=True):
        for start, body in zip(_tag_starts(text, bodies, low, high), bodies, strict=True):
            end = start + len(body)
            inside = spans[bisect_left(spans, (start,)) : bisect_left(spans, (end,))]
            indexes = {index for _, _, index in inside}
            turns.append((start, end, indexes.pop() if len(indexes) == 1 else _UNKNOWN))
    return turns


def _tag_starts(text: str, bodies: list[str], low: int, high: int) -> list[int]:
    """A tag in a macro runs before the macro's text is written, so its text must be looked for."""
    if len(bodies) == 1 and text.startswith(bodies[0], low):
        return [low]
    earliest, latest, done, left = [], [], low, high
    for first, last in zip(bodies, reversed(bodies), strict=True):
        earliest.append(text.find(first, done, high))
        latest.append(left := text.rfind(last, low, left))
        if min(earliest[-1], left) < 0:
            break
        done = earliest[-1] + len(first)
    if earliest != latest[::-1] or -1 in earliest:
        raise NoMaskError("the text of a {% generation %} tag is not where the tag stands")
    return earliest


class TurnFinder:
    """For a template without tags. A "place" is a position in the list of spans."""

    def __init__(
        self,
        text: str,
        messages: list[Message],
        spans: list[ContentSpan],
        template: ChatTemplate,
        markers: TurnMarkers,
    ) -> None:
        self._text = text
        self._messages = messages
        self._spans = spans
        self._template = template
        self._markers = markers
        self._places: dict[int, list[int]] = {}
        for place, (_, _, message) in enumerate(spans):
            self._places.setdefault(message, []).append(place)
        self._turns: list[Turn] = []

    def turns(self) -> list[Turn]:
        turns, unplaced = self._turns, []
        # The number of spans up to the last one of the latest message that has any.
        passed = 0
        for index, message in enumerate(self._messages):
            places = self._places.get(index, [])
            if message["role"] != "assistant":
                passed = places[-1] + 1 if places else passed
                continue
            done = turns[-1][1] if turns else 0
            # The span of an empty message may lie at the very end of the turn before it.
            passed = max(passed, bisect_left(self._spans, (done, done, index)))
            # A call's name may stand above an earlier result that has the same id.
            if places := [p for p in places if p >= passed or not self._is_call_name(p)]:
                turns.append((*self._around_content(index, places, done), index))
            elif turn := self._without_content(index, passed, done):
                turns.append((*turn, index))
            else:
                unplaced.append(index)
        if unplaced and not self._left_no_text(set(unplaced)):
            raise NoMaskError(f"the template does not show where message {unplaced[0]} is")
        return [turn for turn in turns if turn[0] < turn[1]]

    def _around_content(self, index: int, places: list[int], done: int) -> tuple[int, int]:
        text, spans, message = self._text, self._spans, self._messages[index]
        if _holds_results(message):
            raise NoMaskError(f"message {index} holds a tool's result beside the assistant's words")
        low, first = max(done, spans[places[0] - 1][1] if places[0] else 0), spans[places[0]][0]
        start = self._start(index, low, first, has_content=True)
        if start is None or self._holds_user_turn(start, first):
            raise NoMaskError(f"the template does not show where message {index} starts")
        if self._is_open(index):
            return start, len(text)

        # A template may repeat a call's name above the tool's result, which is not in the turn.
        has_calls = "tool_calls" in message and self._wrote_calls(index)
        for count, place in reversed(list(enumerate(places))):
            if place == places[0] + count:
                high = spans[place + 1][0] if place + 1 < len(spans) else len(text)
                if (end := self._end(index, spans[place][1], high, has_calls)) is not None:
                    return start, end
            if not self._is_call_name(place):
                break
        raise NoMaskError(f"the template does not show where message {index} ends")

    def _without_content(self, index: int, passed: int, done: int) -> tuple[int, int] | None:
        """A message with no span still has a turn, if the template writes a header and a closer."""
        spans = self._spans
        while passed < len(spans) and spans[passed][2] < index and self._is_call_name(passed):
            passed += 1
        low = max(done, spans[passed - 1][1] if passed else 0)
        high = spans[passed][0] if passed < len(spans) else len(self._text)
        start = self._start(index, low, high, has_content=False)
        if start is None:
            return None
        end = high if self._is_open(index) else self._end(index, start, high, False, False)
        if end is None:
            return None
        is_prompt = end == len(self._text) and self._markers.prompts and not self._is_closed(start)
        return None if is_prompt else (start, end)

    def _start(self, index: int, low: int, high: int, *, has_content: bool) -> int | None:
        text, name = self._text, self._messages[index].get("name")
        header = self._markers.header(name if isinstance(name, str) else None)
        # Content such as `</think>` may have been taken to start inside the header.
        at = text.find(header, low, high + has_content * (len(header) - 1)) if header else -1
        if at >= 0 and has_content:
            return at + len(header)
        lead = self._markers.lead(self._messages[index - 1]["role"]) if index else None
        # In a wide gap, the header that was found may be that of a later turn.
        if at >= 0 and (lead is None or header in lead):
            return at + len(header)
        if lead and has_content:
            at = text.rfind(lead, low, high)
        elif lead is not None and self._is_placed(index - 1):
            # Were the message before it not placed, the first lead might be an earlier one's.
            at = text.find(lead, low, high)
        else:
            return None
        return at + len(lead) if at >= 0 else None

    def _end(
        self, index: int, low: int, high: int, has_calls: bool, has_content: bool = True
    ) -> int | None:
        text, message = self._text, self._messages[index]
        following = self._messages[index + 1]["role"] if index + 1 < len(self._messages) else None
        ending = self._markers.ending(following, has_calls)
        found = ending.search(text, low, high) if ending else None
        if not (ending and found):
            return None
        # Where nothing marks the end, the text up to the next span is the next message's.
        if ending.pattern == r"\Z" and following and text[low:high].strip():
            return low
        # Reasoning may be closed by itself, before a second header and an empty answer.
        if has_content and not (message.get("content") or has_calls or following == "assistant"):
            header = self._markers.header(None)
            if header and text.startswith(header, found.end()):
                found = ending.search(text, found.end() + len(header), high) or found
        return found.end()

    def _left_no_text(self, indexes: set[int]) -> bool:
        """Whether the chat is the same without these messages, but for a generation prompt."""
        others = [message for index, message in enumerate(self._messages) if index not in indexes]
        templates = (self._template.given(add_generation_prompt=on) for on in (False, True))
        try:
            return any(template.run(others)[0] == self._text for template in templates)
        except RefusedChatError:
            return False

    def _is_open(self, index: int) -> bool:
        """Whether the text ends inside this message."""
        return bool(self._template.continues) and index == len(self._messages) - 1

    def _is_placed(self, index: int) -> bool:
        return index in self._places or (bool(self._turns) and self._turns[-1][2] == index)

    def _holds_user_turn(self, start: int, end: int) -> bool:
        opener = self._markers.user_opener
        return bool(opener) and self._text.find(opener, start, end) >= 0

    def _is_closed(self, start: int) -> bool:
        ending = self._markers.ending("user", False)
        return bool(ending and ending.search(self._text, start))

    def _is_call_name(self, place: int) -> bool:
        start, end, index = self._spans[place]
        return self._text[start:end] in tool_names(self._messages[index].get("tool_calls"))

    def _wrote_calls(self, index: int) -> bool:
        names = tool_names(self._messages[index].get("tool_calls"))
        written = (self._text[slice(*self._spans[place][:2])] for place in self._places[index])
        return any(name in text for text in written for name in names)


def _holds_results(message: Message) -> bool:
    content: Any = message.get("content")
    if type(content) is str and message.keys() <= _USUAL_FIELDS:
        return False
    if isinstance(content, dict):
        content = [part for value in content.values() if isinstance(value, list) for part in value]
    parts = content if isinstance(content, list | tuple) else []
    kinds = [part.get("type") for part in parts if isinstance(part, dict)]
    kinds += [field for field, value in message.items() if value]
    return any(isinstance(kind, str) and _TOOL_RESULT.match(kind) for kind in kinds)
