"""How kernels are compiled and cached."""

import contextlib
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Reference counting made a hash probe cost 118 ns instead of 6, so it is off: nothing allocates.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

# numba notices an edit to a function's own file only. Naming cache files after every kernel's
# source also covers the helpers that were inlined from other files.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_VERSION = "_v" + hashlib.sha256(_SOURCES).hexdigest()[:12]


def kernel(function: Function) -> Function:
    """Compiles a function that Python calls, when it first does, and keeps the result on disk."""
    function.__qualname__ += _VERSION + ("_checked" if numba.config.BOUNDSCHECK else "")
    dispatcher = numba.njit(**_OPTIONS)(function)
    # With no writable cache folder, each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compiles a function that only kernels call."""
    return cast(
        Function, numba.njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function)
    )


class _FirstCompilation(event.Listener):
    """Explains the pause, and clears away the kernels of other versions."""

    seen = False

    def on_start(self, compilation: event.Event) -> None:
        dispatcher = compilation.data["dispatcher"]
        if self.seen or _VERSION not in dispatcher.py_func.__qualname__:
            return
        self.seen = True
        folder = dispatcher.stats.cache_path
        if folder is None:
            print("tokwidget: compiling. Set NUMBA_CACHE_DIR to do this once.", file=sys.stderr)
            return
        print("tokwidget: compiling. This happens once for each kind of work.", file=sys.stderr)
        for path in Path(folder).glob("*_v*.nb[ic]"):
            if _VERSION not in path.name:
                with contextlib.suppress(OSError):
                    path.unlink()

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _FirstCompilation())
