"""A brick: the eight cells of a node of the octree, with their 27 samples and 54 edges.

Sample (x, y, z) is number `x + 3y + 9z`. A cell takes the SIMD lane, and the bit of a mask, of its
first sample, so one load at an offset gives the same corner of every cell. The edge that leaves a
sample along an axis has the slot `sample + SAMPLES * axis`. Lengths within a brick are in cells.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls
from metaballs.blocks.boxes import Box
from metaballs.blocks.interpolants import NOTHING_FAR
from metaballs.blocks.probes import sum_at
from metaballs.blocks.proxies import Proxy, proxy_at
from metaballs.blocks.ranges import SLACK, range_over
from metaballs.compute.jit import inline, subroutine
from metaballs.compute.simd import Lanes, doubles, floats
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import minimum, sqrt, where
from metaballs.formulas.vectors import Vector, choose, dot, madd, scaled, thrice

SAMPLES = 32
"""The room for the 27: two SIMD vectors."""
SLOTS = 3 * SAMPLES

_PLACES = [(x, y, z) for z, y, x in product(range(3), repeat=3)]
PLACES = np.array(_PLACES + [(0, 0, 0)] * (SAMPLES - 27), np.float32).T.copy()
"""(3, SAMPLES): where each sample is."""
CORNERS = np.array([n for n, place in enumerate(_PLACES) if max(place) < 2])
"""Each cell's first sample, which is also the offset to that corner of any cell."""
ALL_CELLS = int(sum(1 << CORNERS))


def _cells_at(axis: int, sample: int) -> int:
    offsets = PLACES[:, sample] - PLACES[:, CORNERS].T
    touching = ((offsets >= 0) & (offsets <= 1)).all(axis=1) & (offsets[:, axis] == 0)
    return int(sum(1 << CORNERS[touching])) if sample < len(_PLACES) else 0


EDGE_CELLS = np.array([_cells_at(*divmod(slot, SAMPLES)) for slot in range(SLOTS)], np.int32)
"""A mask of the cells that have each edge."""


class Solid(NamedTuple):
    """What is meshed: the inside of a field, within bounds that may be infinite."""

    curve: Curve
    balls: Balls
    low: tuple[float, float, float]
    high: tuple[float, float, float]
    proxy: Proxy | None = None
    """For a part that the balls leave out. Only `probe` adds it."""


class Brick(NamedTuple):
    members: Array
    """The balls that reach it."""
    origin: tuple[float, float, float]
    cell: float
    capped: bool
    """Whether any bound is near."""


@inline
def is_capped(solid: Solid, point: Vector, reach: float) -> bool:
    capped = False
    for axis in range(3):
        capped |= (point[axis] - reach < solid.low[axis]) | (point[axis] + reach > solid.high[axis])
    return capped


@inline
def _depth(solid: Solid, brick: Brick, point: Vector) -> tuple[Lanes, Vector]:
    """How many cells each point is within the bounds, and the gradient of that."""
    depth, gradient = floats(1e9), thrice(floats(0))
    for axis in range(3):
        above, below = point[axis] - solid.low[axis], solid.high[axis] - point[axis]
        own = floats(minimum(minimum(above, below) * (1 / brick.cell), 1e9))
        sign = where(above < below, floats(1), floats(-1))
        inward = scaled((floats(axis == 0), floats(axis == 1), floats(axis == 2)), sign)
        depth, gradient = minimum(own, depth), choose(own < depth, inward, gradient)
    return depth, gradient


@inline
def in_world(brick: Brick, place: Vector) -> Vector:
    (x, y, z), cell = brick.origin, brick.cell
    return doubles(place[0]) * cell + x, doubles(place[1]) * cell + y, doubles(place[2]) * cell + z


@inline
def _capped(
    solid: Solid, brick: Brick, point: Vector, sums: tuple[Lanes, Vector]
) -> tuple[Lanes, Vector]:
    level, gradient = sums[0] - 1, scaled(sums[1], brick.cell)
    if brick.capped:
        depth, inward = _depth(solid, brick, point)
        return minimum(level, depth), choose(depth < level, inward, gradient)
    return level, gradient


@subroutine
def probe_world(solid: Solid, brick: Brick, point: Vector) -> tuple[Lanes, Vector]:
    """At float64 points, a level that is above 0 inside the solid, and its change for each cell."""
    sums = sum_at(solid.curve, solid.balls, brick.members, point, True, NOTHING_FAR)
    return _capped(solid, brick, point, sums)


@subroutine
def probe(solid: Solid, brick: Brick, place: Vector) -> tuple[Lanes, Vector]:
    """The same at places in the brick. It is quicker, but its last digit depends on the brick."""
    point = scaled(place, brick.cell)
    term, slope = proxy_at(solid.proxy, solid.curve, point, brick.origin)
    value, gradient = sum_at(
        solid.curve, solid.balls, brick.members, point, True, NOTHING_FAR, brick.origin
    )
    sums = value + term, madd(gradient, slope, 1)
    return _capped(solid, brick, in_world(brick, place), sums)


@inline
def height_at(solid: Solid, brick: Brick, place: Vector) -> Lanes:
    """How many cells each place is outside the surface, if it is near."""
    level, gradient = probe(solid, brick, place)
    return -level / sqrt(dot(gradient, gradient) + 1e-20)


@subroutine
def field_range(solid: Solid, brick: Brick, boxes: Box) -> tuple[Lanes, Lanes]:
    """Limits on the level over lanes of boxes, were there no bounds."""
    world = scaled(boxes[0], brick.cell), scaled(boxes[1], brick.cell)
    low, high = range_over(
        solid.curve, solid.balls, brick.members, world, brick.origin, NOTHING_FAR
    )
    return low - (1 + SLACK), high - (1 - SLACK)


@inline
def within_bounds(
    solid: Solid, brick: Brick, boxes: Box, low: Lanes, high: Lanes
) -> tuple[Lanes, Lanes]:
    """The limits from `field_range`, with the bounds."""
    for axis in range(3 * brick.capped):
        middle, half = doubles(boxes[0][axis]) * brick.cell + brick.origin[axis], boxes[1][axis]
        depth = minimum(middle - solid.low[axis], solid.high[axis] - middle) * (1 / brick.cell)
        own = floats(minimum(depth, 1e9))
        low, high = minimum(low, own - half - 1e-5), minimum(high, own + half + 1e-5)
    return low, high
