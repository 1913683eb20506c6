"""A view as one HTML file that works offline, and the packing that it shares with the notebook."""

import base64
import gzip
import json
import os
from html import escape
from pathlib import Path
from typing import Any

from tokwidget.errors import TokwidgetError

UNPACK = """(packed) => new Response(
  new Blob([Uint8Array.from(atob(packed), (byte) => byte.charCodeAt(0))])
    .stream().pipeThrough(new DecompressionStream("gzip"))).text()"""

_PAGE = """<!doctype html>
<html lang="en" style="color-scheme:light dark">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<title>{title}</title>
<body style="max-width:1100px;margin:16px auto;padding:0 12px;font-family:system-ui,sans-serif">
<main>{static}</main>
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


def pack(text: str) -> str:
    """What the JavaScript function `UNPACK` turns back into `text`."""
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


def saved_page(title: str, static: str, module: str, state: dict[str, Any]) -> str:
    """`module` is a view's `bundle`; `static` is the HTML that stands in until it runs."""
    packed = pack(json.dumps(state, separators=(",", ":"), allow_nan=False))
    return _PAGE.format(title=escape(title), static=static, module=module, state=packed)


def write_page(path: str | os.PathLike[str], page: str) -> None:
    try:
        Path(path).write_text(page, encoding="utf-8", newline="")
    except OSError as error:
        raise TokwidgetError(f"Cannot write {path}: {error.strerror}.") from error
