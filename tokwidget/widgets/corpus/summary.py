"""What stands above a corpus view's charts: the notes, and a row of figures for each tokenizer."""

import math
from collections.abc import Callable, Hashable
from decimal import ROUND_HALF_UP, Decimal
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tokwidget.analysis.repairs import marks_repair
from tokwidget.analysis.stats import Stats, measurements
from tokwidget.analysis.stats.figures import Measurements
from tokwidget.corpus.sparse_counts import Counts
from tokwidget.findings import Finding
from tokwidget.tokenizer import internals
from tokwidget.widgets.badges import (
    TEMPLATE_DROPS,
    badge_among,
    badges,
    described,
    flag,
    flags_of_features,
)
from tokwidget.widgets.tables import Table
from tokwidget.wording import counted, percent

# Below this share, a loss is a few stray characters rather than a kind of text.
SLIGHT_LOSS = 0.001
# Below this one it changes no choice: any crawl has some control characters.
NEGLIGIBLE_LOSS = 0.0001
LEVEL = 0.95
_MOST_FLOORS = 2
_PARTS_REMARK = (
    "The three parts add up to all tokens. An answer's end-of-turn token and other syntax are "
    "the assistant's here; `overhead_tokens` in `stats.summary` adds them to the template's."
)


def share(value: float) -> str:
    """A tiny share keeps two digits: one in a million is not one in a thousand."""
    if 0 < value < SLIGHT_LOSS:
        return f"{np.format_float_positional(100 * value, 2, fractional=False, trim='-')}%"
    return percent(value)


def decimal(value: float) -> str:
    return f"{Decimal(value).quantize(Decimal('0.01' if value < 100 else 1), ROUND_HALF_UP):,}"


def figure(value: float, word: Callable[[float], str], *bounds: float) -> dict[str, Any]:
    """A cell. With `bounds` that are known, it says on hover where the true value lies."""
    cell = {"text": "–" if pd.isna(value) else word(value)}
    if bounds and not any(map(math.isnan, bounds)):
        cell["interval"] = "95% interval: {} to {}".format(*map(word, bounds))
    return cell


def label_of(label: Hashable) -> str:
    if isinstance(label, tuple):
        return " / ".join(map(label_of, label))
    return "(missing)" if label is None else str(label)


class SummaryColumn(NamedTuple):
    text: str
    meaning: str
    word: Callable[[float], str] = "{:,.0f}".format
    # What a click on a cell lists.
    lists: str | None = None
    # Left out of a narrow view.
    minor: bool = False


_COLUMNS = {
    "tokens": SummaryColumn("Tokens", "{tokens}"),
    "assistant": SummaryColumn(
        "Assistant", "The mask: what the model learns to write, end-of-turn included", share
    ),
    "content": SummaryColumn("Other content", "What the system, the user and the tools say", share),
    "overhead": SummaryColumn(
        "Template", "What the template adds outside the assistant's turns", share
    ),
    "failed": SummaryColumn(
        "Failed", "Conversations that the template refuses. They are in no other figure"
    ),
    "lost_rate": SummaryColumn(
        "Lost",
        "Non-whitespace characters that were dropped or became the unknown token",
        share,
        "loss",
    ),
    "fertility": SummaryColumn(
        "Fertility", "Tokens per word, which is a run of non-whitespace", decimal, "fertility"
    ),
    "chars_per_token": SummaryColumn("Chars/token", "Characters per token", decimal, minor=True),
    "fragment_rate": SummaryColumn(
        "Fragments", "Tokens that hold only a part of a character", share, minor=True
    ),
    "fitting": SummaryColumn(
        "95% fit", "The least length that 95% of the documents or more fit in{special}", minor=True
    ),
    "length_max": SummaryColumn("Longest", "The longest document{special}", lists="length"),
    "pieces": SummaryColumn(
        "Floor",
        "The pre-tokens: the text is split into these first, so no vocabulary gives fewer tokens",
        minor=True,
    ),
    "vocab_size": SummaryColumn(
        "Vocabulary", "Its entries: a larger one costs more embeddings", minor=True
    ),
}
_PARTS = ("assistant", "content", "overhead")
_OF_CHATS = ("tokens", *_PARTS, "failed", "lost_rate", "fitting", "length_max")


def summary_of(stats: Stats) -> dict[str, Any]:
    """The part of `Overview`, in `js/src/corpus/data.ts`, that is above the charts."""
    measured = measurements(stats)
    chats, names = measured.chats, list(measured.tokenizers)
    fitting = [_fitting_length(usage.lengths, 95) for usage in measured.pooled.values()]
    summary = stats.summary.assign(fitting=fitting)
    rows = dict(zip(names, summary.to_dict("records"), strict=True))
    flags = {name: list(map(described, _flags(measured, name, rows[name]))) for name in names}
    ties = [pair for pair in permutations(names, 2) if _is_tie(measured, *pair)]
    earned = badges({name: rows[name]["tokens"] for name in names}, flags, ties)
    tokenizers = [
        {
            "name": name,
            "flags": flags[name],
            "badge": (badge := badge_among(earned[name], names)) and badge._asdict(),
            "tokens": row["tokens"],
            "floor": row["pieces"],
            "fitting": row["fitting"],
            **({"chat": _chat_of(measured, name, row["tokens"])} if chats else {}),
        }
        for name, row in rows.items()
    ]
    special = ", special tokens included"
    if chats or not measured.add_special_tokens:
        special = "" if chats else ", without special tokens"
    noun, first = "conversation" if chats else "document", rows[names[0]]
    facts = [counted(len(measured.labels), "group")] * bool(measured.labels)
    if not chats:
        facts += [counted(first["words"], "word"), counted(first["characters"], "character")]
        facts += [f"{first['missing']:,} missing"] * bool(first["missing"])
    return {
        "documents": int(summary["documents"].max()),
        "title": counted(first["documents"] + first.get("failed", 0), noun),
        "noun": noun,
        "lengthCaption": f"Tokens per {noun}{special}",
        "facts": " · ".join(facts),
        "notes": [note for note in stats.notes if note not in measured.warnings],
        "warnings": list(measured.warnings),
        "remarks": [_PARTS_REMARK] if chats else _floor_remarks(measured, summary, stats.groups),
        "summary": _table(measured, tokenizers, rows, special),
        "tokenizers": tokenizers,
    }


def _table(
    measured: Measurements, tokenizers: list[dict[str, Any]], rows: dict[str, Any], special: str
) -> Table:
    chats = measured.chats
    keys = [key for key in _COLUMNS if key not in (*_PARTS, "failed")]
    if chats:
        keys = [key for key in _OF_CHATS if key != "failed" or chats.failed]
    tokens = "All that the template writes" if chats else "Without the tokens that a template adds"

    intervals = {name: measured.intervals(name, LEVEL) for name in rows}

    def heading(key: str) -> dict[str, Any]:
        text, meaning, _, _, minor = _COLUMNS[key]
        meaning = meaning.format(special=special, tokens=tokens)
        return {"key": key, "text": text, "meaning": meaning, "minor": minor}

    def cell(data: dict[str, Any], key: str) -> dict[str, Any]:
        name, column = data["name"], _COLUMNS[key]
        if key in _PARTS:
            chat = data["chat"]
            return figure(chat["split"][key] / data["tokens"] if chat["masked"] else np.nan, share)
        value = rows[name][key]
        bounds = intervals[name][key][1:, 0] if key in intervals[name] else ()
        made = figure(value, column.word, *bounds)
        if key == "tokens" and name != (first := tokenizers[0]["name"]):
            relative = _relative_tokens(*measured.relative_tokens(name, first), first)
            made |= {"interval": relative} if relative else {}
        if key == "lost_rate":
            made["isLoss"] = bool(value >= NEGLIGIBLE_LOSS)
        has_list = measured.pooled[name].lost.counts.any() if key == "lost_rate" else True
        return made | {"lists": column.lists if has_list else None}

    def row(data: dict[str, Any]) -> list[dict[str, Any]]:
        said = ", ".join(each["text"] for each in [*data["flags"], data["badge"]] if each)
        return [{"text": data["name"], "note": said}, *(cell(data, key) for key in keys)]

    return {"header": ["Tokenizer", *map(heading, keys)], "rows": list(map(row, tokenizers))}


def _relative_tokens(value: float, low: float, high: float, other: str) -> str | None:
    if np.isnan([low, high]).any():
        return None
    return f"{value:.3f} × the tokens of {other}. 95% interval: {low:.3f} to {high:.3f}"


def _is_tie(measured: Measurements, name: str, other: str) -> bool:
    """Whether the lead lies inside the paired interval. Too few documents give no interval."""
    value, _, high = measured.relative_tokens(name, other)
    return value < 1 <= high


def _fitting_length(lengths: Counts, percent: int) -> int:
    """The least length that this share of the documents fit in. A percentile can be less."""
    running = np.cumsum(lengths.counts)
    if not len(running):
        return 0
    return int(lengths.values[np.searchsorted(100 * running, percent * running[-1])])


def _flags(measured: Measurements, name: str, row: Any) -> list[Finding]:
    lost, breaks, flags = row["lost_rate"], row["newline_lost_rate"], []
    if lost >= SLIGHT_LOSS:
        flags.append(flag("lost", "lossy"))
    elif lost > 0:
        kind = "slight_loss" if lost >= NEGLIGIBLE_LOSS else "negligible_loss"
        flags.append(flag(kind, f"loses {share(lost)}"))
    if math.isnan(row["vocab_used"]):
        flags.append(flag("no_vocabulary", "no vocab"))
    if measured.chats and measured.chats.dropping[name]:
        flags.append(TEMPLATE_DROPS)
    if failed := row.get("failed"):
        flags.append(flag("refused", f"fails on {failed:,}"))
    if breaks >= NEGLIGIBLE_LOSS:
        flags.append(flag("line_breaks", "loses line breaks"))
    elif breaks > 0:
        flags.append(flag("negligible_loss", f"loses {share(breaks)} of line breaks"))
    return flags + flags_of_features(measured.tokenizers[name], measured.features[name])


def _chat_of(measured: Measurements, name: str, tokens: int) -> dict[str, Any]:
    """`ChatData`, in `js/src/corpus/data.ts`."""
    assert measured.chats
    size = {key: int(value[0]) for key, value in measured.chats.sizes(name, pooled=True).items()}
    overhead = size["overhead"] - size["both"]
    content = tokens - size["assistant"] - overhead
    starts, ends, depths = measured.chats.answers[name]
    edges, places = np.unique(np.concatenate([starts.values, ends.values]), return_inverse=True)
    return {
        "split": {"assistant": size["assistant"], "content": content, "overhead": overhead},
        "masked": size["masked"],
        "depths": depths.values.tolist(),
        "conversations": depths.counts.tolist(),
        "edges": edges.tolist(),
        "steps": np.bincount(places, np.append(-starts.counts, ends.counts)).astype(int).tolist(),
    }


def _floor_remarks(
    measured: Measurements, summary: pd.DataFrame, groups: pd.DataFrame
) -> list[str]:
    """On tokenizers that have more pre-tokens than another has tokens, where that is worst."""
    names = list(measured.tokenizers)

    def matrix(column: str) -> np.ndarray:
        """The whole corpus, then each group, against the tokenizers."""
        both = np.concatenate([summary[column].to_numpy(float), groups[column].to_numpy(float)])
        return both.reshape(-1, len(names))

    pre_tokens, words = matrix("pieces").astype(int), matrix("words")
    # A tokenizer that loses text is cheap for the wrong reason.
    is_fair = matrix("lost_rate") < SLIGHT_LOSS
    is_fair &= ~(matrix("newline_lost_rate") >= NEGLIGIBLE_LOSS)
    tokens = np.where(is_fair, matrix("tokens"), np.inf)
    excess = pre_tokens / np.maximum(tokens.min(axis=1, keepdims=True), 1)

    def remark(number: int) -> str:
        at, tok = int(excess[:, number].argmax()), measured.tokenizers[names[number]]
        other, group = tokens[at].argmin(), at - 1 if at else None
        where = "" if group is None else f" of {label_of(measured.labels[group])}"
        text = (
            f"{names[number]} splits the {counted(int(words[at, number]), 'word')}{where} into "
            f"{pre_tokens[at, number]:,} pre-tokens, and no token spans two. That is its floor: no "
            f"vocabulary could bring it down to the {counted(int(tokens[at, other]), 'token')} of "
            f"{names[other]}."
        )
        costliest = measured.worst.by_measure(number, "fertility", group)
        if not (repair := marks_repair(tok, costliest[0].text) if costliest else None):
            return text
        text += " Allowing marks in its words lowers the floor."
        return str(Finding("floor", "remark", text, repair.call()).about(internals(tok).source))

    highest = excess.max(axis=0)
    order = np.argsort(-highest, kind="stable")[:_MOST_FLOORS].tolist()
    return [remark(number) for number in order if highest[number] > 1]
