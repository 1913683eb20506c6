"""The result of `stats`: its tables."""

import numbers
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
import pandas as pd

from tokwidget.analysis.stats.figures import Measurements
from tokwidget.analysis.stats.intervals import ratio
from tokwidget.analysis.stats.plot import plot_measure
from tokwidget.display import DisplayedAsView
from tokwidget.errors import TokwidgetError, whole_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Stats(DisplayedAsView):
    """What tokenizers cost and lose on a corpus. `tw.stats` makes it; it displays as a CorpusView.

    Ratios are of totals, without the tokens that a template adds; lengths include those. A ratio
    with nothing to divide by is NaN.
    """

    def __init__(self, measured: Measurements) -> None:
        self._measured = measured

    @property
    def notes(self) -> list[str]:
        """Which column was read, and what makes a figure doubtful."""
        return self._measured.notes

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per tokenizer. `gini` says how unequal the costs of parallel groups are.

        `renyi_efficiency` is the Rényi entropy of order 2.5 over log2 of the whole vocabulary's
        size; some tools divide by the number of tokens that occur instead.
        """
        return self._table(pd.Index(list(self._measured.tokenizers), name="tokenizer"), pooled=True)

    @cached_property
    def groups(self) -> pd.DataFrame:
        """The summary's columns and `premium`, by (group, tokenizer). Empty without `by`."""
        measured = self._measured
        labels = pd.Index(measured.labels, tupleize_cols=False)
        if labels.hasnans and labels.dtype.kind == "f":
            labels = pd.Index(measured.labels, dtype=object)
        levels: Any = [labels, list(measured.tokenizers)]
        index = pd.MultiIndex.from_product(levels, names=["group", "tokenizer"])
        return self._table(index, pooled=False)

    def _table(self, index: pd.Index, *, pooled: bool) -> pd.DataFrame:
        tables = [self._measured.columns(name, pooled=pooled) for name in self._measured.tokenizers]
        columns = {
            column: np.column_stack([table[column] for table in tables]).ravel()[: len(index)]
            for column in tables[0]
        }
        return pd.DataFrame(columns, index)

    @cached_property
    def lengths(self) -> pd.DataFrame:
        """`tok.count` of each document, a column per tokenizer; lazy for a Dask corpus."""
        return self._measured.document_rows.lengths()

    @cached_property
    def documents(self) -> pd.DataFrame:
        """A row per document and tokenizer, under the corpus's labels; lazy for a Dask corpus.

        The columns are tokenizer, group, bytes, characters, words, tokens (without special tokens)
        and lost (characters). Their sums are the summary's, so a missing document has no row.
        """
        return self._measured.document_rows.documents()

    @cached_property
    def tokens(self) -> pd.DataFrame:
        """Each token that occurs, commonest first: tokenizer, id, token, text, count."""
        measured = self._measured
        return pd.concat(map(measured.commonest, measured.tokenizers), ignore_index=True)

    @cached_property
    def lost(self) -> pd.DataFrame:
        """Each lost character, commonest first: tokenizer, character, name, fate, count.

        `fate` is "unknown" or "dropped". `name` is Unicode's, or the code point if there is none.
        """
        measured = self._measured
        return pd.concat(map(measured.lost_characters, measured.tokenizers), ignore_index=True)

    def intervals(self, level: float = 0.95) -> pd.DataFrame:
        """Confidence intervals, with documents as the sample.

        The columns are group (missing for the whole corpus), tokenizer, measure, value, low and
        high. The measures are `fertility`, `chars_per_token`, `bytes_per_token`, `lost_rate`,
        `premium` for groups under a reference, and `relative_tokens`: a tokenizer's tokens over
        the first one's. The last two are paired. Under 10 documents the bounds are NaN.
        """
        if not isinstance(level, numbers.Real):
            raise TypeError(f"level is a number such as 0.95, not a {type(level).__name__}.")
        if not 0 < float(level) < 1:
            raise TokwidgetError(f"level lies between 0 and 1, such as 0.95, and is not {level}.")
        measured = self._measured
        found = [measured.intervals(name, float(level)) for name in measured.tokenizers]
        # By group, tokenizer and measure.
        figures = np.array([list(own.values()) for own in found]).transpose(2, 3, 0, 1)
        group, tokenizer, measure = np.indices(figures.shape[1:]).reshape(3, -1)
        labels = [None, *("(missing)" if label is None else label for label in measured.labels)]
        columns = {
            "group": pd.Series(np.fromiter(labels, object)[group], dtype=object),
            "tokenizer": pd.Index(measured.tokenizers)[tokenizer],
            "measure": pd.Index(found[0])[measure],
            **dict(zip(("value", "low", "high"), figures.reshape(3, -1), strict=True)),
        }
        table = pd.DataFrame(columns)
        return table[(group > 0) | (table["measure"] != "premium")].reset_index(drop=True)

    def typical_tokens(self, n: int = 20) -> pd.DataFrame:
        """For each group and tokenizer, the `n` tokens that most mark the group against the rest.

        The columns are group, tokenizer, id, text, count, rate (its share of the group's tokens),
        other_rate (of the rest's) and z: the log-odds ratio over its standard error, with the
        whole corpus as prior (Monroe, Colaresi and Quinn 2008).
        """
        measured, most = self._measured, _at_least_one(n, "n")
        if not measured.is_grouped:
            raise TokwidgetError(
                "typical_tokens compares groups, so give tw.stats by=, the column to group by. "
                "stats.tokens has the commonest tokens."
            )
        found = pd.concat(measured.typical(name, None, most) for name in measured.tokenizers)
        found = found.sort_values("number", kind="stable", ignore_index=True)
        labels = np.fromiter(measured.labels, object)[found["number"]]
        found.insert(0, "group", pd.Series(labels, dtype=object))
        return found.drop(columns=["token", "number"])

    def plot(self, measure: str = "fertility", *, ax: "Axes | None" = None) -> "Axes":
        """One measure of `intervals` by group and tokenizer, with 95% intervals. Needs matplotlib.

        A hollow marker stands for a tokenizer that loses text there. `ax.figure.savefig` saves it.
        """
        return plot_measure(self._measured, measure, ax)

    def length_limits(
        self, limits: Iterable[int] | int, *, batch_size: int | None = None
    ) -> pd.DataFrame:
        """What each `max_length` would cut and pad, indexed by (tokenizer, limit).

        `cut_rate` is the share of documents longer than the limit, `cut_token_rate` the share of
        tokens beyond it, and `padding_rate` the share of padding in rows of that length. With
        `batch_size`, it is the share to expect in shuffled batches, each padded to its longest. For
        conversations, `assistant_cut_rate` is the share of assistant tokens that are cut, and
        `no_assistant_rate` the share of conversations that are left with none.
        """
        measured = self._measured
        given = limits if isinstance(limits, Iterable) else [limits]
        checked = list(dict.fromkeys(map(_as_limit, given)))
        size = None if batch_size is None else _at_least_one(batch_size, "batch_size")
        rows = [
            {rate: float(ratio(*counts)) for rate, counts in measured.cut(name, limit).items()}
            | {"padding_rate": padding}
            for name in measured.tokenizers
            for limit, padding in zip(
                checked, measured.padding_rates(name, checked, size), strict=True
            )
        ]
        index = pd.MultiIndex.from_product(
            [list(measured.tokenizers), checked], names=["tokenizer", "limit"]
        )
        columns = ["cut_rate", "cut_token_rate", "padding_rate"]
        columns += ["assistant_cut_rate", "no_assistant_rate"] if measured.chats else []
        return pd.DataFrame(rows, index, columns, float)

    def __repr__(self) -> str:
        shown = ["documents", "tokens", "fertility", "chars_per_token", "lost_rate", "length_p95"]
        if self._measured.chats:
            shown[2:4] = ["assistant_tokens", "overhead_tokens", "failed"]
        return "\n".join([*self.notes, self.summary[shown].to_string()])


def _as_limit(value: Any) -> int:
    if not isinstance(value, SupportsIndex):
        raise TypeError(
            f"A length limit is an int, not a {type(value).__name__}. "
            "Round a percentile such as length_p95 up with math.ceil."
        )
    return _at_least_one(value, "A length limit")


def _at_least_one(value: Any, argument: str) -> int:
    if (number := whole_number(value, argument)) < 1:
        raise TokwidgetError(f"{argument} is at least 1, not {number}.")
    return number


def measurements(stats: Stats) -> Measurements:
    """A function, so that the data behind the tables stays off the public class."""
    return stats._measured  # noqa: SLF001
