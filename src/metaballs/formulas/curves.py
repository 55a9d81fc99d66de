"""The falloffs, each as one fixed curve of q, the squared distance in a ball's own scale.

`value` never rises with q, and `slope` is its derivative by q. A curve that ends does so at
q = 1, and is exactly 0 from there on: a sum has the same bits with or without a ball that is
out of reach, which is what lets two blocks agree on a sample that they share.
"""

from typing import NamedTuple, Protocol

from metaballs.formulas.ops import (
    Real,
    exp,
    finite_rsqrt,
    maximum,
    reciprocal,
    rough_reciprocal,
    rough_rsqrt,
    rsqrt,
    sqrt,
    where,
)
from metaballs.formulas.ranges import clamp

CENTER = 1e-12
"""The q below which a curve with a pole or a tip at 0 has no slope."""


class Curve(Protocol):
    def value(self, q: Real) -> Real: ...
    def slope(self, q: Real) -> Real: ...


class CubeCurve(NamedTuple):
    end: float = 1.0

    def value(self, q: Real) -> Real:
        rest = maximum(self.end - q, 0)
        return rest * rest * rest

    def slope(self, q: Real) -> Real:
        rest = maximum(self.end - q, 0)
        return -3 * (rest * rest)


class CubicCurve(NamedTuple):
    """The factors of the first three powers of `1 - q`, so that nothing cancels near its end."""

    a: float
    b: float
    c: float

    def value(self, q: Real) -> Real:
        rest = maximum(1 - q, 0)
        return rest * (self.a + rest * (self.b + rest * self.c))

    def slope(self, q: Real) -> Real:
        rest = maximum(1 - q, 0)
        return where(q < 1, rest * (-2 * self.b - 3 * self.c * rest) - self.a, 0)


class SexticCurve(NamedTuple):
    """The factors of the first six."""

    a: float
    b: float
    c: float
    d: float
    e: float
    f: float

    def value(self, q: Real) -> Real:
        rest = maximum(1 - q, 0)
        higher = self.d + rest * (self.e + rest * self.f)
        return rest * (self.a + rest * (self.b + rest * (self.c + rest * higher)))

    def slope(self, q: Real) -> Real:
        rest = maximum(1 - q, 0)
        higher = 4 * self.d + rest * (5 * self.e + rest * (6 * self.f))
        return where(
            q < 1, -(self.a + rest * (2 * self.b + rest * (3 * self.c + rest * higher))), 0
        )


class SplineCurve(NamedTuple):
    end: float = 1.0

    def value(self, q: Real) -> Real:
        outer = maximum(self.end - sqrt(q), 0)
        inner = maximum(outer - 0.5, 0)
        return outer * outer * outer - 4 * inner * (inner * inner)

    def slope(self, q: Real) -> Real:
        distance = sqrt(q)
        outer = maximum(self.end - distance, 0)
        return where(q < 0.25, 4.5 * distance - 3, -1.5 * outer * outer * reciprocal(distance))


class ConeCurve(NamedTuple):
    end: float = 1.0

    def value(self, q: Real) -> Real:
        return maximum(self.end - sqrt(q), 0)

    def slope(self, q: Real) -> Real:
        return where((q > CENTER) & (q < 1), -0.5 * rsqrt(q), 0)


class RoundedConeCurve(NamedTuple):
    """A cone with the slope of a dome, which has no tip or rim to catch the light."""

    steepness: float

    def value(self, q: Real) -> Real:
        return ConeCurve(1.0).value(q)

    def slope(self, q: Real) -> Real:
        return -self.steepness * maximum(1 - q, 0)


class GaussianCurve(NamedTuple):
    """A bell, cut off where it has fallen to `exp(-rate)`."""

    rate: float

    def value(self, q: Real) -> Real:
        return where(q < 1, exp(-self.rate * q), 0)

    def slope(self, q: Real) -> Real:
        return -self.rate * self.value(q)


class InverseCurve(NamedTuple):
    center: float = CENTER

    def value(self, q: Real) -> Real:
        return rsqrt(maximum(q, self.center))

    def tail(self, q: Real) -> Real:
        """`value` in fewer steps, for a q that is neither near 0 nor infinite."""
        return finite_rsqrt(q)

    def rough_tail(self, q: Real) -> Real:
        return rough_rsqrt(q)

    def slope(self, q: Real) -> Real:
        value = self.value(q)
        return where(q > self.center, -0.5 * value * (value * value), 0)


class InverseSquareCurve(NamedTuple):
    center: float = CENTER

    def value(self, q: Real) -> Real:
        return reciprocal(maximum(q, self.center))

    def tail(self, q: Real) -> Real:
        return reciprocal(q)

    def rough_tail(self, q: Real) -> Real:
        return rough_reciprocal(q)

    def slope(self, q: Real) -> Real:
        value = self.value(q)
        return where(q > self.center, -value * value, 0)


class RefinedCurve(NamedTuple):
    """Either inverse curve, as `q ** -power`, with a Newton step that makes up for a rough root.

    It is for rays, since glass and metal magnify an error in a normal at each bounce.
    """

    power: float

    def value(self, q: Real) -> Real:
        root = _refined_rsqrt(q)
        return root * where(self.power < 1, 1.0, root)

    def slope(self, q: Real) -> Real:
        root = _refined_rsqrt(q)
        return where(q > CENTER, -self.power * self.value(q) * (root * root), 0)


def _refined_rsqrt(q: Real) -> Real:
    q = clamp(q, CENTER, 1e37)
    rough = finite_rsqrt(q)
    return rough * (1.5 - 0.5 * q * rough * rough)


type Endless = InverseCurve | InverseSquareCurve
type ClosedForm = (
    CubeCurve
    | CubicCurve
    | SexticCurve
    | SplineCurve
    | ConeCurve
    | RoundedConeCurve
    | GaussianCurve
    | InverseCurve
    | InverseSquareCurve
    | RefinedCurve
)
