"""One model's ids for the words of a table, by their numbers."""

import numpy as np
from numpy.typing import NDArray

from tokwidget.kernels import word_cache as kernels
from tokwidget.kernels.memory import Flags, Ints
from tokwidget.kernels.tokens import Tokens
from tokwidget.pipeline.text.block import Block


class WordIds:
    def __init__(self) -> None:
        self._size = 0
        self._ids = np.empty(4, np.int32)
        self._id_first, self._piece_first = np.zeros(1, np.int32), np.zeros(1, np.int32)
        self._lossy = np.empty(0, np.bool_)

    def __len__(self) -> int:
        return self._size

    def extend(self, words: Block, tokens: Tokens) -> None:
        """Takes the next words: each a document of the block, which the model has encoded."""
        assert words.lossy is not None
        size, used = self._size, int(self._id_first[self._size])
        pieces = self._piece_first[size] + np.cumsum(words.filled_pieces())
        self._ids = _written(self._ids, used, tokens.ids)
        self._id_first = _written(self._id_first, size, tokens.first[words.first] + used)
        self._piece_first = _written(self._piece_first, size + 1, pieces)
        self._lossy = _written(self._lossy, size, words.lossy)
        self._size += len(words.lossy)

    def tokens_before(self, numbers: Ints, places: Ints) -> Ints:
        return _total_before(numbers, self._id_first, places)

    def pieces_before(self, numbers: Ints, places: Ints) -> Ints:
        return _total_before(numbers, self._piece_first, places)

    def ids(self, numbers: Ints, total: int) -> Ints:
        ids = np.empty(total + 4, np.int32)
        kernels.gather_ids(numbers, self._id_first, self._ids, ids)
        return ids[:total]

    def flag_losses(self, numbers: Ints, first: Ints, documents: Flags) -> None:
        kernels.flag_documents(numbers, self._lossy, first, documents)


def _total_before(numbers: Ints, running: Ints, places: Ints) -> Ints:
    before = np.empty(len(places), np.int32)
    kernels.count_tokens(numbers, running, places, before)
    return before


def _written(array: NDArray, at: int, values: NDArray) -> NDArray:
    """The array, or a larger copy, with the values from `at` on and four entries to spare."""
    end = at + len(values)
    if end + 4 > len(array):
        kept, array = array[:at], np.empty(2 * end + 4, array.dtype)
        array[:at] = kept
    array[at:end] = values
    return array
