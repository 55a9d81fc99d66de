"""The GPU's back end for formulas: numbers that write code as they are used, and `formulas.ops`."""

from collections.abc import Callable
from typing import Any, NoReturn

from metaballs.compute import memory, shuffle, simd
from metaballs.formulas import ops
from metaballs.gpu.devices import toolkit

qd = toolkit()
Expr: Any = qd.lang.expr.Expr
AnyArray: Any = qd.types.ndarray()
"""The annotation of an array that is passed straight to a kernel of quadrants' own."""


class Value(Expr):
    """A number in a kernel that never changes.

    quadrants would work an expression out again at each use, so each result gets a variable.
    """

    __array_ufunc__ = None

    def __bool__(self) -> NoReturn:
        raise TypeError("a formula cannot branch on a number that the GPU works out; use where")

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("NumPy cannot take a number that the GPU works out; use formulas.ops")

    def __invert__(self) -> Value:
        return held(
            qd.lang.ops.logical_not(self) if _kind(self) == qd.u1 else Expr.__invert__(self)
        )


def held(number: Any) -> Value:
    return Value(qd.lang.impl.expr_init(number))


def _kind(number: Any) -> Any:
    return Expr(number).ptr.get_rvalue_type()


def _holding(operation: Callable[..., Any]) -> Callable[..., Value]:
    return lambda *operands: held(operation(*operands))


_BINARY = "add sub mul truediv floordiv mod pow and or xor lshift rshift".split()  # noqa: SIM905
for _name in (
    *_BINARY,
    *(f"r{name}" for name in _BINARY),
    "neg",
    "lt",
    "le",
    "gt",
    "ge",
    "eq",
    "ne",
):
    setattr(Value, f"__{_name}__", _holding(getattr(Expr, f"__{_name}__")))
for _name in _BINARY:
    setattr(Value, f"__i{_name}__", getattr(Value, f"__{_name}__"))
Value.__abs__ = _holding(qd.abs)
Value.__hash__ = Expr.__hash__  # type: ignore[method-assign]


def floats(number: Any) -> Value:
    return held(qd.cast(Expr(number), qd.f32))


def ints(number: Any) -> Value:
    return held(qd.cast(Expr(number), qd.i32))


def _where(condition: Any, yes: Any, no: Any) -> Value:
    if not isinstance(yes, Expr) and not isinstance(no, Expr):
        yes = float(yes)  # As on lanes. A whole number would truncate all that is added to it.
    return held(qd.select(Expr(condition) != 0, yes, no))


def _halvings(x: Any) -> Any:
    """A float's bits, read as a whole number, are just such a logarithm."""
    return floats(0x3F800000 - qd.bit_cast(floats(x), qd.i32)) * 2.0**-23


def _interpolate(table: Any, place: Any) -> Value:
    before = ints(place)
    low = table[before]
    return low + (place - before) * (table[before + 1] - low)


SUPPLIED: dict[Callable[..., Any], Callable[..., Any]] = {
    ops.where: _where,
    ops.minimum: lambda a, b: _where(a < b, a, b),
    ops.maximum: lambda a, b: _where(a > b, a, b),
    ops.floor: lambda x: held(qd.floor(floats(x))),
    ops.sqrt: lambda x: held(qd.sqrt(floats(x))),
    **dict.fromkeys(
        [ops.rsqrt, ops.finite_rsqrt, ops.rough_rsqrt], lambda x: held(qd.rsqrt(floats(x)))
    ),
    **dict.fromkeys([ops.reciprocal, ops.rough_reciprocal], lambda x: 1 / floats(x)),
    ops.exp: lambda x: held(qd.exp(floats(x))),
    ops.halvings: _halvings,
    ops.interpolate: _interpolate,
    ops.correction_of: ops.correction_of,
    simd.floats: floats,
    simd.ints: ints,
    memory.gather: lambda table, place: table[place],
    shuffle.gather_four: lambda table, place: tuple(table[place + nth] for nth in range(4)),
}
