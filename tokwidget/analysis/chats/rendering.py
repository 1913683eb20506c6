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
from tokwidget.chat.messages import RefusedChatError, plain, plain_dicts
from tokwidget.chat.spans_to_tokens import Positions
from tokwidget.corpus import Conversation
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Counted, Finding, Tally
from tokwidget.pipeline.text.batch import Batch
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.internal import choose_truncation
from tokwidget.wording import counted

if TYPE_CHECKING:
    from tokwidget.chat.renderer import Renderer, Rendering

_KEPT_RENDERERS = 64
# The kinds of finding that a batch adds to those of each conversation.
FAILED, NO_MASK, NO_ANSWER = "failed", "no mask", "no answer"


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

    def prepare(self) -> "Renderer":
        """Raises if the tokenizer has no template, or one that does not compile."""
        if not (self._tok.chat_template or "chat_template" in self.arguments):
            raise TokwidgetError(
                f"{self._tok.name} has no default chat template, and the corpus holds "
                'conversations. Pass one as chat={"chat_template": source}, leave the tokenizer '
                "out, or name a column of text with column=."
            )
        return self._renderer(None, None)

    def render(self, rows: list[Conversation | None]) -> RenderedBatch:
        failed, masked, dropping = np.zeros((3, len(rows)), np.bool_)
        texts, row_notes, problems = [""] * len(rows), Tally[int](), {}
        spans: list[list] = [[]] * len(rows)
        turns = list(spans)
        for row, conversation in enumerate(rows):
            if conversation is None:
                problems[row] = "The row has no conversation."
                continue
            try:
                rendering = self._render_one(*conversation)
            except RefusedChatError as error:
                failed[row], problems[row] = True, f"It cannot be rendered: {error.cause}."
                row_notes.add(Finding(FAILED, "flaw", error.cause), row)
                continue
            texts[row], _, spans[row], turns[row], no_mask, notes = rendering
            masked[row] = no_mask is None
            if no_mask:
                problems[row] = f"The assistant mask cannot be told, because {no_mask}."
                row_notes.add(Finding(NO_MASK, "flaw", no_mask), row)
            for note in notes:
                row_notes.add(note, row)
                dropping[row] |= note.severity == "loss"
                if note.severity != "remark":
                    problems.setdefault(row, note.text)

        batch = Batch.from_strings(texts)
        positions = TokenPositions(internals(self.encoder), self._spellings, batch)
        content, answers = positions.ranges(*_flat(spans)), positions.ranges(*_flat(turns))
        answered = (
            np.searchsorted(positions.first, answers[answers[:, 0] < answers[:, 1], 0], "right") - 1
        )
        for row in np.setdiff1d(np.flatnonzero(masked), answered).tolist():
            problems.setdefault(row, "It has no answer to learn.")
            row_notes.add(Finding(NO_ANSWER, "flaw", ""), row)
        return RenderedBatch(
            batch,
            failed,
            masked,
            dropping,
            positions.ids,
            positions.first,
            content,
            answers,
            row_notes,
            problems,
        )

    def _render_one(self, messages: Any, tools: Any, variables: Any) -> "Rendering":
        try:
            tools = plain_dicts("tools", tools)
            if variables is not None and not isinstance(variables, Mapping):
                raise TypeError("chat_template_kwargs must be a dict")
            key = json.dumps(plain(variables)) if variables else None
            renderer = self._renderer(None if tools is None else bool(tools), key)
            rendering = renderer.render(messages, tools)
            if variables:
                rendering.notes.extend(n for n in renderer.notes if n not in self.prepare().notes)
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
        if has_tools is not None:
            # Each row's own take the place of these.
            arguments["tools"] = [{}] * has_tools
        return Renderer(internals(self._tok).spec, arguments, self._now)

    @cached_property
    def _spellings(self) -> pa.Array:
        return spelling_table(internals(self.encoder))


def _flat(by_row: list[list]) -> tuple[NDArray[np.intp], Positions]:
    """The row of each span or turn, and its start and end."""
    numbers = np.fromiter(chain.from_iterable(chain.from_iterable(by_row)), np.int64)
    rows = np.repeat(np.arange(len(by_row)), list(map(len, by_row)))
    return rows, numbers.reshape(-1, 3)[:, :2]


def add_row_notes(total: Tally[int], later: Tally[int], first_row: int) -> None:
    for note, row, times in later:
        total.add(note, row + first_row, times)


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
    if note.kind == NO_MASK:
        return (
            f"{name}: the assistant mask of {some} cannot be told, so the assistant's figures "
            f"leave {'them' if count > 1 else 'it'} out. {where}: {note.text}."
        )
    if note.kind == NO_ANSWER:
        return f"{name} finds no assistant token in {some}, at any length. {where}."
    return f"{name}, in {some}{', first' * (count > 1)} at {row}: {note.text}"
