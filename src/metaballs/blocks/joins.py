"""A run of single balls in a join, such as a tube's segments, taken straight into a block's total.

Most of the balls that reach a tile of a picture lose all over it. So each is first bounded in 16
patches of the tile, one to a lane, and then drawn only in the patches where it may show.
A patch has far fewer winners than a row, so the total is laid out in patches meanwhile.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, WEIGHT, Balls, is_shaped, offset_to
from metaballs.blocks.grid import LAYER, SIDE
from metaballs.blocks.ranges import SLACK
from metaballs.blocks.rounded_boxes import measure_flat, q_range, shape_of
from metaballs.blocks.rows import OFFSETS, add_ball, prepare
from metaballs.blocks.totals import FLAT_SUMS, Join, is_kept
from metaballs.compute.jit import inline
from metaballs.compute.memory import clear, load, load_to_replace, stack, store, unsigned
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, iota, lane
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import maximum, where
from metaballs.formulas.shading import FULL_SHADOW, SumOptions, drop_shadow
from metaballs.formulas.terms import gradient_of, term_of
from metaballs.formulas.vectors import Vector, dot, scaled, tinted

_BATCH = 128
_TERM, _SHADOW, _OWN_SHADOW, _LOW, _Q, _AWAY_X, _AWAY_Y, _BOUNDS = range(0, 8 * WIDTH, WIDTH)
"""In each patch, the most that a ball's term and shadow may come to. For the winners, the least,
and also the least shadow of the ball that has that term. The rest is what a shadow is found from:
the least of the ball's term, and q and half of its gradient at the middle."""
_ALL_BOUNDS = _BATCH * _BOUNDS
_UNSEEN = 0.05
"""A shadow that is too faint to show."""
_COVERED = 1.1
"""A value under which no shadow shows."""


@inline
def _measure(
    balls: Balls, ball: int, middle: Vector, half: Vector
) -> tuple[Lanes, Vector, tuple[Lanes, Lanes]]:
    """q at the patches' middles, half of its gradient, and its range over each.

    Where q is convex it lies between its tangent and a paraboloid, which is tight and quick.
    """
    q, away, bend = dot(middle, middle), middle, dot(half, half)
    if is_shaped(balls, ball):
        shape = shape_of(balls, ball)
        q, away = measure_flat(shape, middle)
        if shape.taper:
            return q, away, q_range(shape, middle, (floats(half[0]), floats(half[1]), floats(0)))
        (a, b, _), (c, d, _) = tinted(shape.u, half), tinted(shape.v, half)
        bend = (a * a + b * b) + (c * c + d * d) + abs((a + a) * b + (c + c) * d)
    swing = abs(away[0]) * (half[0] + half[0]) + abs(away[1]) * (half[1] + half[1])
    return q, away, (maximum(q - swing, 0), q + swing + bend)


@inline
def _bound(
    curve: Curve,
    balls: Balls,
    ball: int,
    samples: Vector,
    own: Array,
    winners: Array,
) -> None:
    """All the terms have one sign, which is left out. A patch takes in a seam's half pixel."""
    x, y, z = samples
    origin = lane(x, 0), lane(y, 0), lane(z, 0)
    wide, tall = lane(x, 1) - origin[0], lane(y, 1) - origin[1]
    along, down = floats(iota() & 3) * 4 + 1.5, floats(iota() >> 2) * 4 + 1.5
    middles = offset_to(balls, ball, (along * wide, down * tall, floats(0)), origin)
    scale, weight = balls.terms[ball, SCALE], abs(balls.terms[ball, WEIGHT])
    half = np.float32(2 * scale * abs(wide)), np.float32(2 * scale * abs(tall)), np.float32(0)
    q, away, (near, far) = _measure(balls, ball, middles, half)
    low, high = term_of(curve, far, weight), term_of(curve, near, weight)
    store(own, _TERM, high * (1 + 2 * SLACK))
    store(winners, _TERM, maximum(low, load(winners, _TERM)))
    store(own, _LOW, low)
    store(own, _Q, q)
    store(own, _AWAY_X, away[0])
    store(own, _AWAY_Y, away[1])


@inline
def _bound_shadow(
    curve: Curve,
    balls: Balls,
    ball: int,
    size: float,
    options: SumOptions,
    own: Array,
    winners: Array,
) -> None:
    scale, weight = balls.terms[ball, SCALE], abs(balls.terms[ball, WEIGHT])
    q, away = load(own, _Q), (load(own, _AWAY_X), load(own, _AWAY_Y), floats(0))
    tilt = scaled(gradient_of(curve, q, away, weight, scale), size)
    shadow = drop_shadow(options, term_of(curve, q, weight), tilt[0], tilt[1])
    swing = 0.4 * (load(own, _TERM) - load(own, _LOW))  # A shadow is about as steep as its term.
    store(own, _SHADOW, shadow + swing)
    store(winners, _SHADOW, maximum(shadow - swing, load(winners, _SHADOW)))
    leads, before = load(own, _LOW) >= load(winners, _TERM), load_to_replace(winners, _OWN_SHADOW)
    store(winners, _OWN_SHADOW, where(leads, shadow - swing, before))


@inline
def _rows_in(patches: int) -> int:
    """A bit for each row that crosses any of these patches."""
    patches |= patches >> 1
    return ((patches | patches >> 2) & 0x1111) * 15


@inline
def _showing(own: Array, winners: Array, bare: int) -> int:
    """The patches in which it may win, or which are `bare` and may have its shadow."""
    patches = bits(load(own, _TERM) > load(winners, _TERM))
    if bare:
        darker = load(own, _SHADOW) > maximum(load(winners, _SHADOW), _UNSEEN)
        patches |= bare & bits(darker & (load(winners, _OWN_SHADOW) < FULL_SHADOW))
    return patches


@inline
def _quarters(band: Array, nth: int) -> Lanes:
    """The nth quarter of each of four vectors."""
    at, second = 4 * nth, iota() & 4 != 0
    low = where(second, load(band, at + 12), load(band, at))
    return where(iota() < 8, low, where(second, load(band, at + 36), load(band, at + 24)))


@inline
def _transpose(rows: int, colors: Array | None, sizes: Array | None, sums: Array) -> None:
    """Turn each four rows that hold any of these into four patches, or back."""
    for first in range(0, SIDE, 4):
        for start in range(0, FLAT_SUMS if rows >> first & 15 else 0, LAYER):
            if is_kept(start, colors, sizes):
                band = sums[start + first * SIDE :]
                turned = (
                    _quarters(band, 0),
                    _quarters(band, 1),
                    _quarters(band, 2),
                    _quarters(band, 3),
                )
                for nth in range(4):
                    store(band, nth * SIDE, turned[nth])


@inline
def join_balls(
    curve: Curve,
    balls: Balls,
    members: Array,
    samples: Vector,
    layers: int,
    with_gradient: bool,
    colors: Array | None,
    sizes: Array | None,
    options: SumOptions,
    join: Join,
    is_root: bool,
    touched: int,
    sums: Array,
) -> int:
    """As `add_balls`, where none of them is a part or can lose to 0. `touched` is what that has
    returned for these sums so far. Where the join `is_root`, nothing lays bare what it covers.
    """
    bounds, winners = stack(_ALL_BOUNDS, np.float32), stack(_BOUNDS, np.float32)
    offsets = stack(OFFSETS, np.float32)
    if with_gradient:
        _transpose(touched, colors, sizes, sums)
    clear(winners, 0, _BOUNDS)
    for first in range(0, len(members), _BATCH):
        batch = members[first : first + _BATCH]
        for n in range(len(batch) if with_gradient else 0):
            _bound(curve, balls, unsigned(batch[n]), samples, bounds[n * _BOUNDS :], winners)
        bare = 0
        if sizes is not None:
            bare = bits(load(winners, _TERM) < _COVERED) if is_root else 0xFFFF
            for n in range(len(batch) if bare else 0):
                ball, own = unsigned(batch[n]), bounds[n * _BOUNDS :]
                _bound_shadow(curve, balls, ball, sizes[ball], options, own, winners)
        for n in range(len(batch)):
            ball = unsigned(batch[n])
            rows = _showing(bounds[n * _BOUNDS :], winners, bare) if with_gradient else 0xFFFF
            if not rows:
                continue
            reached = prepare(balls, ball, samples, layers, 0, offsets)
            rows = rows | 1 << SIDE if with_gradient else reached
            touched |= _rows_in(rows) | 1 << SIDE if with_gradient else rows
            shaped = is_shaped(balls, ball)
            add_ball(
                curve,
                balls,
                ball,
                shaped,
                offsets,
                rows,
                with_gradient,
                colors,
                sizes,
                options,
                join,
                sums,
            )
    if with_gradient:
        _transpose(touched, colors, sizes, sums)
    return touched
