"""Whether a triangle is within its tolerance of the true surface.

Its corners' normals clear most. The rest are measured on the field, at 16 points, and then at
16 more round the worst of those.
"""

from typing import NamedTuple

import numpy as np

from metaballs.compute.jit import inline, subroutine
from metaballs.compute.memory import vector_at, vector_of
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, greatest, iota, lowest_bit
from metaballs.formulas.ops import Real, maximum, minimum, sqrt, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.vectors import Vector, choose, cross, dot, madd, minus, scaled, thrice
from metaballs.meshing.adaptive.bricks import Brick, Solid, probe

_THIRDS = [
    [(24, 0, 0), (18, 6, 0), (12, 12, 0), (6, 18, 0), (12, 6, 6)],
    [(21, 3, 0), (15, 9, 0), (9, 15, 0), (3, 21, 0), (18, 3, 3)],
]
_ROWS = [[*(row[n:] + row[:n] for row in rows for n in range(3)), (8, 8, 8)] for rows in _THIRDS]
_POINTS = np.array(_ROWS, np.float32) / 24
_SAMPLES = _POINTS.transpose(0, 2, 1).copy()
"""Barycentric: a row for each sample, and a lane for each. The second set lies in between."""
_CLOSER = 0.375
"""The size of the triangle round the worst sample that is sampled too."""
ROUNDED, CREASED = 1.55, 2.4
"""How many times as far as a cubic along its edges the surface may be from a triangle. A crease
across an edge is twice as deep, and a corner within deeper still."""
SMOOTH, SHARP = 1.25, 4.0
"""The value over the gradient is only an estimate of the distance, so it counts this many times.
At a sharp edge it is the distance to where one side would go on."""
_BENT = 0.8
"""The cosine between two normals that may have such an edge between them."""
AT_SAMPLES = 0.95
"""In tolerances, for a sample. The rest is for what lies between the samples."""
CLEAR, _CLEAR_IF_ROUNDED = 0.6, 0.85
"""For `Search.clear`."""
STEPS = 4
"""Of Newton's method, which may leap over a thin rim. Any further steps try the `_GUESSES`."""
_GUESSES = np.random.default_rng(0).normal(size=(64, 3)).astype(np.float32)
_GUESSES /= np.linalg.norm(_GUESSES, axis=1, keepdims=True)
THOROUGH = STEPS + len(_GUESSES)
"""A search of so many steps takes both sets of samples."""


class Search(NamedTuple):
    """How each sample looks for the surface."""

    farthest: float
    doubt: float
    steps: int
    clear: float
    """If no sample is past this share of `farthest`, nothing between them is too far."""


class Corner(NamedTuple):
    point: Vector
    normal: Vector
    lift: float
    tolerance: float


@inline
def _gap(a: Corner, b: Corner, depth: float) -> float:
    """From an edge to the surface, if that bows `depth` times as far as a cubic would."""
    edge = minus(b.point, a.point)
    first, second = -dot(edge, a.normal) + b.lift - a.lift, dot(edge, b.normal) + a.lift - b.lift
    middle = (a.lift + b.lift) / 2 - (first + second) * (depth / 8)
    return maximum(abs(middle) + abs(first - second) * (1.5 / 20), abs(a.lift))


@inline
def tolerance_of(a: Corner, b: Corner, c: Corner) -> float:
    return minimum(minimum(a.tolerance, b.tolerance), c.tolerance)


@inline
def may_stray(a: Corner, b: Corner, c: Corner, depth: float) -> bool:
    """By its normals. `depth` is `ROUNDED` or `CREASED`."""
    gap = maximum(maximum(_gap(a, b, depth), _gap(b, c, depth)), _gap(c, a, depth))
    return gap > AT_SAMPLES * tolerance_of(a, b, c)


@inline
def place_in(brick: Brick, point: Vector) -> Vector:
    x, y, z = scaled(minus(point, brick.origin), 1 / brick.cell)
    return floats(x), floats(y), floats(z)


@inline
def is_bent(a: Vector, b: Vector, c: Vector) -> Real:
    """By a triangle's normals."""
    return minimum(minimum(dot(a, b), dot(b, c)), dot(c, a)) < _BENT


@inline
def _seek(solid: Solid, brick: Brick, points: Vector, inward: Vector, search: Search) -> Lanes:
    """About how far each point is from the surface. It is infinite if any is too far."""
    farthest, doubt, steps, _ = search
    offset, inside, waiting, distances = thrice(floats(0)), iota() < 0, iota() >= 0, floats(0)
    for step in range(steps):
        level, gradient = probe(solid, brick, madd(points, offset, 1))
        inside, squared = inside if step else level > 0, dot(gradient, gradient)
        height, gone = -level / sqrt(squared + 1e-20), sqrt(dot(offset, offset))
        distances = where(waiting, minimum(gone + abs(height), farthest), distances)
        waiting &= (gone + doubt * abs(height) > farthest) & ~(inside ^ (level > 0))
        if not bits(waiting):
            return distances
        if step < STEPS - 1:
            # Beyond a crisp part's reach, and deep within it, the field is flat.
            way = choose(squared > 0, gradient, inward)
            offset = madd(offset, way, clamp(height, -1.0, 1.0) / sqrt(dot(way, way) + 1e-30))
            offset = scaled(offset, minimum(farthest / sqrt(dot(offset, offset) + 1e-30), 1))
        else:
            guess = vector_of(_GUESSES, (step - STEPS + 1) % len(_GUESSES))
            offset = scaled(guess, floats(farthest / (1 + step % 2)))
    return floats(np.inf)


@subroutine
def strays(solid: Solid, brick: Brick, a: Vector, b: Vector, c: Vector, search: Search) -> bool:
    """The triangle's corners are places in the brick, the same in every lane."""
    inward, even = cross(minus(c, a), minus(b, a)), vector_at(_SAMPLES, 0, WIDTH)
    for which in range(1 + (search.steps == THOROUGH)):
        u, v, w = vector_at(_SAMPLES, 3 * WIDTH * which, WIDTH)
        for _ in range(2):
            distances = _seek(solid, brick, madd(madd(scaled(a, u), b, v), c, w), inward, search)
            worst = greatest(distances)
            if worst == np.inf:
                return True
            if not worst > search.clear * search.farthest:
                break
            middle = vector_of(_POINTS[which], lowest_bit(bits(distances == worst)))
            u, v, w = madd(middle, madd(even, thrice(floats(1)), -1 / 3), _CLOSER)
            u, v, w = maximum(u, 0), maximum(v, 0), maximum(w, 0)
            u, v, w = scaled((u, v, w), 1 / (u + v + w))
    return False


@inline
def corners_stray(
    solid: Solid, brick: Brick, a: Corner, b: Corner, c: Corner, depth: float
) -> bool:
    """The brick's cell is their tolerance."""
    first, second = place_in(brick, a.point), place_in(brick, b.point)
    doubt = SHARP if is_bent(a.normal, b.normal, c.normal) else SMOOTH
    search = Search(AT_SAMPLES, doubt, STEPS, _CLEAR_IF_ROUNDED if depth == ROUNDED else CLEAR)
    return strays(solid, brick, first, second, place_in(brick, c.point), search)
