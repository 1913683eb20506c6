"""SizeView: what a corpus costs at each vocabulary size, and how a text is cut there."""

import functools
from collections.abc import Callable, Hashable
from numbers import Integral
from typing import Any, Unpack

import traitlets

from tokwidget.corpus import Reading, ReadOptions, takes_reading_options
from tokwidget.editing.pruning.prune import prune, require_size
from tokwidget.editing.pruning.size_curve import measure_curve
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer
from tokwidget.tokenizer.loading import load
from tokwidget.widgets import markup
from tokwidget.widgets.size.chart import SizeChart
from tokwidget.widgets.text.base import TextView, requests_for
from tokwidget.widgets.text.requests import TextRequests
from tokwidget.widgets.view import InvalidValue, bundle
from tokwidget.wording import counted

# A saved page has the text as it is cut at about this many sizes.
_SAVED_SIZES = 40
_RECENT_SIZES = 3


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
        return markup.card(title, *self._chart.static(self.vocab_size), *rows)

    def _release(self) -> None:
        super()._release()
        self._full = self._chart = None
        del self._texts_at


def _texts_at(full: Tokenizer, size: int) -> TextRequests:
    return TextRequests({full.name: prune(full, vocab_size=size)})
