"""Tagged unions: several named tuples as one Numba type, so that one kernel serves them all.

A method of a union branches to the member's own. The branch goes the same way each time, so it
costs next to nothing, where a kernel for each member would take seconds to compile.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAliasType, get_args, get_type_hints

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    NativeValue,
    intrinsic,
    models,
    overload_method,
    register_model,
    typeof_impl,
    unbox,
)

from metaballs.formulas.vectors import Vector

_TAG = ir.IntType(64)

type Tags = tuple[int, ...]


def _type_of(hint: Any) -> Any:
    """A member holds floats, vectors and named tuples of those."""
    if hint is float:
        return types.float64
    if hint is Vector:
        return types.UniTuple(types.float64, 3)
    return types.BaseTuple.from_types([*map(_type_of, get_type_hints(hint).values())], hint)


def _floats_in(kind: Any) -> int:
    return sum(map(_floats_in, kind)) if isinstance(kind, types.BaseTuple) else 1


class UnionType(types.Type):
    def __init__(self, alias: TypeAliasType) -> None:
        self.alias = alias
        super().__init__(f"{alias.__module__}:{alias.__name__}")

    @property
    def members(self) -> list[Any]:
        return [*map(_type_of, get_args(self.alias.__value__))]


def as_one_type(alias: TypeAliasType) -> None:
    """Pass each of these named tuples to kernels as their union. The first is the likeliest."""
    union = UnionType(alias)
    for tag, member in enumerate(get_args(alias.__value__)):
        member.tag = tag
        typeof_impl.register(member, lambda *_: union)


@register_model(UnionType)
class _UnionModel(models.PrimitiveModel):
    """The tag, and room for the largest member."""

    def __init__(self, manager: Any, union: UnionType) -> None:
        room = ir.ArrayType(ir.DoubleType(), max(map(_floats_in, union.members)))
        super().__init__(manager, union, ir.LiteralStructType([_TAG, room]))


def _member_in(builder: ir.IRBuilder, place: Any, layout: ir.Type) -> Any:
    return builder.bitcast(cgutils.gep_inbounds(builder, place, 0, 1), layout.as_pointer())


def _branches(builder: ir.IRBuilder, tag: Any, cases: Mapping[Any, Iterable[int]]) -> Iterator[Any]:
    """Yield each case with the builder in the branch that its tags lead to."""
    never, after = builder.append_basic_block(), builder.append_basic_block()
    switch = builder.switch(tag, never)
    for case, tags in cases.items():
        builder.position_at_end(block := builder.append_basic_block())
        for each in tags:
            switch.add_case(each, block)
        yield case
        builder.branch(after)
    switch.set_weights([0, 100] + [1] * (len(switch.cases) - 1))
    builder.position_at_end(never)
    builder.unreachable()
    builder.position_at_end(after)


@unbox(UnionType)
def _unbox(union: UnionType, python: Any, c: Any) -> NativeValue:
    boxed = c.pyapi.object_getattr_string(python, "tag")
    tag = c.pyapi.long_as_longlong(boxed)
    c.pyapi.decref(boxed)
    place = cgutils.alloca_once(c.builder, c.context.get_value_type(union))
    c.builder.store(tag, cgutils.gep_inbounds(c.builder, place, 0, 0))
    cases: dict[Any, Any] = {}
    for each, member in enumerate(union.members):  # Those of one shape share their code.
        cases.setdefault(types.BaseTuple.from_types(member.types), []).append(each)
    for shape in _branches(c.builder, tag, cases):
        value = c.unbox(shape, python).value
        c.builder.store(value, _member_in(c.builder, place, value.type))
    return NativeValue(c.builder.load(place), is_error=c.pyapi.c_api_error())


def _forwarding(callees: Callable[[Any, Any], dict[Tags, Any]]) -> Callable[..., Any]:
    """A function that calls one of `callees(typing, union)`, by the union's tag.

    Each is the type of a member's method, or of a function that takes the whole union.
    """

    @intrinsic
    def call(typing: Any, union: Any, rest: Any) -> Any:
        cases = {}
        for tags, callee in callees(typing, union).items():
            kinds = tuple(rest) if isinstance(callee, types.BoundFunction) else (union, *rest)
            cases[tags] = callee, typing.resolve_function_type(callee, kinds, {})
        returns = typing.unify_types(*(signature.return_type for _, signature in cases.values()))

        def lower(context: Any, builder: ir.IRBuilder, _: Any, args: Any) -> Any:
            place = cgutils.alloca_once_value(builder, args[0])
            result = cgutils.alloca_once(builder, context.get_value_type(returns))
            others = cgutils.unpack_tuple(builder, args[1])
            tag = builder.extract_value(args[0], 0)
            for tags in _branches(builder, tag, {each: each for each in cases}):
                (callee, signature), first = cases[tags], args[0]
                if signature.recvr is not None:
                    layout = context.get_value_type(signature.recvr)
                    first = builder.load(_member_in(builder, place, layout))
                elif len(tags) == 1:  # LLVM drops the branches that this tag rules out.
                    first = builder.insert_value(first, _TAG(*tags), 0)
                value = context.get_function(callee, signature)(builder, [first, *others])
                builder.store(context.cast(builder, value, signature.return_type, returns), result)
            return builder.load(result)

        return returns(union, rest), lower

    return lambda union, *rest: call(union, rest)


def adopt_method(name: str, options: dict[str, Any]) -> None:
    """Let kernels call this method of a union, on those members that have it."""

    def methods(typing: Any, union: UnionType) -> dict[Tags, Any]:
        return {
            (tag,): typing.resolve_getattr(member, name)
            for tag, member in enumerate(union.members)
            if hasattr(member.instance_class, name)
        }

    overload_method(UnionType, name, jit_options=options)(lambda union, *rest: _forwarding(methods))


def copies_of(function: Callable[..., Any], among: TypeAliasType | None) -> Callable[..., Any]:
    """An overload that calls a copy of the function, as `jit.unswitched` says."""

    def copies(typing: Any, union: UnionType) -> dict[Tags, Any]:
        groups: list[Tags] = [(0,), tuple(range(1, len(union.members)))]
        if among:
            groups = [(member.tag,) for member in get_args(among.__value__)]
        return dict.fromkeys(groups, typing.resolve_value_type(function))

    def choose(union: Any, *rest: Any) -> Callable[..., Any]:
        if isinstance(union, UnionType):
            return _forwarding(copies)
        return lambda union, *rest: function(union, *rest)

    return choose
