"""What the columns of any table hold, nested ones included, and which of them to read.

A table is a DataFrame, Arrow data or a list of dicts. Bare texts have one nameless field.

>>> fields = fields_of([{"id": "7", "page": {"words": "Gulls circle", "views": 3}}])
>>> [(field.name, field.content.name) for field in fields]
[('id', 'TEXT'), ('page.words', 'TEXT'), ('page.views', 'OTHER')]
>>> plain_choice(fields, fields).path
('page', 'words')
"""

import enum
import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tokwidget.corpus.conversations import are_message_keys
from tokwidget.corpus.reading import listed
from tokwidget.pipeline.text.arrow import ArrowColumn, is_text
from tokwidget.pipeline.text.batch import NotTextError
from tokwidget.tokenizer.text_column import arrow_column

SAMPLED_ROWS = 1000
_MAX_DEPTH = 8
_TEXT_NAME = re.compile(
    r"(?!n_|num_)(.*[_ ])?(text|content|body|document|sentence|paragraph|passage|article|review"
    r"|comment)|(source[_ ])?code"
)
# These say which row it is, or where and when it is from.
_IDENTIFIER = re.compile(
    r"(?i:(.*[_. -])?(id|uid|uuid|guid|idx|url|timestamp|date|created_at))|.*[a-z](Id|ID)"
)
_LABEL = re.compile(
    r"(.*_)?(lang|language|label|source|category|split|name|version|type|code|role|script)"
)
_METADATA = re.compile(r"meta(data)?|info|attributes")

KeyPath = tuple[Hashable, ...]


class Content(enum.IntEnum):
    """What a field holds. If its rows differ, the highest value counts."""

    NOTHING = 0
    OTHER = 1
    LISTS = 2
    # Lists of strings.
    WORDS = 3
    RECORDS = 4
    TEXT = 5
    CONVERSATIONS = 6


LIST_CONTENTS = Content.LISTS, Content.WORDS, Content.RECORDS


class TableField(NamedTuple):
    path: KeyPath
    content: Content
    # Typed into a header, so that its letter case and surrounding spaces mean nothing.
    is_loose: bool = False

    @property
    def name(self) -> Hashable:
        return self.path[0] if len(self.path) == 1 else ".".join(map(str, self.path))


class ColumnError(Exception):
    """What is wrong with a table, as the rest of a sentence that starts with its name."""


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


def folded(name: Hashable) -> str:
    return unicodedata.normalize("NFC", str(name)).strip().casefold()


def is_text_name(name: Hashable) -> bool:
    return bool(_TEXT_NAME.fullmatch(folded(name)))


def is_usual_name(name: str) -> bool:
    """Whether columns are often called so, be it for a text, an identifier or a label."""
    is_other = _IDENTIFIER.fullmatch(name.strip()) or _LABEL.fullmatch(folded(name))
    return bool(is_other) or is_text_name(name)


def fields_named(name: Hashable, fields: list[TableField]) -> list[TableField]:
    exact = [field for field in fields if field.name == name]
    return exact or [
        field for field in fields if field.is_loose and folded(field.name) == folded(name)
    ]


def field_named(name: Hashable, fields: list[TableField], offer: str = "") -> TableField:
    matches = fields_named(name, fields)
    if not matches:
        raise ColumnError(f"has no column {name!r}. Its columns: {_listed(fields)}.{offer}")
    if len(matches) > 1:
        raise ColumnError(f"has several columns {name!r}. Rename all but one.")
    return matches[0]


def plain_choice(others: list[TableField], fields: list[TableField]) -> TableField:
    """The field to read when none is named. `others` are those that are not grouped by."""
    if len(fields) == 1:
        return fields[0]
    candidates = list(filter(_may_be_text, others))
    outer = [
        field for field in candidates if field.content == Content.TEXT and len(field.path) == 1
    ]
    chats = [field for field in candidates if field.content == Content.CONVERSATIONS]
    if len(outer) == 1 and is_text_name(outer[0].name):
        return outer[0]
    if len(chats) == 1:
        return chats[0]
    if plain := [field for field in outer if folded(field.name) == "text"]:
        return field_named("text", plain) if plain[1:] else plain[0]
    lists = [field for field in others if field.content in LIST_CONTENTS]
    texts = [field for field in candidates if field not in lists]
    if lists and all(_LABEL.fullmatch(folded(field.name)) for field in texts):
        raise ColumnError(
            f"has no plain text column among {_listed(fields)}, but {advice_on_lists(lists[0])} "
            "Or name one with column=."
        )
    if len(candidates) > 1:
        is_chat = are_message_keys([field.name for field in candidates])
        hint = " If its rows are messages, put each conversation's in a list of its own." * is_chat
        raise ColumnError(
            f"has several text columns: {_listed(candidates)}. Choose one with column=.{hint}"
        )
    if not candidates or _is_label(candidates[0]):
        raise ColumnError(
            f"has no text column. Its columns: {_listed(fields)}. Name one with column=."
        )
    return candidates[0]


def may_be_document(field: TableField) -> bool:
    """Whether to say so if it is left unread."""
    is_label = _LABEL.fullmatch(folded(field.name))
    return field.content >= Content.RECORDS and _may_be_text(field) and not is_label


def _is_label(field: TableField) -> bool:
    return bool(_LABEL.fullmatch(folded(field.name))) and not is_text_name(field.name)


def _may_be_text(field: TableField) -> bool:
    if _IDENTIFIER.fullmatch(str(field.name).strip()):
        return False
    if len(field.path) > 1 and _METADATA.fullmatch(folded(field.path[0])):
        return False
    return field.content >= Content.RECORDS or is_text_name(field.name)


def advice_on_lists(field: TableField) -> str:
    if field.content == Content.RECORDS:
        return (
            f"lists of records in {field.name!r}. Load it, and pass those records as one list, "
            "or flatten them with pandas.json_normalize. Messages need 'role' and 'content'."
        )
    return (
        f"lists in {field.name!r}. Load it, and make each item a document with Series.explode, "
        "or each list with Series.str.join."
    )


def _listed(fields: list[TableField]) -> str:
    return listed([field.name for field in fields])


def word_cells(
    named: list[TableField], fields: list[TableField], labels: Hashable
) -> tuple[tuple[str, TableField], ...]:
    if labels is not None and not any(field.path for field in fields):
        raise ColumnError("has no columns, so labels= does not apply to it.")
    beside = [] if labels is None else [field_named(labels, fields)]
    lists = [field for field in fields if field.content == Content.WORDS and field not in beside]
    usual = [field for field in lists if folded(field.name) in ("tokens", "words")]
    # A column whose first lists are all empty does not show what they hold.
    words = named or usual or lists or [field for field in fields if field not in beside]
    if len(words) > 1 and (named or lists):
        raise ColumnError(f"has lists of words in {_listed(words)}. Choose one with column=.")
    if len(words) != 1 or words[0].content > Content.WORDS:
        raise ColumnError(
            f"has no lists of words{f' in {_listed(words)}' * any(f.path for f in words)}. Give "
            "each document as a list of str. If Dask made the lists strings, set its option "
            "'dataframe.convert-string' to False."
        )
    return tuple(zip(("words", "labels"), words + beside, strict=False))
