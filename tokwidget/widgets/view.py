"""What every view shares: answering the page's requests, export, static rendering, closing."""

import json
import os
from collections.abc import Callable, Mapping
from html import escape
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from tokwidget.errors import TokwidgetError
from tokwidget.widgets import markup

Handlers = Mapping[str, Callable[..., Any]]
Request = tuple[str, dict[str, Any]]

_PAGE = """<!doctype html>
<html lang="en" style="color-scheme:light dark">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width,initial-scale=1">
<title>{title}</title>
<body style="max-width:1100px;margin:16px auto;padding:0 12px;font-family:system-ui,sans-serif">
<main>{static}</main>
<script type="module">
const {{ source, state, recordings }} = {data};
const view = await import(URL.createObjectURL(new Blob([source], {{ type: "text/javascript" }})));
const main = document.querySelector("main");
main.replaceChildren();
view.default.renderSaved(main, state, recordings);
</script>
</body>
</html>
"""


def bundle(name: str) -> str:
    """The module built from `js/src/<name>/index.ts`."""
    return (Path(__file__).parent.parent / "static" / f"{name}.js").read_text(encoding="utf-8")


def write_page(path: str | os.PathLike[str] | None, page: str) -> str:
    if path is not None:
        try:
            Path(path).write_text(page, encoding="utf-8", newline="")
        except OSError as error:
            raise TokwidgetError(f"Cannot write {path}: {error.strerror}.") from error
    return page


class View(anywidget.AnyWidget):
    """A widget whose page asks for what it shows.

    A handler takes a request's parameters as keywords and returns JSON data. Its answer must
    depend on nothing else that changes, because recorded answers are reused.
    """

    _esm: str
    # Sent on display, so that the view draws at once even while later cells keep the kernel busy.
    _recordings: Any = traitlets.List().tag(sync=True)

    def __init__(self, handlers: Handlers, **traits: Any) -> None:
        self._handlers = handlers
        super().__init__(**traits)
        self.on_msg(self._reply)

    def _opening_requests(self) -> list[Request]:
        """What the page asks first, given the traits as they are."""
        raise NotImplementedError

    def _saved_requests(self) -> list[Request]:
        """What an exported page can answer."""
        return self._opening_requests()

    def _static(self) -> markup.Element:
        """The view without scripts."""
        raise NotImplementedError

    def _release(self) -> None:
        """Drops the tokenizers and data that the view holds."""

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """One self-contained page that works offline. It is also written to `path`, if given."""
        self._require_open()
        own_traits = set(self.keys) - set(View.class_trait_names())
        data = {
            "source": self._esm,
            "state": self.get_state(sorted(own_traits - {"_esm", "_anywidget_id"})),
            "recordings": self._record(self._saved_requests()),
        }
        page = _PAGE.format(
            title=escape(type(self).__name__),
            static=markup.to_html(self._static()),
            data=json.dumps(data).replace("<", "\\u003c"),
        )
        return write_page(path, page)

    def close(self) -> None:
        """Removes the view from the page and frees what it holds."""
        # Also called on collection, when a constructor may have failed before the widget opened.
        if getattr(self, "comm", None) is None:
            return
        self.on_msg(self._reply, remove=True)
        super().close()
        self.layout.close()
        self._handlers = {}
        self._recordings = []
        self._release()

    def _require_open(self) -> None:
        if self.comm is None:
            raise TokwidgetError(f"This {type(self).__name__} is closed. Make a new one.")

    def _record(self, requests: list[Request]) -> list[dict[str, Any]]:
        answers = (
            {"method": method, "params": params, **self._answer(method, params)}
            for method, params in requests
        )
        return [answer for answer in answers if "result" in answer]

    def _answer(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        try:
            return {"result": self._handlers[method](**params)}
        except TokwidgetError as error:
            return {"error": str(error)}
        except Exception as error:
            # A notebook shows nothing of an exception in a message handler.
            self.log.exception("The request %r failed", method)
            return {"error": f"{type(error).__name__}: {error}"}

    def _reply(self, _widget: object, request: dict[str, Any], _buffers: object) -> None:
        self.send({"id": request["id"], **self._answer(request["method"], request["params"])})

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict, dict] | None:
        self._recordings = self._record(self._opening_requests())
        data, metadata = super()._repr_mimebundle_(**kwargs) or ({}, {})
        return {**data, "text/html": markup.to_html(self._static())}, metadata

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"
