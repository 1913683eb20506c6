"""What conversations add to the figures of the texts that they render."""

import json
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.analysis.chats.rendering import BatchRenderer, RenderedBatch, sentence
from tokwidget.analysis.stats.batch_counter import NO_COUNTS, BatchCounter
from tokwidget.analysis.stats.document_table import Figures
from tokwidget.analysis.stats.kept_documents import NEVER
from tokwidget.analysis.stats.totals import (
    NO_CHUNKS,
    Subtotal,
    TokenizerSubtotal,
    batch_subtotal,
    measure_texts,
    once_each,
)
from tokwidget.chat import flags_of
from tokwidget.chat.messages import plain, plain_messages, strings_in
from tokwidget.corpus import Conversation, CorpusBatch
from tokwidget.corpus.sparse_counts import Counts, Integers, counts_by_group
from tokwidget.findings import Finding, Tally
from tokwidget.kernels.memory import Ints
from tokwidget.tokenizer import Tokenizer

# A conversation that is larger than this as JSON is listed in the view, but not kept for it.
KEPT_BYTES = 1 << 20

Conversations = list[Conversation | None]


class ChatMeasure:
    """Measures a batch of conversations under each tokenizer's template."""

    def __init__(self, tokenizers: list[Tokenizer], chat: Mapping[str, Any], now: datetime) -> None:
        self.renderers = [BatchRenderer(tok, chat, now) for tok in tokenizers]
        self._counters = [BatchCounter([renderer.encoder]) for renderer in self.renderers]

    def __call__(self, batch: CorpusBatch, rows: Conversations) -> Subtotal:
        measured = [self._measure(number, batch, rows) for number in range(len(self.renderers))]
        return batch_subtotal(batch, measured, NO_CHUNKS, partial(_excerpt, rows))

    def _measure(self, number: int, batch: CorpusBatch, rows: Conversations) -> TokenizerSubtotal:
        renderer = self.renderers[number]
        rendered = renderer.render(rows)
        texts = batch._replace(texts=rendered.batch, missing=batch.missing | rendered.failed)
        (own,), chunks = measure_texts(self._counters[number], texts, add_special_tokens=False)
        depths, answers = _answers(rendered, batch.groups, renderer.keeps_end)
        # Tokens go by the ids: a plain prompt gets the tokenizer's bos, which is not in its text.
        ids, present = rendered.ids.astype(np.int32, copy=False), ~texts.missing
        first = rendered.first.astype(np.int32, copy=False)
        lengths = np.diff(first)
        if ids.min(initial=0) >= 0:
            tokens = counts_by_group(ids, first, batch.groups, int(ids.max(initial=0)) + 1)
        else:
            # Only the text tells tokens with no id apart.
            tokens = chunks.all_tokens().get(0, own.counts["tokens"])
        figures = {
            "missing": batch.missing,
            "tokens": lengths,
            "length": np.where(present, lengths, np.int32(-1)),
            "depth": depths,
        }
        counts = {"tokens": tokens, "lengths": once_each(batch.groups[present], lengths[present])}
        return own._replace(
            figures=own.figures | figures | _figures(rendered),
            counts=own.counts | counts | answers,
            findings=rendered.row_notes,
        )


def _figures(rendered: RenderedBatch) -> Figures:
    def tokens(flags: NDArray[np.bool_]) -> NDArray:
        return np.diff(np.searchsorted(np.flatnonzero(flags), rendered.first))

    assistant = flags_of(rendered.turns, rendered.first[-1])
    overhead = ~flags_of(rendered.content, rendered.first[-1])
    return {
        "assistant": tokens(assistant),
        "overhead": tokens(overhead),
        "both": tokens(assistant & overhead),
        "failed": rendered.failed,
        "masked": rendered.masked,
        "dropping": rendered.dropping,
    }


class Answers(NamedTuple):
    """Where one tokenizer's assistant tokens lie, counted from the end that truncation keeps."""

    # Of each run of ones in a mask.
    starts: Counts
    ends: Counts
    depths: Counts


def _answers(
    rendered: RenderedBatch, groups: Ints, keeps_end: bool
) -> tuple[Ints, dict[str, Counts]]:
    """Each conversation's depth, which is -1 without a mask, and the counts of `Answers`."""
    first = rendered.first
    turns = rendered.turns[rendered.turns[:, 0] < rendered.turns[:, 1]]
    documents = np.searchsorted(first, turns[:, 0], "right") - 1
    runs = (
        first[documents + 1, None] - turns[:, ::-1] if keeps_end else turns - first[documents, None]
    )
    depths = np.where(rendered.masked, NEVER, -1)
    np.minimum.at(depths, documents, runs[:, 0] + 1)
    starts, ends = (once_each(groups[documents], edges) for edges in runs.T)
    answers = Answers(starts, ends, once_each(groups[depths > 0], depths[depths > 0]))
    return depths.astype(np.int32), answers._asdict()


def _excerpt(rows: Conversations, place: int) -> tuple[str, bool, Conversation | None]:
    """What the conversation opens with, after any system message, and a copy of it."""
    data = json.dumps(plain(rows[place]), ensure_ascii=False).encode(errors="replace")
    if len(data) > KEPT_BYTES:
        return "", False, None
    conversation = Conversation(*json.loads(data))
    messages = plain_messages(conversation.messages)
    said = [message.get("content") for message in messages if message["role"] != "system"]
    return next(filter(None, strings_in(said)), ""), True, conversation


class ChatMeasurements:
    """The columns, cuts and warnings that conversations add to `Stats`. All is by name."""

    def __init__(
        self,
        renderers: dict[str, BatchRenderer],
        sizes: dict[str, dict[str, Integers]],
        counts: dict[str, dict[str, Counts]],
    ) -> None:
        self.renderers, self._sizes = renderers, sizes
        self.answers = {
            name: Answers(*(own.get(field, NO_COUNTS).pooled() for field in Answers._fields))
            for name, own in counts.items()
        }
        self.failed = sum(int(size["failed"].sum()) for size in sizes.values())
        # The conversations that lose a message, a call or a tool.
        self.dropping = {name: int(size["dropping"].sum()) for name, size in sizes.items()}

    def sizes(self, name: str, *, pooled: bool) -> dict[str, Integers]:
        sizes = self._sizes[name]
        return {key: sums.sum(keepdims=True) for key, sums in sizes.items()} if pooled else sizes

    def columns(self, name: str, *, pooled: bool) -> dict[str, NDArray]:
        """A value per group. `assistant_tokens` is NaN if no conversation at all has a mask."""
        size = self.sizes(name, pooled=pooled)
        is_unknown = size["overhead"].any() and not size["masked"].any()
        return {
            "assistant_tokens": size["assistant"] * (np.nan if is_unknown else 1),
            "overhead_tokens": size["overhead"],
            "failed": size["failed"],
        }

    def cut(self, name: str, limit: int) -> dict[str, tuple[int, int]]:
        starts, ends, depths = self.answers[name]

        def beyond(position: int) -> int:
            """The assistant tokens that lie past this position."""
            past = [e.counts @ np.maximum(e.values - position, 0) for e in (starts, ends)]
            return int(past[1] - past[0])

        # No answer lies as deep as one that is not there, whatever the limit.
        limit = min(limit, NEVER - 1)
        unanswered = int(depths.counts[depths.values > limit].sum())
        return {
            "assistant_cut_rate": (beyond(limit), beyond(0)),
            "no_assistant_rate": (unanswered, int(depths.counts.sum())),
        }

    def findings(
        self, by_row: list[Tally[int]], row_name: Callable[[int], str]
    ) -> Iterator[Finding]:
        for (name, renderer), tally in zip(self.renderers.items(), by_row, strict=True):
            for found in tally:
                text = sentence(name, found, row_name(found.where))
                yield Finding(found.first.kind, "flaw", text)
            for note in renderer.notes:
                yield Finding(note.kind, "flaw", f"{name}: {note.text}")
