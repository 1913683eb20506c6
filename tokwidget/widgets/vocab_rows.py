"""A vocabulary as a table to search, filter, sort and page. The page's side is `js/src/vocab`."""

import json
import time
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import regex
from numpy.typing import NDArray

from tokwidget.analysis.audit import audit_with_counts
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer

PAGE = 100
_SEARCH_SECONDS = 5
# The length chart's last bar holds all that is this long or longer.
_LONGEST_BAR = 16
_NO_FINDING = "none"


class VocabRows:
    """`options` may have `kind`, `script`, `finding`, `bytes`, `min_count`, `max_count`, `sort`
    (a column) and `descending`. `counts` says by id how often a corpus has each token.
    """

    def __init__(self, tok: Tokenizer, counts: NDArray[np.int64] | None) -> None:
        self._frame = tok.vocab()
        self._findings: dict[str, pd.Index] = {}
        self._without_row: list[str] = []
        self._recent: tuple[tuple[str, dict[str, Any]], pd.DataFrame] | None = None
        if counts is not None:
            self._add_audit(audit_with_counts(tok, counts))
            self._frame["count"] = counts[self._frame.index]

    def about(self) -> dict[str, Any]:
        frame = self._frame
        has_audit = "finding" in frame
        return {
            "size": len(frame),
            "columns": ["id", *(name for name in frame if frame[name].notna().any())],
            "kind": frame["kind"].value_counts().index.tolist(),
            "script": frame["script"].value_counts().index.tolist(),
            "finding": [*self._findings, _NO_FINDING] if has_audit else [],
            "remarks": self._without_row,
        }

    def matching(self, query: str, options: Mapping[str, Any]) -> pd.DataFrame:
        key = query, dict(options)
        recent = self._recent
        if recent is None or recent[0] != key:
            frame = _search(self._filter(options), query)
            if column := options.get("sort"):
                frame = frame.sort_values(
                    column, ascending=not options.get("descending"), kind="stable"
                )
            recent = self._recent = key, frame
        return recent[1]

    def page(self, query: str, options: Mapping[str, Any], page: int) -> list[dict[str, Any]]:
        rows = self.matching(query, options).iloc[page * PAGE : (page + 1) * PAGE]
        return json.loads(rows.reset_index().to_json(orient="records"))

    def search(self, query: str, options: Mapping[str, Any]) -> dict[str, Any]:
        frame = self.matching(query, options)
        lengths = np.minimum(frame["bytes"].to_numpy(), _LONGEST_BAR)
        return {
            "total": len(frame),
            "lengths": np.bincount(lengths, minlength=_LONGEST_BAR + 1).tolist(),
            "scripts": list(frame["script"].value_counts().to_dict().items()),
            "rows": self.page(query, options, 0),
        }

    def ids(self, query: str, options: Mapping[str, Any], start: int, end: int) -> list[int]:
        return self.matching(query, options).index[start:end].tolist()

    def _add_audit(self, audit: pd.DataFrame) -> None:
        has_row = audit["id"].isin(self._frame.index).astype(bool)
        others = audit[~has_row]
        self._without_row = (others["finding"] + ": " + others["detail"]).tolist()
        audit = audit[has_row].astype({"id": "int64"}).set_index("id")
        self._findings = {
            name: audit.index[audit["finding"] == name] for name in audit["finding"].unique()
        }
        has_several = audit.index.duplicated(keep=False)
        for column, separator in (("finding", ", "), ("detail", "; ")):
            joined = audit.loc[has_several, column].groupby("id").unique().map(separator.join)
            self._frame[column] = audit.loc[~has_several, column]
            self._frame.loc[joined.index, column] = joined.tolist()

    def _filter(self, options: Mapping[str, Any]) -> pd.DataFrame:
        frame = self._frame
        keep = np.ones(len(frame), bool)
        for name, value in options.items():
            match name:
                case "kind" | "script":
                    keep &= frame[name] == value
                case "bytes":
                    keep &= np.minimum(frame[name], _LONGEST_BAR) == value
                case "finding" if value == _NO_FINDING:
                    keep &= frame[name].isna()
                case "finding":
                    keep &= frame.index.isin(self._findings[value])
                case "min_count":
                    keep &= frame["count"] >= value
                case "max_count":
                    keep &= frame["count"] <= value
        return frame[keep]


def _search(frame: pd.DataFrame, query: str) -> pd.DataFrame:
    """The rows whose text or stored form fits; first the id that a number names, then equals."""
    if not query:
        return frame
    texts, tokens = frame["text"], frame["token"]
    if len(query) > 2 and query[0] == query[-1] == "/":
        return frame[_regex_matches(query[1:-1], texts.tolist(), tokens.tolist())]
    is_id = frame.index == (int(query) if regex.fullmatch("[0-9]{1,9}", query) else -1)
    is_equal = ((texts == query) | (texts == f" {query}") | (tokens == query)).to_numpy(bool)
    contains = texts.str.contains(query, regex=False) | tokens.str.contains(query, regex=False)
    found = np.flatnonzero(is_id | contains.to_numpy(bool))
    return frame.iloc[found[np.lexsort((~is_equal[found], ~is_id[found]))]]


def _regex_matches(source: str, texts: list[str], tokens: list[str]) -> NDArray[np.bool_]:
    deadline = time.monotonic() + _SEARCH_SECONDS

    def fits(text: str, token: str) -> bool:
        left = deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        return bool(search(text, timeout=left) or (token != text and search(token, timeout=left)))

    try:
        search = regex.compile(source).search
        return np.fromiter(map(fits, texts, tokens), bool, len(texts))
    except regex.error as error:
        raise TokwidgetError(f"/{source:.60}/ is not a regular expression: {error}.") from None
    except TimeoutError:
        raise TokwidgetError(
            f"The search for /{source:.60}/ took over {_SEARCH_SECONDS} seconds. Simplify it."
        ) from None
