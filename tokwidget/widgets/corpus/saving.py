"""Which of a corpus view's documents are saved with it. Each is stored once, for all its lists."""

import json
import zlib
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from tokwidget.analysis.stats.kept_documents import Example
from tokwidget.widgets.corpus.documents import DocumentLists, Listing
from tokwidget.widgets.text.tokenized import WINDOW
from tokwidget.wording import counted

# Documents are added until the page has this many compressed bytes of them. The greater figure is
# for those that a reader will click first.
SAVED_BYTES = 1_500_000
FIRST_CLICK_BYTES = 6_000_000
# Windows of tokens start this far apart, so that all that is in sight lies in one of them.
_WINDOW_STEP = WINDOW * 2 // 3

State = Mapping[str, Any]
Listings = Sequence[Listing]


class SavedLists:
    """`CorpusHeld`, in `js/src/corpus/answers.ts`, while it is filled."""

    def __init__(self, source: DocumentLists, listings: Listings) -> None:
        self._source = source
        self._examples = {listing: source.examples(listing) for listing in listings}
        self._lists = {at: source.list_of(at, found) for at, found in self._examples.items()}
        # By text and conversation.
        self._comparisons: dict[tuple[str, str | None], dict[str, Any]] = {}
        self._explained: set[str] = set()
        self._identities: set[Hashable] = set()
        self._bytes = 0

    def add_open(self, listing: Listing, place: int, state: State, roomy: bool) -> None:
        """The document that is open, with the `state` of its comparison."""
        if state:
            self._comparisons[_key(state)] = self._source.comparison.snapshot(state, roomy)
        self._add(listing, place, is_whole=roomy)

    def add_rest(self, opened: Listings, in_sight: Listings, whole: Listings) -> None:
        """As room allows: the open list, the first of each in sight, `whole`, then all by rank."""
        first = [(at, 0) for at in in_sight if self._examples.get(at)]
        every = [(at, place) for at, found in self._examples.items() for place in range(len(found))]
        urgent = [pair for pair in every if pair[0] in opened] + first
        urgent += [pair for pair in every if pair[0] in whole]
        by_rank = sorted(every, key=lambda pair: pair[1])
        for pairs, room in (urgent, FIRST_CLICK_BYTES), (by_rank, SAVED_BYTES):
            for listing, place in pairs:
                if self._bytes < room:
                    self._add(listing, place, is_whole=True)
        for listing, place in every:
            if _identity(self._examples[listing][place]) in self._identities:
                self._add(listing, place, is_whole=True)

    def held(self) -> dict[str, Any]:
        listed = {_identity(example) for found in self._examples.values() for example in found}
        saved, all_listed = len(self._identities), counted(len(listed), "document")
        return {
            "lists": {str(listing): found for listing, found in self._lists.items()},
            "comparisons": list(self._comparisons.values()),
            "holds": f"It has every figure, and opens {saved:,} of the {all_listed} in its lists.",
        }

    def _add(self, listing: Listing, place: int, *, is_whole: bool) -> None:
        example, entry = self._examples[listing][place], self._lists[listing]["entries"][place]
        if "opened" in entry:
            return
        opened = self._source.opened(listing, example)
        state, comparison = opened["state"], self._source.comparison
        key, question = _key(state), json.dumps(state)
        if key not in self._comparisons:
            held = self._comparisons[key] = comparison.snapshot(state, False)
            if is_whole:
                self._add_windows(held, state)
            self._bytes += _size(held)
        elif "selection" in state and question not in self._explained:
            explanations = comparison.snapshot(state, False)["explanations"]
            self._comparisons[key]["explanations"] += explanations
            self._bytes += _size(explanations)
        self._explained.add(question)
        self._identities.add(_identity(example))
        textless = {name: value for name, value in state.items() if name != "text"}
        entry["opened"] = {**opened, "state": textless, "at": list(self._comparisons).index(key)}

    def _add_windows(self, held: dict[str, Any], state: State) -> None:
        """A reader may scroll anywhere, or move a conversation's limit."""
        (first,) = held["readings"]
        if first["window"] == (0, len(state["text"])):
            return
        readings = {first["window"]: first}
        for top in range(0, len(state["text"]), _WINDOW_STEP):
            reading = self._source.comparison.read(state["text"], top, first["special"])
            readings.setdefault(reading["window"], reading)
        held["readings"] = list(readings.values())


def _key(state: State) -> tuple[str, str | None]:
    return state["text"], state.get("_chat")


def _identity(example: Example) -> Hashable:
    return (example.row_name, example.group) if example.conversation else example.text


def _size(data: Any) -> int:
    return len(zlib.compress(json.dumps(data).encode(), 1))
