"""CSV and TSV: finds the header and the separator, checks the rows, and has pyarrow parse them.

>>> block = b"Harbour log\\n\\nid;text\\n1;Gulls circle\\n"
>>> _find_header(block, None, ",", [])
_CsvHeader(start=13, sep=';', is_spaced=False, title_lines=1)
"""

import codecs
import csv
import functools
import re
from collections.abc import Hashable, Iterator
from itertools import chain
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tokwidget.corpus.batches import Rows
from tokwidget.corpus.files.text_readers import line_blocks
from tokwidget.corpus.reading import listed
from tokwidget.corpus.table_fields import Content, TableField, folded, is_text_name, is_usual_name
from tokwidget.corpus.table_reader import TableReader
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.kernels.records import BAD_QUOTE, RAGGED, scan_records

MAX_ROW_BYTES = 64 << 20
_HEADER_HINT = " If a title was taken for the header, name a real column or remove the title."
_QUOTE_HINT = (
    "Quote such a field and double the quotes inside it or, if the file uses no quoting, "
    "load it with pandas.read_csv(..., quoting=csv.QUOTE_NONE)."
)
_TITLE = Finding(
    "title_lines",
    "loss",
    "Lines skipped because they stand above the header: {count}, first in {place}.",
)
_EMPTY_ROWS = Finding(
    "empty_rows",
    "loss",
    "Rows skipped because all their cells are empty: {count}, first in {place}.",
)
_HEADERS = Finding(
    "repeated_headers",
    "loss",
    "Rows skipped because they repeat the header: {count}, first in {place}.",
)
_NUMBER = r"^\s*([-+]?[\d.,]+([eE][-+]?\d+)?|(?i:true|false))?\s*$"
_SEPARATORS = ",;\t|"
_EXCEL_SEP = re.compile(rb'(?i)"?sep=([^\r\n])"?[,;\t]*(\r\n?|\n|\Z)')
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SEARCHED_LINES = 20
_SNIFFED_BYTES = 2000
_MOST_NAME_WORDS = 4


class _CsvHeader(NamedTuple):
    # The byte at which it starts.
    start: int
    sep: str
    # Whether spaces follow its separators. They are then padding in all rows.
    is_spaced: bool
    # The lines above it that held text.
    title_lines: int


class _Line(NamedTuple):
    start: int
    sep: str
    text: str
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]


def read_csv(stream: IO[bytes], reader: TableReader, usual: str = ",") -> Iterator[Rows]:
    blocks = line_blocks(stream, reader.subject, reader.options.encoding, keep_newlines=True)
    return read_csv_blocks(blocks, reader, reader.options.sep, usual)


read_tsv = functools.partial(read_csv, usual="\t")


def read_csv_blocks(
    blocks: Iterator[bytes],
    reader: TableReader,
    sep: str | None,
    usual: str = ",",
    trusts_quotes: bool = False,
) -> Iterator[Rows]:
    first = next(blocks, b"")
    found = _find_header(first, sep, usual, reader.options.columns)
    reader.log.add(_TITLE, reader.place, found.title_lines)
    line = len(first[: found.start].splitlines()) + 1
    header = b""
    blocks = chain([first[found.start :]], blocks)
    for block in _record_blocks(blocks, reader.subject, found, line, trusts_quotes):
        if found.is_spaced:
            block = _without_padding(block, found.sep)
        if not header:
            header, block = _split_header(block, reader, found.sep)
        # Files that were joined keep their BOMs.
        block = block.replace(codecs.BOM_UTF8 + header, header)
        # A file with Windows line ends has them inside its quoted fields too.
        rows = block.replace(b"\r\n", b"\n") if header.endswith(b"\r\n") else block
        table = _without_filler(_parsed(header, rows, found.sep), reader)
        if reader.selection is None and (table.num_rows or reader.options.columns):
            _select(table, reader)
        if table.num_rows:
            yield from reader.read(table)


def _record_blocks(
    blocks: Iterator[bytes], name: str, header: _CsvHeader, line: int, trusts_quotes: bool
) -> Iterator[bytes]:
    """Blocks of whole, well-formed rows. The first starts with the header, which is on `line`."""
    sep, pending, fields, doubt = header.sep, b"", 0, 0
    for lines in blocks:
        pending += lines if lines.endswith((b"\n", b"\r")) else lines + b"\n"
        end, fields, fault, found, lead = _scan(
            pending, sep, header.is_spaced, fields, len(pending)
        )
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
        doubt += lead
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
    # A row of several lines can look like several rows by chance, but hardly most such rows.
    if doubt > 0 and not trusts_quotes:
        raise TokwidgetError(
            f"In {name}, a quote runs over lines that look like whole rows. Load the file with "
            f"pandas.read_csv(path, sep={sep!r}) if they are one text, and add "
            "quoting=csv.QUOTE_NONE if they are rows."
        )


def _scan(data: bytes, sep: str, is_spaced: bool, fields: int, enough: int) -> tuple[int, ...]:
    return scan_records(np.frombuffer(data, np.uint8), ord(sep), is_spaced, fields, enough)


def _without_padding(rows: bytes, sep: str) -> bytes:
    """Removes the spaces that start a field, as `skipinitialspace` would if pyarrow had it."""
    field = rb'(\A|[%s\r\n]) *("[^"]*(?:""[^"]*)*")?' % re.escape(sep.encode())
    return re.sub(field, rb"\1\2", rows)


def _split_header(block: bytes, reader: TableReader, sep: str) -> tuple[bytes, bytes]:
    end, fields, *_ = _scan(block, sep, False, 0, 1)
    end += block[end - 1 : end + 1] == b"\r\n"
    if fields == 1 and block.startswith((b"\r", b"\n"), end) and not reader.options.columns:
        raise TokwidgetError(
            f"The first line of {reader.subject} looks like a title, since an empty line follows "
            "it. Name the text's column with column=, be it this line or one below."
        )
    return block[:end], block[end:]


def _parsed(header: bytes, rows: bytes, sep: str) -> pa.Table:
    """Every cell stays text. Only one that is empty and unquoted is missing."""

    def read(data: bytes, kinds: dict[str, pa.DataType]) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1),
            # The only uneven rows that the scan lets through are lines of spaces.
            pyarrow.csv.ParseOptions(
                delimiter=sep,
                newlines_in_values=True,
                ignore_empty_lines=len(kinds) != 1,
                invalid_row_handler=lambda _: "skip",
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


def _without_filler(table: pa.Table, reader: TableReader) -> pa.Table:
    """Drop a spreadsheet's rows of empty cells, and the headers of files that were joined."""
    empty = functools.reduce(pc.and_, map(pc.is_null, table.columns))
    named = map(pc.equal, table.columns, table.column_names)
    repeated = functools.reduce(pc.and_kleene, named).fill_null(False)
    # A lone column's name is as likely a text.
    fillers = {_EMPTY_ROWS: empty, _HEADERS: pc.and_(repeated, table.num_columns > 1)}
    for finding, rows in fillers.items():
        reader.log.add(finding, reader.place, pc.sum(rows, min_count=0).as_py())
    filler = pc.or_(*fillers.values())
    return table.filter(pc.invert(filler)) if pc.any(filler).as_py() else table


def _select(table: pa.Table, reader: TableReader) -> None:
    def are_numbers(cells: pa.ChunkedArray) -> bool | None:
        return pc.all(pc.match_substring_regex(cells, _NUMBER)).as_py()

    fields = [
        TableField(
            (name,),
            Content.TEXT if are_numbers(cells) is False else Content.OTHER,
            is_loose=True,
        )
        for name, cells in zip(table.column_names, table.columns, strict=True)
    ]
    selection = reader.select(fields, _HEADER_HINT)
    chosen = str(selection.texts[0].name)
    if not reader.options.columns and _looks_like_data(table, chosen):
        raise TokwidgetError(
            f"The first line of {reader.subject} looks like data, not like a header. Add a header, "
            f"or load it with pandas and header=None. If it is one, name {listed([chosen])} "
            "with column=."
        )


def _looks_like_data(table: pa.Table, chosen: str) -> bool:
    """Whether the header is like a row. `chosen` is its cell above the texts."""
    if is_text_name(chosen) or re.match(_NUMBER, chosen):
        return False
    names = table.column_names
    are_numbers = [bool(name.strip() and re.match(_NUMBER, name)) for name in names]
    # Years follow the names in a real header, while a row's number or label comes first.
    is_numbered = are_numbers[0] or (any(are_numbers) and (" " in chosen or not chosen.isascii()))
    repeats_label = any(
        name != chosen and pc.any(pc.equal(cells, name)).as_py()
        for name, cells in zip(names, table.columns, strict=True)
        if name
    )
    is_sentence = len(chosen.split()) >= 4 or chosen.endswith((".", "!", "。", "！"))
    return is_numbered or repeats_label or is_sentence


def _find_header(block: bytes, sep: str | None, usual: str, columns: list[Hashable]) -> _CsvHeader:
    """`block` is the start of the file, and `usual` the separator that its suffix suggests."""
    start = 0
    if declared := _EXCEL_SEP.match(block):
        start, sep = declared.end(), declared[1].decode() if sep is None else sep
    if sep is not None and (len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0'):
        raise TokwidgetError(f"sep={sep!r} is not one ASCII character, such as ';' or '\\t'.")
    lines: list[_Line] = []
    for found in _LINE.finditer(block, start):
        text = found[0][:_SNIFFED_BYTES].decode(errors="ignore").rstrip("\r\n")
        own = sep or _sniffed(text, usual)
        line = _Line(found.start(), own, text, next(csv.reader([text], delimiter=own), []))
        if lines or line.filled:
            lines.append(line)
        if len(lines) == _SEARCHED_LINES:
            break
    if not lines:
        return _CsvHeader(len(block), sep or usual, False, 0)
    place = _header_place(lines, {folded(name) for name in columns})
    header = lines[place]
    unquoted = re.sub(r'"[^"]*"', '""', header.text)
    is_spaced = header.sep != " " and header.sep + " " in unquoted
    titles = sum(bool(line.filled) for line in lines[:place])
    return _CsvHeader(header.start, header.sep, is_spaced, titles)


def _sniffed(line: str, usual: str) -> str:
    """From one line alone: texts have commas and quotes of their own, which mislead."""
    if not any(sep in line for sep in _SEPARATORS if sep != usual):
        return usual
    sniffer = csv.Sniffer()
    sniffer.preferred = [usual, *_SEPARATORS]
    try:
        return sniffer.sniff(line.lstrip(" "), _SEPARATORS).delimiter
    except csv.Error:
        return usual


def _header_place(lines: list[_Line], wanted: set[str]) -> int:
    """The first line, unless another one is plainly the header."""
    for place, line in enumerate(lines):
        if wanted and wanted <= set(map(folded, line.cells)):
            return place
    if wanted or all(map(is_usual_name, lines[0].filled)):
        return 0
    return next((place for place in range(1, len(lines)) if _is_below_title(lines, place)), 0)


def _is_below_title(lines: list[_Line], place: int) -> bool:
    """Whether the line holds names, and those above it fill fewer cells, as a title does."""
    names, above = lines[place].filled, lines[:place]
    if not names or any(map(_is_value, names)):
        return False
    # A line break inside quotes, or a text with a comma in a lone column, starts no table.
    below = csv.reader(
        (line.text for line in lines[place:] if line.filled),
        delimiter=lines[place].sep,
        skipinitialspace=True,
    )
    rows = list(below)
    widths = {len(row) for row in rows[: max(len(rows) - 1, 2)]}
    if len(rows) < 2 or len(widths) > 1 or any(line.text.count('"') % 2 for line in above):
        return False
    titles, has_gap = [line for line in above if line.filled], not above[-1].filled
    is_set_off = has_gap and len(titles) == 1 and all(map(is_usual_name, names))
    # A list of words under a heading such as "term" may well have the word "text".
    may_be_word = not has_gap and len(titles) > 1 and len(titles[0].text.split()) == 1
    if is_set_off or (list(map(folded, names)) == ["text"] and not may_be_word):
        return not any(is_usual_name(cell) for line in titles for cell in line.filled)
    if any(len(line.filled) >= len(names) for line in titles):
        return False
    # The header that pandas writes above an index also has fewer names, but its first is empty.
    are_titles = all(line.filled == [line.cells[0].strip()] for line in titles)
    is_over_number = any(re.match(_NUMBER, cell) for cell in rows[1] if cell.strip())
    return has_gap or (are_titles and (is_over_number or any(map(is_usual_name, names))))


def _is_value(cell: str) -> bool:
    return bool(re.match(_NUMBER, cell)) or len(cell.split()) > _MOST_NAME_WORDS
