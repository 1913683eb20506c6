"""The frames that have a row per document, under the corpus's labels. Lazy for a Dask corpus."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tokwidget.analysis.stats.document_table import SHOWN, DocumentTable
from tokwidget.analysis.stats.kept_documents import MEASURES, length_bin_ends
from tokwidget.analysis.stats.totals import Subtotal, Total
from tokwidget.corpus import BatchRows, CorpusBatch, PassResult, ReadOptions, is_lazy, map_rows
from tokwidget.tokenizer import Tokenizer, internals

# Makes a frame of a whole table, or of one batch's. Its index numbers the table's documents.
Make = Callable[[DocumentTable], pd.DataFrame]
Measure = Callable[[CorpusBatch], Subtotal]


class DocumentRows:
    """It holds none of the counts, so a view can keep it in place of the `Stats`."""

    def __init__(
        self,
        tokenizers: dict[str, Tokenizer],
        corpus: Any,
        options: ReadOptions,
        measure: Measure,
        passed: PassResult[Total],
        *,
        is_grouped: bool,
        add_special_tokens: bool,
    ) -> None:
        self.is_grouped, self.labels = is_grouped, passed.labels if is_grouped else []
        sizes = map(passed.total.sums, range(len(tokenizers)))
        has_gaps = [bool(np.any(size["missing"] + size["failed"])) for size in sizes]
        self._frames = _Frames(tokenizers, self.labels, has_gaps, add_special_tokens)
        self._lazy: Callable[..., Any] | None = None
        if is_lazy(corpus):
            self._lazy = partial(_lazy_frame, corpus, options, measure, passed)
        else:
            self._table, self._document_index = (
                passed.total.documents,
                passed.document_index(options),
            )

    def lengths(self) -> Any:
        return self._labelled(self._frames.lengths)

    def documents(self) -> Any:
        return self._labelled(self._frames.documents)

    def listed(
        self,
        tokenizer: int,
        kind: str,
        key: int | None,
        limit: int | None = None,
        kept: Sequence[int] = (),
    ) -> Any:
        """The rows of `documents` for a list of `Examples.listed`: worst first, unless lazy.

        "unanswered" needs `limit`. No figure tells which documents have a token or a character, so
        those lists are the positions in `kept`.
        """
        if kind in (*MEASURES, "bin", "unanswered"):
            return self._labelled(partial(self._frames.listed, tokenizer, kind, key, limit))
        rows = self._labelled(partial(self._frames.long_form, [tokenizer]))
        if not self._lazy:
            return rows.iloc[list(kept)]
        return rows[(rows["bytes"].notnull().astype("int64").cumsum() - 1).isin(list(kept))]

    def _labelled(self, make: Make) -> Any:
        if self._lazy:
            return self._lazy(make)
        assert self._table is not None
        frame, index = make(self._table), self._document_index
        if index is not None:
            is_whole = frame.index.equals(pd.RangeIndex(len(index)))
            frame.index = index if is_whole else index.take(np.asarray(frame.index))
        return frame


def _lazy_frame(
    corpus: Any, options: ReadOptions, measure: Measure, passed: PassResult, make: Make
) -> Any:
    numbers = {label: number for number, label in enumerate(passed.labels)}
    rows = partial(_batch_rows, measure, numbers, make)
    return map_rows(corpus, options, rows, make(DocumentTable()), after=passed).frame


def _batch_rows(
    measure: Measure, numbers: dict[Hashable, int], make: Make, batch: CorpusBatch
) -> BatchRows:
    table, own = DocumentTable(), measure(batch).documents
    assert own is not None
    table.extend(own, np.array([numbers.get(label, -1) for label in batch.labels]))
    return BatchRows(make(table))


class _Frames:
    """Each of its methods is a `Make`."""

    def __init__(
        self,
        tokenizers: dict[str, Tokenizer],
        labels: list[Hashable],
        has_gaps: list[bool],
        add_special_tokens: bool,
    ) -> None:
        pipelines = [internals(tok).pipeline for tok in tokenizers.values()]
        self._names, self._has_gaps, self._special = list(tokenizers), has_gaps, add_special_tokens
        self._post_processors = [pipeline.post_processor for pipeline in pipelines]
        self._is_loss_untold = np.array([not each.model.is_complete for each in pipelines])
        named = [label for label in labels if label is not None]
        self._group_type = pd.CategoricalDtype(pd.Index(named, tupleize_cols=False))
        # By group. The last is for a corpus without groups.
        is_named = np.array([label is not None for label in [*labels, None]])
        self._group_codes = _narrow(np.where(is_named, np.cumsum(is_named) - 1, -1))

    def lengths(self, table: DocumentTable) -> pd.DataFrame:
        columns: dict[str, Any] = {}
        for number, name in enumerate(self._names):
            columns[name] = self._lengths(number, table)
            if self._has_gaps[number]:
                is_missing = ~table.column("documents", number)
                columns[name] = pd.arrays.IntegerArray(columns[name], is_missing)
        return pd.DataFrame(columns, copy=False)

    def _lengths(self, tokenizer: int, table: DocumentTable) -> NDArray[np.int32]:
        tokens = table.column("tokens", tokenizer)
        return self._post_processors[tokenizer].lengths(tokens, self._special)

    def documents(self, table: DocumentTable) -> pd.DataFrame:
        tokenizers = range(len(self._names))
        rows = self.long_form(tokenizers, table)
        return rows[table.interleaved("documents", tokenizers)] if any(self._has_gaps) else rows

    def long_form(self, tokenizers: Sequence[int], table: DocumentTable) -> pd.DataFrame:
        """With the missing documents too."""
        numbers = np.tile(_narrow(np.array(tokenizers)), table.rows)
        groups = self._group_codes[table.groups()].repeat(len(tokenizers))
        columns: dict[str, Any] = {
            "tokenizer": pd.Categorical.from_codes(numbers, pd.Index(self._names), validate=False),
            "group": pd.Categorical.from_codes(groups, dtype=self._group_type, validate=False),
            **{name: table.interleaved(name, tokenizers) for name in SHOWN},
        }
        if self._is_loss_untold.any():
            columns["lost"] = pd.arrays.IntegerArray(columns["lost"], self._is_loss_untold[numbers])
        return pd.DataFrame(columns, pd.RangeIndex(table.rows).repeat(len(tokenizers)), copy=False)

    def listed(
        self, tokenizer: int, kind: str, key: int | None, limit: int | None, table: DocumentTable
    ) -> pd.DataFrame:
        column = partial(table.column, tokenizer=tokenizer)
        score: NDArray = self._lengths(tokenizer, table)
        is_listed = column("documents")
        if kind == "bin":
            is_listed &= np.searchsorted(length_bin_ends(), score) == key
        elif kind == "unanswered":
            score = -column("depth")
            is_listed &= column("depth") > min(limit or 0, np.iinfo(np.int32).max - 1)
        elif kind != "length":
            part, whole = map(
                column, ("lost", "visible") if kind == "loss" else ("tokens", "words")
            )
            score = part / np.maximum(whole, 1)
            is_listed &= (part if kind == "loss" else whole) > 0
        if kind in MEASURES and key is not None:
            is_listed &= table.groups() == key
        places = np.flatnonzero(is_listed)
        order = places[np.argsort(-score[places], kind="stable")]
        return self.long_form([tokenizer], table).iloc[order]


def _narrow(codes: NDArray) -> NDArray:
    return codes.astype(np.min_scalar_type(-int(codes.max()) - 2))
