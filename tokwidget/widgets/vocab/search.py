"""A vocabulary as a table to search, filter and sort. Saved pages do the same in TypeScript."""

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

# The `bytes` filter takes this length to mean all that are as long or longer.
LONGEST_BYTES = 16
NO_FINDING = "none"

_SEARCH_SECONDS = 5
_UNTIMED_RUN = 64
_UNTIMED_CHARACTERS = 16
# People type what the table shows them.
_STAND_INS = str.maketrans("·↵→␍", " \n\t\r")


class VocabSearch:
    """`options` may have `kind`, `script`, `finding`, `bytes`, `min_count`, `max_count`, `sort`
    (a column) and `descending`. `counts` says by id how often a corpus has each token.
    """

    def __init__(self, tok: Tokenizer, counts: NDArray[np.int64] | None) -> None:
        self.frame = tok.vocab()
        self.findings: dict[str, pd.Index] = {}
        self.findings_without_row: list[str] = []
        self._recent: tuple[tuple[str, dict[str, Any]], pd.DataFrame] | None = None
        self._searched: tuple[str, pd.DataFrame] | None = None
        if counts is not None:
            self._add_audit(audit_with_counts(tok, counts))
            self.frame["count"] = counts[self.frame.index]

    def matching(self, query: str, options: Mapping[str, Any]) -> pd.DataFrame:
        key = query, dict(options)
        recent = self._recent
        if recent is None or recent[0] != key:
            if self._searched is None or self._searched[0] != query:
                self._searched = query, search_tokens(self.frame, query)
            frame = self._filter(self._searched[1], options)
            if column := options.get("sort"):
                frame = frame.sort_values(
                    column, ascending=not options.get("descending"), kind="stable"
                )
            recent = self._recent = key, frame
        return recent[1]

    def _add_audit(self, audit: pd.DataFrame) -> None:
        has_row = audit["id"].isin(self.frame.index).astype(bool)
        others = audit[~has_row]
        self.findings_without_row = (others["finding"] + ": " + others["detail"]).tolist()
        audit = audit[has_row].astype({"id": "int64"}).set_index("id")
        self.findings = {
            name: audit.index[audit["finding"] == name] for name in audit["finding"].unique()
        }
        has_several = audit.index.duplicated(keep=False)
        for column, separator in (("finding", ", "), ("detail", "; ")):
            joined = audit.loc[has_several, column].groupby("id").unique().map(separator.join)
            self.frame[column] = audit.loc[~has_several, column]
            self.frame.loc[joined.index, column] = joined.tolist()

    def _filter(self, frame: pd.DataFrame, options: Mapping[str, Any]) -> pd.DataFrame:
        keep = np.ones(len(frame), bool)
        for name, value in options.items():
            match name:
                case "kind" | "script":
                    keep &= frame[name] == value
                case "bytes":
                    keep &= np.minimum(frame[name], LONGEST_BYTES) == value
                case "finding" if value == NO_FINDING:
                    keep &= frame[name].isna()
                case "finding":
                    keep &= frame.index.isin(self.findings[value])
                case "min_count":
                    keep &= frame["count"] >= value
                case "max_count":
                    keep &= frame["count"] <= value
        return frame if keep.all() else frame[keep]


def search_tokens(frame: pd.DataFrame, query: str) -> pd.DataFrame:
    """The rows whose text or stored form fits; first the id that a number names, then equals."""
    if not query:
        return frame
    texts, tokens = frame["text"], frame["token"]
    if len(query) > 2 and query[0] == query[-1] == "/":
        return frame[_regex_matches(query[1:-1], texts.tolist(), tokens.tolist())]
    is_id = frame.index == (int(query) if regex.fullmatch(" *[0-9]{1,9} *", query) else -1)
    is_equal, contains = np.zeros((2, len(frame)), bool)
    for form in {query, query.translate(_STAND_INS)}:
        is_equal |= ((texts == form) | (texts == f" {form}") | (tokens == form)).to_numpy(bool)
        for column in (texts, tokens):
            contains |= column.str.contains(form, regex=False).to_numpy(bool)
    found = np.flatnonzero(is_id | contains)
    return frame.iloc[found[np.lexsort((~is_equal[found], ~is_id[found]))]]


def _regex_matches(source: str, texts: list[str], tokens: list[str]) -> NDArray[np.bool_]:
    """A timed search costs six times a plain one, so only long tokens and one in a run are timed.

    A pattern that is slow on any text shows it there; others cannot backtrack far in a short one.
    """
    deadline = time.monotonic() + _SEARCH_SECONDS

    def timed(text: str) -> object:
        left = deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        return search(text, timeout=left)

    try:
        search = regex.compile(source).search
        found = np.zeros(len(texts), bool)
        for row, (text, token) in enumerate(zip(texts, tokens, strict=True)):
            is_short = len(text) <= _UNTIMED_CHARACTERS >= len(token)
            fits = search if row % _UNTIMED_RUN and is_short else timed
            if fits(text) or (token != text and fits(token)):
                found[row] = True
        return found
    except regex.error as error:
        raise TokwidgetError(f"/{source:.60}/ is not a regular expression: {error}.") from None
    except TimeoutError:
        raise TokwidgetError(
            f"The search for /{source:.60}/ took over {_SEARCH_SECONDS} seconds. Simplify it."
        ) from None
