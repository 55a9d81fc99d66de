"""How far triangles are from the true surface, measured on the field itself."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls, center, support
from metaballs.blocks.culling import near_box, spans_of
from metaballs.blocks.probes import Scratch
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load, stack, store
from metaballs.compute.simd import WIDTH, Lanes, floats, iota, lane
from metaballs.formulas.ops import maximum, minimum, sqrt
from metaballs.formulas.vectors import Vector, choose, dot, madd, scaled
from metaballs.meshing.adaptive.bricks import Brick, Solid, height_at, in_world, probe

_SAMPLES = np.array([(0.63, 0.37, 0), (0.37, 0.63, 0), (1 / 3, 1 / 3, 1 / 3)], np.float32)
"""Barycentric: two on the first edge, where a cubic nearly peaks, and the centroid."""
_ROOM = len(_SAMPLES) * WIDTH


class Gauge(NamedTuple):
    """The field round a run of vertices, laid out by `enter_region`."""

    solid: Solid
    members: Array
    origin: Vector
    scratch: Scratch
    capped: bool


class Heights(NamedTuple):
    """Above the surface, in tolerances."""

    lowest: Lanes
    highest: Lanes
    """Along each triangle's first edge."""
    centers: Lanes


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
    level, gradient = probe(gauge.solid, brick, in_world(brick, places))
    scale = -1 / sqrt(dot(gradient, gradient) + 1e-20)
    x, y, z = scaled(gradient, scale)
    return lane(level * scale, 0), (lane(x, 0), lane(y, 0), lane(z, 0))


@inline
def heights_of(
    gauge: Gauge,
    middle: Vector,
    tolerance: float,
    corners: tuple[Vector, Vector, Vector],
    used: Lanes,
) -> Heights:
    """Of triangles that lie among their second corners."""
    a, b, c = corners
    brick, heights = _brick_round(gauge, middle, tolerance, b, used), stack(_ROOM, np.float32)
    for n in range(len(_SAMPLES)):
        place = madd(madd(scaled(b, _SAMPLES[n, 1]), c, _SAMPLES[n, 2]), a, _SAMPLES[n, 0])
        store(heights, n * WIDTH, height_at(gauge.solid, brick, choose(used, place, a)))
    first, second = load(heights, 0), load(heights, WIDTH)
    return Heights(minimum(first, second), maximum(first, second), load(heights, 2 * WIDTH))
