"""How far triangles are from the true surface, measured on the field itself."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls, center, support
from metaballs.blocks.culling import near_box, spans_of
from metaballs.blocks.probes import Scratch
from metaballs.compute.jit import inline, kernel
from metaballs.compute.simd import Lanes, floats, iota, lane
from metaballs.formulas.ops import minimum, sqrt
from metaballs.formulas.vectors import Vector, choose, dot, madd, scaled
from metaballs.meshing.adaptive.bricks import Brick, Solid, height_at, in_world, probe

_SAMPLES = np.array(
    [
        (1, 1, 1),
        (5, 3, 0),
        (3, 5, 0),
        (7, 1, 0),
        (1, 7, 0),
        (4, 1, 1),
        (1, 3, 3),
        (2, 4, 1),
        (2, 1, 4),
    ]
)
_SAMPLES = (_SAMPLES / _SAMPLES.sum(axis=1, keepdims=True)).astype(np.float32)
"""Barycentric. The centroid comes first, then two on the first edge, where a cubic nearly peaks."""
FEW, ALL = 3, len(_SAMPLES)
"""How many of those a smooth surface needs, and one with a crease."""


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
def _brick_round(
    gauge: Gauge, middle: Vector, tolerance: float, places: Vector, used: Lanes
) -> Brick:
    """With the balls that reach the box of these places, which are in tolerances from `middle`."""
    solid, members, origin, scratch, capped = gauge
    points = in_world(Brick(members, middle, tolerance, capped), places)
    near = near_box(solid.balls, members, scratch, spans_of(points, used, origin, tolerance))
    return Brick(near, middle, tolerance, capped)


@inline
def surface_near(
    gauge: Gauge, middle: Vector, tolerance: float, place: Vector
) -> tuple[float, Vector]:
    """The height of one place above the surface, and the normal there."""
    places = floats(place[0]), floats(place[1]), floats(place[2])
    brick = _brick_round(gauge, middle, tolerance, places, iota() >= 0)
    level, gradient = probe(gauge.solid, brick, places)
    scale = -1 / sqrt(dot(gradient, gradient) + 1e-20)
    x, y, z = scaled(gradient, scale)
    return lane(level * scale, 0), (lane(x, 0), lane(y, 0), lane(z, 0))


@inline
def leeway_of(
    gauge: Gauge,
    middle: Vector,
    tolerance: float,
    corners: tuple[Vector, Vector, Vector],
    used: Lanes,
    rooms: tuple[Lanes, Lanes],
    samples: int,
) -> Leeway:
    """Of triangles that lie among their second corners, with this room at edges and within."""
    (a, b, c), up, down, centers = corners, floats(np.inf), floats(np.inf), floats(0)
    brick = _brick_round(gauge, middle, tolerance, b, used)
    for n in range(samples):
        place = madd(madd(scaled(b, _SAMPLES[n, 1]), c, _SAMPLES[n, 2]), a, _SAMPLES[n, 0])
        height, lever = height_at(gauge.solid, brick, choose(used, place, a)), 1 / _SAMPLES[n, 0]
        room, centers = rooms[1] if _SAMPLES[n, 2] else rooms[0], centers if n else height
        up, down = minimum((room - height) * lever, up), minimum((room + height) * lever, down)
    return Leeway(up, down, centers)
