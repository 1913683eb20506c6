"""Answers the requests of a comparison's three tabs, alone or inside another view."""

import json
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

from tokwidget.widgets.chips import chip, chip_line
from tokwidget.widgets.compare.configs import Component, side_by_side
from tokwidget.widgets.compare.overlap import SIDES, VocabularyPair, overlap_matrix
from tokwidget.widgets.markup import Element, element
from tokwidget.widgets.tables import Cell, Table, static_block
from tokwidget.widgets.text.requests import TextRequests
from tokwidget.widgets.view import Handlers
from tokwidget.wording import percent

_PAGE = 200
# A saved page holds this much of the list that is open, and a page of each other.
_SAVED_TOKENS = 20_000
_CAPTION = "The share of each row's tokens that the column has too, matched by meaning."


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
        cells = [
            [_overlap_cell(common, a, b) for b in range(len(row))] for a, row in enumerate(common)
        ]
        return {"names": list(self.tokenizers), "cells": cells, "caption": _CAPTION}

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
        """The data from which `js/src/compare/view.ts` answers without a kernel."""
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
            return [static_block(_configs_table(self._configs, on))]
        if tab != "Overlap":
            return super().static(traits)
        parts: list[Table | Element] = [_overlap_table(self.overlap(), on)]
        if listing and {listing["a"], listing["b"]} <= on:
            scripts = self.scripts(listing["a"], listing["b"])
            parts += _pair_tables(listing, scripts, self.tokens(**listing))
        return list(map(static_block, parts))

    def _held_pair(self, listing: Mapping[str, Any], roomy: bool) -> dict[str, Any]:
        a, b = listing["a"], listing["b"]
        scripts = self.scripts(a, b)
        wanted = [{**listing, "count": _PAGE}]
        if listing["query"]:
            # The search can then be cleared.
            wanted.append({**listing, "query": "", "offset": 0, "count": _PAGE})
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


def _overlap_cell(common: list[list[int]], a: int, b: int) -> dict[str, Any]:
    count = common[a][b]
    if a == b:
        return {"text": f"{count:,}", "count": count, "style": "muted"}
    share = count / (common[a][a] or 1)
    return {"text": percent(share), "note": f"{count:,}", "count": count, "share": share}


def _configs_table(configs: Mapping[str, Any], on: Collection[str]) -> Table:
    def cell(components: list[Component]) -> Cell:
        lines: list[Cell] = []
        for name, options in components:
            lines.append([name])
            lines.extend([{"text": option, "style": "muted"}] for option in options)
        return lines or {"text": "none", "style": "muted"}

    shown = [at for at, name in enumerate(configs["names"]) if name in on]
    rows = []
    for title, cells in configs["stages"]:
        differs = any(cells[at] != cells[shown[0]] for at in shown)
        rows.append([title + " ≠" * differs, *(cell(cells[at]) for at in shown)])
    return {"rows": rows, "header": ["", *(configs["names"][at] for at in shown)]}


def _overlap_table(overlap: Mapping[str, Any], on: Collection[str]) -> Table:
    names, cells = overlap["names"], overlap["cells"]
    shown = [at for at, name in enumerate(names) if name in on]
    return {
        "rows": [[names[a], *(cells[a][b] for b in shown)] for a in shown],
        "header": ["", *(names[at] for at in shown)],
        "caption": overlap["caption"],
    }


def _pair_tables(
    listing: Mapping[str, Any], scripts: Sequence[Any], page: Mapping[str, Any]
) -> list[Table | Element]:
    """The open pair by script, and the open page of its tokens."""
    sides = {"a": f"only in {listing['a']}", "both": "in both", "b": f"only in {listing['b']}"}
    rows = [[script or "All scripts", *(f"{n:,}" for n in counts)] for script, counts in scripts]
    about = [listing["script"] or "All scripts", sides[listing["side"]], listing["query"]]
    chips = [chip(text, has_bytes=has_bytes) for text, has_bytes, *_ in page["tokens"]]
    return [
        {"rows": rows, "header": ["", *sides.values()]},
        element("b", ", ".join(filter(None, about))),
        chip_line(chips, page["total"] - listing["offset"]),
    ]
