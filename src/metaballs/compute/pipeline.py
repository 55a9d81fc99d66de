"""Numba's compiler, less the work that our kernels have no use for.

Numba optimises each function in full and makes machine code of it, and then does both again in
each caller. Here an inline function is only tidied, and a kernel is optimised once, as a whole.
One kernel calls another's machine code, as a program calls a shared library.
"""

import re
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


def _thunk(function: Any) -> str:
    """Assembly that calls a function with only the arguments that it reads.

    Numba passes each array as seven words or more, of which most are never used.
    """
    read = set(re.findall(r"%([\w.]+)", str(function).partition("{\n")[2]))
    kinds = [(each.type, each.name) for each in function.arguments]
    taken = ", ".join(f"{kind} %{name}" for kind, name in kinds)
    given = ", ".join(f"{kind} {f'%{name}' if name in read else 'poison'}" for kind, name in kinds)
    return f"""
        declare i32 @"{function.name}"({taken}) nounwind
        define i32 @"{function.name}.thunk"({taken}) {{
            %.status = call i32 @"{function.name}"({given})
            ret i32 %.status
        }}
    """


class _KernelLibrary(JITCodeLibrary):
    def __init__(self, codegen: Any, name: str) -> None:
        super().__init__(codegen, name)
        self.machine = _machine(*codegen.magic_tuple())
        self.callees: dict[Any, None] = {}
        """The libraries of all the functions that it reaches, each once."""
        self.imports: list[Any] = []
        """The `Export` of each of those that is compiled apart."""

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

    def _link_callees(self) -> None:
        """Numba's own functions come after ours, since LLVM drops any that nothing calls yet."""
        module = self._final_module
        ours = [each for each in self.callees if isinstance(each, _InlineLibrary)]
        for library in ours:
            module.link_in(library._final_module, preserve=True)
        called = {function.name for function in module.functions}
        for library in (each for each in self.callees if each not in ours):
            if not hasattr(library, "export"):
                module.link_in(library._get_module_for_linking(), preserve=True)
            elif library.export.symbol in called:
                self.imports.append(library.export)
                module.get_function(library.export.symbol).name += ".thunk"
                module.link_in(llvm.parse_assembly(library.thunk))

    def finalize(self) -> None:
        module, builder = self._final_module, self._builder()
        own = {symbol.name for symbol in _definitions(module)}
        self._link_callees()
        for symbol in _definitions(module):
            if symbol.name not in own:
                symbol.linkage = "internal"  # So that it is dropped once it has been inlined.
                if symbol.is_function:
                    symbol.add_function_attribute("alwaysinline")
            elif symbol.is_function:
                symbol.add_function_attribute("noinline")
                if symbol.name.startswith("_ZN7cpython"):  # The wrapper that Python calls.
                    symbol.add_function_attribute("optnone")
                else:
                    entry = symbol.name
        builder.getModulePassManager().run(module, builder)
        module.verify()
        self.thunk = _thunk(module.get_function(entry))
        self._finalize_final_module()

    def _get_module_for_linking(self) -> Any:
        """Only its names. Numba parses this on each load, and no kernel is linked into another."""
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


class SubroutineCompiler(Compiler):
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


class KernelCompiler(SubroutineCompiler):
    def define_pipelines(self) -> Any:
        self.state.flags.no_cpython_wrapper = False
        return super().define_pipelines()


class InlineCompiler(SubroutineCompiler):
    library = _InlineLibrary
