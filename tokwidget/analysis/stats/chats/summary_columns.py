"""The columns, rates and warnings that conversations add to `Stats`, worked out from the total."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from tokwidget.analysis.chats.rendering import BatchRenderer, sentence
from tokwidget.analysis.stats.chats.totals import CHAT_SIZES, NEVER, ChatTotals
from tokwidget.analysis.stats.summary_columns import ratio


class ChatMeasurements:
    def __init__(self, renderers: Mapping[str, BatchRenderer], totals: ChatTotals) -> None:
        self.renderers = renderers
        self.deepest = totals.deepest
        self.answers = dict(zip(renderers, totals.answers(), strict=True))
        self.failed = int(totals.sizes[:, CHAT_SIZES.index("failed")].sum())
        # By tokenizer, the conversations that lose a message, a call or a tool.
        dropping = totals.sizes[:, CHAT_SIZES.index("dropping")].sum(1).tolist()
        self.dropping = dict(zip(renderers, dropping, strict=True))
        self._sizes = dict(zip(renderers, totals.sizes, strict=True))
        self._notes = dict(zip(renderers, totals.row_notes, strict=True))

    def sizes(self, name: str, *, pooled: bool) -> dict[str, NDArray[np.int64]]:
        sizes = self._sizes[name]
        return dict(zip(CHAT_SIZES, sizes.sum(1, keepdims=True) if pooled else sizes, strict=True))

    def columns(self, name: str, *, pooled: bool) -> dict[str, NDArray]:
        """A value per group. `assistant_tokens` is NaN if no conversation at all has a mask."""
        size = self.sizes(name, pooled=pooled)
        is_unknown = size["overhead"].any() and not size["masked"].any()
        return {
            "assistant_tokens": size["assistant"] * (np.nan if is_unknown else 1),
            "overhead_tokens": size["overhead"],
            "failed": size["failed"],
        }

    def limit_rates(self, name: str, limit: int) -> dict[str, float]:
        starts, ends, depths = self.answers[name]

        def beyond(position: int) -> int:
            """The assistant tokens that lie past this position."""
            past = [e.counts @ np.maximum(e.values - position, 0) for e in (starts, ends)]
            return past[1] - past[0]

        # No answer lies as deep as one that is not there, whatever the limit.
        limit = min(limit, NEVER - 1)
        unanswered = depths.counts[depths.values > limit].sum()
        return {
            "assistant_cut_rate": float(ratio(beyond(limit), beyond(0))),
            "no_assistant_rate": float(ratio(unanswered, depths.counts.sum())),
        }

    def warnings(self, row_name: Callable[[int], str]) -> list[str]:
        found = []
        for name, renderer in self.renderers.items():
            found += [sentence(name, notes, row_name(notes.where)) for notes in self._notes[name]]
            found += [f"{name}: {note.text}" for note in renderer.prepare().notes]
        return found
