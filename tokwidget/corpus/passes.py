"""One pass over any corpus: each batch is measured into a subtotal, and those are added up."""

from collections.abc import Callable, Hashable
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tokwidget.corpus.batches import CorpusBatch
from tokwidget.corpus.progress import ProgressBar
from tokwidget.corpus.reading import ReadingLog, ReadOptions, warn
from tokwidget.corpus.sources import Corpus, open_corpus
from tokwidget.pipeline.bulk.threads import ordered_map

if TYPE_CHECKING:
    from tokwidget.corpus.dask_corpus import DaskCorpus


class Place(NamedTuple):
    """Where a subtotal belongs: its row r is `first_row + r`, and its group g is `groups[g]`."""

    first_row: int
    groups: NDArray[np.int64]
    group_count: int
    # The index of the whole corpus or partition, if it has one.
    labels: pd.Index | None = None


class RunningTotal(Protocol):
    def add(self, subtotal: Any, place: Place, /) -> None:
        """Called on one thread, in corpus order."""

    def as_subtotal(self) -> Any:
        """All that was added as one picklable subtotal, which a Dask worker sends back."""


SomeTotal = TypeVar("SomeTotal", bound=RunningTotal)


class Job(NamedTuple, Generic[SomeTotal]):
    """How to measure a batch, and how to make an empty total."""

    measure: Callable[[CorpusBatch], Any]
    start: Callable[[], SomeTotal]
    # For slow work: batches of about this size are measured one at a time, on the caller's thread.
    slow_batch_bytes: int | None = None


class Measured(NamedTuple):
    """The subtotal of a batch or of some partitions, with their size and their groups' labels."""

    subtotal: Any
    rows: int
    labels: list[Hashable]
    log: ReadingLog | None = None


# A subtotal, and the rows in each of the partitions that it covers.
_Partitions = tuple[Measured, list[int]]


class PassResult(Generic[SomeTotal]):
    """The outcome of a pass. Groups are numbered as they first appear."""

    def __init__(self, total: SomeTotal) -> None:
        self.total = total
        self.rows = 0
        self.log = ReadingLog()
        # The corpus's own index, if it has one and is in memory.
        self.index: pd.Index | None = None
        # The files' names, if each file is one document.
        self.files: list[str] | None = None
        # The rows in each partition of a Dask collection.
        self.partition_rows: list[int] = []
        self._groups: dict[Hashable, int] = {}

    @property
    def labels(self) -> list[Hashable]:
        return list(self._groups)

    @property
    def notes(self) -> list[str]:
        return self.log.notes

    def document_index(self, options: ReadOptions) -> pd.Index | None:
        """The corpus's own index, with a level for the columns if a row has several documents."""
        if not (columns := self.log.column_groups or options.column_groups):
            return self.index
        rows = pd.RangeIndex(self.rows // len(columns)) if self.index is None else self.index
        levels = [rows.to_flat_index(), pd.Index(columns, tupleize_cols=False)]
        return pd.MultiIndex.from_product(levels, names=[rows.name, "column"])

    def add(self, measured: Measured) -> None:
        groups = self._groups
        numbers = [groups.setdefault(label, len(groups)) for label in measured.labels]
        self.total.add(
            measured.subtotal,
            Place(self.rows, np.array(numbers, np.int64), len(groups), self.index),
        )
        self.rows += measured.rows
        if measured.log:
            self.log.update(measured.log)

    def as_measured(self) -> Measured:
        return Measured(self.total.as_subtotal(), self.rows, self.labels, self.log)


def run_pass(
    corpus: Any,
    options: ReadOptions,
    measure: Callable[[CorpusBatch], Any],
    start: Callable[[], SomeTotal],
    *,
    title: str = "Counting tokens",
    progress: bool = True,
) -> PassResult[SomeTotal]:
    """Measures each batch into a subtotal, and adds those in order to the total from `start()`.

    `measure` runs on threads or on Dask's workers, which get both functions by cloudpickle.
    """
    job, shown = Job(measure, start), title if progress else None
    if is_lazy(corpus):
        passed = _pass_on_cluster(open_lazy(corpus, options), job, shown)
    else:
        passed = pass_locally(open_corpus(corpus, options), job, shown)
    warn(passed.log.warnings)
    return passed


def is_lazy(corpus: Any) -> bool:
    return hasattr(corpus, "__dask_graph__")


def open_lazy(collection: Any, options: ReadOptions) -> "DaskCorpus":
    # Dask is an extra.
    from tokwidget.corpus.dask_corpus import DaskCorpus

    return DaskCorpus(collection, options)


def pass_locally(corpus: Corpus, job: Job[SomeTotal], title: str | None) -> PassResult[SomeTotal]:
    bar = ProgressBar(title, corpus.total, corpus.unit)

    def measure(batch: CorpusBatch) -> tuple[Measured, float]:
        return Measured(job.measure(batch), len(batch.texts), batch.labels), batch.progress

    def measure_slowly(batch: CorpusBatch) -> tuple[Measured, float]:
        start = bar.done

        def report(share: float) -> None:
            bar.update(start + share * batch.progress - bar.done)

        measured, advance = measure(batch._replace(report=report))
        return measured, start + advance - bar.done

    passed = PassResult(job.start())
    passed.index, passed.files, passed.log = corpus.index, corpus.files, corpus.log
    if job.slow_batch_bytes:
        results = (measure_slowly(batch) for batch in corpus.batches(job.slow_batch_bytes))
    else:
        # A batch with few new words waits in the word cache for an earlier one with many.
        results = ordered_map(measure, corpus.batches(), spare_threads=1)  # type: ignore[assignment]
    # A traceback would keep the generator, and so its threads, alive.
    with bar, closing(results):
        for measured, advance in results:
            passed.add(measured)
            bar.update(advance)
    return passed


def _pass_on_cluster(
    corpus: "DaskCorpus", job: Job[SomeTotal], title: str | None
) -> PassResult[SomeTotal]:
    passed = PassResult(job.start())
    passed.log.update(corpus.reader.log)
    for measured, rows in corpus.computed(partial(_measured, job), partial(_added, job), title):
        passed.add(measured)
        passed.partition_rows += rows
    return passed


def _measured(job: Job, partition: Corpus, _: int) -> _Partitions:
    passed = pass_locally(partition, job, None)
    return passed.as_measured(), [passed.rows]


def _added(job: Job, *results: _Partitions) -> _Partitions:
    passed = PassResult(job.start())
    for measured, _ in results:
        passed.add(measured)
    return passed.as_measured(), [count for _, rows in results for count in rows]
