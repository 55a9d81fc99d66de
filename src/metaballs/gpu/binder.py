"""Tracing formulas into the GPU's code.

A formula has no branches. So the binder simply runs it while a kernel compiles, on `Value`s and
with the GPU's `ops` in place of NumPy's, and what it does to them is its code. Any plain function
is taken that way. One that branches on a `Value`, or hands it to NumPy, is an error.

Loops and branches go in a `@func`, which quadrants compiles. There:
- Formulas, `ops` and `NamedTuple`s are used by the names that the module imported them under.
- A tuple cannot be assigned twice. Keep what changes in a `qd.Vector`, which formulas take too.
- A variable cannot be annotated, and `ops.where` must be imported as `where`.
- There is one `return`, at the end. Start a float at `0.0`: one that starts at `0` truncates.
- `if qd.static(given(x))` chooses, as it compiles, by whether x is None.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from types import CodeType, FunctionType
from typing import Any, TypeVar, cast

from metaballs.formulas import ops
from metaballs.gpu.values import SUPPLIED, Expr, Value, held, qd

Function = TypeVar("Function", bound=Callable[..., Any])


class Record(Sequence[Any]):
    """Stands for a `NamedTuple`, which quadrants would strip of its names and methods."""

    _data_oriented = False
    """quadrants passes on untouched whatever has this attribute."""

    def __init__(self, kind: Any, parts: Sequence[Any]) -> None:
        self._kind, self._parts = kind, tuple(map(_fixed, parts))
        vars(self).update(zip(kind._fields, self._parts, strict=True))

    def __len__(self) -> int:
        return len(self._parts)

    def __getitem__(self, index: Any) -> Any:
        return self._parts[index]

    def __getattr__(self, name: str) -> Any:
        member = vars(self._kind).get(name)
        if isinstance(member, property):
            return bound(member.fget)(self)
        if not inspect.isfunction(member):
            raise AttributeError(f"{self._kind.__name__} has no {name}")
        return _callable(functools.partial(bound(member), self))


def _fixed(thing: Any) -> Any:
    """As a formula takes it: later changes to a variable do not reach it."""
    if isinstance(thing, Expr) and not isinstance(thing, Value):
        if thing.is_tensor():
            return tuple(held(qd.lang.impl.subscript(None, thing, n)) for n in range(thing.n))
        return held(thing)
    if isinstance(thing, tuple):
        named = hasattr(thing, "_fields")
        return Record(type(thing), thing) if named else tuple(map(_fixed, thing))
    return thing


def _callable(function: Any) -> Any:
    """Marked so that quadrants does not warn of a plain function."""
    function._is_wrapped_kernel = True
    return function


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def _rebound(function: Any) -> Any:
    """A copy that sees each global as the GPU should."""
    seen = function.__globals__
    own = {name: bound(seen[name]) for name in _names(function.__code__) if name in seen}
    copy = FunctionType(
        function.__code__, seen | own, None, function.__defaults__, function.__closure__
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


@functools.cache
def _traced(function: Any) -> Any:
    if function.__module__ == ops.__name__ and function not in SUPPLIED:
        raise NotImplementedError(f"the GPU has no {function.__name__}; add it to gpu.values")
    if inspect.isclass(function):
        return _callable(lambda *args, **kwargs: _fixed(function(*args, **kwargs)))
    copy = functools.cache(lambda: SUPPLIED.get(function) or _rebound(function))

    def call(*args: Any, **kwargs: Any) -> Any:
        return _fixed(copy()(*map(_fixed, args), **{k: _fixed(v) for k, v in kwargs.items()}))

    return _callable(call)


def bound(thing: Any) -> Any:
    """What the GPU's code should use for a function or a `NamedTuple`. All else is itself."""
    if getattr(thing, "_is_wrapped_kernel", False):
        return thing
    named = inspect.isclass(thing) and issubclass(thing, tuple)
    if named or inspect.isfunction(thing) or any(thing is known for known in SUPPLIED):
        return _traced(thing)
    return thing


def given(thing: Any) -> bool:
    return thing is not None


def func(function: Function) -> Function:
    """For GPU code with loops or branches. Numbers and vectors are passed as copies."""

    @functools.cache
    def compiled() -> Any:
        copy = _rebound(function)
        copy.__annotations__ = dict.fromkeys(inspect.signature(copy).parameters, qd.template())
        return qd.func(copy)

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        copies = (qd.lang.impl.expr_init(a) if isinstance(a, Expr) else a for a in args)
        return compiled()(*copies)

    return cast(Function, _callable(call))
