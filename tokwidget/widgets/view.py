"""What every view shares: answering the page's requests, display, export and closing."""

import hashlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import traitlets
from IPython.display import display, update_display

from tokwidget.errors import TokwidgetError
from tokwidget.kernels.compiling import NOTICE, announcing
from tokwidget.notices import notebook_shell, withdraw_warnings
from tokwidget.widgets import markup
from tokwidget.widgets.saved_page import UNPACK, pack, saved_page

Handlers = Mapping[str, Callable[..., Any]]

# Every widget sends and saves its own copy of its module, so the copy is packed. A page unpacks
# each module once. That waits for `render`: anywidget drops replies after a slow start.
_MODULE = """const unpack = {unpack};
const load = async () => (await ((globalThis.tokwidgetModules ??= {{}})["{digest}"] ??=
  unpack("{packed}").then((source) =>
    import(URL.createObjectURL(new Blob([source], {{ type: "text/javascript" }})))))).default;
export default {{ render: async (props) => (await load()).render(props) }};
"""
_STATIC_REMARK = (
    "A static copy. It lacks what was changed after the kernel stopped. "
    "Run the cell to use the view."
)
# In a trusted notebook, this hides JupyterLab's "model not found" below the copy.
_STATIC_STYLE = (
    ".jp-OutputArea-child:has(.tokwidget-copy) + .jp-OutputArea-child"
    " .jp-OutputArea-output.jupyter-widgets:not(:has(*)) { display: none }"
)


class InvalidValue(TokwidgetError, traitlets.TraitError):
    """Also a TraitError, so that traitlets rolls back a batch of changes."""


def bundle(name: str) -> str:
    """The module built from `js/src/<name>/index.ts`."""
    source = (Path(__file__).parent.parent / "static" / f"{name}.js").read_text(encoding="utf-8")
    digest = hashlib.sha256(source.encode()).hexdigest()[:16]
    return _MODULE.format(unpack=UNPACK, digest=digest, packed=pack(source))


class View(anywidget.AnyWidget):
    """A widget whose page asks for what it shows.

    All that the user can change in the page is a synced trait. A handler takes a request's
    parameters as keywords and returns JSON data. Without a kernel, the page answers its own
    requests from the view's snapshot.
    """

    _esm: str
    # The snapshot also lets a view draw at once while later cells keep the kernel busy.
    _held: Any = traitlets.Dict().tag(sync=True)
    # By this the page finds its connection to the kernel, and the static copy to hide.
    _id = traitlets.Unicode().tag(sync=True)
    # The class of the newest static copy, by which the page sees whether the notebook has that one.
    _copy_class = traitlets.Unicode().tag(sync=True)
    # Set on a view that only its output holds, which the page closes when that output goes.
    _is_disposable = traitlets.Bool(False).tag(sync=True)
    # Also until the constructor has succeeded, as `close` is called on collection.
    _is_closed = True

    def __init__(self, handlers: Handlers, **traits: Any) -> None:
        self._handlers = handlers
        self._is_shown = False
        self._static_shown: str | None = None
        # The cells whose outputs show it. None stands for any other place.
        self._cells: set[str | None] = set()
        super().__init__(**traits)
        self._is_closed = False
        self._id = self.model_id
        self.on_msg(self._hear)
        self.observe(self._follow_python, self._state_names())

    def _snapshot(self, roomy: bool) -> dict[str, Any]:
        """Bounded data for the traits as they are: small for a notebook, `roomy` for a file.

        Of the user's documents and passages it has only those on screen, as do the traits.
        Under the key "holds" it may have a sentence on which part of the data that is.
        """
        raise NotImplementedError

    def _report(self) -> dict[str, Any]:
        """The roomy snapshot with the documents behind the figures, where a view lists any.

        Under the key "documents" it then says how many those are.
        """
        return self._snapshot(roomy=True)

    def _static(self) -> markup.Element:
        """The view without scripts."""
        raise NotImplementedError

    def _release(self) -> None:
        """Drops the tokenizers and data that the view holds."""

    def to_html(
        self, path: str | os.PathLike[str] | None = None, *, documents: bool = False
    ) -> str:
        """One self-contained page that opens as the view looks now, and works offline.

        It holds only the documents that are on screen. With `documents=True` every figure that
        lists documents opens one. The page is also written to `path`, if given. The result is a
        `str` whose `repr` is one line.
        """
        self._require_open()
        held = self._report() if documents else self._snapshot(roomy=True)
        static, state = markup.to_html(self._static()), {**self._state(), "_held": held}
        count = held["documents"] if documents and "documents" in held else None
        page = saved_page(type(self).__name__, static, self._esm, state, count)
        if path is not None:
            page.write(path)
        return page

    def close(self) -> None:
        """Ends the view, leaving its static copy in the notebook, and frees what it holds."""
        if self._is_closed:
            return
        self._is_closed = True
        self.on_msg(self._hear, remove=True)
        self._disconnect()
        self._handlers = {}
        self._release()

    def _require_open(self) -> None:
        if self._is_closed:
            raise TokwidgetError(f"This {type(self).__name__} is closed. Make a new one.")

    def _disconnect(self) -> None:
        """Takes it off the kernel's open widgets, all of which a reloaded notebook has to fetch."""
        super().close()
        self.layout.close()
        # ipywidgets switches these off on the instance.
        for hook in ("_ipython_display_", "_repr_mimebundle_"):
            self.__dict__.pop(hook, None)
        self._is_shown, self._static_shown, self._held = False, None, {}

    @property
    def model_id(self) -> str:
        """A display or a container asks for this, and so connects the view again if need be."""
        if self.comm is None:
            self._require_open()
            self._model_id = None
            self.layout.open()
            self.open()
            self._id = super().model_id
        return super().model_id

    def _state(self) -> dict[str, Any]:
        return self.get_state(self._state_names())

    def _state_names(self) -> list[str]:
        return sorted(set(self.keys) - {*View.class_trait_names(), "_esm", "_anywidget_id"})

    def _answer(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        try:
            return {"result": self._handlers[method](**params)}
        except TokwidgetError as error:
            return {"error": str(error)}
        except Exception as error:
            # A notebook shows nothing of an exception in a message handler.
            self.log.exception("The request %r failed", method)
            return {"error": f"{type(error).__name__}: {error}"}

    def _hear(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        match message:
            case {"id": id, "event": "settled"}:
                with announcing(lambda: None):
                    self._refresh()
                self.send({"id": id})
            case {"id": id, "event": "copy"}:
                self.send({"id": id, "result": self._static_shown})
            case {"event": "removed"}:
                self.close()
            case {"id": id, "method": method, "params": params}:
                with announcing(lambda: self.send({"id": id, "notice": NOTICE})):
                    self.send({"id": id, **self._answer(method, params)})

    def _follow_python(self, _change: object) -> None:
        # The lock is held while the page's changes are applied. The page says when they settle.
        if self._is_shown and not self._property_lock:
            self._refresh()

    def _refresh(self) -> None:
        """Brings up to date all that a notebook saves of the view."""
        self._is_shown = True
        self._held = self._snapshot(roomy=False)
        if self._static_shown is not None and (html := self._static_copy()) != self._static_shown:
            self._static_shown = html
            update_display({"text/html": html}, raw=True, display_id=self._id)

    def _static_copy(self) -> str:
        remark = markup.element("div", markup.muted(_STATIC_REMARK), style="font-size:12px")
        parts = markup.element("style", _STATIC_STYLE), self._static(), remark
        digest = hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
        self._copy_class = f"tokwidget-{self._id}-{digest}"
        classes = {"class": f"tokwidget-copy tokwidget-{self._id} {self._copy_class}"}
        return markup.to_html(markup.element("div", *parts, **classes))

    def _ipython_display_(self, **_: object) -> None:
        # JupyterLab never falls back within an output, so the static copy is an output of its own.
        if self._is_closed:
            display({"text/plain": repr(self)}, raw=True)
            return
        self._cells.add(_displaying_cell())
        data, metadata = super()._repr_mimebundle_() or ({}, {})
        self._refresh()
        self._static_shown = self._static_copy()
        withdraw_warnings(self._static_shown)
        display({"text/html": self._static_shown}, raw=True, display_id=self._id)
        display(data, metadata=metadata, raw=True)

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict, dict] | None:
        if self._is_closed:
            return None
        self._cells.add(None)
        data, metadata = super()._repr_mimebundle_(**kwargs) or ({}, {})
        self._refresh()
        return {**data, "text/html": markup.to_html(self._static())}, metadata

    def _leave(self, cell: str) -> None:
        """The cell's output goes. A view that is then shown nowhere still works in Python."""
        if cell in self._cells:
            self._cells.remove(cell)
            if not self._cells and not any(_holds(other, self) for other in _open_widgets()):
                self._disconnect()

    def __repr__(self) -> str:
        return f"<{'closed ' * self._is_closed}{type(self).__name__}>"


def _open_widgets() -> list[ipywidgets.Widget]:
    # ipywidgets 8 moved the table out of the class.
    table = getattr(ipywidgets.widgets.widget, "_instances", None)
    return list((ipywidgets.Widget.widgets if table is None else table).values())


def _holds(widget: ipywidgets.Widget, view: View) -> bool:
    """As a child, or as an end of a `jslink`."""
    values = (getattr(widget, name) for name in widget.keys)
    return any(part is view for v in values for part in (v if isinstance(v, tuple) else [v]))


def _displaying_cell() -> str | None:
    """The cell that gets what is displayed now. From then on, running a cell again is noticed."""
    shell = notebook_shell()
    if shell is None or any(isinstance(w, ipywidgets.Output) and w.msg_id for w in _open_widgets()):
        return None
    if _leave_running_cell not in shell.events.callbacks["pre_run_cell"]:
        shell.events.register("pre_run_cell", _leave_running_cell)
    return _running_cell()


def _running_cell() -> str | None:
    return notebook_shell().parent_header.get("metadata", {}).get("cellId")


def _leave_running_cell(_info: object = None) -> None:
    if cell := _running_cell():
        for widget in _open_widgets():
            if isinstance(widget, View):
                widget._leave(cell)  # noqa: SLF001
