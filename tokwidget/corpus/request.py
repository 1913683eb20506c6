"""What the user asked to read."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from tokwidget.errors import TokwidgetError

FILE_OPTIONS = ("encoding", "sep", "document")
_LISTED_NAMES = 20
_LISTED_WIDTH = 40

# A tuple is one name, as in pandas.
Names = Hashable | list[Hashable]


@dataclass(frozen=True)
class ReadOptions:
    column: Names = None
    by: Names = None
    encoding: str | None = None
    sep: str | None = None
    document: str | None = None
    # Whether the caller can measure conversations as well as texts.
    conversations: bool = False

    def __post_init__(self) -> None:
        for option in ("column", "by"):
            value = getattr(self, option)
            if not all(isinstance(name, Hashable) for name in _as_list(value)):
                kind = type(value).__name__
                raise TypeError(f"{option}= is a column's name or a list of names, not a {kind}.")
            if isinstance(value, list) and not 0 < len(value) == len(set(value)):
                raise TokwidgetError(f"{option}= must list at least one column, and each once.")
        for option in FILE_OPTIONS:
            value = getattr(self, option)
            if not isinstance(value, str | None):
                raise TypeError(f"{option}= is a str, not a {type(value).__name__}.")
        if self.document not in (None, "file", "line"):
            raise TokwidgetError(f"document= is 'file' or 'line', not {self.document!r}.")

    @property
    def columns(self) -> list[Hashable]:
        return _as_list(self.column)

    @property
    def keys(self) -> list[Hashable]:
        return _as_list(self.by)

    @property
    def column_groups(self) -> list[Hashable]:
        """The columns, if they were given as a list: each is then a group."""
        return self.column if isinstance(self.column, list) else []

    def refuse(self, options: Sequence[str], subject: str, hint: str = "") -> None:
        """An option that cannot apply is an error: ignoring it would hide a misunderstanding."""
        for option in options:
            if getattr(self, option) is not None:
                raise TokwidgetError(
                    f"{option}= does not apply to {subject}, so leave it out{hint}."
                )


def _as_list(names: Names) -> list[Hashable]:
    if names is None:
        return []
    return names if isinstance(names, list) else [names]


def listed(names: Sequence[Hashable], most: int = _LISTED_NAMES) -> str:
    """The names for a message, which stays short whatever they are."""
    shown = [repr(name) for name in names[:most]]
    shown = [name if len(name) <= _LISTED_WIDTH else name[:_LISTED_WIDTH] + "…" for name in shown]
    more = f" and {len(names) - len(shown):,} more" if len(names) > len(shown) else ""
    return (", ".join(shown) or "none") + more
