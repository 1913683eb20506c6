"""Plain text, JSON Lines and Parquet."""

import json
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json
import pyarrow.parquet

from tokwidget.corpus.blocks import CHUNK_BYTES, Chunk, table_chunk
from tokwidget.corpus.decoding import line_blocks
from tokwidget.corpus.objects import COLUMN_OPTIONS, record_chunks, record_column
from tokwidget.corpus.request import ReadOptions
from tokwidget.errors import TokwidgetError

_MAX_PARQUET_ROWS = 2048


def text_chunks(stream: IO[bytes], name: str, request: ReadOptions) -> Iterator[Chunk]:
    request.refuse((*COLUMN_OPTIONS, "sep"), f"the text file {name}")
    for block in line_blocks(stream, name, request.encoding):
        whole = pa.array([block.removesuffix(b"\n")], pa.large_binary())
        yield Chunk(pc.split_pattern(whole, "\n").flatten().view(pa.large_string()))


def json_chunks(stream: IO[bytes], name: str, request: ReadOptions) -> Iterator[Chunk]:
    request.refuse(["sep"], f"the JSON Lines file {name}")
    line, column = 1, None
    for block in line_blocks(stream, name, request.encoding):
        if not block.isspace():
            if column is None:
                records = _records(block, name, line)
                column = str(record_column(records, request, name))
                schema = _json_schema(records, column, request)
            try:
                table = _json_table(block, schema)
            except pa.ArrowInvalid:
                # Python's parser says which line is wrong, and allows labels of mixed types.
                yield from _parsed_chunks(_records(block, name, line), column, request, name)
            else:
                yield table_chunk(table, column, request.by, name)
        line += block.count(b"\n")


def _json_schema(records: list[dict[str, Any]], column: str, request: ReadOptions) -> pa.Schema:
    """Given types keep texts and labels that look like dates from being read as dates."""
    kinds = {column: pa.large_string()}
    if isinstance(request.by, str):
        label = next((row[request.by] for row in records if row.get(request.by) is not None), "")
        plain = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}
        kinds.setdefault(request.by, plain.get(type(label), pa.large_string()))
    return pa.schema(kinds)


def _json_table(block: bytes, schema: pa.Schema) -> pa.Table:
    return pyarrow.json.read_json(
        pa.BufferReader(block),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
        pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
    )


def _records(block: bytes, name: str, first_line: int) -> list[dict[str, Any]]:
    records = []
    for number, line in enumerate(block.decode().split("\n"), first_line):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise TokwidgetError(
                f"Line {number:,} of {name} is not JSON ({getattr(error, 'msg', 'too large')}). "
                "JSON Lines has one whole object on each line; load other JSON with pandas."
            ) from None
        if not isinstance(record, dict):
            raise TokwidgetError(
                f"Line {number:,} of {name} is not a JSON object. JSON Lines has one on each line, "
                'such as {"text": "…"}; load other JSON with pandas.'
            )
        records.append(record)
    return records


def _parsed_chunks(
    records: list[dict[str, Any]], column: str, request: ReadOptions, name: str
) -> Iterator[Chunk]:
    rows = ({key: row.get(str(key)) for key in request.needed(column)} for row in records)
    try:
        yield from record_chunks(rows, ReadOptions(column, request.by))
    except TokwidgetError as error:
        raise TokwidgetError(f"{name}: {error}") from None


def parquet_chunks(stream: IO[bytes], name: str, request: ReadOptions) -> Iterator[Chunk]:
    request.refuse(["encoding", "sep"], f"the Parquet file {name}")
    # Parquet is read from its end, which a decompressor cannot reach.
    source = stream if stream.seekable() else pa.BufferReader(stream.read())
    file = pyarrow.parquet.ParquetFile(source, buffer_size=CHUNK_BYTES, pre_buffer=False)
    column = request.schema_column(file.schema_arrow, name)
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        fitting = group.num_rows * CHUNK_BYTES // max(group.total_byte_size, 1)
        rows = max(1, min(fitting, _MAX_PARQUET_ROWS))
        for batch in file.iter_batches(rows, [number], request.needed(column), use_threads=False):
            yield table_chunk(batch, column, request.by, name)
