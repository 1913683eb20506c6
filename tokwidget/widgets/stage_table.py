"""The text after each stage, as markup."""

from collections.abc import Sequence

from tokwidget import spec as specs
from tokwidget.analysis.wording import counted, stage_label
from tokwidget.pipeline.alphabet import to_bytes
from tokwidget.pipeline.output.results import Piece, Trace
from tokwidget.tokenizer import Tokenizer, internals
from tokwidget.tokenizer.encoding import labels_of
from tokwidget.vocabulary import readable
from tokwidget.widgets import markup
from tokwidget.widgets.chips import TINTS, chip, chip_line, token_chip
from tokwidget.widgets.markup import Child, Element, element, muted

Span = tuple[int, int]

_MAX_PIECES = 80
_MAX_CHARACTERS = 400


def overlaps(start: int, end: int, span: Span) -> bool:
    """An empty span counts as lying at its position."""
    return start < span[1] and (span[0] < end or span[0] <= start)


def stage_table(tok: Tokenizer, text: str, trace: Trace, shown: Span) -> Element:
    """Follows the part `shown` of the text. `trace` has its stages."""
    # A piece has no alignment inside it. Running the text up to a place tells how far in that is.
    leads = [
        internals(tok).pipeline.trace(text[:place], stages=True).stages
        if 0 < place < len(text)
        else None
        for place in shown
    ]
    previous = [Piece(_excerpt(text, *shown), *shown)]
    rows: list[Sequence[Child]] = [[_label("Source"), _pieces(previous, as_bytes=False)]]
    as_bytes = False
    for index, stage in enumerate(trace.stages):
        pieces = _within(
            stage.pieces, shown, [lead[index].pieces if lead else [] for lead in leads]
        )
        label = stage_label(stage) if stage.component else "Added tokens"
        if isinstance(stage.component, specs.ByteLevel):
            as_bytes, label = True, f"{label}, to bytes"
        if _contents(pieces) != _contents(previous):
            rows.append([_label(label), _pieces(pieces, as_bytes)])
        elif stage.component:
            rows.append([_label(label), muted("no change")])
        previous = pieces
    rows.append(
        [_label(f"{type(internals(tok).spec.model).__name__} model"), _tokens(tok, trace, shown)]
    )
    return markup.table(rows)


def _within(pieces: list[Piece], shown: Span, leads: list[list[Piece]]) -> list[Piece]:
    """The pieces of `shown`, cut to it. `leads` are those of the text up to each of its ends."""

    def cut(piece: Piece) -> Piece:
        start, end = (
            len(lead[-1].text) if lead and piece.start < place < piece.end else whole
            for lead, place, whole in zip(leads, shown, (0, len(piece.text)), strict=True)
        )
        return piece._replace(text=_excerpt(piece.text, start, end))

    return [cut(piece) for piece in pieces if overlaps(piece.start, piece.end, shown)]


def _excerpt(text: str, start: int, end: int) -> str:
    end = min(end, start + _MAX_CHARACTERS)
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))


def _contents(pieces: list[Piece]) -> list[tuple[str, int | None]]:
    return [(piece.text, piece.added_id) for piece in pieces]


def _label(name: str) -> Element:
    return element("div", name, style=f"{markup.MUTED}min-width:100px")


def _pieces(pieces: list[Piece], as_bytes: bool) -> Element:
    def piece_chip(piece: Piece) -> Element:
        if piece.added_id is not None:
            return chip(piece.text, TINTS[3], "added")
        if not as_bytes:
            return chip(piece.text)
        parts = (readable(to_bytes(part) or part.encode()) for part in piece.text.split("…"))
        return chip("…".join(parts), has_bytes=True)

    return chip_line([piece_chip(piece) for piece in pieces[:_MAX_PIECES]], len(pieces), "piece")


def _tokens(tok: Tokenizer, trace: Trace, shown: Span) -> Element:
    indices = [index for index, span in enumerate(trace.offsets) if overlaps(*span, shown)]
    drawn = slice(indices[0], indices[:_MAX_PIECES][-1] + 1) if indices else slice(0)
    labels = labels_of(internals(tok).finish(trace, add_special_tokens=False), drawn)
    tokens = zip(*labels, map(_id_label, trace.ids[drawn]), strict=True)
    return chip_line(
        [token_chip(index, *token) for index, token in enumerate(tokens)], len(indices)
    )


def _id_label(id: int) -> str:
    return "no id" if id < 0 else str(id)


def findings_list(findings: list[str], open_count: int | None = None) -> Element:
    """The findings past `open_count` are folded away."""
    style = "margin:3px 0;padding:0 0 0 8px;border-left:3px solid rgba(230,170,30,0.75);"
    style += "overflow-wrap:anywhere;white-space:pre-wrap"
    lines = [element("div", *_isolated(text), style=style) for text in findings]
    if open_count is not None and (folded := lines[open_count:]):
        summary = element("summary", muted(counted(len(folded), "more finding")))
        lines[open_count:] = [element("details", summary, *folded)]
    return element("div", *lines)


def _isolated(sentence: str) -> list[Child]:
    """Keeps quoted right-to-left text from reordering the sentence around it."""
    first, *others = sentence.split("“")
    children: list[Child] = [first]
    for other in others:
        quote, closing, rest = other.partition("”")
        children += ["“", element("span", quote, dir="auto"), closing + rest]
    return children
