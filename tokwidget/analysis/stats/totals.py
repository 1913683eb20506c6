"""The one sum that threads, streamed files and Dask partitions share."""

from collections.abc import Hashable

import numpy as np

from tokwidget.analysis.stats.counter import Counter, Integers
from tokwidget.analysis.stats.part import SIZES, Part, Usage
from tokwidget.analysis.stats.worst import Worst


class Totals:
    """Parts are added in corpus order; groups are numbered as they first appear."""

    def __init__(self, tokenizers: int) -> None:
        self.rows = 0
        self.worst = Worst(tokenizers)
        self._groups: dict[Hashable, int] = {}
        self._sizes = np.zeros((len(SIZES), 0), np.int64)
        self._counters = [[Counter() for _ in Usage._fields] for _ in range(tokenizers)]

    def add(self, part: Part) -> None:
        regroup = self._numbered(part.labels)
        np.add.at(self._sizes.T, regroup, part.sizes.T)
        for counters, usage in zip(self._counters, part.usages, strict=True):
            for counter, counts in zip(counters, usage, strict=True):
                counter.add(counts, regroup)
        self.worst.add(part.documents, self.rows, regroup)
        self.rows += part.rows

    def _numbered(self, labels: list[Hashable]) -> Integers:
        groups = self._groups
        numbers = [groups.setdefault(label, len(groups)) for label in labels]
        if len(groups) > self._sizes.shape[1]:
            self._sizes = np.pad(self._sizes, ((0, 0), (0, len(groups))))
        return np.array(numbers, np.int64)

    def as_part(self) -> Part:
        usages = [Usage(*(counter.counts() for counter in counters)) for counters in self._counters]
        sizes = self._sizes[:, : len(self._groups)]
        return Part(self.rows, list(self._groups), sizes, usages, self.worst.documents())
