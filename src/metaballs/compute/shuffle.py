"""A SIMD shuffle: choosing among the lanes of one vector, many times faster than a gather."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from metaballs.compute.simd import (
    FLOATS,
    HALF,
    INT,
    INTS,
    WIDTH,
    call_llvm,
    halves,
    has_avx512,
    has_feature,
    indices,
    repeat,
)


def _at_once(builder: ir.IRBuilder, words: Any, places: Any) -> Any:
    return call_llvm(builder, "llvm.x86.avx512.permvar.si.512", words.type, words, places)


def _by_halves(builder: ir.IRBuilder, words: Any, places: Any) -> Any:
    def among(half: Any) -> Any:
        name = "llvm.x86.avx2.permd"
        orders = halves(builder, places)
        low, high = (call_llvm(builder, name, half.type, half, order) for order in orders)
        return builder.shuffle_vector(low, high, indices(range(WIDTH)))

    upper = builder.and_(places, repeat(builder, INT(HALF)))
    chosen = builder.icmp_signed("==", upper, places.type(None))
    return builder.select(chosen, *map(among, halves(builder, words)))


def _one_by_one(builder: ir.IRBuilder, words: Any, places: Any) -> Any:
    places, result = builder.and_(places, repeat(builder, INT(WIDTH - 1))), words
    for lane in map(INT, range(WIDTH)):
        word = builder.extract_element(words, builder.extract_element(places, lane))
        result = builder.insert_element(result, word, lane)
    return result


@intrinsic
def pick(_: Any, lanes: Any, places: Any) -> Any:
    """The lane at each lane's place, modulo 16."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        has_avx2 = has_feature(context, "avx2")
        emit = _at_once if has_avx512(context) else _by_halves if has_avx2 else _one_by_one
        words = builder.bitcast(args[0], args[1].type)
        return builder.bitcast(emit(builder, words, args[1]), args[0].type)

    return (lanes(lanes, INTS), lower) if lanes in (FLOATS, INTS) else None


@intrinsic
def gather_four(_: Any, array: Any, places: Any) -> Any:
    """Four floats in a row from each lane's place on, as four vectors: a transposing gather."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        first = context.make_array(array)(context, builder, args[0]).data
        quad, rows = ir.VectorType(ir.FloatType(), 4).as_pointer(), []
        for lane in range(WIDTH):
            place = builder.zext(builder.extract_element(args[1], INT(lane)), ir.IntType(64))
            rows.append(builder.load(builder.bitcast(builder.gep(first, [place]), quad), align=1))

        def joined(a: Any, b: Any) -> Any:
            return builder.shuffle_vector(a, b, indices(range(2 * a.type.count)))

        def mixed(a: Any, b: Any, order: tuple[int, ...]) -> Any:
            places = [start + n for start in range(0, WIDTH, 4) for n in order]
            return builder.shuffle_vector(a, b, indices(places))

        a, b, c, d = (joined(joined(*rows[n:8:4]), joined(*rows[n + 8 :: 4])) for n in range(4))
        columns = []
        for n in (0, 2):
            order = n, WIDTH + n, n + 1, WIDTH + n + 1
            pairs = mixed(a, b, order), mixed(c, d, order)
            columns += [mixed(*pairs, (k, k + 1, WIDTH + k, WIDTH + k + 1)) for k in (0, 2)]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(FLOATS, 4)(array, INTS), lower
