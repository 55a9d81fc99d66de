"""The far field of the inverse falloffs, by a treecode with Chebyshev interpolation.

With an inverse falloff, every ball overlaps every other. This sums them in linear time.

A ball that is well clear of a region is smooth across it. So its term is summed at the region's
nodes, and it leaves the region's list for good: the children inherit the interpolant exactly,
since it is a polynomial. Each ball is thus handled by a few regions at each size, and directly
only by the blocks next to it.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls
from metaballs.blocks.boxes import Box, box_of
from metaballs.blocks.chebyshev import AT_CHILDREN, BEND, MASS, ORDER, PLANE, Far, expand
from metaballs.blocks.far_balls import Staged, add_far_balls, lower_bound_of_balls, stage
from metaballs.blocks.far_shapes import add_far_shapes, lower_bound_of_shapes
from metaballs.blocks.grid import LAYER, Grid
from metaballs.blocks.regions import Regions, corner_of, members_of, root, split
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import clear, load, store
from metaballs.compute.simd import WIDTH, iota
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import where

_WORTHWHILE = 32
"""Fewer balls are quicker to sum directly."""


class Channels(NamedTuple):
    """What the balls carry besides their terms."""

    channels: Array
    """(N, K) float32, to be blended."""
    strongest: bool
    """Whether each list must keep every ball that could be the strongest somewhere."""
    signed: bool = False
    """Whether the last channel sums the negative balls too."""


NO_CHANNELS = Channels(np.empty((0, 0), np.float32), False)


def is_worthwhile(balls: Balls) -> bool:
    """Whether far sums beat direct ones. They cannot follow unions."""
    return balls.infinite_support and balls.tree is None and len(balls.terms) >= _WORTHWHILE


def far_root(whole: Regions, carried: Channels = NO_CHANNELS) -> Regions:
    """A root, grown to a cube that can be halved down to blocks, with nothing far from it yet."""
    side, flat = 1 << max((max(whole.size) - 1).bit_length(), 1), not whole.size[2]
    channels = carried.channels.shape[1]
    values = np.zeros(
        (1, 1 + (channels and 1 + channels), PLANE if flat else ORDER * PLANE), np.float32
    )
    cube = root(whole.corners[0], (side, side, 0 if flat else side), len(whole.members))
    return cube._replace(far=Far(values, np.zeros((1, 2)), np.zeros(1, np.int64)))


@inline
def _half_of(box: Box, child: int) -> Box:
    (x, y, z), (wide, tall, deep) = box
    i, j, k = (child & 1) - 0.5, (child >> 1 & 1) - 0.5, (child >> 2) - 0.5
    return (x + i * wide, y + j * tall, z + k * deep), (wide / 2, tall / 2, deep / 2)


@inline
def _inherit(inherited: Array, child: int, values: Array) -> None:
    """Take a child's nodes, two rows at a time, out of the block of all the children's."""
    first = ((child >> 2) * LAYER + (child >> 1 & 1) * WIDTH + (child & 1)) * ORDER
    for at in range(0, len(values), WIDTH):
        place = first + (at // PLANE * WIDTH + at % PLANE // ORDER) * WIDTH
        rows = where(iota() < ORDER, load(inherited, place), load(inherited, place + ORDER))
        store(values, at, rows)


@kernel
def _downward_pass(
    start: int,
    stop: int,
    curve: Curve,
    balls: Balls,
    grid: Grid,
    parents: Regions,
    far: Far,
    carried: Channels,
    staged: Staged,
    inherited: Array,
    children: Far,
    counts: Array,
    near: Array,
) -> int:
    """`children.rows` is -1 for a child that is not wanted. Return the length of `near`."""
    dim, kept = balls.centers.shape[1], 0
    layers = WIDTH if dim == 3 else 1
    for parent in range(start, stop):
        members, source = members_of(parents, parent), far.rows[parent]
        whole = box_of(grid, corner_of(parents, parent), parents.size[0], dim)
        local = stage(curve, balls, members, whole, staged)
        for channel, block in enumerate(inherited):
            clear(block, 0, layers * LAYER)
            nodes = far.values[source, channel]
            expand(nodes, AT_CHILDREN, AT_CHILDREN, AT_CHILDREN, layers, 1.0, block)
        for child in range(1 << dim):
            row = children.rows[(parent << dim) + child]
            if row < 0:
                continue
            values, masses = children.values[row], children.masses[row]
            for channel, block in enumerate(inherited):
                _inherit(block, child, values[channel])
            masses[MASS], masses[BEND] = far.masses[source, MASS], far.masses[source, BEND] / 4
            box, own, rival = _half_of(whole, child), _half_of(local, child), np.inf
            if carried.strongest:
                plain = lower_bound_of_balls(curve, staged.listed, len(members), own)
                rival = 0.999 * max(plain, lower_bound_of_shapes(curve, balls, members, box), 1e-37)
            listed, blended = near[kept:], (carried.channels, carried.signed)
            count = add_far_balls(
                curve, members, blended, own, rival, staged, listed, values, masses
            )
            if len(balls.shapes):
                listed = listed[:count]
                count = add_far_shapes(curve, balls, blended, box, rival, listed, values, masses)
            counts[row], kept = count, kept + count
    return kept


def halves(parents: Regions) -> Regions:
    """The children that `downward_pass` would make, for choosing among."""
    return split(parents, parents.size[0] // 2)


def downward_pass(
    curve: Curve,
    balls: Balls,
    grid: Grid,
    parents: Regions,
    wanted: Array,
    carried: Channels = NO_CHANNELS,
) -> Regions:
    """Those of the parents' `halves` that are wanted, each with its interpolant and its list."""
    before = parents.far
    assert before is not None
    children, fan = halves(parents).select(wanted), 1 << balls.centers.shape[1]
    count, (_, channels, nodes) = len(children.spans), before.values.shape
    rows = np.where(wanted, wanted.cumsum() - 1, -1)
    far = Far(np.empty((count, channels, nodes), np.float32), np.empty((count, 2)), rows)
    listed, counts = parents.counts, np.empty(count, np.int64)

    def work(start: int, stop: int) -> Array:
        staged = Staged.sized(listed[start:stop].max(initial=0))
        inherited = np.empty((channels, WIDTH**3 + WIDTH), np.float32)
        near = np.empty(fan * listed[start:stop].sum() + WIDTH, np.int32)
        job = curve, balls, grid, parents, before, carried, staged, inherited, far, counts, near
        return near[: _downward_pass(start, stop, *job)].copy()

    cost = (listed.sum() + 16 * len(listed)) * nodes * channels
    grain = min(grain_size(len(listed), int(len(listed) * 4e5 / (cost + 1))), 4096)
    members = parallel_for(work, len(listed), grain, "Summing far balls")
    return children.listing(counts, members)._replace(far=far._replace(rows=np.arange(count)))
