"""The view of corpus statistics."""

import functools
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import traitlets

from tokwidget.analysis.repairs import find_repair, without_new_loss
from tokwidget.analysis.stats import Stats, measurements
from tokwidget.analysis.stats.kept_documents import length_bin_ends
from tokwidget.corpus.reading import FILE_OPTIONS
from tokwidget.display import note_use
from tokwidget.findings import runnable, with_source
from tokwidget.notices import warn
from tokwidget.tokenizer import internals
from tokwidget.widgets import markup, tables
from tokwidget.widgets.corpus import charts
from tokwidget.widgets.corpus.lists import CorpusListing, DocumentLists
from tokwidget.widgets.corpus.saved_lists import SavedLists
from tokwidget.widgets.corpus.summary import summary_of
from tokwidget.widgets.view import Handlers, View, bundle
from tokwidget.wording import counted, literal

# A repair is tried on this many passages, those of the commonest lost characters.
_REPAIRED_PASSAGES = 100
# The typical tokens of a group with fewer documents would tell what those say.
_ANONYMOUS = 10
_HOLDS_SCREEN = (
    "It has every figure, and only the documents that were on screen: "
    "to_html(documents=True) adds one behind each figure."
)
_HOLDS_FIRSTS = "It has every figure, and the first document behind each."

State = Mapping[str, Any]


class CorpusView(View):
    """The result of `tw.stats`: cost beside loss, groups, lengths and the commonest tokens.

    A click on a figure, a cell or a bar lists its worst documents, and a click on one of those
    compares the tokenizers on it.
    """

    _esm = bundle("corpus")
    # `CorpusState`, in js/src/corpus/data.ts, says what these are.
    _chart = traitlets.Unicode().tag(sync=True)
    _measure = traitlets.Unicode().tag(sync=True)
    _order = traitlets.Any(None, allow_none=True).tag(sync=True)
    _heatmap_top = traitlets.Int().tag(sync=True)
    _limit = traitlets.Int(None, allow_none=True).tag(sync=True)
    _typical_of = traitlets.Int(None, allow_none=True).tag(sync=True)
    _listing = traitlets.Any(None, allow_none=True).tag(sync=True)
    _place = traitlets.Int(None, allow_none=True).tag(sync=True)
    _comparison = traitlets.Dict().tag(sync=True)

    def __init__(self, stats: Stats) -> None:
        if not isinstance(stats, Stats):
            kind = type(stats).__name__
            raise TypeError(f"CorpusView shows the result of tw.stats, not a value of type {kind}.")
        self._data = CorpusData(stats)
        self._stats = weakref.ref(stats)
        super().__init__(self._data.handlers)
        self.observe(self._note_use, self._state_names())

    @property
    def selected(self) -> Any:
        """The open list's rows of `stats.documents`, worst first. Empty while no list is open.

        It has all the documents behind the figure, and not only those in sight. For a token or a
        lost character it has those that `tw.stats` kept, and warns of that.
        """
        self._require_open()
        return self._data.selected(self._state())

    def _note_use(self, _change: object = None) -> None:
        if (stats := self._stats()) is not None:
            note_use(stats, self)

    def _ipython_display_(self, **kwargs: object) -> None:
        self._note_use()
        super()._ipython_display_(**kwargs)

    def _snapshot(self, roomy: bool) -> dict[str, Any]:
        return self._data.snapshot(self._state(), roomy)

    def _report(self) -> dict[str, Any]:
        return self._data.snapshot(self._state(), roomy=True, documents=True)

    def _static(self) -> markup.Element:
        return self._data.static(self._state())

    def _release(self) -> None:
        del self._data


def stats_view(stats: Stats) -> CorpusView:
    """How a `Stats` displays. Nobody else holds this view, so it closes with its output."""
    view = CorpusView(stats)
    view.set_trait("_is_disposable", True)
    return view


class CorpusData:
    """What `js/src/corpus` draws, alone or inside the Explorer.

    A `state` has the traits of `CorpusView`; one that is missing has its default.
    """

    def __init__(self, stats: Stats) -> None:
        self.measured = measured = measurements(stats)
        self._lists = DocumentLists(measured)
        self.comparison, self._tokens = self._lists.comparison, self._lists.tokens.table
        self.overview = overview = summary_of(stats)
        for tokenizer in overview["tokenizers"]:
            lengths = measured.pooled[tokenizer["name"]].lengths
            tokenizer |= {"lengths": lengths.values.tolist(), "documents": lengths.counts.tolist()}
        overview |= {
            "groups": charts.groups_of(stats),
            "commonest": self._tokens(None),
            "losses": charts.losses_table(measured, overview["tokenizers"]),
            "binEnds": length_bin_ends(),
            "usualLimit": _usual_limit(overview["tokenizers"]),
        }

    @property
    def handlers(self) -> Handlers:
        return {
            **self.comparison.handlers,
            "corpus.overview": lambda: self.overview,
            "corpus.typical": self._tokens,
            "corpus.list": lambda **listing: self._lists.list_of(CorpusListing(**listing)),
            "corpus.document": self._document,
            "corpus.repairs": lambda: self._repairs,
        }

    def _document(self, place: int, **params: Any) -> dict[str, Any]:
        listing = CorpusListing(**params)
        return self._lists.opened(listing, self._lists.examples(listing)[place])

    def selected(self, state: State) -> Any:
        """The open list's rows of `stats.documents`."""
        rows, listing = self.measured.document_rows, _listing_of(state)
        if listing is None:
            return rows.listed(0, "token", None, kept=[])
        kept = [example.row for example in self._lists.examples(listing)]
        if not listing.is_counted:
            what = "have a token" if listing.kind == "token" else "lose a character"
            warn(
                f"`selected` has only the {counted(len(kept), 'document')} that `tw.stats` kept "
                f"for this list. It does not note all that {what}.",
                stacklevel=3,
            )
        return rows.listed(*listing[:3], limit=self._limit(state), kept=kept)

    @functools.cached_property
    def _repairs(self) -> list[dict[str, str]]:
        """Why each tokenizer that loses text does so, and the call that ends the loss."""
        measured, repairs = self.measured, []
        given = {name: getattr(measured.options, name) for name in ("column", *FILE_OPTIONS)}
        reading = "".join(f", {k}={literal(v)}" for k, v in given.items() if v is not None)
        for number, (name, tok) in enumerate(measured.tokenizers.items()):
            lost, examples = measured.pooled[name].lost, measured.loss_examples[number].by_value
            values = lost.values[np.argsort(-lost.counts, kind="stable")].tolist()
            passages = dict.fromkeys(examples[value].text for value in values if value in examples)
            text = " ".join(list(passages)[:_REPAIRED_PASSAGES])
            repair = find_repair(tok, text) if text else None
            if repair := repair and without_new_loss(repair, tok, text):
                # `tw.extend` reads no conversations.
                characters = literal("".join(dict.fromkeys(chr(value >> 1) for value in values)))
                call = repair.call(f"list({characters})" if measured.chats else f"corpus{reading}")
                code = runnable(with_source(call, internals(tok).source))
                repairs.append({"cause": f"{name}: {repair.cause}. To repair it:", "code": code})
        return repairs

    def snapshot(self, state: State, roomy: bool, documents: bool = False) -> dict[str, Any]:
        """What `js/src/corpus/answers.ts` answers from."""
        groups, chosen = self.overview["groups"], state.get("_typical_of")
        typical = [] if chosen is None else [chosen]
        if roomy and groups:
            sizes = next(iter(self.measured.sizes.values()))["documents"]
            drawn = range(min(groups["total"], charts.DRAWN_GROUPS))
            typical += [group for group in drawn if documents or sizes[group] >= _ANONYMOUS]
        saved = SavedLists(self._lists, roomy)
        if listing := _listing_of(state):
            compared = state.get("_comparison", {})
            saved.add_screen(listing, self._limit(state), state.get("_place"), compared)
        if documents:
            saved.add_firsts(self._listings(typical))
        held = {
            "overview": self.overview,
            "typical": {str(group): self._tokens(group) for group in typical},
            **saved.held(),
            "documents": len(saved.rows),
            "holds": _HOLDS_FIRSTS if documents else _HOLDS_SCREEN,
        }
        return held | {"repairs": self._repairs} if roomy or self._tab(state) == "Lost" else held

    def _tab(self, state: State) -> str:
        return state.get("_chart") or ("Groups" if self.overview["groups"] else "Lengths")

    def _limit(self, state: State) -> int:
        return state.get("_limit") or self.overview["usualLimit"]

    def _listings(self, typical: list[int]) -> Iterator[CorpusListing]:
        """Every list that a click can open, in any tab and measure."""
        overview, groups = self.overview, self.overview["groups"]
        for at, data in enumerate(overview["tokenizers"]):
            kinds = [cell.get("lists") for cell in overview["summary"]["rows"][at]]
            kinds += ["unanswered"] * ("chat" in data)
            yield from (CorpusListing(at, kind, None) for kind in kinds if kind)
            bins = np.unique(np.searchsorted(overview["binEnds"], data["lengths"]))
            yield from (CorpusListing(at, "bin", key) for key in bins.tolist())
            for bar in overview["losses"]["rows"][at][1]:
                yield CorpusListing(at, "character", bar["key"])
            for group in [None, *typical]:
                bars = self._lists.tokens.bars(data["name"], group)
                yield from (CorpusListing(at, "token", bar["key"], group) for bar in bars)
            for measure in groups["measures"] if groups else ():
                for group, row in zip(measure["numbers"], measure["rows"], strict=True):
                    yield CorpusListing(at, row[at + 1].get("lists", measure["lists"]), group)

    def static(self, state: State) -> markup.Element:
        overview, limit, listing = self.overview, self._limit(state), _listing_of(state)
        compared = listing and state.get("_comparison")
        return tables.static_card(
            overview["title"],
            overview["facts"],
            *overview["notes"],
            *map(tables.warning, overview["warnings"]),
            overview["summary"],
            self._chart(state) if overview["documents"] else None,
            listing and self._lists.table(listing, limit),
            *(self.comparison.static({**compared, "_limit": limit}) if compared else ()),
            *overview["remarks"],
        )

    def _chart(self, state: State) -> tables.Table:
        overview, group = self.overview, state.get("_typical_of")
        match self._tab(state):
            case "Groups":
                order = state.get("_order")
                return charts.heatmap_table(overview["groups"], state.get("_measure"), order)
            case "Lengths":
                return charts.cuts_table(self.measured, overview, self._limit(state))
            case "Tokens":
                return self._tokens(group)
        return overview["losses"]


def _listing_of(state: State) -> CorpusListing | None:
    return CorpusListing(**state["_listing"]) if state.get("_listing") else None


def _usual_limit(tokenizers: list[dict[str, Any]]) -> int:
    """The power of two that 95% of the documents fit in, for the tokenizer that needs least."""
    typical = min(filter(None, (tokenizer["fitting"] for tokenizer in tokenizers)), default=1)
    return 1 << (typical - 1).bit_length()
