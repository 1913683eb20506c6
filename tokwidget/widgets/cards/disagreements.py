"""How `Disagreements` displays: the rate, then each cause with its examples side by side."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator

from tokwidget.analysis.disagreements import Disagreements, outcome_of
from tokwidget.analysis.disagreements.examples import ShrunkText
from tokwidget.analysis.disagreements.search import TokenizerPair
from tokwidget.tokenizer.encoding import Encoding, labels_of
from tokwidget.vocabulary.spelling import readable
from tokwidget.widgets import markup
from tokwidget.widgets.chips import INSERTED, PLAIN, SMALL, TINTS, chip, chip_line, visible
from tokwidget.widgets.explain.stage_table import findings_list
from tokwidget.widgets.markup import RULE, Child, Element, element, muted
from tokwidget.wording import counted, is_mark, unicode_name

# In all, but at least two of each cause.
_EXAMPLES = 6
_MAX_TOKENS = 14
_MAX_CHARS = 40
_MAX_NAMES = 3
_PARTED = "border-bottom:2px solid rgb(235,90,60);background:rgba(235,90,60,0.16)"


def disagreements_bundle(found: Disagreements) -> dict[str, str]:
    outcome = outcome_of(found)
    tokenizers = outcome.pair.a, outcome.pair.b
    parts = [_bar(outcome.rate)] if outcome.examples else []
    if outcome.noun == "probe":
        parts.append(
            muted(
                "The probes are hard cases and both vocabularies' own tokens. "
                "Pass a corpus to see what happens on your text."
            )
        )
    notes = [f"{tok.name}: {note}" for tok in tokenizers for note in tok.notes]
    shown = list(dict.fromkeys([*outcome.notes, *notes]))
    parts.append(findings_list(shown, len(outcome.notes) + 2))
    if outcome.examples:
        parts += _sections(outcome.pair, outcome.examples, outcome.places)
    title = f"{tokenizers[0].name} and {tokenizers[1].name} {outcome.verdict()}"
    return {"text/plain": repr(found), "text/html": markup.to_html(markup.card(title, *parts))}


def _bar(rate: float) -> Element:
    shape = "height:6px;border-radius:3px;"
    filled = f"{shape}width:{rate:.2%};min-width:3px;background:rgb(235,90,60)"
    return element("div", element("div", style=filled), style=f"{shape}{PLAIN}margin:2px 0 6px")


def _sections(
    pair: TokenizerPair, examples: list[ShrunkText], places: dict[str, str]
) -> Iterator[Element]:
    by_cause = defaultdict(list)
    for example in examples:
        by_cause[example.cause.sentence].append(_row(_cells(pair, example)))
    heads = [
        element("bdi", name, style=f"{tint}padding:1px 5px;border-radius:4px;font-weight:600")
        for name, tint in zip((pair.a.name, pair.b.name), TINTS, strict=False)
    ]
    yield element("div", _row([muted("Shortest text"), *heads]), style="margin:8px 0 4px")
    shown = max(_EXAMPLES // len(by_cause), 2)
    for sentence, rows in by_cause.items():
        heading = [markup.sentence(sentence, style="font-weight:600;")]
        if sentence in places:
            heading.append(element("div", muted(places[sentence]), style="margin-bottom:3px"))
        yield element("div", *heading, *rows[:shown], style=f"border-top:{RULE};padding:6px 0")


def _row(cells: list[Element]) -> Element:
    """Fixed shares, so that the columns line up from one cause to the next."""
    style = "display:inline-block;vertical-align:top;box-sizing:border-box;padding:2px 12px 2px 0"
    boxes = (
        element("div", cell, style=f"{style};overflow-wrap:anywhere;width:{width}%")
        for cell, width in zip(cells, (22, 39, 39), strict=True)
    )
    return element("div", *boxes, style="max-width:900px")


def _cells(pair: TokenizerPair, example: ShrunkText) -> list[Element]:
    sides = zip(example.encodings, example.parted_tokens(pair), strict=True)
    spans, cells = [], []
    for side, (encoding, parted) in enumerate(sides):
        if encoding is None:
            cells.append(muted("an error"))
            continue
        # The two sides of a chat template's example encode other texts. The first one's is shown.
        if not (example.cause.is_of_templates and cells and example.encodings[0]):
            spans += [encoding.offsets[k] for k in parted]
        lines = [_tokens(encoding, parted, TINTS[side])]
        if example.cause.pre_tokens:
            lines.append(_pre_tokens(example.cause.pre_tokens[side]))
        cells.append(element("div", *lines))
    return [_text(example.text, spans), *cells]


def _text(text: str, spans: list[tuple[int, int]]) -> Element:
    """With the stretch underlined whose tokens differ."""
    if not text:
        return muted("the empty text")
    start, end = min(spans, default=(0, 0))[0], max((end for _, end in spans), default=0)
    shown = text[:_MAX_CHARS]
    stretch = element("span", visible(shown[start:end]), style=_PARTED)
    rest = [muted(f" and {counted(len(text) - len(shown), 'more character')}")] * (text != shown)
    parts = visible(shown[:start]), stretch, visible(shown[end:])
    # A mark or an invisible character cannot be told from its looks.
    obscure = [c for c in dict.fromkeys(shown) if is_mark(c) or not c.isprintable()]
    names = [
        element("div", unicode_name(c), style=SMALL) for c in obscure if unicodedata.name(c, "")
    ]
    return element("div", *parts, *rest, *names[:_MAX_NAMES], style="font-size:14px")


def _tokens(encoding: Encoding, parted: list[int], tint: str) -> Element:
    """Those that differ are tinted."""
    start = max(parted[0] - 3, 0) if parted and len(encoding) > _MAX_TOKENS else 0
    chips: list[Child] = [muted("… ")] * (start > 0)
    labels = zip(*labels_of(encoding, slice(start, start + _MAX_TOKENS)), strict=True)
    for k, (text, kind) in enumerate(labels, start):
        style = (tint if k in parted else PLAIN) + INSERTED * (kind == "inserted")
        chips.append(chip(text[:_MAX_CHARS], style, str(encoding.ids[k]), kind == "byte"))
    return chip_line(chips, len(encoding) - start + (start > 0))


def _pre_tokens(pre_tokens: list[bytes]) -> Element:
    style = f"border:{RULE};border-radius:3px;padding:0 3px;margin-left:3px"
    shown = (
        visible(readable(pre_token)[:_MAX_CHARS], True) for pre_token in pre_tokens[:_MAX_TOKENS]
    )
    boxes = [element("span", pre_token, style=style) for pre_token in shown]
    end = " …" if len(pre_tokens) > _MAX_TOKENS else "" if pre_tokens else " nothing"
    return element("div", "the model gets", *boxes, end, style=SMALL)
