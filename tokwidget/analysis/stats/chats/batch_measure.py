"""Measures a batch of conversations into its subtotal, under each tokenizer's template."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokwidget.analysis.chats.rendering import BatchRenderer, RenderedBatch
from tokwidget.analysis.stats.batch_counter import BatchCounter
from tokwidget.analysis.stats.chats.totals import CHAT_SIZES, NEVER, Answers, ChatSubtotal
from tokwidget.analysis.stats.totals import SIZES, Subtotal, measure
from tokwidget.analysis.stats.worst_documents import new_figures, of_text, of_tokenizer
from tokwidget.chat.messages import plain
from tokwidget.chat.spans_to_tokens import Positions, flags_of
from tokwidget.corpus import Conversation, CorpusBatch
from tokwidget.corpus.sparse_counts import Counts
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer

# A conversation that is larger than this as JSON is listed in the view, but not kept for it.
KEPT_BYTES = 1 << 20


class BatchMeasure:
    """Measures a batch of texts or of conversations: only reading tells which a corpus holds."""

    def __init__(
        self, tokenizers: list[Tokenizer], chat: Mapping[str, Any] | None, add_special_tokens: bool
    ) -> None:
        self._tokenizers, self._counter = tokenizers, BatchCounter(tokenizers)
        # By tokenizer, once a conversation needs it.
        self._chat_counters: dict[int, BatchCounter] = {}
        self._expects_chats = chat is not None
        self._add_special_tokens = add_special_tokens
        now = datetime.now()
        self.renderers = [BatchRenderer(tok, chat or {}, now) for tok in tokenizers]
        for renderer in self.renderers if self._expects_chats else ():
            renderer.prepare()

    def __call__(self, batch: CorpusBatch) -> Subtotal | ChatSubtotal:
        if batch.conversations is not None:
            return self._measure_chats(batch, batch.conversations)
        if self._expects_chats and not batch.missing.all():
            raise TokwidgetError(
                "chat= is for a column of conversations, and this one holds text. "
                "Name them with column=, parse them into lists, or leave chat= out."
            )
        return measure(self._counter, batch, add_special_tokens=self._add_special_tokens)

    def _measure_chats(self, batch: CorpusBatch, rows: list[Conversation | None]) -> ChatSubtotal:
        for renderer in self.renderers:
            renderer.prepare()
        subtotals, sizes, answers, row_notes = [], [], [], []
        depths = new_figures(len(self._tokenizers), len(rows))
        for number, renderer in enumerate(self.renderers):
            rendered = renderer.render(rows)
            own = batch._replace(texts=rendered.batch, missing=batch.missing | rendered.failed)
            if number not in self._chat_counters:
                self._chat_counters[number] = BatchCounter([renderer.encoder])
            subtotals.append(measure(self._chat_counters[number], own, add_special_tokens=False))
            figures = [np.bincount(batch.groups, f, len(batch.labels)) for f in _sizes(rendered)]
            sizes.append(np.array(figures, np.int64))
            subtotals[-1].sizes[0, SIZES.index("missing")] -= sizes[-1][CHAT_SIZES.index("failed")]

            lengths, _, depth = of_tokenizer(depths, number)
            lengths[:] = np.diff(rendered.first)
            runs, depth[:] = _runs(rendered, renderer.keeps_end)
            answers.append(
                Answers(_counted(runs[:, 0]), _counted(runs[:, 1]), _counted(depth[depth > 0]))
            )
            row_notes.append(rendered.row_notes)

        texts = _side_by_side(subtotals, rows)
        deepest = texts.documents._replace(figures=depths)
        return ChatSubtotal(texts, np.array(sizes, np.int64), answers, row_notes, deepest)


def _sizes(rendered: RenderedBatch) -> list[NDArray]:
    """CHAT_SIZES for each conversation."""
    first = rendered.first
    assistant = flags_of(rendered.turns, first[-1])
    overhead = ~flags_of(rendered.content, first[-1])
    tokens = [
        np.diff(np.searchsorted(np.flatnonzero(flags), first))
        for flags in (assistant, overhead, assistant & overhead)
    ]
    return [*tokens, rendered.failed, rendered.masked, rendered.dropping]


def _runs(rendered: RenderedBatch, keeps_end: bool) -> tuple[Positions, NDArray[np.integer]]:
    """The runs of the masks, and each conversation's depth, which is -1 without a mask."""
    first = rendered.first
    turns = rendered.turns[rendered.turns[:, 0] < rendered.turns[:, 1]]
    documents = np.searchsorted(first, turns[:, 0], "right") - 1
    runs = (
        first[documents + 1, None] - turns[:, ::-1] if keeps_end else turns - first[documents, None]
    )
    depths = np.where(rendered.masked, NEVER, -1)
    np.minimum.at(depths, documents, runs[:, 0] + 1)
    return runs, depths


def _counted(values: NDArray[np.integer]) -> Counts:
    return Counts(*(array.astype(np.int64) for array in np.unique(values, return_counts=True)))


def _side_by_side(subtotals: list[Subtotal], rows: list[Conversation | None]) -> Subtotal:
    """One subtotal for all tokenizers, whose excerpts are whole conversations as JSON."""
    figures = [subtotal.documents.figures for subtotal in subtotals]
    words, visible = np.max([of_text(own) for own in figures], axis=0)
    # Each template writes its own words, so no one number of them serves several tokenizers.
    shared = [words * (len(subtotals) == 1), visible]

    def excerpt(place: int) -> bytes:
        data = json.dumps(plain(rows[place]), ensure_ascii=False).encode(errors="replace")
        return data if len(data) <= KEPT_BYTES else b""

    documents = subtotals[0].documents._replace(
        figures=np.vstack([*shared, *(of_tokenizer(own, 0) for own in figures)], dtype=np.int32),
        excerpt=excerpt,
    )
    return Subtotal(
        np.concatenate([subtotal.sizes for subtotal in subtotals]),
        [subtotal.usages[0] for subtotal in subtotals],
        documents,
        [subtotal.finders[0] for subtotal in subtotals],
        [subtotal.features[0] for subtotal in subtotals],
    )


def kept_conversation(excerpt: bytes) -> Conversation | None:
    return Conversation(*json.loads(excerpt)) if excerpt else None
