"""A run of single balls in a join, such as a tube's segments, taken straight into a block's total.

Most of the balls that reach a tile of a picture lose all over it. So each is first bounded in 16
patches of the tile, one to a lane, and then drawn only in the patches where it may show.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, WEIGHT, Balls, is_shaped
from metaballs.blocks.grid import SIDE
from metaballs.blocks.patches import ALL, first_pixels
from metaballs.blocks.ranges import SLACK
from metaballs.blocks.rounded_boxes import measure_flat, q_range, shape_of
from metaballs.blocks.rows import OFFSETS, add_ball, prepare, prepare_patches
from metaballs.blocks.totals import Join
from metaballs.compute.jit import inline
from metaballs.compute.memory import clear, load, load_to_replace, stack, store, unsigned
from metaballs.compute.simd import WIDTH, Lanes, bits, floats
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import maximum, where
from metaballs.formulas.shading import FULL_SHADOW, SumOptions, drop_shadow
from metaballs.formulas.terms import term_of
from metaballs.formulas.vectors import Vector, dot, tinted

_BATCH = 128
_TERM, _SHADOW, _OWN_SHADOW, _LOW, _Q, _AWAY_X, _AWAY_Y, _BOUNDS = range(0, 8 * WIDTH, WIDTH)
"""In each patch, the most that a ball's term and shadow may come to. For the winners, the least,
and also the least shadow of the ball that has that term. The rest is what a shadow is found from:
the least of the ball's term, and q and half of its gradient at the middle."""
_DARKEST = _LOW
"""The winners have the most that any shadow may come to in its place."""
_ALL_BOUNDS = _BATCH * _BOUNDS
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
    sums: Array,
) -> int:
    """As `add_balls`, where none of them is a part or can lose to 0.

    Where the join `is_root`, nothing lays bare what it covers or adds to what is too faint to show.
    """
    bounds, winners = stack(_ALL_BOUNDS, np.float32), stack(_BOUNDS, np.float32)
    offsets, touched = stack(OFFSETS, np.float32), 0
    within = is_root and options.overhang <= 0.5  # The bounds take in just half a pixel more.
    faintest = _UNSEEN * options.faintest if within else 0.0
    clear(winners, 0, _BOUNDS)
    for first in range(0, len(members), _BATCH):
        batch = members[first : first + _BATCH]
        for n in range(len(batch) if with_gradient else 0):
            _bound(curve, balls, unsigned(batch[n]), samples, bounds[n * _BOUNDS :], winners)
        bare = 0
        if sizes is not None:
            bare = bits(load(winners, _TERM) < _COVERED) if is_root else ALL
            for n in range(len(batch) if bare else 0):
                ball, own = unsigned(batch[n]), bounds[n * _BOUNDS :]
                _bound_shadow(curve, balls, ball, sizes[ball], options, own, winners)
        for n in range(len(batch)):
            ball = unsigned(batch[n])
            if with_gradient:
                rows = _showing(bounds[n * _BOUNDS :], winners, bare, faintest)
                if not rows:
                    continue
                prepare_patches(balls, ball, samples, 0, offsets)
                rows |= 1 << SIDE
            else:
                rows = prepare(balls, ball, samples, layers, 0, offsets)
            touched |= rows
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
    return touched
