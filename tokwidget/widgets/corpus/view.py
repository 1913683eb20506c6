"""The view of corpus statistics."""

import weakref
from typing import Any

import traitlets

from tokwidget.analysis.stats import Stats
from tokwidget.display import note_use
from tokwidget.widgets import markup
from tokwidget.widgets.corpus.data import CorpusData
from tokwidget.widgets.view import View, bundle


class CorpusView(View):
    """The result of `tw.stats`: cost beside loss, groups, lengths and the commonest tokens.

    A click on a figure, a cell or a bar lists its worst documents, and a click on one of those
    compares the tokenizers on it.
    """

    _esm = bundle("corpus")
    # `CorpusState`, in js/src/corpus/data.ts, says what these are.
    _chart = traitlets.Unicode().tag(sync=True)
    _measure = traitlets.Unicode().tag(sync=True)
    _order = traitlets.Any(None, allow_none=True).tag(sync=True)
    _heatmap_top = traitlets.Int().tag(sync=True)
    _limit = traitlets.Int(None, allow_none=True).tag(sync=True)
    _typical_of = traitlets.Int(None, allow_none=True).tag(sync=True)
    _listing = traitlets.Any(None, allow_none=True).tag(sync=True)
    _place = traitlets.Int(None, allow_none=True).tag(sync=True)
    _comparison = traitlets.Dict().tag(sync=True)

    def __init__(self, stats: Stats) -> None:
        if not isinstance(stats, Stats):
            kind = type(stats).__name__
            raise TypeError(f"CorpusView shows the result of tw.stats, not a value of type {kind}.")
        self._data = CorpusData(stats)
        self._stats = weakref.ref(stats)
        super().__init__(self._data.handlers)
        self.observe(self._note_use, self._state_names())

    @property
    def selected(self) -> Any:
        """The open list's rows of `stats.documents`, worst first. Empty while no list is open.

        It has all the documents behind the figure, and not only those in sight. For a token or a
        lost character it has those that `tw.stats` kept, and warns of that.
        """
        self._require_open()
        return self._data.selected(self._state())

    def _note_use(self, _change: object = None) -> None:
        if (stats := self._stats()) is not None:
            note_use(stats, self)

    def _ipython_display_(self, **kwargs: object) -> None:
        self._note_use()
        super()._ipython_display_(**kwargs)

    def _snapshot(self, roomy: bool) -> dict[str, Any]:
        return self._data.snapshot(self._state(), roomy)

    def _report(self) -> dict[str, Any]:
        return self._data.snapshot(self._state(), roomy=True, documents=True)

    def _static(self) -> markup.Element:
        return self._data.static(self._state())

    def _release(self) -> None:
        del self._data


def stats_view(stats: Stats) -> CorpusView:
    """How a `Stats` displays. Nobody else holds this view, so it closes with its output."""
    view = CorpusView(stats)
    view.set_trait("_is_disposable", True)
    return view
