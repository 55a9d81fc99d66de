"""The JIT policy: how every kernel is compiled.

A `kernel` is called from Python and releases the GIL. An `inline` function is called from
kernels and melts into them. Neither allocates, counts references, checks an index or raises:
Python checks the input once and passes in the arrays to fill.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
from numba.extending import register_jitable

from metaballs.compute.cache import KernelCache
from metaballs.compute.compiling import Kernel
from metaballs.compute.pipeline import InlineCompiler, KernelCompiler, deferred

_POLICY: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INLINE = _POLICY | dict(forceinline=True, no_cpython_wrapper=True, pipeline_class=InlineCompiler)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    dispatcher = Kernel(
        function,
        # One that an inline function calls would otherwise inherit `forceinline` from it.
        targetoptions=dict(nopython=True, nogil=True, forceinline=False, **_POLICY),
        pipeline_class=KernelCompiler,
    )
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    deferred.append(lambda: register_jitable(**_INLINE)(function))
    return function


def inline_view[Function: Callable[..., Any]](function: Function) -> Function:
    """`inline` for a function that returns part of an array, which Numba must paste in itself."""
    return cast(Function, numba.njit(inline="always")(function))


@deferred.append
def _adopt_formulas() -> None:
    from metaballs.compute.backend import adopt_formulas

    adopt_formulas(**_INLINE)
