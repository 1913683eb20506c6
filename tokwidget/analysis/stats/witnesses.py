"""For each character that a tokenizer loses, the first passage of the corpus that loses it."""

import functools
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.corpus import CorpusBlock, Place
from tokwidget.pipeline.engine import Pipeline
from tokwidget.pipeline.output.results import Fate, Tally
from tokwidget.pipeline.text.batch import Batch

# Characters that are first lost later than this many others have no witness.
MOST_WITNESSES = 4096
# A passage ends with its word, if that is near.
_PASSAGE = re.compile(r".{1,1000}\S{0,200}", re.DOTALL)


class Witness(NamedTuple):
    row: int
    group: int
    text: str
    is_whole: bool


# For each lost character, in order: its lost value, and its document.
Losses = tuple[NDArray[np.int32], NDArray[np.int32]]
# From lost values to their witnesses. Only a total knows which are new, so it asks its parts.
Finder = Callable[[list[int]], dict[int, Witness]]


def lost_values(tally: Tally) -> NDArray[np.int32]:
    """Twice each lost character's code point, plus 1 if it became unknown."""
    return tally.lost_characters * 2 + (tally.lost_fates == Fate.UNKNOWN)


def block_finder(
    pipeline: Pipeline, block: CorpusBlock, list_losses: Callable[[], Losses]
) -> Finder:
    def find(wanted: list[int]) -> dict[int, Witness]:
        by_row: dict[int, list[int]] = {}
        for value, row in _first_losers(*list_losses(), wanted).items():
            by_row.setdefault(row, []).append(value)
        found = {}
        for row, first_lost in by_row.items():
            text = block.batch.document(row)
            for value, passage in _passages(pipeline, text, first_lost).items():
                found[value] = Witness(row, int(block.groups[row]), passage, passage == text)
        return found

    return find


def _first_losers(values: NDArray, documents: NDArray, wanted: list[int]) -> dict[int, int]:
    places = np.flatnonzero(np.isin(values, wanted))
    distinct, first = np.unique(values[places], return_index=True)
    return dict(zip(distinct.tolist(), documents[places[first]].tolist(), strict=True))


def _passages(pipeline: Pipeline, text: str, wanted: list[int]) -> dict[int, str]:
    """A character may be kept in one word and lost in the next, so the passages are tried."""
    characters = {chr(value >> 1) for value in wanted}
    passages = [part for part in _PASSAGE.findall(text) if not characters.isdisjoint(part)]
    places: dict[int, int] = {}
    if len(passages) > 1:
        tally = pipeline.tally(Batch.from_strings(passages))
        places = _first_losers(lost_values(tally), tally.lost_documents, wanted)
    return {value: passages[places.get(value, 0)] for value in wanted}


class Witnesses:
    """One tokenizer's, by lost value."""

    def __init__(self) -> None:
        self.by_value: dict[int, Witness] = {}

    def add(self, lost: NDArray, find: Finder, place: Place) -> None:
        room = MOST_WITNESSES - len(self.by_value)
        new = [value for value in np.unique(lost).tolist() if value not in self.by_value][:room]
        for value, witness in find(new).items() if new else ():
            row, group = witness.row + place.first_row, int(place.groups[witness.group])
            self.by_value[value] = witness._replace(row=row, group=group)

    def finder(self) -> Finder:
        """One that can be pickled."""
        return functools.partial(_chosen, self.by_value)


def _chosen(by_value: dict[int, Witness], wanted: list[int]) -> dict[int, Witness]:
    return {value: by_value[value] for value in wanted if value in by_value}
