"""CSV and TSV. pyarrow parses them, after a strict check of what it would let pass."""

import functools
import re
from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tokwidget.corpus.blocks import Chunk, table_chunk
from tokwidget.corpus.decoding import line_blocks
from tokwidget.corpus.request import ReadOptions
from tokwidget.errors import TokwidgetError
from tokwidget.kernels.records import BAD_QUOTE, RAGGED, scan_records

MAX_ROW_BYTES = 64 << 20
_USUAL_SEPARATORS = ",;\t|"
_NUMBER = r"^\s*([-+]?[\d.,]+([eE][-+]?\d+)?|(?i:true|false))?\s*$"
_FIRST_LINE = re.compile(rb"([^\r\n]*)(\r\n|\r|\n|)([\r\n]?)")
_HEADER_HINT = " The first line must name the columns: remove a title above them, or check sep=."
_QUOTE_HINT = (
    "Quote such a field and double the quotes inside it or, if the file uses no quoting, "
    "load it with pandas.read_csv(..., quoting=csv.QUOTE_NONE)."
)


def csv_chunks(
    stream: IO[bytes], name: str, request: ReadOptions, usual: str = ","
) -> Iterator[Chunk]:
    sep = usual if request.sep is None else request.sep
    if len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0':
        raise TokwidgetError(f"sep={sep!r} is not one ASCII character, such as ';' or '\\t'.")
    header, column = b"", None
    for block in _record_blocks(stream, name, request, sep):
        if not header:
            header = _header(block, sep)
            block = block[len(header) :]
        # A file with Windows line ends has them inside its quoted fields too.
        rows = block.replace(b"\r\n", b"\n") if header.endswith(b"\r\n") else block
        table = _without_filler(_parsed(header, rows, sep))
        if not table.num_rows and request.column is None:
            continue
        if column is None:
            column = _text_column(table, request, name)
        yield table_chunk(table, column, request.by, name)


tsv_chunks = functools.partial(csv_chunks, usual="\t")


def _record_blocks(stream: IO[bytes], name: str, request: ReadOptions, sep: str) -> Iterator[bytes]:
    """Stretches of whole, well-formed rows; the first starts with the header."""
    pending, line, fields = b"", 1, 0
    for lines in line_blocks(stream, name, request.encoding, keep_newlines=True):
        if not (fields or pending):
            above = len(lines) - len(lines.lstrip(b" \r\n"))
            above = max(lines.rfind(b"\n", 0, above), lines.rfind(b"\r", 0, above)) + 1
            line, lines = line + lines.count(b"\n", 0, above), lines[above:]
            _check_first_line(lines, name, request, sep)
        pending += lines if lines.endswith((b"\n", b"\r")) else lines + b"\n"
        end, fields, fault, found = scan_records(_array(pending), ord(sep), fields, len(pending))
        line += pending.count(b"\n", 0, end) or pending.count(b"\r", 0, end)
        if fault == BAD_QUOTE:
            raise TokwidgetError(
                f"Line {line:,} of {name} has text after a closing quote. "
                f"Check sep= (now {sep!r}). {_QUOTE_HINT}"
            )
        if fault == RAGGED:
            raise TokwidgetError(
                f"Line {line:,} of {name} has {found} field{'s' * (found > 1)}, but the header "
                f"has {fields}. Remove a title row or a footer, quote texts that contain {sep!r}, "
                "or give the separator with sep=."
            )
        if end and fields:
            yield pending[:end]
        pending = pending[end:]
        if len(pending) > MAX_ROW_BYTES:
            break
    if pending:
        raise TokwidgetError(
            f"Line {line:,} of {name} opens a quote that is not closed (within "
            f"{MAX_ROW_BYTES >> 20} MiB). The file may be cut short. {_QUOTE_HINT}"
        )


def _array(data: bytes) -> np.ndarray:
    return np.frombuffer(data, np.uint8)


def _header(block: bytes, sep: str) -> bytes:
    end = scan_records(_array(block), ord(sep), 0, 1)[0]
    return block[: end + (block[end - 1 : end + 1] == b"\r\n")]


def _check_first_line(lines: bytes, name: str, request: ReadOptions, sep: str) -> None:
    """Refuse the headers under which a file would parse, but into the wrong texts."""
    match = _FIRST_LINE.match(lines)
    assert match
    first, _, blank = (part.decode() for part in match.groups())
    names = [column.strip('"') for column in first.split(sep)]
    if request.column in names:
        return
    if len(names) > 1:
        if all(column.startswith(" ") for column in names[1:]):
            raise TokwidgetError(
                f"{name} has a space after each {sep!r}, which may or may not belong to the texts. "
                "Load it with pandas.read_csv(..., skipinitialspace=True)."
            )
        return
    other = max(_USUAL_SEPARATORS, key=first.count)
    if request.sep is None and other in first:
        raise TokwidgetError(
            f"The first line of {name} has {other!r} but no {sep!r}. Pass sep={other!r}, or remove "
            "the line if it is a title."
        )
    if blank and request.column is None:
        raise TokwidgetError(
            f"The first line of {name} looks like a title, since an empty line follows it. "
            "Remove it or, if it names the only column, say so with column=."
        )


def _parsed(header: bytes, rows: bytes, sep: str) -> pa.Table:
    """Every cell stays text. Only one that is empty and unquoted is missing."""

    def read(data: bytes, kinds: dict[str, pa.DataType]) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1),
            # The only uneven rows that the scan lets through are lines of spaces.
            pyarrow.csv.ParseOptions(
                delimiter=sep, newlines_in_values=True, invalid_row_handler=lambda _: "skip"
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=kinds,
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )

    return read(header + rows, dict.fromkeys(read(header, {}).column_names, pa.string()))


def _without_filler(table: pa.Table) -> pa.Table:
    """Drop a spreadsheet's rows of empty cells, and the headers of files that were joined."""
    if table.num_columns == 1:
        return table
    empty = functools.reduce(pc.and_, map(pc.is_null, table.columns))
    named = map(pc.equal, table.columns, table.column_names)
    repeated = functools.reduce(pc.and_kleene, named).fill_null(False)
    filler = pc.or_(empty, repeated)
    return table.filter(pc.invert(filler)) if pc.any(filler).as_py() else table


def _text_column(table: pa.Table, request: ReadOptions, name: str) -> str:
    textual = [
        column
        for column, cells in zip(table.column_names, table.columns, strict=True)
        if pc.all(pc.match_substring_regex(cells, _NUMBER)).as_py() is False
    ]
    return str(request.text_column(table.column_names, textual, name, _HEADER_HINT))
