"""How high a sum of terms can rise along a stretch of a ray.

With s running from 0 to 1 along the stretch, the sum is at most
`start + (end - start) * s + bulge * s * (1 - s)`, which is exact at both ends. That follows from
two facts: every curve falls and is convex in q, and q is convex along a line.
"""

from typing import NamedTuple

from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import Real, maximum, minimum, sqrt, where
from metaballs.formulas.ranges import clamp

_OFF_CENTER = 1e-8


class Passage(NamedTuple):
    """q along a stretch."""

    start: Real
    end: Real
    least: Real
    sag: Real
    """It is nowhere more than `sag * s * (1 - s)` below the straight line between its ends."""


def pass_ball(miss: Real, start: Real, length: Real) -> Passage:
    """`miss` is q where the ray is nearest, and `start` how far past there the stretch starts."""
    end = start + length
    nearest = clamp(0, start, end)
    return Passage(
        miss + start * start, miss + end * end, miss + nearest * nearest, length * length
    )


def pass_shape(start: Real, end: Real, start_rate: Real, end_rate: Real, bend: Real) -> Passage:
    """From q and its rate of change by s at each end, and the most sag that the shape can give."""
    least = maximum(start + minimum(start_rate, 0), end - maximum(end_rate, 0))
    return Passage(start, end, least, minimum(maximum(end_rate - start_rate, 0), bend))


def rise(curve: Curve, passage: Passage) -> Real:
    """The bulge of a term."""
    return -curve.slope(maximum(passage.least, _OFF_CENTER)) * passage.sag


def dip(curve: Curve, passage: Passage) -> Real:
    """The bulge of a term that is taken away."""
    start, end = maximum(passage.start, _OFF_CENTER), maximum(passage.end, _OFF_CENTER)
    return abs((end - start) * (curve.slope(end) - curve.slope(start)))


def first_root(start: Real, end: Real, bulge: Real) -> Real:
    """The first s at which a bound that starts below 0 reaches it, or 1 if it never does."""
    climb = end - start + bulge
    lack = -start / climb  # In this form nothing overflows beside a pole.
    room = 1 - 4 * (bulge / climb) * lack
    root = 2 * lack / (1 + sqrt(maximum(room, 0)))
    return where((climb > 0) & (room >= 0), minimum(root, 1), 1)
