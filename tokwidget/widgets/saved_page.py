"""A view as one HTML file that works offline, and the packing that it shares with the notebook."""

import base64
import gzip
import json
import os
from html import escape
from pathlib import Path
from typing import Any

from tokwidget.errors import TokwidgetError
from tokwidget.widgets.markup import to_html
from tokwidget.widgets.tables import warning
from tokwidget.wording import counted

UNPACK = """(packed) => new Response(
  new Blob([Uint8Array.from(atob(packed), (byte) => byte.charCodeAt(0))])
    .stream().pipeThrough(new DecompressionStream("gzip"))).text()"""

_PAGE = """<!doctype html>
<html lang="en" style="color-scheme:light dark">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<title>{title}</title>
<body style="max-width:1100px;margin:16px auto;padding:0 12px;font-family:system-ui,sans-serif">
{notice}<main>{static}</main>
<script type="module">
{module}
const state = JSON.parse(await unpack("{state}"));
const view = await load();
const main = document.querySelector("main");
main.replaceChildren();
view.renderSaved(main, state);
</script>
</body>
</html>
"""


class Page(str):
    """A page's HTML. As the value of a cell it shows as one line."""

    path: str | None = None

    def __repr__(self) -> str:
        size = f"{len(self.encode()) / 1e6:.1f} MB"
        return f"<HTML page of {size}{f', written to {self.path}' if self.path else ''}>"

    def write(self, path: str | os.PathLike[str]) -> None:
        try:
            Path(path).write_bytes(self.encode())
        except OSError as error:
            raise TokwidgetError(f"Cannot write {path}: {error.strerror}.") from error
        self.path = os.fspath(path)


def pack(text: str) -> str:
    """What the JavaScript function `UNPACK` turns back into `text`."""
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


def saved_page(
    title: str, static: str, module: str, state: dict[str, Any], documents: int | None
) -> Page:
    """`module` is a view's `bundle`; `static` is the HTML that stands in until it runs.

    `documents` is the number of them in a page that holds more than it shows.
    """
    packed = pack(json.dumps(state, separators=(",", ":"), allow_nan=False))
    notice = ""
    if documents is not None:
        held = f"This page holds text from {counted(documents, 'document')} of the corpus."
        notice = f'<header style="font-size:13px">{to_html(warning(held))}</header>\n'
    parts = {"title": escape(title), "notice": notice, "static": static, "module": module}
    return Page(_PAGE.format(**parts, state=packed))
