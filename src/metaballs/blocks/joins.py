"""A run of single balls in a join, such as a tube's segments, taken straight into a block's total.

Most of the balls that reach a tile of a picture lose all over it. So each is first bounded in 16
patches of the tile, one to a lane, and then drawn only in the patches where it may show.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, WEIGHT, Balls, is_shaped
from metaballs.blocks.csg import LARGER
from metaballs.blocks.grid import LAYER, SIDE
from metaballs.blocks.patches import ALL, first_pixels, steps
from metaballs.blocks.ranges import SLACK
from metaballs.blocks.rounded_boxes import ROUND, measure_flat, q_range, shape_of
from metaballs.blocks.rows import OFFSETS, add_ball, prepare
from metaballs.blocks.totals import (
    RED,
    SHADOW,
    SIZE,
    SIZE_SQUARED,
    SLOPE_X,
    SLOPE_Y,
    TILT_X,
    TILT_Y,
    Join,
    contest,
    mix_in,
    take_winners,
)
from metaballs.compute.jit import inline, unswitched
from metaballs.compute.memory import clear, load, load_to_replace, stack, store, unsigned
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, lowest_bit
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import maximum, where
from metaballs.formulas.shading import FULL_SHADOW, SumOptions, drop_shadow
from metaballs.formulas.terms import gradient_by, term_of
from metaballs.formulas.vectors import Vector, dot, tinted

_BATCH = 128
_TERM, _SHADOW, _OWN_SHADOW, _LOW, _Q, _AWAY_X, _AWAY_Y, _BOUNDS = range(0, 8 * WIDTH, WIDTH)
"""In each patch, the most that a ball's term and shadow may come to. For the winners, the least,
and also the least shadow of the ball that has that term. The rest is what a shadow is found from:
the least of the ball's term, and q and half of its gradient at the middle."""
_DARKEST = _LOW
"""The winners have the most that any shadow may come to in its place."""
_ALL_BOUNDS = _BATCH * _BOUNDS
_FIRSTS = 2 * WIDTH
_UNSEEN = 0.7
"""A share of the least value or shadow that shows, which leaves room for a bound's error."""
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
    (x, y, step), weight = first_pixels(balls, ball, samples), abs(balls.terms[ball, WEIGHT])
    middles = x + np.float32(1.5) * step, y + np.float32(1.5) * step, floats(0)
    half = step + step, step + step, np.float32(0)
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
    shadow = drop_shadow(options, (q, curve.value(q), curve.slope(q)), away, size * scale) * weight
    swing = 0.4 * (load(own, _TERM) - load(own, _LOW))  # A shadow is about as steep as its term.
    store(own, _SHADOW, shadow + swing)
    store(winners, _DARKEST, maximum(shadow + 2 * swing, load_to_replace(winners, _DARKEST)))
    store(winners, _SHADOW, maximum(shadow - swing, load_to_replace(winners, _SHADOW)))
    leads, before = load(own, _LOW) >= load(winners, _TERM), load_to_replace(winners, _OWN_SHADOW)
    store(winners, _OWN_SHADOW, where(leads, shadow - swing, before))


@inline
def _showing(own: Array, winners: Array, bare: int, faintest: float) -> int:
    """The patches in which it may win and be seen, or which are `bare` and may have its shadow."""
    term = load(own, _TERM)
    seen = (term > faintest) | (load(winners, _DARKEST) > _UNSEEN)
    patches = bits(seen & (term > load(winners, _TERM)))
    if bare:
        darker = load(own, _SHADOW) > maximum(load(winners, _SHADOW), _UNSEEN)
        patches |= bare & bits(darker & (load(winners, _OWN_SHADOW) < FULL_SHADOW))
    return patches


@inline
def _put(sums: Array, place: int, amount: Lanes, share: Lanes | None) -> None:
    """With no share it is the first to come."""
    if share is None:
        store(sums, place, amount)
    else:
        mix_in(sums, place, amount, share)


@inline
def _put_paint(
    ball: int,
    own: Vector,
    colors: Array | None,
    sizes: Array | None,
    share: Lanes | None,
    sums: Array,
    place: int,
) -> None:
    positive = maximum(own[0], 0)
    if sizes is not None:
        size = sizes[ball]
        _put(sums, SIZE + place, positive * size, share)
        _put(sums, SIZE_SQUARED + place, positive * size * size, share)
        _put(sums, TILT_X + place, own[1] * size, share)
        _put(sums, TILT_Y + place, own[2] * size, share)
    if colors is not None:
        for channel in range(colors.shape[1]):
            _put(sums, RED + channel * LAYER + place, positive * colors[ball, channel], share)


@inline
def _draw(
    curve: Curve,
    balls: Balls,
    ball: int,
    samples: Vector,
    patches: int,
    taken: int,
    shadowed: bool,
    colors: Array | None,
    sizes: Array | None,
    options: SumOptions,
    join: Join,
    sums: Array,
) -> None:
    """One ball in these patches. In those not yet `taken` it has no rival, and so no seam."""
    scale, weight = balls.terms[ball, SCALE], balls.terms[ball, WEIGHT]
    (x, y, step), firsts = first_pixels(balls, ball, samples), stack(_FIRSTS, np.float32)
    store(firsts, 0, x)
    store(firsts, WIDTH, y)
    right, down = steps(step)
    shape = shape_of(balls, ball) if is_shaped(balls, ball) else ROUND
    size = np.float32(0)
    if sizes is not None:
        size = sizes[ball] * scale
    while patches:
        patch = unsigned(lowest_bit(patches))
        patches &= patches - 1
        offset, place = (
            (right + firsts[patch], down + firsts[WIDTH:][patch], floats(0)),
            patch * SIDE,
        )
        q, away = measure_flat(shape, offset)
        value, slope = curve.value(q), curve.slope(q)
        slope_x, slope_y, _ = gradient_by(slope, away, weight, scale)
        own = value * weight, slope_x, slope_y
        if shadowed:
            shadow = drop_shadow(options, (q, value, slope), away, size)
            contest(join.action, sums, SHADOW + place, shadow * weight)
        if taken >> patch & 1:
            share = take_winners(join, options, sums, place, own, maximum(own[0], 0))
            _put_paint(ball, own, colors, sizes, share, sums, place)
        else:
            store(sums, place, own[0])
            store(sums, SLOPE_X + place, slope_x)
            store(sums, SLOPE_Y + place, slope_y)
            _put_paint(ball, own, colors, sizes, None, sums, place)


@unswitched()
def join_patches(
    curve: Curve,
    balls: Balls,
    members: Array,
    samples: Vector,
    colors: Array | None,
    sizes: Array | None,
    options: SumOptions,
    join: Join,
    is_root: bool,
    taken: int,
    sums: Array,
) -> int:
    """As `add_balls` with a gradient, where none of them is a part or can lose to 0.

    Where the join `is_root`, nothing lays bare what it covers or adds to what is too faint to show.
    The sums are 0 in all patches but those that are `taken`.
    """
    bounds, winners = stack(_ALL_BOUNDS, np.float32), stack(_BOUNDS, np.float32)
    within = is_root and options.overhang <= 0.5  # The bounds take in just half a pixel more.
    faintest = _UNSEEN * options.faintest if within else 0.0
    taken = taken if join.action == LARGER else ALL  # Only what carves needs `CARVED` set.
    clear(winners, 0, _BOUNDS)
    for first in range(0, len(members), _BATCH):
        batch, bare = members[first : first + _BATCH], 0
        for n in range(len(batch)):
            _bound(curve, balls, unsigned(batch[n]), samples, bounds[n * _BOUNDS :], winners)
        if sizes is not None:
            bare = bits(load(winners, _TERM) < _COVERED) if is_root else ALL
            for n in range(len(batch) if bare else 0):
                ball, own = unsigned(batch[n]), bounds[n * _BOUNDS :]
                _bound_shadow(curve, balls, ball, sizes[ball], options, own, winners)
        for n in range(len(batch)):
            patches = _showing(bounds[n * _BOUNDS :], winners, bare, faintest)
            if patches:
                ball, shadowed = unsigned(batch[n]), patches & bare != 0
                paint = colors, sizes, options
                _draw(curve, balls, ball, samples, patches, taken, shadowed, *paint, join, sums)
                taken |= patches
    return taken | 1 << SIDE


@inline
def join_rows(
    curve: Curve,
    balls: Balls,
    members: Array,
    samples: Vector,
    layers: int,
    options: SumOptions,
    action: int,
    sums: Array,
) -> int:
    """The same without a gradient."""
    offsets, touched = stack(OFFSETS, np.float32), 0
    for member in members:
        ball = unsigned(member)
        rows, shaped = prepare(balls, ball, samples, layers, 0, offsets), is_shaped(balls, ball)
        add_ball(
            curve, balls, ball, shaped, offsets, rows, False, None, None, options, action, sums
        )
        touched |= rows
    return touched
