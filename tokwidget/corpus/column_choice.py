"""Which fields to read: those that the user names, or the one that plainly holds the text."""

import re
import unicodedata
from collections.abc import Collection, Hashable
from functools import partial
from typing import NamedTuple

from tokwidget.corpus.options import ReadOptions, listed
from tokwidget.corpus.row_layouts import RowLayout, find_layout, layout_of_columns
from tokwidget.corpus.table_fields import LIST_CONTENTS, Content, TableField
from tokwidget.errors import TokwidgetError

_TEXT_NAME = re.compile(
    r"(?!n_|num_)(.*[_ ])?(text|content|body|document|sentence|paragraph|passage|article|review"
    r"|comment)|(source[_ ])?code"
)
# These say which row it is, or where and when it is from.
_IDENTIFIER = re.compile(
    r"(?i:(.*[_. -])?(id|uid|uuid|guid|idx|url|timestamp|date|created_at))|.*[a-z](Id|ID)"
)
_LABEL = re.compile(r"(.*_)?(lang|language|label|source|category|split|name|version|type|code)")
_METADATA = re.compile(r"meta(data)?|info|attributes")


class Selection(NamedTuple):
    """The fields of a table that are read."""

    texts: list[TableField]
    # What `by` names: a field, or one of the source's own labels, such as "file".
    keys: list[TableField | str]
    # How a row makes its conversations. None for a corpus of texts.
    layout: RowLayout | None
    # With a layout, the outermost keys of the rows that it was chosen from.
    first_keys: frozenset[Hashable] = frozenset()
    # The fields that are handed over as they are, by their name in `Cells`.
    cells: tuple[tuple[str, TableField], ...] = ()

    @property
    def fields(self) -> list[TableField]:
        named = (*self.texts, *self.keys, *(self.layout.fields if self.layout else ()))
        named += tuple(field for _, field in self.cells)
        return [field for field in named if isinstance(field, TableField)]

    @property
    def roots(self) -> list[Hashable]:
        """The outermost columns, which are all that needs to be read."""
        return list(dict.fromkeys(field.path[0] for field in self.fields))

    @property
    def is_chat(self) -> bool:
        return self.layout is not None


class ColumnError(Exception):
    """What is wrong with a table, as the rest of a sentence that starts with its name."""


def choose(fields: list[TableField], options: ReadOptions, labels: Collection[str]) -> Selection:
    """`labels` are the names that `by` can use besides the table's own."""
    offer = f" It can be grouped by {listed(list(labels))}." if labels else ""
    bare = [field for field in fields if not field.path]
    if bare and (options.columns or not set(options.keys) <= set(labels)):
        raise ColumnError(
            f"has no columns, so {'column' if options.columns else 'by'}= does not apply to it."
            + offer
        )
    keys = [
        str(name) if name in labels and not _matches(name, fields) else _named(name, fields, offer)
        for name in options.keys
    ]
    first_keys = frozenset(field.path[0] for field in fields if field.path)
    texts = bare or [_named(name, fields) for name in options.columns]
    if options.words:
        cells = _word_cells(texts, fields, options.labels)
        return Selection([cells[0][1]], keys, None, cells=cells)
    if not texts:
        others = [field for field in fields if field not in keys]
        if options.conversations and (
            layout := find_layout(others, partial(_matches, fields=others))
        ):
            return Selection(layout.answers, keys, layout, first_keys)
        texts = [_named(_plain_choice(others, fields).name, fields)]
    for field in texts:
        if field.path and field.content in LIST_CONTENTS:
            raise ColumnError(f"has, in place of texts, {_advice_on_lists(field)}")
    if all(field.content != Content.CONVERSATIONS for field in texts):
        return Selection(texts, keys, None)
    if not options.conversations:
        raise TokwidgetError(
            "The corpus holds conversations, which only tw.stats, tw.encode_chats and "
            "tw.disagreements take. Pass their texts instead, such as tok.chat(messages).text."
        )
    if any(field.content == Content.TEXT for field in texts):
        raise ColumnError(
            "has conversations in one column and texts in another. Measure each alone."
        )
    layout = layout_of_columns(texts, fields, partial(_matches, fields=fields))
    return Selection(texts, keys, layout, first_keys)


def _word_cells(
    named: list[TableField], fields: list[TableField], labels: Hashable
) -> tuple[tuple[str, TableField], ...]:
    if labels is not None and not any(field.path for field in fields):
        raise ColumnError("has no columns, so labels= does not apply to it.")
    beside = [] if labels is None else [_named(labels, fields)]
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


def folded(name: Hashable) -> str:
    return unicodedata.normalize("NFC", str(name)).strip().casefold()


def is_text_name(name: Hashable) -> bool:
    return bool(_TEXT_NAME.fullmatch(folded(name)))


def is_usual_name(name: str) -> bool:
    """Whether columns are often called so, be it for a text, an identifier or a label."""
    is_other = _IDENTIFIER.fullmatch(name.strip()) or _LABEL.fullmatch(folded(name))
    return bool(is_other) or is_text_name(name)


def _matches(name: Hashable, fields: list[TableField]) -> list[TableField]:
    exact = [field for field in fields if field.name == name]
    return exact or [
        field for field in fields if field.is_loose and folded(field.name) == folded(name)
    ]


def _named(name: Hashable, fields: list[TableField], offer: str = "") -> TableField:
    matches = _matches(name, fields)
    if not matches:
        raise ColumnError(f"has no column {name!r}. Its columns: {_listed(fields)}.{offer}")
    if len(matches) > 1:
        raise ColumnError(f"has several columns {name!r}. Rename all but one.")
    return matches[0]


def _plain_choice(others: list[TableField], fields: list[TableField]) -> TableField:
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
        return _named("text", plain) if plain[1:] else plain[0]
    lists = [field for field in others if field.content in LIST_CONTENTS]
    texts = [field for field in candidates if field not in lists]
    if lists and all(_LABEL.fullmatch(folded(field.name)) for field in texts):
        raise ColumnError(
            f"has no plain text column among {_listed(fields)}, but {_advice_on_lists(lists[0])} "
            "Or name one with column=."
        )
    if len(candidates) > 1:
        raise ColumnError(
            f"has several text columns: {_listed(candidates)}. Choose one with column=."
        )
    if not candidates:
        raise ColumnError(
            f"has no text column. Its columns: {_listed(fields)}. Name one with column=."
        )
    return candidates[0]


def passed_over(fields: list[TableField], selection: Selection) -> list[Hashable]:
    """The other columns with text or conversations, beside one that was chosen for its name."""
    outer = [f for f in fields if f.content >= Content.CONVERSATIONS and len(f.path) == 1]
    unread = [field for field in outer if field not in selection.fields and _may_be_text(field)]
    names = [field.name for field in unread if not _LABEL.fullmatch(folded(field.name))]
    return [] if selection.is_chat or selection.cells else names


def unread_beside_chats(fields: list[TableField], selection: Selection) -> list[Hashable]:
    """The fields that hold messages or text, and are no part of a row's conversation."""
    assert selection.layout
    read = {field.path for field in selection.fields} | {
        (name,) for name in selection.layout.beside
    }
    unread = [f for f in fields if not any(f.path[:n] in read for n in range(len(f.path) + 1))]
    texts = [field for field in unread if field.content >= Content.RECORDS and _may_be_text(field)]
    return [field.name for field in texts if not _LABEL.fullmatch(folded(field.name))]


def _may_be_text(field: TableField) -> bool:
    if _IDENTIFIER.fullmatch(str(field.name).strip()):
        return False
    if len(field.path) > 1 and _METADATA.fullmatch(folded(field.path[0])):
        return False
    return field.content >= Content.RECORDS or is_text_name(field.name)


def _advice_on_lists(field: TableField) -> str:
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
