"""What was chosen and what was skipped while reading, to be told to the user."""

import inspect
from collections.abc import Hashable, Iterable

from tokwidget import notices
from tokwidget.corpus.options import listed
from tokwidget.findings import Finding, Tally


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
