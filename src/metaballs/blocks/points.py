"""The field at any points.

Points are dealt into regions beside the balls, so the work follows the pairs that are near
each other, and then into smaller ones, so that the 16 points of a vector lie close together.
"""

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.blocks import far
from metaballs.blocks.balls import SHAPE_COLUMNS, SUPPORT, Balls, positive_box, typical_support
from metaballs.blocks.binning import divide
from metaballs.blocks.grid import Grid, padded
from metaballs.blocks.interpolants import ORDER
from metaballs.blocks.probes import (
    NO_PAINTS,
    Paints,
    Scratch,
    enter_region,
    far_at,
    near_box,
    paint_at,
    spans_of,
    sum_at,
)
from metaballs.blocks.ranges import box_of
from metaballs.blocks.regions import Regions, corner_of, members_of, next_size, root
from metaballs.compute.jit import inline, kernel
from metaballs.compute.lanes import WIDTH, Lanes, doubles, iota
from metaballs.compute.memory import gather, load_some, store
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
    grid: Grid,
    regions: Regions,
    points: Array,
    order: Array,
    runs: Array,
    paints: Paints | None,
    scratch: Scratch,
    out: Array,
) -> None:
    """Fill one column of `out` with values, or several with the gradient or with `paints`."""
    sloped = out.shape[1] > 1
    for run in range(len(runs)):
        members, start, stop = members_of(regions, runs[run, 0]), runs[run, 1], runs[run, 2]
        box = box_of(grid, corner_of(regions, runs[run, 0]), regions.size[0], points.shape[1])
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
            near = near_box(balls, members, scratch, spans_of(point, iota() >= 0, origin, 0.0))
            distant = far_at(regions.far, runs[run, 0], box, point, scratch)
            if paints is None:
                value, gradient = sum_at(curve, balls, near, point, sloped, distant)
                for row, lanes in enumerate(gradient if sloped else (value, value, value)):
                    store(scratch.blends, row * WIDTH, lanes)
            else:
                paint_at(curve, balls, near, point, regions.far, runs[run, 0], paints, scratch)
            for column in range(out.shape[1]):
                for i in range(min(WIDTH, stop - at)):
                    out[order[at + i], column] = scratch.blends[column * WIDTH + i]


def _pair_up(
    curve: Curve, balls: Balls, points: Array, cargo: far.Cargo
) -> tuple[Grid, Regions, Regions]:
    """The same regions twice, listing balls and listing points."""
    count, dim = points.shape
    supports = balls.terms[:: 1 + len(balls.terms) // 1000, SUPPORT]
    supports = supports[supports > 0]
    direct = not far.is_worthwhile(balls) if balls.endless else not len(supports)
    if direct or count * len(balls.terms) <= _FEW_PAIRS:
        whole = (0, 0, 0), (1, 1, 1)
        return (
            Grid((0.0, 0.0, 0.0), (1.0, 1.0, 1.0), 1),
            root(*whole, len(balls.terms)),
            root(*whole, count),
        )

    no_shapes = frozen(np.empty((0, SHAPE_COLUMNS), np.float32))
    dots = Balls(points, frozen(np.zeros((count, 4), np.float32)), no_shapes, False)
    low, high = positive_box(dots)
    finest = max(1.001 * (high - low).max() / 2**40, abs(low).max() / 2**50, 1e-30)
    width = finest if balls.endless else max(float(np.median(supports)), finest)
    grid = Grid(padded(low[:dim] - width / 2, 0.0), (width, width, width), 1)
    size = padded((high - low)[:dim] // width + 2, 0)
    of_balls, of_points = root((0, 0, 0), size, len(balls.terms)), root((0, 0, 0), size, count)
    if balls.endless:
        return grid, *_pair_far(
            curve, balls, dots, grid, far.far_root(of_balls, cargo), of_points, cargo
        )
    return grid, *_pair_near(balls, dots, grid, of_balls, of_points)


def _pair_far(
    curve: Curve,
    balls: Balls,
    dots: Balls,
    grid: Grid,
    of_balls: Regions,
    of_points: Regions,
    cargo: far.Cargo,
) -> tuple[Regions, Regions]:
    """Halve the regions for as long as that costs less than the sums that it saves."""
    of_points, nodes = of_points._replace(size=of_balls.size), ORDER ** balls.centers.shape[1]
    while (
        of_balls.size[0] > 1
        and of_balls.counts @ of_points.counts > 2 * nodes * (of_balls.counts + 32).sum()
    ):
        of_points = divide(dots, grid, of_points, of_balls.size[0] // 2)
        wanted = of_points.counts > 0
        of_balls = far.hand_down(curve, balls, grid, of_balls, wanted, cargo)
        of_points = of_points.select(wanted)
    return of_balls, of_points


def _pair_near(
    balls: Balls, dots: Balls, grid: Grid, of_balls: Regions, of_points: Regions
) -> tuple[Regions, Regions]:
    count, width = len(dots.terms), grid.spacing[0]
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
    return _fill(
        curve, balls, points, None, np.zeros((len(points), points.shape[1] if gradient else 1))
    )


def blend(curve: Curve, balls: Balls, points: Array, channels: Array) -> Array:
    """(M, K): the mean of what the balls carry, (N, K), at each point."""
    paints = NO_PAINTS._replace(channels=np.array(channels, np.float32, order="C"))
    return _fill(curve, balls, points, paints, np.zeros((len(points), channels.shape[1])))


def _fill(curve: Curve, balls: Balls, points: Array, paints: Paints | None, out: Array) -> Array:
    cargo = far.Cargo((paints or NO_PAINTS).channels, False)
    grid, of_balls, of_points = _pair_up(curve, balls, points, cargo)
    runs, longest = _runs(of_points), int(of_balls.counts.max(initial=0))

    def work(start: int, stop: int) -> None:
        listed = points, of_points.members, runs[start:stop]
        scratch = Scratch.sized(longest, paints or NO_PAINTS)
        _evaluate(curve, balls, grid, of_balls, *listed, paints, scratch, out)

    pairs = int(of_balls.counts @ of_points.counts)
    spread(work, len(runs), share(len(runs), len(runs) * _FEW_PAIRS // 4 // (pairs + 1)), "Summing")
    return out
