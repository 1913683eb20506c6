"""Numbers distinct words as they first occur. It knows nothing of tokenizers."""

import numpy as np

from tokwidget.kernels import NO_ROOM
from tokwidget.kernels import word_cache as kernels
from tokwidget.kernels.memory import Bytes, Ints
from tokwidget.pipeline.tables import aligned_rows
from tokwidget.pipeline.text.batch import Batch
from tokwidget.pipeline.text.block import read_only

_FEWEST_WORDS = 2**10
_BYTES_PER_WORD = 16
_MASKS = np.tril(np.full((kernels.KEY_BYTES + 1, 32), 0xFF, np.uint8), -1).view(np.int64)


class WordTable:
    """It grows without a bound."""

    def __init__(self) -> None:
        self._size = 0
        self._arrays = _empty_arrays(_FEWEST_WORDS, 0)

    def __len__(self) -> int:
        return self._size

    def number(self, text: Bytes, starts: Ints, ends: Ints) -> Ints:
        """The number of each word `text[starts[w]:ends[w]]`. New words get the next numbers."""
        numbers, words = np.empty(len(starts), np.int32), (read_only(text), starts, ends)
        while (size := kernels.number_words(*words, self._arrays, self._size, numbers)) == NO_ROOM:
            self._grow(len(starts), len(text))
        self._size = size
        return numbers

    def words(self, start: int = 0) -> Batch:
        """The words from number `start` on."""
        bounds = self._arrays.first[start : self._size + 1]
        return Batch(self._arrays.spellings[bounds[0] : bounds[-1]], bounds - bounds[0])

    def _grow(self, coming_words: int, coming_bytes: int) -> None:
        old, room = self.words(), len(self._arrays.first) - 1
        expected = min(16 << coming_words.bit_length(), 2**17)
        self._arrays = _empty_arrays(max(2 * room, expected), len(old.text) + coming_bytes)
        # Entered in their old order, the words get their old numbers.
        self._size = 0
        self.number(old.text, old.offsets[:-1], old.offsets[1:])


def _empty_arrays(words: int, least_bytes: int) -> kernels.WordArrays:
    return kernels.WordArrays(
        aligned_rows(2 * words, np.int64).ravel(),
        np.empty(max(words * _BYTES_PER_WORD, least_bytes + 8), np.uint8),
        np.zeros(words + 1, np.int32),
        _MASKS.ravel(),
        np.empty(kernels.GROUP * 4, np.int64),
    )
