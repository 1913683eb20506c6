"""The tables of a corpus view's tabs: groups, cuts at a limit, tokens and lost characters."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokwidget.analysis.stats import Stats, measurements
from tokwidget.analysis.stats.figures import Measurements
from tokwidget.tokenizer import internals
from tokwidget.widgets.corpus.summary import (
    LEVEL,
    NEGLIGIBLE_LOSS,
    decimal,
    figure,
    label_of,
    share,
)
from tokwidget.widgets.tables import Table

DRAWN_GROUPS = 256
_STATIC_GROUPS = 50
_BARS = 12
# In an order, the column of the labels.
_LABELS = -1

Data = Mapping[str, Any]


class HeatMeasure(NamedTuple):
    label: str
    title: str
    word: Callable[[float], str]
    # What a click on a cell lists.
    lists: str


_MEASURES = {
    "premium": HeatMeasure("Premium", "Tokens relative to {reference}", decimal, "length"),
    "fertility": HeatMeasure("Fertility", "Tokens per word", decimal, "fertility"),
    "lost_rate": HeatMeasure("Loss", "Characters dropped or unknown", share, "loss"),
    "floor": HeatMeasure(
        "Floor", "Pre-tokens per word: no vocabulary can give fewer tokens", decimal, "fertility"
    ),
}
_CUTS = {
    "cut_rate": "{noun}s cut",
    "cut_token_rate": "Tokens cut",
    "assistant_cut_rate": "Assistant tokens cut",
    "no_assistant_rate": "Left with no answer",
}


def groups_of(stats: Stats) -> dict[str, Any] | None:
    """`Groups`, in `js/src/corpus/data.ts`."""
    measured = measurements(stats)
    if not measured.labels:
        return None
    labels, names = list(map(label_of, measured.labels)), list(measured.tokenizers)
    frame = stats.groups.assign(floor=stats.groups["pieces"] / stats.groups["words"])
    frame = frame.replace(np.inf, np.nan)
    values = {key: frame[key].to_numpy(float).reshape(len(labels), -1) for key in _MEASURES}
    ranks = np.argsort(sorted(range(len(labels)), key=lambda group: _natural(labels[group])))
    reference = None if measured.reference is None else labels[measured.reference]
    intervals = [measured.intervals(name, LEVEL) for name in names]

    def column(key: str, number: int, groups: NDArray[np.intp]) -> list[dict[str, Any]]:
        (*_, word, lists), size = _MEASURES[key], measured.sizes[names[number]]
        bounds = intervals[number][key][1:, 1 + groups] if key in intervals[number] else ()
        # Each template writes its own words, so conversations are not ranked by those.
        has_worst = {"loss": size["lossy"], "fertility": size["words"] * (not measured.chats)}
        own = values[key][groups, number], values["lost_rate"][groups, number], *bounds
        cells = []
        for group, (value, lost, *interval) in zip(groups, np.transpose(own).tolist(), strict=True):
            cell = figure(value, word, *interval)
            cell["value"] = None if math.isnan(value) else float(f"{value:.6g}")
            if lists in has_worst and not has_worst[lists][group]:
                cell["lists"] = "length"
            if lost >= NEGLIGIBLE_LOSS:
                cell["isLoss"] = True
            if lost > 0 and key != "lost_rate":
                cell["note"] = f"{share(lost)} lost"
            cells.append(cell)
        return cells

    def table(key: str) -> dict[str, Any]:
        groups = _drawn_in_any_order(np.column_stack([ranks, values[key]]))
        cells = [column(key, number, groups) for number in range(len(names))]
        return {
            "key": key,
            "label": _MEASURES[key].label,
            "lists": _MEASURES[key].lists,
            "numbers": groups.tolist(),
            "ranks": ranks[groups].tolist(),
            "title": _MEASURES[key].title.format(reference=reference),
            "header": ["Group", *names],
            "rows": [[labels[group], *row] for group, *row in zip(groups, *cells, strict=True)],
        }

    # Costs mean little where most of the text is lost.
    usual = "lost_rate" if (values["lost_rate"] > 0.5).mean() > 0.5 else "premium"
    if usual == "premium" and np.isfinite(values["premium"]).any(axis=1).sum() < 2:
        usual = "fertility"
    return {
        "total": len(labels),
        "drawn": DRAWN_GROUPS,
        "measures": [table(key) for key in _MEASURES if key != "premium" or reference is not None],
        "usual": usual,
    }


def _drawn_in_any_order(columns: NDArray[np.float64]) -> NDArray[np.intp]:
    """The rows that come first as they stand, or sorted by any column in either direction."""
    firsts = [np.argsort(sign * columns, 0, "stable")[:DRAWN_GROUPS].ravel() for sign in (1, -1)]
    return np.unique(np.concatenate([np.arange(len(columns))[:DRAWN_GROUPS], *firsts]))


def heatmap_table(groups: Data, chosen: str | None, order: Sequence[Any] | None) -> Table:
    """The first rows of a measure, in the order of `ordered` in `js/src/corpus/heatmap.ts`."""
    measures = {measure["key"]: measure for measure in groups["measures"]}
    table = measures.get(chosen) or measures[groups["usual"]]
    rows = table["rows"]
    if order:
        column, descending = order
        keys = table["ranks"] if column == _LABELS else [row[column + 1]["value"] for row in rows]
        places = np.argsort(np.array(keys, float) * (-1 if descending else 1), kind="stable")
        rows = [rows[place] for place in places]
    part = f", in the first {_STATIC_GROUPS} of {groups['total']:,} groups"
    title = table["title"] + part * (groups["total"] > _STATIC_GROUPS)
    return {"title": title, "header": table["header"], "rows": rows[:_STATIC_GROUPS]}


def _natural(label: str) -> str:
    """Sorts "é" by "e", and "run 9" before "run 10"."""
    folded = unicodedata.normalize("NFKD", label).casefold()
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), folded)


def cuts_table(measured: Measurements, overview: Data, limit: int) -> Table:
    """The page follows a dragged limit by itself, as it must without a kernel."""
    cuts = {name: measured.cut(name, limit) for name in measured.tokenizers}
    keys = [key for key in _CUTS if key in next(iter(cuts.values()))]

    def cell(part: int, whole: int) -> str:
        return f"{share(part / whole)} ({part:,})" if whole else "–"

    noun = overview["noun"].capitalize()
    return {
        "title": f"Cut at {limit:,} tokens. {overview['lengthCaption']}",
        "header": ["Tokenizer", *(_CUTS[key].format(noun=noun) for key in keys)],
        "rows": [[name, *(cell(*cut[key]) for key in keys)] for name, cut in cuts.items()],
    }


class TokenTables:
    """`Bars`, in `js/src/corpus/data.ts`: the commonest tokens, and those typical of each group."""

    def __init__(self, measured: Measurements) -> None:
        self._measured = measured
        # By tokenizer, then by group or None for the whole corpus.
        self._tokens: dict[str, dict[int | None, list[Any]]] = {
            name: {None: list(measured.commonest(name, _BARS).itertuples())}
            for name in measured.tokenizers
        }
        self._has_groups = False

    def table(self, group: int | None) -> Table:
        title, none = "The commonest tokens", "No tokens"
        if group is not None:
            label = label_of(self._measured.labels[group])
            title = f"The tokens that most mark {label} against the rest"
            none = "No token is commoner here"
        rows: list[tuple[str, Any]] = [(name, self.bars(name, group)) for name in self._tokens]
        return {"title": title, "rows": [[name, bars, "" if bars else none] for name, bars in rows]}

    def bars(self, name: str, group: int | None) -> list[dict[str, Any]]:
        measured = self._measured
        if group is not None and not self._has_groups:
            self._has_groups = True
            for each, by_group in self._tokens.items():
                for token in measured.typical(each, None, _BARS).itertuples():
                    by_group.setdefault(token.number, []).append(token)  # type: ignore[arg-type]
        tokens, total = self._tokens[name].get(group, []), measured.sizes[name]["tokens"].sum()
        fragments = internals(measured.tokenizers[name]).vocabulary.fragments

        def bar(token: Any) -> dict[str, Any]:
            if group is None:
                width = token.count / tokens[0].count
                hint = f"{share(token.count / total)} of the tokens"
            else:
                width, rates = token.z / tokens[0].z, map(share, (token.rate, token.other_rate))
                hint = "{} of this group's tokens, {} of the rest".format(*rates)
                hint += f". z = {token.z:.1f}"
            detail = f"id {token.id}" if token.id >= 0 else "no id"
            made = _bar(token.Index, token.text, token.count, width, hint, detail)
            return made | {"hasBytes": bool(token.id >= 0 and fragments[token.id])}

        return list(map(bar, tokens))


def losses_table(measured: Measurements, tokenizers: Sequence[Data]) -> Table:
    """`Bars` too."""

    def row(data: Data) -> list[Any]:
        lost = measured.pooled[data["name"]].lost
        order = np.argsort(-lost.counts, kind="stable")[:_BARS]
        bars = [
            _bar(
                value,
                chr(value >> 1),
                count,
                count / lost.counts.max(),
                f"{share(count / lost.counts.sum())} of the lost characters",
                f"U+{value >> 1:04X} {'unknown' if value & 1 else 'dropped'}",
            )
            for value, count in zip(lost.values[order].tolist(), lost.counts[order], strict=True)
        ]
        return [data["name"], bars, _loss_note(data["flags"], bool(bars))]

    return {"title": "The commonest lost characters", "rows": list(map(row, tokenizers))}


def _bar(key: int, text: str, count: int, width: float, hint: str, detail: str) -> dict[str, Any]:
    return {
        "key": int(key),
        "text": text,
        "hasBytes": False,
        "count": int(count),
        "note": f"{count:,}",
        "width": round(float(width), 3),
        "hint": hint,
        "detail": detail,
    }


def _loss_note(flags: Sequence[Data], has_bars: bool) -> str:
    """What the bars of lost characters leave unsaid."""
    if untold := [flag["meaning"] for flag in flags if flag["kind"] == "no_vocabulary"]:
        return f"{untold[0]}."
    if has_bars:
        return ""
    others = ", ".join(flag["text"] for flag in flags)
    return f"No visible character is lost, but it {others}." if others else "Nothing lost"
