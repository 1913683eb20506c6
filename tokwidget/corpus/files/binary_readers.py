"""Parquet and Arrow files, and Excel's workbooks."""

import io
import re
from collections.abc import Iterator
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from tokwidget.corpus.batches import READ_BYTES, Rows
from tokwidget.corpus.files.csv_reader import read_csv_blocks
from tokwidget.corpus.reading import listed
from tokwidget.corpus.table_fields import schema_fields
from tokwidget.corpus.table_reader import TableReader
from tokwidget.errors import TokwidgetError

_MAX_PARQUET_ROWS = 2048
# How a workbook stores a control character, such as a carriage return.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F])_")


def read_parquet(stream: IO[bytes], reader: TableReader) -> Iterator[Rows]:
    file = pyarrow.parquet.ParquetFile(_seekable(stream), buffer_size=READ_BYTES, pre_buffer=False)
    roots = reader.select(schema_fields(file.schema_arrow)).roots
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        fitting = group.num_rows * READ_BYTES // max(group.total_byte_size, 1)
        rows = max(1, min(fitting, _MAX_PARQUET_ROWS))
        for batch in file.iter_batches(rows, [number], roots, use_threads=False):
            # Invalid UTF-8 would be found later too, but without the file's name.
            batch.validate(full=True)
            yield from reader.read(batch)


def read_arrow_file(stream: Any, reader: TableReader) -> Iterator[Rows]:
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
        yield from reader.read(table)


def _seekable(stream: IO[bytes]) -> Any:
    """These formats are read from their end, which a decompressor cannot reach."""
    return stream if stream.seekable() else pa.BufferReader(stream.read())


def read_excel(stream: IO[bytes], reader: TableReader) -> Iterator[Rows]:
    """Reads the one sheet as the CSV file that it would be saved as."""
    data = io.BytesIO(stream.read())
    try:
        sheets = pd.read_excel(
            data, None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    except ImportError:
        raise TokwidgetError(
            f"Reading {reader.subject} needs openpyxl: pip install 'tokwidget[excel]'."
        ) from None
    except Exception as error:
        # openpyxl passes on whatever its zip and XML parsers raise.
        raise ValueError(error) from None
    names = [name for name, sheet in sheets.items() if not sheet.empty]
    if len(names) > 1:
        raise TokwidgetError(
            f"{reader.subject} has several sheets: {listed(names)}. Load one with "
            "pandas.read_excel(path, sheet_name=...), and pass that."
        )
    cells = (sheets[names[0]] if names else pd.DataFrame()).map(_as_csv)
    rows = cells.loc[:, (cells != "").any()].to_numpy()
    text = "".join(",".join(row) + "\n" for row in rows)
    return read_csv_blocks(iter([text.encode()]), reader, ",", trusts_quotes=True)


def _as_csv(cell: Any) -> str:
    if cell == "" or pd.isna(cell):
        return ""
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), str(cell))
    return '"' + text.replace('"', '""') + '"'
