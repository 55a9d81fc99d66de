"""The least and the most that balls can add up to anywhere in a region."""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, WEIGHT, Balls, center, is_shaped, shape_of
from metaballs.blocks.grid import Grid, block_start
from metaballs.blocks.interpolants import MASS, Far, limits
from metaballs.blocks.regions import Regions, corner_of, members_of
from metaballs.blocks.unions import ADD, BALLS, DEPTH, DONE, LARGER, WALK, next_step, start_walk
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import stack, unsigned
from metaballs.compute.threads import share, spread
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import maximum
from metaballs.formulas.shapes import Vector, dot, thickness

SLACK = 1e-3
"""The engine's accuracy: how far a computed sum may lie outside an exact range."""

_PORTION = 8192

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
def _gaps(middle: float, half: float, extent: float) -> tuple[float, float]:
    near = maximum(abs(middle) - half - extent, 0.0)
    far = maximum(abs(middle) + half - extent, 0.0)
    return near * near, far * far


@inline
def _turned_gaps(row: Vector, offset: Vector, half: Vector, extent: float) -> tuple[float, float]:
    return _gaps(dot(row, offset), dot((abs(row[0]), abs(row[1]), abs(row[2])), half), extent)


@inline
def distance_range(balls: Balls, ball: int, box: Box) -> tuple[float, float]:
    """Limits on q, a ball's scaled and squared distance, over a box."""
    middle, half = box
    offset = (
        middle[0] - center(balls, ball, 0),
        middle[1] - center(balls, ball, 1),
        middle[2] - center(balls, ball, 2),
    )
    scale = np.float64(balls.terms[ball, SCALE])
    narrowest = 1.0
    if is_shaped(balls, ball):
        shape = shape_of(balls, ball)
        # The sums turn an offset in float32, which blurs the side of a long, thin shape.
        blur = 3e-7 * (abs(offset[0]) + abs(offset[1]) + abs(offset[2]))
        half = half[0] + blur, half[1] + blur, half[2] + blur
        x = _turned_gaps(shape.u, offset, half, shape.extent[0] / scale)
        y = _turned_gaps(shape.v, offset, half, shape.extent[1] / scale)
        z = _turned_gaps(shape.w, offset, half, shape.extent[2] / scale)
        if shape.taper:
            rows = abs(shape.u[0]), abs(shape.u[1]), abs(shape.u[2])
            narrowest = thickness(shape, (dot(shape.u, offset) - dot(rows, half)) * scale)
    else:
        x = _gaps(offset[0], half[0], 0.0)
        y = _gaps(offset[1], half[1], 0.0)
        z = _gaps(offset[2], half[2], 0.0)
    return (x[0] + y[0] + z[0]) * scale * scale, (x[1] + y[1] + z[1]) * (scale / narrowest) ** 2


@inline
def _far_range(far: Far | None, region: int) -> tuple[float, float]:
    if far is None:
        return -SLACK, SLACK
    low, high = limits(far.values[far.rows[region], 0])
    slack = SLACK * (1 + far.masses[far.rows[region], MASS])
    return low - slack, high + slack


@inline
def _range_of_sum(curve: Curve, balls: Balls, members: Array, box: Box) -> tuple[float, float]:
    low = high = 0.0
    for ball in members:
        weight = balls.terms[unsigned(ball), WEIGHT]
        if weight != 0:
            near, far = distance_range(balls, unsigned(ball), box)
            a, b = weight * curve.value(near), weight * curve.value(far)
            low += min(a, b) - SLACK * abs(min(a, b))
            high += max(a, b) + SLACK * abs(max(a, b))
    return low, high


@inline
def _take_in(action: int, totals: Array, total: int) -> None:
    ours, theirs = totals[total], totals[total + 1]
    totals[total] = (
        ours + theirs
        if action == ADD
        else max(ours, theirs)
        if action == LARGER
        else min(ours, theirs)
    )
    totals[total + 1] = 0


@kernel
def _bound(
    start: int, stop: int, curve: Curve, balls: Balls, grid: Grid, regions: Regions, out: Array
) -> None:
    lows, highs = stack(DEPTH, np.float64), stack(DEPTH, np.float64)
    lows[:] = highs[:] = 0
    for region in range(start, stop):
        box = box_of(grid, corner_of(regions, region), regions.size[0], balls.centers.shape[1])
        members, walk = members_of(regions, region), start_walk(stack(WALK, np.int32))
        lows[0] = highs[0] = 0
        while True:
            step = next_step(balls.tree, members, walk)
            if step.action == DONE:
                break
            if step.action == BALLS:
                low, high = _range_of_sum(curve, balls, members[step.start : step.stop], box)
                lows[step.total] += low
                highs[step.total] += high
            else:
                _take_in(step.action, lows, step.total)
                _take_in(step.action, highs, step.total)
        low, high = _far_range(regions.far, region)
        out[0, region], out[1, region] = lows[0] + low, highs[0] + high


def value_ranges(curve: Curve, balls: Balls, grid: Grid, regions: Regions) -> Array:
    """(2, R): limits that no computed sum passes, below and above, anywhere in each region."""
    count = len(regions.spans)
    out = np.empty((2, count))
    grain = share(count, count * _PORTION // (int(regions.counts.sum()) + 1))
    spread(lambda start, stop: _bound(start, stop, curve, balls, grid, regions, out), count, grain)
    return out
