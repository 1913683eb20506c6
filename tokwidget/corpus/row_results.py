"""Results by row, from a function of one batch: as a frame, as Dask's lazy frame, or in files.

>>> def sizes(batch):
...     return BatchRows(pd.DataFrame({"bytes": np.diff(batch.texts.offsets)}))
>>> corpus = pd.Series({"a": "one", "b": "three"})
>>> meta = pd.DataFrame({"bytes": np.empty(0, np.int32)})
>>> map_rows(corpus, ReadOptions(), sizes, meta).frame["bytes"].to_dict()
{'a': 3, 'b': 5}
"""

from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tokwidget.corpus.batches import CorpusBatch
from tokwidget.corpus.passes import (
    Job,
    PassResult,
    Place,
    RunningTotal,
    is_lazy,
    open_lazy,
    pass_locally,
)
from tokwidget.corpus.reading import ReadOptions, warn
from tokwidget.corpus.sources import Corpus, open_corpus
from tokwidget.findings import Tally


class BatchRows(NamedTuple):
    """A frame's index, and where a finding was, are numbers of documents in the batch.

    So a document may have one row, as with the default index, or several, or none.
    """

    frame: pd.DataFrame
    findings: Tally[int] | None = None


class MappedRows(NamedTuple):
    frame: Any
    # By the number of the document in the corpus. A lazy frame has none.
    findings: Tally[int]
    # How many documents were read. None for a lazy frame.
    documents: int | None
    # For a lazy frame, whether its corpus holds conversations, if it has rows to tell by.
    is_chat: bool | None = None


def map_rows(
    corpus: Any,
    options: ReadOptions,
    measure: Callable[[CorpusBatch], BatchRows],
    meta: pd.DataFrame,
    *,
    title: str | None = "Counting tokens",
    label_column: str | None = None,
    slow_batch_bytes: int | None = None,
    after: PassResult | None = None,
) -> MappedRows:
    """The batches' rows end to end, under the corpus's own labels. Lazy for a Dask corpus.

    Args:
        meta: The result for no documents, whose columns and dtypes Dask goes by.
        title: Of the progress bar. None for no bar.
        label_column: Puts the labels in a first column of this name, and numbers the rows. Where
            each file is one document, the labels are then the files' names.
        slow_batch_bytes: As in `Job`.
        after: An earlier pass over the same Dask corpus, which has counted its rows and warned.
            Its `measure` must itself say which column a document is from.
    """
    job = Job(measure, partial(_JoinedRows, meta), slow_batch_bytes)
    if is_lazy(corpus):
        lazy = open_lazy(corpus, options)
        warn([] if after else lazy.reader.log.warnings)
        columns = [] if after else lazy.reader.log.column_groups or []
        take = partial(_partition_rows, label_column, columns)
        frame = lazy.lazy_frame(
            partial(_partition_frame, job, take),
            take(job.start(), lazy.index),
            after.partition_rows if after else None,
        )
        selection = lazy.reader.selection
        return MappedRows(frame, Tally(), None, selection.is_chat if selection else None)
    passed = pass_locally(open_corpus(corpus, options), job, title)
    warn(passed.log.warnings)
    labels = passed.document_index(options)
    if passed.files and label_column:
        labels = pd.Index(passed.files)
    frame = passed.total.labelled(
        pd.RangeIndex(passed.rows) if labels is None else labels, label_column
    )
    return MappedRows(frame, passed.total.findings, passed.rows)


class _JoinedRows:
    def __init__(self, meta: pd.DataFrame) -> None:
        self._meta = meta
        self._frames: list[pd.DataFrame] = []
        self._documents = [np.empty(0, np.int64)]
        self.findings: Tally[int] = Tally()

    def add(self, rows: BatchRows, place: Place) -> None:
        if len(rows.frame):
            self._frames.append(rows.frame)
            self._documents.append(np.asarray(rows.frame.index) + place.first_row)
        for first, where, times in rows.findings or ():
            self.findings.add(first, where + place.first_row, times)

    def as_subtotal(self) -> BatchRows:
        frame = pd.concat(self._frames or [self._meta], ignore_index=True)
        frame.index = self.documents
        return BatchRows(frame, self.findings)

    @property
    def documents(self) -> pd.Index:
        """The number of each row's document."""
        return pd.Index(np.concatenate(self._documents), copy=False)

    def labelled(self, labels: pd.Index, column: str | None) -> pd.DataFrame:
        frame = self.as_subtotal().frame
        if not frame.index.equals(pd.RangeIndex(len(labels))):
            labels = labels.take(np.asarray(frame.index))
        if column is None:
            frame.index = labels
        else:
            frame.index = pd.RangeIndex(len(frame))
            frame.insert(0, column, labels.to_flat_index())
        return frame


def _partition_frame(job: Job[_JoinedRows], take: Callable, partition: Corpus, first: int) -> Any:
    passed = pass_locally(partition, job, None)
    return take(passed.total, _partition_index(passed, first))


def _partition_rows(
    label_column: str | None,
    columns: list[Hashable],
    frames: _JoinedRows,
    labels: pd.Index,
) -> pd.DataFrame:
    """With several `columns`, a column stands in for the level that Dask's index cannot have."""
    frame = frames.labelled(labels, label_column)
    if columns:
        names = pd.array(list(map(str, columns)), "string")
        frame.insert(
            1 if label_column else 0, "column", names[np.asarray(frames.documents) % len(columns)]
        )
    return frame


def _partition_index(passed: PassResult, first: int) -> pd.Index:
    if passed.index is None:
        return pd.RangeIndex(first, first + passed.rows)
    # Dask has no MultiIndex, so with several columns a row's label repeats.
    return passed.index.repeat(passed.rows // max(len(passed.index), 1))


# From the number of a Dask partition, or None, to a total that writes what is added to it.
OpenSink = Callable[[int | None], AbstractContextManager[RunningTotal]]


def write_rows(
    corpus: Any,
    options: ReadOptions,
    measure: Callable[[CorpusBatch], Any],
    open_sink: OpenSink,
    title: str,
) -> list[Any]:
    """Streams the batches' results into one sink, or into one for each partition of a Dask corpus.

    Gives each sink's `as_subtotal()`, which is called once the sink is closed.
    """
    if is_lazy(corpus):
        lazy = open_lazy(corpus, options)
        warn(lazy.reader.log.warnings)
        runs = lazy.computed(partial(_written, measure, open_sink, None), _chained, title)
        return _chained(*runs)
    opened = open_corpus(corpus, options)
    written = _written(measure, open_sink, title, opened, None)
    warn(opened.log.warnings)
    return written


def _written(
    measure: Callable, open_sink: OpenSink, title: str | None, corpus: Corpus, number: int | None
) -> list[Any]:
    with open_sink(number) as sink:
        pass_locally(corpus, Job(measure, lambda: sink), title)
    return [sink.as_subtotal()]


def _chained(*runs: list[Any]) -> list[Any]:
    return [item for run in runs for item in run]
