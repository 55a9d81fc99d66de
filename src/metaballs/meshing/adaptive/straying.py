"""Whether a triangle is within its tolerance of the true surface.

Its corners' normals clear most. The rest are measured on the field, at 16 points.
"""

from typing import NamedTuple

import numpy as np

from metaballs.compute.jit import inline
from metaballs.compute.memory import vector_at, vector_of
from metaballs.compute.simd import WIDTH, bits, floats, iota
from metaballs.formulas.ops import Real, maximum, minimum, sqrt
from metaballs.formulas.ranges import clamp
from metaballs.formulas.vectors import Vector, choose, cross, dot, madd, minus, scaled, thrice
from metaballs.meshing.adaptive.bricks import Brick, Solid, probe

_THIRD = [(12, 0, 0), (9, 3, 0), (6, 6, 0), (3, 9, 0), (6, 3, 3)]
_POINTS = [*(row[n:] + row[:n] for row in _THIRD for n in range(3)), (4, 4, 4)]
_SAMPLES = np.array(_POINTS, np.float32).T.copy() / 12
"""(3, 16), barycentric."""
SMOOTH, SHARP = 1.25, 4.0
"""The value over the gradient is only an estimate of the distance, so it counts this many times.
At a sharp edge it is the distance to where one side would go on."""
_BENT = 0.8
"""The cosine between two normals that may have such an edge between them."""
FARTHEST = 0.93
"""In tolerances, for a sample. The rest is for what lies between the samples."""
STEPS = 4
"""Of Newton's method, which may leap over a thin rim. Any further steps try the `_GUESSES`."""
_GUESSES = np.random.default_rng(0).normal(size=(64, 3)).astype(np.float32)
_GUESSES /= np.linalg.norm(_GUESSES, axis=1, keepdims=True)
THOROUGH = STEPS + len(_GUESSES)


class Search(NamedTuple):
    """How each sample looks for the surface."""

    farthest: float
    doubt: float
    steps: int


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
def place_in(brick: Brick, point: Vector) -> Vector:
    x, y, z = scaled(minus(point, brick.origin), 1 / brick.cell)
    return floats(x), floats(y), floats(z)


@inline
def is_bent(a: Vector, b: Vector, c: Vector) -> Real:
    """By a triangle's normals."""
    return minimum(minimum(dot(a, b), dot(b, c)), dot(c, a)) < _BENT


@inline
def strays(
    solid: Solid, brick: Brick, first: Vector, second: Vector, third: Vector, search: Search
) -> bool:
    """The triangle's corners are places in the brick, the same in every lane."""
    (u, v, w), (farthest, doubt, steps) = vector_at(_SAMPLES, 0, WIDTH), search
    points = madd(madd(scaled(first, u), second, v), third, w)
    # Beyond a crisp part's reach, and deep within it, the field is flat.
    inward = cross(minus(third, first), minus(second, first))
    offset, inside, waiting = thrice(floats(0)), iota() < 0, iota() >= 0
    for step in range(steps):
        level, gradient = probe(solid, brick, madd(points, offset, 1))
        inside, squared = inside if step else level > 0, dot(gradient, gradient)
        height = -level / sqrt(squared + 1e-20)
        far = sqrt(dot(offset, offset)) + doubt * abs(height) > farthest
        waiting &= far & ~(inside ^ (level > 0))
        if not bits(waiting):
            return False
        if step >= STEPS - 1:
            offset = scaled(
                vector_of(_GUESSES, (step - STEPS + 1) % len(_GUESSES)),
                floats(farthest / (1 + step % 2)),
            )
            continue
        way = choose(squared > 0, gradient, inward)
        offset = madd(offset, way, clamp(height, -1.0, 1.0) / sqrt(dot(way, way) + 1e-30))
        offset = scaled(offset, minimum(farthest / sqrt(dot(offset, offset) + 1e-30), 1))
    return True


@inline
def corners_stray(solid: Solid, brick: Brick, a: Corner, b: Corner, c: Corner) -> bool:
    """The brick's cell is their tolerance."""
    first, second = place_in(brick, a.point), place_in(brick, b.point)
    doubt = SHARP if is_bent(a.normal, b.normal, c.normal) else SMOOTH
    return strays(
        solid, brick, first, second, place_in(brick, c.point), Search(FARTHEST, doubt, STEPS)
    )
