"""The field's value, gradient and attributes at any array of points."""

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.blocks.balls import Balls
from metaballs.blocks.blending import attributes_at
from metaballs.blocks.boxes import box_of
from metaballs.blocks.culling import enter_region, near_box, spans_of
from metaballs.blocks.grid import Grid
from metaballs.blocks.interpolants import Channels, Distant
from metaballs.blocks.pairing import FEW_PAIRS, pair_up
from metaballs.blocks.probes import NO_ATTRIBUTES, Attributes, Scratch, sum_at
from metaballs.blocks.regions import Regions, corner_of, members_of
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import gather, load_some, store
from metaballs.compute.simd import WIDTH, Lanes, doubles, iota, lane
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import where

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
    paints: Attributes | None,
    scratch: Scratch,
    out: Array,
) -> None:
    """Fill one column of `out` with values, or several with the gradient or with `paints`."""
    with_gradient = out.shape[1] > 1
    for run in range(len(runs)):
        members, start, stop = members_of(regions, runs[run, 0]), runs[run, 1], runs[run, 2]
        box = box_of(grid, corner_of(regions, runs[run, 0]), regions.size[0], points.shape[1])
        first, distant = points[order[start]], Distant(regions.far, runs[run, 0], box)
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
            if paints is None:
                value, gradient = sum_at(curve, balls, near, point, with_gradient, distant)
                for row, lanes in enumerate(gradient if with_gradient else (value, value, value)):
                    store(scratch.blends, row * WIDTH, lanes)
            else:
                strongest = attributes_at(curve, balls, near, point, distant, paints, scratch)
                for i in range(min(WIDTH, stop - at, len(paints.strongest))):
                    paints.strongest[order[at + i]] = lane(strongest, i)
            for column in range(out.shape[1]):
                for i in range(min(WIDTH, stop - at)):
                    out[order[at + i], column] = scratch.blends[column * WIDTH + i]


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
    paints = NO_ATTRIBUTES._replace(channels=np.array(channels, np.float32, order="C"))
    return _fill(curve, balls, points, paints, np.zeros((len(points), channels.shape[1])))


def paint(curve: Curve, balls: Balls, points: Array, paints: Attributes) -> None:
    """Fill in the blends and the strongest ball at each point."""
    _fill(curve, balls, points, paints, paints.blends)


def _fill(
    curve: Curve, balls: Balls, points: Array, paints: Attributes | None, out: Array
) -> Array:
    channels, _, _, strongest = paints or NO_ATTRIBUTES
    carried = Channels(channels, len(strongest) > 0)
    grid, of_balls, of_points = pair_up(curve, balls, points, carried)
    points = frozen(points.view())  # Or the kernel would compile once more.
    runs, longest = _runs(of_points), int(of_balls.counts.max(initial=0))

    def work(start: int, stop: int) -> None:
        listed = points, of_points.members, runs[start:stop]
        scratch = Scratch.sized(longest, paints or NO_ATTRIBUTES)
        _evaluate(curve, balls, grid, of_balls, *listed, paints, scratch, out)

    pairs = int(of_balls.counts @ of_points.counts)
    parallel_for(
        work, len(runs), grain_size(len(runs), len(runs) * FEW_PAIRS // 4 // (pairs + 1)), "Summing"
    )
    return out
