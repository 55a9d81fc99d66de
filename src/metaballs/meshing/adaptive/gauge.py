"""How far triangles are from the true surface, measured on the field itself."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import ORIGIN, Balls, center, support
from metaballs.blocks.csg import totals_needed
from metaballs.blocks.culling import near_box, spans_of
from metaballs.blocks.probes import Scratch
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load, stack, store, vector_at, vector_of
from metaballs.compute.simd import WIDTH, Lanes, floats, iota
from metaballs.formulas.ops import maximum, minimum, sqrt
from metaballs.formulas.vectors import Vector, choose, dot, madd, minus, scaled, thrice
from metaballs.meshing.adaptive.bricks import Brick, Solid, height_at, probe
from metaballs.meshing.adaptive.crossings import store_vector
from metaballs.meshing.adaptive.straying import (
    CLEAR,
    SHARP,
    SMOOTH,
    THOROUGH,
    Search,
    place_in,
    strays,
)
from metaballs.meshing.adaptive.surfaces import Surface

_SAMPLES = np.array([(1 / 3, 1 / 3, 1 / 3), (5 / 8, 3 / 8, 0), (3 / 8, 5 / 8, 0)], np.float32)
"""Barycentric. The centroid comes first, then two on the first edge, where a cubic nearly peaks."""
LEVER = float(_SAMPLES[:, 0].max())
"""The most that a sample moves with a triangle's first corner."""
_FINAL = 0.98
"""In tolerances: how far the samples of a finished triangle may be from the surface."""
_ROW = len(_SAMPLES) * WIDTH
_PACKED = 3 * _ROW


class Gauge(NamedTuple):
    """The field round a run of vertices, laid out by `enter_region`."""

    solid: Solid
    members: Array
    origin: Vector
    scratch: Scratch
    capped: bool


class Leeway(NamedTuple):
    """In tolerances. The triangles fit as they are where neither of the first two is under 0."""

    up: Lanes
    down: Lanes
    """How far each one's first corner may move before a sample is too far from the surface."""
    centers: Lanes
    """The heights of their centroids."""
    farthest: Lanes
    """How far their worst samples are from the surface."""


@kernel
def list_reaching(balls: Balls, box: Array, out: Array) -> int:
    count = 0
    for ball in range(len(out)):
        reaches, out[count] = True, ball
        for axis in range(3):
            middle, half = center(balls, ball, axis), support(balls, ball, axis)
            reaches &= (middle + half >= box[0, axis]) & (middle - half <= box[1, axis])
        count += reaches
    return count


@inline
def brick_round(gauge: Gauge, middle: Vector, tolerance: float, rim: Vector, used: Lanes) -> Brick:
    """With the balls that reach the box of these places, which are in tolerances from `middle`."""
    solid, members, origin, scratch, capped = gauge
    places = madd(minus(middle, origin), rim, tolerance)
    near = near_box(solid.balls, members, scratch, spans_of(places, used, ORIGIN, tolerance))
    return Brick(near, middle, tolerance, capped)


@inline
def surface_near(solid: Solid, brick: Brick, place: Vector) -> tuple[Lanes, Vector]:
    """The height of each place above the surface, and the normal there."""
    level, gradient = probe(solid, brick, place)
    scale = -1 / sqrt(dot(gradient, gradient) + 1e-20)
    return level * scale, scaled(gradient, scale)


@inline
def leeway_of(
    solid: Solid,
    brick: Brick,
    corners: tuple[Vector, Vector, Vector],
    count: int,
    rooms: tuple[Lanes, Lanes],
) -> Leeway:
    """Of `count` smooth triangles, with this room at their first edges and within."""
    (a, b, c), packed = corners, stack(_PACKED, np.float32)
    for n in range(len(_SAMPLES)):  # Each sample's lanes follow the last one's, with no gap.
        place = madd(madd(scaled(b, _SAMPLES[n, 1]), c, _SAMPLES[n, 2]), a, _SAMPLES[n, 0])
        store_vector(packed, n * count, _ROW, choose(iota() < count, place, thrice(floats(0))))
    for at in range(0, len(_SAMPLES) * count, WIDTH):
        store(packed, at, height_at(solid, brick, vector_at(packed, at, _ROW)))
    up, down, farthest = floats(np.inf), floats(np.inf), floats(0)
    for n in range(len(_SAMPLES)):
        height, lever, room = (
            load(packed, n * count),
            1 / _SAMPLES[n, 0],
            rooms[0] if n else rooms[1],
        )
        up, down = minimum((room - height) * lever, up), minimum((room + height) * lever, down)
        farthest = maximum(abs(height), farthest)
    return Leeway(up, down, load(packed, 0), farthest)


@kernel
def mark_astray(gauge: Gauge, surface: Surface, faces: Array, astray: Array) -> None:
    """Of the faces that are marked, keep those that are too far from the surface."""
    points, each = surface.vertices, surface.tolerances
    doubt = 2 * SHARP if gauge.capped or totals_needed(gauge.solid.balls.tree) > 1 else SMOOTH
    for face in range(len(faces)):
        if not astray[face]:
            continue
        i, j, k = vector_of(faces, face)
        tolerance = np.float64(maximum(maximum(each[i], each[j]), each[k]))
        brick = Brick(gauge.members, vector_of(points, i), tolerance, gauge.capped)
        a, b, c = (
            thrice(floats(0)),
            place_in(brick, vector_of(points, j)),
            place_in(brick, vector_of(points, k)),
        )
        rim = choose(iota() == 0, a, choose(iota() == 1, b, c))
        brick = brick_round(gauge, brick.origin, tolerance, rim, iota() >= 0)
        astray[face] = strays(gauge.solid, brick, a, b, c, Search(_FINAL, doubt, THOROUGH, CLEAR))
