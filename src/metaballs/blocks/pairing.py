"""Query points binned into the same regions as the balls, so that only near pairs cost work."""

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.blocks import far
from metaballs.blocks.balls import SHAPE_COLUMNS, SUPPORT, Balls
from metaballs.blocks.binning import bin_balls
from metaballs.blocks.chebyshev import ORDER
from metaballs.blocks.grid import Grid, block_start, padded
from metaballs.blocks.interpolants import Channels
from metaballs.blocks.regions import Regions, corner_of, members_of, next_size, root
from metaballs.blocks.survey import survey_of
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import stack, unsigned
from metaballs.compute.simd import WIDTH
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.curves import Curve

FEW_PAIRS = 2_000_000
"""So few pairs of a point and a ball are quicker to sum than to sort."""
_LEAF = 4
"""The side of the smallest region, in median supports."""


@inline
def _morton_code(points: Array, point: int, start: tuple[float, float, float], scale: float) -> int:
    """Which of a region's 64 parts a point is in, along a Z-order curve."""
    nook = 0
    for axis in range(points.shape[1]):
        quarter = min(int((points[unsigned(point), axis] - start[axis]) * scale), 3)
        nook |= (quarter & 1 | (quarter & 2) << 2) << axis
    return nook


@kernel
def _order(start: int, stop: int, points: Array, grid: Grid, regions: Regions, out: Array) -> None:
    """Sort each region's points so that any 16 in a row lie close together."""
    cursors, scale = stack(64, np.int64), 4 / (regions.size[0] * grid.spacing[0])
    for region in range(start, stop):
        x, y, z = corner_of(regions, region)
        low = block_start(grid, 0, x), block_start(grid, 1, y), block_start(grid, 2, z)
        cursors[:], total = 0, regions.spans[region, 0]
        for point in members_of(regions, region):
            cursors[_morton_code(points, point, low, scale)] += 1
        for nook in range(64):
            cursors[nook], total = total, total + cursors[nook]
        for point in members_of(regions, region):
            nook = _morton_code(points, point, low, scale)
            out[cursors[nook]] = point
            cursors[nook] += 1


def pair_up(
    curve: Curve, balls: Balls, points: Array, carried: Channels
) -> tuple[Grid, Regions, Regions]:
    """The same regions twice, listing balls and listing points."""
    count, dim = points.shape
    supports = balls.terms[:: 1 + len(balls.terms) // 1000, SUPPORT]
    supports = supports if (supports > 0).any() else balls.terms[:, SUPPORT]
    supports = supports[supports > 0]
    direct = not far.is_worthwhile(balls) if balls.infinite_support else not len(supports)
    if direct or count * len(balls.terms) <= FEW_PAIRS:
        whole = (0, 0, 0), (1, 1, 1)
        return (
            Grid((0.0, 0.0, 0.0), (1.0, 1.0, 1.0), 1),
            root(*whole, len(balls.terms)),
            root(*whole, count),
        )

    no_shapes = frozen(np.empty((0, SHAPE_COLUMNS), np.float32))
    dots = Balls(points, frozen(np.zeros((count, 4), np.float32)), no_shapes, False)
    low, high = survey_of(dots).box
    finest = max(1.001 * (high - low).max() / 2**40, abs(low).max() / 2**50, 1e-30)
    width = finest if balls.infinite_support else max(float(np.median(supports)), finest)
    grid = Grid(padded(low[:dim] - width / 2, 0.0), (width, width, width), 1)
    size = padded((high - low)[:dim] // width + 2, 0)
    of_balls, of_points = root((0, 0, 0), size, len(balls.terms)), root((0, 0, 0), size, count)
    if balls.infinite_support:
        return grid, *_pair_far(
            curve, balls, dots, grid, far.far_root(balls, of_balls, carried), of_points, carried
        )
    return grid, *_pair_near(balls, dots, grid, of_balls, of_points)


def _pair_far(
    curve: Curve,
    balls: Balls,
    dots: Balls,
    grid: Grid,
    of_balls: Regions,
    of_points: Regions,
    carried: Channels,
) -> tuple[Regions, Regions]:
    """Halve the regions for as long as that costs less than the sums that it saves."""
    of_points, nodes = of_points._replace(size=of_balls.size), ORDER ** balls.centers.shape[1]
    while (
        of_balls.size[0] > 1
        and of_balls.counts @ of_points.counts > 2 * nodes * (of_balls.counts + 32).sum()
    ):
        of_points = bin_balls(dots, grid, of_points, of_balls.size[0] // 2)
        wanted = of_points.counts > 0
        of_balls = far.downward_pass(curve, balls, grid, of_balls, wanted, carried)
        of_points = of_points.select(wanted)
    return of_balls, of_points


def _pair_near(
    balls: Balls, dots: Balls, grid: Grid, of_balls: Regions, of_points: Regions
) -> tuple[Regions, Regions]:
    count, width = len(dots.terms), grid.spacing[0]
    wanted = max(survey_of(balls).typical_support / width, _LEAF)
    while max(of_balls.size) > _LEAF and of_points.counts.max(initial=0) > 4 * WIDTH:
        side = next_size(of_balls, count + len(balls.terms), wanted)
        of_balls = bin_balls(balls, grid, of_balls, side)
        of_points = bin_balls(dots, grid, of_points, side)
        shared = (of_balls.counts > 0) & (of_points.counts > 0)
        of_balls, of_points = of_balls.select(shared), of_points.select(shared)

    order, regions = np.empty_like(of_points.members), len(of_points.spans)
    grain = grain_size(regions, regions * 20_000 // count)
    parallel_for(
        lambda start, stop: _order(start, stop, dots.centers, grid, of_points, order),
        regions,
        grain,
    )
    return of_balls, of_points._replace(members=order)
