"""The options of every call that takes a corpus, such as `column=`, and the log of what it read."""

import functools
import inspect
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, TypeVar, cast

from tokwidget import notices
from tokwidget.errors import TokwidgetError
from tokwidget.findings import Finding, Tally

FILE_OPTIONS = ("encoding", "sep", "document")
_LISTED_NAMES = 20
_LISTED_WIDTH = 40

# A tuple is one name, as in pandas.
Names = Hashable | list[Hashable]
Function = TypeVar("Function", bound=Callable[..., Any])


class Reading(TypedDict, total=False):
    """Reading options:
    column: The column that holds the text, if several could. "translation.en" reaches into
        nested data, and a list reads several columns.
    encoding: The files' encoding, if not UTF-8.
    sep: A CSV or TSV file's separator, if not a comma, a semicolon, a tab or a bar.
    document: "file" or "line": what one document of a text file is.
    """

    column: Names
    encoding: str | None
    sep: str | None
    document: str | None


def takes_reading_options(function: Function) -> Function:
    """For a function that ends with `**reading: Unpack[Reading]`.

    Its signature and docstring then list the options, and any other keyword is a TypeError.
    """
    own = inspect.signature(function)
    *parameters, _ = own.parameters.values()
    parameters += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in Reading.__annotations__.items()
    ]
    signature = own.replace(parameters=parameters)

    @functools.wraps(function)
    def checked(*args: Any, **keywords: Any) -> Any:
        if unknown := [name for name in keywords if name not in signature.parameters]:
            raise TypeError(
                f"{function.__qualname__}() got an unexpected keyword argument {unknown[0]!r}"
            )
        return function(*args, **keywords)

    vars(checked)["__signature__"] = signature
    # `cleandoc` removes the indentation below the heading too.
    options = inspect.cleandoc(Reading.__doc__ or "").replace("\n", "\n    ")
    checked.__doc__ = f"{inspect.cleandoc(function.__doc__ or '')}\n\n{options}".strip()
    return cast(Function, checked)


@dataclass(frozen=True)
class ReadOptions:
    column: Names = None
    by: Names = None
    encoding: str | None = None
    sep: str | None = None
    document: str | None = None
    # Whether the caller can measure conversations as well as texts.
    conversations: bool = False
    # Whether documents are lists of words, and which column holds a list of labels for each.
    words: bool = False
    labels: Hashable = None
    # Whether the result is for training, which must not see a test split.
    one_split: bool = False

    def __post_init__(self) -> None:
        for option in ("column", "by"):
            value = getattr(self, option)
            if not all(isinstance(name, Hashable) for name in _as_list(value)):
                kind = type(value).__name__
                raise TypeError(f"{option}= is a column's name or a list of names, not a {kind}.")
            if isinstance(value, list) and not 0 < len(value) == len(set(value)):
                raise TokwidgetError(f"{option}= must list at least one column, and each once.")
        if not isinstance(self.labels, Hashable):
            raise TypeError(f"labels= is a column's name, not a {type(self.labels).__name__}.")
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

    def refuse_splits(self, names: Sequence[Hashable], example: str) -> None:
        """`example` is the Python for one of the splits."""
        if self.one_split and len(names) > 1:
            raise TokwidgetError(
                f"The corpus has several splits: {listed(names)}. Pass one, such as {example}, so "
                "that a test set is not trained on. To use them all, load and concatenate them."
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


class ReadingLog:
    """A finding's text may hold {count} and {place}: how often it was so, and where first.

    Notes go into saved pages, so a place names a file without its folders.
    """

    def __init__(self) -> None:
        # The columns that were chosen for the user, in each source.
        self.columns: dict[tuple[Hashable, ...], None] = {}
        # The columns that each give a document of every row, if they are groups. None until chosen.
        self.column_groups: list[Hashable] | None = None
        self.tally: Tally[str] = Tally()

    def add(self, finding: Finding, place: str = "", times: int = 1) -> None:
        self.tally.add(finding, place, times)

    def update(self, other: "ReadingLog") -> None:
        self.columns |= other.columns
        self.column_groups = self.column_groups or other.column_groups
        for counted in other.tally:
            self.add(*counted)

    @property
    def findings(self) -> list[Finding]:
        """The choices, which are remarks, and then what calls for a warning."""
        names = list(dict.fromkeys(name for names in self.columns for name in names))
        read = f"The text is from the column{'s' * (len(names) > 1)} {listed(names)}."
        found = [Finding("column", "remark", read)] if names else []
        for first, place, times in self.tally:
            text = first.text.format(count=f"{times:,}", place=place)
            found.append(Finding(first.kind, first.severity, text))
        return sorted(found, key=lambda finding: finding.severity != "remark")

    @property
    def warnings(self) -> list[str]:
        return [str(finding) for finding in self.findings if finding.severity != "remark"]

    @property
    def notes(self) -> list[str]:
        return list(map(str, self.findings))


def warn(notes: Iterable[str | Finding]) -> None:
    """Issues each as a warning that points at the user's own line."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("tokwidget."):
        level, frame = level + 1, frame.f_back
    for note in notes:
        notices.warn(str(note), level)
