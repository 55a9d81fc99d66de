"""Morton codes, which order points along a Z-order curve."""

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.compute.jit import inline, kernel


@inline
def _spaced(value: int) -> int:
    """Ten bits, with two zeros between each and the next."""
    value = (value | value << 16) & 0x030000FF
    value = (value | value << 8) & 0x0300F00F
    value = (value | value << 4) & 0x030C30C3
    return (value | value << 2) & 0x09249249


@kernel
def _fill_keys(points: Array, low: Array, scale: float, keys: Array) -> None:
    for point in range(len(points)):
        code = 0
        for axis in range(3):
            code |= _spaced(int((points[point, axis] - low[axis]) * scale)) << axis
        keys[point] = code << 32 | point


def morton_keys(points: Array) -> Array:
    """Sorted. Each has a point's code, with x in its lowest bit, above 32 bits for its number."""
    (low, high), keys = bounding_box(points), np.empty(len(points), np.int64)
    _fill_keys(points, low, 1023 / ((high - low).max() or 1), keys)
    keys.sort()
    return keys


def morton_order(points: Array) -> Array:
    """Their numbers, so that those near in space are near in the array."""
    return morton_keys(points) & 0xFFFFFFFF
