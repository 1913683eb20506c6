"""VocabTable: a vocabulary to search, filter and sort."""

from typing import Any

import pandas as pd
import traitlets

from tokwidget.analysis.stats import token_counts
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import internals
from tokwidget.tokenizer.loading import load
from tokwidget.widgets import markup
from tokwidget.widgets.chips import chip, visible
from tokwidget.widgets.view import Request, View, bundle
from tokwidget.widgets.vocab_rows import VocabRows

_SAVED_PAGES = 20
_STATIC_ROWS = 15


class VocabTable(View):
    """A vocabulary, paged from the kernel, with charts of token length and script.

    Args:
        tok: A tokenizer, or anything that `load` takes.
        corpus: Anything that `stats` takes. It adds the columns `finding` and `detail` from
            `audit`, and `count`.
        column: The corpus's text column.

    Attributes:
        query: Text to find in a token's readable or stored form, an id, or a `/regex/`. A trait,
            synced both ways.
        selected_ids: The ids of the selected rows. A trait, synced both ways.
    """

    _esm = bundle("vocab")
    query = traitlets.Unicode().tag(sync=True)
    selected_ids: Any = traitlets.List(traitlets.CInt()).tag(sync=True)
    _options = traitlets.Dict().tag(sync=True)
    _about = traitlets.Dict().tag(sync=True)

    def __init__(self, tok: Any, corpus: Any = None, *, column: str | None = None) -> None:
        tok = load(tok)
        if corpus is None and column is not None:
            raise TokwidgetError("column= names a column of the corpus. Pass a corpus too.")
        rows = VocabRows(tok, None if corpus is None else token_counts(tok, corpus, column))
        self._rows = rows
        super().__init__(
            {"vocab.search": rows.search, "vocab.page": rows.page, "vocab.ids": rows.ids},
            _about={
                "name": tok.name,
                "model": type(internals(tok).spec.model).__name__,
                **rows.about(),
            },
        )

    def to_frame(self) -> pd.DataFrame:
        """The rows that pass the search and the filters, in the table's order, indexed by id."""
        self._require_open()
        return self._rows.matching(self.query, self._options).copy()

    def _opening_requests(self) -> list[Request]:
        return [("vocab.search", {"query": self.query, "options": dict(self._options)})]

    def _saved_requests(self) -> list[Request]:
        ((_, params),) = opening = self._opening_requests()
        pages = [("vocab.page", {**params, "page": page}) for page in range(1, _SAVED_PAGES)]
        return [*opening, *pages]

    def _static(self) -> markup.Element:
        try:
            frame = self._rows.matching(self.query, self._options)
        except TokwidgetError as error:
            return markup.card(self._about["name"], str(error))
        columns = ["text", "token", "kind", "script"]
        rows: list[list[markup.Child]] = [
            [str(id), chip(text), visible(token), kind, script]
            for id, text, token, kind, script in frame[columns].head(_STATIC_ROWS).itertuples()
        ]
        table = markup.table(rows, ["id", "text", "stored", "kind", "script"])
        count = markup.muted(f"{len(rows)} of {len(frame):,} rows")
        return markup.card(self._about["name"], table, count)

    def _release(self) -> None:
        del self._rows
