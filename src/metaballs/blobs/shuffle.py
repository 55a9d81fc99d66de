"""Choosing among the lanes of one vector, which is many times faster than a gather."""

from typing import Any

from llvmlite import ir
from numba.extending import intrinsic

from metaballs.compute.lanes import FLOATS, INT, INTS, WIDTH, call_llvm, has_avx512, repeat


@intrinsic
def pick(_: Any, lanes: Any, places: Any) -> Any:
    """The lane at each lane's place, modulo 16."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, args: Any) -> Any:
        values, index = args
        if has_avx512(context):
            name = f"llvm.x86.avx512.permvar.{'sf' if lanes == FLOATS else 'si'}.512"
            return call_llvm(builder, name, values.type, values, index)
        index, result = builder.and_(index, repeat(builder, INT(WIDTH - 1))), values
        for lane in map(INT, range(WIDTH)):
            value = builder.extract_element(values, builder.extract_element(index, lane))
            result = builder.insert_element(result, value, lane)
        return result

    return (lanes(lanes, INTS), lower) if lanes in (FLOATS, INTS) else None
