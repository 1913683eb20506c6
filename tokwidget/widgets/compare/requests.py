"""Answers the requests of a comparison's three tabs, alone or inside another view."""

import json
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

from tokwidget.widgets.chips import chip, chip_line
from tokwidget.widgets.compare.configs import Component, side_by_side
from tokwidget.widgets.compare.overlap import SIDES, VocabularyPair, overlap_matrix
from tokwidget.widgets.markup import Element, element, muted, table
from tokwidget.widgets.text.requests import TextRequests
from tokwidget.widgets.view import Handlers
from tokwidget.wording import percent

_PAGE = 200
# A saved page holds this much of the list that is open, and a page of each other.
_SAVED_TOKENS = 20_000


class Comparison(TextRequests):
    _recent_pair: tuple[tuple[str, str], VocabularyPair] | None = None

    @property
    def handlers(self) -> Handlers:
        return {
            **super().handlers,
            "compare.configs": lambda: self._configs,
            "compare.overlap": self.overlap,
            "compare.scripts": self.scripts,
            "compare.tokens": self.tokens,
        }

    @cached_property
    def _configs(self) -> dict[str, Any]:
        stages = side_by_side(list(self.tokenizers.values()))
        return {"names": list(self.tokenizers), "stages": stages}

    def overlap(self) -> dict[str, Any]:
        common = overlap_matrix(list(self.tokenizers.values()))
        return {"names": list(self.tokenizers), "common": common}

    def scripts(self, a: str, b: str) -> list[tuple[str | None, list[int]]]:
        return self._pair(a, b).counts()

    def tokens(
        self,
        a: str,
        b: str,
        side: str,
        script: str | None,
        offset: int,
        query: str = "",
        count: int = _PAGE,
    ) -> dict[str, Any]:
        frame = self._pair(a, b).tokens(side, script, query)
        tokens = json.loads(frame.iloc[offset : offset + count].to_json(orient="values"))
        return {"total": len(frame), "tokens": tokens}

    def _pair(self, a: str, b: str) -> VocabularyPair:
        if self._recent_pair is None or self._recent_pair[0] != (a, b):
            self._recent_pair = (a, b), VocabularyPair(self.tokenizers[a], self.tokenizers[b])
        return self._recent_pair[1]

    def snapshot(self, traits: Mapping[str, Any], roomy: bool) -> dict[str, Any]:
        """The data from which `js/src/compare/answers.ts` answers without a kernel."""
        held, tab = super().snapshot(traits, roomy), traits.get("_tab")
        if roomy or tab == "Configs":
            held["configs"] = self._configs
        if roomy or tab == "Overlap":
            held["overlap"] = self.overlap()
            if listing := traits.get("_listing"):
                held["pair"] = self._held_pair(listing, roomy)
        return held

    def static(self, traits: Mapping[str, Any]) -> list[Element]:
        """The open tab."""
        tab, listing = traits.get("_tab"), traits.get("_listing")
        on = set(self.tokenizers) - set(traits.get("_off", ()))
        if tab == "Configs":
            return [configs_table(self._configs, on)]
        if tab != "Overlap":
            return super().static(traits)
        parts = overlap_table(self.overlap(), on)
        if listing and {listing["a"], listing["b"]} <= on:
            scripts = self.scripts(listing["a"], listing["b"])
            parts += pair_tables(listing, scripts, self.tokens(**listing))
        return parts

    def _held_pair(self, listing: Mapping[str, Any], roomy: bool) -> dict[str, Any]:
        a, b = listing["a"], listing["b"]
        scripts = self.scripts(a, b)
        wanted = [{**listing, "count": _PAGE}]
        if roomy:
            first = max(0, listing["offset"] - _SAVED_TOKENS // 2)
            whole = {**listing, "query": "", "offset": 0, "count": _SAVED_TOKENS}
            wanted = [whole, {**listing, "offset": first, "count": _SAVED_TOKENS}]
            wanted = wanted[: 1 + (wanted[0] != wanted[1])] + [
                {**whole, "side": side, "script": script, "count": _PAGE}
                for script, counts in scripts
                for side, count in zip(SIDES, counts, strict=True)
                if count
            ]
        lists = [{**params, **self.tokens(**params)} for params in wanted]
        return {"a": a, "b": b, "scripts": scripts, "lists": lists}


def configs_table(configs: Mapping[str, Any], on: Collection[str]) -> Element:
    def cell(components: list[Component]) -> Element:
        lines = []
        for name, options in components:
            lines += [element("div", name), *(element("div", muted(each)) for each in options)]
        return element("div", *(lines or [muted("none")]), style="overflow-wrap:anywhere")

    shown = [at for at, name in enumerate(configs["names"]) if name in on]
    rows = []
    for title, cells in configs["stages"]:
        differs = any(cells[at] != cells[shown[0]] for at in shown)
        rows.append([title + " ≠" * differs, *(cell(cells[at]) for at in shown)])
    return table(rows, ["", *(configs["names"][at] for at in shown)])


def overlap_table(overlap: Mapping[str, Any], on: Collection[str]) -> list[Element]:
    names, common = overlap["names"], overlap["common"]

    def cell(a: int, b: int) -> str:
        count = f"{common[a][b]:,}"
        return count if a == b else f"{percent(common[a][b] / (common[a][a] or 1))} ({count})"

    shown = [at for at, name in enumerate(names) if name in on]
    rows = [[names[a], *(cell(a, b) for b in shown)] for a in shown]
    caption = muted("The share of each row's tokens that the column has too, matched by meaning.")
    return [caption, table(rows, ["", *(names[at] for at in shown)])]


def pair_tables(
    listing: Mapping[str, Any], scripts: Sequence[Any], page: Mapping[str, Any]
) -> list[Element]:
    """The open pair by script, and the open page of its tokens."""
    sides = {"a": f"only in {listing['a']}", "both": "in both", "b": f"only in {listing['b']}"}
    rows = [[script or "All scripts", *(f"{n:,}" for n in counts)] for script, counts in scripts]
    about = [listing["script"] or "All scripts", sides[listing["side"]], listing["query"]]
    chips = [chip(text, has_bytes=has_bytes) for text, has_bytes, *_ in page["tokens"]]
    return [
        table(rows, ["", *sides.values()]),
        element("b", ", ".join(filter(None, about))),
        chip_line(chips, page["total"] - listing["offset"]),
    ]
