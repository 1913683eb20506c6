"""A corpus as its distinct words and their counts: all that training and pruning need of it.

>>> import tokwidget as tw
>>> read = read_corpus(tw.load("numbers-bpe"), ["one two", "one"], ReadOptions(), "")
>>> read.words.sorted().strings(), read.words.sorted().counts.tolist()
(['one', 'two'], [2, 1])
"""

import functools
import weakref
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tokwidget.corpus import CorpusBatch, Place, ReadOptions, run_pass
from tokwidget.corpus.sparse_counts import Counter, Counts, counts_by_group
from tokwidget.errors import TokwidgetError
from tokwidget.kernels.memory import Flags, Ints, Longs
from tokwidget.kernels.tokens import ABSENT
from tokwidget.pipeline.bulk.threads import ordered_map
from tokwidget.pipeline.bulk.word_cache import WordTable
from tokwidget.pipeline.models import Model
from tokwidget.pipeline.text.batch import Batch, batch_bounds
from tokwidget.pipeline.text.pre_tokenized import PreTokenized
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.unicode import CODE_POINTS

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
    # On request: two rows, with the first and the last document that has each word.
    spans: Longs | None

    def pooled(self) -> Longs:
        """By word, over all groups."""
        counts = np.zeros(len(self.words), np.int64)
        np.add.at(counts, self.counts.values, self.counts.counts)
        return counts


def count_words(
    tok: Tokenizer,
    corpus: Any,
    options: ReadOptions,
    *,
    find_dropped: bool = False,
    find_spans: bool = False,
) -> CountedWords:
    counter = _WordCounter(tok, find_dropped, find_spans)
    done = run_pass(corpus, options, counter, _CorpusWords, title="Counting words")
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
        total.spans,
    )


def require_text(counted: CountedWords, advice: str) -> None:
    if not len(counted.words.text):
        which = " that reaches the model" if counted.sample else ""
        raise TokwidgetError(f"The corpus has no text{which}. {advice}")


def model_inputs(tok: Tokenizer, words: Batch) -> Iterator[PreTokenized]:
    """The words after the remaining stages, as the model gets them, a batch at a time."""
    return map(internals(tok).pipeline.bulk.splitter.finish, _blocks(words))


def _blocks(words: Batch) -> list[Batch]:
    return [words.sliced(*bounds) for bounds in batch_bounds(words.offsets[1:])] or [words]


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


class _BatchWords(NamedTuple):
    words: Batch
    counts: Counts
    added: Counts
    sample: str
    documents: int
    dropped: dict[str, str]
    spans: Longs | None
    # Subtotals from one table share its numbers, so the total looks each of its words up only once.
    table: WordTable | None = None


class _WordCounter:
    def __init__(self, tok: Tokenizer, find_dropped: bool, find_spans: bool) -> None:
        self._tok, self._find_dropped, self._find_spans = tok, find_dropped, find_spans
        self._idle: list[WordTable] = []

    def __call__(self, batch: CorpusBatch) -> _BatchWords:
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
        spans = None
        if self._find_spans:
            documents = np.repeat(np.arange(len(texts)), np.diff(split.first))
            widen(spans := no_spans(len(words)), numbers, documents, documents)
        return _BatchWords(words, counts, added, _sample(texts), len(texts), dropped, spans, table)


def no_spans(size: int) -> Longs:
    """The first and the last document of each of so many items, while none has been seen."""
    return np.repeat([[np.iinfo(np.int64).max], [-1]], size, axis=1)


def widen(spans: Longs, items: Ints, first: Longs, last: Longs) -> None:
    np.minimum.at(spans[0], items, first)
    np.maximum.at(spans[1], items, last)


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


class _CorpusWords:
    def __init__(self) -> None:
        self._table, self._counts, self._added, self._sample = WordTable(), Counter(), Counter(), ""
        self._documents = 0
        self._dropped: dict[str, str] = {}
        self._spans: Longs | None = None
        self._numbers: weakref.WeakKeyDictionary[WordTable, Ints] = weakref.WeakKeyDictionary()

    def add(self, subtotal: _BatchWords, place: Place) -> None:
        seen = subtotal.counts.values
        numbers = self._own_numbers(subtotal)[seen]
        if subtotal.spans is not None:
            self._add_spans(numbers, subtotal.spans[:, seen] + self._documents)
        keys = subtotal.counts.groups << 32 | numbers
        self._counts.add(Counts(keys, subtotal.counts.counts), place.groups)
        self._added.add(subtotal.added, place.groups)
        self._sample = self._sample or subtotal.sample
        self._documents += subtotal.documents
        for character, example in subtotal.dropped.items():
            self._dropped.setdefault(character, example)

    def as_subtotal(self) -> _BatchWords:
        counts = self._table.words(), self._counts.counts(), self._added.counts()
        spans = None if self._spans is None else self._spans[:, : len(counts[0])]
        return _BatchWords(*counts, self._sample, self._documents, self._dropped, spans)

    def _add_spans(self, numbers: Ints, spans: Longs) -> None:
        own, size = no_spans(0) if self._spans is None else self._spans, len(self._table.words())
        self._spans = own if size <= own.shape[1] else np.hstack([own, no_spans(size)])
        widen(self._spans, numbers, *spans)

    def _own_numbers(self, subtotal: _BatchWords) -> Ints:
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


class WordTokens(NamedTuple):
    """Word w has `ids[first[w]:first[w + 1]]`."""

    ids: Ints
    first: Longs
    lossy: Flags  # by word: a character is unknown or left out


def encode_words(tok: Tokenizer, words: Batch, model: Model | None = None) -> WordTokens:
    """The ids of each word, by `model` if one is given and else by the tokenizer's own."""
    encoder = model or internals(tok).pipeline.model
    ids, first, _ = tokens = _encoded(encoder, list(model_inputs(tok, words)))
    if encoder.can_fail and ABSENT in ids:
        word = words.document(int(np.searchsorted(first, np.argmax(ids == ABSENT), "right")) - 1)
        raise TokwidgetError(
            f"{tok.name} cannot encode {word[:40]!r}: that needs the unknown token, which its "
            "vocabulary lacks. Leave such text out of the corpus."
        )
    return tokens


def _encoded(model: Model, blocks: list[PreTokenized]) -> WordTokens:
    """Each document of a block is a word, and each block flags its losses."""

    def encode(block: PreTokenized) -> tuple[Ints, Ints, Flags]:
        tokens = model.encode(block)
        absent = np.flatnonzero(tokens.ids == ABSENT)
        tokens.lossy[np.searchsorted(tokens.first, absent, "right") - 1] = True
        block.note_losses(tokens.lossy, tokens.marks)
        assert block.lossy is not None
        return tokens.ids, np.diff(tokens.first[block.first]), block.lossy

    encoded = (ordered_map if len(blocks) > 1 else map)(encode, blocks)
    ids, sizes, lossy = map(np.concatenate, zip(*encoded, strict=True))
    return WordTokens(ids, np.append(0, np.cumsum(sizes)), lossy)


def characters_of(tok: Tokenizer, words: Batch) -> set[str]:
    """Those that reach the model."""
    inputs = model_inputs(tok, words)
    return {c for split in inputs for c in set("".join(split.spell(split.starts, split.ends)))}


@dataclass(frozen=True)
class ModelWords:
    """No word is empty. One may be listed twice, if a late stage splits the counted words again."""

    texts: Batch
    counts: Longs

    @functools.cached_property
    def code_points(self) -> Ints:
        return np.frombuffer(self.texts.text.tobytes().decode().encode("utf-32-le"), np.int32)

    @functools.cached_property
    def first(self) -> Ints:
        """Word w has `code_points[first[w]:first[w + 1]]`."""
        starts = np.zeros(len(self.texts.text) + 1, np.bool_)
        starts[self.texts.offsets] = True
        is_character = np.append(self.texts.text & 0xC0 != 0x80, True)
        return np.flatnonzero(starts[is_character]).astype(np.int32)

    def strings(self) -> list[str]:
        text = self.texts.text.tobytes()
        return [text[a:b].decode() for a, b in pairwise(self.texts.offsets.tolist())]

    def select(self, wanted: Flags) -> "ModelWords":
        if wanted.all():
            return self
        return ModelWords(self.texts.select(wanted), self.counts[wanted])

    def sorted(self) -> "ModelWords":
        """By their bytes. As counted, their order depends on which thread came first."""
        buffers = [None, pa.py_buffer(self.texts.offsets), pa.py_buffer(self.texts.text)]
        words = pa.Array.from_buffers(pa.binary(), len(self.texts), buffers)
        order = pc.sort_indices(words)
        _, offsets, text = words.take(order).buffers()
        texts = Batch(
            np.frombuffer(text or b"", np.uint8, len(self.texts.text)),
            np.frombuffer(offsets, np.int32, len(self.texts.offsets)),
        )
        return ModelWords(texts, self.counts[order.to_numpy()])

    def characters(self) -> list[str]:
        seen = np.zeros(CODE_POINTS, np.bool_)
        seen[self.code_points] = True
        return list(map(chr, np.flatnonzero(seen).tolist()))

    def symbols(self, prefix: str = "", suffix: str = "") -> dict[str, int]:
        """How often each character occurs in each stored form: `ok` has `o` and `##k</w>`."""
        affixes = ["", ""], ["", suffix], [prefix, ""], [prefix, suffix]
        keys = self.code_points * 4 + 2 * bool(prefix)
        keys[self.first[:-1]] &= ~2
        keys[self.first[1:] - 1] += bool(suffix)
        counts = np.bincount(keys, np.repeat(self.counts, np.diff(self.first)))
        found = sorted(np.flatnonzero(counts).tolist(), key=lambda key: key % 4)
        return {chr(key // 4).join(affixes[key % 4]): int(counts[key]) for key in found}

    def encode(self, model: Model) -> WordTokens:
        return _encoded(model, [PreTokenized(b, flag_losses=True) for b in _blocks(self.texts)])


@dataclass(frozen=True)
class ReadCorpus:
    words: ModelWords
    documents: int
    # For each character that a stage drops, a text in which it does.
    dropped: dict[str, str]


def read_corpus(splitter: Tokenizer, corpus: Any, options: ReadOptions, advice: str) -> ReadCorpus:
    """`splitter` has the stages, and a model that loses nothing."""
    counted = count_words(splitter, corpus, options, find_dropped=True)
    require_text(counted, advice)
    texts, sizes, per_word, lossy = [], [], [], []
    for split in model_inputs(splitter, counted.words):
        # Pre-tokens do not overlap, so each position starts and ends at most one that has text.
        filled, edges = split.starts < split.ends, np.zeros(len(split.text) + 1, np.int8)
        edges[split.starts[filled]] = 1
        edges[split.ends[filled]] -= 1
        texts.append(split.text[np.cumsum(edges[:-1], dtype=np.int8).view(np.bool_)])
        sizes.append(split.ends - split.starts)
        per_word.append(np.diff(split.first))
        lossy.append(np.asarray(split.lossy))
    counts, size = np.repeat(counted.pooled(), np.concatenate(per_word)), np.concatenate(sizes)
    offsets = np.append(0, np.cumsum(size[size > 0])).astype(np.int32)
    words = ModelWords(Batch(np.concatenate(texts), offsets), counts[size > 0])
    dropped = dropped_examples(splitter, counted.words, np.concatenate(lossy)) | counted.dropped
    return ReadCorpus(words, counted.documents, dropped)
