"""Proving that a block lies wholly within a fluid, for a third of the work of summing it.

A ball's term is at least `gain * g(x) * g(y) * g(z)`, where `g` is a polynomial that ends at the
cube inscribed in its support. That costs one multiply-add for each row of samples, and holds some
four fifths of the term. The few samples that it leaves in doubt are then summed in full.
"""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, SUPPORT, WEIGHT, Balls
from metaballs.blocks.grid import LAYER, SIDE, Grid
from metaballs.blocks.regions import Regions, members_of
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import (
    add,
    append,
    clear,
    gather,
    load,
    load_some,
    stack,
    store,
    unsigned,
    vector_at,
)
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, greatest, ints, iota, least
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.curves import Curve
from metaballs.formulas.distances import from_box
from metaballs.formulas.ops import Real, maximum, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.vectors import dot

_X, _Y, _Z, _SCALE, _WEIGHT, _FIRST_ROW, _FIRST_LAYER, _ROWS = range(8)
"""The rows of a block's table of balls, whose centres are measured from its first sample."""
_SAMPLES = SIDE * LAYER
_ROOM = _SAMPLES // 8 + WIDTH
_SURELY_IN = 1.002
"""It allows for the rounding of this sum and of the mesher's."""
_MOST_DOUBTS = 192
"""In an eighth of a block. With more, the block is as soon summed."""
_CROWD = 100
"""The fewest balls in a block that is worth a try."""
_CORE = 0.7
"""The q within which a ball has nearly all of its effect."""
_HALF_CUBE = 3**-0.5


class _Bound(NamedTuple):
    gain: Real
    bend: Real
    half: Real
    """Of the largest ball's cube."""
    span: int
    """The most samples along a side of that."""


@inline
def _profile(rest: Lanes, bend: Real) -> Lanes:
    """`g`, where `rest` is 1 - 3x²."""
    return rest * (1 - bend + bend * rest * rest)


def _bound_for(curve: Curve, support: float, grid: Grid) -> _Bound:
    """The one that holds the most. The logarithm of `g` is concave in x², so by Jensen's
    inequality the product is greatest, for any distance, on the cube's diagonal."""
    along, bends = np.linspace(0, 0.99, 256), np.linspace(0, 1, 32)[:, None]
    profiles = _profile(1 - along**2, bends)
    gains = (curve.value(along**2) / profiles**3).min(axis=1)
    best, half = (gains * profiles.sum(axis=1) ** 3).argmax(), support * _HALF_CUBE
    span = min(int(2 * half / min(grid.spacing)) + 1, SIDE)
    return _Bound(np.float32(gains[best]), np.float32(bends[best, 0]), np.float32(half), span)


@inline
def _tabulate(
    balls: Balls, members: Array, grid: Grid, corner: Array, bound: _Bound, table: Array
) -> None:
    for at in range(0, len(members), WIDTH):
        batch = load_some(members, at, len(members) - at)
        for axis in range(3):
            start = grid.origin[axis] + corner[axis] * grid.step * grid.spacing[axis]
            place = floats(gather(balls.centers, 3 * batch + axis) - start)
            store(table[axis], at, place)
            if axis:
                first = (place - bound.half) * (1 / grid.spacing[axis]) + 1
                store(table[_WEIGHT + axis], at, floats(ints(clamp(first, 0, SIDE - bound.span))))
        store(table[_WEIGHT], at, gather(balls.terms, 4 * batch + WEIGHT))
        store(table[_SCALE], at, gather(balls.terms, 4 * batch + SCALE))


@inline
def _list_near(table: Array, count: int, grid: Grid, bound: _Bound, near: Array) -> int:
    """The balls whose cubes reach into the block."""
    found = 0
    for at in range(0, count, WIDTH):
        reaches = iota() < count - at
        for axis in range(3):
            middle = grid.step * grid.spacing[axis] / 2
            reaches &= abs(load(table[axis], at) - middle) < middle + bound.half
        found = append(near, found, iota() + at, reaches)
    return found


@inline
def _along(table: Array, ball: int, axis: int, grid: Grid, bound: _Bound) -> Lanes:
    offsets = (floats(iota()) * grid.spacing[axis] - table[axis, ball]) * table[_SCALE, ball]
    return _profile(maximum(1 - 3 * offsets * offsets, 0), bound.bend)


@inline
def _splat(table: Array, near: Array, grid: Grid, bound: _Bound, sums: Array) -> None:
    rows, layers = stack(WIDTH, np.float32), stack(WIDTH, np.float32)
    clear(sums, 0, _SAMPLES)
    for listed in near:
        ball = unsigned(listed)
        columns = _along(table, ball, _X, grid, bound) * (bound.gain * table[_WEIGHT, ball])
        store(rows, 0, _along(table, ball, _Y, grid, bound))
        store(layers, 0, _along(table, ball, _Z, grid, bound))
        row, layer = int(table[_FIRST_ROW, ball]), int(table[_FIRST_LAYER, ball])
        for k in range(layer, layer + bound.span):
            across = columns * layers[unsigned(k)]
            for j in range(row, row + bound.span):
                add(sums, k * LAYER + j * SIDE, across * rows[unsigned(j)])


@inline
def _list_doubts(sums: Array, octant: int, doubts: Array) -> int:
    """Those of one eighth of the block, so that few balls reach them."""
    count, half = 0, SIDE // 2
    first, ours = (
        (octant >> 2) * half * LAYER + (octant >> 1 & 1) * half * SIDE,
        iota() >> 3 == octant & 1,
    )
    for layer in range(first, first + half * LAYER, LAYER):
        for at in range(layer, layer + half * SIDE, SIDE):
            count = append(doubts, count, iota() + at, ours & (load(sums, at) <= _SURELY_IN))
    return count


@inline
def _are_inside(
    curve: Curve, table: Array, count: int, grid: Grid, samples: Lanes, near: Array
) -> bool:
    x, y = floats(samples & 15) * grid.spacing[0], floats(samples >> 4 & 15) * grid.spacing[1]
    z, found, value = floats(samples >> 8) * grid.spacing[2], 0, floats(0)
    low, high = (least(x), least(y), least(z)), (greatest(x), greatest(y), greatest(z))
    for at in range(0, count, WIDTH):
        place, scales = vector_at(table, at, table.shape[1]), load(table[_SCALE], at)
        q = from_box(place, low, high) * (scales * scales)
        found = append(near, found, iota() + at, (q < _CORE) & (iota() < count - at))
    for listed in near[:found]:
        ball = unsigned(listed)
        away, scale = (
            (x - table[_X, ball], y - table[_Y, ball], z - table[_Z, ball]),
            table[_SCALE, ball],
        )
        value += curve.value(dot(away, away) * (scale * scale)) * table[_WEIGHT, ball]
    return not bits(value <= _SURELY_IN)


@kernel
def _prove(
    start: int,
    stop: int,
    curve: Curve,
    balls: Balls,
    grid: Grid,
    blocks: Regions,
    bound: _Bound,
    table: Array,
    near: Array,
    full: Array,
) -> None:
    sums, doubts = stack(_SAMPLES, np.float32), stack(_ROOM, np.int32)
    for block in range(start, stop):
        members, full[block] = members_of(blocks, block), True
        _tabulate(balls, members, grid, blocks.corners[block], bound, table)
        _splat(table, near[: _list_near(table, len(members), grid, bound, near)], grid, bound, sums)
        for octant in range(8):
            count = _list_doubts(sums, octant, doubts)
            full[block] &= count <= _MOST_DOUBTS
            for at in range(0, count, WIDTH):
                samples = where(iota() < count - at, load(doubts, at), doubts[at])
                if full[block]:
                    full[block] = _are_inside(curve, table, len(members), grid, samples, near)


def _least_count(balls: Balls, counts: Array) -> float:
    """How many balls a block lists when it is likely to lie deep in a fluid.

    The bound is no proof where balls are shaped or carve, and a count tells nothing where their
    sizes differ much.
    """
    if counts.max(initial=0) < _CROWD or balls.infinite_support or len(balls.shapes):
        return math.inf
    supports = balls.terms[:, SUPPORT]
    if balls.tree or balls.terms[:, WEIGHT].min() < 0 or supports.min() < 0.5 * supports.max():
        return math.inf
    counts = np.sort(counts)
    return max(0.8 * float(counts[counts.cumsum().searchsorted(0.75 * counts.sum())]), _CROWD)


def full_blocks(curve: Curve, balls: Balls, grid: Grid, blocks: Regions) -> Array:
    """A mask of blocks whose samples are all inside. It may miss some."""
    tried = blocks.counts >= _least_count(balls, blocks.counts)
    if not tried.any():
        return tried
    crowded, bound = blocks.select(tried), _bound_for(curve, balls.terms[:, SUPPORT].max(), grid)
    full, room = np.empty(len(crowded.spans), bool), crowded.counts.max() + WIDTH

    def work(start: int, stop: int) -> None:
        table, near = np.empty((_ROWS, room), np.float32), np.empty(room, np.int32)
        _prove(start, stop, curve, balls, grid, crowded, bound, table, near, full)

    parallel_for(work, len(full), grain_size(len(full), 16), "Finding the surface")
    tried[tried] = full
    return tried
