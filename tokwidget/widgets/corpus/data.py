"""A `Stats` as the data that `js/src/corpus` draws, alone or inside the Explorer."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from tokwidget.analysis.repairs import find_repair
from tokwidget.analysis.stats import Stats, measurements
from tokwidget.analysis.stats.figures import Measurements
from tokwidget.analysis.stats.kept_documents import MEASURES, length_bin_ends
from tokwidget.tokenizer import internals
from tokwidget.widgets import markup
from tokwidget.widgets.compare.requests import Comparison
from tokwidget.widgets.corpus import static
from tokwidget.widgets.corpus.chats import ChatLists, add_chats
from tokwidget.widgets.corpus.documents import DocumentLists, Listing
from tokwidget.widgets.corpus.groups import groups_of, measure_of, ordered
from tokwidget.widgets.corpus.saving import SavedLists
from tokwidget.widgets.corpus.summary import summary_of
from tokwidget.widgets.view import Handlers

_COMMONEST = 12
_SAVED_LISTS = 2000
# A repair is tried on this many passages, those of the commonest lost characters.
_REPAIRED_PASSAGES = 100

State = Mapping[str, Any]


class CorpusData:
    """It keeps what it shows, and not the `Stats`. A `state` has the traits of `CorpusView`."""

    def __init__(self, stats: Stats) -> None:
        measured = measurements(stats)
        self.overview = overview = summary_of(stats)
        overview.update(groups=groups_of(stats), binEnds=length_bin_ends())
        for tokenizer in overview["tokenizers"]:
            tokenizer |= _charts(measured, tokenizer["name"])
            tokenizer["lossNote"] = _loss_note(tokenizer)
        overview["usualLimit"] = _usual_limit(overview["tokenizers"])
        self._is_chats = measured.chats is not None
        self._lists: DocumentLists
        if measured.chats:
            add_chats(overview, measured.chats)
            self._lists = ChatLists(measured, overview, measured.chats)
        else:
            comparison = Comparison(measured.tokenizers)
            self._lists = DocumentLists(measured, overview, measured.examples(), comparison)
        self.comparison = self._lists.comparison
        self._lossy_texts = [
            _lossy_text(measured, number, name) for number, name in enumerate(measured.tokenizers)
        ]

    @property
    def handlers(self) -> Handlers:
        return {
            **self.comparison.handlers,
            "corpus.overview": lambda: self.overview,
            "corpus.list": self._lists.answer,
            "corpus.document": self._lists.document,
            "corpus.repairs": lambda: self._repairs,
        }

    @functools.cached_property
    def _repairs(self) -> list[dict[str, str] | None]:
        """By tokenizer, why it loses text and the call that ends the loss."""
        corpus, found = self._lists.selections.lossy_corpus(), []
        for tok, text in zip(self.comparison.tokenizers.values(), self._lossy_texts, strict=True):
            repair = find_repair(tok, text) if text else None
            found.append(repair and {"cause": repair.cause, "call": repair.call(corpus)})
        return found

    def snapshot(self, state: State, roomy: bool) -> dict[str, Any]:
        """What `js/src/corpus/answers.ts` answers from."""
        opened = [Listing(**state["_listing"])] if state.get("_listing") else []
        by_tab = self._listings(state)
        listings = [*opened, *by_tab["Summary"]]
        in_sight = listings + by_tab.get(self._tab(state), [])
        if roomy:
            listings = list(dict.fromkeys(sum(by_tab.values(), in_sight)))[:_SAVED_LISTS]
        saved = SavedLists(self._lists, listings)
        if opened and state.get("_place") is not None:
            saved.add_open(opened[0], state["_place"], state.get("_comparison", {}), roomy)
        if roomy:
            # A limit can bring any conversation of these lists to the top.
            by_limit = [listing for listing in listings if listing.kind == "unanswered"]
            saved.add_rest(opened, in_sight, by_limit)
        held = {"overview": self.overview, **saved.held()}
        return held | {"repairs": self._repairs} if roomy or self._tab(state) == "Lost" else held

    def _tab(self, state: State) -> str:
        return state.get("_chart") or ("Groups" if self.overview["groups"] else "Lengths")

    def _limit(self, state: State) -> int:
        return state.get("_limit") or self.overview["usualLimit"]

    def _listings(self, state: State) -> dict[str, list[Listing]]:
        """Every list that a click can open, by where it is. The heatmap's are in its order."""
        tokenizers, groups = list(enumerate(self.overview["tokenizers"])), self.overview["groups"]
        measures = ["loss", "length"] if self._is_chats else list(MEASURES)
        kinds = ["unanswered"] * self._is_chats + measures
        found = {"Summary": [Listing(at, kind, None) for kind in kinds for at, _ in tokenizers]}
        for tab, kind, items in (
            ("Lost", "character", "lostCharacters"),
            ("Tokens", "token", "commonTokens"),
        ):
            found[tab] = [
                Listing(at, kind, item["key"]) for at, d in tokenizers for item in d[items]
            ]
        found["Lengths"] = [
            Listing(at, "bin", key)
            for at, data in tokenizers
            for key in np.unique(np.searchsorted(length_bin_ends(), data["lengths"])).tolist()
        ]
        if groups:
            measure = measure_of(groups, state.get("_measure"))
            places = ordered(groups, measure["key"], state.get("_order"))
            # Each tokenizer's highest is drawn in any order.
            places += [ordered(groups, measure["key"], [at, True])[0] for at, _ in tokenizers]
            numbers = [groups["numbers"][place] for place in places]
            cells = [(at, group) for group in numbers for at, _ in tokenizers]
            found["Groups"] = [Listing(at, measure["kind"], group) for at, group in cells]
            found["Other measures"] = [
                Listing(at, kind, group) for at, group in cells for kind in measures
            ]
        return found

    def static(self, state: State) -> markup.Element:
        overview, tab, limit = self.overview, self._tab(state), self._limit(state)
        parts = static.summary(overview)
        if tab == "Groups":
            parts += static.heatmap(overview, state)
        elif tab == "Lengths":
            parts += static.lengths(overview, limit) if overview["documents"] else []
        else:
            parts += static.commonest(overview, lost=tab == "Lost")
        parts += static.remarks(overview)
        if listing := state.get("_listing"):
            parts += static.documents(*self._lists.shown(Listing(**listing), limit))
        if compared := state.get("_comparison"):
            parts.append(markup.element("div", style="height:8px"))
            parts += self.comparison.static({**compared, "_limit": limit})
        return markup.card(overview["title"], *parts)


def _usual_limit(tokenizers: list[dict[str, Any]]) -> int:
    """The power of two that 95% of the documents fit in, for the tokenizer that needs least."""
    typical = min(filter(None, (tokenizer["fitting"] for tokenizer in tokenizers)), default=1)
    return 1 << (typical - 1).bit_length()


def _loss_note(tokenizer: dict[str, Any]) -> str:
    """What the bars of lost characters leave unsaid."""
    flags = tokenizer["flags"]
    if untold := [flag["meaning"] for flag in flags if flag["kind"] == "no_vocabulary"]:
        return f"{untold[0]}."
    if tokenizer["lost"]:
        return ""
    others = ", ".join(flag["text"] for flag in flags)
    return f"No visible character is lost, but it {others}." if others else "Nothing lost"


def _lossy_text(measured: Measurements, number: int, name: str) -> str:
    lost, examples = measured.pooled[name].lost, measured.loss_examples[number].by_value
    commonest = lost.values[np.argsort(-lost.counts, kind="stable")].tolist()
    passages = dict.fromkeys(examples[value].text for value in commonest if value in examples)
    return " ".join(list(passages)[:_REPAIRED_PASSAGES])


def _charts(measured: Measurements, name: str) -> dict[str, Any]:
    usage, tokens = measured.pooled[name], measured.commonest(name, _COMMONEST)
    fragments = internals(measured.tokenizers[name]).vocabulary.fragments
    order = np.argsort(-usage.lost.counts, kind="stable")[:_COMMONEST]
    lost = zip(usage.lost.values[order].tolist(), usage.lost.counts[order], strict=True)
    return {
        "lost": int(usage.lost.counts.sum()),
        "lengths": usage.lengths.values.tolist(),
        "documents": usage.lengths.counts.tolist(),
        "commonTokens": [
            _item(key, text, f"id {id}" if id >= 0 else "no id", count, id >= 0 and fragments[id])
            | {"id": int(id)}
            for key, id, text, count in tokens[["id", "text", "count"]].itertuples()
        ],
        "lostCharacters": [
            _item(value, chr(value >> 1), _loss_detail(value), count, False)
            for value, count in lost
        ],
    }


def _loss_detail(value: int) -> str:
    return f"U+{value >> 1:04X} {'unknown' if value & 1 else 'dropped'}"


def _item(key: int, text: str, detail: str, count: Any, has_bytes: Any) -> dict[str, Any]:
    return {
        "key": int(key),
        "text": text,
        "detail": detail,
        "count": int(count),
        "hasBytes": bool(has_bytes),
    }
