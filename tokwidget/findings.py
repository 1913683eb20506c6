"""What the package has to say about a tokenizer, a text or a corpus.

Code and tests choose a finding by its kind or severity. Users get `str(finding)`.
"""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Generic, Literal, NamedTuple, TypeVar

# A "loss" is something given that left no trace. A "flaw" spoils a figure, an id or a training run
# in another way. A "remark" is only worth knowing.
Severity = Literal["loss", "flaw", "remark"]
Where = TypeVar("Where")

# The names that offered code may use besides `tw`.
MEANINGS = {"tok": "this tokenizer", "text": "the whole text", "corpus": "your corpus"}


@dataclass(frozen=True)
class Finding:
    # The same for all findings of one cause, whatever they quote.
    kind: str
    severity: Severity
    text: str
    # The Python call that removes the cause, if one does. Users get it through `runnable`.
    repair: str | None = None
    # The entry of the vocabulary that it is about, if any.
    id: int | None = None
    token: str | None = None

    def __str__(self) -> str:
        if self.repair is None:
            return self.text
        return f"{self.text.removesuffix('.')}. Repair: `{runnable(self.repair)}`"

    def about(self, source: str | None) -> "Finding":
        """With the tokenizer's source, such as its Hub name, in place of `tok` in the repair."""
        return replace(self, repair=with_source(self.repair, source)) if self.repair else self


def runnable(call: str) -> str:
    """The call with a comment that says what each of its names stands for.

    >>> runnable("tw.extend(tok, [text])")
    'tw.extend(tok, [text])  # tok: this tokenizer; text: the whole text'
    """
    used = {name.id for name in _names(call)}
    meanings = [f"{name}: {meaning}" for name, meaning in MEANINGS.items() if name in used]
    return f"{call}  # {'; '.join(meanings)}" if meanings else call


def with_source(call: str, source: str | None) -> str:
    """The call with the tokenizer's Hub or sample name in place of `tok`, if it has one.

    >>> with_source("tw.extend(tok, ['tok'])", "numbers-bpe")
    "tw.extend('numbers-bpe', ['tok'])"
    """
    places = [name.col_offset for name in _names(call) if name.id == "tok"] if source else []
    # `ast` counts bytes.
    data = call.encode()
    for at in sorted(places, reverse=True):
        data = data[:at] + repr(source).encode() + data[at + len("tok") :]
    return data.decode()


def _names(call: str) -> Iterator[ast.Name]:
    return (node for node in ast.walk(ast.parse(call)) if isinstance(node, ast.Name))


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
