"""Renders conversations, and finds their content and their assistant's turns.

`Tokenizer.chat` and `stats` both go through here, so they cannot disagree.
"""

import contextlib
import functools
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from tokwidget.chat.assistant_turns import (
    NoMaskError,
    Turn,
    TurnFinder,
    tagged_turns,
    without_messages,
)
from tokwidget.chat.content_spans import ContentSpan, Splitters, content_spans
from tokwidget.chat.messages import (
    COMPLETION,
    NO_MASK,
    Message,
    RefusedChatError,
    joined_text,
    with_content,
    with_parsed_arguments,
)
from tokwidget.chat.notes import (
    answer_notes,
    argument_notes,
    eos_note,
    message_notes,
    one_of_each_kind,
    special_token_notes,
    tool_notes,
    unfit_message,
)
from tokwidget.chat.shape_cache import Shape, ShapeLayout, shape_of
from tokwidget.chat.template_inputs import ChatTemplate
from tokwidget.chat.turn_markers import TurnMarkers, markers_for
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.spec import Spec

_KEPT_SHAPES = 256


class Draft(NamedTuple):
    """What the template wrote, before anything is looked for in it."""

    text: str
    tagged: list[tuple[int, str]]
    # As the template got them, and each one's `weight`, which is for the trainer.
    messages: list[Message]
    weights: list[Any]
    template: ChatTemplate
    # How the messages were mended.
    notes: list[Finding]


class Rendering(NamedTuple):
    text: str
    messages: list[Message]
    spans: list[ContentSpan]
    # Only those that the model is to learn.
    turns: list[Turn]
    # Why the turns cannot be told. Its text is a clause.
    no_mask: Finding | None
    notes: list[Finding]

    @property
    def drops(self) -> bool:
        return any(note.severity == "loss" for note in self.notes)


class Renderer:
    """One template with one set of arguments. It learns about them only as it needs to."""

    def __init__(self, spec: Spec, arguments: Mapping[str, Any], now: datetime) -> None:
        self._spec, self._train_on = spec, arguments.get("train_on", "all")
        if self._train_on not in ("all", "last"):
            raise TokwidgetError(f"train_on is 'all' or 'last', not {self._train_on!r:.40}.")
        self._template, self._arguments = ChatTemplate(spec, arguments, now), arguments

    def write(self, messages: list[Message], tools: list[dict[str, Any]] | None = None) -> Draft:
        """Takes what `plain_messages` gives. `tools` replace those that chose the template."""
        template = self._template if tools is None else self._template.given(tools=tools)
        weights, notes = [message.pop("weight", 1) for message in messages], []
        if joined := self._with_parts_joined(messages):
            messages, notes = joined, [_JOINED]
        try:
            text, tagged = template.render(messages)
        except RefusedChatError:
            if not (mended := _with_calls_mended(messages, template)):
                raise
            messages, notes = mended[0], notes + mended[1]
            text, tagged = template.render(messages)
        return Draft(text, tagged, messages, weights, template, notes)

    def examine(self, draft: Draft) -> Rendering:
        text, tagged, messages, weights, template, mendings = draft
        shaped = shape_of(messages, self._splitters) if template is self._template else None
        layout = self._shape_layout(shaped[0]) if shaped else None
        if fitted := layout.fit(text, shaped[1]) if layout and shaped else None:
            (spans, turns), is_complete = fitted, True
        else:
            spans, is_complete = content_spans(text, messages, template, self._splitters)
        no_mask = unfit_message(text, messages, self._markers.knows)
        try:
            if no_mask:
                turns = []
            elif template.program.has_tags:
                turns = tagged_turns(text, tagged, spans)
            elif not is_complete:
                raise NoMaskError("the template rewrites the messages' text too much")
            elif not fitted:
                turns = TurnFinder(text, messages, spans, template, self._markers).turns()
            turns = self._learned(turns, messages, weights)
        except NoMaskError as error:
            turns, no_mask = [], Finding(NO_MASK, "flaw", str(error))

        notes = list(mendings)
        if not (fitted and layout and layout.holds_all):
            spans = [span for span in spans if span[0] < span[1]]
            notes += message_notes(text, messages, spans) if is_complete else [_NOT_FOUND]
        notes += tool_notes(template, text, spans)
        if self._text_specials:
            notes += special_token_notes(text, spans, self._text_specials)
        if turns and not template.continues:
            notes += answer_notes(text, messages, spans, turns)
            notes += [self.eos_note] if self.eos_note else []
        if turns and COMPLETION in weights:
            turns = [(turns[0][0], *turns[-1][1:])]
        return Rendering(text, messages, spans, turns, no_mask, notes and one_of_each_kind(notes))

    @functools.cached_property
    def notes(self) -> list[Finding]:
        """On the arguments, whatever the conversation."""
        return argument_notes(self._template, self._arguments)

    @functools.cached_property
    def eos_note(self) -> Finding | None:
        # With a prompt after it, an answer may end otherwise than the last one in training does.
        markers = markers_for(self._template.given(add_generation_prompt=False))
        eos = self._template.variables.get("eos_token")
        return eos_note(self._spec, eos, markers.answer_ending)

    @functools.cached_property
    def _markers(self) -> TurnMarkers:
        return markers_for(self._template)

    @functools.cached_property
    def _splitters(self) -> Splitters:
        return Splitters(self._template.program.inspected_strings)

    @functools.cached_property
    def _text_specials(self) -> frozenset[str]:
        specials = self._spec.added_tokens if self._spec.quirks.chats_match_specials else ()
        return frozenset(token.content for token in specials if token.special)

    @functools.cached_property
    def _shape_layout(self) -> Callable[[Shape], ShapeLayout | None]:
        return functools.lru_cache(_KEPT_SHAPES)(self._build_shape_layout)

    def _learned(
        self, turns: list[Turn], messages: list[Message], weights: list[Any]
    ) -> list[Turn]:
        unlearned = {at for at, weight in enumerate(weights) if weight in (0, "0")}
        if self._train_on == "last":
            unlearned.update([at for at, m in enumerate(messages) if m["role"] == "assistant"][:-1])
        return without_messages(turns, unlearned) if unlearned else turns

    def _build_shape_layout(self, shape: Shape) -> ShapeLayout | None:
        try:
            return ShapeLayout(shape, self._template, self._markers, self._splitters)
        except (RefusedChatError, NoMaskError):
            return None

    def _with_parts_joined(self, messages: list[Message]) -> list[Message] | None:
        """Only where the template would fail on the parts. None if nothing is to be joined."""
        texts = {
            index: text
            for index, message in enumerate(messages)
            if type(content := message.get("content")) is not str
            and (text := joined_text(content)) is not None
            and self._markers.refuses_parts(message["role"])
        }
        if not texts:
            return None
        return [
            {**message, "content": texts[index]} if index in texts else message
            for index, message in enumerate(messages)
        ]


def _with_calls_mended(
    messages: list[Message], template: ChatTemplate
) -> tuple[list[Message], list[Finding]] | None:
    """OpenAI's calls have no content and JSON text for arguments, on which many templates fail."""
    notes = []
    for mend, note in ((with_content, _FILLED), (with_parsed_arguments, _PARSED)):
        mended = [mend(message) if "tool_calls" in message else message for message in messages]
        if mended != messages:
            messages = mended
            notes.append(note)
            with contextlib.suppress(RefusedChatError):
                template.render(messages)
                return messages, notes
    return None


_NOT_FOUND = Finding(
    "not found",
    "remark",
    "The template rewrites the messages' text so much that some of it counts as overhead.",
)
_FILLED = Finding(
    "filled",
    "remark",
    "The template fails on the tool calls as given, so missing content was made an empty str. "
    "Do the same before training.",
)
_PARSED = Finding(
    "parsed",
    "remark",
    "The template fails on a call's arguments as JSON text, so they were parsed into a dict. "
    "Do the same before training.",
)
_JOINED = Finding(
    "joined",
    "remark",
    "The template takes no lists of parts, so each message's text parts were joined into one str. "
    "Do the same before training.",
)
