"""Chunks, whose size the source decides, become blocks of the size that the engine likes."""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from tokwidget.errors import TokwidgetError
from tokwidget.pipeline.text.arrow import (
    arrays_of,
    arrow_batches,
    checked_texts,
    plain_texts,
    text_sizes,
)
from tokwidget.pipeline.text.batch import Batch

CHUNK_BYTES = 1 << 20
_SMALL_CHUNK_BYTES = 1 << 17


class Chunk(NamedTuple):
    texts: pa.Array | pa.ChunkedArray
    groups: pd.Series | None = None
    # What the chunk adds to the progress bar, in the corpus's unit.
    progress: int = 0


class CorpusBlock(NamedTuple):
    batch: Batch
    missing: NDArray[np.bool_]
    # Document d is in the group labels[groups[d]]. A missing label, or no grouping, is None.
    groups: NDArray[np.int32]
    labels: list[Hashable]
    progress: float


def table_chunk(table: pa.Table | pa.RecordBatch, column: str, by: Hashable, subject: str) -> Chunk:
    texts = checked_texts(table.column(column), f"Column {column!r} of {subject}")
    groups = None if by is None else table.column(by).to_pandas(integer_object_nulls=True)
    return Chunk(texts, groups, len(table))


def to_blocks(chunks: Iterable[Chunk]) -> Iterator[CorpusBlock]:
    position = 0
    for chunk in _coalesced(chunks):
        start = 0
        for batch, missing in arrow_batches(chunk.texts, position):
            size = len(batch)
            groups, labels = _factorized(chunk.groups, start, size)
            yield CorpusBlock(
                batch, missing, groups, labels, chunk.progress * size / len(chunk.texts)
            )
            start += size
        position += start


def _factorized(groups: pd.Series | None, start: int, size: int) -> tuple[NDArray[np.int32], list]:
    if groups is None:
        return np.zeros(size, np.int32), [None]
    try:
        codes, labels = pd.factorize(groups.iloc[start : start + size], use_na_sentinel=False)
    except (TypeError, pa.ArrowNotImplementedError):
        raise TokwidgetError(
            "The by= column holds lists or records. Group by a column of plain labels."
        ) from None
    plain = labels.to_numpy(object, copy=True)
    plain[pd.isna(plain)] = None
    return codes.astype(np.int32), plain.tolist()


def _coalesced(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Join small chunks: each block has a fixed cost. Large ones pass without a copy."""
    small: list[Chunk] = []
    size = 0
    for chunk in chunks:
        chunk_size = sum(text_sizes(array).sum() + len(array) for array in arrays_of(chunk.texts))
        is_large = chunk_size >= _SMALL_CHUNK_BYTES
        if small and (is_large or size >= CHUNK_BYTES):
            yield _joined(small)
            small, size = [], 0
        if is_large:
            yield chunk
        else:
            small.append(chunk)
            size += chunk_size + 1
    if small:
        yield _joined(small)


def _joined(chunks: list[Chunk]) -> Chunk:
    if len(chunks) == 1:
        return chunks[0]
    arrays = [
        plain_texts(array).cast(pa.large_string())
        for chunk in chunks
        for array in arrays_of(chunk.texts)
    ]
    texts = pa.chunked_array(arrays, pa.large_string()).combine_chunks()
    groups = [chunk.groups.astype(object) for chunk in chunks if chunk.groups is not None]
    progress = sum(chunk.progress for chunk in chunks)
    return Chunk(texts, pd.concat(groups) if groups else None, progress)
