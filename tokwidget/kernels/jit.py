"""How kernels are compiled and cached."""

import contextlib
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from tokwidget.kernels.disk_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Reference counting made a hash probe cost 118 ns instead of 6, so it is off: nothing allocates.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compiles a function that Python calls, when it first does, and keeps the result on disk."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    # With no writable cache folder, each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compiles a function that only kernels call."""
    return cast(
        Function, numba.njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function)
    )


class _FirstCompilation(event.Listener):
    """Explains the pause."""

    seen = False

    def on_start(self, compilation: event.Event) -> None:
        dispatcher = compilation.data["dispatcher"]
        if self.seen or not dispatcher.py_func.__module__.startswith("tokwidget."):
            return
        self.seen = True
        is_kept = dispatcher.stats.cache_path is not None
        advice = (
            "This happens once for each kind of work."
            if is_kept
            else "Set NUMBA_CACHE_DIR to do this once."
        )
        print(f"tokwidget: compiling. {advice}", file=sys.stderr)

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _FirstCompilation())
