"""The CPU's back end for formulas: `formulas.ops` on SIMD lanes and on scalars."""

import functools
import importlib
import inspect
import math
import pkgutil
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typing.templates import infer_getattr, make_overload_method_template
from numba.extending import lower_builtin, overload, register_jitable, type_callable

from metaballs import formulas
from metaballs.compute import unions
from metaballs.compute.simd import (
    FLOATS,
    INT,
    MASK,
    WIDTH,
    LanesType,
    call_llvm,
    coerce,
    common_type,
    compare,
    element,
    halves,
    has_avx512,
    has_feature,
    indices,
    repeat,
)
from metaballs.formulas import ops

_PAIR = ir.IntType(64)
_ROUGH = ("afn", "arcp", "ninf", "nnan", "nsz")
_POWER_OF_TWO = (0.00956061, 0.05591787, 0.24024986, 0.69312187, 0.99999919)
"""A polynomial within 4e-6 of 2**x from -1/2 to 1/2. LLVM's own `exp` goes lane by lane."""


def _result(typing: Any, *kinds: Any) -> Any:
    if any(isinstance(kind, LanesType) for kind in kinds):
        return common_type(*kinds)
    return typing.unify_types(*map(types.unliteral, kinds))


def _operands(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> list[Any]:
    pairs = zip(args, signature.args, strict=True)
    return [coerce(context, builder, *pair, signature.return_type) for pair in pairs]


def _constant(builder: ir.IRBuilder, like: Any, number: float) -> Any:
    if isinstance(like.type, ir.VectorType):
        return repeat(builder, like.type.element(number))
    return like.type(number)


@type_callable(ops.where)
def _type_where(typing: Any) -> Any:
    def typer(condition: Any, yes: Any, no: Any) -> Any:
        result = _result(typing, yes, no)
        return FLOATS if condition == MASK and isinstance(result, types.Number) else result

    return typer


@lower_builtin(ops.where, types.Any, types.Any, types.Any)
def _where(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
    pairs = zip(args[1:], signature.args[1:], strict=True)
    yes, no = (coerce(context, builder, *pair, signature.return_type) for pair in pairs)
    return builder.select(args[0], yes, no)


def _choice(function: Any, symbol: str, on_numbers: str) -> None:
    type_callable(function)(lambda typing: lambda a, b: _result(typing, a, b))

    @lower_builtin(function, types.Any, types.Any)
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        a, b = _operands(context, builder, signature, args)
        floating = isinstance(element(signature.return_type), types.Float)
        if floating and isinstance(signature.args[1], types.Integer):
            # Beside 0, LLVM would make two instructions of the choice below.
            return call_llvm(builder, f"llvm.{on_numbers}.{{}}", a.type, a, b)
        return builder.select(compare(builder, floating, symbol, a, b), a, b)


_choice(ops.minimum, "<", "minnum")
_choice(ops.maximum, ">", "maxnum")


def _supplies(function: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(context, builder, x)` the code of a function from floats to floats."""

    def register(emit: Callable[..., Any]) -> Any:
        type_callable(function)(lambda typing: lambda x: _result(typing, x, types.float32))

        @lower_builtin(function, types.Any)
        def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
            return emit(context, builder, *_operands(context, builder, signature, args))

        return emit

    return register


def _estimate(context: Any, builder: ir.IRBuilder, instruction: str, x: Any) -> Any:
    """AVX-512's 14-bit estimate, where there is one. LLVM would add a needless Newton step."""
    if not has_avx512(context) or x.type != ir.VectorType(ir.FloatType(), WIDTH):
        return None
    name = f"llvm.x86.avx512.{instruction}.ps.512"
    return call_llvm(builder, name, x.type, x, x, ir.IntType(WIDTH)(-1))


@_supplies(ops.floor)
def _floor(context: Any, builder: ir.IRBuilder, x: Any) -> Any:
    return call_llvm(builder, "llvm.floor.{}", x.type, x)


@_supplies(ops.sqrt)
def _sqrt(context: Any, builder: ir.IRBuilder, x: Any) -> Any:
    return call_llvm(builder, "llvm.sqrt.{}", x.type, x)


@_supplies(ops.rsqrt)
def _rsqrt(context: Any, builder: ir.IRBuilder, x: Any) -> Any:
    if estimate := _estimate(context, builder, "rsqrt14", x):
        return estimate
    # LLVM's Newton step makes NaN of infinity, which is q for a ball that has shrunk to nothing.
    largest = _constant(builder, x, 3e38)
    return _finite_rsqrt(
        context, builder, builder.select(builder.fcmp_ordered("<", x, largest), x, largest)
    )


@_supplies(ops.finite_rsqrt)
def _finite_rsqrt(context: Any, builder: ir.IRBuilder, x: Any) -> Any:
    if estimate := _estimate(context, builder, "rsqrt14", x):
        return estimate
    root = call_llvm(builder, "llvm.sqrt.{}", x.type, x, fastmath=_ROUGH)
    return builder.fdiv(_constant(builder, x, 1), root, flags=_ROUGH)


@_supplies(ops.reciprocal)
def _reciprocal(context: Any, builder: ir.IRBuilder, x: Any) -> Any:
    return _estimate(context, builder, "rcp14", x) or builder.fdiv(_constant(builder, x, 1), x)


def _rough(context: Any, builder: ir.IRBuilder, instruction: str, x: Any) -> Any:
    """AVX's 12-bit estimate, where there is no better one."""
    if (
        has_avx512(context)
        or not has_feature(context, "avx")
        or x.type != ir.VectorType(ir.FloatType(), WIDTH)
    ):
        return None
    name = f"llvm.x86.avx.{instruction}.ps.256"
    low, high = (call_llvm(builder, name, half.type, half) for half in halves(builder, x))
    return builder.shuffle_vector(low, high, indices(range(WIDTH)))


@_supplies(ops.rough_rsqrt)
def _rough_rsqrt(context: Any, builder: ir.IRBuilder, x: Any) -> Any:
    return _rough(context, builder, "rsqrt", x) or _finite_rsqrt(context, builder, x)


@_supplies(ops.rough_reciprocal)
def _rough_reciprocal(context: Any, builder: ir.IRBuilder, x: Any) -> Any:
    return _rough(context, builder, "rcp", x) or _reciprocal(context, builder, x)


@_supplies(ops.exp)
def _exp(context: Any, builder: ir.IRBuilder, x: Any) -> Any:
    if x.type != ir.VectorType(ir.FloatType(), WIDTH):
        return call_llvm(builder, "llvm.exp.{}", x.type, x)
    power = builder.fmul(x, _constant(builder, x, math.log2(math.e)))
    for symbol, limit in ((">", _constant(builder, x, -125)), ("<", _constant(builder, x, 126))):
        power = builder.select(builder.fcmp_ordered(symbol, power, limit), power, limit)
    whole = call_llvm(builder, "llvm.rint.{}", x.type, power)
    rest = builder.fsub(power, whole)
    result = _constant(builder, x, _POWER_OF_TWO[0])
    for coefficient in _POWER_OF_TWO[1:]:
        term = _constant(builder, x, coefficient)
        result = call_llvm(builder, "llvm.fmuladd.{}", x.type, result, rest, term)
    words = ir.VectorType(INT, WIDTH)
    exponent = builder.shl(builder.fptosi(whole, words), repeat(builder, INT(23)))
    return builder.bitcast(builder.add(builder.bitcast(result, words), exponent), x.type)


def _like(value: Any, number: Any) -> Any:
    """The type of `number`, or of lanes of it where `value` is lanes."""
    return ir.VectorType(number, WIDTH) if isinstance(value.type, ir.VectorType) else number


@_supplies(ops.halvings)
def _halvings(context: Any, builder: ir.IRBuilder, x: Any) -> Any:
    """A float's bits, read as a whole number, are just such a logarithm."""
    single = builder.fptrunc(x, _like(x, ir.FloatType()))
    words = _like(x, INT)
    one = builder.bitcast(_constant(builder, single, 1), words)
    below = builder.sub(one, builder.bitcast(single, words))
    return builder.fmul(builder.sitofp(below, x.type), _constant(builder, x, 2.0**-23))


type_callable(ops.interpolate)(lambda _: lambda table, place: place)


@lower_builtin(ops.interpolate, types.Array, types.Any)
def _interpolate(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
    table, place = context.make_array(signature.args[0])(context, builder, args[0]).data, args[1]
    before = builder.fptosi(place, _like(place, INT))

    def pair(index: Any) -> Any:
        """Two neighbouring entries in one load."""
        entry = builder.gep(table, [builder.zext(index, _PAIR)], inbounds=True)
        return builder.load(builder.bitcast(entry, _PAIR.as_pointer()), align=4)

    if isinstance(place.type, ir.VectorType):
        pairs = ir.VectorType(_PAIR, WIDTH)(ir.Undefined)
        for lane in map(INT, range(WIDTH)):
            pairs = builder.insert_element(pairs, pair(builder.extract_element(before, lane)), lane)
        both = builder.bitcast(pairs, ir.VectorType(ir.FloatType(), 2 * WIDTH))
        ends = [builder.shuffle_vector(both, both, indices(range(n, 2 * WIDTH, 2))) for n in (0, 1)]
    else:
        both = builder.bitcast(pair(before), ir.VectorType(ir.FloatType(), 2))
        ends = [builder.extract_element(both, INT(n)) for n in (0, 1)]
    low, high = (builder.fpext(end, place.type) for end in ends)
    share = builder.fsub(place, builder.sitofp(before, place.type))
    return call_llvm(builder, "llvm.fmuladd.{}", place.type, share, builder.fsub(high, low), low)


def _correction_of(curve: Any) -> Any:
    """Numba's own `getattr` counts references, which kernels do not."""
    corrected = "correction" in getattr(curve, "fields", ())
    return (lambda curve: curve.correction) if corrected else (lambda curve: None)


def adopt_formulas(**options: Any) -> None:
    """Let kernels call every function and method in `formulas`, compiled with these options."""
    overload(ops.correction_of, jit_options=options, strict=False)(_correction_of)
    methods: dict[str, Any] = {}
    for found in pkgutil.iter_modules(formulas.__path__, f"{formulas.__name__}."):
        module = importlib.import_module(found.name)
        for member in vars(module).values():
            if module is ops or getattr(member, "__module__", None) != module.__name__:
                continue
            if inspect.isfunction(member):
                register_jitable(**options)(member)
            elif inspect.isclass(member) and issubclass(member, tuple):
                own = vars(member).items()
                methods |= {name: f for name, f in own if inspect.isfunction(f) and name[0] != "_"}
    for name, method in methods.items():
        _adopt_method(method, options)
        unions.adopt_method(name, options)


def _adopt_method(method: Callable[..., Any], options: dict[str, Any]) -> None:
    """Dispatch on the tuple's class. All methods of one name must take as many arguments."""
    name = method.__name__

    @functools.wraps(method)
    def choose(constants: Any, *args: Any) -> Any:
        return getattr(constants.instance_class, name, None)

    settings = {"jit_options": options, "strict": False, "inline": "never"}
    template: Any = make_overload_method_template(types.BaseNamedTuple, name, choose, **settings)

    @infer_getattr
    class OnlyWhereDefined(template):
        """Numba's `overload_method` would hide a field of this name in everybody's tuples."""

        def _resolve(self, constants: Any, attribute: str) -> Any:
            defined = inspect.isfunction(getattr(constants.instance_class, attribute, None))
            return super()._resolve(constants, attribute) if defined else None

    overload(choose, **settings)(choose)
