"""Chunks, whose size the source decides, become blocks of the size that the engine likes."""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from tokwidget.corpus.request import NotTextError, is_text
from tokwidget.errors import TokwidgetError
from tokwidget.pipeline.text.batch import Batch, arrow_batches

CHUNK_BYTES = 1 << 20
_SMALL_CHUNK_BYTES = 1 << 17
_REWRITTEN_BYTES = 1 << 23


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


def checked_texts(texts: pa.Array | pa.ChunkedArray, subject: str) -> pa.Array | pa.ChunkedArray:
    if is_text(texts.type):
        return texts
    if texts.null_count == len(texts):
        return pa.nulls(len(texts), pa.large_string())
    raise NotTextError(f"{subject} holds {texts.type} values, not text. Convert them to str first.")


def to_blocks(chunks: Iterable[Chunk]) -> Iterator[CorpusBlock]:
    position = 0
    for chunk in _coalesced(chunks):
        start = 0
        for batch in _batches(chunk.texts):
            size = len(batch)
            _check_utf8(batch, position + start)
            missing = np.asarray(chunk.texts.slice(start, size).is_null())
            groups, labels = _factorized(chunk.groups, start, size)
            yield CorpusBlock(
                batch, missing, groups, labels, chunk.progress * size / len(chunk.texts)
            )
            start += size
        position += start


def _batches(texts: pa.Array | pa.ChunkedArray) -> Iterator[Batch]:
    """String views and columns with nulls must be rewritten, so they go a slice at a time."""
    is_plain = texts.type in (pa.string(), pa.large_string())
    rows = len(texts)
    if texts.type == pa.string_view() or (is_plain and texts.null_count):
        rows = rows * _REWRITTEN_BYTES // max(texts.nbytes, 1)
    for start in range(0, len(texts), rows + 1):
        yield from arrow_batches(texts.slice(start, rows + 1))


def _check_utf8(batch: Batch, position: int) -> None:
    """Neither Parquet's reader nor Arrow's interfaces check this, and kernels rely on it."""
    buffers = pa.py_buffer(batch.offsets), pa.py_buffer(batch.text)
    try:
        pa.StringArray.from_buffers(len(batch), *buffers).validate(full=True)
    except pa.ArrowInvalid:
        raise TokwidgetError(
            f"A document in rows {position:,} to {position + len(batch) - 1:,} is not valid UTF-8, "
            "or has a lone surrogate. Repair or remove it."
        ) from None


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
        is_large = chunk.texts.nbytes >= _SMALL_CHUNK_BYTES
        if small and (is_large or size >= CHUNK_BYTES):
            yield _joined(small)
            small, size = [], 0
        if is_large:
            yield chunk
        else:
            small.append(chunk)
            size += chunk.texts.nbytes + len(chunk.texts) + 1
    if small:
        yield _joined(small)


def _joined(chunks: list[Chunk]) -> Chunk:
    if len(chunks) == 1:
        return chunks[0]
    arrays = [array for chunk in chunks for array in _large_strings(chunk.texts).chunks]
    texts = pa.chunked_array(arrays, pa.large_string()).combine_chunks()
    groups = [chunk.groups.astype(object) for chunk in chunks if chunk.groups is not None]
    progress = sum(chunk.progress for chunk in chunks)
    return Chunk(texts, pd.concat(groups) if groups else None, progress)


def _large_strings(texts: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    chunked = texts if isinstance(texts, pa.ChunkedArray) else pa.chunked_array([texts])
    if pa.types.is_dictionary(chunked.type):
        chunked = chunked.cast(pa.dictionary(chunked.type.index_type, pa.large_string()))
    return chunked.cast(pa.large_string())
