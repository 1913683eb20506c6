"""The group of each document, as small numbers and the labels that they stand for."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from tokwidget.errors import TokwidgetError
from tokwidget.pipeline.text.arrow import ArrowColumn, is_text, joined_texts


class Grouping(NamedTuple):
    """Document d has labels[codes[d]]: a tuple with one value for each thing grouped by."""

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
    def joined(cls, parts: Sequence["Grouping"]) -> "Grouping":
        numbers: dict[tuple[Hashable, ...], int] = {}
        codes = [
            np.array([numbers.setdefault(label, len(numbers)) for label in labels])[codes]
            for codes, labels in parts
        ]
        return cls(np.concatenate(codes), list(numbers))

    def crossed(self, other: "Grouping") -> "Grouping":
        if self.labels == [()]:
            return other
        width = len(other.labels)
        codes, pairs = pd.factorize(self.codes * width + other.codes)
        labels = [
            self.labels[pair // width] + other.labels[pair % width] for pair in pairs.tolist()
        ]
        return Grouping(codes, labels)

    def numbered(self, start: int, size: int) -> tuple[NDArray[np.int32], list[Hashable]]:
        """For some documents, with the labels that users see, in order of first appearance."""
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
