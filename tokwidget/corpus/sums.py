"""What a pass adds up: parts, which count from their own start, into a total of the corpus."""

from collections.abc import Callable, Hashable
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tokwidget.corpus.blocks import CorpusBlock
from tokwidget.corpus.log import ReadingLog


class Place(NamedTuple):
    """Where a part belongs: its row r is `first_row + r`, and its group g is `groups[g]`."""

    first_row: int
    groups: NDArray[np.int64]
    group_count: int


class Total(Protocol):
    def add(self, part: Any, place: Place, /) -> None:
        """Called on one thread, in corpus order."""

    def as_part(self) -> Any:
        """All that was added as one picklable part, which is how a Dask partition travels."""


SomeTotal = TypeVar("SomeTotal", bound=Total)


class Job(NamedTuple, Generic[SomeTotal]):
    measure: Callable[[CorpusBlock], Any]
    start: Callable[[], SomeTotal]


class Stretch(NamedTuple):
    """The part of a block or of some partitions, with what it takes to place it."""

    part: Any
    rows: int
    labels: list[Hashable]
    log: ReadingLog | None = None


class Passed(Generic[SomeTotal]):
    """The outcome of a pass. Groups are numbered as they first appear."""

    def __init__(self, total: SomeTotal) -> None:
        self.total = total
        self.rows = 0
        self.log = ReadingLog()
        # The corpus's own index, if it has one and is in memory.
        self.index: pd.Index | None = None
        # The rows in each partition of a Dask collection.
        self.partition_rows: list[int] = []
        self._groups: dict[Hashable, int] = {}

    @property
    def labels(self) -> list[Hashable]:
        return list(self._groups)

    @property
    def notes(self) -> list[str]:
        return self.log.notes

    def add(self, stretch: Stretch) -> None:
        groups = self._groups
        numbers = [groups.setdefault(label, len(groups)) for label in stretch.labels]
        self.total.add(stretch.part, Place(self.rows, np.array(numbers, np.int64), len(groups)))
        self.rows += stretch.rows
        if stretch.log:
            self.log.update(stretch.log)

    def as_stretch(self) -> Stretch:
        return Stretch(self.total.as_part(), self.rows, self.labels, self.log)
