"""How kernels are compiled."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from tokwidget.errors import TokwidgetError
from tokwidget.kernels import compiling  # noqa: F401 (it listens once imported)

Function = TypeVar("Function", bound=Callable[..., Any])

if numba.config.DISABLE_JIT:
    raise TokwidgetError(
        "NUMBA_DISABLE_JIT is set, but tokwidget's loops use machine instructions and run only "
        "compiled. Unset it, and restart Python."
    )

# Reference counting made a hash probe cost 118 ns instead of 6, so it is off: nothing allocates.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
# What a numba raises whose private names have moved. It then compiles in its own way, in memory.
_MOVED = (ImportError, AttributeError, TypeError)

# The lean compiler overrides private methods, so it runs only where it is tested: on Colab's numba
# and the current one.
LEAN_ON = {(0, 61), (0, 68)}

if numba.version_info.short in LEAN_ON:
    with contextlib.suppress(*_MOVED):
        from tokwidget.kernels.lean_compiler import LeanCompiler

        _OPTIONS["pipeline_class"] = LeanCompiler


def kernel(function: Function) -> Function:
    """Compiles a function that Python calls, when it first does, and keeps the result on disk."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    # A RuntimeError says that no cache folder can be written.
    with contextlib.suppress(RuntimeError, *_MOVED):
        from tokwidget.kernels import disk_cache

        dispatcher._cache = disk_cache.KernelCache(function)  # noqa: SLF001
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compiles a function that only kernels call."""
    return cast(
        Function, numba.njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function)
    )
