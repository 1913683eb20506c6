"""`size_curve`: what a corpus costs at every size of a BPE vocabulary, from one pass over it.

Merges apply in the order of their ranks, so a smaller vocabulary stops each word early. Every time
that a token was made, on the way or in the end, it saved one token.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tokwidget import spec
from tokwidget.corpus import Reading, ReadOptions, takes_reading_options
from tokwidget.corpus.sparse_counts import Counts
from tokwidget.editing.corpus_words import (
    CountedWords,
    WordTokens,
    count_words,
    encode_words,
    require_text,
)
from tokwidget.editing.pruning.learning_order import (
    UNRANKED,
    LearningOrder,
    has_affix,
    learning_order,
)
from tokwidget.errors import TokwidgetError
from tokwidget.kernels.memory import Flags, Longs
from tokwidget.pipeline.models.bpe import BPEModel
from tokwidget.pipeline.text.batch import Batch
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.loading import load

MOST_CELLS = 2**27
_COMPARE = "Compare a few sizes with `prune` and `stats`."


class Curve(NamedTuple):
    frame: pd.DataFrame
    # By column: at every size, some character is unknown to the model.
    is_lossy: Flags
    notes: list[str]
    sample: str


@takes_reading_options
def size_curve(
    tok: Any,
    corpus: Any,
    *,
    by: Hashable = None,
    **reading: Unpack[Reading],
) -> pd.DataFrame:
    """The tokens of a corpus under `prune(tok, vocab_size=n)` for every n, without special tokens.

    The index is `vocab_size`. The column is `tokens`, or with `by` there is one for each group.
    """
    options = ReadOptions(by=by, **reading)
    return measure_curve(load(tok), corpus, options).frame


def measure_curve(tok: Tokenizer, corpus: Any, options: ReadOptions) -> Curve:
    model = internals(tok).spec.model
    if not isinstance(model, spec.BPE):
        kind = type(model).__name__
        raise TokwidgetError(
            f"A size curve works only for BPE, and {tok.name} is {kind}. {_COMPARE}"
        )
    if model.ignore_merges and has_affix(model):
        raise _no_curve(tok, "has both ignore_merges and a word affix")
    order = learning_order(tok)
    sizes = pd.RangeIndex(order.least_size, tok.vocab_size + 1, name="vocab_size")
    counted = count_words(tok, corpus, options)
    require_text(counted, f"With some, the curve runs from {sizes[0]:,} to {sizes[-1]:,} tokens.")
    labels = counted.labels
    if len(sizes) * len(labels) > MOST_CELLS:
        raise TokwidgetError(
            f"There are {len(labels):,} groups, and at {len(sizes):,} sizes the limit is "
            f"{MOST_CELLS // len(sizes):,}. Group by a column with fewer values."
        )
    tokens = encode_words(tok, counted.words)
    if len(order.graph.affix_merges):
        _refuse_affix_merges(tok, replace(model, merges=order.graph.merges), counted, tokens)
    totals = _totals(order, counted, tokens)
    _recount_tied_merges(tok, counted, tokens, totals)
    is_grouped = options.by is not None or labels != [None]
    columns = pd.Index(labels if is_grouped else ["tokens"])
    frame = pd.DataFrame(totals[:, order.lengths(order.ids)].T, sizes, columns)
    lost = counted.counts.sums(len(labels), tokens.lossy[counted.counts.values])
    return Curve(frame, lost > 0, counted.notes, counted.sample)


def _totals(order: LearningOrder, counted: CountedWords, tokens: WordTokens) -> Longs:
    """`totals[g, n]` are the tokens of group g when the first n learned ids are kept."""
    part_counts = np.bincount(order.graph.links().wholes, minlength=order.id_limit)
    savings = np.maximum(part_counts - 1, 0)
    totals = np.empty((len(counted.labels), len(order.ids) + 1), np.int64)
    for row, uses in zip(totals, _uses_by_group(counted, tokens, order.id_limit), strict=True):
        saved = (order.made(uses) * savings)[order.ids]
        row[:] = uses.sum() + saved.sum() - np.append(0, np.cumsum(saved))
    # An added token is found whole at every size, also if the model could merge its text.
    return totals + counted.added.sums(len(totals))[:, None]


def _refuse_affix_merges(
    tok: Tokenizer, without: spec.BPE, counted: CountedWords, tokens: WordTokens
) -> None:
    """A token that two different merges make has no one saving, so the curve would be wrong."""
    others = encode_words(tok, counted.words, BPEModel(without))
    if (changed := np.flatnonzero(np.diff(others.first) != np.diff(tokens.first))).size:
        word = counted.words.document(changed[0])[:40]
        raise _no_curve(tok, f"merges {word!r} into what looks like an affix or a byte token")


def _no_curve(tok: Tokenizer, cause: str) -> TokwidgetError:
    return TokwidgetError(f"{tok.name} {cause}, so one pass cannot tell its sizes. {_COMPARE}")


def _recount_tied_merges(
    tok: Tokenizer, counted: CountedWords, tokens: WordTokens, totals: Longs
) -> None:
    """Corrects `totals[g, n]`, the tokens of group g when the first n learned ids are kept.

    SentencePiece's runs of spaces tie in rank, and so does a token that outranks its own part. Such
    merges take turns within a word, so dropping one changes how often the others apply: with `aa`
    and `aaa`, the word `aaaa` makes each once, but with `aa` alone it makes that twice. Those words
    are encoded again.
    """
    order = learning_order(tok)
    ranks = order.ranks[order.ids]
    starts = np.flatnonzero(np.diff(ranks, prepend=-2))
    stops = np.append(starts[1:], len(ranks))
    is_tie = (stops - starts > 1) & (ranks[starts] < UNRANKED)
    # Until a later token of the tie is made, the first is made as often with it as without.
    is_tie &= (totals[:, np.minimum(starts + 1, stops)] != totals[:, stops]).any(axis=0)
    if not is_tie.any():
        return
    made = _MadeTokens(order, tokens)
    sorting = np.argsort(counted.counts.values)
    by_word = Counts(counted.counts.keys[sorting], counted.counts.counts[sorting])
    rows_first = np.searchsorted(by_word.values, np.arange(len(counted.words) + 1))
    places = np.full(order.id_limit, -1)
    places[order.ids] = np.arange(len(order.ids))
    for start, stop in zip(starts[is_tie].tolist(), stops[is_tie].tolist(), strict=True):
        words = made.words_making(order.ids[start:stop])
        ids = np.union1d(made.tokens_made_in(words), order.ids[start:stop])
        texts, (owners, rows) = _select(counted.words, words), _ranges(rows_first, words)
        costs = []
        for length in range(start, stop):
            model = _small_model(tok, ids, places[ids] < length)
            sizes = np.diff(encode_words(tok, texts, model).first)
            found = Counts(by_word.keys[rows], by_word.counts[rows])
            costs.append(found.sums(len(totals), sizes[owners]))
        totals[:, start:stop] = totals[:, [start]] + np.transpose(costs - costs[0])


class _MadeTokens:
    """Every token that is made in each word, on the way or in the end."""

    def __init__(self, order: LearningOrder, tokens: WordTokens) -> None:
        words = np.repeat(np.arange(len(tokens.first) - 1), np.diff(tokens.first))
        wholes, parts = map(np.concatenate, zip(*order.levels, strict=True))
        parts_first, parts = _grouped(wholes, parts, order.id_limit)
        made: list[tuple[NDArray, NDArray]] = [(words, tokens.ids)]
        while len(made[-1][0]):
            words, ids = made[-1]
            owners, rows = _ranges(parts_first, ids)
            made.append((words[owners], parts[rows]))
        words, ids = map(np.concatenate, zip(*made, strict=True))
        self._by_word = _grouped(words, ids, len(tokens.first) - 1)
        self._by_token = _grouped(ids, words, order.id_limit)

    def words_making(self, ids: Longs) -> Longs:
        first, words = self._by_token
        return np.unique(words[_ranges(first, ids)[1]])

    def tokens_made_in(self, words: Longs) -> Longs:
        first, ids = self._by_word
        return ids[_ranges(first, words)[1]]


def _grouped(keys: NDArray, values: NDArray, limit: int) -> tuple[Longs, Longs]:
    """The values sorted by key, and where each key's values start."""
    first = np.append(0, np.cumsum(np.bincount(keys, minlength=limit)))
    return first, values[np.argsort(keys)]


def _select(words: Batch, numbers: Longs) -> Batch:
    offsets = np.append(0, np.cumsum(np.diff(words.offsets)[numbers])).astype(np.int32)
    return Batch(words.text[_ranges(words.offsets, numbers)[1]], offsets)


def _small_model(tok: Tokenizer, ids: Longs, is_learned: Flags) -> BPEModel:
    """A model with only those of `ids` that are required, or flagged in `is_learned`."""
    order, model = learning_order(tok), internals(tok).spec.model
    assert isinstance(model, spec.BPE)
    learned, kept = np.zeros((2, order.id_limit), np.bool_)
    learned[ids], kept[ids] = is_learned, is_learned | order.is_required[ids]
    stored = internals(tok).pipeline.model.tokens
    vocab = {stored[i] or "": i for i in np.flatnonzero(kept).tolist()}
    return BPEModel(replace(model, vocab=vocab, merges=order.merges_among(kept, learned)))


def _uses_by_group(counted: CountedWords, tokens: WordTokens, id_limit: int) -> Iterator[Longs]:
    """For each group in turn, how often the model gives each id. Added tokens do not count."""
    for words in _split(counted.counts, len(counted.labels)):
        owners, places = _ranges(tokens.first, words.values)
        uses = np.zeros(id_limit, np.int64)
        np.add.at(uses, tokens.ids[places], words.counts[owners])
        yield uses


def _ranges(first: NDArray, items: NDArray) -> tuple[Longs, Longs]:
    """For the rows that `items` own under `first`: each one's position in `items`, and the row."""
    sizes = first[items + 1] - first[items]
    owners = np.repeat(np.arange(len(items)), sizes)
    return owners, np.arange(len(owners)) + (first[items] - np.cumsum(sizes) + sizes)[owners]


def _split(counts: Counts, groups: int) -> Iterator[Counts]:
    if groups > 1:
        counts = counts.sorted()
    bounds = np.searchsorted(counts.groups, np.arange(groups + 1)).tolist()
    return (Counts(counts.keys[a:b], counts.counts[a:b]) for a, b in pairwise(bounds))
