"""What the package has to say about a tokenizer, a text or a corpus.

Code and tests choose a finding by its kind or severity. Users get `str(finding)`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, Literal, NamedTuple, TypeVar

# A "loss" is something given that left no trace. A "flaw" spoils a figure, an id or a training run
# in another way. A "remark" is only worth knowing.
Severity = Literal["loss", "flaw", "remark"]
Where = TypeVar("Where")


@dataclass(frozen=True)
class Finding:
    # The same for all findings of one cause, whatever they quote.
    kind: str
    severity: Severity
    text: str
    # The Python call that removes the cause, if one does.
    repair: str | None = None
    # The entry of the vocabulary that it is about, if any.
    id: int | None = None
    token: str | None = None

    def __str__(self) -> str:
        if self.repair is None:
            return self.text
        return f"{self.text.removesuffix('.')}. Repair: `{self.repair}`"


class Counted(NamedTuple, Generic[Where]):
    """The first finding of a kind, where it was, and how many there were."""

    first: Finding
    where: Where
    times: int


class Tally(Generic[Where]):
    """Counts findings by kind, in the order in which the kinds first appear."""

    def __init__(self) -> None:
        self.by_kind: dict[str, Counted[Where]] = {}

    def add(self, finding: Finding, where: Where, times: int = 1) -> None:
        if earlier := self.by_kind.get(finding.kind):
            self.by_kind[finding.kind] = earlier._replace(times=earlier.times + times)
        elif times:
            self.by_kind[finding.kind] = Counted(finding, where, times)

    def __iter__(self) -> Iterator[Counted[Where]]:
        return iter(self.by_kind.values())
