"""What the user asked to read, and the choice of the column that holds the text."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from tokwidget.errors import TokwidgetError
from tokwidget.pipeline.text.arrow import is_text

_LISTED_NAMES = 20
_LISTED_WIDTH = 40


@dataclass(frozen=True)
class ReadOptions:
    column: Hashable = None
    by: Hashable = None
    encoding: str | None = None
    sep: str | None = None
    document: str | None = None

    def __post_init__(self) -> None:
        for name in ("column", "by"):
            value = getattr(self, name)
            if not isinstance(value, Hashable):
                raise TypeError(f"{name}= is the name of one column, not a {type(value).__name__}.")
        for name in ("encoding", "sep", "document"):
            value = getattr(self, name)
            if not isinstance(value, str | None):
                raise TypeError(f"{name}= is a str, not a {type(value).__name__}.")

    def refuse(self, options: Sequence[str], subject: str) -> None:
        """An option that cannot apply is an error: ignoring it would hide a misunderstanding."""
        for option in options:
            if getattr(self, option) is not None:
                cause = "which has no columns" if option in ("column", "by") else "so leave it out"
                raise TokwidgetError(f"{option}= does not apply to {subject}, {cause}.")

    def text_column(
        self, names: Sequence[Hashable], textual: Sequence[Hashable], subject: str, hint: str = ""
    ) -> Hashable:
        """The column to read out of `names`, of which those in `textual` hold text."""
        for name in (self.column, self.by):
            if name is not None and name not in names:
                raise TokwidgetError(
                    f"{subject} has no column {name!r}. Its columns: {listed(names)}.{hint}"
                )
        column = self.column
        if column is None:
            candidates = [name for name in textual if self.by is None or name != self.by]
            if len(candidates) > 1:
                raise TokwidgetError(
                    f"{subject} has several text columns: {listed(candidates)}. "
                    f"Choose one with column=.{hint}"
                )
            if not candidates and len(names) != 1:
                raise TokwidgetError(
                    f"{subject} has no text column. Its columns: {listed(names)}. "
                    f"Name one with column=.{hint}"
                )
            column = (candidates or names)[0]
        for name in (column, self.by):
            if name is not None and names.count(name) > 1:
                raise TokwidgetError(f"{subject} has several columns {name!r}. Rename all but one.")
        return column

    def schema_column(self, schema: pa.Schema, subject: str) -> str:
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        textual = [field.name for field in schema if is_text(field.type)]
        textual = [name for name in textual if name not in index] or textual
        return str(self.text_column(schema.names, textual, subject))

    def needed(self, column: Hashable) -> list[Hashable]:
        return [column] if self.by in (None, column) else [column, self.by]


def listed(names: Sequence[Hashable]) -> str:
    """The names for an error message, which stays short whatever they are."""
    shown = [repr(name) for name in names[:_LISTED_NAMES]]
    shown = [name if len(name) <= _LISTED_WIDTH else name[:_LISTED_WIDTH] + "…" for name in shown]
    more = f" and {len(names) - len(shown):,} more" if len(names) > len(shown) else ""
    return (", ".join(shown) or "none") + more
