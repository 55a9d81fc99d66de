"""Spatial binning: which balls overlap which regions.

One counting sort deals a region's balls among its children. Applied once it bins the tiles of
a picture. Applied again and again it finds the few blocks that matter in a space of any size,
since no table is ever larger than the regions in hand times their children.
"""

import math

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import HALF_SIZE, SHAPE_COLUMNS, SHAPED, SUPPORT, Balls, is_shaped
from metaballs.blocks.boxes import Box, box_of
from metaballs.blocks.grid import Grid
from metaballs.blocks.primitives import q_range
from metaballs.blocks.ranges import SLACK, in_own_scale
from metaballs.blocks.regions import (
    Regions,
    child_corners,
    child_size,
    corner_of,
    fan_of,
    members_of,
    split,
)
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import gather, load_some, stack, store, unsigned
from metaballs.compute.simd import WIDTH, Lanes, bits, doubles, floats, ints, iota, lowest_bit
from metaballs.compute.threads import grain_size, parallel_for, thread_count
from metaballs.formulas.ops import maximum, minimum, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.vectors import Vector

_PORTION = 4096
"""The fewest balls that are worth another thread's while."""
_SHAPE_COST = 8
"""Placing a shape takes as long as this many plain balls, or longer."""

_STARTS, _COUNTS, _FIRST, _PATCH, _NOTES = (WIDTH * n for n in (0, 3, 6, 7, 8))
"""What is noted of 16 balls: their children on each axis, the first of them, and their patch."""


@inline
def _note_children(
    balls: Balls,
    batch: Lanes,
    grid: Grid,
    axis: int,
    corner: int,
    size: int,
    fan: int,
    notes: Array,
) -> tuple[Lanes, Lanes]:
    """The first child that each ball reaches into on one axis, and how many it reaches."""
    dim = balls.centers.shape[1]
    start, count = ints(0), ints(1)
    if axis < dim:
        middle = gather(balls.centers, batch * dim + axis) - grid.origin[axis]
        half = gather(balls.terms, batch * 4 + SUPPORT)
        if len(balls.shapes):
            shaped = gather(balls.terms, batch * 4 + SHAPED) != 0
            half = where(
                shaped, gather(balls.shapes, batch * SHAPE_COLUMNS + (HALF_SIZE + axis)), half
            )
        # Every size is a power of two, so a child's limits round just as its parent's did.
        per_block, per_child = 1 / (grid.spacing[axis] * grid.step), 1 / size
        low = ((middle - doubles(half)) * per_block - corner) * per_child
        high = ((middle + doubles(half)) * per_block - corner) * per_child
        start = ints(clamp(low, 0, fan))
        count = where(half < 0, 0, maximum(ints(clamp(high, -1, fan - 1) + 1) - start, 0))
    store(notes, _STARTS + axis * WIDTH, start)
    store(notes, _COUNTS + axis * WIDTH, count)
    return start, count


@inline
def _note(
    balls: Balls,
    batch: Lanes,
    grid: Grid,
    corner: tuple[int, int, int],
    size: int,
    cursors: Array,
    notes: Array,
) -> None:
    """A patch has a bit for each of 3 by 3 by 3 children, or is -1 if the ball needs more care."""
    fan_z, fan_y, fan_x = cursors.shape
    x, wide = _note_children(balls, batch, grid, 0, corner[0], size, fan_x, notes)
    y, tall = _note_children(balls, batch, grid, 1, corner[1], size, fan_y, notes)
    z, deep = _note_children(balls, batch, grid, 2, corner[2], size, fan_z, notes)
    small = maximum(maximum(wide, tall), deep) <= 3
    if len(balls.shapes):
        small &= gather(balls.terms, batch * 4 + SHAPED) == 0
    row, rows, layers = (
        (1 << (wide & 3)) - 1,
        0o111 & (1 << 3 * (tall & 3)) - 1,
        0o1001001 & (1 << 9 * (deep & 3)) - 1,
    )
    store(notes, _FIRST, (z * fan_y + y) * fan_x + x)
    store(notes, _PATCH, where(small, row * rows * layers, -1))


@inline
def _place(ball: int, child: int, cursors: Array, members: Array) -> None:
    if len(members):
        members[np.uint64(cursors.flat[child])] = ball
    cursors.flat[child] += 1


@inline
def _may_reach(balls: Balls, ball: int, box: Box, steps: Vector) -> Lanes:
    """Into the boxes that are so many steps along each axis from this one."""
    (x, y, z), half = in_own_scale(balls, ball, box)
    middle = (
        floats(doubles(steps[0]) * (2 * half[0]) + x),
        floats(doubles(steps[1]) * (2 * half[1]) + y),
        floats(doubles(steps[2]) * (2 * half[2]) + z),
    )
    wider = floats(1.00001 * half[0]), floats(1.00001 * half[1]), floats(1.00001 * half[2])
    return q_range(balls, ball, middle, wider)[0] <= 1 + SLACK


@inline
def _divided(numbers: Lanes, by: int) -> tuple[Lanes, Lanes]:
    whole = ints((doubles(numbers) + 0.5) * (1 / by))
    return whole, numbers - whole * by


@inline
def _place_with_care(
    balls: Balls,
    ball: int,
    notes: Array,
    grid: Grid,
    corner: tuple[int, int, int],
    size: int,
    cursors: Array,
    members: Array,
) -> None:
    """In the children of its box, 16 at a time. A slanted capsule misses most of them."""
    x, y, z = notes[_STARTS], notes[_STARTS + WIDTH], notes[_STARTS + 2 * WIDTH]
    wide, tall, deep = notes[_COUNTS], notes[_COUNTS + WIDTH], notes[_COUNTS + 2 * WIDTH]
    first = corner[0] + x * size, corner[1] + y * size, corner[2] + z * size
    box, count = box_of(grid, first, size, balls.centers.shape[1]), wide * tall * deep
    children = stack(WIDTH, np.int32)
    for start in range(0, count, WIDTH):
        rows, i = _divided(minimum(iota() + start, count - 1), wide)
        k, j = _divided(rows, tall)
        store(children, 0, (k * cursors.shape[1] + j) * cursors.shape[2] + i + notes[_FIRST])
        chosen = bits(iota() < count - start)
        if is_shaped(balls, ball):
            chosen &= bits(_may_reach(balls, ball, box, (i, j, k)))
        while chosen:
            _place(ball, unsigned(children[lowest_bit(chosen)]), cursors, members)
            chosen &= chosen - 1


@kernel
def _counting_sort(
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
    _, portions, _, fan_y, fan_x = cursors.shape
    notes, steps = stack(_NOTES, np.int32), stack(27, np.int32)
    for bit in range(27):
        steps[bit] = (bit // 9 * fan_y + bit // 3 % 3) * fan_x + bit % 3
    for job in range(start, stop):
        parent, nth = divmod(job, portions)
        listed, corner, own = (
            members_of(parents, parent),
            corner_of(parents, parent),
            cursors[parent, nth],
        )
        last = len(listed) * (nth + 1) // portions
        for at in range(len(listed) * nth // portions, last, WIDTH):
            _note(balls, load_some(listed, at, last - at), grid, corner, size, own, notes)
            for n in range(min(WIDTH, last - at)):
                ball, patch = unsigned(listed[at + n]), notes[_PATCH + n]
                if patch < 0:
                    _place_with_care(balls, ball, notes[n:], grid, corner, size, own, members)
                while patch > 0:
                    _place(
                        ball, unsigned(notes[_FIRST + n] + steps[lowest_bit(patch)]), own, members
                    )
                    patch &= patch - 1


def bin_balls(
    balls: Balls, grid: Grid, parents: Regions, size: int, *, sparse: bool = False
) -> Regions:
    """As `split`, with each child listing only the balls that reach into it.

    If it is `sparse`, the children that list none are left out.
    """
    if balls.infinite_support:
        return split(parents, size)

    fan = fan_of(parents, size)
    each = math.prod(fan)
    count, listed = len(parents.spans), int(parents.counts.sum())
    listed *= _SHAPE_COST if len(balls.shapes) else 1
    portions = max(1, min(thread_count(), listed // (count * max(each // 4, _PORTION) + 1)))
    jobs = count * portions
    grain = grain_size(jobs, math.ceil(jobs * _PORTION / (listed + 1) / 2))

    def deal(cursors: Array, members: Array) -> None:
        cursors = cursors.reshape(count, portions, *fan)
        parallel_for(
            lambda start, stop: _counting_sort(
                start, stop, balls, grid, parents, size, cursors, members
            ),
            jobs,
            grain,
        )

    counts = np.zeros((count, portions, each), np.int64)
    deal(counts, np.empty(0, np.int32))
    stops = counts.swapaxes(1, 2).cumsum().reshape(count, each, portions).swapaxes(1, 2)
    starts = np.subtract(stops, counts, order="C")
    firsts, lasts = starts[:, 0].ravel(), stops[:, -1].ravel()
    members = np.empty(lasts[-1:].sum(), np.int32)
    chosen = np.flatnonzero(firsts < lasts) if sparse else None
    spans = np.stack([ends if chosen is None else ends[chosen] for ends in (firsts, lasts)], axis=1)
    deal(starts, members)
    return Regions(child_corners(parents, size, chosen), child_size(parents, size), spans, members)
