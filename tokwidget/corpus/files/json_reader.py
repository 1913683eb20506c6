"""JSON Lines, which are streamed, and a JSON array, bare or inside `{"data": [...]}`."""

import contextlib
import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.json

from tokwidget.corpus.batches import Rows
from tokwidget.corpus.column_choice import ColumnError, Selection, choose, is_text_name
from tokwidget.corpus.files.decoding import joined_blocks, line_blocks
from tokwidget.corpus.table_fields import LIST_CONTENTS, Content, KeyPath, fields_of, values_at
from tokwidget.corpus.table_reader import TableReader
from tokwidget.errors import TokwidgetError

MAX_ARRAY_BYTES = 512 << 20
# The first value is no array or object, or it ends with its line and another follows.
_LINES = re.compile(rb"\s*+(?:[^\[{]|\Z|[^\n]*[\]}][ \t]*\n\s*+[^,\]}])")
_WRAPPERS = ("data", "rows", "records", "items", "examples", "texts", "documents", "results")
_UNREAD = (
    "Arrays of records that were not read, since the object around them has a text of its own: "
    "{count}, such as {place}. To read one, load the file and pass that array."
)
_SPACE = re.compile(r"[ \t\n]*")
_LABEL_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


def read_json(stream: IO[bytes], reader: TableReader, *, unwraps: bool = False) -> Iterator[Rows]:
    """With `unwraps`, a file of one object may stand for the array that the object holds."""
    name = reader.subject
    blocks = line_blocks(stream, name, reader.options.encoding, longest=MAX_ARRAY_BYTES)
    start = b"".join(islice(blocks, 2))
    if _LINES.match(start):
        return _read_lines(chain([start], blocks), reader)
    advice = "Save it as JSON Lines, which is streamed."
    data = joined_blocks(chain([start], blocks), name, MAX_ARRAY_BYTES, advice)
    return reader.read_stream(_rows_of_value(_Cursor(data), reader, unwraps))


class _Cursor:
    """Parses one JSON value an item at a time, since all its objects would take ten times its size.

    The text is held as Latin-1: as UTF-8, one emoji would make every character take four bytes.
    """

    def __init__(self, data: bytes) -> None:
        self.text, self.at = data.decode("latin-1"), 0
        self._decode = json.JSONDecoder().raw_decode

    def peek(self) -> str:
        self.at = _SPACE.match(self.text, self.at).end()  # type: ignore[union-attr]
        return self.text[self.at : self.at + 1]

    def take(self, *expected: str) -> str:
        if (found := self.peek()) not in expected:
            wanted = " or ".join(repr(sign) if sign else "the end" for sign in expected)
            raise json.JSONDecodeError(f"Expecting {wanted}", self.text, self.at)
        self.at += 1
        return found

    def value(self) -> Any:
        self.peek()
        start, (value, self.at) = self.at, self._decode(self.text, self.at)
        source = self.text[start : self.at]
        return value if source.isascii() else json.loads(source.encode("latin-1"))

    def entries(self, opening: str, closing: str) -> Iterator[None]:
        """Stops before each entry of an array or object, which the caller then reads."""
        self.take(opening)
        if self.peek() == closing:
            self.take(closing)
            return
        yield
        while self.take(",", closing) == ",":
            yield

    def items(self) -> Iterator[Any]:
        return (self.value() for _ in self.entries("[", "]"))


def _rows_of_value(cursor: _Cursor, reader: TableReader, unwraps: bool) -> Iterator[Any]:
    try:
        if cursor.peek() == "[":
            yield from cursor.items()
            cursor.take("")
            return
        sample, arrays = _members(cursor)
        key = _wrapper_key(sample, reader) if unwraps else None
        if key is None:
            cursor.at = 0
            yield cursor.value()
        else:
            reader.log.choices[f"The rows are those under {key!r}."] = None
            cursor.at = arrays[key]
            yield from cursor.items()
    except TokwidgetError:
        raise
    except (ValueError, RecursionError) as error:
        raise _not_json(error, reader.subject, 1) from None


def _members(cursor: _Cursor) -> tuple[dict[str, Any], dict[str, int]]:
    """An object with only the first item of each array, and where each array starts."""
    sample, arrays = {}, {}
    for _ in cursor.entries("{", "}"):
        key = str(cursor.value())
        cursor.take(":")
        if cursor.peek() == "[":
            arrays[key] = cursor.at
            sample[key] = [item for number, item in enumerate(cursor.items()) if number == 0]
        else:
            sample[key] = cursor.value()
    cursor.take("")
    return sample, arrays


def _wrapper_key(sample: dict[str, Any], reader: TableReader) -> str | None:
    """The key of the array that holds the rows. None if the object is itself a row."""
    fields = fields_of([sample])
    outer = {str(field.name): field.content for field in fields if len(field.path) == 1}
    usual = [key for key in _WRAPPERS if outer.get(key) in LIST_CONTENTS]
    with contextlib.suppress(ColumnError):
        row = choose(fields, reader.options, reader.labels)
        if row.is_chat or row.cells or reader.options.columns:
            return None
        # A `comment` or a `content` beside `data` describes the file.
        name = row.texts[0].name
        if name == "text" or (is_text_name(name) and outer.get("data") != Content.RECORDS):
            for key in usual:
                place = f"{key!r} of {reader.subject}"
                reader.log.add_warning(_UNREAD, place, outer[key] == Content.RECORDS)
            return None
    keys = usual or [key for key, content in outer.items() if content == Content.RECORDS]
    return keys[0] if len(keys) == 1 else None


def _read_lines(blocks: Iterator[bytes], reader: TableReader) -> Iterator[Rows]:
    """Python parses the first block, and any that Arrow's faster parser cannot take as it is."""
    line, schema = 1, None
    for block in blocks:
        table = None if schema is None else _arrow_table(block, schema)
        if table is None:
            table = _rows(block, reader.subject, line)
            if table and reader.selection is None:
                schema = _schema(reader.select(fields_of(table)), table)
        if len(table):
            yield from reader.read(table)
        line += block.count(b"\n")


def _schema(selection: Selection, rows: list[Any]) -> pa.Schema | None:
    """Given types keep texts and labels that look like dates from being read as dates.

    Conversations have none, since Arrow would give all their objects the same keys.
    """
    if selection.is_chat or selection.cells or not selection.texts[0].path:
        return None
    kinds = {}
    for field in selection.fields:
        values = [] if field in selection.texts else values_at(rows, field.path)
        label = next((value for value in values if value is not None), "")
        kinds[field.path] = _LABEL_TYPES.get(type(label), pa.large_string())
    return pa.schema(list(_nested(kinds)))


def _nested(kinds: dict[KeyPath, pa.DataType]) -> pa.DataType:
    if () in kinds:
        return kinds[()]
    inner: dict[Any, dict[KeyPath, pa.DataType]] = {}
    for path, kind in kinds.items():
        inner.setdefault(path[0], {})[path[1:]] = kind
    return pa.struct({key: _nested(below) for key, below in inner.items()})


def _arrow_table(block: bytes, schema: pa.Schema) -> pa.Table | None:
    # Arrow crashes on a block that starts with null.
    if not block.startswith(b"{"):
        return None
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(block),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
        # It lets some lone surrogates through.
        table.validate(full=True)
    except pa.ArrowInvalid:
        return None
    return table


def _rows(block: bytes, name: str, first_line: int) -> list[Any]:
    lines = enumerate(block.split(b"\n"), first_line)
    return [_parsed(line, name, number) for number, line in lines if line.strip()]


def _parsed(text: bytes, name: str, first_line: int) -> Any:
    try:
        # Files that were joined keep their BOMs.
        return json.loads(text.decode().removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise _not_json(error, name, first_line) from None


def _not_json(error: Exception, name: str, first_line: int) -> TokwidgetError:
    line = first_line + getattr(error, "lineno", 1) - 1
    return TokwidgetError(
        f"Line {line:,} of {name} is not JSON ({getattr(error, 'msg', 'too large')}). The file "
        "must be one array, or have one whole object on each line. It may be cut short."
    )
