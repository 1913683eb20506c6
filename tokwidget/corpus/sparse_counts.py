"""Sparse counts by (group, value): memory follows what occurs, not groups times vocabulary."""

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.kernels.counting import EMPTY, add_counts, count_by_group
from tokwidget.kernels.memory import Ints
from tokwidget.pipeline.bulk.word_cache import WordLists

Integers = NDArray[np.int64]

_per_thread = threading.local()


class Counts(NamedTuple):
    """A key has the group in its high 32 bits and the value in its low 32."""

    keys: Integers
    counts: Integers

    @property
    def groups(self) -> Integers:
        return self.keys >> 32

    @property
    def values(self) -> NDArray[Any]:
        return self.keys & 0xFFFFFFFF

    def sorted(self) -> "Counts":
        """By group, then value. Sums of floats then do not depend on the batches."""
        order = np.argsort(self.keys)
        return Counts(self.keys[order], self.counts[order])

    def pooled(self) -> "Counts":
        """Sorted, with all groups as group 0."""
        counter = Counter()
        counter.add(Counts(self.values, self.counts), np.zeros(1, np.int64))
        return counter.counts().sorted()

    def sums(self, groups: int, weights: NDArray | int = 1) -> Integers:
        """Per group, the sum of count times weight."""
        totals = np.zeros(groups, np.int64)
        np.add.at(totals, self.groups, self.counts * weights)
        return totals


def counts_by_group(values: Ints, first: Ints, groups: Ints, limit: int) -> Counts:
    """Document d is in groups[d], and has values[first[d]:first[d + 1]], all below `limit`."""
    order = np.argsort(groups, kind="stable")
    documents = Counts(groups[order].astype(np.int64) << 32 | order, np.ones(len(order), np.int64))
    return _count(values, first, documents, len(values), limit)


def expanded_counts(words: Counts, lists: WordLists, size: int, limit: int) -> Counts:
    """From counts of words, listed group by group, to counts of the values in their lists.

    `size` is the sum of the counts that result, or more.
    """
    return _count(lists.values, lists.first, words, size, limit)


def _count(values: Ints, first: Ints, items: Counts, size: int, limit: int) -> Counts:
    # Zeros that this thread reuses. Only the pages that a count touches take memory.
    if len(getattr(_per_thread, "scratch", ())) <= limit:
        _per_thread.scratch = np.zeros(2 * limit + 1, np.int32)
    keys, counts = np.empty((2, size + 1), np.int64)
    size = count_by_group(values, first, *items, _per_thread.scratch, keys, counts)
    return Counts(keys[:size].copy(), counts[:size].copy())


class Counter:
    def __init__(self) -> None:
        self._table = np.full((1, 2), EMPTY, np.int64)
        self._size = 0

    def add(self, counts: Counts, regroup: Integers) -> None:
        """Add `counts`, whose group g is regroup[g] here. A key may repeat."""
        needed = (self._size + len(counts.keys)) * 4 // 3 + 1
        if needed > len(self._table):
            held = self.counts()
            self._table = np.full((1 << needed.bit_length(), 2), EMPTY, np.int64)
            add_counts(self._table, *held, np.arange(held.groups.max(initial=0) + 1))
        self._size += add_counts(self._table, *counts, regroup)

    def counts(self) -> Counts:
        keys, counts = self._table.T
        used = keys != EMPTY
        return Counts(keys[used], counts[used])
