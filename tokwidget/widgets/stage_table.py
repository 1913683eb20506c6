"""The text after each stage, as markup."""

from collections.abc import Sequence

from tokwidget import spec as specs
from tokwidget.analysis.wording import stage_label
from tokwidget.pipeline.alphabet import to_bytes
from tokwidget.pipeline.results import Piece, Trace
from tokwidget.tokenizer import Tokenizer
from tokwidget.vocabulary import readable
from tokwidget.widgets import markup
from tokwidget.widgets.chips import PLAIN, TINTS, chip, chip_line, token_chip
from tokwidget.widgets.markup import Child, Element, element, muted

Span = tuple[int, int]

_MAX_PIECES = 80
# Of a long piece, this many characters are shown on each side of the place of interest.
_REACH = 120


def overlaps(start: int, end: int, span: Span) -> bool:
    """An empty span counts as lying at its position."""
    return start < span[1] and (span[0] < end or span[0] <= start)


def stage_table(tok: Tokenizer, text: str, trace: Trace, shown: Span) -> Element:
    """Follows the part `shown` of the text. `trace` has its stages."""
    start = shown[0]
    # A piece has no alignment inside it. The text before `start` tells how far in that place is.
    lead = tok._pipeline.trace(text[:start], stages=True).stages if start > _REACH else None
    previous = [Piece(text, 0, len(text))]
    rows: list[Sequence[Child]] = [[_label("Source"), _pieces(previous, shown, start, False)]]
    as_bytes = False
    for index, stage in enumerate(trace.stages):
        pieces = [piece for piece in stage.pieces if overlaps(piece.start, piece.end, shown)]
        label = stage_label(stage) if stage.component else "Added tokens"
        is_same = [piece.text for piece in pieces] == [piece.text for piece in previous]
        if isinstance(stage.component, specs.ByteLevel):
            as_bytes, label = True, f"{label}, to bytes"
        if not is_same or (not stage.component and _added(pieces) != _added(previous)):
            before = lead[index].pieces if lead else []
            is_inside = before and pieces and pieces[0].start < start
            depth = len(before[-1].text) if is_inside else 0
            rows.append([_label(label), _pieces(pieces, shown, depth, as_bytes)])
        elif stage.component:
            rows.append([_label(label), muted("no change")])
        previous = pieces
    rows.append([_label(f"{type(tok._spec.model).__name__} model"), _tokens(tok, trace, shown)])
    return markup.table(rows)


def _added(pieces: list[Piece]) -> list[int | None]:
    return [piece.added_id for piece in pieces]


def _label(name: str) -> Element:
    return element("div", name, style=f"{markup.MUTED}min-width:80px")


def _pieces(pieces: list[Piece], shown: Span, depth: int, as_bytes: bool) -> Element:
    """`depth` is where `shown` starts in the first piece."""
    chips = []
    for index, piece in enumerate(pieces[:_MAX_PIECES]):
        start = max(0, depth - _REACH // 4) if index == 0 and len(piece.text) > _REACH else 0
        end = start + _REACH + min(shown[1] - shown[0], 4 * _REACH)
        text = piece.text[start:end]
        if as_bytes and piece.added_id is None:
            text = readable(to_bytes(text) or text.encode())
        text = "…" * (start > 0) + text + "…" * (end < len(piece.text))
        chips.append(chip(text, PLAIN if piece.added_id is None else TINTS[3]))
    return chip_line(chips, len(pieces), "piece")


def _tokens(tok: Tokenizer, trace: Trace, shown: Span) -> Element:
    encoding = tok._finish(trace, add_special_tokens=False)
    indices = [index for index, span in enumerate(trace.offsets) if overlaps(*span, shown)]
    chips = [
        token_chip(
            index, encoding._texts[index], encoding._kinds[index], id_label(trace.ids[index])
        )
        for index in indices[:_MAX_PIECES]
    ]
    return chip_line(chips, len(indices))


def id_label(id: int) -> str:
    return "no id" if id < 0 else str(id)


def findings_list(findings: list[str]) -> Element:
    style = "margin:3px 0;padding:0 0 0 8px;border-left:3px solid rgba(230,170,30,0.75);"
    style += "overflow-wrap:anywhere"
    return element("div", *(element("div", *_isolated(text), style=style) for text in findings))


def _isolated(sentence: str) -> list[Child]:
    """Keeps quoted right-to-left text from reordering the sentence around it."""
    first, *others = sentence.split("“")
    children: list[Child] = [first]
    for other in others:
        quote, closing, rest = other.partition("”")
        children += ["“", element("span", quote, dir="auto"), closing + rest]
    return children
