"""A list or column of texts, worked through in batches, and the Series that comes back."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from tokwidget.pipeline.bulk.threads import ordered_map
from tokwidget.pipeline.text.arrow import arrow_batches, checked_texts, missing_texts, text_bytes
from tokwidget.pipeline.text.batch import Batch, batch_bounds, checked_strings

Result = TypeVar("Result")

# Less text than this is done before a thread has started.
_THREADED_BYTES = 2**16


class TextColumn:
    """A missing value is encoded as an empty text, and is missing again in the result."""

    def __init__(self, texts: Iterable[str | None]) -> None:
        if isinstance(texts, str | bytes | Mapping | pd.DataFrame) or not isinstance(
            texts, Iterable
        ):
            raise TypeError(f"texts must be a list or a Series of str, not {type(texts).__name__}.")
        self._index = texts.index if isinstance(texts, pd.Series) else None
        self._arrow = arrow_column(texts)
        if self._arrow is None:
            values = texts.tolist() if isinstance(texts, pd.Series) else list(texts)
            self._strings, self._missing = checked_strings(values, 0, "the texts")
        else:
            self._arrow = checked_texts(self._arrow, "The column")
            self._missing = missing_texts(self._arrow)

    def map(self, function: Callable[[Batch], Result]) -> Iterator[Result]:
        if self._arrow is not None:
            batches = (batch for batch, _ in arrow_batches(self._arrow, taper=True))
            return _mapper(text_bytes(self._arrow))(function, batches)
        strings = self._strings

        def run(bounds: tuple[int, int]) -> Result:
            return function(Batch.from_strings(strings[bounds[0] : bounds[1]], bounds[0]))

        sizes = np.fromiter(map(len, strings), np.int64, len(strings))
        return _mapper(sizes.sum())(run, batch_bounds(sizes.cumsum(), taper=True))

    def integers(self, results: Iterable[NDArray[np.int32]], name: str) -> pd.Series:
        values = np.concatenate([np.empty(0, np.int64), *results])
        array = pd.arrays.IntegerArray(values, self._missing) if self._missing.any() else values
        return pd.Series(array, index=self._index, name=name)

    def arrays(self, results: Iterable[NDArray[np.int32]], name: str) -> pd.Series:
        values = np.fromiter(results, np.object_, len(self._missing))
        values[self._missing] = None
        return pd.Series(values, index=self._index, name=name, dtype=object)


def _mapper(size: int) -> Callable[..., Iterator]:
    return map if size < _THREADED_BYTES else ordered_map


def arrow_column(values: Any) -> Any:
    """The Arrow array behind a pandas, polars or pyarrow column, if there is one."""
    if isinstance(values, pd.Series):
        is_arrow = isinstance(values.array, pd.arrays.ArrowExtensionArray)
        return pa.array(values.array) if is_arrow else None
    if hasattr(values, "__arrow_c_stream__"):
        return pa.chunked_array(values)
    return pa.array(values) if hasattr(values, "__arrow_c_array__") else None
