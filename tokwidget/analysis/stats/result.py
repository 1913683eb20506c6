"""The result of `stats`."""

import operator
from collections.abc import Iterable
from functools import cached_property
from typing import Any, SupportsIndex

import numpy as np
import pandas as pd

from tokwidget.analysis.stats import figures
from tokwidget.analysis.stats.measured import Measurements
from tokwidget.analysis.stats.part import Usage
from tokwidget.display import DisplayedAsView
from tokwidget.errors import TokwidgetError


class Stats(DisplayedAsView):
    """What tokenizers cost and lose on a corpus. `tw.stats` makes it; it displays as a CorpusView.

    Ratios are of totals, without the tokens that a template adds; lengths include those. A ratio
    with nothing to divide by is NaN.
    """

    def __init__(self, measured: Measurements, lengths: Any) -> None:
        self._measured = measured
        self._lengths = lengths

    @property
    def notes(self) -> list[str]:
        """Which column was read, and what makes a figure doubtful."""
        return list(self._measured.notes)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per tokenizer. With `by`, `gini` says how unequal the groups' token totals are.

        `renyi_efficiency` is the Rényi entropy of order 2.5 over log2 of the whole vocabulary's
        size; some tools divide by the number of tokens that occur instead.
        """
        measured = self._measured
        rows = []
        for name, tokenizer in measured.tokenizers.items():
            sizes = measured.sizes[name].sum(axis=1, keepdims=True)
            row: dict[str, Any] = figures.columns(tokenizer, sizes, measured.pooled[name])
            if measured.is_grouped:
                row["gini"] = figures.gini(measured.grouped[name].tokens.sums(len(measured.labels)))
            row |= figures.later_columns(tokenizer, sizes)
            rows.append(pd.DataFrame(row | self._chat_columns(name, pooled=True)))
        return pd.concat(rows).set_axis(pd.Index(list(measured.tokenizers), name="tokenizer"))

    @cached_property
    def groups(self) -> pd.DataFrame:
        """The summary's columns and `premium`, by (group, tokenizer). Empty without `by`."""
        measured = self._measured
        tables = []
        for name, tokenizer in measured.tokenizers.items():
            usage = Usage(*(counts.sorted() for counts in measured.grouped[name]))
            table = figures.columns(tokenizer, measured.sizes[name], usage)
            base = 0 if measured.reference is None else table["tokens"][measured.reference]
            table["premium"] = figures.ratio(table["tokens"], base)
            table |= figures.later_columns(tokenizer, measured.sizes[name])
            tables.append(table | self._chat_columns(name, pooled=False))
        labels = pd.Index(measured.labels, tupleize_cols=False)
        if labels.hasnans and labels.dtype.kind == "f":
            labels = pd.Index(measured.labels, dtype=object)
        index = pd.MultiIndex.from_product(
            [labels, list(measured.tokenizers)], names=["group", "tokenizer"]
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
        measured = self._measured
        return pd.concat(map(measured.commonest, measured.tokenizers), ignore_index=True)

    def length_limits(self, limits: Iterable[int] | int) -> pd.DataFrame:
        """What each `max_length` would cut and pad, indexed by (tokenizer, limit).

        `cut_rate` is the share of documents longer than the limit, `cut_token_rate` the share of
        tokens beyond it, and `padding_rate` the share of padding in rows of that length. For
        conversations, `assistant_cut_rate` is the share of assistant tokens that are cut, and
        `no_assistant_rate` the share of conversations that are left with none.
        """
        measured = self._measured
        given = limits if isinstance(limits, Iterable) else [limits]
        checked = list(dict.fromkeys(map(_as_limit, given)))
        if any(limit < 1 for limit in checked):
            raise TokwidgetError(f"A length limit is at least 1, not {min(checked)}.")
        chats = measured.chats
        rows = [
            figures.limit_rates(usage.lengths, limit)
            | (chats.limit_rates(name, limit) if chats else {})
            for name, usage in measured.pooled.items()
            for limit in checked
        ]
        index = pd.MultiIndex.from_product(
            [list(measured.tokenizers), checked], names=["tokenizer", "limit"]
        )
        columns = ["cut_rate", "cut_token_rate", "padding_rate"]
        columns += ["assistant_cut_rate", "no_assistant_rate"] if chats else []
        return pd.DataFrame(rows, index, columns, float)

    def _chat_columns(self, name: str, *, pooled: bool) -> dict[str, Any]:
        chats = self._measured.chats
        return chats.columns(name, pooled=pooled) if chats else {}

    def __repr__(self) -> str:
        shown = ["documents", "tokens", "fertility", "chars_per_token", "lost_rate", "length_p95"]
        if self._measured.chats:
            shown[2:4] = ["assistant_tokens", "overhead_tokens", "failed"]
        return "\n".join([*self.notes, self.summary[shown].to_string()])


def _as_limit(value: object) -> int:
    if not isinstance(value, SupportsIndex):
        raise TypeError(
            f"A length limit is an int, not a {type(value).__name__}. "
            "Round a percentile such as length_p95 up with math.ceil."
        )
    return operator.index(value)


def measurements(stats: Stats) -> Measurements:
    """A function, so that the data behind the tables stays off the public class."""
    return stats._measured  # noqa: SLF001
