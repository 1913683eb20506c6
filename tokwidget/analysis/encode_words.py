"""`tw.encode_words`: each list of words as ids and labels, as a tagger's trainer takes them.

All words of a batch are encoded at once, each as a document. Every token then carries its word's
number in the batch, and the cut, the template and the labels are sums and look-ups over those:

    words      [["Ann", "sails"], ["Go"]]
    tokens     [CLS] Ann sail ##s [SEP]   [CLS] Go [SEP]
    numbers      -1   0    1   1    -1      -1   2   -1
"""

from collections.abc import Hashable
from functools import partial
from itertools import chain
from numbers import Real
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tokwidget.analysis.training_rows import (
    IGNORED_LABEL,
    NO_ARRAYS,
    problem_warnings,
    row_arrays,
    tokenizer_warnings,
)
from tokwidget.corpus import (
    BatchRows,
    CorpusBatch,
    Reading,
    ReadOptions,
    map_rows,
    takes_reading_options,
)
from tokwidget.corpus.reading import warn
from tokwidget.errors import TokwidgetError, whole_number
from tokwidget.kernels.memory import Flags, Ints
from tokwidget.pipeline.text.arrow import ArrowColumn, arrow_batches, is_text, missing_texts
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.internal import choose_truncation
from tokwidget.tokenizer.loading import load
from tokwidget.wording import counted, quoted

_NO_WORD = -1
_LIST_TYPES = (list, tuple, np.ndarray)


@takes_reading_options
def encode_words(
    tok: Any,
    corpus: Any,
    *,
    labels: Hashable = None,
    max_length: int | None = None,
    **reading: Unpack[Reading],
) -> pd.DataFrame:
    """Turn a tagging set into ids, and put each word's label on its first token.

    Args:
        tok: A tokenizer, or anything that `load` takes.
        corpus: Lists of words, or a table with a column of them, in any form that `stats` takes.
        labels: The name of a column with an integer for each word.
        max_length: Cuts the rows to so many tokens, special ones included, on the tokenizer's
            truncation side.

    Returns:
        A row per list, under the corpus's index, and lazy for a Dask corpus. `input_ids`,
        `word_ids` (-1 for a special token) and, if asked for, `labels` (-100 but on a word's first
        token) are int32 arrays. `words_cut` counts the words that `max_length` removes. `problem`
        is missing, or says what is wrong with the row, after a fixed phrase and a colon.
    """
    options, tok = ReadOptions(words=True, labels=labels, one_split=True, **reading), load(tok)
    measure = partial(_encode, tok, *_room(tok, max_length))
    warn(tokenizer_warnings(tok))
    columns = ["input_ids", "word_ids", "labels"][: 2 + (labels is not None)]
    meta = _frame(dict.fromkeys(columns, NO_ARRAYS), np.empty(0, np.int32), [])
    mapped = map_rows(corpus, options, measure, meta, title="Encoding words")
    if mapped.documents is not None:
        warn(problem_warnings(mapped.frame, "Rows"))
        limit = tok.model_max_length
        if limit and (long := sum(len(ids) > limit for ids in mapped.frame.input_ids.dropna())):
            warn([f"Rows longer than the model takes: {long:,}. Pass max_length={limit}."])
    return mapped.frame


def _room(tok: Tokenizer, max_length: int | None) -> tuple[int, bool]:
    """How many tokens a row's words may have, and whether a cut keeps their end."""
    internal = internals(tok)
    counts = np.arange(2, dtype=np.int32)
    specials, least = internal.pipeline.post_processor.lengths(counts, True).tolist()
    limit = 2**31 - 1 if max_length is None else whole_number(max_length, "max_length")
    if limit < least:
        raise TokwidgetError(
            f"max_length is {limit:,}, which leaves no room for words: {tok.name} adds "
            f"{counted(specials, 'special token')} to each row. Give at least {least}."
        )
    truncation = choose_truncation(internal.spec, True, 1)
    room = (min(limit, 2**31 - 1) - specials) // max(least - specials, 1)
    return room, truncation is not None and truncation.direction == "Left"


class _Lists(NamedTuple):
    """A column of lists, end to end."""

    items: Any
    sizes: NDArray[np.integer]
    is_list: Flags

    @classmethod
    def of(cls, cells: Any) -> "_Lists":
        if isinstance(cells, ArrowColumn):
            if hasattr(cells.type, "value_field"):
                sizes = np.asarray(pc.list_value_length(cells).fill_null(0))
                return cls(pc.list_flatten(cells), sizes, np.asarray(cells.is_valid()))
            cells = cells.to_pylist()
        is_list = [isinstance(cell, _LIST_TYPES) for cell in cells]
        lists = [cell if held else () for cell, held in zip(cells, is_list, strict=True)]
        lists = [cell.tolist() if type(cell) is np.ndarray else cell for cell in lists]
        sizes = np.fromiter(map(len, lists), np.int64, len(lists))
        return cls(list(chain.from_iterable(lists)), sizes, np.array(is_list, np.bool_))

    @property
    def first(self) -> NDArray[np.int64]:
        return np.append(0, np.cumsum(self.sizes))

    def first_flagged(self, flags: Flags) -> list[tuple[int, int]]:
        """The rows that have a flagged item, each with the first one's place in it."""
        items, first = np.flatnonzero(flags), self.first
        rows, at = np.unique(np.searchsorted(first, items, "right") - 1, return_index=True)
        return list(zip(rows.tolist(), (items[at] - first[rows]).tolist(), strict=True))


def _encode(tok: Tokenizer, room: int, keeps_end: bool, batch: CorpusBatch) -> BatchRows:
    words = _Lists.of(batch.cells["words"])
    texts, first_word = _as_texts(words.items), words.first
    unlisted = np.flatnonzero(~words.is_list).tolist()
    problems = dict.fromkeys(unlisted, "The row has no words: its cell holds no list.")
    for row, place in words.first_flagged(missing_texts(texts)):
        problems[row] = f"A word is not text: word {place} is missing, or no valid str."
    has_ids = _without(problems, len(words.sizes))

    ids, counts = _encode_each(tok, texts)
    numbers = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    first = np.append(0, np.cumsum(counts))[first_word]
    lengths, words_cut = np.diff(first), np.zeros(len(has_ids), np.int32)
    if (lengths > room).any():
        places = np.arange(len(ids)) - np.repeat(first[:-1], lengths)
        is_kept = places >= np.repeat(lengths - room, lengths) if keeps_end else places < room
        ids, numbers = ids[is_kept], numbers[is_kept]
        first = np.append(0, np.cumsum(np.minimum(lengths, room)))
        is_cut = counts > 0
        is_cut[numbers] = False
        words_cut = np.diff(np.searchsorted(np.flatnonzero(is_cut), first_word))

    post_processor = internals(tok).pipeline.post_processor
    # A template's own ids are not negative, so negative ones can pass through it for the numbers.
    wrapped = post_processor.wrap_ids(-1 - numbers, first.astype(np.int32), True)[0]
    numbers = np.maximum(-1 - wrapped, _NO_WORD)
    ids, first = post_processor.wrap_ids(ids, first.astype(np.int32), True)
    lengths = np.diff(first)
    word_ids = np.where(numbers < 0, _NO_WORD, numbers - np.repeat(first_word[:-1], lengths))
    arrays = {
        "input_ids": row_arrays(ids, lengths, has_ids),
        "word_ids": row_arrays(word_ids.astype(np.int32), lengths, has_ids),
    }
    if "labels" in batch.cells:
        by_word = _word_labels(_Lists.of(batch.cells["labels"]), words, problems)
        starts_word = (numbers >= 0) & (np.diff(numbers, prepend=_NO_WORD) != 0)
        labels = np.full(len(ids), IGNORED_LABEL, np.int32)
        labels[starts_word] = by_word[numbers[starts_word]]
        arrays["labels"] = row_arrays(labels, lengths, _without(problems, len(lengths)))
    for row, place in words.first_flagged(counts == 0):
        word = quoted(texts[first_word[row] + place].as_py() or "")
        problems.setdefault(row, f"A word gives no token: word {place} is {word}.")
    listed = list(map(problems.get, range(len(lengths))))
    return BatchRows(_frame(arrays, np.where(has_ids, words_cut, -1), listed))


def _without(problems: dict[int, str], rows: int) -> Flags:
    return ~np.isin(np.arange(rows), list(problems))


def _as_texts(items: Any) -> ArrowColumn:
    """With a null for each item that is not text."""
    if isinstance(items, ArrowColumn):
        return items if is_text(items.type) else pa.nulls(len(items), pa.large_string())
    try:
        return pa.array(items, pa.large_string())
    except (pa.ArrowException, UnicodeError):
        return pa.array([item if _is_text(item) else None for item in items], pa.large_string())


def _is_text(item: Any) -> bool:
    return isinstance(item, str) and item.encode(errors="ignore").decode() == item


def _encode_each(tok: Tokenizer, words: ArrowColumn) -> tuple[Ints, Ints]:
    """The words' ids end to end, and how many each has."""
    bulk, none = internals(tok).for_words.bulk, np.empty(0, np.int32)
    encoded = [bulk.encode(batch) for batch, _ in arrow_batches(words)]
    ids = np.concatenate([none, *(ids for ids, _ in encoded)])
    return np.maximum(ids, -1), np.concatenate([none, *(np.diff(first) for _, first in encoded)])


def _word_labels(labels: _Lists, words: _Lists, problems: dict[int, str]) -> Ints:
    """A label for each word. Adds to `problems` the rows for which that is of no use."""
    is_matched = labels.is_list & (labels.sizes == words.sizes)
    for row in np.flatnonzero(~is_matched).tolist():
        given = counted(int(labels.sizes[row]), "label") if labels.is_list[row] else "no list"
        said = f"{counted(int(words.sizes[row]), 'word')} and {given}"
        problems.setdefault(row, f"Labels do not match the words: it has {said}.")
    values = _as_numbers(labels.items)
    is_whole = (np.abs(values) < 2**31) & (values == np.round(values))
    for row, place in labels.first_flagged(~is_whole):
        problems.setdefault(row, f"A label is not an integer: see label {place}.")
    by_word = np.full(words.sizes.sum(), IGNORED_LABEL, np.int32)
    values = np.where(is_whole, values, IGNORED_LABEL)
    by_word[np.repeat(is_matched, words.sizes)] = values[np.repeat(is_matched, labels.sizes)]
    return by_word


def _as_numbers(items: Any) -> NDArray[np.float64]:
    """With NaN for each item that is not a number."""
    try:
        column = items if isinstance(items, ArrowColumn) else pa.array(items)
        if is_text(column.type) and len(names := column.drop_null()):
            raise TokwidgetError(
                f"The labels are strings, such as {quoted(names[0].as_py())}, and a model takes "
                "integers. Number them first, as in [names.index(tag) for tag in tags], where "
                "names lists all tags in the model's order."
            )
        return np.asarray(column.cast(pa.float64(), safe=False))
    except (pa.ArrowException, OverflowError):
        return np.array([item if isinstance(item, Real) else np.nan for item in items], np.float64)


def _frame(arrays: dict[str, Any], words_cut: NDArray, problems: list[str | None]) -> pd.DataFrame:
    cut = pd.arrays.IntegerArray(words_cut.astype(np.int32), words_cut < 0)
    columns = arrays | {"words_cut": cut, "problem": pd.array(problems, "string")}
    return pd.DataFrame(columns, copy=False)
