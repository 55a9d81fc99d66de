"""The GLSL back end for formulas: symbolic numbers, and the functions that they add up to.

Tracing builds a graph of expressions. Equal ones are written once, those that no result needs are
left out, and constants are folded, so a style's unused settings cost nothing.
"""

import math
from collections.abc import Callable, Sequence
from importlib.resources import files
from string import Template
from typing import Any, NoReturn

import numpy as np

from metaballs.arrays import Array
from metaballs.formulas import ops
from metaballs.formulas.ranges import mix
from metaballs.formulas.vectors import Vector
from metaballs.gpu.tracer import Tracer

_LARGEST = 3e38


class Value:
    """`code` has a `{}` for each operand. One with no operands is a name."""

    __array_ufunc__ = None

    def __init__(self, code: str, *operands: Any, kind: str = "float") -> None:
        self.code, self.operands, self.kind = code, operands, kind

    def __bool__(self) -> NoReturn:
        raise TypeError("a formula cannot branch on a number that a shader works out; use where")

    def __neg__(self) -> Value:
        return Value("-{}", self)

    def __abs__(self) -> Value:
        return Value("abs({})", self)

    def __invert__(self) -> Value:
        return Value("!{}", self, kind="bool")


def _is(operand: Any, number: float) -> bool:
    return not isinstance(operand, Value) and operand == number


def _float(operand: Any) -> Any:
    is_bool = isinstance(operand, Value) and operand.kind == "bool"
    return Value("float({})", operand) if is_bool else operand


def _bool(operand: Any) -> Value:
    if not isinstance(operand, Value):
        return Value("true" if operand else "false", kind="bool")
    return operand if operand.kind == "bool" else Value("{} != 0.0", operand, kind="bool")


def _binary(sign: str, a: Any, b: Any) -> Any:
    if sign in ("&&", "||"):
        return Value(f"{{}} {sign} {{}}", _bool(a), _bool(b), kind="bool")
    a, b = _float(a), _float(b)
    if sign == "*" and (_is(a, 0) or _is(b, 0)):
        return 0.0
    if (sign in "+-" and _is(b, 0)) or (sign in "*/" and _is(b, 1)):
        return a
    if (sign == "+" and _is(a, 0)) or (sign == "*" and _is(a, 1)):
        return b
    return Value(f"{{}} {sign} {{}}", a, b, kind="float" if sign in "+-*/" else "bool")


_SIGNS = dict(add="+", sub="-", mul="*", truediv="/", lt="<", le="<=", gt=">", ge=">=")
for _name, _sign in (_SIGNS | {"eq": "==", "ne": "!=", "and": "&&", "or": "||"}).items():
    setattr(Value, f"__{_name}__", lambda a, b, sign=_sign: _binary(sign, a, b))
    setattr(Value, f"__r{_name}__", lambda a, b, sign=_sign: _binary(sign, b, a))


def _folding(function: Callable[..., Any], code: str) -> Callable[..., Any]:
    """`function` itself where the operands are all known."""

    def call(*operands: Any) -> Any:
        if any(isinstance(operand, Value) for operand in operands):
            return Value(code, *map(_float, operands))
        return float(function(*operands))

    return call


def _where(condition: Any, yes: Any, no: Any) -> Any:
    if not isinstance(condition, Value):
        return yes if condition else no
    return Value("{} ? {} : {}", _bool(condition), _float(yes), _float(no))


_CODES: dict[Callable[..., Any], str] = {
    # GLSL's own min and max may give NaN, where these give their second operand.
    ops.minimum: "{0} < {1} ? {0} : {1}",
    ops.maximum: "{0} > {1} ? {0} : {1}",
    ops.floor: "floor({})",
    ops.sqrt: "sqrt({})",
    ops.rsqrt: "inversesqrt({})",
    ops.reciprocal: "1.0 / {}",
    ops.exp: "exp({})",
    ops.halvings: "float(0x3F800000 - floatBitsToInt({})) / 8388608.0",
}


class Table:
    """Numbers in the shader's data, from this place on. A row is `width` of them."""

    def __init__(self, start: int, width: int = 1) -> None:
        self.start, self.width = start, width

    def __getitem__(self, index: Any) -> Value:
        """By `[row, column]`, where a row is a whole number of vec4s, or by a place alone."""
        if not isinstance(index, tuple):
            place = Value(f"{self.start} + int({{}})", index, kind="int")
            return Value("datum({0} >> 2)[{0} & 3]", place)
        row, column = index
        code = f"datum({(self.start + column) // 4} + {self.width // 4} * int({{}}))"
        return Value("{}." + "xyzw"[column % 4], Value(code, row, kind="vec4"))


def _interpolate(table: Table, place: Value) -> Any:
    before: Any = Value("floor({})", place)
    return mix(table[before], table[before + 1], place - before)


TRACER = Tracer(
    {function: _folding(function, code) for function, code in _CODES.items()}
    | {ops.where: _where, ops.interpolate: _interpolate, ops.correction_of: ops.correction_of}
)


def literal(number: float) -> str:
    """The shortest that gives the same float32."""
    return str(np.float32(math.copysign(min(abs(number), _LARGEST), number)))


def vector(name: str, size: int) -> Any:
    return tuple(Value(f"{name}.{axis}") for axis in "xyzw"[:size])


def _members(kind: Any) -> list[tuple[str, bool]]:
    return [(name, hint == Vector) for name, hint in kind.__annotations__.items()]


def fields(name: str, kind: Any) -> Any:
    """The `NamedTuple` that a variable of its `struct` holds."""
    paths = ((f"{name}.{member}", is_vector) for member, is_vector in _members(kind))
    return kind(*(vector(path, 3) if is_vector else Value(path) for path, is_vector in paths))


def struct(kind: Any) -> str:
    """For a `NamedTuple` of numbers and `Vector`s."""
    members = (f"{'vec3' if is_vector else 'float'} {name};" for name, is_vector in _members(kind))
    return f"struct {kind.__name__} {{ {' '.join(members)} }};"


def function(signature: str, results: Sequence[Any]) -> str:
    """A function that returns these numbers, as the type that its signature starts with."""
    names: dict[str, str] = {}
    seen: dict[int, str] = {}
    lines: list[str] = []

    def name_of(value: Any) -> str:
        if isinstance(value, tuple):
            return f"vec3({', '.join(map(name_of, value))})"
        if not isinstance(value, Value):
            return f"({literal(value)})" if value < 0 else literal(value)
        if not value.operands:
            return value.code
        if id(value) not in seen:
            code = value.code.format(*map(name_of, value.operands))
            if code not in names:
                names[code] = f"v{len(names)}"
                lines.append(f"  {value.kind} {names[code]} = {code};")
            seen[id(value)] = names[code]
        return seen[id(value)]

    results = [*map(_float, results)]  # All stay alive, as `seen` goes by their ids.
    returned = f"  return {signature.split()[0]}({', '.join(map(name_of, results))});"
    return "\n".join([f"{signature} {{", *lines, returned, "}"])


def template(name: str, /, **parts: object) -> str:
    text = files(__package__).joinpath("templates", name).read_text("utf-8")
    return Template(text).substitute(parts)


def vec(numbers: Array) -> str:
    return f"vec{len(numbers)}({','.join(map(literal, numbers.tolist()))})"
