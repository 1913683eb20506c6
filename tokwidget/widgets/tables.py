"""What a tab shows, as worded tables: the page draws them, and so does the one static renderer.

Whoever makes a table rounds its figures. Neither side works one out again.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict

from tokwidget.widgets import markup
from tokwidget.widgets.chips import chip
from tokwidget.widgets.markup import Child, Element, element, muted, sentence

_WARNING = "margin:4px 0;padding:3px 8px;border-radius:5px;background:rgba(240,180,30,0.18);"

# A text, a ready element, several cells in one, or a mapping with a "text" and any of
#   "note": a remark after it;
#   "hasBytes": the text is a token or a character, drawn as `chips.chip` draws it;
#   "style": "strong" or "muted".
# Other keys are the page's alone, such as a value to sort by or what a click opens.
Cell = str | Element | Mapping[str, Any] | list["Cell"]


class Table(TypedDict):
    """`Table`, in `js/src/shared/table.ts`. A heading may be a mapping too."""

    rows: Sequence[Sequence[Cell]]
    header: NotRequired[Sequence[Cell]]
    title: NotRequired[str]
    # A sentence below it.
    caption: NotRequired[str]


# A text is a note.
Block = Table | Element | str | None


def static_card(title: str, *blocks: Block) -> Element:
    """A view without scripts. Blocks that are empty are left out."""
    return markup.card(title, *map(static_block, filter(None, blocks)))


def static_block(block: Table | Element | str) -> Element:
    if isinstance(block, Element):
        return block
    if isinstance(block, str):
        return sentence(block, markup.MUTED)
    rows = [list(map(_static_cell, row)) for row in block["rows"]]
    parts = [markup.table(rows, list(map(_static_cell, block.get("header", ()))))]
    if title := block.get("title"):
        parts.insert(0, element("div", title, style="font-weight:600"))
    if caption := block.get("caption"):
        parts.append(sentence(caption, markup.MUTED))
    return element("div", *parts, style="margin:6px 0")


def warning(text: str) -> Element:
    return sentence(text, _WARNING)


def _static_cell(cell: Cell) -> Child:
    if isinstance(cell, Element):
        return cell
    if isinstance(cell, list):
        return element("div", *map(_static_cell, cell))
    if isinstance(cell, str):
        return element("bdi", cell)
    text, note = cell["text"], cell.get("note") or ""
    if "hasBytes" in cell:
        return chip(text, note=note, has_bytes=cell["hasBytes"])
    text, style = text + f" ({note})" * bool(note), cell.get("style")
    if style == "strong":
        return element("b", text)
    return muted(element("bdi", text)) if style else element("bdi", text)
