"""A curve that holds a user's falloff as a table, so that all users share its compiled loops.

It keeps the promises of `curves`, but need not be convex in q.
"""

from typing import Any, NamedTuple

from metaballs.formulas.curves import CENTER
from metaballs.formulas.ops import Real, halvings, interpolate, maximum, minimum, where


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
