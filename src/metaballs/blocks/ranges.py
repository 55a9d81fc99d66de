"""The least and the most that balls can add up to anywhere in a region."""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import (
    ORIGIN,
    SCALE,
    WEIGHT,
    Balls,
    center,
    is_shaped,
    offset_to,
    shape_of,
)
from metaballs.blocks.grid import Grid, block_start
from metaballs.blocks.interpolants import MASS, Far, limits
from metaballs.blocks.regions import Regions, corner_of, members_of
from metaballs.blocks.unions import (
    BALLS,
    DEPTH,
    DONE,
    WALK,
    next_step,
    start_walk,
    take_in,
    totals_needed,
)
from metaballs.compute.jit import inline, kernel
from metaballs.compute.lanes import WIDTH, floats, greatest, iota, least
from metaballs.compute.memory import add, clear, load, stack, unsigned
from metaballs.compute.threads import share, spread
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import Real, maximum
from metaballs.formulas.shapes import Vector, dot, thickness

SLACK = 1e-3
"""The engine's accuracy: how far a computed sum may lie outside an exact range."""

_PORTION = 8192
_TOTALS = DEPTH * WIDTH

Box = tuple[Vector, Vector]
"""A middle and three half sizes."""


@inline
def box_of(grid: Grid, corner: tuple[int, int, int], size: int, dim: int) -> Box:
    """The box of the blocks from this corner on, `size` of them a side. In 2D it is flat."""
    half = size / 2
    depth = half if dim == 3 else 0.0
    return (
        block_start(grid, 0, corner[0] + half),
        block_start(grid, 1, corner[1] + half),
        block_start(grid, 2, corner[2] + depth),
    ), (
        half * grid.step * grid.spacing[0],
        half * grid.step * grid.spacing[1],
        depth * grid.step * grid.spacing[2],
    )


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
def _gaps(middle: Real, half: Real, extent: float) -> tuple[Real, Real]:
    return maximum(abs(middle) - (half + extent), 0.0), maximum(abs(middle) + (half - extent), 0.0)


@inline
def squared_gaps(middle: Vector, half: Vector, extent: Vector = ORIGIN) -> tuple[Real, Real]:
    """To the nearest and the farthest point of a box, from the origin or this extent round it."""
    x, y, z = (
        _gaps(middle[0], half[0], extent[0]),
        _gaps(middle[1], half[1], extent[1]),
        _gaps(middle[2], half[2], extent[2]),
    )
    near, far = (x[0], y[0], z[0]), (x[1], y[1], z[1])
    return dot(near, near), dot(far, far)


@inline
def across(row: Vector, half: Vector) -> Real:
    """Half of a box's width along one of a shape's axes."""
    return dot((abs(row[0]), abs(row[1]), abs(row[2])), half)


@inline
def q_range(balls: Balls, ball: int, middle: Vector, half: Vector) -> tuple[Real, Real]:
    """Over a box in the ball's own scale, or over lanes of such boxes."""
    if not is_shaped(balls, ball):
        return squared_gaps(middle, half)
    shape = u, v, w, extent, _ = shape_of(balls, ball)
    # The sums turn an offset in float32, which blurs the side of a long, thin shape.
    blur = 3e-7 * (abs(middle[0]) + abs(middle[1]) + abs(middle[2]))
    wide = half[0] + blur, half[1] + blur, half[2] + blur
    turned = dot(u, middle), dot(v, middle), dot(w, middle)
    widths = across(u, wide), across(v, wide), across(w, wide)
    near, far = squared_gaps(turned, widths, extent)
    narrowest = thickness(shape, turned[0] - widths[0])
    return near, far / (narrowest * narrowest)


@inline
def distance_range(balls: Balls, ball: int, box: Box) -> tuple[float, float]:
    """Limits on q, a ball's scaled and squared distance, over a box."""
    middle, half = in_own_scale(balls, ball, box)
    return q_range(balls, ball, middle, half)


@inline
def _far_range(far: Far | None, region: int) -> tuple[float, float]:
    if far is None:
        return -SLACK, SLACK
    low, high = limits(far.values[far.rows[region], 0])
    slack = SLACK * (1 + far.masses[far.rows[region], MASS])
    return low - slack, high + slack


@inline
def _parts(half: Vector) -> Box:
    """A box in 16 parts, one to a lane, from its middle. They overlap by more than any rounding."""
    x, rest = floats(iota() & 3) - 1.5, iota() >> 2
    y, z, rows = floats(rest & 1) - 0.5, floats(rest >> 1) - 0.5, 2
    if not half[2]:
        y, rows = floats(rest) - 1.5, 4
    wide, tall, deep = floats(half[0] / 2), floats(2 * half[1] / rows), floats(half[2])
    return (x * wide, y * tall, z * deep), (0.50001 * wide, 0.50001 * tall, 0.50001 * deep)


@inline
def _add_ranges(
    curve: Curve, balls: Balls, members: Array, box: Box, lows: Array, highs: Array
) -> None:
    """For each part of the box. The balls' extremes lie closer together there than in the whole."""
    middles, (wide, tall, deep) = _parts(box[1])
    low = high = floats(0)
    for member in members:
        ball = unsigned(member)
        scale, weight = balls.terms[ball, SCALE], balls.terms[ball, WEIGHT]
        halves = wide * scale, tall * scale, deep * scale
        near, far = q_range(balls, ball, offset_to(balls, ball, middles, box[0]), halves)
        highest, lowest = curve.value(near) * (1 + SLACK), curve.value(far) * (1 - SLACK)
        low += (lowest if weight > 0 else highest) * weight
        high += (highest if weight > 0 else lowest) * weight
    add(lows, 0, low)
    add(highs, 0, high)


@kernel
def _bound(
    start: int, stop: int, curve: Curve, balls: Balls, grid: Grid, regions: Regions, out: Array
) -> None:
    lows, highs = stack(_TOTALS, np.float32), stack(_TOTALS, np.float32)
    for region in range(start, stop):
        box = box_of(grid, corner_of(regions, region), regions.size[0], balls.centers.shape[1])
        members, walk = members_of(regions, region), start_walk(stack(WALK, np.int32))
        clear(lows, 0, totals_needed(balls.tree) * WIDTH)
        clear(highs, 0, totals_needed(balls.tree) * WIDTH)
        while True:
            step = next_step(balls.tree, members, walk)
            if step.action == DONE:
                break
            low, high = lows[step.total * WIDTH :], highs[step.total * WIDTH :]
            if step.action == BALLS:
                _add_ranges(curve, balls, members[step.start : step.stop], box, low, high)
            else:
                take_in(step.action, low, low[WIDTH:], 0, WIDTH, WIDTH)
                take_in(step.action, high, high[WIDTH:], 0, WIDTH, WIDTH)
        below, above = _far_range(regions.far, region)
        out[0, region] = least(load(lows, 0)) + below
        out[1, region] = greatest(load(highs, 0)) + above


def value_ranges(curve: Curve, balls: Balls, grid: Grid, regions: Regions) -> Array:
    """(2, R): limits that no computed sum passes, below and above, anywhere in each region."""
    count = len(regions.spans)
    out = np.empty((2, count))
    grain = share(count, count * _PORTION // (int(regions.counts.sum()) + 1))
    spread(lambda start, stop: _bound(start, stop, curve, balls, grid, regions, out), count, grain)
    return out
