"""A bounded memory of words and their ids. One thread uses a cache at a time."""

from collections.abc import Callable

import numpy as np

from tokwidget.kernels import NO_ROOM
from tokwidget.kernels import word_cache as kernels
from tokwidget.kernels.memory import Flags, Ints
from tokwidget.pipeline.bulk.threads import thread_count
from tokwidget.pipeline.tables import aligned_rows
from tokwidget.pipeline.text.batch import Batch
from tokwidget.pipeline.text.block import Block, read_only

# Gives the ids of a batch of words, each word's first, and whether it may have lost text.
EncodeWords = Callable[[Batch], tuple[Ints, Ints, Flags]]

_FEWEST_WORDS = 2**10
# Each of two threads gets this many. More threads share the same memory.
_MOST_WORDS = 2**18
_BYTES_PER_WORD = 16

_MASKS = np.tril(np.full((kernels.KEY_BYTES + 1, 32), 0xFF, np.uint8), -1).view(np.int64)


class WordCache:
    """Starts small and grows to a limit. When full it starts afresh, so it follows the text."""

    def __init__(self, encode_words: EncodeWords) -> None:
        self._encode_words = encode_words
        self._most_words = _MOST_WORDS >> max((thread_count() - 1).bit_length() - 1, 0)
        self._reset(_FEWEST_WORDS, 0)

    @property
    def is_oversized(self) -> bool:
        """One huge document made it outgrow the limit, so it should not be kept."""
        return len(self._table.spellings) > self._most_words * _BYTES_PER_WORD

    def number(self, block: Block) -> Ints:
        """Returns each piece's number in the cache, and encodes the words that are new."""
        numbers = np.empty(len(block.starts), np.int32)
        pieces = (block.text, block.starts, block.ends)
        while (
            known := kernels.number_words(*pieces, self._table, self._known, numbers)
        ) == NO_ROOM:
            self._make_room(block)
        if known > self._known:
            self._learn(known)
        if block.lossy is not None:
            kernels.flag_documents(numbers, self._lossy, block.first, block.lossy)
        return numbers

    def tokens_before(self, numbers: Ints, pieces: Ints) -> Ints:
        before = np.empty(len(pieces), np.int32)
        kernels.count_tokens(numbers, self._id_first, pieces, before)
        return before

    def ids(self, numbers: Ints, total: int) -> Ints:
        ids = np.empty(total + 4, np.int32)
        kernels.gather_ids(numbers, self._id_first, self._ids, ids)
        return ids[:total]

    def _reset(self, words: int, least_bytes: int) -> None:
        self._known = 0
        self._table = kernels.WordTable(
            aligned_rows(2 * words, np.int64).ravel(),
            np.empty(max(words * _BYTES_PER_WORD, least_bytes + 8), np.uint8),
            np.zeros(words + 1, np.int32),
            _MASKS.ravel(),
            np.empty(kernels.GROUP * 4, np.int64),
        )
        self._id_first = np.zeros(words + 1, np.int32)
        self._ids = np.empty(words * 4, np.int32)
        self._lossy = np.zeros(words, np.bool_)

    def _make_room(self, block: Block) -> None:
        words, known = len(self._lossy), self._known
        if known and words >= self._most_words:
            self._reset(words, len(block.text))
            return
        table, id_first, ids, lossy = self._table, self._id_first, self._ids, self._lossy
        bounds = table.first[: known + 1]
        wanted = min(16 << len(block.starts).bit_length(), self._most_words // 2)
        self._reset(max(2 * words, wanted), bounds[-1] + len(block.text))
        # Entered in their old order, the words get their old numbers.
        spellings, numbers = read_only(table.spellings), np.empty(known, np.int32)
        self._known = kernels.number_words(
            spellings, bounds[:-1], bounds[1:], self._table, 0, numbers
        )
        self._id_first[: known + 1], self._lossy[:known] = id_first[: known + 1], lossy[:known]
        self._ids = ids

    def _learn(self, known: int) -> None:
        old, bounds = self._known, self._table.first[self._known : known + 1]
        words = Batch(self._table.spellings[bounds[0] : bounds[-1]], bounds - bounds[0])
        ids, first, self._lossy[old:known] = self._encode_words(words)
        used = int(self._id_first[old])
        if used + len(ids) + 4 > len(self._ids):
            kept, self._ids = self._ids[:used], np.empty(2 * (used + len(ids)) + 4, np.int32)
            self._ids[:used] = kept
        self._ids[used : used + len(ids)] = ids
        self._id_first[old : known + 1] = first + used
        self._known = known
