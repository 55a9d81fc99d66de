"""Splatting: balls added to every sample of a block, one SIMD row at a time.

The ball is the outer loop and a row of 16 samples the innermost, so each ball's constants stay
in registers and the rows that it cannot reach cost nothing. In a picture the rows are patches.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import (
    SCALE,
    WEIGHT,
    Balls,
    fetch,
    is_part,
    is_shaped,
    offset_to,
    support,
)
from metaballs.blocks.csg import ADD
from metaballs.blocks.grid import LAYER, SIDE
from metaballs.blocks.part_shadows import add_part_shadow
from metaballs.blocks.parts import LAYER_NOTES
from metaballs.blocks.patches import ALL, first_pixels, steps
from metaballs.blocks.primitives import measure_row, prepare_rows, q_range
from metaballs.blocks.rounded_boxes import ROUND, measure_flat, shape_of
from metaballs.blocks.sdfs import Sdfs
from metaballs.blocks.totals import (
    ALPHA,
    BLUE,
    CARVED,
    CARVED_SHADOW,
    CARVED_SIZE,
    GREEN,
    RED,
    SHADOW,
    SIZE,
    SIZE_SQUARED,
    SLOPE_X,
    SLOPE_Y,
    TILT_X,
    TILT_Y,
    contest,
)
from metaballs.compute.jit import inline, unswitched
from metaballs.compute.memory import add, load, stack, store, unsigned
from metaballs.compute.simd import Lanes, bits, count_bits, floats, iota, least, lowest_bit
from metaballs.formulas.curves import Curve, Endless
from metaballs.formulas.ops import maximum
from metaballs.formulas.shading import SumOptions, drop_shadow
from metaballs.formulas.terms import gradient_by, term_of
from metaballs.formulas.vectors import Vector

_X, _Y, _Y_SQUARED, _Z, OFFSETS = range(0, 5 * SIDE, SIDE)
_STEP = _Y_SQUARED
"""Patches have a pixel's side in its place."""
_PAST_END = 1.0001
"""A q at which a curve that ends is 0, however it was rounded."""
_ROWS = LAYER + SIDE
_BATCH = 16
_BATCH_OFFSETS = _BATCH * OFFSETS


@inline
def _reached(balls: Balls, ball: int, axis: int, offsets: Lanes) -> int:
    return bits(abs(offsets) < support(balls, ball, axis) * balls.terms[ball, SCALE])


@inline
def prepare(balls: Balls, ball: int, samples: Vector, layers: int, at: int, offsets: Array) -> int:
    """Note the ball's offsets. Return the rows that it reaches, and above them the layers."""
    x, y, z = offset_to(balls, ball, samples)
    store(offsets, at + _X, x)
    store(offsets, at + _Y, y)
    store(offsets, at + _Y_SQUARED, y * y)
    if layers == 1 and balls.centers.shape[1] == 2:
        offsets[at + _Z] = 0
        if balls.infinite_support:
            return 0xFFFF | 1 << SIDE
        if not is_shaped(balls, ball):  # A disc misses its box's corners.
            return bits(y * y + least(x * x) < _PAST_END) | 1 << SIDE
        return _reached(balls, ball, 1, y) | 1 << SIDE
    store(offsets, at + _Z, z)
    planes = _reached(balls, ball, 2, z) & (1 << layers) - 1
    return _reached(balls, ball, 1, y) | planes << SIDE


@inline
def in_patches(balls: Balls, with_gradient: bool) -> bool:
    """Whether a block is summed in patches. A part is measured by rows."""
    return with_gradient and balls.sdfs is None


@inline
def _prepare_patches(balls: Balls, ball: int, samples: Vector, at: int, offsets: Array) -> int:
    """`prepare`, for patches."""
    x, y, step = first_pixels(balls, ball, samples)
    store(offsets, at + _X, x)
    store(offsets, at + _Y, y)
    offsets[at + _STEP], offsets[at + _Z], half = step, 0, np.float32(1.5) * step
    if balls.infinite_support:
        return ALL | 1 << SIDE
    x, y = maximum(abs(x + half) - half, 0), maximum(abs(y + half) - half, 0)
    if is_shaped(balls, ball):
        return _reached(balls, ball, 0, x) & _reached(balls, ball, 1, y) | 1 << SIDE
    return bits(x * x + y * y < _PAST_END) | 1 << SIDE


@unswitched()
def add_ball(
    curve: Curve,
    balls: Balls,
    ball: int,
    shaped: bool,
    offsets: Array,
    reached: int,
    with_gradient: bool,
    colors: Array | None,
    sizes: Array | None,
    options: SumOptions,
    action: int,
    sums: Array,
) -> None:
    """Only where there is no gradient may the action be a join."""
    scale, weight = balls.terms[ball, SCALE], balls.terms[ball, WEIGHT]
    x, planes, notes = load(offsets, _X), reached >> SIDE, stack(LAYER_NOTES, np.float32)
    # These are read here because, for all that the compiler knows, each store below changes them.
    shape = shape_of(balls, ball) if shaped else ROUND
    patched = in_patches(balls, with_gradient)
    right, down = steps(offsets[_STEP])
    red = green = blue = alpha = size = np.float32(0)
    if colors is not None:
        red, green, blue = colors[ball, 0], colors[ball, 1], colors[ball, 2]
        alpha = colors[ball, colors.shape[1] - 1]
    if sizes is not None:
        size = sizes[ball]
    while planes:
        k = lowest_bit(planes)
        planes &= planes - 1
        z = floats(offsets[_Z + k])
        rows, across = reached & 0xFFFF, x * x + z * z
        if shaped:
            prepare_rows(balls.sdfs, balls, ball, (x, load(offsets, _Y), z), rows, notes)
        nth, thrown = 0, False
        if sizes is not None and shaped:
            measured = (x, load(offsets, _Y), z), rows, notes
            thrown = add_part_shadow(balls.sdfs, curve, balls, ball, measured, size, options, sums)
        while rows:
            j = lowest_bit(rows)
            rows &= rows - 1
            place = k * LAYER + j * SIDE
            q, away = across + offsets[_Y_SQUARED + j], (x, floats(offsets[_Y + j]), z)
            if patched:
                away = right + offsets[_X + j], down + offsets[_Y + j], z
                q = away[0] * away[0] + away[1] * away[1]
                if shaped:
                    q, away = measure_flat(shape, away)
            elif shaped:
                q, away = measure_row(balls.sdfs, balls, ball, shape, away, notes, nth)
                nth += 1
            value, shadow = curve.value(q), floats(0)
            term = value * weight
            if action != ADD:
                contest(action, sums, place, term)
                continue
            add(sums, place, term)
            if with_gradient:
                slope = curve.slope(q)
                slope_x, slope_y, _ = gradient_by(slope, away, weight, scale)
                add(sums, SLOPE_X + place, slope_x)
                add(sums, SLOPE_Y + place, slope_y)
                if sizes is not None:
                    add(sums, TILT_X + place, slope_x * size)
                    add(sums, TILT_Y + place, slope_y * size)
                    if not thrown:
                        shadow = drop_shadow(options, (q, value, slope), away, size * scale)
                        add(sums, SHADOW + place, shadow * weight)
            if weight < 0:
                if colors is not None or sizes is not None:
                    add(sums, CARVED + place, term)
                if sizes is not None and options.spares:
                    add(sums, CARVED_SHADOW + place, shadow * weight)
                    add(sums, CARVED_SIZE + place, term * size)
            else:
                if colors is not None:
                    add(sums, RED + place, term * red)
                    add(sums, GREEN + place, term * green)
                    add(sums, BLUE + place, term * blue)
                    if colors.shape[1] == 4:
                        add(sums, ALPHA + place, term * alpha)
                if sizes is not None:
                    add(sums, SIZE + place, term * size)
                    add(sums, SIZE_SQUARED + place, term * (size * size))


@inline
def _add_round(curve: Curve, weight: float, offsets: Array, planes: int, sums: Array) -> None:
    """For a plain ball in 3D, in the rows that it reaches.

    They are listed first, since a short loop for each layer would end in a mispredicted branch.
    """
    rows, gaps = stack(_ROWS, np.int32), stack(LAYER, np.float32)
    along, beside = load(offsets, _X) * load(offsets, _X), load(offsets, _Y_SQUARED)
    room, count = _PAST_END - least(along), 0
    while planes:
        k = lowest_bit(planes)
        planes &= planes - 1
        gap = beside + offsets[_Z + k] * offsets[_Z + k]
        store(gaps, k * SIDE, gap)
        run = bits(gap < room)
        store(rows, count, iota() + (k * SIDE + lowest_bit(run | 1 << SIDE)))
        count += count_bits(run)
    for row in rows[:count]:
        add(sums, unsigned(row) * SIDE, term_of(curve, along + gaps[unsigned(row)], weight))


@inline
def _is_flat(sdfs: Sdfs | None, balls: Balls, ball: int, offsets: Array) -> bool:
    """Whether the block lies so deep in a part that q is 0 all over it."""
    if sdfs is None or not is_part(balls, ball):
        return False
    low, high = (offsets[_X], offsets[_Y], offsets[_Z]), offsets[SIDE - 1 :]
    half = (high[_X] - low[0]) / 2, (high[_Y] - low[1]) / 2, (high[_Z] - low[2]) / 2
    middle = low[0] + half[0], low[1] + half[1], low[2] + half[2]
    return bool(q_range(balls, ball, middle, (abs(half[0]), abs(half[1]), abs(half[2])))[1] == 0)


@unswitched(Endless)
def _add_everywhere(
    curve: Curve, balls: Balls, batch: Array, offsets: Array, layers: int, sums: Array
) -> None:
    """For plain balls that reach every row. A whole layer stays in registers while they go by."""
    rows = stack(LAYER, np.float32)
    for k in range(layers):
        for place in range(0, LAYER, SIDE):
            store(rows, place, load(sums, k * LAYER + place))
        for n in range(len(batch)):
            own, weight = offsets[n * OFFSETS :], balls.terms[unsigned(batch[n]), WEIGHT]
            x, z = load(own, _X), floats(own[_Z + k])
            across = x * x + z * z
            for j in range(SIDE):
                add(rows, j * SIDE, term_of(curve, across + own[_Y_SQUARED + j], weight))
        for place in range(0, LAYER, SIDE):
            store(sums, k * LAYER + place, load(rows, place))


@inline
def add_balls(
    curve: Curve,
    balls: Balls,
    members: Array,
    samples: Vector,
    layers: int,
    with_gradient: bool,
    colors: Array | None,
    sizes: Array | None,
    options: SumOptions,
    sums: Array,
) -> int:
    """Return a bit for each row that they reach, and above those one for each layer."""
    offsets, reached = stack(_BATCH_OFFSETS, np.float32), stack(_BATCH, np.int64)
    touched = 0
    for first in range(0, len(members), _BATCH):
        # A ball's rows cannot start until its offsets are known, so those are found well ahead.
        batch = members[first : first + _BATCH]
        for n in range(len(batch)):
            ball, at = unsigned(batch[n]), n * OFFSETS
            if in_patches(balls, with_gradient):
                reached[n] = _prepare_patches(balls, ball, samples, at, offsets)
            else:
                reached[n] = prepare(balls, ball, samples, layers, at, offsets)
            touched |= reached[n]
        if balls.infinite_support and not (len(balls.shapes) or with_gradient):
            _add_everywhere(curve, balls, batch, offsets, layers, sums)
            continue
        for n in range(len(batch)):
            ball, own = unsigned(batch[n]), offsets[n * OFFSETS :]
            rows, shaped = reached[n], is_shaped(balls, ball)
            rest = options, ADD, sums
            # Each call makes a loop of its own, whose rows do not test for what they lack.
            if layers > 1 and _is_flat(balls.sdfs, balls, ball, own):
                term = term_of(curve, floats(0), balls.terms[ball, WEIGHT])
                for place in range(0, layers * LAYER, SIDE):
                    add(sums, place, term)
            elif shaped:
                add_ball(curve, balls, ball, True, own, rows, with_gradient, colors, sizes, *rest)
            elif layers > 1 and not balls.infinite_support:
                fetch(balls, members, first + n + 2 * _BATCH)
                _add_round(curve, balls.terms[ball, WEIGHT], own, rows >> SIDE, sums)
            elif colors is None and sizes is None:
                add_ball(curve, balls, ball, False, own, rows, with_gradient, None, None, *rest)
            elif sizes is None:
                add_ball(curve, balls, ball, False, own, rows, with_gradient, colors, None, *rest)
            else:
                add_ball(curve, balls, ball, False, own, rows, with_gradient, colors, sizes, *rest)
    return touched
