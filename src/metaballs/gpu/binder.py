"""Tracing formulas into the GPU's code.

Any plain function is traced on `Value`s while a kernel compiles. One that branches on a `Value`, or
hands it to NumPy, is an error.

Loops and branches go in a `@func`, which quadrants compiles. There:
- Formulas, `ops` and `NamedTuple`s are used by the names that the module imported them under.
- A tuple cannot be assigned twice. Keep what changes in a `qd.Vector`, which formulas take too.
- A variable cannot be annotated, and `ops.where` must be imported as `where`.
- There is one `return`, at the end. Start a float at `0.0`: one that starts at `0` truncates.
- `if qd.static(given(x))` chooses, as it compiles, by whether x is None.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, cast

from metaballs.gpu.tracer import Tracer, marked
from metaballs.gpu.values import SUPPLIED, Expr, Value, held, qd


def _hold(thing: Any) -> Any:
    if not isinstance(thing, Expr) or isinstance(thing, Value):
        return thing
    if thing.is_tensor():
        return tuple(held(qd.lang.impl.subscript(None, thing, n)) for n in range(thing.n))
    return held(thing)


TRACER = Tracer(SUPPLIED, _hold)
bound = TRACER.bound


def given(thing: Any) -> bool:
    return thing is not None


def func[Function: Callable[..., Any]](function: Function) -> Function:
    """For GPU code with loops or branches. Numbers and vectors are passed as copies."""

    @functools.cache
    def compiled() -> Any:
        copy = TRACER.rebound(function)
        copy.__annotations__ = dict.fromkeys(inspect.signature(copy).parameters, qd.template())
        return qd.func(copy)

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        copies = (qd.lang.impl.expr_init(a) if isinstance(a, Expr) else a for a in args)
        return compiled()(*copies)

    return cast(Function, marked(call))
