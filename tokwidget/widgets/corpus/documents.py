"""The lists of documents that a click on a corpus view's figures opens."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import regex

from tokwidget.analysis.stats.figures import Measurements
from tokwidget.analysis.stats.kept_documents import MEASURES, Example, Examples, length_bin_ends
from tokwidget.widgets.compare.requests import Comparison
from tokwidget.widgets.corpus.selections import Selection, Selections
from tokwidget.widgets.corpus.summary import label_of, share
from tokwidget.wording import counted, named

_PREVIEW_CHARACTERS = 160
_BEFORE_A_LOSS = 30
_WORST = {"fertility": "most tokens per word", "loss": "most text lost", "length": "the longest"}


class Listing(NamedTuple):
    """The arguments of `Examples.listed`."""

    tokenizer: int
    kind: str
    key: int | None

    def __str__(self) -> str:
        return f"{self.tokenizer} {self.kind} {'' if self.key is None else self.key}"


class About(NamedTuple):
    """What a list is a part of. The documents that have a token or a character are not counted."""

    title: str
    total: int | None
    selection: Selection


class DocumentLists:
    def __init__(
        self,
        measured: Measurements,
        overview: Mapping[str, Any],
        examples: Examples,
        comparison: Comparison,
    ) -> None:
        self._examples, self.comparison = examples, comparison
        self.selections = Selections(measured)
        self._tokenizers = overview["tokenizers"]
        self._labels = list(map(label_of, measured.labels))
        self._sizes = list(measured.sizes.values())
        self._special = measured.add_special_tokens

    def answer(self, tokenizer: int, kind: str, key: int | None) -> dict[str, Any]:
        listing = Listing(tokenizer, kind, key)
        return self.list_of(listing, self.examples(listing))

    def examples(self, listing: Listing) -> list[Example]:
        return self._examples.listed(*listing)

    def list_of(self, listing: Listing, examples: list[Example]) -> dict[str, Any]:
        """`DocumentList`, in `js/src/corpus/data.ts`."""
        title, total, selection = self._about(listing)
        entries = [self._entry(listing, example) for example in examples]
        return {"title": title, "total": total, **selection._asdict(), "entries": entries}

    def shown(self, listing: Listing, limit: int) -> tuple[str, list[Mapping[str, Any]]]:
        """A list's heading, and the entries that the page has in it at this length limit."""
        found = self.answer(*listing)
        part = "" if found["total"] is None else f" ({len(found['entries'])} of {found['total']:,})"
        return found["title"] + part, found["entries"]

    def _about(self, listing: Listing) -> About:
        (number, kind, key), selections = listing, self.selections
        data, size = self._tokenizers[number], self._sizes[number]
        name = data["name"]
        if kind in MEASURES or key is None:
            counts = {"loss": size["lossy"], "fertility": size["documents"] - size["blank"]}
            total = int(counts.get(kind, size["documents"])[... if key is None else key].sum())
            title = f"{name}: {_WORST[kind]}"
            if kind == "length" and key is None:
                return About(title, total, selections.longest(name, total))
            title = title if key is None else f"{self._labels[key]}, {title}"
            return About(title, total, selections.by_measure(name, kind, key))
        if kind == "bin":
            before, most = [-1, *length_bin_ends()][key : key + 2]
            lengths = np.array(data["lengths"])
            total = int(np.dot(data["documents"], (before < lengths) & (lengths <= most)))
            span = f"{before + 1:,} to " * (before + 1 < most) + counted(most, "token")
            return About(f"{name}: {span}", total, selections.of_length(name, before + 1, most))
        items = data["commonTokens" if kind == "token" else "lostCharacters"]
        item = next(item for item in items if item["key"] == key)
        text, times = named(item["text"]), counted(item["count"], "time")
        if kind == "character":
            return About(
                f"{name} loses {text} {times}", None, selections.losing(name, item["text"])
            )
        selection = selections.with_token(name, item["id"], item["text"])
        return About(f"{name} uses {text} {times}", None, selection)

    def _entry(self, listing: Listing, example: Example) -> dict[str, Any]:
        group = f"{self._labels[example.group]}, " if self._labels else ""
        loss = self._loss(listing, example) if listing.kind == "character" else None
        start = max(0, (loss or 0) - _BEFORE_A_LOSS)
        entry = {
            "source": group + example.row_name,
            "preview": "…" * (start > 0) + example.text[start : start + _PREVIEW_CHARACTERS],
            "figures": "the first to lose it",
            "lost": None,
        }
        if found := example.figures:
            figures = [counted(found.length, "token"), counted(found.words, "word")]
            if listing.kind == "fertility" and found.words:
                figures[0] = f"{found.tokens / found.words:,.2f} per word"
            entry["figures"] = " · ".join(figures)
            entry["lost"] = f"{share(found.lost / found.visible)} lost" if found.lost else None
        return entry

    def _loss(self, listing: Listing, example: Example) -> int | None:
        if listing.kind not in ("loss", "character"):
            return None
        value = listing.key if listing.kind == "character" else None
        return self._examples.first_loss(listing.tokenizer, example.text, value)

    def document(self, tokenizer: int, kind: str, key: int | None, place: int) -> dict[str, Any]:
        listing = Listing(tokenizer, kind, key)
        return self.opened(listing, self.examples(listing)[place])

    def opened(self, listing: Listing, example: Example) -> dict[str, Any]:
        """`Opened`, in `js/src/corpus/data.ts`."""
        loss, note = self._loss(listing, example), None
        if not example.is_whole:
            part = "its start" if example.figures else "this passage"
            note = f"The document is longer: only {part} was kept."
            if listing.kind == "loss" and loss is None:
                note += " It loses text further on. The Lost tab has a passage for each character."
        name = list(self.comparison.tokenizers)[listing.tokenizer]
        state: dict[str, Any] = {"text": example.text, "_special_tokens": self._special}
        if loss is not None:
            # A mark alone has no width to be seen by.
            graphemes = regex.finditer(r"\X", example.text)
            span = next(list(found.span()) for found in graphemes if found.end() > loss)
            state |= {"selection": span, "_clicked": {"name": name, "span": span, "token": None}}
        return {"state": state, "note": note}
