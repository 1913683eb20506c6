"""numba's compiler without the work that kernels do not need, which is a fifth of its time.

This relies on numba's private names, so `jit.py` uses it only on the versions that are tested.
"""

from typing import Any

from numba.core import codegen, compiler, typed_passes, untyped_passes

# Kernels have no closures, `with` blocks or whole-array expressions.
_NEEDLESS_PASSES = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.DeadBranchPrune,
    typed_passes.NopythonRewrites,
)


_DEFAULT_FLAGS = compiler.Flags().values()


class _Flags(compiler.Flags):
    def values(self) -> dict[str, Any]:
        """Type inference compares the flags thousands of times."""
        return _DEFAULT_FLAGS | self._values


class _KernelLibrary(codegen.JITCodeLibrary):
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            # The wrapper that Python calls is often longer than the kernel, and has no loop.
            if function.name.startswith("_ZN7cpython") and not function.is_declaration:
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """The whole module is optimized later."""
        module.data_layout = self._final_module.data_layout


class _HelperLibrary(_KernelLibrary):
    """A helper is inlined into kernels and optimized there, so it needs no machine code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_specific(self) -> None:
        functions = list(self.get_defined_functions())
        for function in functions:
            function.linkage = "available_externally"
        super()._finalize_specific()
        for function in functions:
            function.linkage = "linkonce_odr"


class LeanCompiler(compiler.CompilerBase):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.flags = _Flags(self.state.flags)

    def define_pipelines(self) -> list[Any]:
        state = self.state
        kind = _HelperLibrary if state.flags.forceinline else _KernelLibrary
        state.library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        passes.passes = [each for each in passes.passes if each[0] not in _NEEDLESS_PASSES]
        return [passes]
