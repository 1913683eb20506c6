"""Renders and encodes a batch of conversations with one tokenizer."""

import json
from collections.abc import Mapping
from datetime import datetime
from functools import cached_property, lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tokwidget.analysis.chats.token_positions import TokenPositions, spelling_table
from tokwidget.chat import Positions, ids_around
from tokwidget.chat.messages import (
    NO_MASK,
    PLAIN_TEMPLATE,
    UNKNOWN_SPEAKER,
    WAYS_TO_A_MASK,
    WRONG_CONTENT,
    RefusedChatError,
    plain,
    plain_dicts,
    plain_messages,
)
from tokwidget.corpus import Conversation
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Counted, Finding, Tally
from tokwidget.kernels.memory import Ints
from tokwidget.pipeline.text.batch import Batch
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.internal import choose_truncation
from tokwidget.wording import counted

if TYPE_CHECKING:
    from tokwidget.chat.renderer import Renderer, Rendering

_KEPT_RENDERERS = 64
# The kinds of finding that a batch adds to those of each conversation.
FAILED, NO_ANSWER, MARKED_BAD = "failed", "no answer", "marked bad"
# By kind of finding, how a row's `problem` starts. docs/chats.md lists these.
_PHRASES = {
    "missing": "The row has no conversation",
    FAILED: "It cannot be rendered",
    MARKED_BAD: "It is marked as bad",
    UNKNOWN_SPEAKER: "A speaker is unknown",
    WRONG_CONTENT: "Content has a wrong type",
    NO_MASK: "The assistant mask cannot be told",
    NO_ANSWER: "It has no answer",
    "no prompt": "It has no prompt",
    "message": "A message is lost",
    "text beside calls": "A message is lost",
    "parts": "Parts are lost or misprinted",
    "call": "A tool call is lost",
    "tool": "A tool is lost",
    "quoted arguments": "Arguments are in quotes",
    "special token": "A message spells a special token",
    "empty answer": "An answer is empty",
    "reasoning": "Reasoning is lost",
}
# With these problems the labels still teach nothing but what the row says.
_KEEP_LABELS = (NO_ANSWER, "empty answer", "reasoning")
_IN_CHAT = "For a corpus, such arguments go into the dict chat=."
_WAYS_OUT = WAYS_TO_A_MASK | {
    MARKED_BAD: "If that field means something else, rename it.",
    NO_MASK: f"{WAYS_TO_A_MASK[NO_MASK]} {_IN_CHAT}",
}
_MISSING = Finding("missing", "flaw", "its cell is empty")
_UNANSWERED = Finding(NO_ANSWER, "flaw", "no token is the assistant's to learn")


class RenderedBatch(NamedTuple):
    """A conversation that is missing or failed is an empty document."""

    batch: Batch
    failed: NDArray[np.bool_]
    masked: NDArray[np.bool_]
    # Whether a message, a call or a tool left no trace.
    dropping: NDArray[np.bool_]
    ids: NDArray[np.int32]
    # Each document's first token, and ranges of tokens, counted through the whole batch.
    first: NDArray[np.int32]
    content: Positions
    turns: Positions
    # Each kind's first row, and the number of rows that have it.
    row_notes: Tally[int]
    # By row, why it is unfit to train on.
    problems: dict[int, str]
    # Whether a row has a mask, and no problem that would make its labels teach something wrong.
    labelled: NDArray[np.bool_]


class BatchRenderer:
    def __init__(self, tok: Tokenizer, chat: Mapping[str, Any], now: datetime) -> None:
        if not isinstance(chat, Mapping):
            raise TypeError(
                f"chat= is a dict of arguments for tok.chat, not {type(chat).__name__}."
            )
        if "truncation" in chat or "max_length" in chat:
            raise TokwidgetError(
                "Leave truncation and max_length out of chat=. Pass the limit to length_limits "
                "of the result of stats, or to encode_chats as max_length=."
            )
        self._tok, self._now = tok, now
        self.arguments = {"add_generation_prompt": False, **chat}
        self.arguments["tools"] = plain_dicts("tools", chat.get("tools"))
        self._renderer = lru_cache(_KEPT_RENDERERS)(self._build_renderer)

    def __reduce__(self) -> tuple[type["BatchRenderer"], tuple[Any, ...]]:
        return BatchRenderer, (self._tok, self.arguments, self._now)

    @property
    def keeps_end(self) -> bool:
        truncation = choose_truncation(internals(self._tok).spec, True, 1)
        return truncation is not None and truncation.direction == "Left"

    @cached_property
    def encoder(self) -> Tokenizer:
        return Tokenizer(internals(self._tok).for_chats)

    @property
    def has_template(self) -> bool:
        return bool(self._tok.chat_template or "chat_template" in self.arguments)

    @property
    def notes(self) -> list[Finding]:
        """On the arguments that all rows share."""
        return self.prepare().notes if self.has_template else []

    def prepare(self) -> "Renderer":
        """Raises if the tokenizer has no template, or one that does not compile."""
        return self._renderer(None, None)

    def render(self, rows: list[Conversation | None]) -> RenderedBatch:
        failed, masked, dropping, is_plain = np.zeros((4, len(rows)), np.bool_)
        texts, findings = [""] * len(rows), dict[int, list[Finding]]()
        spans: list[list] = [[]] * len(rows)
        turns = list(spans)
        for row, conversation in enumerate(rows):
            if conversation is None:
                continue
            try:
                rendering = self._render_one(*conversation[:3])
            except RefusedChatError as error:
                failed[row], findings[row] = True, [Finding(FAILED, "flaw", error.cause)]
                continue
            texts[row], _, spans[row], turns[row], no_mask, notes = rendering
            if conversation.marked_bad:
                no_mask = Finding(MARKED_BAD, "flaw", f"its `{conversation.marked_bad}` is false")
            masked[row] = no_mask is None
            if conversation.variables:
                is_plain[row] = conversation.variables.get("chat_template") == PLAIN_TEMPLATE
            if no_mask or notes:
                findings[row] = [no_mask, *notes] if no_mask else notes
                dropping[row] = rendering.drops

        batch = Batch.from_strings(texts)
        positions = TokenPositions(internals(self.encoder), self._spellings, batch)
        ids, first = positions.ids, positions.first
        content_rows, content = _flat(spans)
        answer_rows, answers = _flat(turns)
        content = positions.ranges(content_rows, content)
        answers = positions.ranges(answer_rows, answers)
        if is_plain.any():
            ids, first, shifts = self._with_special_tokens(ids, first, is_plain)
            content += shifts[content_rows, None]
            answers += shifts[answer_rows, None]

        answered = answer_rows[answers[:, 0] < answers[:, 1]]
        for row in np.setdiff1d(np.flatnonzero(masked), answered).tolist():
            findings.setdefault(row, []).append(_UNANSWERED)
        row_notes, labelled = Tally[int](), masked.copy()
        problems = {row: _problem(_MISSING) for row, held in enumerate(rows) if held is None}
        for row, own in findings.items():
            for finding in own:
                row_notes.add(finding, row)
            if flaws := [finding for finding in own if finding.severity != "remark"]:
                worst = min(flaws, key=lambda flaw: flaw.kind in _KEEP_LABELS)
                problems[row], labelled[row] = _problem(worst), worst.kind in _KEEP_LABELS
        flags = failed, masked, dropping
        return RenderedBatch(
            batch, *flags, ids, first, content, answers, row_notes, problems, labelled
        )

    def _with_special_tokens(
        self, ids: Ints, first: Ints, is_plain: NDArray[np.bool_]
    ) -> tuple[Ints, Ints, NDArray[np.integer]]:
        """Adds the post-processor's, such as bos, to plain rows. Also gives how far each moves."""
        leading, trailing = ids_around(internals(self._tok).pipeline)
        specials, before = np.array(leading + trailing, np.int32), len(leading)
        places = np.where(np.arange(len(specials)) < before, first[:-1, None], first[1:, None])[
            is_plain
        ]
        added = np.append(0, np.cumsum(is_plain * len(specials)))
        ids = np.insert(ids, places.ravel(), np.tile(specials, len(places)))
        return ids, (first + added).astype(np.int32), added[:-1] + before * is_plain

    def _render_one(self, messages: Any, tools: Any, variables: Any) -> "Rendering":
        try:
            tools = plain_dicts("tools", tools)
            if variables is not None and not isinstance(variables, Mapping):
                raise TypeError("chat_template_kwargs must be a dict")
            key = json.dumps(plain(variables)) if variables else None
            renderer = self._renderer(None if tools is None else bool(tools), key)
            rendering = renderer.examine(renderer.write(plain_messages(messages), tools))
            if variables:
                rendering.notes.extend(note for note in renderer.notes if note not in self.notes)
            rendering.text.encode()
        except (TypeError, RecursionError) as error:
            raise RefusedChatError(str(error)) from None
        except UnicodeEncodeError:
            raise RefusedChatError("it has a lone surrogate") from None
        return rendering

    def _build_renderer(self, has_tools: bool | None, variables: str | None) -> "Renderer":
        """For rows with these variables, as JSON. Having tools can decide the template."""
        # Jinja is slow to import, and most corpora are plain text.
        from tokwidget.chat.renderer import Renderer

        arguments = self.arguments | json.loads(variables or "{}")
        name, template = self._tok.name, arguments.get("chat_template")
        if not (template or self._tok.chat_template):
            raise TokwidgetError(
                f"{name} has no default chat template, and the corpus holds conversations. "
                'Pass one as chat={"chat_template": source}, or use a tokenizer that has one.'
            )
        spec = internals(self._tok).spec
        if template == PLAIN_TEMPLATE and not arguments.get(
            "eos_token", spec.special_tokens.get("eos")
        ):
            raise TokwidgetError(
                f"{name} has no eos token to end a completion with. "
                'Name one with chat={"eos_token": token}.'
            )
        if has_tools is not None:
            # Each row's own take the place of these.
            arguments["tools"] = [{}] * has_tools
        try:
            return Renderer(spec, arguments, self._now)
        except TokwidgetError as error:
            raise TokwidgetError(f"{error} {_IN_CHAT}") from None

    @cached_property
    def _spellings(self) -> pa.Array:
        return spelling_table(internals(self.encoder))


def _problem(finding: Finding) -> str:
    """The fixed phrase of its cause, a colon, and what is known of this row."""
    way_out = _WAYS_OUT.get(finding.kind, "")
    said = finding.text[:1].lower() + finding.text[1:] if finding.kind != FAILED else finding.text
    return f"{_PHRASES[finding.kind]}: {said.removesuffix('.')}. {way_out}".rstrip()


def _flat(by_row: list[list]) -> tuple[NDArray[np.intp], Positions]:
    """The row of each span or turn, and its start and end."""
    numbers = np.fromiter(chain.from_iterable(chain.from_iterable(by_row)), np.int64)
    rows = np.repeat(np.arange(len(by_row)), list(map(len, by_row)))
    return rows, numbers.reshape(-1, 3)[:, :2]


def sentence(name: str, notes: Counted[int], row: str) -> str:
    """A warning on the conversations that have one kind of finding. `row` names the first."""
    note, _, count = notes
    some = counted(count, "conversation")
    where = f"The first is {row}" if count > 1 else f"It is {row}"
    if note.kind == FAILED:
        return (
            f"{name} cannot render {some}, counted as `failed` and in no other figure. "
            f"{where}: {note.text}."
        )
    if note.kind == MARKED_BAD:
        return (
            f"{name}: the assistant's figures leave out {some} marked as bad. {where}: {note.text}."
        )
    if note.kind in WAYS_TO_A_MASK:
        return (
            f"{name}: the assistant mask of {some} cannot be told, so the assistant's figures "
            f"leave {'them' if count > 1 else 'it'} out. {where}: {note.text}."
        )
    if note.kind == NO_ANSWER:
        return f"{name} finds no assistant token in {some}, at any length. {where}."
    return f"{name}, in {some}{', first' * (count > 1)} at {row}: {note.text}"
