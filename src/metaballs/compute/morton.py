"""Morton codes, which order points along a Z-order curve."""

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.compute.jit import inline, kernel


@inline
def _spaced(value: int) -> int:
    """21 bits, with two zeros between each and the next."""
    value = (value | value << 32) & 0x1F00000000FFFF
    value = (value | value << 16) & 0x1F0000FF0000FF
    value = (value | value << 8) & 0x100F00F00F00F00F
    value = (value | value << 4) & 0x10C30C30C30C30C3
    return (value | value << 2) & 0x1249249249249249


@kernel
def _fill_codes(points: Array, low: Array, scale: float, codes: Array) -> None:
    for point in range(len(points)):
        code = 0
        for axis in range(3):
            code |= _spaced(int((points[point, axis] - low[axis]) * scale)) << axis
        codes[point] = code


def _codes(points: Array, bits: int) -> Array:
    (low, high), codes = bounding_box(points), np.empty(len(points), np.int64)
    _fill_codes(points, low, (2**bits - 1) / (float((high - low).max()) or 1), codes)
    return codes


def morton_keys(points: Array, rows: Array | slice = slice(None)) -> Array:
    """Sorted. Each has a point's code, with x in its lowest bit, above 32 bits for its place in
    `rows`."""
    keys = _codes(points, 10)[rows]
    keys <<= 32
    keys |= np.arange(len(keys), dtype=np.uint32)
    keys.sort()
    return keys


def morton_order(points: Array) -> Array:
    """Their numbers, so that those near in space are near in the array."""
    return morton_keys(points) & 0xFFFFFFFF


def morton_sorted(points: Array) -> tuple[Array, Array]:
    """A finer order, in which only points that all but coincide share a code, and those codes."""
    order = np.argsort(codes := _codes(points, 21))
    return order, codes[order]
