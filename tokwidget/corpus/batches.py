"""The rows of a reader, with their groups, as batches of a size that suits the engine."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from tokwidget.corpus.conversations import Conversation
from tokwidget.errors import TokwidgetError
from tokwidget.pipeline.text.arrow import (
    ArrowColumn,
    arrow_batches,
    is_text,
    joined_texts,
    text_bytes,
)
from tokwidget.pipeline.text.batch import Batch, batch_bounds

READ_BYTES = 1 << 20
_SMALL_ROWS_BYTES = 1 << 17

# Documents that are no plain texts, as columns with a value for each: "conversations", or "words"
# and "labels". A column is a list or an Arrow column. The documents' texts are then all empty.
Cells = dict[str, Any]
_NO_CELLS: Cells = {}


class Grouping(NamedTuple):
    """Each document's group: document d has labels[codes[d]], such as ("en", 2024)."""

    codes: NDArray[np.integer]
    labels: list[tuple[Hashable, ...]]

    @classmethod
    def alike(cls, size: int, *label: Hashable) -> "Grouping":
        return cls(np.zeros(size, np.int64), [label])

    @classmethod
    def of(cls, values: Any, subject: str) -> "Grouping":
        """A missing value has the label None."""
        try:
            codes, distinct = pd.factorize(_as_series(values), use_na_sentinel=False)
            labels = distinct.to_numpy(object, copy=True)
            "".join(label for label in labels if isinstance(label, str)).encode()
        except (TypeError, pa.ArrowNotImplementedError):
            raise TokwidgetError(
                f"{subject} holds lists or records. Group by a column of plain labels."
            ) from None
        except (UnicodeError, pa.ArrowException):
            raise TokwidgetError(
                f"{subject} has a label that is not valid UTF-8 or has a lone surrogate. Repair it."
            ) from None
        labels[pd.isna(labels)] = None
        return cls(codes, [(label,) for label in labels])

    @classmethod
    def of_labels(cls, labels: Sequence[tuple[Hashable, ...]]) -> "Grouping":
        numbers: dict[tuple[Hashable, ...], int] = {}
        codes = [numbers.setdefault(label, len(numbers)) for label in labels]
        return cls(np.array(codes, np.int64), list(numbers))

    @classmethod
    def joined(cls, groupings: Sequence["Grouping"]) -> "Grouping":
        numbers: dict[tuple[Hashable, ...], int] = {}
        codes = [
            np.array([numbers.setdefault(label, len(numbers)) for label in labels])[codes]
            for codes, labels in groupings
        ]
        return cls(np.concatenate(codes), list(numbers))

    def crossed(self, other: "Grouping") -> "Grouping":
        """Groups by both: ("en",) and (2024,) give ("en", 2024)."""
        if self.labels == [()]:
            return other
        width = len(other.labels)
        codes, pairs = pd.factorize(self.codes * width + other.codes)
        labels = [
            self.labels[pair // width] + other.labels[pair % width] for pair in pairs.tolist()
        ]
        return Grouping(codes, labels)

    def numbered(self, start: int, size: int) -> tuple[NDArray[np.int32], list[Hashable]]:
        """The group numbers of `size` documents, and their labels as they first appear."""
        if self.labels == [()]:
            return np.zeros(size, np.int32), [None]
        codes, used = pd.factorize(self.codes[start : start + size])
        labels = [self.labels[code] for code in used.tolist()]
        return codes.astype(np.int32), [label if label[1:] else label[0] for label in labels]


def _as_series(values: Any) -> pd.Series:
    if isinstance(values, ArrowColumn):
        plain = joined_texts([values]) if is_text(values.type) else values
        return plain.to_pandas(integer_object_nulls=True)
    is_objects = isinstance(values, list) or pd.api.types.is_object_dtype(values)
    return pd.Series(values, dtype=object if is_objects else None)


class Rows(NamedTuple):
    """What a reader yields at a time. The source decides how many."""

    texts: ArrowColumn
    grouping: Grouping
    # What these rows add to the progress bar, in the corpus's unit.
    progress: int
    cells: Cells = _NO_CELLS


class CorpusBatch(NamedTuple):
    """Documents that are measured together. A missing one is an empty text."""

    texts: Batch
    missing: NDArray[np.bool_]
    # Document d is in the group labels[groups[d]]. A missing label, or no grouping, is None.
    groups: NDArray[np.int32]
    labels: list[Hashable]
    progress: float
    cells: Cells = _NO_CELLS
    # Slow work calls this with the share of the batch that is done, to move the progress bar.
    report: Callable[[float], None] = lambda share: None

    @property
    def conversations(self) -> list[Conversation | None] | None:
        return self.cells.get("conversations")

    @property
    def document_groups(self) -> NDArray[np.object_]:
        """The label of each document's group."""
        return np.fromiter(self.labels, object, len(self.labels))[self.groups]


def to_batches(read: Iterable[Rows], most_bytes: int | None = None) -> Iterator[CorpusBatch]:
    position = 0
    for texts, grouping, progress, cells in _coalesced(read):
        start = 0
        for batch, missing in _at_most(most_bytes, arrow_batches(texts, position)):
            size = len(batch)
            groups, labels = grouping.numbered(start, size)
            held = {name: column[start : start + size] for name, column in cells.items()}
            yield CorpusBatch(batch, missing, groups, labels, progress * size / len(texts), held)
            start += size
        position += start


def _at_most(
    size: int | None, batches: Iterator[tuple[Batch, NDArray]]
) -> Iterator[tuple[Batch, NDArray]]:
    """A document that is larger is a batch of its own."""
    if size is None:
        return batches
    return (
        (batch.sliced(start, stop), missing[start:stop])
        for batch, missing in batches
        for start, stop in batch_bounds(batch.offsets[1:], size)
    )


def _coalesced(read: Iterable[Rows]) -> Iterator[Rows]:
    """Joins small runs of rows, since each batch has a fixed cost. Large ones are not copied."""
    small: list[Rows] = []
    waiting = 0
    for rows in read:
        size = text_bytes(rows.texts) + len(rows.texts)
        stands_alone = size >= _SMALL_ROWS_BYTES or bool(rows.cells)
        if small and (stands_alone or waiting >= READ_BYTES):
            yield _joined(small)
            small, waiting = [], 0
        if stands_alone:
            yield rows
        else:
            small.append(rows)
            waiting += size
    if small:
        yield _joined(small)


def _joined(read: list[Rows]) -> Rows:
    if len(read) == 1:
        return read[0]
    texts, groupings, progress, _ = zip(*read, strict=True)
    return Rows(joined_texts(texts), Grouping.joined(groupings), sum(progress))
