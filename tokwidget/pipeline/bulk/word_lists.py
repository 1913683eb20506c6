"""What one tokenizer makes of the words of a table, such as their ids, by their numbers."""

import numpy as np

from tokwidget.kernels import word_lists as kernels
from tokwidget.kernels.memory import Flags, Ints
from tokwidget.kernels.word_lists import ROW_SIZE, SPARE_VALUES


class WordLists:
    """A list of integers for each word. Other threads may read while one extends it."""

    def __init__(self, values: Ints, first: Ints) -> None:
        """Word n has `values[first[n]:first[n + 1]]`."""
        self.values, self.first = _written(values[:0], 0, values), first
        self._size = len(first) - 1

    @classmethod
    def of_rows(cls, *columns: Ints | Flags) -> "WordLists":
        """Each word's list is its row of these figures, of which there are `ROW_SIZE` at most."""
        rows = np.zeros((len(columns[0]), ROW_SIZE), np.int32)
        for number, column in enumerate(columns):
            rows[:, number] = column
        return cls(rows.ravel(), np.arange(0, rows.size + 1, ROW_SIZE, dtype=np.int32))

    def extend(self, later: "WordLists") -> None:
        used = int(self.first[self._size])
        self.values = _written(self.values, used, later.values[: later.first[-1]])
        self.first = _written(self.first, self._size + 1, later.first[1:] + used)
        self._size += len(later.first) - 1

    def count_before(self, numbers: Ints, places: Ints) -> Ints:
        """How many values the words `numbers[:place]` have, for each of the ascending places."""
        before = np.empty(len(places), np.int32)
        kernels.count_values(numbers, self.first, places, before)
        return before

    def join(self, numbers: Ints, bounds: Ints) -> tuple[Ints, Ints]:
        """The words' lists end to end, and where each of the `bounds` among the words falls."""
        first = self.count_before(numbers, bounds)
        joined = np.empty(first[-1] + SPARE_VALUES, np.int32)
        kernels.join_values(numbers, self.first, self.values, joined)
        return joined[: first[-1]], first

    def sum_rows(self, numbers: Ints, bounds: Ints) -> Ints:
        """For each figure of `of_rows`, its sums over the words between each two `bounds`."""
        sums = np.empty((len(bounds) - 1, ROW_SIZE), np.int32)
        kernels.sum_rows(numbers, self.values, bounds, sums.ravel())
        return sums.T


def _written(array: Ints, at: int, values: Ints) -> Ints:
    """The array, or a larger copy, with the values from `at` on and some entries to spare."""
    end = at + len(values)
    if end + SPARE_VALUES > len(array):
        kept, array = array[:at], np.empty(end + 2 * at + SPARE_VALUES, np.int32)
        array[:at] = kept
    array[at:end] = values
    return array
