"""The far field of the inverse falloffs, by a treecode with Chebyshev interpolation.

With an inverse falloff, every ball overlaps every other. This sums them in linear time.

A ball that is well clear of a region is smooth across it. So its term is summed at the region's
nodes, and it leaves the region's list for good: the children inherit the interpolant exactly,
since it is a polynomial. Each ball is thus handled by a few regions at each size, and directly
only by the blocks next to it.

Each large sum in the CSG tree has an interpolant of its own. After each halving, the parts that
cannot win their joins are pruned.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls
from metaballs.blocks.boxes import box_of
from metaballs.blocks.chebyshev import AT_CHILDREN, ORDER, PLANE, expand
from metaballs.blocks.csg import ACTION, ADD, HEAD, CsgTree, end_of_run
from metaballs.blocks.far_balls import add_far_balls, stage, staging
from metaballs.blocks.grid import LAYER, Grid
from metaballs.blocks.interpolants import (
    BEND,
    MASS,
    NO_CHANNELS,
    NOTE_COLUMNS,
    Channels,
    Far,
    row_of,
)
from metaballs.blocks.regions import Regions, corner_of, members_of, root
from metaballs.blocks.rivals import prune
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import clear, load, stack, store
from metaballs.compute.simd import WIDTH, iota
from metaballs.compute.threads import grain_size, parallel_for, thread_count
from metaballs.formulas.curves import Curve, InverseCurve, InverseSquareCurve
from metaballs.formulas.ops import where

_WORTHWHILE = 32
"""Fewer balls are quicker to sum directly."""
_CLEARANCES: dict[tuple[type, int], float] = {
    (InverseCurve, 2): 2.15,
    (InverseCurve, 3): 2.5,
    (InverseSquareCurve, 2): 2.45,
    (InverseSquareCurve, 3): 2.75,
}
"""For a curve in 2D and in 3D, how far a pole must be from a region's middle to err by under 4e-4,
in halves of its longest side."""
_CALL = 5e5
"""The pairs of a listed ball and a node that are worth a call, even with no thread idle."""
_CHILDREN = WIDTH**3 + WIDTH
_WITHIN = {dim: np.arange(1 << dim) & np.arange(1 << dim)[:, None] == 0 for dim in (2, 3)}
"""Which halves are wanted, by the bits of the axes on which only the low ones are."""


def is_worthwhile(balls: Balls) -> bool:
    """Whether halving regions down to blocks beats listing every ball in each."""
    return balls.infinite_support and len(balls.terms) >= _WORTHWHILE


def _heads(tree: CsgTree | None) -> Array:
    """The first ball of each sum that is worth an interpolant, rising."""
    if tree is None:
        return np.zeros(1, np.int32)
    large = np.bincount(tree.owners, minlength=len(tree.nodes)) >= _WORTHWHILE
    return np.sort(tree.nodes[large & (tree.nodes[:, ACTION] == ADD), HEAD])


def far_root(balls: Balls, whole: Regions, carried: Channels = NO_CHANNELS) -> Regions:
    """A root, grown to a cube that can be halved down to blocks, with nothing far from it yet."""
    side, flat = 1 << max((max(whole.size) - 1).bit_length(), 1), not whole.size[2]
    heads, channels = _heads(balls.tree), carried.channels.shape[1]
    shape = len(heads), 1 + (channels and 1 + channels), PLANE if flat else ORDER * PLANE
    notes, spans = np.zeros((len(heads), NOTE_COLUMNS)), np.array([[0, len(heads)]], np.int64)
    members = np.insert(whole.members, heads, heads)
    cube = root(whole.corners[0], (side, side, 0 if flat else side), len(members))
    return cube._replace(members=members, far=Far(np.zeros(shape, np.float32), notes, heads, spans))


@inline
def _take_nodes(block: Array, child: int, values: Array) -> None:
    """Take a child's nodes, two rows at a time, out of the block of all the children's."""
    first = ((child >> 2) * LAYER + (child >> 1 & 1) * WIDTH + (child & 1)) * ORDER
    for at in range(0, len(values), WIDTH):
        place = first + (at // PLANE * WIDTH + at % PLANE // ORDER) * WIDTH
        store(values, at, where(iota() < ORDER, load(block, place), load(block, place + ORDER)))


@inline
def _bequeath(far: Far, parent: int, numbers: Array, inherited: Far) -> None:
    """Give each of a parent's interpolants to its children, which have these numbers or -1."""
    block, layers = stack(_CHILDREN, np.float32), WIDTH if len(numbers) == 8 else 1
    for source in range(far.spans[parent, 0], far.spans[parent, 1]):
        for channel, nodes in enumerate(far.values[source]):
            clear(block, 0, layers * LAYER)
            expand(nodes, AT_CHILDREN, AT_CHILDREN, AT_CHILDREN, layers, 1.0, block)
            for child, number in enumerate(numbers):
                if number >= 0:
                    row = inherited.spans[number, 0] + source - far.spans[parent, 0]
                    _take_nodes(block, child, inherited.values[row, channel])
                    inherited.heads[row] = far.heads[source]
                    inherited.notes[row, MASS] = far.notes[source, MASS]
                    inherited.notes[row, BEND] = far.notes[source, BEND] / 4


@inline
def _head_of(tree: CsgTree | None, ball: int) -> int:
    if tree is None:
        return 0
    return int(tree.nodes[tree.owners[ball], HEAD])


@kernel
def _downward_pass(
    start: int,
    stop: int,
    curve: Curve,
    balls: Balls,
    grid: Grid,
    parents: Regions,
    before: Far,
    carried: Channels,
    clearance: float,
    numbers: Array,
    children: Regions,
    far: Far,
    staged: Array,
    counts: Array,
    near: Array,
) -> int:
    """`numbers` has each parent's children, and -1 for one that is not wanted.

    Return the length of `near`.
    """
    kept, dim = 0, balls.centers.shape[1]
    for parent in range(start, stop):
        _bequeath(before, parent, numbers[parent], far)
        members = members_of(parents, parent)
        middle, _ = box_of(grid, corner_of(parents, parent), parents.size[0], dim)
        if before.spans[parent, 0] < before.spans[parent, 1]:
            stage(curve, balls, members, middle, staged)
        for child in numbers[parent]:
            if child < 0:
                continue
            box = box_of(grid, corner_of(children, child), children.size[0], dim)
            first, at = kept, 0
            while at < len(members):
                head, end = _head_of(balls.tree, members[at]), end_of_run(balls.tree, members, at)
                row = row_of(far, child, head)
                staying = end - at if row < 0 else int(members[at] == head)
                for member in members[at : at + staying]:
                    near[kept] = member
                    kept += 1
                if row >= 0:
                    rest, sums = members[at + staying : end], (far.values[row], far.notes[row])
                    kept += add_far_balls(
                        curve,
                        balls,
                        carried,
                        clearance,
                        box,
                        middle,
                        staged,
                        at + staying,
                        rest,
                        near[kept:],
                        sums[0],
                        sums[1],
                    )
                at = end
            counts[child] = kept - first
    return kept


def descend(
    curve: Curve,
    balls: Balls,
    grid: Grid,
    parents: Regions,
    limit: ArrayLike,
    carried: Channels = NO_CHANNELS,
) -> Regions:
    """`downward_pass` to the halves that start short of this block on each axis."""
    half, axes = parents.size[0] // 2, range(balls.centers.shape[1])
    ends = np.ravel(limit)[: len(axes)] - half
    cut = sum((parents.corners[:, axis] >= ends[axis]).view(np.uint8) << axis for axis in axes)
    return downward_pass(curve, balls, grid, parents, _WITHIN[len(axes)].take(cut, 0), carried)


@kernel
def _number_children(
    parents: Regions, before: Far, wanted: Array, numbers: Array, corners: Array, spans: Array
) -> int:
    """Fill in each child's corner and the span of its interpolants. Return how many those are."""
    half, fan = parents.size[0] // 2, numbers.shape[1]
    count = rows = 0
    for parent in range(len(numbers)):
        for child in range(fan):
            numbers[parent, child] = count if wanted[parent * fan + child] else -1
            if wanted[parent * fan + child]:
                for axis in range(3):
                    corners[count, axis] = (
                        parents.corners[parent, axis] + (child >> axis & 1) * half
                    )
                spans[count, 0] = rows
                rows += before.spans[parent, 1] - before.spans[parent, 0]
                spans[count, 1] = rows
                count += 1
    return rows


def downward_pass(
    curve: Curve, balls: Balls, grid: Grid, parents: Regions, wanted: Array, carried: Channels
) -> Regions:
    """Those of the parents' halves that are wanted, each with its interpolants and its list.

    `wanted` is in the order of `split`.
    """
    before, dim = parents.far, balls.centers.shape[1]
    assert before is not None
    fan, count, (_, channels, nodes) = 1 << dim, np.count_nonzero(wanted), before.values.shape
    numbers = np.empty((len(parents.spans), fan), np.int64)
    corners, spans = np.empty((count, 3), np.int64), np.empty((count, 2), np.int64)
    rows = _number_children(parents, before, wanted.ravel(), numbers, corners, spans)
    values, notes = np.empty((rows, channels, nodes), np.float32), np.zeros((rows, NOTE_COLUMNS))
    far = Far(values, notes, np.empty(rows, np.int32), spans)
    x, y, z = (side // 2 for side in parents.size)
    children = Regions(corners, (x, y, z), spans, parents.members)
    listed, counts = parents.counts, np.empty(count, np.int64)
    longest, sofar = listed.max(initial=0), np.append(0, listed.cumsum())
    job = curve, balls, grid, parents, before, carried, _CLEARANCES[type(curve), dim], numbers

    def work(start: int, stop: int) -> Array:
        staged = staging(balls, longest)
        near = np.empty(fan * (sofar[stop] - sofar[start]) + WIDTH, np.int32)
        return near[: _downward_pass(start, stop, *job, children, far, staged, counts, near)].copy()

    calls = (sofar[-1] + 16 * len(listed)) * nodes * channels / _CALL
    threads = max(min(thread_count(), int(16 * calls)), 1)
    least = math.ceil(len(listed) / (threads * max(round(calls / threads), 1)))
    grain = min(grain_size(len(listed), least), 4096)
    members = parallel_for(work, len(listed), grain, "Summing far balls")
    children = children.listing(counts, members)
    if balls.tree is not None:
        prune(curve, balls, grid, children, far)
    return children._replace(far=far)
