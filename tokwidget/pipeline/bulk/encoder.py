"""Runs the stages over many documents when only ids are wanted, and each distinct word once."""

import contextlib
from collections.abc import Callable, Iterator

import numpy as np

from tokwidget.kernels.memory import Flags, Ints
from tokwidget.kernels.tokens import Tokens
from tokwidget.pipeline.bulk.word_cache import WordCache
from tokwidget.pipeline.models import Model
from tokwidget.pipeline.steps import char_maps
from tokwidget.pipeline.steps.pre_tokenizers import SplitMatches, SplitWords
from tokwidget.pipeline.steps.stages import Stage
from tokwidget.pipeline.text.batch import Batch
from tokwidget.pipeline.text.block import Block, Step


class BulkEncoder:
    def __init__(
        self, stages: list[Stage], model: Model, run_model: Callable[[Block], Tokens]
    ) -> None:
        self._run_model = run_model
        steps = [step for stage in stages for step in stage.steps]
        boundary = _first_word_step(steps, stages)
        self._text_steps, self._word_steps = steps[:boundary], steps[boundary:]
        if not any(step.splits for step in steps) and (cuts := model.safe_cuts()):
            self._text_steps, self._word_steps = [*steps, SplitMatches(cuts)], []
        self._needs_alignment = any(
            step.needs_openings and any(earlier.rewrites for earlier in steps[:k])
            for k, step in enumerate(steps)
        )
        self._idle_caches: list[WordCache] = []

    def count(self, batch: Batch) -> Ints:
        block = self._cut(batch, watch=False)
        with self._cache() as cache:
            counts = np.diff(cache.tokens_before(cache.number(block), block.first))
        if block.added:
            counts += np.bincount(block.added.documents, minlength=len(counts)).astype(np.int32)
        return counts

    def encode(self, batch: Batch, *, watch: bool = False) -> tuple[Ints, Ints, Flags | None]:
        """The ids, each document's first, and with `watch` those that may have lost text."""
        block = self._cut(batch, watch)
        with self._cache() as cache:
            numbers = cache.number(block)
            first = cache.tokens_before(numbers, block.first)
            ids = cache.ids(numbers, int(first[-1]))
            if added := block.added:
                ids = np.insert(ids, cache.tokens_before(numbers, added.positions), added.ids)
                first += np.searchsorted(added.documents, np.arange(len(first))).astype(np.int32)
        return ids, first, block.lossy

    def _cut(self, batch: Batch, watch: bool) -> Block:
        block = Block(batch, watch=watch, align=self._needs_alignment)
        for step in self._text_steps:
            step(block)
        return block

    def _encode_words(self, words: Batch) -> tuple[Ints, Ints, Flags]:
        block = Block(words, watch=True)
        for step in self._word_steps:
            step(block)
        tokens = self._run_model(block)
        assert block.lossy is not None
        return tokens.ids, tokens.first[block.first], block.lossy

    @contextlib.contextmanager
    def _cache(self) -> Iterator[WordCache]:
        """Lends a cache. After an error it may be half updated, and is not taken back."""
        try:
            cache = self._idle_caches.pop()
        except IndexError:
            cache = WordCache(self._encode_words)
        yield cache
        if not cache.is_oversized:
            self._idle_caches.append(cache)


def _first_word_step(steps: list[Step], stages: list[Stage]) -> int:
    """Where the cache sits. The steps after it see each distinct word once.

    Any pre-tokenizing step may go there, since it looks at one piece only, unless it asks whether
    that piece opens the document. The earliest place where pieces are as short as words is best.
    """
    places = [k + 1 for k, step in enumerate(steps) if isinstance(step, SplitWords)][:1]
    places = places or [k + 1 for k, step in enumerate(steps) if step.splits][-1:]
    if not places:
        spells_bytes = stages[-1].role == "pre_tokenizer" and steps[-1:] == [
            char_maps.spell_bytes()
        ]
        places = [len(steps) - spells_bytes]
    return max(places + [k + 1 for k, step in enumerate(steps) if step.needs_openings])
