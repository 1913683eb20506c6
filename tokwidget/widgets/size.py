"""SizeView: what a corpus costs at each vocabulary size, and how a text is cut there."""

import functools
from collections.abc import Callable, Hashable
from itertools import compress, pairwise
from numbers import Integral
from typing import Any, Unpack

import numpy as np
import pandas as pd
import traitlets

from tokwidget.corpus import Reading, ReadOptions, takes_reading_options
from tokwidget.editing.pruning.prune import prune, require_size
from tokwidget.editing.pruning.size_curve import Curve, measure_curve
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer
from tokwidget.tokenizer.loading import load
from tokwidget.widgets import markup
from tokwidget.widgets.corpus.summary import label_of
from tokwidget.widgets.tables import Block, Table, static_card
from tokwidget.widgets.text.base import TextView, requests_for
from tokwidget.widgets.text.requests import TextRequests
from tokwidget.widgets.view import InvalidValue, bundle
from tokwidget.wording import counted

# A saved page has the text as it is cut at about this many sizes.
_SAVED_SIZES = 40
_RECENT_SIZES = 3
MOST_LINES = 60
_POINTS = 140
_STATIC_SIZES = 5
# A fall is late if it comes after this share of the vocabulary, and steep if it is this large.
_LATE = 0.8
_STEEP = 0.1
_RUN = 20


class SizeView(TextView):
    """A curve of tokens against vocabulary size. As its handle moves, a text is cut again.

    Args:
        tok: A BPE tokenizer, or anything that `load` takes.
        corpus: Any corpus that `stats` takes, read with the same options.
        text: By default, the start of the corpus.
        by: A column to group by. Each group gets a line.

    Attributes:
        vocab_size: The size at the handle. A trait, synced both ways.
        text: The text. A trait, synced both ways.
    """

    _esm = bundle("size")
    vocab_size = traitlets.Any().tag(sync=True)
    # The number of the group whose line stands out.
    _marked = traitlets.Int(None, allow_none=True).tag(sync=True)

    @takes_reading_options
    def __init__(
        self,
        tok: Any,
        corpus: Any,
        text: str | None = None,
        *,
        by: Hashable = None,
        **reading: Unpack[Reading],
    ) -> None:
        self._full: Tokenizer | None = (full := load(tok))
        self._name = full.name
        texts = requests_for(TextRequests, {full.name: full}, text, None, None)
        options = ReadOptions(by=by, **reading)
        curve = measure_curve(full, corpus, options)
        self._chart: SizeChart | None = SizeChart(full.name, curve)
        self._texts_at = functools.lru_cache(_RECENT_SIZES)(functools.partial(_texts_at, full))
        handlers = {method: self._at_size(method) for method in texts.handlers}
        super().__init__(
            texts,
            curve.sample if text is None else text,
            {**handlers, "size.totals": self._chart.totals},
            vocab_size=full.vocab_size,
            # As in the curve.
            _special_tokens=False,
        )

    @property
    def tokenizer(self) -> Tokenizer:
        """`prune(tok, vocab_size=view.vocab_size)`."""
        self._require_open()
        return self._texts_at(self.vocab_size).tokenizers[self._name]

    @traitlets.validate("vocab_size")
    def _check_size(self, proposal: Any) -> int:
        size = proposal["value"]
        if isinstance(size, bool) or not isinstance(size, Integral):
            raise TypeError(f"vocab_size must be an int, not {type(size).__name__}.")
        try:
            if self._full is not None:
                require_size(self._full, int(size))
        except TokwidgetError as error:
            raise InvalidValue(str(error)) from None
        return int(size)

    def _at_size(self, method: str) -> Callable[..., Any]:
        return lambda size, **params: self._texts_at(size).handlers[method](**params)

    def _snapshot(self, roomy: bool) -> dict[str, Any]:
        assert self._chart
        state, chosen = self._state(), self.vocab_size
        others = self._chart.stops(_SAVED_SIZES) if roomy else []
        texts = {size: self._texts_at(size).snapshot(state, False) for size in others}
        texts[chosen] = self._texts_at(chosen).snapshot(state, roomy)
        return {
            "chart": self._chart.data,
            "holds": f"It has the whole curve, and the text at {counted(len(texts), 'size')}.",
            "sizes": [
                {"size": size, "totals": self._chart.totals(size), "text": texts[size]}
                for size in sorted(texts)
            ],
        }

    def _static(self) -> markup.Element:
        assert self._chart
        rows = self._texts_at(self.vocab_size).static(self._state())
        title = f"{self._name} with a vocabulary of {self.vocab_size:,}"
        return static_card(title, *self._chart.static(self.vocab_size), *rows)

    def _release(self) -> None:
        super()._release()
        self._full = self._chart = None
        del self._texts_at


def _texts_at(full: Tokenizer, size: int) -> TextRequests:
    return TextRequests({full.name: prune(full, vocab_size=size)})


class SizeChart:
    """A size curve as a page needs it: a bounded number of lines and points."""

    def __init__(self, name: str, curve: Curve) -> None:
        frame = curve.frame
        self.least, self.most = int(frame.index[0]), int(frame.index[-1])
        costliest = np.argsort(-frame.iloc[-1].to_numpy(), kind="stable")[:MOST_LINES]
        self._curve = frame.iloc[:, costliest].copy()
        self._labels = list(map(label_of, self._curve.columns))
        if self._labels == ["tokens"]:
            self._labels = ["Corpus"]
        self._notes = list(curve.notes)
        if frame.shape[1] > MOST_LINES:
            self._notes.append(
                f"Of {frame.shape[1]:,} groups, the {MOST_LINES} with the most tokens are drawn. "
                "tw.size_curve gives them all."
            )
        if lossy := list(compress(self._labels, curve.is_lossy[costliest])):
            where = ", ".join(lossy) if frame.shape[1] > 1 else "the corpus"
            self._notes.append(
                f"Lost text costs few tokens, and {name} does not know some characters of {where}. "
                "tw.stats gives the share."
            )
        self._stretched = _start_of_late_fall(frame.sum(axis=1))
        sizes = self.stops(_POINTS)
        self.data: dict[str, Any] = {
            "name": name,
            "notes": self._notes,
            "sizes": sizes,
            "stretched": self._stretched,
            "labels": self._labels,
            "lines": self._curve.loc[sizes].to_numpy().T.tolist(),
        }

    def stops(self, count: int) -> list[int]:
        """About `count` round sizes, evenly spread along the axis."""
        if (start := self._stretched) is None:
            return round_sizes(self.least, self.most, count)
        added = round_sizes(1, self.most - start, max(2, count // 3))
        return round_sizes(self.least, start, max(2, count * 2 // 3)) + [start + n for n in added]

    def totals(self, size: int) -> list[int]:
        return self._curve.to_numpy()[size - self.least].tolist()

    def static(self, chosen: int) -> list[Block]:
        sizes = sorted({chosen, *self.stops(_STATIC_SIZES)})
        columns = [
            [{"text": f"{n:,}", "style": "strong" * (size == chosen)} for n in self.totals(size)]
            for size in sizes
        ]
        table: Table = {
            "header": ["Tokens at size, without special tokens", *(f"{size:,}" for size in sizes)],
            "rows": list(zip(self._labels, *columns, strict=True)),
        }
        return [*self._notes, table]


def _start_of_late_fall(totals: pd.Series) -> int | None:
    """The size after which the last few tokens save much, as those of an extension do.

    A logarithmic axis would leave them no room.
    """
    most = int(totals.index[-1])
    last = totals.loc[int(most * _LATE) :].to_numpy()
    # Over as many tokens again, before them, a usual curve falls further.
    before = totals.loc[int(most * _LATE**2) : int(most * _LATE)].to_numpy()
    fall = last[0] - last[-1]
    if len(last) < _POINTS or not len(before):
        return None
    if fall <= max(_STEEP * last[0], 3 * (before[0] - before[-1])):
        return None
    savings = -np.diff(last)
    # One old token may save much too, so the fall starts in the run of tokens that saves most.
    run = int(np.argmax(last[:-_RUN] - last[_RUN:]))
    within = savings[run : run + _RUN]
    return most - len(savings) + run + int(np.argmax(within >= within.max() / 4))


def round_sizes(least: int, most: int, count: int) -> list[int]:
    """The two ends, and between them round sizes at about equal ratios."""
    edges = np.geomspace(max(least, 1), max(most, 1), 2 * count - 1)[1::2]
    return sorted({least, most, *(_roundest(low, high) for low, high in pairwise(edges))})


def _roundest(low: float, high: float) -> int:
    steps = (digit * 10**power for power in range(7, -1, -1) for digit in (5, 2, 1))
    multiples = (int(high // step * step) for step in steps)
    return next((size for size in multiples if size >= low), round(high))
