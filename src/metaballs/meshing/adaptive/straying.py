"""Whether a triangle is within its tolerance of the true surface.

Its corners' normals clear most. The rest are measured on the field, at 16 points.
"""

from typing import NamedTuple

import numpy as np

from metaballs.compute.jit import inline
from metaballs.compute.memory import vector_at
from metaballs.compute.simd import WIDTH, bits, floats, iota
from metaballs.formulas.ops import maximum, minimum, sqrt
from metaballs.formulas.ranges import clamp
from metaballs.formulas.vectors import Vector, choose, cross, dot, madd, minus, scaled, thrice
from metaballs.meshing.adaptive.bricks import Brick, Solid, probe

_THIRD = [(12, 0, 0), (9, 3, 0), (6, 6, 0), (3, 9, 0), (6, 3, 3)]
_POINTS = [*(row[n:] + row[:n] for row in _THIRD for n in range(3)), (4, 4, 4)]
_SAMPLES = np.array(_POINTS, np.float32).T.copy() / 12
"""(3, 16), barycentric."""
_NEAR = 0.6
"""In tolerances. The value over the gradient is only an estimate, and is trusted this far."""
_FARTHEST = 0.93
"""The rest is for what lies between the samples."""
_STEPS = 4


class Corner(NamedTuple):
    point: Vector
    normal: Vector
    lift: float
    tolerance: float


@inline
def _gap(a: Corner, b: Corner) -> float:
    """From an edge to the surface, with half as much again for the triangle beside it."""
    edge = minus(b.point, a.point)
    first, second = -dot(edge, a.normal) + b.lift - a.lift, dot(edge, b.normal) + a.lift - b.lift
    middle = (a.lift + b.lift) / 2 - (first + second) * (1.5 / 8)
    return maximum(abs(middle) + abs(first - second) * (1.5 / 20), abs(a.lift))


@inline
def tolerance_of(a: Corner, b: Corner, c: Corner) -> float:
    return minimum(minimum(a.tolerance, b.tolerance), c.tolerance)


@inline
def may_stray(a: Corner, b: Corner, c: Corner, clear: float) -> bool:
    """Whether the normals put the surface over `clear` tolerances away."""
    gap = maximum(maximum(_gap(a, b), _gap(b, c)), _gap(c, a))
    return gap > clear * tolerance_of(a, b, c)


@inline
def strays(solid: Solid, brick: Brick, a: Corner, b: Corner, c: Corner) -> bool:
    """Each point looks for the surface by Newton's method. The brick's cell is the tolerance."""
    u, v, w = vector_at(_SAMPLES, 0, WIDTH)
    first, second, third = (
        scaled(minus(a.point, brick.origin), 1 / brick.cell),
        scaled(minus(b.point, brick.origin), 1 / brick.cell),
        scaled(minus(c.point, brick.origin), 1 / brick.cell),
    )
    points = madd(madd(scaled(first, u), second, v), third, w)
    # Beyond a crisp part's reach, and deep within it, the field is flat.
    inward = scaled(cross(minus(third, first), minus(second, first)), floats(1))
    offset, inside, waiting = thrice(floats(0)), iota() < 0, iota() >= 0
    for step in range(_STEPS):
        level, gradient = probe(solid, brick, madd(points, offset, 1))
        inside, squared = inside if step else level > 0, dot(gradient, gradient)
        height = -level / sqrt(squared + 1e-20)
        far = sqrt(dot(offset, offset)) + abs(height) > (_FARTHEST if step else _NEAR)
        waiting &= far & ~(inside ^ (level > 0))
        if not bits(waiting):
            return False
        way = choose(squared > 0, gradient, inward)
        offset = madd(offset, way, clamp(height, -1.0, 1.0) / sqrt(dot(way, way) + 1e-30))
        offset = scaled(offset, minimum(_FARTHEST / sqrt(dot(offset, offset) + 1e-30), 1))
    return True
