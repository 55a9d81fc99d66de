"""Proving that a block lies wholly within a fluid, for a third of the work of summing it.

A ball's term is at least `gain * g(x) * g(y) * g(z)`, where `g` is a polynomial that ends at the
cube inscribed in its support. That costs one multiply-add for each row of samples, and holds some
four fifths of the term. The few samples that it leaves in doubt are then summed in full.
"""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, WEIGHT, Balls, fetch
from metaballs.blocks.grid import LAYER, SIDE, Grid
from metaballs.blocks.regions import Regions, members_of
from metaballs.blocks.survey import Survey
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import (
    add,
    append,
    clear,
    gather,
    gather_vector,
    load,
    load_some,
    stack,
    store,
    unsigned,
    vector_at,
)
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, iota, lowest_bit
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.field.field import Field
from metaballs.formulas.curves import Curve
from metaballs.formulas.distances import from_box
from metaballs.formulas.ops import Real, maximum, where
from metaballs.formulas.vectors import dot

_X, _Y, _Z, _SCALE, _WEIGHT, _ROWS = range(6)
"""The rows of a block's table of balls, whose centres are measured from its first sample."""
_SAMPLES = SIDE * LAYER
_ROOM = _SAMPLES // 8 + WIDTH
_SURELY_IN = 1.002
"""It allows for the rounding of this sum and of the mesher's."""
_MOST_DOUBTS = 192
"""In an eighth of a block. With more, the block is as soon summed."""
_CROWD = 100
"""The fewest balls in a block that is worth a try."""
_CORE = 0.55
"""The q within which a ball has nearly all of its effect."""
_HALF_CUBE = 3**-0.5


class _Bound(NamedTuple):
    gain: Real
    bend: Real
    half: Real
    """Of the largest ball's cube."""
    volume: float
    """The integral of the bound on that ball, at a weight of 1."""


@inline
def _profile(rest: Lanes, bend: Real) -> Lanes:
    """`g`, where `rest` is 1 - 3x²."""
    return rest * (1 - bend + bend * rest * rest)


def _bound_for(curve: Curve, support: float) -> _Bound:
    """The one that holds the most. The logarithm of `g` is concave in x², so by Jensen's
    inequality the product is greatest, for any distance, on the cube's diagonal."""
    along, bends = np.linspace(0, 0.99, 256), np.linspace(0, 1, 32)[:, None]
    profiles = _profile(1 - along**2, bends)
    gains = (curve.value(along**2) / (profiles * profiles * profiles)).min(axis=1)
    shares, half = gains * profiles.mean(axis=1) ** 3, support * _HALF_CUBE
    best = shares.argmax()
    gain, bend = np.float32(gains[best]), np.float32(bends[best, 0])
    return _Bound(gain, bend, np.float32(half), float(shares[best]) * (2 * half) ** 3)


@inline
def _tabulate(balls: Balls, members: Array, grid: Grid, corner: Array, table: Array) -> None:
    for at in range(0, len(members), WIDTH):
        batch = load_some(members, at, len(members) - at)
        centers = gather_vector(balls.centers, 3 * batch)
        for axis in range(3):
            start = grid.origin[axis] + corner[axis] * grid.step * grid.spacing[axis]
            store(table[axis], at, floats(centers[axis] - start))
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
def _splat(
    balls: Balls, coming: Array, table: Array, near: Array, grid: Grid, bound: _Bound, sums: Array
) -> None:
    """The next block's balls, which are `coming`, are fetched meanwhile."""
    rows, layers = stack(WIDTH, np.float32), stack(WIDTH, np.float32)
    clear(sums, 0, _SAMPLES)
    for n in range(len(near)):
        fetch(balls, coming, 2 * n)
        ball = unsigned(near[n])
        columns = _along(table, ball, _X, grid, bound) * (bound.gain * table[_WEIGHT, ball])
        down, deep = _along(table, ball, _Y, grid, bound), _along(table, ball, _Z, grid, bound)
        store(rows, 0, down)
        store(layers, 0, deep)
        reached, planes = bits(down > 0), bits(deep > 0)
        while planes:
            k, left = lowest_bit(planes), reached
            planes &= planes - 1
            across = columns * layers[unsigned(k)]
            while left:
                j = lowest_bit(left)
                left &= left - 1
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
def _list_around(table: Array, count: int, grid: Grid, octant: int, near: Array) -> int:
    """The balls that have much effect on an eighth of the block."""
    found, half, (x, y, z) = 0, SIDE // 2, grid.spacing
    low = (octant & 1) * half * x, (octant >> 1 & 1) * half * y, (octant >> 2) * half * z
    high = low[0] + (half - 1) * x, low[1] + (half - 1) * y, low[2] + (half - 1) * z
    for at in range(0, count, WIDTH):
        place, scales = vector_at(table, at, table.shape[1]), load(table[_SCALE], at)
        q = from_box(place, low, high) * (scales * scales)
        found = append(near, found, iota() + at, (q < _CORE) & (iota() < count - at))
    return found


@inline
def _are_inside(curve: Curve, table: Array, near: Array, grid: Grid, samples: Lanes) -> bool:
    x, y = floats(samples & 15) * grid.spacing[0], floats(samples >> 4 & 15) * grid.spacing[1]
    z, value = floats(samples >> 8) * grid.spacing[2], floats(0)
    for listed in near:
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
        _tabulate(balls, members, grid, blocks.corners[block], table)
        coming, found = (
            members_of(blocks, min(block + 1, stop - 1)),
            _list_near(table, len(members), grid, bound, near),
        )
        _splat(balls, coming, table, near[:found], grid, bound, sums)
        for octant in range(8):
            count = _list_doubts(sums, octant, doubts)
            full[block] &= count <= _MOST_DOUBTS
            if count and full[block]:
                around = near[: _list_around(table, len(members), grid, octant, near)]
                for at in range(0, count, WIDTH):
                    samples = where(iota() < count - at, load(doubts, at), doubts[at])
                    full[block] &= _are_inside(curve, table, around, grid, samples)


def _suits(field: Field) -> bool:
    """The bound is no proof where balls are shaped or carve, and a count tells nothing where their
    sizes differ much."""
    balls, survey = field.balls, field.survey
    plain = not (balls.infinite_support or len(balls.shapes) or balls.tree)
    alike = survey.least_support >= survey.greatest_support / 2
    return plain and alike and survey.least_weight >= 0


def _least_count(survey: Survey, grid: Grid, bound: _Bound, counts: Array) -> float:
    """How many balls a block lists when it is likely to lie deep in a fluid: nearly as many as the
    crowded blocks do, and enough to raise the bound's mean to the threshold."""
    counts = np.sort(counts)
    crowded = float(counts[counts.cumsum().searchsorted(0.75 * counts.sum())])
    room = math.prod(grid.step * side + 2 * survey.greatest_support for side in grid.spacing)
    return max(0.8 * crowded, 0.9 * room / (bound.volume * survey.mean_weight), _CROWD)


def full_blocks(field: Field, grid: Grid, blocks: Regions) -> Array:
    """A mask of blocks whose samples are all inside. It may miss some."""
    curve, balls, counts = field.curve, field.balls, blocks.counts
    if counts.max(initial=0) < _CROWD or not _suits(field):
        return np.zeros(len(counts), bool)
    bound = _bound_for(curve, field.survey.greatest_support)
    tried = counts >= _least_count(field.survey, grid, bound, counts)
    if not tried.any():
        return tried
    crowded = blocks.select(tried)
    full, room = np.empty(len(crowded.spans), bool), crowded.counts.max() + WIDTH

    def work(start: int, stop: int) -> None:
        table, near = np.empty((_ROWS, room), np.float32), np.empty(room, np.int32)
        _prove(start, stop, curve, balls, grid, crowded, bound, table, near, full)

    parallel_for(work, len(full), grain_size(len(full), 16), "Finding the surface")
    tried[tried] = full
    return tried
