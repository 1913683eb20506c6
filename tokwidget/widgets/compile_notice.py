"""Says in a view's place that it waits for the compiler, and takes the line back afterwards."""

import contextlib
import functools
from collections.abc import Iterator

from IPython import get_ipython
from IPython.display import DisplayHandle

from tokwidget.kernels.compiling import announcing

NOTICE = "Compiling. This happens once for each kind of work…"


@contextlib.contextmanager
def compile_notice() -> Iterator[None]:
    """Outside a Jupyter kernel, the usual line on stderr stays."""
    if not hasattr(get_ipython(), "kernel"):
        yield
        return
    line = DisplayHandle()
    show = functools.cache(lambda: line.display({"text/plain": NOTICE}, raw=True))
    try:
        with announcing(show):
            yield
    finally:
        if show.cache_info().currsize:
            line.update({"text/plain": ""}, raw=True)
