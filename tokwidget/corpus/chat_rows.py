"""Tells whether a table holds conversations, and reads them from its rows."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any, NamedTuple

from tokwidget.corpus.conversations import Conversation, plain_cells
from tokwidget.corpus.reading import ReadingLog, ReadOptions, listed
from tokwidget.corpus.row_layouts import (
    RowLayout,
    find_layout,
    layout_of_columns,
    overrides_system,
)
from tokwidget.corpus.table_fields import (
    ColumnError,
    Content,
    TableField,
    fields_named,
    fields_of,
    may_be_document,
)
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding

_BESIDE = Finding("beside", "remark", "Each conversation is read with its row's {place}.")
_UNREAD = Finding(
    "unread_fields",
    "loss",
    "Fields that hold messages or text, and were not read into the conversations: {place}.",
)
_UNREAD_LATER = Finding(
    "unread_later_fields",
    "loss",
    "Later rows have more fields with messages or text that were not read: {place}.",
)
_OVERRIDDEN = Finding(
    "overridden_system",
    "loss",
    "Rows whose `system` was not read, since they are plain texts or open with another system "
    "message: {count}, first in {place}.",
)
_PADDED = Finding(
    "padded_with_nulls",
    "flaw",
    "Rows whose tools, calls or parts hold nulls: {count}, first in {place}. Arrow and Parquet "
    "give each object the keys of all the others, so the nulls were left out. A trainer that reads "
    "this table renders them: keep the rows as JSON, or train on the ids of tw.encode_chats.",
)


class ChatRows(NamedTuple):
    layout: RowLayout
    # The outermost keys of the rows that the layout was chosen from.
    first_keys: frozenset[Hashable]

    @classmethod
    def found(cls, others: list[TableField], fields: list[TableField]) -> "ChatRows | None":
        """When no column is named. `others` are the fields that are not grouped by."""
        find = partial(fields_named, fields=fields)
        layout = find_layout(others, find)
        chats = [f for f in others if f.content == Content.CONVERSATIONS and may_be_document(f)]
        chats = [field for field in chats if field.name == "messages"] or chats
        if not layout and len(chats) == 1:
            layout = layout_of_columns(chats, fields, find)
        return layout and cls(layout, _outermost(fields))

    @classmethod
    def of_columns(
        cls, chosen: list[TableField], fields: list[TableField], options: ReadOptions
    ) -> "ChatRows | None":
        """None if the chosen columns hold texts."""
        if all(field.content != Content.CONVERSATIONS for field in chosen):
            return None
        if not options.conversations:
            raise TokwidgetError(
                "The corpus holds conversations, which only tw.stats, tw.encode_chats and "
                "tw.disagreements take. Pass their texts instead, such as tok.chat(messages).text."
            )
        if any(field.content == Content.TEXT for field in chosen):
            raise ColumnError(
                "has conversations in one column and texts in another. Measure each alone."
            )
        layout = layout_of_columns(chosen, fields, partial(fields_named, fields=fields))
        return cls(layout, _outermost(fields))

    @property
    def answers(self) -> list[TableField]:
        """Each gives a conversation of every row."""
        return self.layout.answers

    @property
    def fields(self) -> list[TableField]:
        return self.layout.fields

    @property
    def main_fields(self) -> list[TableField]:
        return [*filter(None, [self.layout.prompt]), *self.answers]

    @property
    def column_groups(self) -> list[Hashable]:
        return [side.name for side in self.answers] if self.layout.is_pair else []

    def describe(self, others: list[TableField], log: ReadingLog) -> None:
        """`others` are the table's fields that are not grouped by."""
        if beside := [field.name for field in self.layout.beside.values() if field]:
            log.add(_BESIDE, listed(beside))
        if unread := self._unread(others):
            log.add(_UNREAD, listed(unread))

    def with_later_fields(self, rows: list[Any], log: ReadingLog) -> "ChatRows":
        """A dict may have keys that the first rows lacked, such as `tools`."""
        dicts, layout = [row for row in rows if isinstance(row, Mapping)], self.layout
        if not (later := set().union(*dicts) - self.first_keys):
            return self
        found = {name: TableField((name,), Content.OTHER) for name in later & layout.beside.keys()}
        fields = fields_of([{key: row[key] for key in row if key in later} for row in dicts])
        if unread := self._unread(fields):
            log.add(_UNREAD_LATER, listed(unread))
        return self._replace(layout=layout._replace(beside=layout.beside | found))

    def read(
        self, values: Mapping[TableField, Any], rows: int, log: ReadingLog, place: str
    ) -> list[Conversation | None]:
        """`values` has a column of so many rows for each of `fields`."""
        layout, cells, padded = self.layout, {}, set()
        for field in layout.fields:
            cells[field], own = plain_cells(values[field])
            padded |= own
        log.add(_PADDED, place, len(padded))
        columns = [(name, cells[field]) for name, field in layout.beside.items() if field]
        prompts = cells[layout.prompt] if layout.prompt else [None] * rows
        held = []
        for row, prompt in enumerate(prompts):
            beside = {name: column[row] for name, column in columns}
            answers = [cells[answer][row] for answer in layout.answers]
            held += layout.conversations(answers, prompt, beside)
            if overrides_system(held[-1], beside.get("system")):
                log.add(_OVERRIDDEN, place)
        return held

    def _unread(self, fields: list[TableField]) -> list[Hashable]:
        """Those that hold messages or text, and are no part of a row's conversation."""
        read = {field.path for field in self.fields} | {(name,) for name in self.layout.beside}
        unread = [f for f in fields if not any(f.path[:n] in read for n in range(len(f.path) + 1))]
        return [field.name for field in unread if may_be_document(field)]


def _outermost(fields: list[TableField]) -> frozenset[Hashable]:
    return frozenset(field.path[0] for field in fields if field.path)
