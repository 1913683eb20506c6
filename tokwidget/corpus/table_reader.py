"""Reads the chosen fields of any table into `Rows`: documents with their groups."""

import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tokwidget.corpus.batches import READ_BYTES, Grouping, Rows
from tokwidget.corpus.chat_rows import ChatRows
from tokwidget.corpus.reading import ReadingLog, ReadOptions, listed
from tokwidget.corpus.table_fields import (
    LIST_CONTENTS,
    SAMPLED_ROWS,
    ColumnError,
    TableField,
    advice_on_lists,
    field_named,
    fields_named,
    fields_of,
    folded,
    may_be_document,
    plain_choice,
    values_at,
    word_cells,
)
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding
from tokwidget.pipeline.text.arrow import ArrowColumn, checked_texts, joined_texts, text_bytes
from tokwidget.pipeline.text.batch import checked_strings, utf8

_SLICE_BYTES = 4 * READ_BYTES
_FIRST_ROWS, _MOST_ROWS, _CHAT_ROWS, _LIST_ROWS = 16, 1 << 16, 256, 4096
# How conversations start in JSON, and any list of strings or dict as Python prints it.
_SPELT = re.compile(rb"""\[\s*\{\s*["'](role|content|from)["']|(\['.*'\]|\[?\{'\w+': .*\}\]?)$""")
_SPELT_TEXTS = Finding(
    "spelt_texts",
    "flaw",
    "The texts of {place} are lists, dicts or conversations written out as strings, and were "
    "measured as they stand. If that is not meant, parse them first.",
)
_PASSED_OVER = Finding(
    "unread_columns",
    "loss",
    "Other columns hold text, messages or records, and were not read: {place}. "
    "Choose with column=.",
)


class ChosenFields(NamedTuple):
    """The fields of a table that are read."""

    # Each gives a document of every row.
    texts: list[TableField]
    # What `by` names: a field, or one of the source's own labels, such as "file".
    keys: list[TableField | str]
    chats: ChatRows | None = None
    # The fields that are handed over as they are, by their name in `Cells`.
    cells: tuple[tuple[str, TableField], ...] = ()

    @property
    def fields(self) -> list[TableField]:
        named = [*self.texts, *self.keys, *(self.chats.fields if self.chats else ())]
        named += (field for _, field in self.cells)
        return [field for field in named if isinstance(field, TableField)]

    @property
    def roots(self) -> list[Hashable]:
        """The outermost columns, which are all that needs to be read."""
        return list(dict.fromkeys(field.path[0] for field in self.fields))

    @property
    def is_chat(self) -> bool:
        return self.chats is not None

    @property
    def is_text(self) -> bool:
        return not (self.chats or self.cells)


def choose(fields: list[TableField], options: ReadOptions, labels: Collection[str]) -> ChosenFields:
    """`labels` are the names that `by` can use besides the table's own."""
    offer = f" It can be grouped by {listed(list(labels))}." if labels else ""
    bare = [field for field in fields if not field.path]
    if bare and (options.columns or not set(options.keys) <= set(labels)):
        raise ColumnError(
            f"has no columns, so {'column' if options.columns else 'by'}= does not apply to it."
            + offer
        )
    keys = [
        str(name)
        if name in labels and not fields_named(name, fields)
        else field_named(name, fields, offer)
        for name in options.keys
    ]
    texts = bare or [field_named(name, fields) for name in options.columns]
    if options.words:
        cells = word_cells(texts, fields, options.labels)
        return ChosenFields([cells[0][1]], keys, cells=cells)
    if not texts:
        others = [field for field in fields if field not in keys]
        if options.conversations and (chats := ChatRows.found(others, fields)):
            return ChosenFields(chats.answers, keys, chats)
        texts = [field_named(plain_choice(others, fields).name, fields)]
    for field in texts:
        if field.path and field.content in LIST_CONTENTS:
            raise ColumnError(f"has, in place of texts, {advice_on_lists(field)}")
    return ChosenFields(texts, keys, ChatRows.of_columns(texts, fields, options))


class TableReader:
    """Reads one source, such as a file or a split. Its first rows decide which fields are read."""

    def __init__(
        self,
        source: str | Path,
        options: ReadOptions,
        log: ReadingLog,
        labels: Mapping[str, str] | None = None,
        selection: ChosenFields | None = None,
    ) -> None:
        """`labels` are what the source itself offers to group by, such as a file's name.

        `selection` is for a Dask partition, whose fields were chosen for the whole collection.
        """
        # What an error calls the source, and what a note does.
        self.subject, self.place = str(source), source.name if isinstance(source, Path) else source
        self.options, self.log, self.labels = options, log, labels or {}
        self.selection, self._is_partition = selection, selection is not None
        self._position, self._slice_rows = 0, _FIRST_ROWS

    def select(self, fields: list[TableField], hint: str = "") -> ChosenFields:
        subject = re.sub("^the ", "The ", self.subject)
        try:
            self.selection = chosen = choose(fields, self.options, self.labels)
        except ColumnError as error:
            raise TokwidgetError(f"{subject} {error}{hint}") from None
        if self.log.column_groups not in (None, self._column_groups):
            raise TokwidgetError(
                f"Only some of the corpus holds preference pairs, and {self.subject} differs from "
                "what came before. Read each kind alone."
            )
        self.log.column_groups = self._column_groups
        others = [field for field in fields if field not in chosen.keys]
        if chosen.chats:
            chosen.chats.describe(others, self.log)
        main = chosen.chats.main_fields if chosen.chats else chosen.texts
        names = tuple(field.name for field in main if field.path)
        if not names or self.options.columns:
            return chosen
        earlier = next(iter(self.log.columns), names)
        self.log.columns[names] = None
        if chosen.is_text:
            if list(map(folded, earlier)) != list(map(folded, names)):
                raise TokwidgetError(
                    f"{subject} would be read from {listed(names)}, but what came before from "
                    f"{listed(earlier)}. Name a column that all have with column=, or read each "
                    "kind of file alone."
                )
            outer = [field for field in others if len(field.path) == 1 and field not in main]
            if unread := [field.name for field in outer if may_be_document(field)]:
                self.log.add(_PASSED_OVER, listed(unread))
        return chosen

    @property
    def _column_groups(self) -> list[Hashable]:
        chats = self.selection and self.selection.chats
        return (chats and chats.column_groups) or self.options.column_groups

    def read(self, table: Any) -> Iterator[Rows]:
        """Yields a slice at a time, sized by how long the last slice's texts were."""
        selection = self.selection or self.select(fields_of(table))
        if selection.chats and isinstance(table, list):
            selection = selection._replace(chats=selection.chats.with_later_fields(table, self.log))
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

    def _rows(self, selection: ChosenFields, values: dict[TableField, Any], rows: int) -> Rows:
        """With several text columns, a row's documents follow each other."""
        grouping = self._grouping(selection, values, rows)
        if selection.chats:
            try:
                held = selection.chats.read(values, rows, self.log, self.place)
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

    def _grouping(
        self, selection: ChosenFields, values: dict[TableField, Any], rows: int
    ) -> Grouping:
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
        if self._position == 0 and _are_spelt(texts):
            # Bare strings are what the user passed, unless Dask has made them.
            if text.path or (self._is_partition and isinstance(values, ArrowColumn)):
                raise TokwidgetError(
                    f"The texts of {name} are lists, dicts or conversations written out as "
                    "strings. Parse them first or, if Dask made them strings, set its option "
                    "'dataframe.convert-string' to False. To measure them as they stand, pass "
                    "them as a list or a Bag."
                )
            self.log.add(_SPELT_TEXTS, self.place)
        return texts

    def _name(self, named: TableField) -> str:
        return f"column {named.name!r} of {self.subject}" if named.path else self.subject


def _are_spelt(texts: ArrowColumn) -> bool:
    first = joined_texts([texts[:_FIRST_ROWS]]).drop_null().view(pa.large_binary())
    return len(first) > 0 and all(_SPELT.match(text.as_py()) for text in first)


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
