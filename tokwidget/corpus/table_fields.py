"""What the columns of any table hold, nested ones included, and the values of one of them.

A table is a DataFrame, Arrow data or a list of dicts. Bare texts have one nameless field.
"""

import enum
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tokwidget.corpus.conversations import are_message_keys
from tokwidget.pipeline.text.arrow import ArrowColumn, is_text
from tokwidget.pipeline.text.batch import NotTextError
from tokwidget.tokenizer.text_column import arrow_column

SAMPLED_ROWS = 1000
_MAX_DEPTH = 8

KeyPath = tuple[Hashable, ...]


class Content(enum.IntEnum):
    """What a field holds. If its rows differ, the highest value counts."""

    NOTHING = 0
    OTHER = 1
    LISTS = 2
    # Lists of strings.
    WORDS = 3
    RECORDS = 4
    CONVERSATIONS = 5
    TEXT = 6


LIST_CONTENTS = Content.LISTS, Content.WORDS, Content.RECORDS


class TableField(NamedTuple):
    path: KeyPath
    content: Content
    # Typed into a header, so that its letter case and surrounding spaces mean nothing.
    is_loose: bool = False

    @property
    def name(self) -> Hashable:
        return self.path[0] if len(self.path) == 1 else ".".join(map(str, self.path))


def fields_of(table: Any, path: KeyPath = ()) -> list[TableField]:
    if isinstance(table, pa.Table | pa.RecordBatch):
        return schema_fields(table.schema)
    if isinstance(table, pd.DataFrame):
        return [field for name, values in table.items() for field in fields_of(values, (name,))]
    if (arrow := arrow_column(table)) is not None:
        return list(_typed_fields(arrow.type, path))
    if isinstance(table, pd.Series):
        if isinstance(table.dtype, pd.CategoricalDtype):
            return fields_of(table.dtype.categories.to_series(), path)
        if table.dtype != object:
            is_string = isinstance(table.dtype, pd.StringDtype)
            return [TableField(path, Content.TEXT if is_string else Content.OTHER)]
        table = table.dropna().head(SAMPLED_ROWS).tolist() or [None]
    return merged_fields(field for row in table for field in _value_fields(row, path))


def merged_fields(fields: Iterable[TableField]) -> list[TableField]:
    """The fields of many rows, each once. A null where other rows have a dict is no field."""
    found: dict[KeyPath, Content] = {}
    for field in fields:
        found[field.path] = max(field.content, found.get(field.path, field.content))
    parents = {inner[:depth] for inner in found for depth in range(len(inner))}
    return [
        TableField(inner, content)
        for inner, content in found.items()
        if content or inner not in parents
    ]


def schema_fields(schema: pa.Schema) -> list[TableField]:
    """An index that pandas saved counts as text only if nothing else does."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    fields = [field for column in schema for field in _typed_fields(column.type, (column.name,))]
    if all(field.name in index for field in fields if field.content > Content.RECORDS):
        return fields
    return [
        field._replace(content=Content.OTHER) if field.name in index else field for field in fields
    ]


def _typed_fields(kind: pa.DataType, path: KeyPath) -> Iterator[TableField]:
    if pa.types.is_struct(kind):
        for child in kind:
            yield from _typed_fields(child.type, (*path, child.name))
    elif pa.types.is_struct(item := getattr(kind, "value_type", kind)):
        yield TableField(path, _list_content([child.name for child in item]))
    elif pa.types.is_nested(kind):
        yield TableField(path, Content.WORDS if is_text(item) else Content.LISTS)
    else:
        yield TableField(path, Content.TEXT if is_text(kind) else Content.OTHER)


def _value_fields(value: Any, path: KeyPath) -> Iterator[TableField]:
    if isinstance(value, str):
        yield TableField(path, Content.TEXT)
    elif isinstance(value, Mapping) and len(path) < _MAX_DEPTH:
        for key, inner in value.items():
            yield from _value_fields(inner, (*path, key))
    elif isinstance(value, list | tuple | np.ndarray) and np.iterable(value):
        first = next(iter(value), None)
        plain = Content.WORDS if isinstance(first, str) else Content.LISTS
        yield TableField(path, _list_content(first) if isinstance(first, Mapping) else plain)
    else:
        yield TableField(path, Content.NOTHING if pd.isna(value) is True else Content.OTHER)


def _list_content(keys: Any) -> Content:
    return Content.CONVERSATIONS if are_message_keys(keys) else Content.RECORDS


def values_at(table: Any, path: KeyPath) -> Any:
    """One field's values, as an Arrow column, a list or a pandas array."""
    if isinstance(table, pa.Table | pa.RecordBatch | pd.DataFrame):
        table, path = table[path[0]], path[1:]
    if isinstance(table, pd.Series):
        table = table.array if (arrow := arrow_column(table)) is None else arrow
    for key in path:
        if isinstance(table, ArrowColumn):
            table = pc.struct_field(table, [key])
        else:
            table = [row.get(key) if type(row) is dict else _entry(row, key) for row in table]
    return table


def _entry(row: Any, key: Hashable) -> Any:
    if isinstance(row, Mapping):
        return row.get(key)
    if pd.isna(row) is True:
        return None
    raise NotTextError(
        f"The corpus mixes dicts that hold {key!r} with values of type {type(row).__name__}. "
        "Give one kind only."
    )
