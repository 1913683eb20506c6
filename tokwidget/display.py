"""How an object shows itself in a notebook, without knowing the views that draw it."""

import contextlib
import os
import pkgutil
from typing import Any

# Class name -> the function that draws it, as "module:name". The package's root fills this in, and
# a function is imported when Jupyter first asks.
DRAWERS: dict[str, str] = {}


def _draw(subject: object) -> Any:
    name = next(kind.__name__ for kind in type(subject).__mro__ if kind.__name__ in DRAWERS)
    return pkgutil.resolve_name(DRAWERS[name])(subject)


class Displayed:
    """Its drawer gives a MIME bundle."""

    def _repr_mimebundle_(self, **_: object) -> Any:
        return _draw(self)


class DisplayedAsView:
    """Its drawer gives a new view, which must not keep the object alive."""

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Its view as one page that works offline. It is also written to `path`, if given."""
        with contextlib.closing(_draw(self)) as view:
            return view.to_html(path)

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display(_draw(self))

    def _display_(self) -> Any:
        """What marimo shows."""
        return _draw(self)

    def _repr_mimebundle_(self, **_: object) -> Any:
        data, metadata = _draw(self)._repr_mimebundle_()
        return {**data, "text/plain": repr(self)}, metadata
