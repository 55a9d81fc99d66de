"""Proving that a block lies wholly within a fluid, for a third of the work of summing it.

A ball's term is at least `gain * g(x) * g(y) * g(z) - sink`, where `g` is a bell-shaped polynomial,
and at least 0. That costs three operations for each row of samples near the ball, and holds some
six sevenths of the term. The few samples that it leaves in doubt are then summed in full.
"""

import math
from functools import lru_cache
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
_NOTES = 4 * SIDE
_ALL_NOTES = WIDTH * _NOTES
_SURELY_IN = 1.002
"""It allows for the rounding of this sum and of the mesher's."""
_MOST_DOUBTS = 192
"""In an eighth of a block. With more, the block is as soon summed."""
_CROWD = 100
"""The fewest balls in a block that is worth a try."""
_CORE = 0.55
"""The q within which a ball has nearly all of its effect."""
_SQUARES = np.linspace(0, 1, 256) ** 2
"""Each q at which a bound is fitted."""
_FAINT = 0.12
"""A row or a layer where `g` is less than this is passed over."""


class _Bound(NamedTuple):
    gain: Real
    sink: Real
    bend: Real
    half: Real
    """How far from the largest ball `g` is faint."""
    volume: float
    """The integral of the bound on that ball, at a weight of 1."""


@inline
def _profile(rest: Lanes) -> Lanes:
    """`g`, where `rest` is 1 - bend * x²."""
    rest = rest * rest
    rest = rest * rest
    return rest * rest


@lru_cache(maxsize=8)
def _best_bound(values: bytes) -> _Bound:
    """The one that holds the most of a curve with these values, at a support of 1.

    The logarithm of `g` is concave in x², so by Jensen's inequality the product is greatest, for
    any distance, on the cube's diagonal.
    """
    terms, bends = np.frombuffer(values), np.geomspace(0.2, 1.2, 24)[:, None]
    products = _profile(1 - bends * _SQUARES / 3) ** 3
    sinks = terms[0] * np.geomspace(0.003, 0.3, 8)[:, None, None]
    gains = ((terms + sinks) / products).min(axis=2, keepdims=True)
    shares = np.maximum(gains * products - sinks, 0) @ _SQUARES
    i, j = np.unravel_index(shares.argmax(), shares.shape)
    gain, sink, bend = gains[i, j].item(), sinks[i].item(), bends[j].item()
    half = min(math.sqrt((1 - _FAINT ** (1 / 8)) / bend), 1)
    g = _profile(1 - bend * (np.arange(0.5, 8) * half / 8) ** 2)
    mean = np.maximum(gain * g * np.outer(g, g)[..., None] - sink, 0).mean()
    return _Bound(np.float32(gain), np.float32(sink), np.float32(bend), half, mean * 8 * half**3)


def _bound_for(curve: Curve, support: float) -> _Bound:
    bound = _best_bound(np.asarray(curve.value(_SQUARES), float).tobytes())
    half, volume = np.float32(bound.half * support), float(bound.volume * support**3)
    return bound._replace(half=half, volume=volume)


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
    return _profile(maximum(1 - offsets * offsets * bound.bend, 0))


@inline
def _note_profiles(table: Array, ball: int, grid: Grid, bound: _Bound, notes: Array) -> int:
    """Return a bit for each row that is not faint, and above those one for each layer."""
    down, deep = _along(table, ball, _Y, grid, bound), _along(table, ball, _Z, grid, bound)
    store(notes, 0, _along(table, ball, _X, grid, bound) * (bound.gain * table[_WEIGHT, ball]))
    store(notes, SIDE, down)
    store(notes, 2 * SIDE, deep)
    notes[3 * SIDE] = bound.sink * table[_WEIGHT, ball]
    return bits(down > _FAINT) | bits(deep > _FAINT) << SIDE


@inline
def _add_bound(notes: Array, reached: int, sums: Array) -> None:
    columns, sink, planes = load(notes, 0), notes[3 * SIDE], reached >> SIDE
    while planes:
        k, rows = lowest_bit(planes), reached & 0xFFFF
        planes &= planes - 1
        across = columns * notes[unsigned(2 * SIDE + k)]
        while rows:
            j = lowest_bit(rows)
            rows &= rows - 1
            add(sums, k * LAYER + j * SIDE, maximum(across * notes[unsigned(SIDE + j)] - sink, 0))


@inline
def _splat(
    balls: Balls, coming: Array, table: Array, near: Array, grid: Grid, bound: _Bound, sums: Array
) -> None:
    """The next block's balls, which are `coming`, are fetched meanwhile."""
    notes, reached = stack(_ALL_NOTES, np.float32), stack(WIDTH, np.int64)
    clear(sums, 0, _SAMPLES)
    for first in range(0, len(near), WIDTH):
        # A ball's rows cannot start until its profiles are known, so those are found well ahead.
        batch = near[first : first + WIDTH]
        for n in range(len(batch)):
            fetch(balls, coming, 3 * (first + n) >> 1)
            reached[n] = _note_profiles(table, unsigned(batch[n]), grid, bound, notes[n * _NOTES :])
        for n in range(len(batch)):
            _add_bound(notes[n * _NOTES :], reached[n], sums)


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
