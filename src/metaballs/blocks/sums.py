"""The sum over balls at every sample of a block.

The ball is the outer loop and a row of 16 samples the innermost, so each ball's constants stay
in registers and the rows that it cannot reach cost nothing.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import (
    SCALE,
    WEIGHT,
    Balls,
    is_shaped,
    measure_shape,
    offset_to,
    shape_of,
    support,
)
from metaballs.blocks.grid import SIDE, Grid, block_samples
from metaballs.blocks.interpolants import AT_SAMPLES, Far, expand
from metaballs.blocks.regions import Regions, members_of
from metaballs.blocks.unions import (
    ADD,
    BALLS,
    DEPTH,
    DONE,
    WALK,
    Tree,
    clear,
    next_step,
    start_walk,
    take_in,
)
from metaballs.compute.jit import inline
from metaballs.compute.lanes import Lanes, bits, floats, least, lowest_bit
from metaballs.compute.memory import add, load, stack, store, unsigned
from metaballs.formulas.curves import Curve
from metaballs.formulas.shapes import Vector

LAYER = SIDE * SIDE
"""Samples in one layer of a block. Sample (x, y, z) is at `x + y * SIDE + z * LAYER`."""

VALUE, SLOPE_X, SLOPE_Y, CARVED, RED, GREEN, BLUE, SIZE, FLAT_SUMS = range(0, 9 * LAYER, LAYER)
"""Where each sum starts for a 2D block, and the room that they all take.

The slopes are the gradient in world units. The colours and the size are to be divided by the sum
of the positive terms, which is `VALUE` less `CARVED`: most balls are positive, and so spared a sum.
"""

_X, _Y, _Y_SQUARED, _Z, _OFFSETS = range(0, 5 * SIDE, SIDE)
_PAST_END = 1.0001
"""A q at which a curve that ends is 0, however it was rounded."""
_BATCH = 16
_SPARE = (DEPTH - 1) * SIDE * LAYER
_BATCH_OFFSETS = _BATCH * _OFFSETS


@inline
def _reached(balls: Balls, ball: int, axis: int, offsets: Lanes, trim: float) -> int:
    return bits(abs(offsets) < support(balls, ball, axis) * balls.terms[ball, SCALE] * trim)


@inline
def _prepare(
    balls: Balls, ball: int, samples: Vector, layers: int, trim: float, at: int, offsets: Array
) -> int:
    """Note the ball's offsets. Return the rows that it reaches, and above them the layers."""
    x, y, z = offset_to(balls, ball, samples)
    store(offsets, at + _X, x)
    store(offsets, at + _Y, y)
    store(offsets, at + _Y_SQUARED, y * y)
    if layers == 1 and balls.centers.shape[1] == 2:
        offsets[at + _Z] = 0
        if not (balls.endless or is_shaped(balls, ball)):  # A disc misses its box's corners.
            return bits(y * y + least(x * x) < _PAST_END) | 1 << SIDE
        return _reached(balls, ball, 1, y, trim) | 1 << SIDE
    store(offsets, at + _Z, z)
    planes = _reached(balls, ball, 2, z, trim) & (1 << layers) - 1
    missed = trim < 1 and not _reached(balls, ball, 0, x, trim)
    return 0 if missed else _reached(balls, ball, 1, y, trim) | planes << SIDE


@inline
def _add_ball(
    curve: Curve,
    balls: Balls,
    ball: int,
    shaped: bool,
    offsets: Array,
    reached: int,
    sloped: bool,
    colors: Array | None,
    sizes: Array | None,
    sums: Array,
) -> None:
    scale, weight = balls.terms[ball, SCALE], balls.terms[ball, WEIGHT]
    x, planes = load(offsets, _X), reached >> SIDE
    # These are read here because, for all that the compiler knows, each store below changes them.
    red = green = blue = size = np.float32(0)
    if colors is not None:
        red, green, blue = colors[ball, 0], colors[ball, 1], colors[ball, 2]
    if sizes is not None:
        size = sizes[ball]
    while planes:
        k = lowest_bit(planes)
        planes &= planes - 1
        z = floats(offsets[_Z + k])
        rows, across = reached & 0xFFFF, x * x + z * z
        while rows:
            j = lowest_bit(rows)
            rows &= rows - 1
            place = k * LAYER + j * SIDE
            q, away = across + offsets[_Y_SQUARED + j], (x, floats(offsets[_Y + j]), z)
            if shaped:
                q, away = measure_shape(shape_of(balls, ball), away)
            term = curve.value(q) * weight
            add(sums, place, term)
            if sloped:
                slope = curve.slope(q) * (2 * weight * scale)
                add(sums, SLOPE_X + place, slope * away[0])
                add(sums, SLOPE_Y + place, slope * away[1])
            if weight < 0:
                if colors is not None or sizes is not None:
                    add(sums, CARVED + place, term)
                continue
            if colors is not None:
                add(sums, RED + place, term * red)
                add(sums, GREEN + place, term * green)
                add(sums, BLUE + place, term * blue)
            if sizes is not None:
                add(sums, SIZE + place, term * size)


@inline
def _add_far(
    far: Far | None,
    grid: Grid,
    block: int,
    layers: int,
    sloped: bool,
    colors: Array | None,
    sizes: Array | None,
    sums: Array,
) -> None:
    """The interpolant's cargo is the colours, if there are any, and then the sizes."""
    if far is None:
        return
    values = far.values[far.rows[block]]
    level, slope = AT_SAMPLES[grid.step - 15, 0], AT_SAMPLES[grid.step - 15, 1]
    expand(values[0], level, level, level, layers, 1.0, sums)
    if sloped:
        expand(values[0], slope, level, level, 1, 2 / (grid.step * grid.spacing[0]), sums[SLOPE_X:])
        expand(values[0], level, slope, level, 1, 2 / (grid.step * grid.spacing[1]), sums[SLOPE_Y:])
    if colors is not None or sizes is not None:
        for place in range(0, LAYER, SIDE):
            store(sums, CARVED + place, load(sums, place))
        for channel in range(1, len(values)):
            start = CARVED + (channel - 1) * LAYER if colors is not None or channel == 1 else SIZE
            expand(
                values[channel], level, level, level, 1, -1.0 if channel == 1 else 1.0, sums[start:]
            )


@inline
def _add_everywhere(
    curve: Curve, balls: Balls, batch: Array, offsets: Array, layers: int, sums: Array
) -> None:
    """For plain balls that reach every row. A whole layer stays in registers while they go by."""
    rows = stack(LAYER, np.float32)
    for k in range(layers):
        for place in range(0, LAYER, SIDE):
            store(rows, place, load(sums, k * LAYER + place))
        for n in range(len(batch)):
            own, weight = offsets[n * _OFFSETS :], balls.terms[unsigned(batch[n]), WEIGHT]
            x, z = load(own, _X), floats(own[_Z + k])
            across = x * x + z * z
            for j in range(SIDE):
                add(rows, j * SIDE, curve.value(across + own[_Y_SQUARED + j]) * weight)
        for place in range(0, LAYER, SIDE):
            store(sums, k * LAYER + place, load(rows, place))


@inline
def _add_balls(
    curve: Curve,
    balls: Balls,
    members: Array,
    samples: Vector,
    layers: int,
    sloped: bool,
    colors: Array | None,
    sizes: Array | None,
    trim: float,
    sums: Array,
) -> int:
    """Return the rows and layers that they reach, as `_prepare` does."""
    offsets, reached = stack(_BATCH_OFFSETS, np.float32), stack(_BATCH, np.int64)
    touched = 0
    for first in range(0, len(members), _BATCH):
        # A ball's rows cannot start until its offsets are known, so those are found well ahead.
        batch = members[first : first + _BATCH]
        for n in range(len(batch)):
            reached[n] = _prepare(
                balls, unsigned(batch[n]), samples, layers, trim, n * _OFFSETS, offsets
            )
            touched |= reached[n]
        if balls.endless and not (len(balls.shapes) or sloped):
            _add_everywhere(curve, balls, batch, offsets, layers, sums)
            continue
        for n in range(len(batch)):
            ball, own = unsigned(batch[n]), offsets[n * _OFFSETS :]
            # Two calls make two loops, so that a plain ball does not test for a shape in each row.
            if is_shaped(balls, ball):
                _add_ball(curve, balls, ball, True, own, reached[n], sloped, colors, sizes, sums)
            else:
                _add_ball(curve, balls, ball, False, own, reached[n], sloped, colors, sizes, sums)
    return touched


@inline
def _take_in(
    tree: Tree | None, action: int, ours: Array, theirs: Array, touched: int, extras: int
) -> None:
    """Only where either has been touched. `extras` is the room of the sums after the value."""
    planes = 0 if tree is None else touched >> SIDE
    while planes:
        k, rows = lowest_bit(planes), touched & 0xFFFF
        planes &= planes - 1
        while rows:
            place = k * LAYER + lowest_bit(rows) * SIDE
            rows &= rows - 1
            take_in(action, ours, theirs, place, place + 1 + extras, LAYER)


@inline
def sum_block(
    curve: Curve,
    balls: Balls,
    grid: Grid,
    blocks: Regions,
    block: int,
    layers: int,
    sloped: bool,
    colors: Array | None,
    sums: Array,
    sizes: Array | None = None,
    trim: float = 1.0,
) -> None:
    """Fill the first `layers` layers of `sums` with the field's values in one of the blocks.

    A block of one layer also gets its slopes if `sloped`, and the blend of the balls' `colors`,
    in linear light, and of their `sizes`, if those are given. A `trim` under 1 leaves out the
    rows that are beyond that share of a ball's support.
    """
    extras = SIZE if sizes is not None else BLUE if colors is not None else SLOPE_Y * sloped
    room = layers * LAYER + extras
    clear(sums, 0, room)
    _add_far(blocks.far, grid, block, layers, sloped, colors, sizes, sums)
    members, samples = members_of(blocks, block), block_samples(grid, blocks.corners, block)
    spare, touched, ready = stack(_SPARE, np.float32), stack(DEPTH, np.int64), 0
    walk, touched[0] = start_walk(stack(WALK, np.int32)), 0
    while True:
        step = next_step(balls.tree, members, walk)
        if step.action == DONE:
            break
        while ready < step.total + (step.action != BALLS):
            clear(spare, ready * room, (ready + 1) * room)
            ready += 1
            touched[ready] = 0
        ours = spare[(step.total - 1) * room :] if step.total else sums
        if step.action == BALLS:
            run = members[step.start : step.stop]
            touched[step.total] |= _add_balls(
                curve, balls, run, samples, layers, sloped, colors, sizes, trim, ours
            )
        else:
            touched[step.total] |= touched[step.total + 1]
            changed = touched[step.total + (step.action == ADD)]
            _take_in(balls.tree, step.action, ours, spare[step.total * room :], changed, extras)
            touched[step.total + 1] = 0
