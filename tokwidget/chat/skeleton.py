"""Most conversations are the same few frames with other words in them.

A skeleton is a template's text for one sequence of roles, cut where the words go. If putting a
conversation's words in gives exactly its rendered text, then its spans and turns are the
skeleton's, moved along, and it needs no second rendering.
"""

import re
from bisect import bisect_right
from itertools import accumulate

from tokwidget.chat.messages import Message
from tokwidget.chat.probes import Probes
from tokwidget.chat.spans import Span
from tokwidget.chat.template import ChatTemplate
from tokwidget.chat.turns import Turn, TurnFinder

# A role for each message; with reasoning, the role in a tuple.
Shape = tuple[str | tuple[str], ...]

_SLOT = re.compile("\U000f0000([0-9]+)([cr])\U000f0001")
_FIELDS = {"c": "content", "r": "reasoning_content"}
_MAX_MESSAGES = 200


def shape_of(messages: list[Message]) -> Shape | None:
    """None unless every message is plain text, not blank, with perhaps some reasoning."""
    shape: list[str | tuple[str]] = []
    for message in messages:
        content = message.get("content")
        if type(content) is not str or not content or content.isspace() or "tool_calls" in message:
            return None
        reasoning = message.get("reasoning_content")
        if reasoning and (type(reasoning) is not str or reasoning.isspace()):
            return None
        shape.append((message["role"],) if reasoning else message["role"])
    return tuple(shape) if len(shape) <= _MAX_MESSAGES else None


class Skeleton:
    def __init__(self, shape: Shape, template: ChatTemplate, probes: Probes) -> None:
        """Raises what rendering a chat and finding its turns do."""
        messages = [_stand_in(index, role) for index, role in enumerate(shape)]
        text = template.render(messages)[0]
        slots = list(_SLOT.finditer(text))
        self._slots = [(int(slot[1]), _FIELDS[slot[2]]) for slot in slots]
        self._owners = [index for index, _ in self._slots]
        self.holds_all = {*self._owners} == {*range(len(shape))}
        self._gaps = _SLOT.split(text)[::3]
        self._turns: list[tuple[int, int, int, int]] = []
        if template.program.has_tags:
            return
        # A turn starts and ends in the gaps, each of which starts at 0 or after a slot.
        gaps = [0, *(slot.end() for slot in slots)]
        spans = [(*slot.span(), int(slot[1])) for slot in slots]
        for start, end in TurnFinder(text, messages, spans, probes, template.continues).turns():
            first, last = bisect_right(gaps, start) - 1, bisect_right(gaps, end) - 1
            self._turns.append((2 * first, start - gaps[first], 2 * last, end - gaps[last]))

    def fit(self, text: str, messages: list[Message]) -> tuple[list[Span], list[Turn]] | None:
        pieces = [""] * (2 * len(self._gaps) - 1)
        pieces[::2] = self._gaps
        pieces[1::2] = words = [messages[index][field] for index, field in self._slots]
        if "".join(pieces) != text:
            pieces[1::2] = map(str.strip, words)
            if "".join(pieces) != text:
                return None
        starts = list(accumulate(map(len, pieces), initial=0))
        spans = list(zip(starts[1::2], starts[2::2], self._owners, strict=False))
        return spans, [(starts[a] + x, starts[b] + y) for a, x, b, y in self._turns]


def _stand_in(index: int, role: str | tuple[str]) -> Message:
    content, reasoning = (f"\U000f0000{index}{field}\U000f0001" for field in _FIELDS)
    if isinstance(role, str):
        return {"role": role, "content": content}
    fields = dict.fromkeys(("thinking", "reasoning_content"), reasoning)
    return {"role": role[0], "content": content, **fields}
