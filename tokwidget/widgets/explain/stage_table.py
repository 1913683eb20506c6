"""The text after each stage, as markup."""

from collections.abc import Sequence
from typing import NamedTuple

from tokwidget import spec as specs
from tokwidget.findings import Finding, runnable
from tokwidget.pipeline.alphabet import to_bytes
from tokwidget.pipeline.output.results import PreToken, Trace
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.encoding import labels_of
from tokwidget.vocabulary import readable
from tokwidget.widgets import markup
from tokwidget.widgets.chips import CHOSEN, PLAIN, TINTS, chip, chip_line, token_chip, visible
from tokwidget.widgets.markup import Child, Element, element, muted, sentence
from tokwidget.widgets.text.tokenized import Span
from tokwidget.wording import counted, stage_label

_MAX_CHIPS = 80
_MAX_CHARACTERS = 400


class Focus(NamedTuple):
    """What is outlined: a span of the text, and indices into the trace's tokens."""

    span: Span
    tokens: list[int]


class _Excerpt(NamedTuple):
    """The shown part of a pre-token, in three: before the focus, inside it and after it."""

    parts: tuple[str, str, str]
    is_added: bool = False


def overlaps(start: int, end: int, span: Span) -> bool:
    """An empty span counts as lying at its position."""
    return start < span[1] and (span[0] < end or span[0] <= start)


def stage_table(
    tok: Tokenizer, text: str, trace: Trace, shown: Span, focus: Focus | None = None
) -> Element:
    """A row per stage for the span `shown` of the text. `trace` must have its stages."""
    parts = internals(tok)
    places = (shown[0], *(focus.span if focus else (shown[0], shown[0])), shown[1])
    # A pre-token has no offsets inside it. Tracing the text up to a place shows how far in that is.
    leads = {
        place: parts.pipeline.trace(text[:place], stages=True).stages
        for place in set(places)
        if 0 < place < len(text)
    }
    previous = [_excerpt(text, [min(place, len(text)) for place in places])]
    rows: list[Sequence[Child]] = [[_label("Source"), _chips(previous, as_bytes=False)]]
    as_bytes = False
    for index, stage in enumerate(trace.stages):
        ends = {place: lead[index].pre_tokens[-1:] for place, lead in leads.items()}
        pre_tokens = [
            _excerpt(
                pre_token.text,
                [_index_in(pre_token, at, ends.get(at)) for at in places],
                pre_token.added_id,
            )
            for pre_token in stage.pre_tokens
            if overlaps(pre_token.start, pre_token.end, shown)
        ]
        label = stage_label(stage) if stage.component else "Added tokens"
        if isinstance(stage.component, specs.ByteLevel):
            as_bytes, label = True, f"{label}, to bytes"
        if _contents(pre_tokens) != _contents(previous):
            rows.append([_label(label), _chips(pre_tokens, as_bytes)])
        elif stage.component:
            rows.append([_label(label), muted("no change")])
        previous = pre_tokens
    tokens = _tokens(tok, trace, shown, set(focus.tokens if focus else ()))
    rows.append([_label(f"{type(parts.spec.model).__name__} model"), tokens])
    return markup.table(rows)


def _index_in(pre_token: PreToken, place: int, last_before: list[PreToken] | None) -> int:
    """Where a place of the source falls in a pre-token's text."""
    if place <= pre_token.start:
        return 0
    if place >= pre_token.end:
        return len(pre_token.text)
    # The text up to the place may end in several pre-tokens, or in none, where the whole has one.
    lead = next((last for last in last_before or () if last.start == pre_token.start), None)
    return min(len(lead.text) if lead else place - pre_token.start, len(pre_token.text))


def _excerpt(text: str, indices: list[int], added_id: int | None = None) -> _Excerpt:
    start, first, last, end = (
        min(index, indices[0] + _MAX_CHARACTERS) for index in sorted(indices)
    )
    before, after = "…" * (start > 0) + text[start:first], text[last:end] + "…" * (end < len(text))
    return _Excerpt((before, text[first:last], after), added_id is not None)


def _contents(pre_tokens: list[_Excerpt]) -> list[tuple[str, bool]]:
    return [("".join(pre_token.parts), pre_token.is_added) for pre_token in pre_tokens]


def _label(name: str) -> Element:
    return element("div", name, style=f"{markup.MUTED}min-width:100px")


def _chips(pre_tokens: list[_Excerpt], as_bytes: bool) -> Element:
    def excerpt_chip(pre_token: _Excerpt) -> Element:
        has_bytes = as_bytes and not pre_token.is_added
        before, inside, after = map(_from_bytes, pre_token.parts) if has_bytes else pre_token.parts
        style, note = (TINTS[3], "added") if pre_token.is_added else (PLAIN, "")
        if inside and (before or after):
            chosen = slice(len(before), len(before + inside))
            return chip(visible(before + inside + after, has_bytes, chosen), style, note)
        return chip(before + inside + after, style + CHOSEN * bool(inside), note, has_bytes)

    return chip_line(
        [excerpt_chip(pre_token) for pre_token in pre_tokens[:_MAX_CHIPS]],
        len(pre_tokens),
        "pre-token",
    )


def _from_bytes(text: str) -> str:
    return "…".join(readable(to_bytes(part) or part.encode()) for part in text.split("…"))


def _tokens(tok: Tokenizer, trace: Trace, shown: Span, chosen: set[int]) -> Element:
    indices = [index for index, span in enumerate(trace.offsets) if overlaps(*span, shown)]
    drawn = range(indices[0], indices[-1] + 1) if indices else range(0)
    # A few characters can be many tokens, so those before the chosen ones give way first.
    skipped = max(0, min(chosen, default=0) - drawn.start - _MAX_CHIPS // 2)
    drawn = drawn[skipped:][:_MAX_CHIPS]
    encoding = internals(tok).finish(trace, add_special_tokens=False)
    tokens = zip(drawn, *labels_of(encoding, slice(drawn.start, drawn.stop)), strict=True)
    chips = [
        token_chip(index, text, kind, _id_label(trace.ids[index]), index in chosen)
        for index, text, kind in tokens
    ]
    lead = [muted("… ")] * bool(skipped)
    return chip_line([*lead, *chips], len(indices) - skipped + len(lead))


def _id_label(id: int) -> str:
    return "no id" if id < 0 else str(id)


def _finding(finding: Finding | str, style: str) -> Element:
    if isinstance(finding, str) or finding.repair is None:
        return sentence(str(finding), style)
    line = sentence(f"{finding.text.removesuffix('.')}. Repair: ", style)
    return line._replace(children=[*line.children, markup.code(runnable(finding.repair))])


def findings_list(
    findings: Sequence[Finding | str], open_count: int | None = None, rest: str = "finding"
) -> Element:
    """The findings past `open_count` are folded away."""
    style = "margin:3px 0;padding:0 0 0 8px;border-left:3px solid rgba(230,170,30,0.75);"
    lines = [_finding(finding, style) for finding in findings]
    if open_count is not None and (folded := lines[open_count:]):
        summary = element("summary", muted(counted(len(folded), "more " * bool(open_count) + rest)))
        lines[open_count:] = [element("details", summary, *folded)]
    return element("div", *lines)
