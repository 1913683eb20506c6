"""Many documents' ids in three parts: a splitter, a table of words, and a model's ids for those."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tokwidget.kernels.memory import Flags, Ints
from tokwidget.kernels.tokens import Tokens
from tokwidget.pipeline.bulk.splitter import Splitter
from tokwidget.pipeline.bulk.word_cache import WordCaches
from tokwidget.pipeline.bulk.word_ids import WordIds
from tokwidget.pipeline.bulk.word_table import WordTable
from tokwidget.pipeline.models import Model
from tokwidget.pipeline.text.batch import Batch
from tokwidget.pipeline.text.block import Block


class Encoded(NamedTuple):
    ids: Ints
    # The rest go by document.
    first: Ints
    pieces: Ints
    lossy: Flags  # it may have lost text


class BulkEncoder:
    def __init__(
        self, splitter: Splitter, model: Model, run_model: Callable[[Block], Tokens]
    ) -> None:
        self.splitter = splitter
        self._model, self._run_model = model, run_model
        self._caches = WordCaches()

    def count(self, batch: Batch) -> Ints:
        block = self.splitter.split(batch)
        with self._caches.lend() as (table, known):
            numbers = self._number(block, table, known)
            return np.diff(known.tokens_before(numbers, block.first)) + block.added_counts()

    def encode(self, batch: Batch) -> tuple[Ints, Ints, Flags]:
        """The ids as users get them, each document's first, and those that may have lost text."""
        ids, first, _, lossy = self.watch(batch)
        return self._model.listed(ids), first, lossy

    def watch(self, batch: Batch) -> Encoded:
        block = self.splitter.split(batch, watch=True)
        assert block.lossy is not None
        with self._caches.lend() as (table, known):
            numbers = self._number(block, table, known)
            known.flag_losses(numbers, block.first, block.lossy)
            first = known.tokens_before(numbers, block.first)
            pieces = np.diff(known.pieces_before(numbers, block.first)) - block.extra_cuts
            ids = known.ids(numbers, int(first[-1]))
            if added := block.added:
                ids = np.insert(ids, known.tokens_before(numbers, added.positions), added.ids)
                first += np.searchsorted(added.documents, np.arange(len(first))).astype(np.int32)
        return Encoded(ids, first, pieces + block.added_counts(), block.lossy)

    def _number(self, block: Block, table: WordTable, known: WordIds) -> Ints:
        numbers = table.number(block.text, block.starts, block.ends)
        if len(known) < len(table):
            words = self.splitter.finish(table.words(len(known)))
            known.extend(words, self._run_model(words))
        return numbers
