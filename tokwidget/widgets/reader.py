"""One tokenizer's answers about a view's text. The page's side is `js/src/text/rows.ts`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tokwidget.analysis.explain import findings
from tokwidget.analysis.findings_of_tokens import typed_special_tokens
from tokwidget.analysis.wording import stage_label
from tokwidget.chat import Chat, layout_of
from tokwidget.pipeline.output.results import Fate, Trace
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.encoding import Encoding, labels_of
from tokwidget.widgets.limits import WINDOW
from tokwidget.widgets.markup import Element, element
from tokwidget.widgets.model_steps import model_steps
from tokwidget.widgets.stage_table import Span, findings_list, overlaps, stage_table

# The stages are shown for this many characters on each side of the selection.
_CONTEXT = 24
_LONGEST_WORD = 60
_OPEN_FINDINGS = 2


def window_of(text: str, start: int) -> Span:
    """About `WINDOW` characters from `start`, widened to spaces so that no word is cut."""
    start = max(0, min(start, len(text) - WINDOW))
    return _whole_words(text, start, start + WINDOW)


def _whole_words(text: str, start: int, end: int) -> Span:
    before = text.rfind(" ", max(0, start - _LONGEST_WORD), start + 1) if start else 0
    after = f"{text} ".find(" ", end, end + _LONGEST_WORD)
    return start if before < 0 else before, min(len(text), end if after < 0 else after)


class Reader:
    """Reads plain text, or in place of `source`, the rendered `chat`.

    `links` say where the chat's text repeats the source: (start, end, start in the source).
    Without them the source is the chat's text.
    """

    def __init__(
        self,
        tok: Tokenizer,
        chat: Chat | None = None,
        source: str | None = None,
        links: list[tuple[int, int, int]] | None = None,
    ) -> None:
        self.tok = tok
        self._chat = chat
        self._source = source
        self._links = links
        self._recent: tuple[str, Trace] | None = None

    def chat_for(self, text: str) -> Chat | None:
        return self._chat if text == self._source else None

    def trace(self, text: str) -> Trace:
        recent = self._recent
        if recent is None or recent[0] != text:
            recent = self._recent = text, internals(self.tok).pipeline.trace(self._own_text(text))
        return recent[1]

    def encoding(self, text: str, special: bool) -> Encoding:
        # A chat's template has written its special tokens already.
        special = special and not self.chat_for(text)
        return internals(self.tok).finish(self.trace(text), add_special_tokens=special)

    def row(self, text: str, window: Span, special: bool) -> dict[str, Any]:
        chat, own_text = self.chat_for(text), self._own_text(text)
        trace, encoding = self.trace(text), self.encoding(text, special)
        start, end = window
        if chat and self._links is not None:
            start, end = window_of(own_text, self._own_position(text, start) if start else 0)
        fates = np.where(trace.is_space, Fate.KEPT, trace.fates).astype(np.uint8)
        spans = _source_spans(trace, encoding)
        shown = _tokens_in(spans, start, end, len(own_text))
        texts, kinds = labels_of(encoding, shown)
        totals = np.bincount(fates, minlength=len(Fate)).tolist()
        offsets = enumerate(zip(encoding.offsets[shown], spans[shown], strict=True))
        return {
            "counts": {
                "tokens": len(encoding),
                "characters": len(own_text),
                "unknown": totals[Fate.UNKNOWN],
                "dropped": totals[Fate.DROPPED],
                "changed": totals[Fate.CHANGED],
                "inserted": sum(trace.inserted) + sum(encoding.special_tokens_mask),
                "overhead": int(layout_of(chat).overhead.sum()) if chat else None,
            },
            "start": start,
            "text": own_text[start:end],
            "fates": (fates[start:end] + ord("0")).tobytes().decode(),
            "dropped": self._dropped_runs(trace, start, fates[start:end]),
            "links": self._links if chat else None,
            "ids": encoding.ids[shown],
            "stored": encoding.tokens[shown],
            "texts": texts,
            "kinds": kinds,
            "spans": spans[shown],
            "trimmed": {str(i): offset for i, (offset, span) in offsets if span and offset != span},
            "overhead": np.flatnonzero(layout_of(chat).overhead[shown]).tolist() if chat else [],
        }

    def explain(self, text: str, selection: Sequence[int] | None) -> dict[str, Element | None]:
        own_text = self._own_text(text)
        trace = internals(self.tok).pipeline.trace(own_text, stages=True)
        found = findings(self.tok, own_text, trace)
        if (chat := self.chat_for(text)) and not self._has_special_content(chat):
            # Special tokens are no surprise where the template wrote them.
            expected = set(typed_special_tokens(self.tok, own_text, trace))
            found = [finding for finding in found if finding not in expected]
        steps = None
        if selection is not None:
            start = self._own_position(text, selection[0])
            steps = self._steps(own_text, trace, (start, start + selection[1] - selection[0]))
        return {"findings": findings_list(found, _OPEN_FINDINGS) if found else None, "steps": steps}

    def _has_special_content(self, chat: Chat) -> bool:
        content = (
            id
            for id, overhead in zip(chat.ids, layout_of(chat).overhead, strict=True)
            if not overhead
        )
        return any(
            id >= 0 and internals(self.tok).vocabulary.kind(id) == "special" for id in content
        )

    def _steps(self, text: str, trace: Trace, selection: Span) -> Element:
        start, end = selection
        shown = _whole_words(text, max(0, start - _CONTEXT), end + _CONTEXT)
        parts = [stage_table(self.tok, text, trace, shown)]
        tokens = [index for index, span in enumerate(trace.offsets) if overlaps(*span, selection)]
        if tokens:
            token = min(tokens, key=trace.inserted.__getitem__)
            word_id = trace.word_ids[token]
            word = trace.stages[-1].pieces[word_id]
            if word.added_id is None:
                parts.append(
                    model_steps(self.tok, word.text, token - trace.word_ids.index(word_id))
                )
        return element("div", *(element("div", part, style="margin-top:6px") for part in parts))

    def _own_text(self, text: str) -> str:
        chat = self.chat_for(text)
        return chat.text if chat else text

    def _own_position(self, text: str, position: int) -> int:
        links = self._links if self.chat_for(text) and self._links else []
        earlier = [(source, start) for start, _, source in links if source <= position]
        source, start = max(earlier, default=(0, 0))
        return start + position - source

    @cached_property
    def _stage_labels(self) -> list[str]:
        stages = internals(self.tok).pipeline.trace("", stages=True).stages
        return [*map(stage_label, stages), f"{type(internals(self.tok).spec.model).__name__} model"]

    def _dropped_runs(self, trace: Trace, start: int, fates: np.ndarray) -> list[list[Any]]:
        positions = np.flatnonzero(fates == Fate.DROPPED) + start
        runs: list[list[Any]] = []
        for position in positions.tolist():
            label = f"the {self._stage_labels[trace.dropped_by[position]]}"
            if runs and runs[-1][1:] == [position, label]:
                runs[-1][1] += 1
            else:
                runs.append([position, position + 1, label])
        return runs


def _source_spans(trace: Trace, encoding: Encoding) -> Sequence[Span | None]:
    """By token, the characters that it came from, untrimmed; None for a template's token."""
    if len(encoding) == len(trace.offsets):
        return trace.offsets
    offsets = iter(trace.offsets)
    return [None if word is None else next(offsets, None) for word in encoding.word_ids]


def _tokens_in(spans: Sequence[Span | None], start: int, end: int, length: int) -> slice:
    """The tokens of a window. One at an end of the text includes the template's tokens there."""
    indexed = enumerate(spans)
    first = next((i for i, span in indexed if span and span[1] > start), len(spans)) if start else 0
    rest = enumerate(spans[first:], first) if end < length else ()
    return slice(first, next((i for i, span in rest if span and span[0] >= end), len(spans)))
