"""What one ball adds to a field's sums, and how two totals are joined, as code to be traced."""

from typing import Any, NamedTuple

from metaballs.blocks.balls import SCALE, WEIGHT
from metaballs.blocks.csg import LARGER, SMALLER
from metaballs.formulas.bulk import body_of
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import Real, maximum, minimum, reciprocal, where
from metaballs.formulas.ranges import crossfade
from metaballs.formulas.shading import (
    Pixel,
    SumOptions,
    borrowed,
    caster_of,
    drop_shadow,
    joined_shadow,
    joined_squares,
    large_value,
    lead_of,
    part_shadow,
    seam_share,
    spared,
    steepening,
    straight,
)
from metaballs.formulas.terms import gradient_by
from metaballs.formulas.vectors import Vector, scaled
from metaballs.gpu.balls import GpuBalls
from metaballs.gpu.csg_bytecode import decoded, execute


class Sums(NamedTuple):
    """The driver leaves out whichever of these a kernel does not use."""

    value: Real
    x: Real
    y: Real
    z: Real
    """The gradient."""
    positive: Real
    """The terms of the positive balls. Each of the rest is those times what the balls carry."""
    red: Real
    green: Real
    blue: Real
    alpha: Real
    size: Real
    size_squared: Real
    tilt_x: Real
    tilt_y: Real
    shadow: Real
    """As in `Pixel`."""
    carved_shadow: Real
    carved_size: Real
    """Of the negative balls, where the options `spares` them."""

    def means(self) -> tuple[Vector, Real]:
        """The colour and the size."""
        share = reciprocal(maximum(self.positive, 1e-30))
        return scaled((self.red, self.green, self.blue), share), self.size * share


SUMS, PAINT = len(Sums._fields), Sums._fields.index("positive")
_SIZE, _SQUARES, _SHADOW = map(Sums._fields.index, ("size", "size_squared", "shadow"))


def _lent(own: Sums, lender: Sums, borrows: Real) -> Sums:
    def channel(n: int) -> Real:
        return where(borrows, borrowed(own[n], own.positive, lender[n], lender.positive), own[n])

    paint = (channel(PAINT + n) for n in range(1, 5))
    return Sums(*own[: PAINT + 1], *paint, *own[PAINT + 5 :])


def _steepened(own: Sums, rival: Sums, wanted: Real) -> Sums:
    factor = where(wanted, steepening(own.value, own.means()[1], rival.means()[1]), 1.0)
    value, size = own.value + (own.value - 1) * (factor - 1), own.size * reciprocal(factor)
    sums = value, own.x * factor, own.y * factor, *own[3:_SIZE], size, *own[_SQUARES:]
    return Sums(*sums)


def _painted_alike(entry: Real, totals: Any, options: SumOptions | None) -> tuple[Real, ...]:
    """Before a join, its two parts get one paint. In 2D that is the pixel's as a whole."""
    theirs, ours = Sums(*totals[:SUMS]), Sums(*totals[SUMS : 2 * SUMS])
    action, borrows = decoded(entry)
    theirs = _lent(theirs, ours, borrows)
    casters = [caster_of(s.value, s.shadow, s.size, s.size_squared) for s in (ours, theirs)]
    if options is not None:
        steepens = (action == SMALLER) & (options.steepens > 0)
        ours, theirs = _steepened(ours, theirs, steepens), _steepened(theirs, ours, steepens)
    sides = (ours.value, ours.x, ours.y), (theirs.value, theirs.x, theirs.y)
    lead = lead_of(action == LARGER, ours.value, theirs.value)
    share = where(lead > 0, 1.0, 0.0) if options is None else seam_share(options, lead, *sides)
    join = (action == LARGER) | (action == SMALLER)
    met = [crossfade(a, b, share) for a, b in zip(ours, theirs, strict=True)]
    if options is not None:
        meeting = options, action == LARGER, casters[0], casters[1]
        met[_SHADOW] = joined_shadow(*meeting)
        met[_SQUARES] = joined_squares(*meeting, met[_SIZE], met[_SQUARES])

    def blended(own: Sums, n: int) -> Real:
        return own[n] if n < PAINT else where(join, met[n], own[n])

    parts = (blended(own, n) for own in (theirs, ours) for n in range(SUMS))
    return *parts, *totals[2 * SUMS :]


def execute_sums(entry: Real, totals: Any, options: SumOptions | None) -> Any:
    """A stack of `Sums` after a negative entry of the bytecode."""
    return execute(entry, _painted_alike(entry, totals, options), SUMS)


def ball_sums(
    curve: Curve,
    balls: GpuBalls,
    ball: int,
    q: Real,
    away: Vector,
    options: SumOptions | None,
    ahead: Real | None = None,
) -> Sums:
    """`away` is half of the gradient of q. `ahead` is for `part_shadow`, or else negative."""
    weight, scale = balls.terms[ball, WEIGHT], balls.terms[ball, SCALE]
    value, slope = curve.value(q), curve.slope(q)
    term, gradient = value * weight, gradient_by(slope, away, weight, scale)
    share = where(weight < 0, 0, term)
    red, green, blue = (
        0.0 if balls.colors is None else share * balls.colors[ball, n] for n in range(3)
    )
    size = 0.0 if balls.sizes is None else balls.sizes[ball]
    tilt = scaled(gradient, size)[:2]
    shadow = 0.0 if options is None else drop_shadow(options, (q, value, slope), away, size * scale)
    if options is not None and ahead is not None:
        shadow = where(ahead < 0, shadow, part_shadow(curve, q, ahead))
    carving = 0.0 if options is None else minimum(weight, 0) * options.spares
    return Sums(
        term,
        *gradient,
        share,
        red,
        green,
        blue,
        share if balls.alphas is None else share * balls.alphas[ball, 3],
        share * size,
        share * size * size,
        *tilt,
        shadow * weight,
        shadow * carving,
        value * size * carving,
    )


def pixel_of(sums: Sums, bulk: Vector | None = None) -> Pixel:
    paint = straight((sums.red, sums.green, sums.blue, sums.alpha), sums.positive)
    body = (0.0, 0.0, 0.0) if bulk is None else body_of(bulk)
    sizes = sums.means()[1], large_value(sums.size, sums.size_squared)
    caster = caster_of(sums.value, sums.shadow, sums.size, sums.size_squared)
    shadows = spared(caster, sums.value - sums.positive, sums.carved_shadow, sums.carved_size)
    return Pixel(
        sums.value, sums.x, sums.y, paint, *sizes, sums.tilt_x, sums.tilt_y, *shadows, body
    )


BOUND = 3
"""A bound along a ray is a start, an end and a bulge."""


def execute_bounds(entry: Real, totals: Any, side: Real) -> Any:
    """The larger of two is under the larger of each number, and the smaller under either."""
    action, _ = decoded(entry)
    join = (action == LARGER) | (action == SMALLER)
    action = where(join & (side < 0), LARGER + SMALLER - action, action)
    merged = execute(-1 - action, totals, BOUND)
    larger = (maximum(totals[n], totals[BOUND + n]) for n in range(BOUND))
    top = (where(action == LARGER, a, b) for a, b in zip(larger, merged, strict=False))
    return *top, *merged[BOUND:]
