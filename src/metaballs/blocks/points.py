"""The field at any points.

Points are dealt into regions beside the balls, so the work follows the pairs that are near
each other, and then into smaller ones, so that the 16 points of a vector lie close together.
"""

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.blocks.balls import SHAPE_COLUMNS, SUPPORT, Balls, positive_box, typical_support
from metaballs.blocks.binning import divide
from metaballs.blocks.grid import Grid, padded
from metaballs.blocks.probes import NO_PAINTS, Scratch, enter_region, nearby, sum_at
from metaballs.blocks.regions import Regions, members_of, next_size, root
from metaballs.compute.jit import inline, kernel
from metaballs.compute.lanes import WIDTH, Lanes, doubles, iota, lane
from metaballs.compute.memory import gather, load_some
from metaballs.compute.threads import share, spread
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import where

_FEW_PAIRS = 2_000_000
"""So few pairs of a point and a ball are quicker to sum than to sort."""
_LEAF = 4
"""The side of the smallest region, in median supports."""
_RUN = 1024
"""The most points that one job takes."""


@inline
def _coordinate(points: Array, numbers: Lanes, axis: int) -> Lanes:
    dim = points.shape[1]
    return gather(points, numbers * dim + axis) if axis < dim else doubles(0)


@kernel
def _evaluate(
    curve: Curve,
    balls: Balls,
    regions: Regions,
    points: Array,
    order: Array,
    runs: Array,
    scratch: Scratch,
    out: Array,
) -> None:
    """Fill one column of `out` with values, or several with the gradient."""
    sloped = out.shape[1] > 1
    for run in range(len(runs)):
        members, start, stop = members_of(regions, runs[run, 0]), runs[run, 1], runs[run, 2]
        first = points[order[start]]
        origin = first[0], first[1], first[2] if len(first) > 2 else 0.0
        enter_region(balls, members, origin, scratch)
        for at in range(start, stop, WIDTH):
            numbers = where(iota() < stop - at, load_some(order, at, stop - at), order[at])
            point = (
                _coordinate(points, numbers, 0),
                _coordinate(points, numbers, 1),
                _coordinate(points, numbers, 2),
            )
            near = nearby(balls, members, origin, scratch, point, 0.0)
            value, gradient = sum_at(curve, balls, near, point, sloped)
            for column in range(out.shape[1]):
                result = gradient[column] if sloped else value
                for i in range(min(WIDTH, stop - at)):
                    out[order[at + i], column] = lane(result, i)


def _pair_up(balls: Balls, points: Array) -> tuple[Regions, Regions]:
    """The same regions twice, listing balls and listing points."""
    count, dim = points.shape
    whole = (0, 0, 0), (1, 1, 1)
    supports = balls.terms[:: 1 + len(balls.terms) // 1000, SUPPORT]
    supports = supports[supports > 0]
    if balls.endless or count * len(balls.terms) <= _FEW_PAIRS or not len(supports):
        return root(*whole, len(balls.terms)), root(*whole, count)

    no_shapes = frozen(np.empty((0, SHAPE_COLUMNS), np.float32))
    dots = Balls(points, frozen(np.zeros((count, 4), np.float32)), no_shapes, False)
    low, high = positive_box(dots)
    width = max(float(np.median(supports)), (high - low).max() / 2**40)
    grid = Grid(padded(low[:dim] - width / 2, 0.0), (width, width, width), 1)
    size = padded((high - low)[:dim] // width + 2, 0)
    of_balls, of_points = root((0, 0, 0), size, len(balls.terms)), root((0, 0, 0), size, count)
    wanted = max(typical_support(balls) / width, _LEAF)
    while max(of_balls.size) > _LEAF and of_points.counts.max(initial=0) > 4 * WIDTH:
        side = next_size(of_balls, count + len(balls.terms), wanted)
        of_balls = divide(balls, grid, of_balls, side)
        of_points = divide(dots, grid, of_points, side)
        shared = (of_balls.counts > 0) & (of_points.counts > 0)
        of_balls, of_points = of_balls.select(shared), of_points.select(shared)

    crowded = of_points.counts.sum() > 2 * WIDTH * len(of_points.spans)
    if crowded and max(of_points.size) <= _LEAF:
        stops = of_points.counts.cumsum()
        of_points = of_points._replace(
            spans=np.stack([stops - of_points.counts, stops], axis=1),
            members=divide(dots, grid, of_points, 1).members,
        )
    return of_balls, of_points


def _runs(regions: Regions) -> Array:
    """(region, start, stop) for each job."""
    pieces = -(-regions.counts // _RUN)
    owners = np.arange(len(pieces)).repeat(pieces)
    nth = np.arange(len(owners)) - (pieces.cumsum() - pieces)[owners]
    starts = regions.spans[owners, 0] + nth * _RUN
    return np.stack([owners, starts, np.minimum(starts + _RUN, regions.spans[owners, 1])], axis=1)


def evaluate(curve: Curve, balls: Balls, points: Array, *, gradient: bool = False) -> Array:
    """Values (M, 1) or gradients (M, dim) at float64 points (M, dim) that are read-only."""
    out = np.zeros((len(points), points.shape[1] if gradient else 1))
    of_balls, of_points = _pair_up(balls, points)
    runs, longest = _runs(of_points), int(of_balls.counts.max(initial=0))

    def work(start: int, stop: int) -> None:
        scratch = Scratch.sized(longest, NO_PAINTS)
        _evaluate(curve, balls, of_balls, points, of_points.members, runs[start:stop], scratch, out)

    pairs = int(of_balls.counts @ of_points.counts)
    spread(work, len(runs), share(len(runs), len(runs) * _FEW_PAIRS // 4 // (pairs + 1)), "Summing")
    return out
