"""Curves that hold a user's falloff as numbers, so that all users share a few compiled loops.

They keep the promises of `curves`. The polynomials are convex in q, and a table need not be.
"""

from typing import Any, NamedTuple

from metaballs.formulas.curves import CENTER
from metaballs.formulas.ops import Real, halvings, interpolate, maximum, minimum, where


class CubicCurve(NamedTuple):
    """The factors of the first three powers of `1 - q`."""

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


class Table(NamedTuple):
    """A function of q, at `steps` even places in each half: 1 to 1/2, 1/2 to 1/4 and so on.

    So it is as true beside a tip or a pole at the centre as anywhere else.
    """

    entries: Any
    steps: float

    def at(self, q: Real) -> Real:
        return interpolate(self.entries, halvings(maximum(minimum(q, 1), CENTER)) * self.steps)


class ConvexCorrection(NamedTuple):
    """The least falling, convex curve that makes another one convex when it is added to it."""

    slopes: Table

    def slope(self, q: Real) -> Real:
        return self.slopes.at(q)


class TableCurve(NamedTuple):
    values: Table
    slopes: Table
    correction: ConvexCorrection

    def value(self, q: Real) -> Real:
        return self.values.at(q)

    def slope(self, q: Real) -> Real:
        return where((q > CENTER) & (q < 1), self.slopes.at(q), 0)
