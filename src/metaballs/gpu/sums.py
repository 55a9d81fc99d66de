"""The field at a point, with its gradient and what its balls carry there."""

from typing import Any, NamedTuple

from metaballs.blocks.balls import SCALE, WEIGHT
from metaballs.blocks.unions import LARGER, SMALLER
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import Real, maximum, reciprocal, where
from metaballs.formulas.ranges import mix
from metaballs.formulas.shading import Seams, seam_shares
from metaballs.formulas.shapes import Vector
from metaballs.formulas.studio import scaled
from metaballs.gpu.balls import Placed, measure, offset_to
from metaballs.gpu.scripts import Scripts, added_up, follow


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

    def means(self) -> tuple[Vector, Real]:
        """The colour and the size."""
        share = reciprocal(maximum(self.positive, 1e-30))
        return scaled((self.red, self.green, self.blue), share), self.size * share


class _Point(NamedTuple):
    curve: Curve
    balls: Placed
    place: Vector
    seams: Seams | None

    def term(self, ball: int) -> Sums:
        curve, balls, place, _ = self
        q, away = measure(balls, ball, offset_to(balls, ball, place))
        weight, scale = balls.terms[ball, WEIGHT], balls.terms[ball, SCALE]
        term, slope = curve.value(q) * weight, curve.slope(q) * (2 * weight * scale)
        share = where(weight < 0, 0, term)
        red, green, blue = (
            0.0 if balls.colors is None else share * balls.colors[ball, n] for n in range(3)
        )
        size = 0.0 if balls.sizes is None else share * balls.sizes[ball]
        return Sums(term, *scaled(away, slope), share, red, green, blue, size)

    def followed(self, entry: int, totals: Any) -> Any:
        if self.seams is not None:
            totals = _softened(-1 - entry, totals, self.seams)
        return follow(entry, totals, _WIDTH)


_WIDTH, _PAINT = len(Sums._fields), Sums._fields.index("positive")


def _softened(action: Real, totals: Any, seams: Seams) -> tuple[Real, ...]:
    """Before a join, its two parts get the paint of the pixel as a whole. Lengths are in pixels."""
    theirs, ours = Sums(*totals[:_WIDTH]), Sums(*totals[_WIDTH : 2 * _WIDTH])
    slopes = theirs.x - ours.x, theirs.y - ours.y
    paint, slope = seam_shares(action == LARGER, ours.value, theirs.value, *slopes)
    join = (action == LARGER) | (action == SMALLER)

    def blended(own: Sums, n: int) -> Real:
        share, wanted = (slope, seams.slope) if n < _PAINT else (paint, seams.paint)
        return where(join & (wanted > 0), mix(ours[n], theirs[n], share), own[n]) if n else own[0]

    parts = (blended(own, n) for own in (theirs, ours) for n in range(_WIDTH))
    return *parts, *totals[2 * _WIDTH :]


def sums_at(
    curve: Curve,
    balls: Placed,
    scripts: Scripts,
    number: int,
    place: Vector,
    seams: Seams | None = None,
) -> Sums:
    """Over the balls of one script."""
    return Sums(*added_up(scripts, number, _Point(curve, balls, place, seams), _WIDTH))
