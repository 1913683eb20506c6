"""A conversation rendered by a tokenizer's chat template, and what each part of it costs."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tokwidget.chat.layout import ChatLayout
from tokwidget.chat.spans import Span, content_spans
from tokwidget.pipeline.output.results import Trace
from tokwidget.spec import Spec

if TYPE_CHECKING:
    import pandas as pd


class Chat:
    """A rendered conversation, from `Tokenizer.chat`.

    Attributes:
        text: The prompt as the template writes it.
        ids: Its token ids. No special token is added to those that the template wrote.
    """

    def __init__(self, text: str, trace: Trace, spans: list[Span], roles: list[str]) -> None:
        self.text = text
        self.ids = trace.ids
        self._spans = spans
        self._roles = roles
        self._stretches = _with_overhead(spans, len(text))
        self._owners = _owners(self._stretches, trace.offsets)
        self._overhead = [self._stretches[owner][2] is None for owner in self._owners]
        self._layout = ChatLayout(spans, np.array(self._overhead, np.bool_), range(len(self.ids)))

    def to_frame(self) -> "pd.DataFrame":
        """The text in order, a row per stretch of message content or template overhead.

        Columns: `part` ("content" or "overhead"), `message` (its index) and `role` (both missing
        for overhead), `text`, `start`, `end` and `tokens`, which adds up to `len(ids)`. A token
        that is partly content counts as content.
        """
        import pandas as pd

        rows = [
            ("overhead", None, None, self.text[start:end], start, end)
            if message is None
            else ("content", message, self._roles[message], self.text[start:end], start, end)
            for start, end, message in self._stretches
        ]
        frame = pd.DataFrame(rows, columns=["part", "message", "role", "text", "start", "end"])
        frame["tokens"] = np.bincount(np.array(self._owners, np.int64), minlength=len(rows))
        return frame.astype({"message": "Int64"})

    def __repr__(self) -> str:
        overhead = sum(self._overhead)
        content = len(self.ids) - overhead
        return f"<Chat: {len(self.ids)} tokens, {content} of content and {overhead} of overhead>"


def layout_of(chat: Chat) -> ChatLayout:
    """A function, so that what the views need stays off the public class."""
    return chat._layout  # noqa: SLF001, RUF100


def render_chat(
    spec: Spec,
    trace: Callable[[str], Trace],
    messages: Sequence[Any],
    add_generation_prompt: bool,
    variables: Mapping[str, Any],
) -> Chat:
    # Jinja is slow to import, and most users of a tokenizer never render a chat.
    from tokwidget.chat.template import ChatTemplate, plain_messages

    plain = plain_messages(messages)
    template = ChatTemplate(spec, add_generation_prompt, variables)
    text = template.render(plain)
    traced = trace(text)
    spans = content_spans(text, plain, template.render, template.inspected_strings)
    return Chat(text, traced, spans, [message["role"] for message in plain])


def _with_overhead(spans: list[Span], length: int) -> list[tuple[int, int, int | None]]:
    """`spans` and the gaps between them, which belong to no message."""
    stretches: list[tuple[int, int, int | None]] = []
    position = 0
    for start, end, message in spans:
        stretches += [(position, start, None), (start, end, message)]
        position = end
    stretches.append((position, length, None))
    return [stretch for stretch in stretches if stretch[0] < stretch[1]]


def _owners(
    stretches: list[tuple[int, int, int | None]], offsets: list[tuple[int, int]]
) -> list[int]:
    """For each token, the stretch in which it starts, or the content that it runs into."""
    starts = [start for start, _, _ in stretches]
    owners = []
    for start, end in offsets:
        owner = bisect_right(starts, start) - 1
        _, stretch_end, message = stretches[owner]
        owners.append(owner + (message is None and end > stretch_end))
    return owners
