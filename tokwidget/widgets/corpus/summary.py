"""The summary of a `Stats` in words and cells, which the page and the static copy both show."""

import math
from collections.abc import Callable, Hashable
from decimal import ROUND_HALF_UP, Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tokwidget.analysis.repairs import marks_repair
from tokwidget.analysis.stats import Stats, measurements
from tokwidget.analysis.stats.figures import Measurements
from tokwidget.analysis.stats.fitting_length_and_floors import (
    SLIGHT_LOSS,
    Floor,
    fitting_length,
    floors,
)
from tokwidget.findings import Finding
from tokwidget.widgets.badges import (
    TEMPLATE_DROPS,
    badge_among,
    badges,
    described,
    flag,
    flags_of_features,
)
from tokwidget.wording import counted

_MOST_REMARKS = 2


def share(value: float) -> str:
    """Never rounds a part to none or to all. `share` in `js/src/corpus/parts.ts` is its twin."""
    if 0 < value < SLIGHT_LOSS:
        return f"{np.format_float_positional(100 * value, 2, fractional=False, trim='-')}%"
    return ">99.9%" if 0.999 < value < 1 else f"{float(_rounded(100 * value, 1)):g}%"


def decimal(value: float) -> str:
    return f"{_rounded(value, 2 if value < 100 else 0):,}"


def _rounded(value: float, digits: int) -> Decimal:
    """As the page rounds: a half goes up."""
    return Decimal(value).quantize(Decimal(10) ** -digits, ROUND_HALF_UP)


def label_of(label: Hashable) -> str:
    if isinstance(label, tuple):
        return " / ".join(map(label_of, label))
    return "(missing)" if label is None else str(label)


class SummaryColumn(NamedTuple):
    key: str
    label: str
    meaning: str
    format: Callable[[float], str] = "{:,.0f}".format
    # What a click on a cell lists.
    lists: str | None = None
    # Left out of a narrow view.
    minor: bool = False


_RATIO = "{:,.2f}".format
_COLUMNS = [
    SummaryColumn("tokens", "Tokens", "Without the tokens that a template adds"),
    SummaryColumn(
        "lost_rate",
        "Lost",
        "Non-whitespace characters that were dropped or became the unknown token",
        share,
        "loss",
    ),
    SummaryColumn(
        "fertility", "Per word", "Fertility: tokens per run of non-whitespace", _RATIO, "fertility"
    ),
    SummaryColumn("chars_per_token", "Chars/token", "Characters per token", _RATIO, minor=True),
    SummaryColumn(
        "fragment_rate",
        "Fragments",
        "Tokens that hold only a part of a character",
        share,
        minor=True,
    ),
    SummaryColumn(
        "fitting",
        "95% fit",
        "The least length that 95% of the documents or more fit in{special}",
        minor=True,
    ),
    SummaryColumn("length_max", "Longest", "The longest document{special}", lists="length"),
    SummaryColumn(
        "pieces",
        "Floor",
        "The pre-tokens: the text is split into these first, so no vocabulary gives fewer tokens",
        minor=True,
    ),
    SummaryColumn(
        "vocab_size", "Vocabulary", "Its entries: a larger one costs more embeddings", minor=True
    ),
]


def summary_of(stats: Stats) -> dict[str, Any]:
    """The part of `Overview`, in `js/src/corpus/data.ts`, that is above the charts."""
    measured = measurements(stats)
    fitting = [fitting_length(usage.lengths, 95) for usage in measured.pooled.values()]
    summary = stats.summary.assign(fitting=fitting)
    sizes = summary.iloc[0]
    flags = {
        name: list(map(described, _flags(measured, name, summary.loc[name])))
        for name in measured.tokenizers
    }
    earned = badges(dict(summary["tokens"]), flags)
    special = (
        ", special tokens included" if measured.add_special_tokens else ", without special tokens"
    )
    noun = "conversation" if measured.chats else "document"
    special = "" if measured.chats else special
    highest_floors = floors(summary, stats.groups)[:_MOST_REMARKS]
    facts = [
        counted(len(measured.labels), "group") if measured.labels else "",
        counted(int(sizes["words"]), "word"),
        counted(int(sizes["characters"]), "character"),
        f"{int(sizes['missing']):,} missing" if sizes["missing"] else "",
    ]
    return {
        "documents": int(sizes["documents"]),
        "title": counted(int(sizes["documents"]), "document"),
        "noun": noun,
        "lengthCaption": f"Tokens per {noun}{special}",
        "facts": " · ".join(filter(None, facts)),
        "notes": [note for note in stats.notes if note not in measured.warnings],
        "warnings": list(measured.warnings),
        "remarks": [_floor_remark(measured, floor) for floor in highest_floors],
        "columns": [
            {key: value for key, value in column._asdict().items() if key != "format"}
            | {"meaning": column.meaning.format(special=special)}
            for column in _COLUMNS
        ],
        "tokenizers": [
            {
                "name": name,
                "flags": flags[name],
                "badge": (badge := badge_among(earned[name], flags)) and badge._asdict(),
                "cells": {
                    column.key: "–" if pd.isna(row[column.key]) else column.format(row[column.key])
                    for column in _COLUMNS
                },
                "tokens": int(row["tokens"]),
                "floor": int(row["pieces"]),
                "fitting": int(row["fitting"]),
            }
            for name, (_, row) in zip(flags, summary.iterrows(), strict=True)
        ],
    }


def _floor_remark(measured: Measurements, floor: Floor) -> str:
    number = list(measured.tokenizers).index(floor.name)
    costliest = measured.worst.by_measure(number, "fertility", floor.group)
    repair = costliest and marks_repair(measured.tokenizers[floor.name], costliest[0].text)
    advice = f" Allowing marks in its words lowers the floor: `{repair.call()}`" if repair else ""
    where = "" if floor.group is None else f" of {label_of(measured.labels[floor.group])}"
    return (
        f"{floor.name} splits the {counted(floor.words, 'word')}{where} into {floor.pre_tokens:,} "
        "pre-tokens, and no token spans two. That is its floor: no vocabulary could bring it "
        f"down to the {counted(floor.tokens, 'token')} of {floor.other}.{advice}"
    )


def _flags(measured: Measurements, name: str, row: Any) -> list[Finding]:
    lost, flags = row["lost_rate"], []
    if lost >= SLIGHT_LOSS:
        flags.append(flag("lost", "lossy"))
    elif lost > 0:
        flags.append(flag("slight_loss", f"loses {share(lost)}"))
    if math.isnan(row["vocab_used"]):
        flags.append(flag("no_vocabulary", "no vocab"))
    if measured.chats and measured.chats.dropping[name]:
        flags.append(TEMPLATE_DROPS)
    if failed := int(row.get("failed", 0)):
        flags.append(flag("refused", f"fails on {failed:,}"))
    if row["newline_lost_rate"] > 0:
        flags.append(flag("line_breaks", "loses line breaks"))
    return flags + flags_of_features(measured.tokenizers[name], measured.features[name])
