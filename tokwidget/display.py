"""How an object shows itself in a notebook, without knowing the views that draw it."""

import pkgutil
from typing import Any

# Class name -> the function that gives its MIME bundle, as "module:name". The package's root fills
# this in, and a function is imported when Jupyter first asks.
DRAWERS: dict[str, str] = {}


class Displayed:
    def _repr_mimebundle_(self, **_: object) -> Any:
        name = next(kind.__name__ for kind in type(self).__mro__ if kind.__name__ in DRAWERS)
        return pkgutil.resolve_name(DRAWERS[name])(self)
