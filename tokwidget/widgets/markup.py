"""Elements as plain data, which become HTML here or DOM nodes in a view.

Styles are inline and colours translucent: notebook viewers strip style sheets, and the page
behind may be light or dark.
"""

from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple

from tokwidget.notices import QUOTE_OR_CODE

MUTED = "opacity:0.68;"
RULE = "1px solid rgba(128,128,128,0.28)"
# Notebooks stripe and right-align every table, unless told otherwise.
TABLE = "border-collapse:collapse;table-layout:auto;margin:0;font-size:inherit;color:inherit;"
ROW = "background:transparent;"
CELL = "padding:3px 12px 3px 0;text-align:left;vertical-align:top;max-width:none;"
_CODE = "padding:1px 4px;border-radius:3px;background:rgba(128,128,128,0.15);color:inherit;"
_CODE += "font:12px monospace;white-space:inherit;user-select:all"


class Element(NamedTuple):
    """As JSON, `[tag, attributes, children]`. A string child is always text."""

    tag: str
    attributes: dict[str, str]
    children: list["Element | str"]


Child = Element | str


def element(tag: str, *children: Child, **attributes: object) -> Element:
    return Element(tag, {name: str(value) for name, value in attributes.items()}, list(children))


def muted(*children: Child) -> Element:
    return element("span", *children, style=MUTED)


def code(source: str) -> Element:
    return element("code", source, dir="ltr", style=_CODE)


def sentence(text: str, style: str = "") -> Element:
    """A note, a finding or an error. `Backticks` become code, and runs of spaces are kept."""
    children: list[Child] = []
    for index, part in enumerate(QUOTE_OR_CODE.split(text)):
        if index % 2 and part[0] == "`":
            children.append(code(part[1:-1]))
        elif index % 2 and part[0] == "“":
            # Quoted right-to-left text must not reorder the sentence around it.
            children += ["“", element("span", part[1:-1], dir="auto"), "”"]
        else:
            children.append(part)
    return element("div", *children, style=f"{style}overflow-wrap:anywhere;white-space:pre-wrap")


def table(rows: Iterable[Sequence[Child]], header: Sequence[Child] = ()) -> Element:
    def row(cells: Iterable[Child], style: str) -> Element:
        return element("tr", *(element("td", cell, style=style) for cell in cells), style=ROW)

    head = [row(map(muted, header), f"{CELL}border-bottom:{RULE}")] if header else []
    body = element("tbody", *head, *(row(cells, CELL) for cells in rows))
    return element("div", element("table", body, style=TABLE), style="overflow-x:auto")


def card(title: str, *children: Child) -> Element:
    heading = element("div", element("bdi", title), style="font-weight:600;margin-bottom:4px")
    style = f"border:{RULE};border-radius:8px;padding:10px 12px;font-size:13px;line-height:1.5"
    # The classes keep MathJax from typesetting text between dollar signs.
    ignored = {"class": "tex2jax_ignore mathjax_ignore"}
    return element("div", heading, *children, style=style, **ignored)


def to_html(node: Child) -> str:
    if isinstance(node, str):
        # JupyterLab finds its formulas by a pair of dollar signs in one text node.
        return escape(node).replace("$", "<span>$</span>")
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in node.attributes.items())
    return f"<{node.tag}{attributes}>{''.join(map(to_html, node.children))}</{node.tag}>"
