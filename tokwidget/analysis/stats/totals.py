"""A batch's subtotal, and the total that threads, streamed files and Dask partitions add up to.

Both go by name. Each column of figures by document is summed by group, and each of the counts is
added up, whatever they are called: so conversations only add some.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tokwidget.analysis.stats.batch_counter import NO_COUNTS, BatchCounter, ChunkCounts, ChunkIds
from tokwidget.analysis.stats.document_table import Block, DocumentTable, Figures
from tokwidget.analysis.stats.intervals import Floats, product_sums
from tokwidget.analysis.stats.kept_documents import (
    Candidates,
    Excerpts,
    Finder,
    LossExamples,
    Worst,
    batch_finder,
)
from tokwidget.analysis.text_features import features_in
from tokwidget.corpus import CorpusBatch, Place
from tokwidget.corpus.sparse_counts import Counter, Counts, Integers
from tokwidget.findings import Tally
from tokwidget.kernels.memory import Ints
from tokwidget.pipeline.bulk.threads import ordered_map
from tokwidget.tokenizer import internals

NO_CHUNKS = ChunkCounts(NO_COUNTS, {})
# Documents are ranked by these, and their sums would mean nothing.
_NOT_SUMMED = ("length", "depth")
# Counts of chunks wait for at most this many tokens, which the kernel adds up in 32 bits.
_MOST_WAITING_TOKENS = 2**30


class TokenizerSubtotal(NamedTuple):
    # By document while a batch is measured, and then summed by group.
    figures: Figures
    # How often each group has each value, such as each id in "tokens".
    counts: dict[str, Counts]
    find_losses: Finder
    # Each chat template writes its own text.
    features: frozenset[str]
    # By row.
    findings: Tally[int]


class Subtotal(NamedTuple):
    """A batch's figures, or those of some partitions. Groups and rows count from its own start."""

    by_tokenizer: list[TokenizerSubtotal]
    candidates: Candidates
    # None from partitions that have too many.
    documents: DocumentTable | None
    # A batch of one group leaves tokens to be counted from its chunks, with those of later ones.
    chunks: ChunkCounts = NO_CHUNKS
    # Only partitions have their `product_sums`, which else wait until they are asked for.
    products: Floats | None = None
    # Only they have `Total.row_labels`, too.
    row_labels: Mapping[int, Hashable] = {}


def measure_texts(
    counter: BatchCounter, batch: CorpusBatch, *, add_special_tokens: bool
) -> tuple[list[TokenizerSubtotal], ChunkCounts]:
    text, by_tokenizer, chunks = counter(batch.texts, batch.groups)
    can_wait = len(batch.labels) == 1
    counted = {} if can_wait else chunks.all_tokens()
    present, features = ~batch.missing, features_in(batch.texts)
    of_text = {
        "documents": present,
        "missing": batch.missing,
        "bytes": np.diff(batch.texts.offsets) * present,
        **{name: column.copy() for name, column in text._asdict().items()},
        "blank": present & (text.visible == 0),
    }
    measured = []
    for number, (tokenizer, found) in enumerate(zip(counter.tokenizers, by_tokenizer, strict=True)):
        tokens, lost = found.sizes.tokens.copy(), found.sizes.lost.copy()
        lengths = internals(tokenizer).pipeline.post_processor.lengths(tokens, add_special_tokens)
        figures = of_text | {
            "tokens": tokens,
            "pieces": found.sizes.pre_tokens,
            "lost": lost,
            "lossy": lost > 0,
            "lost_newlines": np.maximum(text.newlines - found.sizes.kept_newlines, 0),
            "length": np.where(present, lengths, np.int32(-1)),
        }
        counts = {
            "tokens": counted.get(number, found.token_counts),
            "lost": found.lost_counts,
            "lengths": once_each(batch.groups[present], lengths[present]),
        }
        finder = batch_finder(batch, found.locate)
        measured.append(TokenizerSubtotal(figures, counts, finder, features, Tally()))
    return measured, chunks if can_wait else NO_CHUNKS


def once_each(groups: Ints, values: NDArray[np.integer]) -> Counts:
    return Counts(groups.astype(np.int64) << 32 | values, np.ones(len(values), np.int64))


def batch_subtotal(
    batch: CorpusBatch, measured: list[TokenizerSubtotal], chunks: ChunkCounts, excerpts: Excerpts
) -> Subtotal:
    figures = [own.figures for own in measured]
    groups, count = batch.groups.astype(np.intp), len(batch.labels)
    sums: dict[int, NDArray] = {}

    def by_group(column: NDArray) -> NDArray:
        if id(column) in sums:
            return sums[id(column)]
        # `bincount` is slow where every document goes to one bin, and many columns are all 0.
        total = column.sum(dtype=np.int64)
        is_plain = count == 1 or not total
        found = np.full(count, total) if is_plain else np.bincount(groups, column, count)
        return sums.setdefault(id(column), found.astype(np.int64))

    summed = [{n: by_group(own[n]) for n in own if n not in _NOT_SUMMED} for own in figures]
    return Subtotal(
        [own._replace(figures=each) for own, each in zip(measured, summed, strict=True)],
        Candidates(np.arange(len(batch.groups)), batch.groups, figures, excerpts),
        DocumentTable([Block.of(batch.groups, figures)]),
        chunks,
    )


class _Waiting:
    """One group's counts of chunks, from batches that share their `ids`."""

    def __init__(self, ids: ChunkIds, group: int) -> None:
        self.ids, self.group, self.tokens = ids, group, 0
        self._by_chunk = np.zeros(0, np.int64)

    def add(self, counts: Counts, tokens: int) -> None:
        if (size := counts.keys.max(initial=0) + 1) > len(self._by_chunk):
            self._by_chunk = np.pad(self._by_chunk, (0, 2 * size - len(self._by_chunk)))
        self._by_chunk[counts.keys] += counts.counts
        self.tokens += tokens

    def chunks(self) -> ChunkCounts:
        numbers = np.flatnonzero(self._by_chunk)
        return ChunkCounts(Counts(numbers, self._by_chunk[numbers]), self.ids)


class Total:
    """`most_sent` is how many documents' figures may travel from Dask's workers."""

    def __init__(self, tokenizers: int, most_sent: float) -> None:
        self.worst = Worst(tokenizers)
        self.loss_examples = [LossExamples() for _ in range(tokenizers)]
        self.features = [frozenset[str]()] * tokenizers
        self.findings = [Tally[int]() for _ in range(tokenizers)]
        self.documents: DocumentTable | None = DocumentTable()
        self._most_sent = most_sent
        self._group_count = 0
        self._index: pd.Index | None = None
        self._row_labels: dict[int, Hashable] = {}
        # A row per tokenizer, and a column per group, with some to spare.
        self._sums: dict[str, Integers] = {}
        self._products: Floats | None = None
        self._counters = [defaultdict[str, Counter](Counter) for _ in range(tokenizers)]
        self._waiting = _Waiting({}, 0)

    def add(self, subtotal: Subtotal, place: Place) -> None:
        self._group_count, by_tokenizer = place.group_count, subtotal.by_tokenizer
        for name in by_tokenizer[0].figures:
            sums = np.array([own.figures[name] for own in by_tokenizer])
            self._sums[name] = _added(self._sums.get(name), sums, place)
        if subtotal.products is not None:
            self._products = _added(self._products, subtotal.products, place)
        for number, own in enumerate(by_tokenizer):
            for name, counts in own.counts.items():
                if len(counts.keys):
                    self._counters[number][name].add(counts, place.groups)
            lost = own.counts.get("lost", NO_COUNTS)
            self.loss_examples[number].add(lost.values, own.find_losses, place)
            self.features[number] |= own.features
            for finding, row, times in own.findings:
                self.findings[number].add(finding, row + place.first_row, times)
        if subtotal.chunks.ids:
            tokens = max(own.figures["tokens"].sum() for own in by_tokenizer)
            self._add_chunks(subtotal.chunks, tokens, place.groups.item())
        self.worst.add(subtotal.candidates, place)
        self._index = place.labels
        self._row_labels |= {place.first_row + r: name for r, name in subtotal.row_labels.items()}
        if self.documents is None or subtotal.documents is None:
            self.documents = None
        else:
            self.documents.extend(subtotal.documents, place.groups)

    def _add_chunks(self, chunks: ChunkCounts, tokens: int, group: int) -> None:
        waiting = self._waiting
        is_alike = chunks.ids == waiting.ids and group == waiting.group
        if not is_alike or waiting.tokens + tokens > _MOST_WAITING_TOKENS:
            self._count_waiting(_Waiting(chunks.ids, group))
        self._waiting.add(chunks.counts, tokens)

    def _count_waiting(self, next_up: _Waiting) -> None:
        waiting, self._waiting = self._waiting, next_up
        if not waiting.ids:
            return
        chunks = waiting.chunks()
        # At the end of a pass, the other threads have nothing else to do.
        for number, tokens in zip(chunks.ids, ordered_map(chunks.tokens, chunks.ids), strict=True):
            self._counters[number]["tokens"].add(tokens, np.array([waiting.group]))

    def sums(self, tokenizer: int) -> dict[str, Integers]:
        """By group. What no batch had is 0."""
        groups = self._group_count
        found = defaultdict[str, Integers](np.zeros(groups, np.int64).copy)
        return found | {n: _widened(s, groups)[tokenizer, :groups] for n, s in self._sums.items()}

    def take_counts(self) -> list[dict[str, Counts]]:
        """By tokenizer. The hash tables, and the chunks, are then let go."""
        self._count_waiting(_Waiting({}, 0))
        counters, self._counters = self._counters, []
        return [{name: counter.counts() for name, counter in own.items()} for own in counters]

    def row_labels(self) -> dict[int, Hashable]:
        """For the documents that are kept or named, their rows' labels, if the corpus has any."""
        if self._index is None or not len(self._index):
            return self._row_labels
        rows = [kept.row for kept in self.worst.all()]
        rows += [kept.row for each in self.loss_examples for kept in each.by_value.values()]
        rows += [found.where for tally in self.findings for found in tally]
        # With several text columns, a row of the corpus has a document for each.
        assert self.documents is not None
        places = np.array(rows, np.int64) // (self.documents.rows // len(self._index))
        return dict(zip(rows, self._index.take(places).tolist(), strict=True))

    def products(self) -> Floats:
        if self._products is None:
            assert self.documents is not None
            self._products = product_sums(self.documents, len(self.features), self._group_count)
        return self._products[:, : self._group_count]

    def as_subtotal(self) -> Subtotal:
        parts: Iterable = zip(
            map(self.sums, range(len(self.features))),
            self.take_counts(),
            (each.find for each in self.loss_examples),
            self.features,
            self.findings,
            strict=True,
        )
        is_small = self.documents is not None and self.documents.rows <= self._most_sent
        return Subtotal(
            [TokenizerSubtotal(*part) for part in parts],
            self.worst.as_candidates(),
            self.documents if is_small else None,
            products=self.products(),
            row_labels=self.row_labels(),
        )


def _added(total: NDArray | None, later: NDArray, place: Place) -> NDArray:
    """Both have a column per group."""
    total = _widened(later[:, :0] if total is None else total, place.group_count)
    total[:, place.groups] += later
    return total


def _widened(sums: NDArray, groups: int) -> NDArray:
    if groups <= sums.shape[1]:
        return sums
    return np.concatenate([sums, np.zeros((len(sums), groups), sums.dtype)], axis=1)
