"""A bounded memory of words and their ids. One thread uses a cache at a time."""

import contextlib
from collections.abc import Iterator

from tokwidget.pipeline.bulk.word_ids import WordIds
from tokwidget.pipeline.bulk.word_table import WordTable

_MOST_WORDS = 2**18
_BYTES_PER_WORD = 16


class WordCaches:
    def __init__(self) -> None:
        self._idle: list[tuple[WordTable, WordIds]] = []

    @contextlib.contextmanager
    def lend(self) -> Iterator[tuple[WordTable, WordIds]]:
        """A cache is not taken back when it is full, nor after an error, which may spoil it."""
        try:
            table, known = self._idle.pop()
        except IndexError:
            table, known = WordTable(), WordIds()
        yield table, known
        if max(len(table), len(table.words().text) // _BYTES_PER_WORD) <= _MOST_WORDS * 3 // 4:
            self._idle.append((table, known))
