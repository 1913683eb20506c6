"""Many documents' ids: they are split into words, which are numbered, and each is encoded once.

A large batch of prose is first split into chunks, and only those not seen before go that way.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tokwidget.kernels.memory import Flags, Ints
from tokwidget.kernels.tokens import Tokens
from tokwidget.pipeline.bulk.chunks import Chunker, is_worth_splitting_alone
from tokwidget.pipeline.bulk.word_cache import WordCache, WordLists, WordRows
from tokwidget.pipeline.lazy import lazy
from tokwidget.pipeline.models import Model
from tokwidget.pipeline.steps.normalizers import spell_bytes
from tokwidget.pipeline.steps.pre_tokenizers import SplitMatches, SplitWords
from tokwidget.pipeline.steps.stages import Stage, fold_last_step, must_follow_openings
from tokwidget.pipeline.text.batch import Batch
from tokwidget.pipeline.text.pre_tokenized import PreTokenized, Step


class Splitter:
    """Splits documents into words. The steps that can wait run once for each distinct word."""

    def __init__(self, stages: list[Stage], model: Model) -> None:
        steps = [step for stage in stages for step in stage.steps]
        boundary = _first_word_step(steps, stages)
        self._text_steps, self._word_steps = steps[:boundary], steps[boundary:]
        self._safe_splits = None
        if not any(step.splits for step in steps) and (splits := model.safe_splits()):
            self._text_steps, self._word_steps, self._safe_splits = steps, [], SplitMatches(splits)
        self._folded_steps, self.folded_model = fold_last_step(self._word_steps, model)
        # All that comes between a document and the model.
        self.steps = [*steps, self._safe_splits] if self._safe_splits else steps
        self._follows_openings = must_follow_openings(stages)

    @lazy
    def chunker(self) -> Chunker | None:
        return Chunker.proven_for(self.steps)

    def split(
        self, batch: Batch, *, flag_losses: bool = False, continues: Flags | None = None
    ) -> PreTokenized:
        """The words, of which some may be empty."""
        pre_tokens = PreTokenized(
            batch,
            flag_losses=flag_losses,
            follow_openings=self._follows_openings,
            continues=continues,
        )
        for step in self._text_steps:
            step(pre_tokens)
        if self._safe_splits:
            whole = pre_tokens.count_filled() if flag_losses else 0
            self._safe_splits(pre_tokens)
            pre_tokens.extra_splits = pre_tokens.first[1:] - pre_tokens.first[:-1] - whole
        return pre_tokens

    def finish(self, words: Batch, *, folded: bool = False) -> PreTokenized:
        """What the model sees of these words, each of which counts as a document.

        With `folded`, that is `folded_model`.
        """
        pre_tokens = PreTokenized(words, flag_losses=True)
        for step in self._folded_steps if folded else self._word_steps:
            step(pre_tokens)
        return pre_tokens


def _first_word_step(steps: list[Step], stages: list[Stage]) -> int:
    """The steps from there on see each distinct word once.

    Any pre-tokenizing step may go there, since it looks at one pre-token only, unless it asks
    whether that opens the document. It is best to start as soon as the text is split into words.
    """
    places = [k + 1 for k, step in enumerate(steps) if isinstance(step, SplitWords)][:1]
    places = places or [k + 1 for k, step in enumerate(steps) if step.splits][-1:]
    if not places:
        spells_bytes = stages[-1].role == "pre_tokenizer" and steps[-1:] == [spell_bytes()]
        places = [len(steps) - spells_bytes]
    return max(places + [k + 1 for k, step in enumerate(steps) if step.needs_openings])


class FlaggedIds(NamedTuple):
    ids: Ints
    # The rest go by document.
    first: Ints
    pre_tokens: Ints
    lossy: Flags  # it may have lost text


class _WordFigures(NamedTuple):
    pre_tokens: Ints | Flags
    lossy: Flags


class _WordData(NamedTuple):
    ids: WordLists
    figures: WordRows  # of `_WordFigures`


class BulkEncoder:
    def __init__(
        self,
        splitter: Splitter,
        model: Model,
        run_model: Callable[[Model, PreTokenized], Tokens] = Model.encode,
    ) -> None:
        self.splitter = splitter
        self._model, self._run_model = model, run_model
        self._words: WordCache[_WordData] = WordCache()
        self._chunks: WordCache[WordLists] = WordCache()

    @property
    def chunker(self) -> Chunker | None:
        return self.splitter.chunker

    def count(self, batch: Batch) -> Ints:
        words, numbers, ids = self._look_up(batch)
        return np.diff(ids.count_before(numbers, words.first)) + words.added_counts()

    def running_counts(self, batch: Batch) -> tuple[Ints, Ints, Ints]:
        """Places in the text, the tokens before each, and which place starts each document.

        The places are the bounds of the chunks or, if there can be none, of the documents.
        """
        if not self.chunker:
            totals = np.append(0, np.cumsum(self.count(batch))).astype(np.int32)
            return batch.offsets, totals, np.arange(len(totals), dtype=np.int32)
        chunks = self.chunker.split(batch)
        numbers, ids = self._chunks.look_up(chunks, self._encode_chunks, chunks.first[:-1])
        totals = ids.count_before(numbers, np.arange(len(numbers) + 1, dtype=np.int32))
        return np.append(chunks.starts, chunks.ends[-1:]), totals, chunks.first

    def count_chunks(self, batch: Batch, openers: int) -> Ints:
        """For texts that are each one chunk, of which the first `openers` open a document."""
        if not self.chunker:
            return self.count(batch)
        places = np.arange(len(batch) + 1, dtype=np.int32)
        chunks = PreTokenized(batch)
        numbers, ids = self._chunks.look_up(chunks, self._encode_chunks, places[:openers])
        return np.diff(ids.count_before(numbers, places))

    def encode(self, batch: Batch) -> tuple[Ints, Ints]:
        """The ids as users get them, and each document's first."""
        ids, first = _list_ids(*self._look_up(batch))
        return self._model.listed(ids), first

    def encode_flagged(self, batch: Batch, continues: Flags | None = None) -> FlaggedIds:
        words = self.splitter.split(batch, flag_losses=True, continues=continues)
        assert words.lossy is not None
        numbers, data = self._words.look_up(words, self._encode_words)
        (sums,) = data.figures.sums(numbers, words.first)
        return FlaggedIds(
            *_list_ids(words, numbers, data.ids),
            sums.pre_tokens + words.added_counts() - words.extra_splits,
            words.lossy | (sums.lossy > 0),
        )

    def _look_up(self, batch: Batch) -> tuple[PreTokenized, Ints, WordLists]:
        """The chunks or the words, their numbers, and the ids that go by those."""
        if is_worth_splitting_alone(batch) and self.chunker:
            chunks = self.chunker.split(batch)
            return chunks, *self._chunks.look_up(chunks, self._encode_chunks, chunks.first[:-1])
        return self._look_up_words(self.splitter.split(batch))

    def _look_up_words(self, words: PreTokenized) -> tuple[PreTokenized, Ints, WordLists]:
        numbers, data = self._words.look_up(words, self._encode_words)
        return words, numbers, data.ids

    def _encode_chunks(self, new: Batch, opens_document: Flags) -> WordLists:
        words = self.splitter.split(new, continues=~opens_document)
        return WordLists(*_list_ids(*self._look_up_words(words)))

    def _encode_words(self, new: Batch, _: Flags) -> _WordData:
        words = self.splitter.finish(new, folded=True)
        tokens = self._run_model(self.splitter.folded_model, words)
        assert words.lossy is not None
        figures = _WordFigures(words.count_filled(), words.lossy)
        return _WordData(WordLists(tokens.ids, tokens.first[words.first]), WordRows(figures))


def _list_ids(pre_tokens: PreTokenized, numbers: Ints, by_number: WordLists) -> tuple[Ints, Ints]:
    """The ids of the pre-tokens and the added tokens in order, and each document's first."""
    ids, starts = by_number.join(numbers)
    first = starts.take(pre_tokens.first)
    if added := pre_tokens.added:
        ids = np.insert(ids, starts[added.positions], added.ids)
        first[1:] += np.cumsum(pre_tokens.added_counts(), dtype=np.int32)
    return ids, first
