"""Distinct words by number, and what is known about each, such as its ids.

Only the words that are new to the cache are computed. Here each gets the list of its bytes:

>>> def spell(new, marks):
...     print([new.document(word) for word in range(len(new))])
...     return WordLists(new.text.astype(np.int32), new.offsets)
>>> cache = WordCache()
>>> numbers, lists = cache.look_up(PreTokenized(Batch.from_strings(["to", "be", "to"])), spell)
['to', 'be']
>>> numbers, lists = cache.look_up(PreTokenized(Batch.from_strings(["or", "be"])), spell)
['or']
>>> numbers.tolist(), bytes(lists.join(numbers)[0].tolist())
([2, 1], b'orbe')
"""

import os
import threading
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from tokwidget.kernels import word_table as kernels
from tokwidget.kernels.memory import Bytes, Flags, Ints
from tokwidget.kernels.word_table import SPARE_VALUES
from tokwidget.pipeline.tables import aligned_rows, padded, spare_room
from tokwidget.pipeline.text.batch import Batch
from tokwidget.pipeline.text.pre_tokenized import NO_INTS, PreTokenized, read_only

_FEWEST_SLOTS = 2**11
# A table grows this many times over while it is small, since each step enters every word again.
_LEAP, _LEAPS_END = 16, 2**19
_BYTES_PER_WORD = 32


class Search(NamedTuple):
    """The words that were looked for, their numbers, and which of them have none yet."""

    words: kernels.Spans
    numbers: Ints
    missing: Ints


class WordTable:
    """Numbers distinct words as they first occur, without a bound.

    While one thread adds words, others may only `find`.
    """

    def __init__(self) -> None:
        self._size = 0
        self._arrays = _empty_arrays(_FEWEST_SLOTS, 0)

    def __len__(self) -> int:
        return self._size

    @property
    def spelled_bytes(self) -> int:
        size = self._size
        return int(self._arrays.first[size])

    def number(self, text: Bytes, starts: Ints, ends: Ints) -> Ints:
        """The number of each word `text[starts[w]:ends[w]]`, which ascend. New ones count on."""
        search = self.find(text, starts, ends)
        self.add(search)
        return search.numbers

    def find(self, text: Bytes, starts: Ints, ends: Ints, marked: Ints = NO_INTS) -> Search:
        """The words at the ascending places `marked` are kept apart from others spelled alike."""
        if len(text) - ends[-1:].sum() < kernels.PADDING:
            text = padded(text, kernels.PADDING)
        checks, numbers, missing = (np.empty(len(starts), np.int32) for _ in range(3))
        words = kernels.Spans(read_only(text), starts, ends, checks)
        count = kernels.find_words(self._arrays, words, marked, numbers, missing)
        return Search(words, numbers, missing[:count])

    def add(self, search: Search) -> None:
        """Fills in the numbers that are missing."""
        words, numbers, missing = search
        while True:
            done, self._size = kernels.add_words(self._arrays, self._size, words, missing, numbers)
            if done == len(missing):
                return
            missing = missing[done:]
            self._grow(int(words.ends[missing[0]] - words.starts[missing[0]]))

    def words(self, start: int = 0) -> Batch:
        """The words from number `start` on."""
        bounds = self._arrays.first[start : self._size + 1]
        return Batch(self._arrays.spellings[bounds[0] : bounds[-1]], bounds - bounds[0])

    def marks(self, start: int = 0) -> Flags:
        return self._arrays.checks[start : self._size] & kernels.MARKED != 0

    def _grow(self, next_bytes: int) -> None:
        old, size, spelled = self._arrays, self._size, self.spelled_bytes
        slots = len(old.slots)
        if size == len(old.checks):
            slots = max(2 * slots, min(_LEAP * slots, _LEAPS_END))
        new = _empty_arrays(slots, 4 * spelled + next_bytes)
        new.spellings[:spelled] = old.spellings[:spelled]
        new.first[: size + 1], new.checks[:size] = old.first[: size + 1], old.checks[:size]
        kernels.fill_slots(new.slots, old.checks[:size])
        self._arrays = new


def _empty_arrays(slots: int, least_bytes: int) -> kernels.WordArrays:
    slots = max(slots, kernels.BUCKET)
    words = slots * 3 // 4
    first = np.empty(words + 1, np.int32)
    first[0] = 0
    return kernels.WordArrays(
        aligned_rows(slots // 4, np.int64).ravel(),
        spare_room(max(words * _BYTES_PER_WORD, least_bytes) + kernels.PADDING, np.uint8),
        first,
        np.empty(words, np.int32),
    )


# The sizes that an array grows to at first.
_LEAPS = (2**14, 10**6, 2**24)
# Rows are filled so many at a time, while they are in the CPU's cache.
_ROWS_IN_CACHE = 2**13


class WordLists:
    """A list of integers for each word. Other threads may read while one extends it."""

    def __init__(self, values: Ints, first: Ints) -> None:
        """Word n has `values[first[n]:first[n + 1]]`."""
        self.values, self.first = values, first
        self._size = len(first) - 1

    def extend(self, later: "WordLists") -> None:
        used = int(self.first[self._size])
        self.values = _written(self.values, used, later.values[: later.first[-1]])
        self.first = _written(self.first, self._size + 1, later.first[1:], used)
        self._size += len(later.first) - 1

    def filled(self, count: int) -> Flags:
        """Which of the first words have any value."""
        return np.diff(self.first[: count + 1]) > 0

    def count_before(self, numbers: Ints, places: Ints) -> Ints:
        """How many values the words `numbers[:place]` have, for each of the ascending places."""
        before = np.empty(len(places), np.int32)
        kernels.count_values(numbers, self.first, places, before)
        return before

    def join(self, numbers: Ints) -> tuple[Ints, Ints]:
        """The words' lists end to end, and where each starts, with the end of the last."""
        (size,) = self.count_before(numbers, np.array([len(numbers)], np.int32))
        joined, starts = (
            np.empty(size + SPARE_VALUES, np.int32),
            np.empty(len(numbers) + 1, np.int32),
        )
        kernels.join_values(numbers, self.first, self.values, joined, starts)
        return joined[:size], starts


class WordRows:
    """The same few figures for each word, none negative. One word's lie together in memory."""

    def __init__(self, *records: tuple[Ints | Flags, ...]) -> None:
        """Each record is a named tuple with a column for each of its figures."""
        self._kinds: list[Any] = [type(record) for record in records]
        columns = [column for record in records for column in record]
        # Figures are added two at a time, as the halves of an int64.
        self._pairs = (len(columns) + 1) // 2
        rows = np.zeros((len(columns[0]), 2 * self._pairs), np.int32)
        for start in range(0, len(rows), _ROWS_IN_CACHE):
            for number, column in enumerate(columns):
                rows[start : start + _ROWS_IN_CACHE, number] = column[
                    start : start + _ROWS_IN_CACHE
                ]
        self.values, self.used = rows.ravel(), rows.size

    def extend(self, later: "WordRows") -> None:
        self.values = _written(self.values, self.used, later.values[: later.used])
        self.used += later.used

    def sums(self, numbers: Ints, bounds: Ints) -> list[Any]:
        """Records like those given, with the sums over the words between each two `bounds`."""
        sums = np.zeros((len(bounds) - 1, self._pairs), np.int64)
        # Read first, since another thread may extend the values meanwhile.
        used = self.used
        rows = self.values[:used].view(np.int64)
        kernels.sum_rows(numbers, rows, self._pairs, bounds, sums.ravel())
        columns = iter(sums.view(np.int32).T)
        return [kind(*(next(columns) for _ in kind._fields)) for kind in self._kinds]


def _written(array: Ints, at: int, values: Ints, added: int = 0) -> Ints:
    """The array, or a larger copy, with `values + added` from `at` on."""
    end = at + len(values)
    if end > len(array):
        # Only the pages that are written take memory, so room to spare costs less than a copy.
        room = next(size for size in (*_LEAPS, 2 * end) if size >= 2 * end)
        kept, array = array[:at], spare_room(room, np.int32)
        array[:at] = kept
    np.add(values, added, out=array[at:end])
    return array


# `WordLists` or `WordRows`, or tuples of such to any depth.
Data = TypeVar("Data")
# Makes the data for a batch of new words, of which some may be marked.
Compute = Callable[[Batch, Flags], Data]

_MOST_WORDS = 2**19


class WordCache(Generic[Data]):
    """A bounded table with its data, which all threads share. When full it starts afresh.

    A thread finds most of its words without a lock. It adds the others to the table under a lock,
    and computes their data outside it, so that this is done once however many threads there are.
    """

    def __init__(self) -> None:
        self._contents: _Contents[Data] = _Contents()

    def look_up(
        self, words: PreTokenized, compute: Compute[Data], marked: Ints = NO_INTS
    ) -> tuple[Ints, Data]:
        """The number of each word, and the data that goes by those numbers."""
        while True:
            contents = self._usable_contents()
            search = contents.table.find(words.text, words.starts, words.ends, marked)
            if (data := contents.complete(search, compute)) is not None:
                # One huge document must not stay in memory until the next call.
                self._usable_contents()
                return search.numbers, data

    def _usable_contents(self) -> "_Contents[Data]":
        if not self._contents.is_usable:
            self._contents = _Contents()
        return self._contents


class _Contents(Generic[Data]):
    def __init__(self) -> None:
        self.table = WordTable()
        self._data: Data | None = None
        self._lock = threading.Lock()
        # Set once the data covers all the words now in the table, or never will.
        self._latest: threading.Event | None = None
        self._is_spoiled = False
        # In a forked process, the threads that were computing are gone.
        self._process = os.getpid()

    @property
    def is_usable(self) -> bool:
        size = max(len(self.table), self.table.spelled_bytes // _BYTES_PER_WORD)
        return size < _MOST_WORDS and not self._is_spoiled and self._process == os.getpid()

    def complete(self, search: Search, compute: Compute[Data]) -> Data | None:
        """Numbers the missing words and computes their data. None if the search must be redone."""
        finished = threading.Event()
        try:
            with self._lock:
                if not self.is_usable:
                    return None
                earlier, self._latest, start = self._latest, finished, len(self.table)
                self.table.add(search)
                words, marks = self.table.words(start), self.table.marks(start)
            new = compute(words, marks) if len(words) or not earlier else None
            if earlier:
                earlier.wait()
            if self._is_spoiled:
                return None
            if not earlier:
                self._data = new
            elif new is not None:
                _extend(self._data, new)
            return self._data
        except BaseException:
            self._is_spoiled = True
            raise
        finally:
            finished.set()


def _extend(data: Any, later: Any) -> None:
    if isinstance(data, tuple):
        for field, later_field in zip(data, later, strict=True):
            _extend(field, later_field)
    else:
        data.extend(later)
