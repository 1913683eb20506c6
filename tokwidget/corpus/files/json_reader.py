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
from tokwidget.corpus.files.text_readers import joined_blocks, line_blocks
from tokwidget.corpus.table_fields import (
    LIST_CONTENTS,
    ColumnError,
    Content,
    KeyPath,
    fields_of,
    is_text_name,
    values_at,
)
from tokwidget.corpus.table_reader import ChosenFields, TableReader, choose
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding

MAX_ARRAY_BYTES = 512 << 20
_FIRST_SIGN = re.compile(rb"\s*+(.?)")
_WRAPPERS = ("data", "rows", "records", "items", "examples", "texts", "documents", "results")
_WRAPPED = Finding("wrapped_rows", "remark", "The rows are those under {place}.")
_LABEL_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


def read_json(stream: IO[bytes], reader: TableReader, *, unwraps: bool = False) -> Iterator[Rows]:
    """With `unwraps`, a file of one object may stand for the array that the object holds."""
    name = reader.subject
    blocks = line_blocks(stream, name, reader.options.encoding, longest=MAX_ARRAY_BYTES)
    start = b"".join(islice(blocks, 2))
    is_lines, blocks = _is_lines(start), chain(iter([start]), blocks)
    # It may be the whole file.
    del start
    if is_lines:
        return _read_lines(blocks, reader)
    advice = "Save it as JSON Lines, which is streamed."
    value = _parsed(joined_blocks(blocks, name, MAX_ARRAY_BYTES, advice), name, 1)
    if isinstance(value, list):
        return reader.read_stream(value)
    key = _wrapper_key(value, reader) if unwraps else None
    if key is None:
        return reader.read_stream([value])
    reader.log.add(_WRAPPED, repr(key))
    return reader.read_stream(value[key])


def _is_lines(start: bytes) -> bool:
    """Whether the first value is no array or object, or ends with its line before another."""

    def sign_from(at: int) -> tuple[bytes, int]:
        found = _FIRST_SIGN.match(start, at)
        assert found
        return found[1], found.end()

    first, at = sign_from(0)
    if first not in (b"[", b"{"):
        return True
    end = start.find(b"\n", at)
    if end < 0 or sign_from(end)[0] in (b"", b",", b"]", b"}"):
        return False
    return start[:end].rstrip().endswith((b"]", b"}"))


def _wrapper_key(whole: dict[str, Any], reader: TableReader) -> str | None:
    """The key of the array that holds the rows. None if the object is itself a row."""
    fields = fields_of([whole])
    outer = {str(field.name): field.content for field in fields if len(field.path) == 1}
    usual = [key for key in _WRAPPERS if outer.get(key) in LIST_CONTENTS]
    with contextlib.suppress(ColumnError):
        row = choose(fields, reader.options, reader.labels)
        if not row.is_text or reader.options.columns:
            return None
        # A `comment` or a `content` beside `data` describes the file.
        name = row.texts[0].name
        if name == "text" or (is_text_name(name) and outer.get("data") != Content.RECORDS):
            if records := [key for key in usual if outer[key] == Content.RECORDS]:
                raise TokwidgetError(
                    f"{reader.subject} has a text in {name!r}, and records in {records[0]!r}. Pass "
                    f"column={name!r} for the first, or load the file and pass that array."
                )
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


def _schema(selection: ChosenFields, rows: list[Any]) -> pa.Schema | None:
    """Given types keep texts and labels that look like dates from being read as dates.

    Conversations have none, since Arrow would give all their objects the same keys.
    """
    if not selection.is_text or not selection.texts[0].path:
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
