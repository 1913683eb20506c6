"""Corpora that are Python objects: iterables, pandas, Arrow streams and Hugging Face datasets."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import pandas as pd
import pyarrow as pa

from tokwidget.corpus.blocks import CHUNK_BYTES, Chunk, table_chunk
from tokwidget.corpus.request import ReadOptions
from tokwidget.pipeline.text.arrow import checked_texts, is_text
from tokwidget.pipeline.text.batch import NotTextError, checked_strings, utf8

COLUMN_OPTIONS = ("column", "by")
_DATASET_ROWS = 1000
_SAMPLED_ROWS = 1000
_MAX_CHUNK_ROWS = 1 << 14


def string_chunks(documents: Iterable[Any], subject: str) -> Iterator[Chunk]:
    """Convert a slice at a time, with as many rows as have lately made a chunk."""
    iterator, position, rows = iter(documents), 0, 16
    while values := list(islice(iterator, rows)):
        texts = _converted(values, position, subject)
        yield Chunk(texts, None, len(values))
        position += len(values)
        fitting = rows * CHUNK_BYTES // max(texts.nbytes, 1)
        rows = max(1, min(fitting, 4 * rows, _MAX_CHUNK_ROWS))


def _converted(values: list[Any], position: int, subject: str) -> pa.Array:
    """Given a str, Arrow would leave a second copy of its text in it."""
    strings, missing = checked_strings(values, position, subject)
    return pa.array(utf8(strings, position), pa.large_binary(), missing).view(pa.large_string())


def record_chunks(records: Iterator[Any], request: ReadOptions) -> Iterator[Chunk]:
    """Dicts, as a Dask Bag or a generator over JSON holds them."""
    column = None
    while rows := list(islice(records, _SAMPLED_ROWS)):
        if not all(isinstance(row, Mapping) for row in rows):
            raise NotTextError("The corpus mixes dicts with other values. Give one kind only.")
        if column is None:
            column = record_column(rows, request, "The corpus")
        frame = pd.DataFrame(rows, columns=request.needed(column), dtype=object)
        yield from frame_chunks(frame, column, request.by)


def record_column(rows: list[Any], request: ReadOptions, subject: str) -> Hashable:
    names = list(dict.fromkeys(chain.from_iterable(rows)))
    textual = [name for name in names if any(isinstance(row.get(name), str) for row in rows)]
    return request.text_column(names, textual, subject)


def frame_column(frame: pd.DataFrame, request: ReadOptions) -> Hashable:
    textual = [name for name, values in frame.items() if _holds_text(values)]
    return request.text_column(list(frame.columns), textual, "The DataFrame")


def _holds_text(values: pd.Series) -> bool:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return _holds_text(values.dtype.categories.to_series())
    if isinstance(values.dtype, pd.ArrowDtype):
        return is_text(values.dtype.pyarrow_dtype)
    if values.dtype == object:
        sample = values.dropna().head(_SAMPLED_ROWS)
        return sample.empty or any(isinstance(value, str) for value in sample)
    return isinstance(values.dtype, pd.StringDtype)


def frame_chunks(frame: pd.DataFrame, column: Hashable, by: Hashable) -> Iterator[Chunk]:
    start = 0
    for chunk in series_chunks(frame[column], f"column {column!r}"):
        end = start + len(chunk.texts)
        yield chunk if by is None else chunk._replace(groups=frame[by].iloc[start:end])
        start = end


def series_chunks(series: pd.Series, subject: str) -> Iterator[Chunk]:
    if isinstance(series.array, pd.arrays.ArrowExtensionArray):
        return array_chunks(pa.array(series.array), subject)
    return string_chunks(series, subject)


def array_chunks(array: pa.Array | pa.ChunkedArray, subject: str) -> Iterator[Chunk]:
    checked = checked_texts(array, subject[0].upper() + subject[1:])
    for texts in checked.chunks if isinstance(checked, pa.ChunkedArray) else [checked]:
        yield Chunk(texts, None, len(texts))


def arrow_chunks(source: Any, request: ReadOptions) -> Iterator[Chunk]:
    """Anything with Arrow's stream or array interface: a table, or a single column."""
    if hasattr(source, "__arrow_c_stream__"):
        try:
            reader = pa.RecordBatchReader.from_stream(source)
        except pa.ArrowInvalid:
            array = pa.chunked_array(source)
        else:
            column = request.schema_column(reader.schema, "The table")
            return (table_chunk(batch, column, request.by, "the table") for batch in reader)
    else:
        array = pa.array(source)
    request.refuse(COLUMN_OPTIONS, "an array")
    return array_chunks(array, "the array")


def dataset_chunks(dataset: Any, request: ReadOptions) -> Iterator[Chunk]:
    """Its `iter` follows a selection or a shuffle, which the table underneath does not."""
    column = None
    for table in dataset.with_format("arrow").iter(_DATASET_ROWS):
        column = column or request.schema_column(table.schema, "The dataset")
        for batch in table.combine_chunks().to_batches():
            yield table_chunk(batch, column, request.by, "the dataset")
