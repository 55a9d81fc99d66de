"""SIMD loads, stores, gathers and stack arrays.

A place is an index into the elements of a contiguous array, whatever its shape. Nothing is
checked: `load` and `store` touch all 16 elements, and `load_some` and `store_some` only the
first `count`, which may be any number.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from metaballs.arrays import Array
from metaballs.compute.jit import inline
from metaballs.compute.simd import (
    HALF,
    INT,
    INTS,
    MASK,
    WIDTH,
    Lanes,
    LanesType,
    call_llvm,
    halves,
    has_avx512,
    has_feature,
    indices,
    opaque,
    repeat,
    zeros,
)

unsigned: Callable[[int], int] = cast(Any, np.uint32)
"""Marks an index as not negative, which spares it the test for counting from the end."""
wide: Callable[[int], int] = cast(Any, np.int64)
"""Makes a number the usual kind of index, so that what takes it compiles only once."""

_LONG = ir.IntType(64)
_LOOSE = 1
"""The alignment that every access assumes, since a user's array may have none."""
_PACKINGS = [
    int.from_bytes(bytes(lane for lane in range(HALF) if mask >> lane & 1), "little")
    for mask in range(1 << HALF)
]
"""For each mask of 8 lanes, the numbers of those that it chooses, one to a byte."""


def _pointer(context: Any, builder: ir.IRBuilder, array: Any, value: Any, place: Any) -> Any:
    first = context.make_array(array)(context, builder, value).data
    pointer = builder.gep(first, [place], inbounds=True)
    return builder.bitcast(pointer, context.get_value_type(LanesType(array.dtype)).as_pointer())


def _first(builder: ir.IRBuilder, count: Any) -> Any:
    return builder.icmp_signed("<", indices(range(WIDTH)), repeat(builder, count))


def _by_count(builder: ir.IRBuilder, count: Any) -> Any:
    """Branch between all lanes and fewer: masked access is slow on older processors."""
    return builder.if_else(builder.icmp_signed(">=", count, _LONG(WIDTH)), likely=True)


def _name(vector: ir.VectorType) -> str:
    return f"v{WIDTH}{vector.element.intrinsic_name}"


@intrinsic
def load(_: Any, array: Any, place: Any) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *args), align=_LOOSE)

    return LanesType(array.dtype)(array, types.int64), lower


@intrinsic
def load_to_replace(_: Any, array: Any, place: Any) -> Any:
    """`load` of lanes of which some will be stored back as they are.

    LLVM would otherwise store only the others, under a mask, which is very slow on AMD's AVX2.
    """

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        return builder.load(opaque(builder, _pointer(context, builder, array, *args)), align=_LOOSE)

    return LanesType(array.dtype)(array, types.int64), lower


@intrinsic
def store(_: Any, array: Any, place: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, array, *args[:2]), align=_LOOSE)

    return types.void(array, types.int64, LanesType(array.dtype)), lower


@inline
def vector_of(table: Array, row: int, column: int = 0) -> tuple[Any, Any, Any]:
    """Three numbers of one row."""
    row = unsigned(row)
    return table[row, column], table[row, column + 1], table[row, column + 2]


@inline
def vector_at(array: Array, place: int, stride: int) -> tuple[Lanes, Lanes, Lanes]:
    return load(array, place), load(array, place + stride), load(array, place + 2 * stride)


@inline
def add(array: Array, place: int, amount: Lanes) -> None:
    store(array, place, load(array, place) + amount)


@inline
def clear(array: Array, start: int, stop: int) -> None:
    nothing = zeros()
    for place in range(start, stop, WIDTH):
        store(array, place, nothing)


@intrinsic
def load_some(_: Any, array: Any, place: Any, count: Any) -> Any:
    """The lanes past `count` are 0."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        pointer = _pointer(context, builder, array, *args[:2])
        vector = context.get_value_type(signature.return_type)
        result = cgutils.alloca_once(builder, vector)
        with _by_count(builder, args[2]) as (whole, part):
            with whole:
                builder.store(builder.load(pointer, align=_LOOSE), result)
            with part:
                mask = _first(builder, builder.trunc(args[2], INT))
                name = f"llvm.masked.load.{_name(vector)}.p0"
                some = call_llvm(builder, name, vector, pointer, INT(_LOOSE), mask, vector(None))
                builder.store(some, result)
        return builder.load(result)

    return LanesType(array.dtype)(array, types.int64, types.int64), lower


@intrinsic
def store_some(_: Any, array: Any, place: Any, lanes: Any, count: Any) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        pointer = _pointer(context, builder, array, *args[:2])
        with _by_count(builder, args[3]) as (whole, part):
            with whole:
                builder.store(args[2], pointer, align=_LOOSE)
            with part:
                mask = _first(builder, builder.trunc(args[3], INT))
                name = "llvm.masked.store.{}.p0"
                call_llvm(builder, name, ir.VoidType(), args[2], pointer, INT(_LOOSE), mask)

    return types.void(array, types.int64, LanesType(array.dtype), types.int64), lower


@intrinsic
def prefetch(_: Any, array: Any, place: Any) -> Any:
    """Start to fetch memory into the cache. The place need not be within the array."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        first = context.make_array(array)(context, builder, args[0]).data
        pointer = builder.bitcast(builder.gep(first, [args[1]]), cgutils.voidptr_t)
        reading, keep, data = INT(0), INT(3), INT(1)
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, reading, keep, data)

    return types.void(array, types.int64), lower


@intrinsic
def raise_to(_: Any, array: Any, place: Any, value: Any) -> Any:
    """Make a float32 at least this large, atomically. Neither may be negative."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> None:
        pointer = builder.bitcast(_pointer(context, builder, array, *args[:2]), INT.as_pointer())
        builder.atomic_rmw("max", pointer, builder.bitcast(args[2], INT), "monotonic")

    return types.void(array, types.int64, types.float32), lower


def _gather_runs(context: Any, builder: ir.IRBuilder, array: Any, args: Any, length: int) -> Any:
    """A vector for each of so many elements in a row, from each lane's place on."""
    first = context.make_array(array)(context, builder, args[0]).data
    results = [context.get_value_type(LanesType(array.dtype))(ir.Undefined)] * length
    places = cgutils.alloca_once(builder, args[1].type)
    builder.store(args[1], places)
    # The places are cheapest to pick apart in memory, so the optimiser must not see through that.
    places = opaque(builder, builder.bitcast(places, INT.as_pointer()))
    for lane in range(WIDTH):
        place = builder.zext(builder.load(builder.gep(places, [INT(lane)])), _LONG)
        for n in range(length):
            value = builder.load(builder.gep(first, [builder.add(place, _LONG(n))], inbounds=True))
            results[n] = builder.insert_element(results[n], value, INT(lane))
    return results


def _gather(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
    return _gather_runs(context, builder, signature.args[0], args, 1)[0]


@intrinsic
def gather(_: Any, array: Any, places: Any) -> Any:
    """The element at each lane's place. Plain loads beat the gather instructions at this."""
    return LanesType(array.dtype)(array, INTS), _gather


@intrinsic
def gather_vector(_: Any, array: Any, places: Any) -> Any:
    """Three elements in a row, from each lane's place on."""
    vector = types.UniTuple(LanesType(array.dtype), 3)

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        return context.make_tuple(builder, vector, _gather_runs(context, builder, array, args, 3))

    return vector(array, INTS), lower


@inline
def gather_vectors(array: Array, places: tuple[Lanes, Lanes, Lanes]) -> tuple[Any, Any, Any]:
    a, b, c = places
    return gather_vector(array, a), gather_vector(array, b), gather_vector(array, c)


@intrinsic
def look_up(_: Any, table: Any, places: Any) -> Any:
    """`gather` from a table of 256 int32, which AVX-512 does by shuffling it."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        if not has_avx512(context):
            return _gather(context, builder, signature, args)
        index, name = args[1], "llvm.x86.avx512.vpermi2var.d.512"
        parts = [
            builder.load(_pointer(context, builder, table, args[0], _LONG(start)), align=_LOOSE)
            for start in range(0, 256, WIDTH)
        ]
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [call_llvm(builder, name, index.type, low, index, high) for low, high in pairs]
        for bit in (32, 64, 128):
            chosen = builder.and_(index, repeat(builder, INT(bit)))
            upper = builder.icmp_signed("!=", chosen, index.type(None))
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [builder.select(upper, high, low) for low, high in pairs]
        return parts[0]

    return (INTS(table, INTS), lower) if table.dtype == types.int32 else None


def _append_by_halves(
    context: Any, builder: ir.IRBuilder, pointer: Any, values: Any, chosen: Any
) -> None:
    """AVX2 cannot pack lanes, and LLVM would move them one by one. A table gives the shuffle."""
    orders = ir.Constant(ir.ArrayType(_LONG, len(_PACKINGS)), _PACKINGS)
    table = context.insert_unique_const(builder.module, "packings", orders)
    words = builder.bitcast(values, ir.VectorType(INT, WIDTH))
    pointer = builder.bitcast(pointer, INT.as_pointer())
    for some, mask in zip(halves(builder, words), halves(builder, chosen), strict=True):
        key = builder.zext(builder.bitcast(mask, ir.IntType(HALF)), _LONG)
        order = builder.load(builder.gep(table, [INT(0), key]))
        order = builder.zext(builder.bitcast(order, ir.VectorType(ir.IntType(8), HALF)), some.type)
        packed = call_llvm(builder, "llvm.x86.avx2.permd", some.type, some, order)
        builder.store(packed, builder.bitcast(pointer, some.type.as_pointer()), align=_LOOSE)
        pointer = builder.gep(pointer, [builder.ctpop(key)])


@intrinsic
def append(_: Any, array: Any, length: Any, lanes: Any, mask: Any) -> Any:
    """Add the chosen lanes to a list of this length, and return its new length.

    The array needs 16 elements to spare.
    """

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        length, values, chosen = args[1:]
        pointer = _pointer(context, builder, array, args[0], length)
        if array.dtype.bitwidth == 32 and has_feature(context, "avx2") and not has_avx512(context):
            _append_by_halves(context, builder, pointer, values, chosen)
        else:
            name, rest = "llvm.experimental.vector.compress.{}", values.type(ir.Undefined)
            packed = call_llvm(builder, name, values.type, values, chosen, rest)
            builder.store(packed, pointer, align=_LOOSE)
        count = builder.ctpop(builder.bitcast(chosen, ir.IntType(WIDTH)))
        return builder.add(length, builder.zext(count, _LONG))

    return types.int64(array, types.int64, LanesType(array.dtype), MASK), lower


@intrinsic
def interleave(_: Any, vector: Any) -> Any:
    """Lanes of x, y and z as three runs of lanes that read x0 y0 z0 x1 y1 z1 and so on."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        x, y, z = cgutils.unpack_tuple(builder, args[0])
        both = indices(range(2 * WIDTH))
        xy, zz = builder.shuffle_vector(x, y, both), builder.shuffle_vector(z, z, both)
        order = [axis * WIDTH + lane for lane in range(WIDTH) for axis in range(3)]
        runs = [indices(order[start : start + WIDTH]) for start in range(0, len(order), WIDTH)]
        return context.make_tuple(
            builder, vector, [builder.shuffle_vector(xy, zz, r) for r in runs]
        )

    return vector(vector), lower


@intrinsic(prefer_literal=True)
def stack(_: Any, length: Any, dtype: Any) -> Any:
    """A blank array of a constant length that lasts until its function returns."""
    if not isinstance(length, types.IntegerLiteral):
        return None
    kind = types.Array(dtype.instance_type, 1, "C")

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        item = context.get_data_type(kind.dtype)
        with builder.goto_entry_block():
            space = builder.alloca(ir.ArrayType(item, length.literal_value))
        space.align = 64
        size = _LONG(context.get_abi_sizeof(item))
        array = context.make_array(kind)(context, builder)
        data = builder.bitcast(space, item.as_pointer())
        shape = [_LONG(length.literal_value)]
        context.populate_array(
            array, data=data, shape=shape, strides=[size], itemsize=size, meminfo=None
        )
        return array._getvalue()

    return kind(length, dtype), lower
