"""Counts a batch's tokens and losses under several tokenizers, which share its chunks if they can.

The text is split, looked up and counted once. A tokenizer sees only the chunks that are new, and
its tokens are counted from each distinct chunk's count, without ever being listed. With a
tokenizer that makes two tokens of "ab", the three documents here have the chunks 0 1, 0 and 1 0:

>>> ids = WordLists(np.int32([5, 6, 7]), np.int32([0, 2, 3]))  # "ab" is 5 6, and "c" is 7
>>> numbers, first = np.int32([0, 1, 0, 1, 0]), np.int32([0, 2, 3, 5])  # "ab c", "ab", "c ab"
>>> seen = counts_by_group(numbers, first, np.int32([0, 0, 0]), 2)
>>> seen.values.tolist(), seen.counts.tolist()
([0, 1], [3, 2])

The total adds these up over many batches. Only then does it turn them into counts of tokens:

>>> tokens = ChunkCounts(seen, {0: (ids, 8)}).tokens(0)
>>> tokens.values.tolist(), tokens.counts.tolist()
([5, 6, 7], [3, 3, 2])
"""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tokwidget import unicode
from tokwidget.corpus.sparse_counts import Counts, counts_by_group, expanded_counts
from tokwidget.kernels.counting import measure_documents
from tokwidget.kernels.memory import Flags, Ints
from tokwidget.pipeline.bulk import chunks
from tokwidget.pipeline.bulk.word_cache import WordCache, WordLists, WordRows
from tokwidget.pipeline.engine import Pipeline
from tokwidget.pipeline.lazy import lazy
from tokwidget.pipeline.output.results import BatchTokens, Fate
from tokwidget.pipeline.text.batch import Batch
from tokwidget.pipeline.text.pre_tokenized import read_only
from tokwidget.tokenizer import Tokenizer, internals

_CODE_POINTS = 0x110000
NO_COUNTS = Counts(np.empty(0, np.int64), np.empty(0, np.int64))
# From lost values to where a batch first loses each: its document, and the character in that.
Locator = Callable[[list[int]], dict[int, tuple[int, int]]]
# By a tokenizer's number, the ids of each chunk, and a number above all ids.
ChunkIds = dict[int, tuple[WordLists, int]]


def lost_values(found: BatchTokens) -> Ints:
    """Twice each lost character's code point, plus 1 if it became unknown."""
    return found.lost_characters * 2 + (found.lost_fates == Fate.UNKNOWN)


class TextSizes(NamedTuple):
    """By document."""

    characters: Ints
    words: Ints
    visible: Ints
    newlines: Ints


class TokenizerSizes(NamedTuple):
    """By document."""

    tokens: Ints
    pre_tokens: Ints
    lost: Ints
    kept_newlines: Ints


class TokenizerCounts(NamedTuple):
    sizes: TokenizerSizes
    # Both by group. The first leaves out the tokens that `ChunkCounts` stand for.
    token_counts: Counts
    lost_counts: Counts
    locate: Locator


class ChunkCounts(NamedTuple):
    """How often each group has each chunk. Counts with the same `ids` can be added."""

    counts: Counts
    ids: ChunkIds

    def tokens(self, tokenizer: int) -> Counts:
        """`counts` must be listed group by group."""
        (ids, limit), numbers = self.ids[tokenizer], self.counts.values
        size = np.sum(ids.first[numbers + 1] - ids.first[numbers])
        return expanded_counts(self.counts, ids, size, limit)

    def all_tokens(self) -> dict[int, Counts]:
        # In the order of their numbers, the chunks' lists are read straight through memory.
        ordered = self._replace(counts=self.counts.sorted())
        return {tokenizer: ordered.tokens(tokenizer) for tokenizer in self.ids}


class _ChunkLists(NamedTuple):
    """One tokenizer's."""

    ids: WordLists
    lost_values: WordLists
    lost_places: WordLists


class _ChunkData(NamedTuple):
    rows: WordRows  # of `TextSizes`, then each tokenizer's `TokenizerSizes`
    lists: tuple[_ChunkLists, ...]


class BatchCounter:
    def __init__(self, tokenizers: Sequence[Tokenizer]) -> None:
        self.tokenizers = tokenizers
        self._pipelines = [internals(tok).pipeline for tok in tokenizers]
        self._cache: WordCache[_ChunkData] = WordCache()
        self._proving = threading.Lock()

    @lazy
    def _sharing(self) -> list[Pipeline]:
        # The first batches all ask at once, and the proofs hold the GIL.
        with self._proving:
            return [each for each in dict.fromkeys(self._pipelines) if each.bulk.chunker]

    @lazy
    def _chunker(self) -> chunks.Chunker | None:
        return chunks.Chunker.shared_by(each.bulk.chunker for each in self._sharing)

    def __call__(
        self, batch: Batch, groups: Ints
    ) -> tuple[TextSizes, list[TokenizerCounts], ChunkCounts]:
        found: dict[Pipeline, TokenizerCounts] = {}
        shared = ChunkCounts(NO_COUNTS, {})
        if chunks.is_worth_splitting(batch) and self._chunker:
            split, measure = self._chunker.split(batch), functools.partial(_measure, self._sharing)
            numbers, data = self._cache.look_up(split, measure, marked=split.first[:-1])
            sizes, found, seen = _add_up(self._sharing, data, numbers, split.first, groups)
            ids = dict(zip(self._sharing, _ids(self._sharing, data), strict=True))
            pipelines = enumerate(self._pipelines)
            shared = ChunkCounts(seen, {at: ids[each] for at, each in pipelines if each in ids})
        if rest := [each for each in dict.fromkeys(self._pipelines) if each not in found]:
            # Each document is a chunk of its own, which no later batch has.
            data = _measure(rest, batch, np.ones(len(batch), np.bool_))
            first = np.arange(len(batch) + 1, dtype=np.int32)
            sizes, others, seen = _add_up(rest, data, first[:-1], first, groups)
            whole = ChunkCounts(seen, dict(enumerate(_ids(rest, data))))
            for at, tokens in whole.all_tokens().items():
                found[rest[at]] = others[rest[at]]._replace(token_counts=tokens)
        return sizes, [found[pipeline] for pipeline in self._pipelines], shared

    def __reduce__(self) -> tuple[type, tuple[Sequence[Tokenizer]]]:
        return BatchCounter, (self.tokenizers,)


def _measure(pipelines: list[Pipeline], new: Batch, opens_document: Flags) -> _ChunkData:
    text_sizes = TextSizes(*np.empty((len(TextSizes._fields), len(new)), np.int32))
    measure_documents(read_only(new.text), new.offsets, unicode.mask("white_space"), *text_sizes)
    sizes, lists = [], []
    for pipeline in pipelines:
        found = pipeline.tokenize_batch(new, continues=~opens_document)
        lost = np.bincount(found.lost_documents, minlength=len(new)).astype(np.int32)
        lost_first = np.zeros(len(new) + 1, np.int32)
        np.cumsum(lost, out=lost_first[1:])
        tokens = np.diff(found.first)
        sizes.append(TokenizerSizes(tokens, found.pre_tokens, lost, found.kept_newlines))
        lists.append(
            _ChunkLists(
                WordLists(found.ids, found.first),
                WordLists(lost_values(found), lost_first),
                WordLists(found.lost_places, lost_first),
            )
        )
    return _ChunkData(WordRows(text_sizes, *sizes), tuple(lists))


def _ids(pipelines: list[Pipeline], data: _ChunkData) -> list[tuple[WordLists, int]]:
    both = zip(pipelines, data.lists, strict=True)
    return [(lists.ids, pipeline.id_limit + _CODE_POINTS) for pipeline, lists in both]


def _add_up(
    pipelines: list[Pipeline], data: _ChunkData, numbers: Ints, first: Ints, groups: Ints
) -> tuple[TextSizes, dict[Pipeline, TokenizerCounts], Counts]:
    """Document d is the chunks `numbers[first[d]:first[d + 1]]`. Their counts come last."""
    seen = counts_by_group(numbers, first, groups, int(numbers.max(initial=0)) + 1)
    text_sizes, *by_tokenizer = data.rows.sums(numbers, first)
    found = {}
    for pipeline, sizes, lists in zip(pipelines, by_tokenizer, data.lists, strict=True):
        lost = NO_COUNTS
        if size := sizes.lost.sum():
            lost = expanded_counts(seen, lists.lost_values, size, 2 * _CODE_POINTS)
        locate = functools.partial(_locate, data.rows, lists, WordLists(numbers, first), sizes.lost)
        found[pipeline] = TokenizerCounts(sizes, NO_COUNTS, lost, locate)
    return text_sizes, found, seen


def _locate(
    rows: WordRows, lists: _ChunkLists, documents: WordLists, lost: Ints, wanted: list[int]
) -> dict[int, tuple[int, int]]:
    lossy_documents = np.flatnonzero(lost).astype(np.int32)
    numbers, first = documents.join(lossy_documents)
    losses, places = lists.lost_values, lists.lost_places
    lossy = np.flatnonzero(losses.filled(int(numbers.max(initial=0)) + 1)[numbers])
    values, bounds = losses.join(numbers[lossy])
    matching = np.flatnonzero(np.isin(values, wanted))
    distinct, earliest = np.unique(values[matching], return_index=True)
    chunk = lossy[np.searchsorted(bounds, matching[earliest], "right") - 1]
    document = np.searchsorted(first, chunk, "right") - 1
    stops = np.unique(np.concatenate([[0], chunk, first[document]])).astype(np.int32)
    sizes = rows.sums(numbers, stops)[0]
    at_chunk, at_document = np.append(0, np.cumsum(sizes.characters))[
        np.searchsorted(stops, np.stack([chunk, first[document]]))
    ]
    place = at_chunk - at_document + places.join(numbers[lossy])[0][matching[earliest]]
    found = zip(lossy_documents[document].tolist(), place.tolist(), strict=True)
    return dict(zip(distinct.tolist(), found, strict=True))
