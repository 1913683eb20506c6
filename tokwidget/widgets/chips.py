"""Tokens and pieces of text as markup, with what cannot be seen spelled out."""

from collections.abc import Sequence

import regex

from tokwidget.analysis.wording import counted
from tokwidget.widgets.markup import Child, Element, element, muted

TINTS = tuple(
    f"background:rgba({colour},0.22);"
    for colour in ("70,130,255", "240,180,30", "50,180,110", "160,110,240", "40,180,205")
)
PLAIN = "background:rgba(128,128,128,0.13);"
UNKNOWN = "background:rgba(235,70,60,0.2);text-decoration:underline;"
INSERTED = "border:1px dashed rgba(128,128,128,0.8);"
SMALL = "font-size:10.5px;opacity:0.68;"

_SYMBOLS = {" ": "·", "\n": "↵", "\t": "→", "\r": "␍"}
_UNSEEN = regex.compile(r"[\p{White_Space}\p{Cc}\p{Default_Ignorable_Code_Point}]")


def visible(text: str) -> Element:
    def stand_in(match: regex.Match[str]) -> str:
        return _SYMBOLS.get(match[0]) or f"<U+{ord(match[0]):04X}>"

    # A byte's hex would be reordered by right-to-left letters beside it.
    direction = "ltr" if "<0x" in text else "auto"
    return element("span", _UNSEEN.sub(stand_in, text), dir=direction)


def chip(text: str, style: str = PLAIN, note: str = "") -> Element:
    remark = [element("span", f" {note}", style=SMALL)] if note else []
    shape = "display:inline-block;margin:1px 3px 1px 0;padding:0 5px;border-radius:4px;"
    return element("span", visible(text), *remark, style=f"{shape}overflow-wrap:anywhere;{style}")


def token_chip(index: int, text: str, kind: str, note: str = "") -> Element:
    style = {"unknown": UNKNOWN, "inserted": INSERTED}.get(kind, TINTS[index % len(TINTS)])
    return chip(text, style, note)


def chip_line(chips: Sequence[Child], total: int = 0, noun: str = "token") -> Element:
    """`total` counts the chips that are left out too."""
    if total > len(chips):
        chips = [*chips, muted(f" and {counted(total - len(chips), f'more {noun}')}")]
    return element("div", *(chips or [muted("nothing")]))
