"""The block query: the field at every sample, from the far field and the near balls."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls
from metaballs.blocks.chebyshev import AT_SAMPLES, Far, expand
from metaballs.blocks.csg import ADD, DEPTH, LARGER, merge_totals, walk, wins
from metaballs.blocks.grid import LAYER, SIDE, Grid, block_samples
from metaballs.blocks.regions import Regions, members_of
from metaballs.blocks.rows import (
    CARVED,
    RED,
    SHADOW,
    SIZE,
    SLOPE_X,
    SLOPE_Y,
    TILT_X,
    TILT_Y,
    add_balls,
)
from metaballs.compute.jit import inline, inline_view
from metaballs.compute.memory import clear, load, stack, store
from metaballs.compute.simd import Lanes, floats, lowest_bit
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import where
from metaballs.formulas.ranges import mix
from metaballs.formulas.shading import SumOptions, drop_shadow, lead_of, seam_share
from metaballs.formulas.vectors import Vector

_SPARE = (DEPTH - 1) * SIDE * LAYER
_CLEARED, _TOUCHED = DEPTH, DEPTH + 1
_PLAIN = SumOptions(0.0, 0.0, 0.0, 0.0)


@inline
def _channels(colors: Array | None) -> int:
    if colors is None:
        return 0
    return int(colors.shape[1])


@inline
def _add_far(
    far: Far | None,
    grid: Grid,
    block: int,
    layers: int,
    with_gradient: bool,
    colors: Array | None,
    sizes: Array | None,
    options: SumOptions,
    sums: Array,
) -> None:
    """The channels are any colours, then any sizes, their squares, and the sizes of all balls."""
    if far is None:
        return
    values = far.values[far.rows[block]]
    level, slope = AT_SAMPLES[grid.step - 15, 0], AT_SAMPLES[grid.step - 15, 1]
    expand(values[0], level, level, level, layers, 1.0, sums)
    per_x, per_y = 2 / (grid.step * grid.spacing[0]), 2 / (grid.step * grid.spacing[1])
    if with_gradient:
        expand(values[0], slope, level, level, 1, per_x, sums[SLOPE_X:])
        expand(values[0], level, slope, level, 1, per_y, sums[SLOPE_Y:])
    if colors is not None or sizes is not None:
        for place in range(0, LAYER, SIDE):
            store(sums, CARVED + place, load(sums, place))
        tints = _channels(colors)
        for channel in range(1, len(values) - (sizes is not None)):
            start = CARVED + (channel - 1) * LAYER
            start = start if channel < 2 + tints else SIZE + (channel - 2 - tints) * LAYER
            expand(
                values[channel], level, level, level, 1, -1.0 if channel == 1 else 1.0, sums[start:]
            )
    if sizes is not None:
        expand(values[-1], slope, level, level, 1, per_x, sums[TILT_X:])
        expand(values[-1], level, slope, level, 1, per_y, sums[TILT_Y:])
        for place in range(0, LAYER, SIDE):
            tilt_x, tilt_y = load(sums, TILT_X + place), load(sums, TILT_Y + place)
            store(sums, SHADOW + place, drop_shadow(options, load(sums, place), tilt_x, tilt_y))


@inline
def _take(ours: Array, theirs: Array, at: int, lanes: Lanes) -> None:
    store(ours, at, lanes)
    store(theirs, at, floats(0))


@inline
def _join_paint(
    action: int,
    ours: Array,
    theirs: Array,
    place: int,
    colors: int,
    extras: int,
    seam: tuple[SumOptions, float],
) -> None:
    """A join's sums after the slopes. A pixel on a seam has the paint of both sides."""
    options, pixel = seam
    value, their_value = load(ours, place), load(theirs, place)
    won = wins(action, value, their_value)
    share = floats(won)
    if options.seam_sharpness:
        x, y = SLOPE_X + place, SLOPE_Y + place
        own = value, load(ours, x) * pixel, load(ours, y) * pixel
        other = their_value, load(theirs, x) * pixel, load(theirs, y) * pixel
        share = seam_share(options, lead_of(action == LARGER, value, their_value), own, other)
    at = CARVED + place
    positive = mix(value - load(ours, at), their_value - load(theirs, at), share)
    _take(ours, theirs, at, where(won, their_value, value) - positive)
    for at in range(RED + place, RED + place + colors * LAYER, LAYER):
        _take(ours, theirs, at, mix(load(ours, at), load(theirs, at), share))
    if extras == SHADOW:
        for at in range(SIZE + place, SHADOW + place, LAYER):
            _take(ours, theirs, at, mix(load(ours, at), load(theirs, at), share))
        old, new = load(ours, SHADOW + place), load(theirs, SHADOW + place)
        _take(ours, theirs, SHADOW + place, where(wins(action, old, new), new, old))


class _Query(NamedTuple):
    curve: Curve
    balls: Balls
    members: Array
    samples: Vector
    layers: int
    with_gradient: bool
    colors: Array | None
    sizes: Array | None
    options: SumOptions
    trim: float
    pixel: float
    extras: int
    """The room of the sums after the value."""
    sums: Array
    spare: Array
    """The running totals after the first."""
    touched: Array
    """For each total, `add_balls`' bits. After those, how many of the spare ones are cleared."""


@inline_view
def _total(query: _Query, total: int) -> Array:
    """The spare ones are large, so each is cleared only when it is first used."""
    room, touched = query.layers * LAYER + query.extras, query.touched
    while touched[_CLEARED] < total:
        clear(query.spare, touched[_CLEARED] * room, (touched[_CLEARED] + 1) * room)
        touched[_CLEARED] += 1
        touched[touched[_CLEARED]] = 0
    return query.spare[(total - 1) * room :] if total else query.sums


@inline
def _add_run(query: _Query, total: int, start: int, stop: int) -> None:
    curve, balls, members, samples, layers, with_gradient, colors, sizes, options, trim = query[:10]
    run, ours = members[start:stop], _total(query, total)
    query.touched[total] |= add_balls(
        curve, balls, run, samples, layers, with_gradient, colors, sizes, options, trim, ours
    )


@inline
def _merge(query: _Query, action: int, total: int) -> None:
    """Only in the rows where either total has been touched."""
    ours, theirs, extras = _total(query, total), _total(query, total + 1), query.extras
    query.touched[total] |= query.touched[total + 1]
    touched = query.touched[total + (action == ADD)]
    query.touched[total + 1], planes = 0, touched >> SIDE
    while planes:
        k, rows = lowest_bit(planes), touched & 0xFFFF
        planes &= planes - 1
        while rows:
            place = k * LAYER + lowest_bit(rows) * SIDE
            rows &= rows - 1
            rest = extras
            if action != ADD and extras >= CARVED:
                seam, rest = (query.options, query.pixel), SLOPE_Y
                _join_paint(action, ours, theirs, place, _channels(query.colors), extras, seam)
            merge_totals(action, ours, theirs, place, place + 1 + rest, LAYER)


@inline
def sum_block(
    curve: Curve,
    balls: Balls,
    grid: Grid,
    blocks: Regions,
    block: int,
    layers: int,
    with_gradient: bool,
    colors: Array | None,
    sums: Array,
    sizes: Array | None = None,
    trim: float = 1.0,
    options: SumOptions = _PLAIN,
) -> None:
    """Fill the first `layers` layers of `sums` with the field's values in one of the blocks.

    A block of one layer may also get its gradient, and the blend of the balls' `colors`,
    in linear light, and of their `sizes`, if those are given. A `trim` under 1 leaves out the
    rows that are beyond that share of a ball's support.
    """
    painted = CARVED + _channels(colors) * LAYER if colors is not None else SLOPE_Y * with_gradient
    extras = SHADOW if sizes is not None else painted
    clear(sums, 0, layers * LAYER + extras)
    _add_far(blocks.far, grid, block, layers, with_gradient, colors, sizes, options, sums)
    members, samples = members_of(blocks, block), block_samples(grid, blocks.corners, block)
    spare, touched = stack(_SPARE, np.float32), stack(_TOUCHED, np.int64)
    touched[0] = touched[_CLEARED] = 0
    asked = curve, balls, members, samples, layers, with_gradient, colors, sizes, options, trim
    query = _Query(*asked, grid.spacing[0], extras, sums, spare, touched)
    walk(balls.tree, members, _add_run, _merge, query)
