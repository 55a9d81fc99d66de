"""How far triangles are from the true surface, measured on the field itself."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls, center, support
from metaballs.blocks.culling import near_box, spans_of
from metaballs.blocks.probes import Scratch
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load, stack, store
from metaballs.compute.simd import WIDTH, Lanes
from metaballs.formulas.ops import maximum, minimum
from metaballs.formulas.vectors import Vector, madd, scaled
from metaballs.meshing.adaptive.bricks import Brick, Solid, height_at, in_world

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
def heights_of(
    gauge: Gauge,
    middle: Vector,
    tolerance: float,
    corners: tuple[Vector, Vector, Vector],
    used: Lanes,
) -> Heights:
    """Of triangles that lie among their second corners, given in tolerances from `middle`."""
    (solid, members, origin, scratch, _), (a, b, c) = gauge, corners
    whole = Brick(members, middle, tolerance, False)
    near = near_box(
        solid.balls, members, scratch, spans_of(in_world(whole, b), used, origin, tolerance)
    )
    brick, heights = Brick(near, middle, tolerance, gauge.capped), stack(_ROOM, np.float32)
    for n in range(len(_SAMPLES)):
        place = madd(madd(scaled(b, _SAMPLES[n, 1]), c, _SAMPLES[n, 2]), a, _SAMPLES[n, 0])
        store(heights, n * WIDTH, height_at(solid, brick, place))
    first, second = load(heights, 0), load(heights, WIDTH)
    return Heights(minimum(first, second), maximum(first, second), load(heights, 2 * WIDTH))
