"""The block query: the field at every sample, from the far field and the near balls."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls
from metaballs.blocks.chebyshev import AT_SAMPLES, PLANE, expand
from metaballs.blocks.csg import ADD, DEPTH, CsgTree, join_of, walk
from metaballs.blocks.grid import LAYER, SIDE, Grid, block_samples
from metaballs.blocks.interpolants import Far, row_of
from metaballs.blocks.joins import join_patches, join_rows
from metaballs.blocks.regions import Regions, members_of
from metaballs.blocks.rows import add_balls, in_patches
from metaballs.blocks.totals import (
    CARVED,
    CARVED_SIZE,
    SHADOW,
    SIZE,
    SLOPE_X,
    SLOPE_Y,
    TILT_X,
    TILT_Y,
    Join,
    borrow_colors,
    join_row,
    transpose_sums,
)
from metaballs.compute.jit import inline, inline_view
from metaballs.compute.memory import add, clear, load, stack, store
from metaballs.compute.simd import floats, lowest_bit
from metaballs.formulas.curves import Curve
from metaballs.formulas.shading import SumOptions, linear_shadow
from metaballs.formulas.vectors import Vector

_SPARE = (DEPTH - 1) * SIDE * LAYER
_CLEARED, _TOUCHED = DEPTH, DEPTH + 1
_PLAIN = SumOptions(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


@inline
def _channels(colors: Array | None) -> int:
    if colors is None:
        return 0
    return int(colors.shape[1])


@inline
def _add_shadows(options: SumOptions, sign: float, sums: Array) -> None:
    for place in range(0, LAYER, SIDE):
        tilt_x, tilt_y = load(sums, TILT_X + place), load(sums, TILT_Y + place)
        add(sums, SHADOW + place, linear_shadow(options, load(sums, place), tilt_x, tilt_y) * sign)


@inline
def _add_interpolant(
    values: Array,
    grid: Grid,
    layers: int,
    with_gradient: bool,
    colors: Array | None,
    sizes: Array | None,
    options: SumOptions,
    sums: Array,
) -> None:
    """The channels are any colours, then any sizes, their squares, and the sizes of all balls."""
    level, slope = AT_SAMPLES[grid.step - 15, 0], AT_SAMPLES[grid.step - 15, 1]
    if sizes is not None:  # A shadow is linear in the sums, so the far field's is their change.
        _add_shadows(options, -1.0, sums)
    expand(values[0], level, level, level, layers, 1.0, sums)
    per_x, per_y = 2 / (grid.step * grid.spacing[0]), 2 / (grid.step * grid.spacing[1])
    if with_gradient:
        expand(values[0], slope, level, level, 1, per_x, sums[SLOPE_X:])
        expand(values[0], level, slope, level, 1, per_y, sums[SLOPE_Y:])
    if colors is not None or sizes is not None:
        carved, tints = stack(PLANE, np.float32), _channels(colors)
        for at in range(0, PLANE, SIDE):
            store(carved, at, load(values[0], at) - load(values[1], at))
        for channel in range(1, len(values) - (sizes is not None)):
            start = CARVED + (channel - 1) * LAYER
            start = start if channel < 2 + tints else SIZE + (channel - 2 - tints) * LAYER
            nodes = carved if channel == 1 else values[channel]
            expand(nodes, level, level, level, 1, 1.0, sums[start:])
    if sizes is not None:
        expand(values[-1], slope, level, level, 1, per_x, sums[TILT_X:])
        expand(values[-1], level, slope, level, 1, per_y, sums[TILT_Y:])
        _add_shadows(options, 1.0, sums)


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
    grid: Grid
    far: Far | None
    block: int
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
def _add_far(far: Far | None, query: _Query, total: int, start: int, sums: Array) -> int:
    """Take in any interpolant that starts a run, and return where its balls start."""
    if far is None:
        return start
    row = row_of(far, query.block, query.members[start])
    if row >= 0:
        layers, with_gradient, colors, sizes, options = query[4:9]
        patched = in_patches(query.balls, with_gradient)
        if patched and query.touched[total]:
            transpose_sums(colors, sizes, options, sums)
        _add_interpolant(
            far.values[row], query.grid, layers, with_gradient, colors, sizes, options, sums
        )
        if patched:
            transpose_sums(colors, sizes, options, sums)
        query.touched[total] = (1 << SIDE + layers) - 1
    return start + (row >= 0)


@inline
def _add_run(query: _Query, total: int, start: int, stop: int) -> None:
    ours = _total(query, total)
    run = query.members[_add_far(query.far, query, total, start, ours) : stop]
    query.touched[total] |= _add_balls(query.balls.tree, query, total, run, ours)


@inline
def _joins_runs(balls: Balls, options: SumOptions) -> bool:
    """A part throws its shadow on a whole total, and some shadows need sums that a run lacks."""
    return balls.sdfs is None and not (options.uneven or options.spares)


@inline
def _add_balls(tree: CsgTree | None, query: _Query, total: int, run: Array, sums: Array) -> int:
    curve, balls, _, samples, layers, with_gradient, colors, sizes, options = query[:9]
    if (
        tree is not None
        and _joins_runs(balls, options)
        and len(run)
        and join_of(tree, run[0]) != ADD
    ):
        join, is_root = Join(join_of(tree, run[0]), query.grid.spacing[0]), tree.owners[run[0]] == 0
        if not with_gradient:
            return join_rows(curve, balls, run, samples, layers, options, join.action, sums)
        return join_patches(
            curve,
            balls,
            run,
            samples,
            colors,
            sizes,
            options,
            join,
            is_root,
            query.touched[total],
            sums,
        )
    return add_balls(
        curve, balls, run, samples, layers, with_gradient, colors, sizes, options, sums
    )


@inline
def _merge(query: _Query, action: int, total: int, borrows: bool) -> None:
    """Only in the rows where either total has been touched."""
    with_gradient, colors, sizes, options = query[5:9]
    ours, theirs = _total(query, total), _total(query, total + 1)
    join = Join(action, query.grid.spacing[0])
    if borrows:
        borrow_colors(colors, ours, theirs)
    query.touched[total] |= query.touched[total + 1]
    touched = query.touched[total + (action == ADD)]
    query.touched[total + 1], planes = 0, touched >> SIDE
    while planes:
        k, rows = lowest_bit(planes), touched & 0xFFFF
        planes &= planes - 1
        while rows:
            place = k * LAYER + lowest_bit(rows) * SIDE
            rows &= rows - 1
            if action != ADD:
                join_row(join, with_gradient, colors, sizes, options, ours, theirs, place)
            for at in range(place, place + 1 + query.extras, LAYER):
                if action == ADD:
                    add(ours, at, load(theirs, at))
                store(theirs, at, floats(0))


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
    options: SumOptions = _PLAIN,
) -> None:
    """Fill the first `layers` layers of `sums` with the field's values in one of the blocks.

    A block of one layer may also get its gradient, and the blend of the balls' `colors`,
    in linear light, and of their `sizes`, if those are given. It is then laid out in patches.
    """
    painted = CARVED + _channels(colors) * LAYER if colors is not None else SLOPE_Y * with_gradient
    extras = CARVED_SIZE if options.spares else SHADOW if sizes is not None else painted
    for start in range(0, layers * LAYER + extras, LAYER):  # A fixed length is unrolled.
        clear(sums[start:], 0, LAYER)
    members, samples = members_of(blocks, block), block_samples(grid, blocks.corners, block)
    spare, touched = stack(_SPARE, np.float32), stack(_TOUCHED, np.int64)
    touched[0] = touched[_CLEARED] = 0
    asked = curve, balls, members, samples, layers, with_gradient, colors, sizes, options
    query = _Query(*asked, grid, blocks.far, block, extras, sums, spare, touched)
    walk(balls.tree, members, _add_run, _merge, query, _joins_runs(balls, options))
    if with_gradient and not in_patches(balls, with_gradient):
        transpose_sums(colors, sizes, options, sums)
