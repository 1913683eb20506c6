"""The view of corpus statistics."""

import math
from itertools import islice
from typing import Any

import traitlets

from tokwidget.analysis.stats import Stats, measurements
from tokwidget.widgets import markup
from tokwidget.widgets.comparison import Comparison
from tokwidget.widgets.corpus_data import CorpusData
from tokwidget.widgets.view import Request, View, bundle

# These keep an exported page to a few megabytes.
_SAVED_LISTS = 2000
_SAVED_COMPARISONS = 20

_STATIC_COLUMNS = {
    "tokens": ("Tokens", ",.0f"),
    "lost_rate": ("Lost", ".2%"),
    "fertility": ("Per word", ".2f"),
    "chars_per_token": ("Chars/token", ".2f"),
    "length_p95": ("p95 length", ",.0f"),
    "length_max": ("Longest", ",.0f"),
}


class CorpusView(View):
    """The result of `tw.stats`: cost beside loss, groups, lengths and the commonest tokens.

    A click on a figure, a cell or a bar lists its worst documents, and a click on one of those
    compares the tokenizers on it.
    """

    _esm = bundle("corpus")
    _opened = traitlets.Unicode().tag(sync=True)

    def __init__(self, stats: Stats) -> None:
        if not isinstance(stats, Stats):
            kind = type(stats).__name__
            raise TypeError(f"CorpusView shows the result of tw.stats, not a value of type {kind}.")
        self._summary = stats.summary
        self._data = CorpusData(stats)
        self._comparison = Comparison(measurements(stats).tokenizers)
        super().__init__({**self._comparison.handlers, **self._data.handlers})

    def _opening_requests(self) -> list[Request]:
        return [("corpus.overview", {})]

    def _saved_requests(self) -> list[Request]:
        listings = self._data.listings()[:_SAVED_LISTS]
        requests = self._opening_requests() + [("corpus.worst", params) for params in listings]
        firsts = (entry for params in listings for entry in self._data.worst(**params)[:1])
        for row in islice(dict.fromkeys(entry["row"] for entry in firsts), _SAVED_COMPARISONS):
            requests.append(("corpus.document", {"row": row}))
            requests += self._comparison.opening_requests(self._data.document(row)["text"])
        return requests

    def _static(self) -> markup.Element:
        rows = [_static_row(str(name), row) for name, row in self._summary.iterrows()]
        header = ["Tokenizer", *(label for label, _ in _STATIC_COLUMNS.values())]
        documents = self._summary["documents"].iloc[0]
        title = f"{documents:,} document{'' if documents == 1 else 's'}"
        return markup.card(title, markup.table(rows, header))

    def _release(self) -> None:
        del self._summary, self._data, self._comparison


def _static_row(name: str, row: Any) -> list[markup.Child]:
    figures = [
        "–" if math.isnan(row[column]) else format(row[column], style)
        for column, (_, style) in _STATIC_COLUMNS.items()
    ]
    return [f"{name} (lossy)" if row["lost_rate"] > 0 else name, *figures]


def stats_view(stats: Stats) -> CorpusView:
    return CorpusView(stats)
