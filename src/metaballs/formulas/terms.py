"""One ball's term in the sum, and its gradient, on any device."""

from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import Real
from metaballs.formulas.vectors import Vector


def term_of(curve: Curve, q: Real, weight: Real) -> Real:
    return curve.value(q) * weight


def gradient_of(curve: Curve, q: Real, away: Vector, weight: Real, scale: Real) -> Vector:
    """In world units. `away` is half of the gradient of q, in the ball's own scale."""
    return gradient_by(curve.slope(q), away, weight, scale)


def gradient_by(slope: Real, away: Vector, weight: Real, scale: Real) -> Vector:
    """`gradient_of`, where the curve's slope is known."""
    rate = slope * ((weight + weight) * scale)
    return rate * away[0], rate * away[1], rate * away[2]
