"""The point query on the GPU: the field's value, gradient and colour."""

from typing import Any, NamedTuple

from metaballs.blocks.balls import SCALE, WEIGHT
from metaballs.blocks.csg import LARGER, SMALLER
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import Real, maximum, minimum, reciprocal, where
from metaballs.formulas.ranges import mix
from metaballs.formulas.shading import SumOptions, drop_shadow, lead_of, seam_share
from metaballs.formulas.terms import gradient_of, term_of
from metaballs.formulas.vectors import Vector, scaled
from metaballs.gpu.balls import GpuBalls, measure, offset_to
from metaballs.gpu.csg_bytecode import Bytecode, execute, run_bytecode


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
    size: Real
    size_squared: Real
    tilt_x: Real
    tilt_y: Real
    shadow: Real
    """As in `Pixel`."""

    def means(self) -> tuple[Vector, Real]:
        """The colour and the size."""
        share = reciprocal(maximum(self.positive, 1e-30))
        return scaled((self.red, self.green, self.blue), share), self.size * share


class _Point(NamedTuple):
    curve: Curve
    balls: GpuBalls
    place: Vector
    options: SumOptions | None

    def term(self, ball: int) -> Sums:
        curve, balls, place, options = self
        q, away = measure(balls, ball, offset_to(balls, ball, place))
        weight, scale = balls.terms[ball, WEIGHT], balls.terms[ball, SCALE]
        term, gradient = term_of(curve, q, weight), gradient_of(curve, q, away, weight, scale)
        share = where(weight < 0, 0, term)
        red, green, blue = (
            0.0 if balls.colors is None else share * balls.colors[ball, n] for n in range(3)
        )
        size = 0.0 if balls.sizes is None else balls.sizes[ball]
        tilt = scaled(gradient, size)[:2]
        shadow = 0.0 if options is None else drop_shadow(options, term, *tilt)
        return Sums(
            term,
            *gradient,
            share,
            red,
            green,
            blue,
            share * size,
            share * size * size,
            *tilt,
            shadow,
        )

    def executed(self, entry: int, totals: Any) -> Any:
        return execute(entry, _painted_alike(-1 - entry, totals, self.options), SUMS)


SUMS, _PAINT = len(Sums._fields), Sums._fields.index("positive")


def _painted_alike(action: Real, totals: Any, options: SumOptions | None) -> tuple[Real, ...]:
    """Before a join, its two parts get one paint. In 2D that is the pixel's as a whole."""
    theirs, ours = Sums(*totals[:SUMS]), Sums(*totals[SUMS : 2 * SUMS])
    slopes = theirs.x - ours.x, theirs.y - ours.y
    lead = lead_of(action == LARGER, ours.value, theirs.value)
    share = where(lead > 0, 1.0, 0.0) if options is None else seam_share(options, lead, *slopes)
    join = (action == LARGER) | (action == SMALLER)
    shadows = ours.shadow, theirs.shadow
    shadow = where(action == LARGER, maximum(*shadows), minimum(*shadows))

    def blended(own: Sums, n: int) -> Real:
        if n == SUMS - 1:
            return where(join, shadow, own[n])
        paint = mix(ours[n], theirs[n], share)
        return own[n] if n < _PAINT else where(join, paint, own[n])

    parts = (blended(own, n) for own in (theirs, ours) for n in range(SUMS))
    return *parts, *totals[2 * SUMS :]


def sums_at(
    curve: Curve,
    balls: GpuBalls,
    bytecode: Bytecode,
    number: int,
    place: Vector,
    options: SumOptions | None = None,
) -> Sums:
    """Over the balls of one list."""
    return Sums(*run_bytecode(bytecode, number, _Point(curve, balls, place, options), SUMS))
