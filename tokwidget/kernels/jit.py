"""How kernels are compiled."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import compiler, typed_passes

from tokwidget.kernels import companion, compiling, disk_cache  # noqa: F401 (it listens once imported)

Function = TypeVar("Function", bound=Callable[..., Any])


class _Compiler(compiler.CompilerBase):
    """numba's own, without the search for whole-array expressions to fuse: kernels have none."""

    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.passes = [p for p in passes.passes if p[0] is not typed_passes.NopythonRewrites]
        return [passes]


# Reference counting made a hash probe cost 118 ns instead of 6, so it is off: nothing allocates.
_OPTIONS = {
    "nogil": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "pipeline_class": _Compiler,
}


def kernel(function: Function) -> Function:
    """Compiles a function that Python calls, when it first does, and keeps the result on disk."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    # With no writable cache folder, each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = disk_cache.KernelCache(function)  # noqa: SLF001
        companion.start_once(Path(dispatcher.stats.cache_path))
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compiles a function that only kernels call."""
    return cast(
        Function, numba.njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function)
    )
