"""The range query: interval bounds on the field over a region."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, WEIGHT, Balls, center, offset_to
from metaballs.blocks.boxes import Box, box_of
from metaballs.blocks.chebyshev import limits
from metaballs.blocks.csg import DEPTH, merge_totals, totals_needed, walk
from metaballs.blocks.grid import Grid
from metaballs.blocks.interpolants import MASS, Distant, Far, row_of
from metaballs.blocks.primitives import q_range
from metaballs.blocks.regions import Regions, corner_of, members_of
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import add, clear, load, stack, unsigned
from metaballs.compute.simd import WIDTH, Lanes, floats, greatest, iota, least
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.curves import Curve
from metaballs.formulas.vectors import Vector, scaled

SLACK = 1e-3
"""The engine's accuracy: how far a computed sum may lie outside an exact range."""

_PORTION = 8192
_TOTALS = DEPTH * WIDTH


@inline
def in_own_scale(balls: Balls, ball: int, box: Box) -> Box:
    """A box as seen from a ball's centre."""
    (x, y, z), half = box
    scale = balls.terms[ball, SCALE]
    return (
        (x - center(balls, ball, 0)) * scale,
        (y - center(balls, ball, 1)) * scale,
        (z - center(balls, ball, 2)) * scale,
    ), (half[0] * scale, half[1] * scale, half[2] * scale)


@inline
def distance_range(balls: Balls, ball: int, box: Box) -> tuple[float, float]:
    """Limits on q, a ball's scaled and squared distance, over a box."""
    middle, half = in_own_scale(balls, ball, box)
    return q_range(balls, ball, middle, half)


@inline
def term_range(curve: Curve, balls: Balls, ball: int, box: Box) -> tuple[float, float]:
    """The least and the greatest that a ball adds within a box."""
    (near, far), weight = distance_range(balls, ball, box), balls.terms[ball, WEIGHT]
    ends = curve.value(near) * weight, curve.value(far) * weight
    return min(ends), max(ends)


@inline
def far_range(far: Far | None, region: int, members: Array, start: int) -> tuple[float, float, int]:
    """The limits of any interpolant that starts a run, and where its balls start."""
    if far is None:
        return 0.0, 0.0, start
    row = row_of(far, region, members[start])
    if row < 0:
        return 0.0, 0.0, start
    (low, high), slack = limits(far.values[row, 0]), SLACK * far.notes[row, MASS]
    return low - slack, high + slack, start + 1


@inline
def _parts(half: Vector) -> Box:
    """A box in 16 parts, one to a lane, from its middle. They overlap by more than any rounding."""
    x, rest = floats(iota() & 3) - 1.5, iota() >> 2
    y, z, rows = floats(rest & 1) - 0.5, floats(rest >> 1) - 0.5, 2
    if not half[2]:
        y, rows = floats(rest) - 1.5, 4
    wide, tall, deep = floats(half[0] / 2), floats(2 * half[1] / rows), floats(half[2])
    return (x * wide, y * tall, z * deep), (0.50001 * wide, 0.50001 * tall, 0.50001 * deep)


class _Query(NamedTuple):
    curve: Curve
    balls: Balls
    members: Array
    boxes: Box
    origin: Vector
    distant: Distant
    lows: Array
    highs: Array


@inline
def _add_run(query: _Query, total: int, start: int, stop: int) -> None:
    curve, balls, members, (middles, halves), origin, distant, lows, highs = query
    below, above, start = far_range(distant.far, distant.region, members, start)
    low, high = floats(below), floats(above)
    for member in members[start:stop]:
        ball = unsigned(member)
        scale, weight = balls.terms[ball, SCALE], balls.terms[ball, WEIGHT]
        offsets = offset_to(balls, ball, middles, origin)
        near, far = q_range(balls, ball, offsets, scaled(halves, scale))
        highest, lowest = curve.value(near) * (1 + SLACK), curve.value(far) * (1 - SLACK)
        low += (lowest if weight > 0 else highest) * weight
        high += (highest if weight > 0 else lowest) * weight
    add(lows, total * WIDTH, low)
    add(highs, total * WIDTH, high)


@inline
def _merge(query: _Query, action: int, total: int, _: bool) -> None:
    for totals in (query.lows, query.highs):
        merge_totals(action, totals, totals[WIDTH:], total * WIDTH, (total + 1) * WIDTH, WIDTH)


@inline
def range_over(
    curve: Curve, balls: Balls, members: Array, boxes: Box, origin: Vector, distant: Distant
) -> tuple[Lanes, Lanes]:
    """The least and the greatest value in each of 16 boxes, which are float32 from `origin`."""
    lows, highs = stack(_TOTALS, np.float32), stack(_TOTALS, np.float32)
    clear(lows, 0, totals_needed(balls.tree) * WIDTH)
    clear(highs, 0, totals_needed(balls.tree) * WIDTH)
    query = _Query(curve, balls, members, boxes, origin, distant, lows, highs)
    walk(balls.tree, members, _add_run, _merge, query)
    return load(lows, 0), load(highs, 0)


@inline
def region_range(
    curve: Curve, balls: Balls, grid: Grid, regions: Regions, region: int
) -> tuple[float, float]:
    """The balls' extremes lie closer together in each part of a region than in the whole."""
    box = box_of(grid, corner_of(regions, region), regions.size[0], balls.centers.shape[1])
    members, distant = members_of(regions, region), Distant(regions.far, region, box)
    low, high = range_over(curve, balls, members, _parts(box[1]), box[0], distant)
    return least(low) - SLACK, greatest(high) + SLACK


@kernel
def _bound(
    start: int, stop: int, curve: Curve, balls: Balls, grid: Grid, regions: Regions, out: Array
) -> None:
    for region in range(start, stop):
        out[0, region], out[1, region] = region_range(curve, balls, grid, regions, region)


def value_ranges(curve: Curve, balls: Balls, grid: Grid, regions: Regions) -> Array:
    """(2, R): limits that no computed sum passes, below and above, anywhere in each region."""
    count = len(regions.spans)
    out = np.empty((2, count))
    grain = grain_size(count, count * _PORTION // (int(regions.counts.sum()) + 1))
    parallel_for(
        lambda start, stop: _bound(start, stop, curve, balls, grid, regions, out), count, grain
    )
    return out
