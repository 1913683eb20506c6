"""Reads the chosen fields of any table into `Rows`: documents with their groups."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tokwidget.corpus.batches import READ_BYTES, Grouping, Rows
from tokwidget.corpus.column_choice import (
    ColumnError,
    Selection,
    choose,
    passed_over,
    unread_beside_chats,
)
from tokwidget.corpus.conversations import Conversation, plain_cells
from tokwidget.corpus.options import ReadOptions, listed
from tokwidget.corpus.reading_log import ReadingLog
from tokwidget.corpus.row_layouts import RowLayout, overrides_system
from tokwidget.corpus.table_fields import SAMPLED_ROWS, Content, TableField, fields_of, values_at
from tokwidget.errors import TokwidgetError
from tokwidget.pipeline.text.arrow import ArrowColumn, checked_texts, joined_texts, text_bytes
from tokwidget.pipeline.text.batch import checked_strings, utf8

_SLICE_BYTES = 4 * READ_BYTES
_FIRST_ROWS, _MOST_ROWS, _CHAT_ROWS, _LIST_ROWS = 16, 1 << 16, 256, 4096
# How conversations start in JSON, and any list of strings or dict as Python prints it.
_SPELT = {
    "conversations": re.compile(rb"""\[\s*\{\s*["'](role|content|from)["']"""),
    "lists or dicts": re.compile(rb"(\['.*'\]|\[?\{'\w+': .*\}\]?)$"),
}
_PASSED_OVER = (
    "Other columns hold text or messages too, and were not read: {place}. Choose with column=."
)
_UNREAD = "Fields that hold messages or text, and were not read into the conversations: {place}."
_UNREAD_LATER = "Later rows have more fields with messages or text that were not read: {place}."
_OVERRIDDEN = (
    "Rows whose `system` was not read, since their conversation opens with another system "
    "message: {count}, first in {place}."
)
_PADDED = (
    "Rows whose tools, calls or parts hold nulls: {count}, first in {place}. Arrow and Parquet "
    "give each object the keys of all the others, so the nulls were left out. A trainer that reads "
    "this table renders them: keep the rows as JSON, or train on the ids of tw.encode_chats."
)
_SPELT_WARNING = (
    " written out as strings, and were measured as they stand. Parse them first or, if Dask made "
    "them strings, set its option 'dataframe.convert-string' to False."
)


class TableReader:
    """Reads one source, such as a file or a split. Its first rows decide which fields are read."""

    def __init__(
        self,
        subject: str,
        options: ReadOptions,
        log: ReadingLog,
        labels: Mapping[str, str] | None = None,
        selection: Selection | None = None,
    ) -> None:
        """`labels` are what the source itself offers to group by, such as a file's name."""
        self.subject, self.options, self.log = subject, options, log
        self.selection = selection
        self.labels = labels or {}
        self._position, self._slice_rows = 0, _FIRST_ROWS

    def select(self, fields: list[TableField], hint: str = "") -> Selection:
        try:
            self.selection = choose(fields, self.options, self.labels)
        except ColumnError as error:
            subject = re.sub("^the ", "The ", self.subject)
            raise TokwidgetError(f"{subject} {error}{hint}") from None
        if self.log.column_groups not in (None, self._column_groups):
            raise TokwidgetError(
                f"Only some of the corpus holds preference pairs, and {self.subject} differs from "
                "what came before. Read each kind alone."
            )
        self.log.column_groups, texts = self._column_groups, self.selection.texts
        if layout := self.selection.layout:
            texts = [layout.prompt, *texts] if layout.prompt else texts
            if beside := [field.name for field in layout.beside.values() if field]:
                self.log.choices[f"Each conversation is read with its row's {listed(beside)}."] = (
                    None
                )
            if unread := unread_beside_chats(fields, self.selection):
                self.log.add_warning(_UNREAD, listed(unread))
        names = tuple(text.name for text in texts if text.path)
        if names and not self.options.columns:
            self.log.columns[names] = None
            if others := passed_over(fields, self.selection):
                self.log.add_warning(_PASSED_OVER, listed(others))
        return self.selection

    @property
    def _column_groups(self) -> list[Hashable]:
        layout = self.selection and self.selection.layout
        is_pair = layout and layout.is_pair
        return (
            [side.name for side in layout.answers]
            if layout and is_pair
            else self.options.column_groups
        )

    def read(self, table: Any) -> Iterator[Rows]:
        """Yields a slice at a time, sized by how long the last slice's texts were."""
        selection = self.selection or self.select(fields_of(table))
        if selection.layout and isinstance(table, list):
            selection = self._with_later_fields(selection, selection.layout, table)
        columns = {named: values_at(table, named.path) for named in selection.fields}
        is_in_place = [isinstance(columns[text], ArrowColumn) for text in selection.texts] == [True]
        start = 0
        while start < len(table):
            most = _MOST_ROWS if is_in_place else self._slice_rows
            most = _CHAT_ROWS if selection.is_chat else _LIST_ROWS if selection.cells else most
            rows = min(most, len(table) - start)
            sliced = {named: values[start : start + rows] for named, values in columns.items()}
            read = self._rows(selection, sliced, rows)
            fitting = rows * _SLICE_BYTES // max(text_bytes(read.texts), 1)
            self._slice_rows = max(1, min(fitting, 16 * self._slice_rows, _MOST_ROWS))
            self._position += rows
            start += rows
            yield read

    def read_stream(self, rows: Iterable[Any]) -> Iterator[Rows]:
        rest = iter(rows)
        table = list(islice(rest, _FIRST_ROWS))
        if not any(isinstance(row, str) for row in table):
            table += islice(rest, SAMPLED_ROWS)
        while table:
            yield from self.read(table)
            # A slice's size goes by the texts, and a dict may hold much else.
            most = SAMPLED_ROWS if isinstance(table[0], Mapping | list) else _MOST_ROWS
            table = list(islice(rest, min(self._slice_rows, most)))

    def _rows(self, selection: Selection, values: dict[TableField, Any], rows: int) -> Rows:
        """With several text columns, a row's documents follow each other."""
        grouping = self._grouping(selection, values, rows)
        if selection.layout:
            try:
                held = self._conversations(selection.layout, values, rows)
            except UnicodeError:
                raise TokwidgetError(
                    f"A conversation of {self.subject} is not valid UTF-8, in rows "
                    f"{self._position:,} to {self._position + rows - 1:,}. Repair or remove it."
                ) from None
            empty = pa.array([conversation and "" for conversation in held], pa.large_string())
            return Rows(empty, grouping, rows, {"conversations": held})
        if selection.cells:
            cells = {name: _as_cells(values[field]) for name, field in selection.cells}
            return Rows(_empty_texts(cells["words"]), grouping, rows, cells)
        texts, *others = (self._texts(text, values[text]) for text in selection.texts)
        if others:
            order = np.arange(rows * len(selection.texts)).reshape(-1, rows).T.ravel()
            texts = joined_texts([texts, *others]).take(order)
        return Rows(texts, grouping, rows)

    def _with_later_fields(self, selection: Selection, layout: RowLayout, rows: list) -> Selection:
        """A dict may have keys that the first rows lacked, such as `tools`."""
        dicts = [row for row in rows if isinstance(row, Mapping)]
        if not (later := set().union(*dicts) - selection.first_keys):
            return selection
        found = {name: TableField((name,), Content.OTHER) for name in later & layout.beside.keys()}
        fields = fields_of([{key: row[key] for key in row if key in later} for row in dicts])
        if unread := unread_beside_chats(fields, selection):
            self.log.add_warning(_UNREAD_LATER, listed(unread))
        return selection._replace(layout=layout._replace(beside=layout.beside | found))

    def _conversations(
        self, layout: RowLayout, values: dict[TableField, Any], rows: int
    ) -> list[Conversation | None]:
        cells, padded = {}, set()
        for field in layout.fields:
            cells[field], own = plain_cells(values[field])
            padded |= own
        self.log.add_warning(_PADDED, self.subject, len(padded))
        columns = [(name, cells[field]) for name, field in layout.beside.items() if field]
        prompts = cells[layout.prompt] if layout.prompt else [None] * rows
        held = []
        for row, prompt in enumerate(prompts):
            beside = {name: column[row] for name, column in columns}
            for answer in layout.answers:
                held.append(layout.conversation(answer, cells[answer][row], prompt, beside))
            if overrides_system(held[-1], beside.get("system")):
                self.log.add_warning(_OVERRIDDEN, self.subject)
        return held

    def _grouping(self, selection: Selection, values: dict[TableField, Any], rows: int) -> Grouping:
        grouping = Grouping.alike(rows)
        for key in selection.keys:
            if isinstance(key, str):
                grouping = grouping.crossed(Grouping.alike(rows, self.labels[key]))
            else:
                grouping = grouping.crossed(Grouping.of(values[key], f"The {self._name(key)}"))
        if not (names := self._column_groups):
            return grouping
        by_column = Grouping(np.tile(np.arange(len(names)), rows), [(name,) for name in names])
        return by_column.crossed(grouping._replace(codes=grouping.codes.repeat(len(names))))

    def _texts(self, text: TableField, values: Any) -> ArrowColumn:
        name = self._name(text)
        if isinstance(values, ArrowColumn):
            texts = checked_texts(values, "The " + name.removeprefix("the "))
        else:
            rows = values if isinstance(values, list) else np.asarray(values, object).tolist()
            strings, missing = checked_strings(rows, self._position, name)
            texts = _as_arrow(utf8(strings, self._position, name), missing)
        if self._position == 0:
            first = joined_texts([texts[:1]]).view(pa.large_binary())[0].as_py() or b""
            if kind := next((kind for kind in _SPELT if _SPELT[kind].match(first)), None):
                self.log.add_warning(f"The texts of {{place}} are {kind}{_SPELT_WARNING}", name)
        return texts

    def _name(self, named: TableField) -> str:
        return f"column {named.name!r} of {self.subject}" if named.path else self.subject


def _as_cells(values: Any) -> Any:
    if isinstance(values, ArrowColumn):
        return values
    return [
        None if not isinstance(cell, list | np.ndarray) and pd.isna(cell) is True else cell
        for cell in values
    ]


def _empty_texts(cells: Any) -> pa.Array:
    """Stand-ins that tell only which documents are missing."""
    if isinstance(cells, ArrowColumn):
        return pc.if_else(cells.is_null(), pa.scalar(None, pa.string()), "")
    return pa.array([None if cell is None else "" for cell in cells], pa.string())


def _as_arrow(texts: list[bytes], missing: NDArray[np.bool_]) -> pa.Array:
    """`pa.array` is slower and, given a str, would leave a second copy of its text in it."""
    offsets = np.zeros(len(texts) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)), out=offsets[1:])
    buffers = np.packbits(~missing, bitorder="little"), offsets, b"".join(texts)
    return pa.Array.from_buffers(pa.large_string(), len(texts), list(map(pa.py_buffer, buffers)))
