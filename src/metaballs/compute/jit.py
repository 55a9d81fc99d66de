"""The JIT policy: how every kernel is compiled.

A `kernel` is called from Python and releases the GIL. An `inline` function is called from
kernels and melts into them. A `subroutine` is too large for that, so it is compiled and cached once
for all its callers. None allocates, counts references, checks an index or raises: Python checks the
input once and passes in the arrays to fill.
"""

from collections.abc import Callable
from typing import Any, TypeAliasType, cast

import numba
from numba.extending import overload, register_jitable

from metaballs.compute.cache import KernelCache
from metaballs.compute.compiling import Kernel
from metaballs.compute.pipeline import InlineCompiler, KernelCompiler, SubroutineCompiler, deferred
from metaballs.compute.unions import copies_of

_POLICY: dict[str, Any] = dict(
    error_model="numpy", nogil=True, _nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True
)
"""It is the same for all three, or an inline function would be compiled for each kind of caller."""
_INLINE = _POLICY | dict(pipeline_class=InlineCompiler)


def _compiled_apart(function: Callable[..., Any], compiler: type) -> Any:
    options = dict(nopython=True, **_POLICY)
    dispatcher = Kernel(function, targetoptions=options, pipeline_class=compiler)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    return cast(Function, _compiled_apart(function, KernelCompiler))


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    return cast(Function, _compiled_apart(function, SubroutineCompiler))


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    deferred.append(lambda: register_jitable(**_INLINE)(function))
    return function


def unswitched[Function: Callable[..., Any]](
    among: TypeAliasType | None = None,
) -> Callable[[Function], Function]:
    """`inline` for a loop whose first argument may be a union, and is then one of these members.

    LLVM makes a copy for each, so that it branches once and not at each use. With none named,
    the likeliest member gets one copy and the rest share another.
    """

    def decorate(function: Function) -> Function:
        choose = copies_of(inline(function), among)
        deferred.append(lambda: overload(choose, jit_options=_INLINE, strict=False)(choose))
        return cast(Function, choose)

    return decorate


def inline_view[Function: Callable[..., Any]](function: Function) -> Function:
    """`inline` for a function that returns part of an array, which Numba must paste in itself."""
    return cast(Function, numba.njit(inline="always")(function))


@deferred.append
def _adopt_formulas() -> None:
    from metaballs.compute.backend import adopt_formulas

    adopt_formulas(**_INLINE)
