"""A conversation rendered by a tokenizer's chat template, and what each part of it costs."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.chat.messages import PLAIN_TEMPLATE, WAYS_TO_A_MASK, plain_messages
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.pipeline.engine import Pipeline
from tokwidget.spec import Spec, Truncation

if TYPE_CHECKING:
    import pandas as pd

Positions = NDArray[np.int64]


@dataclass(frozen=True)
class ChatLayout:
    """Which tokens are content, overhead and the assistant's, before any truncation."""

    # The messages' own text, in order and disjoint: start, end, and the message's index.
    spans: list[tuple[int, int, int]]
    overhead: NDArray[np.bool_]
    # The tokens that truncation left, which are `Chat.ids`.
    kept: range
    # The mask. An end-of-turn token is both the assistant's and overhead.
    assistant: NDArray[np.bool_] | None
    # Why there is no mask, as a sentence for the user.
    no_mask: str | None
    # Whether a message, a call or a tool left no trace in the text.
    drops: bool
    # Whether the post-processor has added its tokens, as it does to a plain prompt.
    special: bool


class _Details(NamedTuple):
    layout: ChatLayout
    notes: list[Finding]
    roles: list[str]
    # The range of tokens of each span.
    content: Positions


class Chat:
    """A rendered conversation, from `Tokenizer.chat`.

    Attributes:
        text: The prompt as the template writes it. Truncation does not shorten it.
        ids: Its token ids. No special token is added to those that the template wrote.
    """

    def __init__(
        self, text: str, ids: list[int], kept: range, examine: Callable[[], _Details]
    ) -> None:
        self.text = text
        self.ids = ids[kept.start : kept.stop]
        self._examine = examine

    @functools.cached_property
    def _details(self) -> _Details:
        """Most callers want only the ids, which take a fraction of the time."""
        return self._examine()

    @property
    def notes(self) -> list[str]:
        """What left no trace in the text, and what else would spoil training on it."""
        return list(map(str, self._details.notes))

    @property
    def assistant_mask(self) -> list[int]:
        """1 for each id that the model must learn to write, else 0.

        That is each assistant turn from the end of its header through its end-of-turn token, or
        what the template's `{% generation %}` tags enclose, less the turns that `train_on` or a
        `weight` of 0 leaves out. If that cannot be told, this raises `TokwidgetError`.
        """
        layout = self._details.layout
        if layout.assistant is None:
            raise TokwidgetError(layout.no_mask)
        return layout.assistant[layout.kept.start : layout.kept.stop].astype(int).tolist()

    def to_frame(self) -> "pd.DataFrame":
        """The text in order, a row per stretch of message content or template overhead.

        Columns: `part` ("content" or "overhead"), `message` (its index) and `role` (both missing
        for overhead), `text`, `start`, `end` and `tokens`, which adds up to `len(ids)`. A token
        that is partly content counts as content.
        """
        import pandas as pd

        layout, _, roles, content = self._details
        spans, kept = layout.spans, layout.kept
        # Overhead and content take turns, with overhead, which may be empty, at both ends.
        edges = [0, *(edge for span in spans for edge in span[:2]), len(self.text)]
        tokens = np.diff(content.clip(kept.start, kept.stop).ravel(), prepend=kept.start)
        rows = []
        for at, count in enumerate([*tokens.tolist(), len(kept) - int(tokens.sum())]):
            start, end = edges[at : at + 2]
            message = spans[at // 2][2] if at % 2 else None
            part = ("overhead", None) if message is None else ("content", roles[message])
            if start < end or count:
                rows.append((part[0], message, part[1], self.text[start:end], start, end, count))
        columns = ["part", "message", "role", "text", "start", "end", "tokens"]
        return pd.DataFrame(rows, columns=columns).astype({"message": "Int64", "tokens": "int64"})

    def __getstate__(self) -> dict[str, Any]:
        return {"text": self.text, "ids": self.ids, "_details": self._details}

    def __repr__(self) -> str:
        kept = self._details.layout.kept
        overhead = int(self._details.layout.overhead[kept.start : kept.stop].sum())
        content = len(self.ids) - overhead
        sizes = f"{len(self.ids)} tokens, {content} of content and {overhead} of overhead"
        return "\n".join([f"<Chat: {sizes}>", *(f"Note: {note}" for note in self.notes)])


def layout_of(chat: Chat) -> ChatLayout:
    """A function, so that what the views need stays off the public class."""
    return chat._details.layout  # noqa: SLF001


def render_chat(
    spec: Spec,
    pipeline: Pipeline,
    given: Sequence[Any],
    arguments: dict[str, Any],
    truncation: Truncation | None,
    max_length: int | None,
) -> Chat:
    # Jinja is slow to import, and most users of a tokenizer never render a chat.
    from tokwidget.chat.renderer import Renderer

    messages = plain_messages(given)
    if arguments["add_generation_prompt"] is None:
        is_answered = messages[-1]["role"] == "assistant" or arguments.get("continue_final_message")
        arguments["add_generation_prompt"] = not is_answered
    renderer = Renderer(spec, arguments, datetime.now())
    draft = renderer.write(messages)
    is_plain = arguments.get("chat_template") == PLAIN_TEMPLATE
    before, after = ids_around(pipeline) if is_plain else ([], [])
    ids = before + pipeline.ids(draft.text) + after
    kept = range(len(ids))
    if truncation:
        size = min(truncation.max_length, len(kept))
        kept = kept[len(kept) - size :] if truncation.direction == "Left" else kept[:size]

    def examine() -> _Details:
        rendering = renderer.examine(draft)
        notes = [*rendering.notes, *renderer.notes]
        if max_length is not None and not truncation:
            said = "max_length= left no trace, as in transformers. Add truncation=True."
            notes.append(Finding("max_length", "remark", said))
        starts, ends = np.array(pipeline.tokenize(draft.text).offsets, np.int64).reshape(-1, 2).T
        content, turns = (
            token_ranges(starts, ends, np.array(stretches, np.int64).reshape(-1, 3)) + len(before)
            for stretches in (rendering.spans, rendering.turns)
        )
        assistant, no_mask = flags_of(turns, len(ids)), None
        if cause := rendering.no_mask:
            no_mask = (
                f"{spec.name}: the assistant mask cannot be told, because {cause.text}. "
                + WAYS_TO_A_MASK[cause.kind]
            )
        overhead, mask = ~flags_of(content, len(ids)), None if cause else assistant
        layout = ChatLayout(
            rendering.spans, overhead, kept, mask, no_mask, rendering.drops, is_plain
        )
        return _Details(layout, notes, [message["role"] for message in draft.messages], content)

    return Chat(draft.text, ids, kept, examine)


def ids_around(pipeline: Pipeline) -> tuple[list[int], list[int]]:
    """What the post-processor puts before a text and after it, such as bos."""
    one = np.array([-1], np.int32), np.arange(2, dtype=np.int32)
    ids = pipeline.post_processor.wrap_ids(*one, True)[0].tolist()
    return ids[: ids.index(-1)], [id for id in ids[ids.index(-1) :] if id >= 0]


def token_ranges(starts: NDArray, ends: NDArray, stretches: Positions) -> Positions:
    """For each stretch of text, a row with the range of tokens that overlap it.

    Stretches are rows of (start, end), in order. A token that overlaps two belongs to the first,
    so the ranges are disjoint. Tokens `(0, 3), (3, 5), (5, 9)` and the stretch `(4, 6)` give
    `(1, 3)`.
    """
    lows = np.searchsorted(ends, stretches[:, 0], "right")
    highs = np.maximum.accumulate(np.searchsorted(starts, stretches[:, 1], "left"))
    lows[1:] = np.maximum(lows[1:], highs[:-1])
    return np.column_stack([np.minimum(lows, highs), highs])


def flags_of(ranges: Positions, size: int) -> NDArray[np.bool_]:
    """A flag for each of `size` tokens, from disjoint ranges in order."""
    runs = np.diff(ranges.ravel(), prepend=0, append=size)
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs)
