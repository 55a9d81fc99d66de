"""A SIMD vector type for Numba: 16 lanes that a kernel treats as one number.

Ordinary operators work on lanes, and a plain number beside them takes their type. The code
is LLVM's generic vector code, so it is 512 bits wide where the processor is and is split up
where it is not. Numba's own vectoriser stops at 256 bits and gives up on most real loops.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

WIDTH = 16
HALF = WIDTH // 2
"""What AVX2 takes at once."""

type Lanes = Any
"""Lanes, in an annotation."""


class LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


FLOATS = LanesType(types.float32)
DOUBLES = LanesType(types.float64)
INTS = LanesType(types.int32)
MASK = LanesType(types.boolean)

INT = ir.IntType(32)


def indices(values: Sequence[int]) -> ir.Constant:
    return ir.Constant(ir.VectorType(INT, len(values)), list(values))


def repeat(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    blank = ir.Constant(ir.VectorType(value.type, WIDTH), ir.Undefined)
    first = builder.insert_element(blank, value, INT(0))
    return builder.shuffle_vector(first, blank, indices([0] * WIDTH))


def call_llvm(builder: ir.IRBuilder, name: str, returns: Any, *args: Any, **flags: Any) -> Any:
    """Call an LLVM intrinsic. `{}` in its name stands for the type of the first argument."""
    first = args[0].type
    if "{}" in name and isinstance(first, ir.VectorType):
        name = name.format(f"v{first.count}{first.element.intrinsic_name}")
    elif "{}" in name:
        name = name.format(first.intrinsic_name)
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, args, **flags)


def opaque(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    """The same whole number or pointer, of which the optimiser now knows nothing."""
    return builder.asm(ir.FunctionType(value.type, [value.type]), "", "=r,0", [value], False)


def halves(builder: ir.IRBuilder, vector: ir.Value) -> list[ir.Value]:
    runs = range(HALF), range(HALF, WIDTH)
    return [builder.shuffle_vector(vector, vector, indices(run)) for run in runs]


def has_feature(context: Any, name: str) -> bool:
    return f"+{name}" in context.codegen().magic_tuple()[2].split(",")


def has_avx512(context: Any) -> bool:
    return has_feature(context, "avx512f")


def element(kind: Any) -> Any:
    return kind.dtype if isinstance(kind, LanesType) else kind


def common_type(*kinds: Any) -> Any:
    """The lanes among these, if all are the same lanes or plain numbers that fit them."""
    lanes = {kind for kind in kinds if isinstance(kind, LanesType)}
    if len(lanes) != 1:
        return None
    (result,) = lanes
    fits = types.Number if isinstance(result.dtype, types.Float) else (types.Integer, types.Boolean)
    return result if all(kind == result or isinstance(kind, fits) for kind in kinds) else None


def coerce(context: Any, builder: ir.IRBuilder, value: Any, kind: Any, wanted: Any) -> Any:
    if isinstance(kind, LanesType):
        return value
    value = context.cast(builder, value, kind, element(wanted))
    return repeat(builder, value) if isinstance(wanted, LanesType) else value


def typed(function: Any, result_of: Callable[..., Any]) -> None:
    """Type calls of a function by a rule from the arguments' types to the result's, or to None."""

    @infer_global(function)
    class Rule(AbstractTemplate):
        metadata = {"target": "cpu"}  # noqa: RUF012
        """That puts it before NumPy's rules, which are slow to fail."""

        def generic(self, kinds: Any, _: Any) -> Any:
            result = result_of(*kinds)
            return None if result is None else result(*kinds)


def _binary(operators: Sequence[Any], emit: Callable[..., Any], result: Any = None) -> None:
    def typer(a: Any, b: Any) -> Any:
        lanes = common_type(a, b)
        return None if lanes is None else result or lanes

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        lanes = common_type(*signature.args)
        pairs = zip(args, signature.args, strict=True)
        a, b = (coerce(context, builder, value, kind, lanes) for value, kind in pairs)
        return emit(builder, isinstance(lanes.dtype, types.Float), a, b)

    for function in operators:
        typed(function, typer)
        for other in (LanesType, types.Number, types.Boolean):
            lower_builtin(function, LanesType, other)(lower)
            if other is not LanesType:
                lower_builtin(function, other, LanesType)(lower)


def _arithmetic(name: str, on_floats: str, on_ints: str) -> None:
    def emit(builder: ir.IRBuilder, floating: bool, a: Any, b: Any) -> Any:
        if floating:
            # Fusing is the only liberty. Reordering would give one sample different bits
            # in different blocks.
            return getattr(builder, on_floats)(a, b, flags=("contract",))
        return getattr(builder, on_ints)(a, b)

    _binary([getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")], emit)


def compare(builder: ir.IRBuilder, floating: bool, symbol: str, a: Any, b: Any) -> Any:
    return (builder.fcmp_ordered if floating else builder.icmp_signed)(symbol, a, b)


def _comparison(name: str, symbol: str) -> None:
    def emit(builder: ir.IRBuilder, floating: bool, a: Any, b: Any) -> Any:
        return compare(builder, floating, symbol, a, b)

    _binary([getattr(operator, name)], emit, MASK)


def _unary(function: Any, on_floats: Callable[..., Any], on_ints: Callable[..., Any]) -> None:
    typed(function, lambda a: a if isinstance(a, LanesType) else None)

    @lower_builtin(function, LanesType)
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        floating = isinstance(signature.return_type.dtype, types.Float)
        return (on_floats if floating else on_ints)(builder, args[0])


_arithmetic("add", "fadd", "add")
_arithmetic("sub", "fsub", "sub")
_arithmetic("mul", "fmul", "mul")
_arithmetic("truediv", "fdiv", "")
_arithmetic("and", "", "and_")
_arithmetic("or", "", "or_")
_arithmetic("xor", "", "xor")
_arithmetic("lshift", "", "shl")
_arithmetic("rshift", "", "ashr")
for _name, _symbol in dict(lt="<", le="<=", gt=">", ge=">=", eq="==", ne="!=").items():
    _comparison(_name, _symbol)
_unary(operator.neg, ir.IRBuilder.fneg, lambda builder, a: builder.sub(a.type(None), a))
_unary(operator.invert, ir.IRBuilder.not_, ir.IRBuilder.not_)
_unary(
    abs,
    lambda builder, a: call_llvm(builder, "llvm.fabs.{}", a.type, a),
    lambda builder, a: call_llvm(builder, "llvm.abs.{}", a.type, a, cgutils.false_bit),
)


def _conversion(wanted: LanesType, instructions: dict[LanesType, str]) -> Any:
    def convert(_: Any, value: Any) -> Any:
        def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
            if value in instructions:
                emit = getattr(builder, instructions[value])
                return emit(args[0], context.get_value_type(wanted))
            return coerce(context, builder, args[0], value, wanted)

        return wanted(value), lower

    return intrinsic(convert)


# Each makes lanes of its type from other lanes, or from one number. `ints` rounds toward 0.
floats = _conversion(FLOATS, {DOUBLES: "fptrunc", INTS: "sitofp", MASK: "uitofp"})
doubles = _conversion(DOUBLES, {FLOATS: "fpext", INTS: "sitofp", MASK: "uitofp"})
ints = _conversion(INTS, {FLOATS: "fptosi", DOUBLES: "fptosi", MASK: "zext"})


@intrinsic
def iota(_: Any) -> Any:
    """The number of each lane: 0 to 15."""
    return INTS(), lambda *_: indices(range(WIDTH))


@intrinsic
def zeros(_: Any) -> Any:
    """`floats(0)` for a loop of stores, which LLVM would turn into a slower call of `memset`."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        return repeat(builder, builder.bitcast(opaque(builder, INT(0)), ir.FloatType()))

    return FLOATS(), lower


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A mask as a number, with lane 0 in its lowest bit."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(MASK), lower


@intrinsic
def lane(_: Any, lanes: Any, index: Any) -> Any:
    """One lane, as a plain number."""
    return lanes.dtype(lanes, index), lambda _, builder, __, args: builder.extract_element(*args)


@intrinsic
def like(_: Any, lanes: Any, example: Any) -> Any:
    """The lanes, or the first of them if `example` is a plain number."""
    if isinstance(example, LanesType):
        return lanes(lanes, example), lambda _, __, ___, args: args[0]
    return lanes.dtype(lanes, example), lambda _, builder, __, args: builder.extract_element(
        args[0], INT(0)
    )


def _reduction(on_floats: str, on_ints: str) -> Any:
    def reduce(_: Any, lanes: Any) -> Any:
        def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
            returns = args[0].type.element
            if lanes == INTS:
                return call_llvm(builder, f"llvm.vector.reduce.{on_ints}.{{}}", returns, *args)
            name = f"llvm.vector.reduce.{on_floats}.{{}}"
            return call_llvm(builder, name, returns, *args, fastmath=("nnan", "nsz"))

        return lanes.dtype(lanes), lower

    return intrinsic(reduce)


# The least and the greatest of the lanes, none of which may be NaN.
least = _reduction("fmin", "smin")
greatest = _reduction("fmax", "smax")


@intrinsic
def lowest_bit(_: Any, number: Any) -> Any:
    """The place of the lowest bit that is set, in a number other than 0."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), lower


@intrinsic
def count_bits(_: Any, number: Any) -> Any:
    """How many are set."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of float lanes."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        number = args[0].type.element
        name = f"llvm.vector.reduce.fadd.v{WIDTH}{number.intrinsic_name}"
        return call_llvm(builder, name, number, number(0), *args, fastmath=("reassoc", "nsz"))

    return lanes.dtype(lanes), lower
