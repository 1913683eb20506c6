"""Which of a corpus view's documents are saved with it. Each is stored once, for all its lists."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from tokwidget.analysis.stats.kept_documents import Example
from tokwidget.widgets.corpus.lists import CorpusListing, DocumentLists
from tokwidget.widgets.text.tokenized import WINDOW

# Windows of tokens start this far apart, so that all that is in sight lies in one of them.
_WINDOW_STEP = WINDOW * 2 // 3

State = Mapping[str, Any]


class SavedLists:
    """The lists and comparisons of `CorpusHeld`, in `js/src/corpus/answers.ts`.

    It starts with no text at all. Only its `add` methods put any in, so that `rows` is complete.
    """

    def __init__(self, source: DocumentLists, roomy: bool) -> None:
        self._source, self._roomy = source, roomy
        self._lists: dict[CorpusListing, dict[str, Any]] = {}
        # By text and conversation: a comparison's place, and the comparison.
        self._comparisons: dict[tuple[str, str | None], tuple[int, dict[str, Any]]] = {}
        self._explained: set[str] = set()
        # The documents of which it has any text.
        self.rows: set[int] = set()

    def add_screen(
        self, listing: CorpusListing, limit: int, place: int | None, state: State
    ) -> None:
        """The open list, and its open document with the `state` of that comparison."""
        examples, shown = self._source.examples(listing), self._source.places_shown(listing, limit)
        self._start(listing)["isPart"] = len(shown) < len(examples)
        if state and place is not None:
            held = self._source.comparison.snapshot(state, self._roomy)
            self._comparisons[_key(state)] = len(self._comparisons), held
        for at, example in enumerate(examples):
            if at == place:
                self._open(listing, at, example, edited=state)
            elif at in shown:
                entry = self._list(listing, at, example)
                # The list itself shows all of a short text.
                if self._roomy and entry["preview"] == example.text and not example.conversation:
                    self._open(listing, at, example)

    def add_firsts(self, listings: Iterable[CorpusListing]) -> None:
        """The first document of each list, which then opens from any list that has it."""
        found = {listing: self._source.examples(listing) for listing in listings}
        stored = {
            (example.row, example.text)
            for listing, examples in found.items()
            # A limit can bring any of these conversations to the top.
            for example in (examples if listing.kind == "unanswered" else examples[:1])
        }
        for listing, examples in found.items():
            self._start(listing)
            for place, example in enumerate(examples):
                if (example.row, example.text) in stored:
                    self._open(listing, place, example)

    def held(self) -> dict[str, Any]:
        return {
            "lists": {
                str(listing): {**found, "entries": [e for _, e in sorted(found["entries"].items())]}
                for listing, found in self._lists.items()
            },
            "comparisons": [held for _, held in self._comparisons.values()],
        }

    def _start(self, listing: CorpusListing) -> dict[str, Any]:
        if listing not in self._lists:
            self._lists[listing] = {**self._source.heading(listing), "entries": {}}
        return self._lists[listing]

    def _list(self, listing: CorpusListing, place: int, example: Example) -> dict[str, Any]:
        entries = self._lists[listing]["entries"]
        if place not in entries:
            entries[place] = self._source.entry(listing, place, example)
            self.rows.add(example.row)
        return entries[place]

    def _open(
        self, listing: CorpusListing, place: int, example: Example, edited: State | None = None
    ) -> None:
        """What the user has deleted from an `edited` document is not on screen, so it stays out."""
        entry = self._list(listing, place, example)
        if "opened" in entry:
            return
        opened = self._source.opened(listing, example)
        if edited and edited["text"] != opened["state"]["text"]:
            opened = {**opened, "state": edited, "isEdited": True}
        state, comparison = opened["state"], self._source.comparison
        key, question = _key(state), json.dumps(state)
        if key not in self._comparisons:
            held = comparison.snapshot(state, False)
            self._comparisons[key] = len(self._comparisons), held
            if self._roomy:
                self._add_windows(held, state)
        elif "selection" in state and question not in self._explained:
            explanations = comparison.snapshot(state, False)["explanations"]
            self._comparisons[key][1]["explanations"] += explanations
        self._explained.add(question)
        textless = {name: value for name, value in state.items() if name != "text"}
        entry["opened"] = {**opened, "state": textless, "at": self._comparisons[key][0]}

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
