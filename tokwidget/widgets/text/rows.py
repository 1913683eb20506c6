"""A window of a tokenized text, as the page draws it. The page's side is `js/src/text/rows.ts`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tokwidget.analysis.text_features import features_of
from tokwidget.chat import Chat, layout_of
from tokwidget.findings import Finding
from tokwidget.pipeline.output.results import Fate
from tokwidget.tokenizer import internals
from tokwidget.tokenizer.encoding import labels_of
from tokwidget.tokenizer.internal import choose_truncation
from tokwidget.widgets.badges import TEMPLATE_DROPS, described, flag, flags_of_features
from tokwidget.widgets.chips import PLAIN, TINTS, chip, chip_line, token_chip
from tokwidget.widgets.explain.stage_table import findings_list
from tokwidget.widgets.markup import MUTED, Element, element, muted, sentence
from tokwidget.widgets.text.tokenized import Span, TokenizedText
from tokwidget.wording import counted, stage_label

_STATIC_TOKENS = 200
_PART_STYLES = {
    "assistant": f"{TINTS[2]}border-bottom:2px solid rgb(50,160,110);",
    "other content": TINTS[0],
    "template": PLAIN,
}
_CUT = "opacity:0.55;text-decoration:line-through;"
# The page finds where a limit cuts a chat from the positions of tokens this far apart.
_POSITION_STEP = 8


def row_of(tokenized: TokenizedText, window: Span) -> dict[str, Any]:
    encoding, spans = tokenized.encoding, tokenized.spans
    start, end = window
    shown = _tokens_in(spans, start, end, len(tokenized.text))
    texts, kinds = labels_of(encoding, shown)
    offsets = enumerate(zip(encoding.offsets[shown], spans[shown], strict=True))
    overhead = tokenized.overhead
    return {
        "counts": tokenized.counts._asdict(),
        "flags": list(map(described, flags_of_text(tokenized))),
        "given": tokenized.is_given,
        "start": start,
        "text": tokenized.text[start:end],
        "fates": (tokenized.fates[start:end] + ord("0")).tobytes().decode(),
        "dropped": _dropped_runs(tokenized, start, end),
        "links": tokenized.links,
        "first": shown.start,
        "ids": encoding.ids[shown],
        "stored": encoding.tokens[shown],
        "texts": texts,
        "kinds": kinds,
        "spans": spans[shown],
        "trimmed": {str(i): offset for i, (offset, span) in offsets if span and offset != span},
        "overhead": [] if overhead is None else np.flatnonzero(overhead[shown]).tolist(),
        "chat": tokenized.chat and _chat_facts(tokenized, tokenized.chat),
        "values": None,
        "model": None,
    }


def _chat_facts(tokenized: TokenizedText, chat: Chat) -> dict[str, Any]:
    """Positions count the tokens of the whole chat."""
    layout = layout_of(chat)
    mask = np.zeros(0, bool) if layout.assistant is None else layout.assistant
    truncation = choose_truncation(internals(tokenized.tok).spec, True, 1)
    return {
        "assistant": np.flatnonzero(np.diff(mask, prepend=0, append=0)).reshape(-1, 2).tolist(),
        "kept": [layout.kept.start, layout.kept.stop],
        "keepsEnd": truncation is not None and truncation.direction == "Left",
        "positions": [
            tokenized.shared_position(at) for at, _ in tokenized.trace.offsets[::_POSITION_STEP]
        ],
        "notes": chat.notes,
        "noMask": layout.no_mask,
    }


def _tokens_in(spans: Sequence[Span | None], start: int, end: int, length: int) -> slice:
    """The tokens of a window. At an end of the text, that includes the post-processor's."""
    indexed = enumerate(spans)
    first = next((i for i, span in indexed if span and span[1] > start), len(spans)) if start else 0
    rest = enumerate(spans[first:], first) if end < length else ()
    return slice(first, next((i for i, span in rest if span and span[0] >= end), len(spans)))


def _dropped_runs(tokenized: TokenizedText, start: int, end: int) -> list[list[Any]]:
    positions = np.flatnonzero(tokenized.fates[start:end] == Fate.DROPPED) + start
    if not len(positions):
        return []
    parts = internals(tokenized.tok)
    stages = parts.pipeline.trace("", stages=True).stages
    labels = [*map(stage_label, stages), f"{type(parts.spec.model).__name__} model"]
    runs: list[list[Any]] = []
    for position in positions.tolist():
        label = f"the {labels[tokenized.trace.dropped_by[position]]}"
        if runs and runs[-1][1:] == [position, label]:
            runs[-1][1] += 1
        else:
            runs.append([position, position + 1, label])
    return runs


def static_row(row: dict[str, Any]) -> list[Element]:
    """A row without scripts: its counts and first tokens."""
    if "error" in row:
        return [sentence(row["error"], style=MUTED)]
    counts, chat = row["counts"], row["chat"]
    flags = [each["text"] for each in row["flags"]] or ["nothing lost"] * (not row["given"])
    summary = ", ".join([counted(counts["tokens"], "token"), *flags])
    if chat and (kept := chat["kept"][1] - chat["kept"][0]) < counts["tokens"]:
        summary += f"; cut to {kept:,}"
    model = row["model"] or {}
    if model.get("summary"):
        summary += f"; {model['summary']}"
    start = _static_start(row)
    chips = [_static_chip(row, index) for index in range(start, len(row["ids"]))[:_STATIC_TOKENS]]
    first = row["first"] + start
    return [
        muted(summary),
        element("div", *([muted(f"{counted(first, 'token')}, then ")] if first else [])),
        chip_line(chips, counts["tokens"] - first),
        *(_chat_key(row) if chat else []),
        *filter(None, [model.get("next"), model.get("error") and sentence(model["error"], MUTED)]),
        *([muted("The model had not finished.")] if model.get("pending") else []),
    ]


def static_strip(strip: dict[str, Any]) -> list[Element]:
    """Which of two models is more surprised, without scripts."""
    key = map(chip, strip["names"], strip["key"])
    chips = [
        chip(strip["text"][start - strip["start"] : end - strip["start"]], style)
        for start, end, style, _ in strip["stretches"][:_STATIC_TOKENS]
    ]
    return [element("b", "More surprised "), *key, chip_line(chips)]


def _static_start(row: dict[str, Any]) -> int:
    """The index of the first token to show: 0, unless a chat's first answer would be left out."""
    answers = row["chat"]["assistant"] if row["chat"] else []
    answer = answers[0][0] - row["first"] if answers else 0
    return answer - _STATIC_TOKENS // 2 if _STATIC_TOKENS <= answer < len(row["ids"]) else 0


def _chat_key(row: dict[str, Any]) -> list[Element]:
    """The chat's three parts, each counted and in its own style, and its notes."""
    assistant, template = row["counts"]["assistant"] or 0, row["counts"]["overhead"]
    sizes = assistant, row["counts"]["tokens"] - assistant - template, template
    samples = [
        element("span", f"{size:,} {part}", style=f"{style}margin-right:6px")
        for (part, style), size in zip(_PART_STYLES.items(), sizes, strict=True)
        if size
    ]
    return [element("div", *samples, style="font-size:12px"), findings_list(row["chat"]["notes"])]


def _chat_style(row: dict[str, Any], index: int) -> str:
    chat, token = row["chat"], row["first"] + index
    part = "template" if index in row["overhead"] else "other content"
    if any(start <= token < end for start, end in chat["assistant"]):
        part = "assistant"
    return _PART_STYLES[part] + _CUT * (token not in range(*chat["kept"]))


def _static_chip(row: dict[str, Any], index: int) -> Element:
    text, kind, values = row["texts"][index], row["kinds"][index], row["values"]
    if values is None and row["chat"]:
        return chip(text, _chat_style(row, index), has_bytes=kind == "byte")
    if values is None:
        return token_chip(index, text, kind)
    style = f"background:{values['colours'][index]};"
    return chip(text, style, values["labels"][index] or "", kind == "byte")


def flags_of_text(tokenized: TokenizedText) -> list[Finding]:
    """Lost characters come first. Ids that were given had no text to lose spacing from."""
    counts, flags = tokenized.counts, []
    if lost := counts.unknown + counts.dropped:
        flags.append(flag("lost", f"{counted(lost, 'character')} lost"))
    if untold := counts.without_id:
        text = f"{counted(untold, 'token')} {'has' if untold == 1 else 'have'} no id"
        flags.append(flag("no_id", text))
    if breaks := counts.line_breaks_lost:
        flags.append(flag("line_breaks", f"{counted(breaks, 'line break')} lost"))
    if tokenized.chat and layout_of(tokenized.chat).drops:
        flags.append(TEMPLATE_DROPS)
    if not tokenized.is_given:
        flags += flags_of_features(tokenized.tok, features_of(tokenized.text))
    return flags
