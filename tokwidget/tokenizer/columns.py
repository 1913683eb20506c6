"""A list or Series of texts, worked through in batches, and the Series that comes back."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tokwidget.pipeline.bulk.threads import ordered_map
from tokwidget.pipeline.text.batch import Batch, arrow_batches, batch_bounds

Result = TypeVar("Result")


class TextColumn:
    """A missing value is encoded as an empty text, and is missing again in the result."""

    def __init__(self, texts: Iterable[str | None]) -> None:
        if isinstance(texts, str | bytes | Mapping | pd.DataFrame) or not isinstance(
            texts, Iterable
        ):
            raise TypeError(f"texts must be a list or a Series of str, not {type(texts).__name__}.")
        if type(texts).__module__.startswith("pyarrow") and hasattr(texts, "to_pylist"):
            texts = texts.to_pylist()
        self._index = texts.index if isinstance(texts, pd.Series) else None
        self._arrow = _arrow_strings(texts)
        if self._arrow is not None:
            self._missing = pd.isna(pd.Series(texts)).to_numpy()
            return
        strings: list[Any] = texts.tolist() if isinstance(texts, pd.Series) else list(texts)
        self._missing = np.zeros(len(strings), np.bool_)
        if set(map(type, strings)) - {str}:
            for position, value in enumerate(strings):
                if isinstance(value, str):
                    continue
                if not (pd.api.types.is_scalar(value) and pd.isna(value)):
                    kind = type(value).__name__
                    raise TypeError(f"The text at position {position} is {kind}, not str.")
                strings[position], self._missing[position] = "", True
        self._strings = strings

    def map(self, function: Callable[[Batch], Result]) -> Iterator[Result]:
        if self._arrow is not None:
            return ordered_map(function, arrow_batches(self._arrow))
        strings = self._strings

        def run(bounds: tuple[int, int]) -> Result:
            return function(Batch.from_strings(strings[bounds[0] : bounds[1]], bounds[0]))

        sizes = np.fromiter(map(len, strings), np.int64, len(strings))
        return ordered_map(run, batch_bounds(sizes.cumsum(), taper=True))

    def integers(self, parts: Iterable[NDArray[np.int32]], name: str) -> pd.Series:
        values = np.concatenate([np.empty(0, np.int64), *parts])
        array = pd.arrays.IntegerArray(values, self._missing) if self._missing.any() else values
        return pd.Series(array, index=self._index, name=name)

    def arrays(self, parts: Iterable[NDArray[np.int32]], name: str) -> pd.Series:
        values = np.fromiter(parts, np.object_, len(self._missing))
        values[self._missing] = None
        return pd.Series(values, index=self._index, name=name, dtype=object)


def _arrow_strings(texts: object) -> Any:
    """The Arrow array behind a Series of strings, if there is one."""
    if not (
        isinstance(texts, pd.Series)
        and isinstance(texts.array, pd.arrays.ArrowExtensionArray)
        and pd.api.types.is_string_dtype(texts.dtype)
    ):
        return None
    import pyarrow as pa

    return pa.array(texts.array)
