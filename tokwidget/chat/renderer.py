"""Renders conversations, and finds their content and their assistant's turns.

`Tokenizer.chat`, `stats` and `encode_chats` all go through here, so they cannot disagree.

>>> import tokwidget as tw
>>> from tokwidget.tokenizer import internals
>>> source = "{% for m in messages %}<{{ m.role }}>{{ m.content }}<e>{% endfor %}"
>>> arguments = {"chat_template": source, "add_generation_prompt": False}
>>> renderer = Renderer(internals(tw.load("numbers-bpe")).spec, arguments, datetime.now())
>>> messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes"}]
>>> found = renderer.examine(renderer.write(messages))
>>> found.text
'<user>Hi<e><assistant>Yes<e>'
>>> [found.text[start:end] for start, end, _ in found.spans + found.turns]
['Hi', 'Yes', 'Yes<e>']

Most conversations are spared the search. Their shape, such as system, user, assistant, is rendered
once with slots in place of its texts. If filling the slots gives exactly a conversation's text, its
spans and turns are the shape's, moved along.
"""

import contextlib
import functools
import re
from bisect import bisect_right
from collections.abc import Callable, Mapping
from datetime import datetime
from itertools import accumulate, count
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
from tokwidget.chat.template_inputs import ChatTemplate
from tokwidget.chat.turn_markers import TurnMarkers, markers_for
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.spec import Spec

# For each message: its role, whether it has reasoning, and what stands around its content's texts.
# `<think>\nHm.\n</think>\n\nYes.` has two texts, amid ("<think>\n", "\n</think>\n\n", "").
Shape = tuple[tuple[str, bool, tuple[str, ...]], ...]

_OPEN, _CLOSE = "\U000f0000", "\U000f0001"
_SLOT = re.compile(f"{_OPEN}([0-9]+){_CLOSE}")
_BARE = ("", "")
_MAX_MESSAGES = 200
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
    def _shape_layout(self) -> Callable[[Shape], "ShapeLayout | None"]:
        return functools.lru_cache(_KEPT_SHAPES)(self._build_shape_layout)

    def _learned(
        self, turns: list[Turn], messages: list[Message], weights: list[Any]
    ) -> list[Turn]:
        unlearned = {at for at, weight in enumerate(weights) if weight in (0, "0")}
        if self._train_on == "last":
            unlearned.update([at for at, m in enumerate(messages) if m["role"] == "assistant"][:-1])
        return without_messages(turns, unlearned) if unlearned else turns

    def _build_shape_layout(self, shape: Shape) -> "ShapeLayout | None":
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


def shape_of(messages: list[Message], splitters: Splitters) -> tuple[Shape, list[str]] | None:
    """The shape and its texts, if every message is text that is not blank, and calls no tool."""
    shape, texts = [], []
    for message in messages:
        content = message.get("content")
        if type(content) is not str or not content or content.isspace() or "tool_calls" in message:
            return None
        if reasoning := message.get("reasoning_content"):
            if type(reasoning) is not str or reasoning.isspace():
                return None
            texts.append(reasoning)
        segments = splitters.at_tags(content)
        texts += segments[2:-1:2] or segments
        shape.append((message["role"], bool(reasoning), tuple(segments[1::2]) or _BARE))
    return (tuple(shape), texts) if len(shape) <= _MAX_MESSAGES else None


class ShapeLayout:
    """The spans and turns of one shape. `holds_all` says that no message is left out."""

    def __init__(
        self, shape: Shape, template: ChatTemplate, markers: TurnMarkers, splitters: Splitters
    ) -> None:
        """Raises what rendering a chat and finding its turns do."""
        messages = _with_slots(shape)
        text = template.render(messages)[0]
        slots = list(_SLOT.finditer(text))
        self._texts = [int(slot[1]) for slot in slots]
        self._gaps = _SLOT.split(text)[::2]
        spans = content_spans(text, messages, template, splitters)[0]
        self.holds_all = len({message for _, _, message in spans}) == len(shape)
        turns = []
        if not template.program.has_tags:
            turns = TurnFinder(text, messages, spans, template, markers).turns()

        gap_starts = [0, *(slot.end() for slot in slots)]

        def anchored(position: int) -> tuple[int, int]:
            """The index of the position's gap among gaps and slots, and how far into it it is."""
            gap = bisect_right(gap_starts, position) - 1
            return 2 * gap, position - gap_starts[gap]

        self._spans = [(*anchored(start), *anchored(end), index) for start, end, index in spans]
        self._turns = [(*anchored(start), *anchored(end), index) for start, end, index in turns]

    def fit(self, text: str, texts: list[str]) -> tuple[list[ContentSpan], list[Turn]] | None:
        stretches = [""] * (2 * len(self._gaps) - 1)
        stretches[::2] = self._gaps
        stretches[1::2] = [texts[number] for number in self._texts]
        if "".join(stretches) != text:
            stretches[1::2] = map(str.strip, stretches[1::2])
            if "".join(stretches) != text:
                return None
        at = list(accumulate(map(len, stretches), initial=0))
        spans = [(at[a] + x, at[b] + y, index) for a, x, b, y, index in self._spans]
        return spans, [(at[a] + x, at[b] + y, index) for a, x, b, y, index in self._turns]


def _with_slots(shape: Shape) -> list[Message]:
    slots = (f"{_OPEN}{number}{_CLOSE}" for number in count())
    messages = []
    for role, has_reasoning, (first, *others) in shape:
        fields = ("thinking", "reasoning_content")
        message = dict.fromkeys(fields, next(slots)) if has_reasoning else {}
        content = first + "".join(next(slots) + other for other in others)
        messages.append({"role": role, "content": content, **message})
    return messages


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
