"""Plain text, Parquet and Arrow files."""

from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from tokwidget.corpus.blocks import CHUNK_BYTES, Chunk
from tokwidget.corpus.decoding import joined_blocks, line_blocks
from tokwidget.corpus.fields import schema_fields
from tokwidget.corpus.tables import TableReader
from tokwidget.pipeline.text.batch import MAX_DOCUMENT_BYTES

_MAX_PARQUET_ROWS = 2048


def line_chunks(stream: IO[bytes], reader: TableReader) -> Iterator[Chunk]:
    for block in line_blocks(stream, reader.subject, reader.options.encoding):
        whole = pa.array([block.removesuffix(b"\n")], pa.large_binary())
        yield from reader.chunks(pc.split_pattern(whole, "\n").flatten().view(pa.large_string()))


def file_chunks(stream: IO[bytes], reader: TableReader) -> Iterator[Chunk]:
    blocks = line_blocks(stream, reader.subject, reader.options.encoding)
    advice = "To make each line a document, pass document='line'."
    text = joined_blocks(blocks, reader.subject, MAX_DOCUMENT_BYTES, advice)
    return reader.chunks(pa.array([text], pa.large_binary()).view(pa.large_string()))


def parquet_chunks(stream: IO[bytes], reader: TableReader) -> Iterator[Chunk]:
    file = pyarrow.parquet.ParquetFile(_seekable(stream), buffer_size=CHUNK_BYTES, pre_buffer=False)
    roots = reader.select(schema_fields(file.schema_arrow)).roots
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        fitting = group.num_rows * CHUNK_BYTES // max(group.total_byte_size, 1)
        rows = max(1, min(fitting, _MAX_PARQUET_ROWS))
        for batch in file.iter_batches(rows, [number], roots, use_threads=False):
            # Invalid UTF-8 would be found later too, but without the file's name.
            batch.validate(full=True)
            yield from reader.chunks(batch)


def arrow_file_chunks(stream: Any, reader: TableReader) -> Iterator[Chunk]:
    """Arrow's file format, which is also Feather, or its stream format, which `datasets` writes."""
    if stream.peek(6).startswith(b"ARROW1"):
        file = pa.ipc.open_file(_seekable(stream))
        batches = map(file.get_batch, range(file.num_record_batches))
    else:
        batches = file = pa.ipc.open_stream(stream)
    roots = reader.select(schema_fields(file.schema)).roots
    for batch in batches:
        table = batch.select(roots)
        # The file's offsets are used as they are, so a damaged one could point anywhere.
        table.validate(full=True)
        yield from reader.chunks(table)


def _seekable(stream: IO[bytes]) -> Any:
    """These formats are read from their end, which a decompressor cannot reach."""
    return stream if stream.seekable() else pa.BufferReader(stream.read())
