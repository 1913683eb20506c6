"""How an object shows itself in a notebook, without knowing the views that draw it."""

import contextlib
import os
import pkgutil
import weakref
from typing import Any

from tokwidget.notices import withdraw_warnings

# Class name -> the function that draws it, as "module:name". The package's root fills this in, and
# a function is imported when Jupyter first asks.
DRAWERS: dict[str, str] = {}
# By object, its views. The one that was displayed or changed most recently is last.
_VIEWS: weakref.WeakKeyDictionary[object, list[weakref.ref[Any]]] = weakref.WeakKeyDictionary()


def _draw(subject: object) -> Any:
    name = next(kind.__name__ for kind in type(subject).__mro__ if kind.__name__ in DRAWERS)
    return pkgutil.resolve_name(DRAWERS[name])(subject)


class Displayed:
    """Its drawer gives a MIME bundle."""

    def _repr_mimebundle_(self, **_: object) -> Any:
        bundle = _draw(self)
        withdraw_warnings(bundle["text/html"])
        return bundle


def note_use(subject: object, view: Any) -> None:
    """Makes `view` the one that `subject.to_html` saves."""
    others = [each for each in _VIEWS.get(subject, []) if each() not in (None, view)]
    _VIEWS[subject] = [*others, weakref.ref(view)]


class DisplayedAsView:
    """Its drawer gives a new view, which must not keep the object alive."""

    def to_html(
        self, path: str | os.PathLike[str] | None = None, *, documents: bool = False
    ) -> str:
        """Its view as one page that works offline. It is also written to `path`, if given.

        While it is displayed, the page opens as that view looks now, and holds only the documents
        on screen. With `documents=True` every figure that lists documents opens one.
        """
        for reference in reversed(_VIEWS.get(self, [])):
            if (view := reference()) is not None and view.comm is not None:
                return view.to_html(path, documents=documents)
        with contextlib.closing(_draw(self)) as view:
            return view.to_html(path, documents=documents)

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display(self._display_())

    def _display_(self) -> Any:
        """A new view. marimo calls this too."""
        view = _draw(self)
        note_use(self, view)
        return view

    def _repr_mimebundle_(self, **_: object) -> Any:
        data, metadata = self._display_()._repr_mimebundle_()
        return {**data, "text/plain": repr(self)}, metadata
