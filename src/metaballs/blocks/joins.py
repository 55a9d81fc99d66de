"""A run of single balls in a join, such as a tube's segments, taken straight into a block's total.

Most of the balls that reach a tile of a picture lose all over it. So each is first bounded in 16
patches of the tile, one to a lane, and then drawn only in the rows where it may show.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, WEIGHT, Balls, is_shaped, offset_to
from metaballs.blocks.boxes import across
from metaballs.blocks.primitives import measure, q_range
from metaballs.blocks.ranges import SLACK
from metaballs.blocks.rounded_boxes import shape_of
from metaballs.blocks.rows import OFFSETS, add_ball, prepare
from metaballs.blocks.totals import Join
from metaballs.compute.jit import inline
from metaballs.compute.memory import clear, load, load_to_replace, stack, store, unsigned
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, iota, lane
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import maximum, where
from metaballs.formulas.shading import FULL_SHADOW, SumOptions, drop_shadow
from metaballs.formulas.terms import gradient_of, term_of
from metaballs.formulas.vectors import Vector, dot, scaled

_BATCH = 128
_FEW = 2
"""So few balls are quicker to draw than to bound."""
_TERM, _SHADOW, _OWN_SHADOW, _BOUNDS = range(0, 4 * WIDTH, WIDTH)
"""In each patch, the most that a ball's term and shadow may come to. For the winners, the least,
and also the least shadow of the ball that has that term."""
_ALL_BOUNDS = _BATCH * _BOUNDS
_UNSEEN = 0.05
"""A shadow that is too faint to show."""


@inline
def _q_range(
    balls: Balls, ball: int, middle: Vector, half: Vector, q: Lanes, away: Vector
) -> tuple[Lanes, Lanes]:
    """Where q is convex it lies between its tangent and a paraboloid, which is tight and quick."""
    widths = half
    if is_shaped(balls, ball):
        shape = shape_of(balls, ball)
        if shape.taper:
            return q_range(balls, ball, middle, (floats(half[0]), floats(half[1]), floats(0)))
        widths = across(shape.u, half), across(shape.v, half), across(shape.w, half)
    swing = 2 * across(away, half)
    return maximum(q - swing, 0), q + swing + dot(widths, widths)


@inline
def _bound(
    curve: Curve,
    balls: Balls,
    ball: int,
    samples: Vector,
    sizes: Array | None,
    options: SumOptions,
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
    q, away = measure(balls, ball, middles)
    near, far = _q_range(balls, ball, middles, half, q, away)
    low, high = term_of(curve, far, weight), term_of(curve, near, weight)
    store(own, _TERM, high * (1 + 2 * SLACK))
    if sizes is not None:
        tilt = scaled(gradient_of(curve, q, away, weight, scale), sizes[ball])
        shadow = drop_shadow(options, term_of(curve, q, weight), tilt[0], tilt[1])
        swing = 0.4 * (high - low)  # A shadow is about as steep as its term.
        store(own, _SHADOW, shadow + swing)
        store(winners, _SHADOW, maximum(shadow - swing, load(winners, _SHADOW)))
        leads = low > load(winners, _TERM)
        store(
            winners,
            _OWN_SHADOW,
            where(leads, shadow - swing, load_to_replace(winners, _OWN_SHADOW)),
        )
    store(winners, _TERM, maximum(low, load(winners, _TERM)))


@inline
def _rows_in(patches: Lanes) -> int:
    """A bit for each row that crosses any of these patches."""
    chosen = bits(patches)
    chosen |= chosen >> 1
    return ((chosen | chosen >> 2) & 0x1111) * 15


@inline
def _showing(own: Array, winners: Array, sizes: Array | None) -> int:
    patches = load(own, _TERM) > load(winners, _TERM)
    if sizes is not None:
        darker = load(own, _SHADOW) > maximum(load(winners, _SHADOW), _UNSEEN)
        patches |= darker & (load(winners, _OWN_SHADOW) < FULL_SHADOW)
    return _rows_in(patches)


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
    sums: Array,
) -> int:
    """As `add_balls`, where none of them is a part or can lose to 0."""
    bounds, winners = stack(_ALL_BOUNDS, np.float32), stack(_BOUNDS, np.float32)
    offsets, touched = stack(OFFSETS, np.float32), 0
    culled = with_gradient and len(members) > _FEW
    clear(winners, 0, _BOUNDS)
    for first in range(0, len(members), _BATCH):
        batch = members[first : first + _BATCH]
        for n in range(len(batch) if culled else 0):
            own = bounds[n * _BOUNDS :]
            _bound(curve, balls, unsigned(batch[n]), samples, sizes, options, own, winners)
        for n in range(len(batch)):
            ball = unsigned(batch[n])
            rows = _showing(bounds[n * _BOUNDS :], winners, sizes) if culled else 0xFFFF
            if not rows:
                continue
            rows = prepare(balls, ball, samples, layers, 0, offsets) & (rows | ~0xFFFF)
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
