"""Tracing formulas: running them on symbolic numbers, so that what they do becomes code.

A formula has no branches. So a tracer simply calls it, with a back end's `ops` in place of NumPy's
in it and in all that it calls. The GPU's kernels and the web's shaders are both made this way, and
this module loads neither.
"""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import CodeType, FunctionType
from typing import Any

from metaballs.formulas import ops


def marked(function: Any) -> Any:
    """As already traced. quadrants reads the same mark, and would warn of a plain function."""
    function._is_wrapped_kernel = True
    return function


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


class Tracer:
    """For one back end.

    Args:
        supplied: Its own version of each of `formulas.ops`.
        hold: Makes one of its variables into a number that later changes do not reach.
    """

    def __init__(
        self, supplied: Mapping[Any, Callable[..., Any]], hold: Callable[[Any], Any] = lambda x: x
    ) -> None:
        self._supplied, self._hold, self._traced = supplied, hold, functools.cache(self._trace)

    def fixed(self, thing: Any) -> Any:
        """As a formula takes it."""
        if not isinstance(thing, tuple):
            return self._hold(thing)
        named = hasattr(thing, "_fields")
        return Record(self, type(thing), thing) if named else tuple(map(self.fixed, thing))

    def bound(self, thing: Any) -> Any:
        """What traced code should use for a function or a `NamedTuple`. All else is itself."""
        if getattr(thing, "_is_wrapped_kernel", False):
            return thing
        named = inspect.isclass(thing) and issubclass(thing, tuple)
        if named or inspect.isfunction(thing) or any(thing is known for known in self._supplied):
            return self._traced(thing)
        return thing

    def rebound(self, function: Any) -> Any:
        """A copy of a function that sees each of its globals as `bound`."""
        seen = function.__globals__
        own = {name: self.bound(seen[name]) for name in _names(function.__code__) if name in seen}
        copy = FunctionType(
            function.__code__, seen | own, None, function.__defaults__, function.__closure__
        )
        copy.__kwdefaults__ = function.__kwdefaults__
        return copy

    def _trace(self, function: Any) -> Any:
        if function.__module__ == ops.__name__ and function not in self._supplied:
            raise NotImplementedError(f"this back end has no {function.__name__}; supply it")
        if inspect.isclass(function):
            return marked(lambda *args, **kwargs: self.fixed(function(*args, **kwargs)))
        copy = functools.cache(lambda: self._supplied.get(function) or self.rebound(function))

        def call(*args: Any, **kwargs: Any) -> Any:
            named = {name: self.fixed(value) for name, value in kwargs.items()}
            return self.fixed(copy()(*map(self.fixed, args), **named))

        return marked(call)


class Record(Sequence[Any]):
    """Stands for a `NamedTuple`, with its methods traced. quadrants would strip a real one."""

    _data_oriented = False
    """quadrants passes on untouched whatever has this attribute."""

    def __init__(self, tracer: Tracer, kind: Any, parts: Sequence[Any]) -> None:
        self._tracer, self._kind, self._parts = tracer, kind, tuple(map(tracer.fixed, parts))
        vars(self).update(zip(kind._fields, self._parts, strict=True))

    def __len__(self) -> int:
        return len(self._parts)

    def __getitem__(self, index: Any) -> Any:
        return self._parts[index]

    def __getattr__(self, name: str) -> Any:
        member = vars(self._kind).get(name)
        if isinstance(member, property):
            return self._tracer.bound(member.fget)(self)
        if not inspect.isfunction(member):
            raise AttributeError(f"{self._kind.__name__} has no {name}")
        return marked(functools.partial(self._tracer.bound(member), self))


@dataclass(frozen=True)
class Fixed:
    """An argument that the kernel is compiled for. It gets the value itself."""

    value: Any
