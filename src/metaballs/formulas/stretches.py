"""How high a sum of terms can rise along a stretch of a ray.

With s running from 0 to 1 along the stretch, the sum is at most
`start + (end - start) * s + bulge * s * (1 - s)`, which is exact at both ends. That follows from
two facts: a curve falls and is convex in q, and q is convex along a line. A tapered shape breaks
the second a little, and has an allowance. A user's curve that breaks the first is a convex curve
less another, its makeweight, and the bulges of the two add up.
"""

from typing import NamedTuple

from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import Real, makeweight_of, maximum, minimum, sqrt, where
from metaballs.formulas.ranges import clamp

_OFF_CENTER = 1e-8


class Passage(NamedTuple):
    """q along a stretch."""

    start: Real
    end: Real
    least: Real
    sag: Real
    """It is nowhere more than `sag * s * (1 - s)` below the straight line between its ends."""
    hump: Real
    """Nor more than this above it, in the same way. Only a taper gives any."""


def pass_ball(miss: Real, start: Real, length: Real) -> Passage:
    """`miss` is q where the ray is nearest, and `start` how far past there the stretch starts."""
    end = start + length
    nearest = clamp(0, start, end)
    ends = miss + start * start, miss + end * end
    return Passage(ends[0], ends[1], miss + nearest * nearest, length * length, minimum(0, length))


def pass_shape(
    start: Real, end: Real, start_rate: Real, end_rate: Real, bend: Real, hump: Real
) -> Passage:
    """From q and its rate of change by s at each end, and the most sag that the shape can give."""
    least = maximum(start + minimum(start_rate, 0), end - maximum(end_rate, 0))
    return Passage(
        start, end, least - hump, minimum(maximum(end_rate - start_rate, 0) + 2 * hump, bend), hump
    )


def _convex_rise(curve: Curve, passage: Passage) -> Real:
    return -curve.slope(maximum(passage.least, _OFF_CENTER)) * passage.sag


def _convex_dip(curve: Curve, passage: Passage) -> Real:
    start, end = maximum(passage.start, _OFF_CENTER), maximum(passage.end, _OFF_CENTER)
    steepest = -curve.slope(maximum(passage.least, _OFF_CENTER))
    return abs((end - start) * (curve.slope(end) - curve.slope(start))) + steepest * passage.hump


def _allowing(bulge: Real, makeweight: Curve | None, passage: Passage) -> Real:
    if makeweight is None:
        return bulge
    return bulge + _convex_rise(makeweight, passage) + _convex_dip(makeweight, passage)


def rise(curve: Curve, passage: Passage) -> Real:
    """The bulge of a term."""
    return _allowing(_convex_rise(curve, passage), makeweight_of(curve), passage)


def dip(curve: Curve, passage: Passage) -> Real:
    """The bulge of a term that is taken away."""
    return _allowing(_convex_dip(curve, passage), makeweight_of(curve), passage)


def first_root(start: Real, end: Real, bulge: Real) -> Real:
    """The first s at which a bound that starts below 0 reaches it, or 1 if it never does."""
    climb = end - start + bulge
    lack = -start / climb  # In this form nothing overflows beside a pole.
    room = 1 - 4 * (bulge / climb) * lack
    root = 2 * lack / (1 + sqrt(maximum(room, 0)))
    return where((climb > 0) & (room >= 0), minimum(root, 1), 1)
