"""VocabTable: a vocabulary to search, filter and sort."""

import functools
import json
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

import numpy as np
import pandas as pd
import traitlets
from numpy.typing import NDArray

from tokwidget.analysis.stats import token_counts
from tokwidget.corpus import Reading, takes_reading_options
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.loading import load
from tokwidget.widgets import markup
from tokwidget.widgets.chips import visible
from tokwidget.widgets.tables import Table, static_card
from tokwidget.widgets.view import Handlers, InvalidValue, View, bundle
from tokwidget.widgets.vocab.search import LONGEST_BYTES, NO_FINDING, VocabSearch

PAGE = 100
ROWS_IN_A_NOTEBOOK = 500
ROWS_IN_A_FILE = 65_536
_STATIC_ROWS = 15
_COUNT_BOUNDS = ("min_count", "max_count")

Options = Mapping[str, Any]


class VocabTable(View):
    """A vocabulary, paged from the kernel, with charts of token length and script.

    Args:
        tok: A tokenizer, or anything that `load` takes.
        corpus: Anything that `stats` takes. It adds the columns `finding` and `detail` from
            `audit`, and `count`.

    Attributes:
        query: Text to find in a token's readable or stored form, an id, or a `/regex/`. A trait,
            synced both ways.
        selected_ids: The ids of the selected rows; None clears them. A trait, synced both ways.
    """

    _esm = bundle("vocab")
    query = traitlets.Unicode().tag(sync=True)
    # `traitlets.Any` would let None past the validator.
    selected_ids: Any = traitlets.TraitType(()).tag(sync=True)
    _options = traitlets.Dict().tag(sync=True)
    # The row at the top of the table, with the part of it that is scrolled out.
    _top = traitlets.Float().tag(sync=True)
    _about = traitlets.Dict().tag(sync=True)

    @takes_reading_options
    def __init__(self, tok: Any, corpus: Any = None, **reading: Unpack[Reading]) -> None:
        tok = load(tok)
        given = [key for key, value in reading.items() if value is not None]
        if corpus is None and given:
            raise TokwidgetError(f"{given[0]}= says how to read a corpus. Pass a corpus too.")
        counts = None if corpus is None else token_counts(tok, corpus, **reading)
        self._data = data = VocabData(tok, tok.name, counts)
        super().__init__(data.handlers, _about=data.about, selected_ids=[])

    def to_frame(self) -> pd.DataFrame:
        """The rows that pass the search and the filters, in the table's order, indexed by id."""
        self._require_open()
        return self._data.table.matching(self.query, self._options).copy()

    @traitlets.validate("selected_ids")
    def _check_ids(self, proposal: Any) -> list[int]:
        given = [] if proposal["value"] is None else proposal["value"]
        ids = pd.Index(list(given) if isinstance(given, Iterable) else [None]).unique()
        if len(ids) and ids.dtype.kind not in "iu":
            raise InvalidValue(f"selected_ids takes a list of token ids, not {given!r:.40}.")
        if len(unknown := ids[~ids.isin(self._data.table.frame.index)]):
            raise InvalidValue(f"{self._about['name']} has no token with the id {unknown[0]}.")
        return ids.tolist()

    @traitlets.observe("query", "_options")
    def _scroll_to_start(self, _change: object) -> None:
        self._top = 0

    def _snapshot(self, roomy: bool) -> dict[str, Any]:
        return self._data.snapshot(self._state(), ROWS_IN_A_FILE if roomy else ROWS_IN_A_NOTEBOOK)

    def _static(self) -> markup.Element:
        return self._data.static(self._state())

    def _release(self) -> None:
        del self._data


class VocabData:
    """What `js/src/vocab` draws, alone or inside the Explorer.

    A `state` has the traits of `VocabTable`; one that is missing has its default.
    """

    def __init__(self, tok: Tokenizer, name: str, counts: NDArray[np.int64] | None = None) -> None:
        self.table = table = VocabSearch(tok, counts)
        frame = table.frame
        self.about: dict[str, Any] = {
            "name": name,
            "model": type(internals(tok).spec.model).__name__,
            "size": len(frame),
            "columns": ["id", *(name for name in frame if frame[name].notna().any())],
            "kind": frame["kind"].value_counts().index.tolist(),
            "script": frame["script"].value_counts().index.tolist(),
            "finding": [] if counts is None else [*table.findings, NO_FINDING],
            "remarks": table.findings_without_row,
        }

    @property
    def handlers(self) -> Handlers:
        return {"vocab.search": self.search, "vocab.page": self.page, "vocab.ids": self.ids}

    def search(self, query: str, options: Options, top: float = 0) -> dict[str, Any]:
        """The charts, and the rows of the page that `top` is in and of the next."""
        frame = self.table.matching(query, options)
        lengths = np.minimum(frame["bytes"].to_numpy(), LONGEST_BYTES)
        scripts, start = frame["script"].value_counts().to_dict(), int(top) // PAGE * PAGE
        return {
            "total": len(frame),
            "lengths": np.bincount(lengths, minlength=LONGEST_BYTES + 1).tolist(),
            "scripts": sorted(scripts.items(), key=lambda pair: (-pair[1], pair[0])),
            "top": top,
            "rows": _as_json(frame.iloc[start : start + 2 * PAGE], "records"),
        }

    def page(self, query: str, options: Options, page: int) -> list[dict[str, Any]]:
        rows = self.table.matching(query, options).iloc[page * PAGE : (page + 1) * PAGE]
        return _as_json(rows, "records")

    def ids(self, query: str, options: Options, start: int, end: int) -> list[int]:
        return self.table.matching(query, options).index[start:end].tolist()

    def snapshot(self, state: Options, rows: int, wanted: Iterable[int] = ()) -> dict[str, Any]:
        """What `js/src/vocab/answers.ts` answers from, with at most `rows` rows."""
        query, options, top = _search_of(state)
        frame = self.table.frame
        opening: dict[str, Any] = {"query": query, "options": options, "top": top}
        try:
            queried = self.table.matching(query, {}).index
            matches = self.table.matching(query, options).index
            opening["found"] = self.search(query, options, top)
        except TokwidgetError as error:
            queried = matches = frame.index[:0]
            opening["error"] = str(error)
        reach = min(PAGE, rows // 4)
        near = matches[max(0, int(top) - reach) : int(top) + reach]
        markers = frame.index[frame["kind"].isin(["special", "added", "unknown"])]
        usual = frame["count"].nlargest(rows).index if "count" in frame else frame.index[:rows]
        first = matches[: rows * 3 // 4] if query or options else near
        # By how soon a reader will look for them. A quarter is left for other searches.
        chosen = [near, state.get("selected_ids", []), list(wanted), first, markers[: rows // 16]]
        ids = pd.unique(np.concatenate([*chosen, usual]))[:rows]
        held = frame[frame.index.isin(ids)]
        opening["ids"] = queried[queried.isin(held.index)].tolist()
        opening["hasAll"] = len(opening["ids"]) == len(queried)
        opening["heldTop"] = top - int((~matches[: int(top)].isin(held.index)).sum())
        holds, breakdowns = "It holds the whole vocabulary.", []
        if len(held) < len(frame):
            holds = f"It holds {len(held):,} of the {len(frame):,} tokens."
            breakdowns = [self._whole_breakdown]
            bounds = {name: options[name] for name in _COUNT_BOUNDS if name in options}
            if (query or bounds) and "found" in opening:
                breakdowns.append(self._breakdown(query, bounds))
        return {
            "about": self.about,
            "rows": _as_json(held, "split"),
            "opening": opening,
            "breakdowns": breakdowns,
            "holds": holds,
        }

    def _breakdown(self, query: str, bounds: Options) -> dict[str, Any]:
        """How many matches have each kind, script, length and finding.

        From that, a page that lacks rows still has the true figures under any of those filters.
        """
        frame = self.table.matching(query, bounds)
        frame = frame.assign(bytes=np.minimum(frame["bytes"], LONGEST_BYTES))
        keys = [key for key in ("kind", "script", "bytes", "finding") if key in frame]
        sizes = frame.groupby(keys, dropna=False, observed=True).size().to_frame("tokens")
        return {"query": query, **bounds, "rows": _as_json(sizes, "split")}

    @functools.cached_property
    def _whole_breakdown(self) -> dict[str, Any]:
        return self._breakdown("", {})

    def static(self, state: Options) -> markup.Element:
        query, options, top = _search_of(state)
        try:
            frame = self.table.matching(query, options)
        except TokwidgetError as error:
            return static_card(self.about["name"], str(error))
        columns = [key for key in ("kind", "script", "count", "finding") if key in frame]
        shown = _as_json(frame.iloc[int(top) : int(top) + _STATIC_ROWS], "records")
        searched = f" that match {query}" if query else ""
        searched += "".join(f", {name}: {value}" for name, value in options.items())
        table: Table = {
            "header": ["id", "text", "stored", *columns],
            "rows": [
                [
                    str(row["id"]),
                    {"text": row["text"], "hasBytes": row["kind"] == "byte"},
                    visible(row["token"]),
                    *("" if row[key] is None else str(row[key]) for key in columns),
                ]
                for row in shown
            ],
            "caption": f"{len(shown)} of {len(frame):,} rows{searched}",
        }
        return static_card(self.about["name"], table)


def _search_of(state: Options) -> tuple[str, Options, float]:
    return state.get("query", ""), state.get("_options", {}), state.get("_top", 0)


def _as_json(rows: pd.DataFrame, orient: Any) -> Any:
    return json.loads(rows.reset_index().to_json(orient=orient, index=False))
