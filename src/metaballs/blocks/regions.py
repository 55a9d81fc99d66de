"""Boxes of whole blocks, each with a list of the balls that reach into it.

One counting sort deals a region's balls among its children. Applied once it bins the tiles of
a picture. Applied again and again it finds the few blocks that matter in a space of any size,
since no table is ever larger than the regions in hand times their children.
"""

import math
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import WEIGHT, Balls, center, is_shaped, support
from metaballs.blocks.grid import Grid
from metaballs.blocks.ranges import box_of, distance_range
from metaballs.compute.jit import inline, inline_view, kernel
from metaballs.compute.memory import stack, unsigned
from metaballs.compute.threads import share, spread, thread_count
from metaballs.formulas.curves import Curve
from metaballs.formulas.ranges import clamp

_PORTION = 8192
"""The fewest balls that are worth another thread's while."""

_BATCH = 64
_LOW = 0x7FFFFFFF

_SLACK = 1e-3
"""The engine's accuracy: how far a computed sum may lie outside an exact range."""


class Regions(NamedTuple):
    corners: Array
    """(R, 3) int64: each region's first block."""
    size: tuple[int, int, int]
    """In blocks. Every region but a root is a square or a cube. A 2D one has no depth."""
    spans: Array
    """(R, 2) int64: where each region's list starts and stops in `members`."""
    members: Array
    """int32: the numbers of balls, rising within each list."""

    @property
    def counts(self) -> Array:
        return self.spans[:, 1] - self.spans[:, 0]

    def select(self, chosen: Array | slice) -> Self:
        corners, spans = (np.ascontiguousarray(a[chosen]) for a in (self.corners, self.spans))
        return self._replace(corners=corners, spans=spans)


def root(corner: tuple[int, ...], size: tuple[int, ...], count: int) -> Regions:
    """One region that lists all of `count` balls."""
    x, y, z = map(int, size)
    spans = np.array([[0, count]], np.int64)
    return Regions(np.array([corner], np.int64), (x, y, z), spans, np.arange(count, dtype=np.int32))


@inline_view
def members_of(regions: Regions, region: int) -> Array:
    return regions.members[regions.spans[region, 0] : regions.spans[region, 1]]


@inline
def corner_of(regions: Regions, region: int) -> tuple[int, int, int]:
    return regions.corners[region, 0], regions.corners[region, 1], regions.corners[region, 2]


@inline
def _children(
    balls: Balls, ball: int, grid: Grid, axis: int, corner: int, size: int, fan: int
) -> int:
    """The children that a ball reaches into on one axis, as `start << 32 | stop`."""
    middle, half = center(balls, ball, axis) - grid.origin[axis], support(balls, ball, axis)
    # Every size is a power of two, so a child's limits round just as its parent's did.
    per_block, per_child = 1 / (grid.spacing[axis] * grid.step), 1 / size
    low = ((middle - half) * per_block - corner) * per_child
    high = ((middle + half) * per_block - corner) * per_child
    stop = int(clamp(high, -1.0, fan - 1) + 1) if half >= 0 else 0
    return int(clamp(low, 0.0, fan)) << 32 | stop


@inline
def _deal_batch(
    balls: Balls,
    batch: Array,
    grid: Grid,
    corner: tuple[int, int, int],
    size: int,
    cursors: Array,
    members: Array,
) -> None:
    (x, y, z), dim = corner, balls.centers.shape[1]
    xs, ys, zs = stack(_BATCH, np.int64), stack(_BATCH, np.int64), stack(_BATCH, np.int64)
    for n, ball in enumerate(batch):  # Apart from the loop below, so that it waits for nothing.
        xs[n] = _children(balls, unsigned(ball), grid, 0, x, size, cursors.shape[2])
        ys[n] = _children(balls, unsigned(ball), grid, 1, y, size, cursors.shape[1])
        zs[n] = _children(balls, unsigned(ball), grid, 2, z, size, cursors.shape[0])
    for n, ball in enumerate(batch):
        shaped = is_shaped(balls, unsigned(ball))
        for k in range(zs[n] >> 32 & _LOW, zs[n] & _LOW):
            for j in range(ys[n] >> 32 & _LOW, ys[n] & _LOW):
                for i in range(xs[n] >> 32 & _LOW, xs[n] & _LOW):
                    if shaped:  # A slanted capsule misses most of its own box.
                        box = box_of(grid, (x + i * size, y + j * size, z + k * size), size, dim)
                        if distance_range(balls, unsigned(ball), box)[0] > 1 + _SLACK:
                            continue
                    if len(members):
                        members[np.uint64(cursors[k, j, i])] = ball
                    cursors[k, j, i] += 1


@kernel
def _deal(
    start: int,
    stop: int,
    balls: Balls,
    grid: Grid,
    parents: Regions,
    size: int,
    cursors: Array,
    members: Array,
) -> None:
    """Step each child's cursor past its balls, and note them in `members` if that has room."""
    portions = cursors.shape[1]
    for job in range(start, stop):
        parent, nth = divmod(job, portions)
        listed, corner = members_of(parents, parent), corner_of(parents, parent)
        portion = listed[len(listed) * nth // portions : len(listed) * (nth + 1) // portions]
        for at in range(0, len(portion), _BATCH):
            batch = portion[at : at + _BATCH]
            _deal_batch(balls, batch, grid, corner, size, cursors[parent, nth], members)


@lru_cache(maxsize=8)
def _steps(fan_z: int, fan_y: int, fan_x: int, size: int) -> Array:
    """From a region's corner to each child's."""
    return np.ascontiguousarray(np.indices((fan_z, fan_y, fan_x)).reshape(3, -1)[::-1].T * size)


def _fan(parents: Regions, size: int) -> list[int]:
    return [-(-side // size) or 1 for side in parents.size[::-1]]


def split(parents: Regions, size: int) -> Regions:
    """All the children, `size` blocks a side, by parent, z, y and x. Each has its parent's list."""
    steps = _steps(*_fan(parents, size), size)
    corners = (np.tile(parents.corners, len(steps)) + steps.ravel()).reshape(-1, 3)
    spans = parents.spans.repeat(len(steps), axis=0)
    return Regions(corners, (size, size, size if parents.size[2] else 0), spans, parents.members)


def divide(balls: Balls, grid: Grid, parents: Regions, size: int) -> Regions:
    """As `split`, with each child listing only the balls that reach into it."""
    children, fan = split(parents, size), _fan(parents, size)
    if balls.endless:
        return children

    each = math.prod(fan)
    count, listed = len(parents.spans), int(parents.counts.sum())
    portions = max(1, min(thread_count(), listed // (count * max(each // 4, _PORTION) + 1)))
    jobs = count * portions
    grain = share(jobs, math.ceil(jobs * _PORTION / (listed + 1) / 2))

    def deal(cursors: Array, members: Array) -> None:
        cursors = cursors.reshape(count, portions, *fan)
        spread(
            lambda start, stop: _deal(start, stop, balls, grid, parents, size, cursors, members),
            jobs,
            grain,
        )

    counts = np.zeros((count, portions, each), np.int64)
    deal(counts, np.empty(0, np.int32))
    stops = counts.swapaxes(1, 2).cumsum().reshape(count, each, portions).swapaxes(1, 2)
    starts = np.subtract(stops, counts, order="C")
    spans = np.stack([starts[:, 0].ravel(), stops[:, -1].ravel()], axis=1)
    members = np.empty(counts.sum(), np.int32)
    deal(starts, members)
    return children._replace(spans=spans, members=members)


def next_size(regions: Regions, count: int, wanted: float) -> int:
    """The size for the next division of regions that list `count` balls in all.

    It is `wanted` blocks, rounded up to a power of two, where that keeps the table of children
    in proportion to the balls. It is always less than the regions' own size.
    """
    room = min(max(8 * count, 4096), 2**18) / len(regions.spans)
    size = 1 << max((max(regions.size) - 1).bit_length() - 1, 0)
    while size > 1 and size / 2 >= wanted:
        if math.prod(_fan(regions, size // 2)) > room:
            break
        size //= 2
    return size


@kernel
def _bound(
    start: int, stop: int, curve: Curve, balls: Balls, grid: Grid, regions: Regions, out: Array
) -> None:
    for region in range(start, stop):
        box = box_of(grid, corner_of(regions, region), regions.size[0], balls.centers.shape[1])
        low, high = -_SLACK, _SLACK
        for ball in members_of(regions, region):
            weight = balls.terms[unsigned(ball), WEIGHT]
            if weight != 0:
                near, far = distance_range(balls, unsigned(ball), box)
                a, b = weight * curve.value(near), weight * curve.value(far)
                low += min(a, b) - _SLACK * abs(min(a, b))
                high += max(a, b) + _SLACK * abs(max(a, b))
        out[0, region], out[1, region] = low, high


def value_ranges(curve: Curve, balls: Balls, grid: Grid, regions: Regions) -> Array:
    """(2, R): limits that no computed sum passes, below and above, anywhere in each region."""
    count = len(regions.spans)
    out = np.empty((2, count))
    grain = share(count, count * _PORTION // (int(regions.counts.sum()) + 1))
    spread(lambda start, stop: _bound(start, stop, curve, balls, grid, regions, out), count, grain)
    return out
