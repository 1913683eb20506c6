"""A vocabulary as the data that `js/src/vocab` draws, alone or inside the Explorer."""

import functools
import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.widgets import markup
from tokwidget.widgets.chips import chip, visible
from tokwidget.widgets.view import Handlers
from tokwidget.widgets.vocab.search import LONGEST_BYTES, NO_FINDING, VocabSearch

PAGE = 100
ROWS_IN_A_NOTEBOOK = 500
ROWS_IN_A_FILE = 65_536
_STATIC_ROWS = 15
_COUNT_BOUNDS = ("min_count", "max_count")

Options = Mapping[str, Any]


class VocabData:
    """A `state` has the traits of `VocabTable`; one that is missing has its default."""

    def __init__(self, tok: Tokenizer, name: str, counts: NDArray[np.int64] | None = None) -> None:
        self.table = table = VocabSearch(tok, counts)
        frame = table.frame
        self.about = {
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

    def static(self, state: Options) -> list[markup.Child]:
        query, options, top = _search_of(state)
        try:
            frame = self.table.matching(query, options)
        except TokwidgetError as error:
            return [str(error)]
        extra = [column for column in ("count", "finding") if column in frame]
        shown = frame.iloc[int(top) : int(top) + _STATIC_ROWS]
        rows: list[list[markup.Child]] = [
            [
                str(row["id"]),
                chip(row["text"], has_bytes=row["kind"] == "byte"),
                visible(row["token"]),
                *("" if row[key] is None else str(row[key]) for key in ("kind", "script", *extra)),
            ]
            for row in _as_json(shown, "records")
        ]
        searched = f" that match {query}" if query else ""
        searched += "".join(f", {name}: {value}" for name, value in options.items())
        return [
            markup.table(rows, ["id", "text", "stored", "kind", "script", *extra]),
            markup.muted(f"{len(rows)} of {len(frame):,} rows{searched}"),
        ]


def _search_of(state: Options) -> tuple[str, Options, float]:
    return state.get("query", ""), state.get("_options", {}), state.get("_top", 0)


def _as_json(rows: pd.DataFrame, orient: Any) -> Any:
    return json.loads(rows.reset_index().to_json(orient=orient, index=False))
