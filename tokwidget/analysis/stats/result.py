"""The result of `stats`."""

import operator
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any, SupportsIndex

import numpy as np
import pandas as pd

from tokwidget.analysis.stats import figures
from tokwidget.analysis.stats.part import ID_SHIFT, Usage
from tokwidget.analysis.stats.totals import Totals
from tokwidget.corpus.request import listed
from tokwidget.display import Displayed
from tokwidget.errors import TokwidgetError
from tokwidget.tokenizer import Tokenizer, internals


class Stats(Displayed):
    """What tokenizers cost and lose on a corpus. `tw.stats` makes it; it displays as a CorpusView.

    Ratios are of totals, without the tokens that a template adds; lengths include those. A ratio
    with nothing to divide by is NaN.
    """

    def __init__(
        self,
        tokenizers: dict[str, Tokenizer],
        totals: Totals,
        lengths: Any,
        by: Hashable,
        reference: Hashable,
    ) -> None:
        part = totals.as_part()
        self._tokenizers = tokenizers
        self._worst = totals.worst
        self._lengths = lengths
        self._by = by
        self._labels = [] if by is None else part.labels
        self._reference = _group_number(self._labels, reference)
        self._sizes = part.sizes
        self._grouped = dict(zip(tokenizers, part.usages, strict=True))
        self._pooled = {
            name: Usage(*(counts.pooled() for counts in usage))
            for name, usage in self._grouped.items()
        }

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per tokenizer. With `by`, `gini` says how unequal the groups' token totals are.

        `renyi_efficiency` is the Rényi entropy of order 2.5 over log2 of the whole vocabulary's
        size; some tools divide by the number of tokens that occur instead.
        """
        sizes = self._sizes.sum(axis=1, keepdims=True)
        rows = [
            pd.DataFrame(figures.columns(tokenizer, sizes, self._pooled[name]))
            for name, tokenizer in self._tokenizers.items()
        ]
        summary = pd.concat(rows).set_axis(pd.Index(list(self._tokenizers), name="tokenizer"))
        if self._by is not None:
            totals = (usage.tokens.sums(len(self._labels)) for usage in self._grouped.values())
            summary["gini"] = list(map(figures.gini, totals))
        return summary

    @cached_property
    def groups(self) -> pd.DataFrame:
        """The summary's columns and `premium`, by (group, tokenizer). Empty without `by`."""
        tables = []
        for name, tokenizer in self._tokenizers.items():
            usage = Usage(*(counts.sorted() for counts in self._grouped[name]))
            table = figures.columns(tokenizer, self._sizes, usage)
            base = 0 if self._reference is None else table["tokens"][self._reference]
            tables.append({**table, "premium": figures.ratio(table["tokens"], base)})
        labels = pd.Index(self._labels, tupleize_cols=False)
        if labels.hasnans and labels.dtype.kind == "f":
            labels = pd.Index(self._labels, dtype=object)
        index = pd.MultiIndex.from_product(
            [labels, list(self._tokenizers)], names=["group", "tokenizer"]
        )
        columns = {
            column: np.column_stack([table[column] for table in tables]).ravel()[: len(index)]
            for column in tables[0]
        }
        return pd.DataFrame(columns, index)

    @property
    def lengths(self) -> pd.DataFrame:
        """`tok.count` of each document, a column per tokenizer; lazy for a Dask corpus."""
        return self._lengths

    @cached_property
    def tokens(self) -> pd.DataFrame:
        """Each token that occurs, commonest first: tokenizer, id, token, text, count."""
        return pd.concat(map(self._commonest, self._tokenizers), ignore_index=True)

    def _commonest(self, name: str, limit: int | None = None) -> pd.DataFrame:
        """Indexed by the ids of a tally, which tell tokens with no id apart."""
        tokenizer, used = self._tokenizers[name], self._pooled[name].tokens
        order = np.argsort(-used.counts, kind="stable")[:limit]
        ids = used.values[order] - ID_SHIFT
        stored, readable = (
            internals(tokenizer).vocabulary.tokens,
            internals(tokenizer).vocabulary.text,
        )
        columns = {
            "tokenizer": name,
            "id": np.maximum(ids, -1),
            "token": [stored[id] if id >= 0 else chr(-1 - id) for id in ids.tolist()],
            "text": [readable(id) if id >= 0 else self._unlisted(name, id) for id in ids.tolist()],
            "count": used.counts[order],
        }
        return pd.DataFrame(columns, ids).astype({"tokenizer": str, "token": str, "text": str})

    def _unlisted(self, name: str, id: int) -> str:
        return (
            internals(self._tokenizers[name]).vocabulary.spelling.token_bytes(chr(-1 - id)).decode()
        )

    def length_limits(self, limits: Iterable[int] | int) -> pd.DataFrame:
        """What each `max_length` would cut and pad, indexed by (tokenizer, limit).

        `cut_rate` is the share of documents longer than the limit, `cut_token_rate` the share of
        tokens beyond it, and `padding_rate` the share of padding in rows of that length.
        """
        given = limits if isinstance(limits, Iterable) else [limits]
        checked = list(dict.fromkeys(map(_as_limit, given)))
        if any(limit < 1 for limit in checked):
            raise TokwidgetError(f"A length limit is at least 1, not {min(checked)}.")
        rows = [
            figures.limit_rates(usage.lengths, limit)
            for usage in self._pooled.values()
            for limit in checked
        ]
        index = pd.MultiIndex.from_product(
            [list(self._tokenizers), checked], names=["tokenizer", "limit"]
        )
        return pd.DataFrame(rows, index, ["cut_rate", "cut_token_rate", "padding_rate"], float)

    def __repr__(self) -> str:
        shown = ["documents", "tokens", "fertility", "chars_per_token", "lost_rate", "length_p95"]
        return self.summary[shown].to_string()


def _as_limit(value: object) -> int:
    if not isinstance(value, SupportsIndex):
        raise TypeError(
            f"A length limit is an int, not a {type(value).__name__}. "
            "Round a percentile such as length_p95 up with math.ceil."
        )
    return operator.index(value)


def _group_number(labels: list[Hashable], reference: Hashable) -> int | None:
    if reference is None or not labels:
        return None
    if reference in labels:
        return labels.index(reference)
    # The labels of a CSV file are text, even where they look like numbers.
    if str(reference) in labels:
        return labels.index(str(reference))
    raise TokwidgetError(f"reference={reference!r} is not one of the groups: {listed(labels)}.")
