"""The distinct words of a corpus and how often each occurs: all that an edit needs of it."""

import functools
import weakref
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tokwidget.corpus import CorpusBatch, Place, ReadOptions, run_pass
from tokwidget.corpus.sparse_counts import Counter, Counts, counts_by_group
from tokwidget.errors import TokwidgetError
from tokwidget.kernels.memory import Flags, Ints, Longs
from tokwidget.pipeline.bulk.word_cache import WordTable
from tokwidget.pipeline.text.batch import Batch, batch_bounds
from tokwidget.pipeline.text.pre_tokenized import PreTokenized
from tokwidget.tokenizer import Tokenizer, internals

# The trainer numbers up to three pairs for each byte, in 32 bits.
MOST_BYTES = 2**29
# A thread's own table starts afresh at this size, so that only the total grows with the corpus.
_MOST_PER_THREAD = 2**18
_SAMPLE_CHARACTERS = 600
# The characters on each side of a dropped one, in its example.
_CONTEXT = 100


class CountedWords(NamedTuple):
    words: Batch
    # By group and word, and by group and id of an added token.
    counts: Counts
    added: Counts
    labels: list[Hashable]
    notes: list[str]
    # The start of the first document that is not blank.
    sample: str
    documents: int
    # On request: for each character that a stage drops, a text in which it does.
    dropped: dict[str, str]

    def pooled(self) -> Longs:
        """By word, over all groups."""
        counts = np.zeros(len(self.words), np.int64)
        np.add.at(counts, self.counts.values, self.counts.counts)
        return counts


def count_words(
    tok: Tokenizer, corpus: Any, options: ReadOptions, *, find_dropped: bool = False
) -> CountedWords:
    counter = _WordCounter(tok, find_dropped)
    done = run_pass(corpus, options, counter, _Total, title="Counting words")
    total = done.total.as_subtotal()
    return CountedWords(
        total.words,
        total.counts,
        total.added,
        done.labels,
        done.notes,
        total.sample,
        total.documents,
        total.dropped,
    )


def require_text(counted: CountedWords, advice: str) -> None:
    if not len(counted.words.text):
        which = " that reaches the model" if counted.sample else ""
        raise TokwidgetError(f"The corpus has no text{which}. {advice}")


def model_inputs(tok: Tokenizer, words: Batch) -> Iterator[PreTokenized]:
    """The words after the remaining stages, as the model gets them, a batch at a time."""
    splitter = internals(tok).pipeline.bulk.splitter
    for start, stop in batch_bounds(words.offsets[1:]):
        offsets = words.offsets[start : stop + 1]
        yield splitter.finish(Batch(words.text[offsets[0] : offsets[-1]], offsets - offsets[0]))


def dropped_examples(tok: Tokenizer, texts: Batch, may_lose: Flags) -> dict[str, str]:
    """For each character that the flagged texts lose, the passage around its first loss."""
    if not may_lose.any():
        return {}
    texts = texts.select(may_lose)
    tokens = internals(tok).pipeline.tokenize_batch(texts)
    examples, document = {}, functools.cache(texts.document)
    for row in np.sort(np.unique(tokens.lost_characters, return_index=True)[1]).tolist():
        text, place = document(int(tokens.lost_documents[row])), tokens.lost_places[row]
        examples[text[place]] = text[max(place - _CONTEXT, 0) : place + _CONTEXT]
    return examples


class _Subtotal(NamedTuple):
    words: Batch
    counts: Counts
    added: Counts
    sample: str
    documents: int
    dropped: dict[str, str]
    # Subtotals from one table share its numbers, so the total looks each of its words up only once.
    table: WordTable | None = None


class _WordCounter:
    def __init__(self, tok: Tokenizer, find_dropped: bool) -> None:
        self._tok, self._find_dropped = tok, find_dropped
        self._idle: list[WordTable] = []

    def __call__(self, batch: CorpusBatch) -> _Subtotal:
        pipeline = internals(self._tok).pipeline
        split = pipeline.bulk.splitter.split(batch.texts, flag_losses=self._find_dropped)
        try:
            table = self._idle.pop()
        except IndexError:
            table = WordTable()
        numbers = table.number(split.text, split.starts, split.ends)
        words = table.words()
        if max(len(words), len(words.text) // 16) < _MOST_PER_THREAD:
            self._idle.append(table)
        counts = counts_by_group(numbers, split.first, batch.groups, len(words))
        added, texts = _added_counts(split, batch.groups), batch.texts
        dropped = {} if split.lossy is None else dropped_examples(self._tok, texts, split.lossy)
        return _Subtotal(words, counts, added, _sample(texts), len(texts), dropped, table)


def _added_counts(split: PreTokenized, groups: Ints) -> Counts:
    keys = np.empty(0, np.int64)
    if split.added:
        keys = groups[split.added.documents].astype(np.int64) << 32 | split.added.ids
    return Counts(keys, np.ones_like(keys))


def _sample(batch: Batch) -> str:
    starts = batch.offsets[:-1].tolist()
    openings = (
        batch.text[start : min(end, start + 4 * _SAMPLE_CHARACTERS)]
        .tobytes()
        .decode(errors="ignore")
        for start, end in zip(starts, batch.offsets[1:], strict=True)
    )
    return next(filter(str.strip, openings), "")[:_SAMPLE_CHARACTERS]


class _Total:
    def __init__(self) -> None:
        self._table, self._counts, self._added, self._sample = WordTable(), Counter(), Counter(), ""
        self._documents = 0
        self._dropped: dict[str, str] = {}
        self._numbers: weakref.WeakKeyDictionary[WordTable, Ints] = weakref.WeakKeyDictionary()

    def add(self, subtotal: _Subtotal, place: Place) -> None:
        keys = subtotal.counts.groups << 32 | self._own_numbers(subtotal)[subtotal.counts.values]
        self._counts.add(Counts(keys, subtotal.counts.counts), place.groups)
        self._added.add(subtotal.added, place.groups)
        self._sample = self._sample or subtotal.sample
        self._documents += subtotal.documents
        for character, example in subtotal.dropped.items():
            self._dropped.setdefault(character, example)

    def as_subtotal(self) -> _Subtotal:
        counts = self._table.words(), self._counts.counts(), self._added.counts()
        return _Subtotal(*counts, self._sample, self._documents, self._dropped)

    def _own_numbers(self, subtotal: _Subtotal) -> Ints:
        """Maps the subtotal's word numbers to this total's."""
        numbers = np.empty(0, np.int32)
        if subtotal.table is not None:
            numbers = self._numbers.get(subtotal.table, numbers)
        if len(numbers) < len(subtotal.words):
            bounds = subtotal.words.offsets[len(numbers) :]
            new = self._table.number(subtotal.words.text, bounds[:-1], bounds[1:])
            numbers = np.concatenate([numbers, new])
        if subtotal.table is not None:
            self._numbers[subtotal.table] = numbers
        if len(self._table.words().text) > MOST_BYTES:
            raise TokwidgetError(
                f"The corpus's distinct words are past the limit of {MOST_BYTES >> 20} MiB. "
                "Use a sample of it."
            )
        return numbers
