"""Numba's compiler, less the work that our kernels have no use for.

Numba optimises each function in full and makes machine code of it, and then does both again in
each caller. Here an inline function is only tidied, and a kernel is optimised once, as a whole.
"""

from collections import deque
from collections.abc import Callable
from functools import cache
from typing import Any, Self

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

_NEEDLESS = {
    "with_lifting",
    "inline_closure_likes",
    "Rewrite dynamic raises",
    "make_function_op_code_to_jit_function",
    "find_literally",
    "literal_unroll",
    "LiteralPropagation",
    "inline_overloads",
    "nopython_rewrites",
    "nopython_supported_feature_validation",
}
"""Passes for closures, exceptions and array expressions, of which a kernel has none."""

deferred: deque[Callable[[], object]] = deque()
"""What Numba must be told before it compiles. A run that finds its kernels cached is spared it."""


def _definitions(module: Any) -> list[Any]:
    symbols = *module.functions, *module.global_variables
    return [symbol for symbol in symbols if not symbol.is_declaration]


@cache
def _machine(triple: str, processor: str, features: str) -> Any:
    return llvm.Target.from_triple(triple).create_target_machine(processor, features)


class _KernelLibrary(JITCodeLibrary):
    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.machine = _machine(*codegen.magic_tuple())
        self.callees: dict[Any, None] = {}
        """The libraries of all the functions that it reaches, each once."""

    def _builder(self) -> Any:
        return llvm.create_pass_builder(self.machine, llvm.PipelineTuningOptions(speed_level=2))

    def add_linking_library(self, library: Any) -> None:
        super().add_linking_library(library)
        self.callees[library] = None
        if isinstance(library, _InlineLibrary):
            self.callees |= library.callees

    def add_llvm_module(self, module: Any) -> None:
        passes, builder = llvm.create_new_function_pass_manager(), self._builder()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        for function in module.functions:
            if not function.is_declaration:
                passes.run(function, builder)
        self._final_module.link_in(module)

    def finalize(self) -> None:
        module, builder = self._final_module, self._builder()
        own = {symbol.name for symbol in _definitions(module)}
        for library in self.callees:
            module.link_in(_module_of(library), preserve=True)
        for symbol in _definitions(module):
            if symbol.name not in own:
                symbol.linkage = "internal"  # So that it is dropped once it has been inlined.
            elif symbol.is_function:  # The kernel, and the wrapper that Python calls.
                symbol.add_function_attribute("noinline")
                if "cpython" in symbol.name:
                    symbol.add_function_attribute("optnone")
        builder.getModulePassManager().run(module, builder)
        module.verify()
        self.bitcode = module.as_bitcode()
        self._finalize_final_module()

    def _get_module_for_linking(self) -> Any:
        """Only its names. Numba parses this on each load, and seldom does a kernel call another."""
        names = (each.name for each in self.get_defined_functions())
        return llvm.parse_assembly("".join(f'@"{name}" = global i8 0\n' for name in names))


class _InlineLibrary(_KernelLibrary):
    """It has no machine code, so Numba gets no address from it and sets no variable in it."""

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Self:
        return self

    def set_env(self, *_: Any) -> None:
        pass


def _module_of(library: Any) -> Any:
    if isinstance(library, _InlineLibrary):
        return library._final_module
    if hasattr(library, "bitcode"):
        return llvm.parse_bitcode(library.bitcode)
    return library._get_module_for_linking()


class KernelCompiler(Compiler):
    library = _KernelLibrary

    def __init__(self, *args: Any) -> None:
        while deferred:
            deferred.popleft()()
        super().__init__(*args)

    def define_pipelines(self) -> Any:
        name = self.state.func_id.func_qualname
        self.state.library = self.library(self.state.targetctx.codegen(), name)
        self.state.library.enable_object_caching()
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0].name() not in _NEEDLESS]
        return [pipeline]


class InlineCompiler(KernelCompiler):
    library = _InlineLibrary
