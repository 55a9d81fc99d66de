"""An upper bound on a sum of terms along a segment of a ray.

With s running from 0 to 1 along the segment, the sum is at most
`start + (end - start) * s + bulge * s * (1 - s)`, which is exact at both ends. That follows from
two facts: a curve falls and is convex in q, and q is convex along a line. A tapered shape breaks
the second a little, and has an allowance. A user's curve that breaks the first is a convex curve
less another, its correction, and the bulges of the two add up.
"""

from typing import NamedTuple

from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import Real, correction_of, maximum, minimum, sqrt, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.shapes import Shape, thickness
from metaballs.formulas.vectors import Vector, dot, madd

_OFF_CENTER = 1e-8


class SegmentBounds(NamedTuple):
    """q along a segment."""

    start: Real
    end: Real
    least: Real
    sag: Real
    """It is nowhere more than `sag * s * (1 - s)` below the straight line between its ends."""
    hump: Real
    """Nor more than this above it, in the same way. Only a taper or a part gives any."""


def nearest_to(offset: Vector, direction: Vector) -> tuple[Real, Real]:
    """q where a ray is nearest to a ball, and how far past there it is at `offset`."""
    past = dot(offset, direction)
    beside = madd(offset, direction, -past)
    return dot(beside, beside), past


def pass_ball(miss: Real, start: Real, length: Real) -> SegmentBounds:
    """`miss` is q where the ray is nearest, and `start` how far past there the segment starts."""
    end = start + length
    nearest = clamp(0, start, end)
    ends = miss + start * start, miss + end * end
    return SegmentBounds(
        ends[0], ends[1], miss + nearest * nearest, length * length, minimum(0, length)
    )


def in_frame(shape: Shape, vector: Vector) -> Vector:
    return dot(shape.u, vector), dot(shape.v, vector), dot(shape.w, vector)


def bend_of(shape: Shape, direction: Vector, length: Real) -> Real:
    """The most sag that a shape with no taper can give."""
    turned = in_frame(shape, direction)
    return dot(turned, turned) * length * length


def tapered_bend(
    shape: Shape, offset: Vector, direction: Vector, length: Real, most: Real
) -> tuple[Real, Real]:
    """The most sag and hump that one with a taper can give, where q is at most `most`."""
    lean = shape.taper * sqrt(most)
    lowest = dot(shape.u, offset) + minimum(dot(shape.u, direction) * length, 0)
    thinnest = thickness(shape, lowest)
    bend = bend_of(shape, direction, length) / (thinnest * thinnest)
    return bend * (1 + 2 * lean) * (1 + 2 * lean), bend * lean * lean


def pass_shape(
    first: tuple[Real, Vector],
    last: tuple[Real, Vector],
    direction: Vector,
    length: Real,
    bend: Real,
    hump: Real,
) -> SegmentBounds:
    """From q and half of its gradient at each end, and the most sag and hump that there can be."""
    start, start_rate = first[0], 2 * length * dot(first[1], direction)
    end, end_rate = last[0], 2 * length * dot(last[1], direction)
    least = maximum(start + minimum(start_rate, 0), end - maximum(end_rate, 0))
    return SegmentBounds(
        start, end, least - hump, minimum(maximum(end_rate - start_rate, 0) + 2 * hump, bend), hump
    )


def pass_part(
    start: Real, end: Real, surface: Real, length: Real, turn: Real, short: Real
) -> SegmentBounds:
    """From the root of q at each end, which is `surface` plus a signed distance.

    `turn` is the change in its slope, and bounds its sag if the segment is `short`. Otherwise it is
    bounded by the two spheres round the ends, which the surface does not enter.
    """
    rise, first, last = end - start, abs(start - surface), abs(end - surface)
    clear, aside = minimum(first, last), maximum(length * length - rise * rise, 0)
    apart = (aside < 4 * clear * clear) & ((start > surface) == (end > surface))
    neck = sqrt(maximum(clear * clear - aside / 4, 0))
    loose = where(apart, aside / (clear + neck + 1e-20), 2 * length)
    sag = minimum(where(short, turn, maximum(loose, turn)), 2 * length)
    lowest = maximum(maximum(minimum(start, end) - sag / 4, (start + end - length) / 2), 0)
    a, b = maximum(start, 0), maximum(end, 0)
    bulge = 2 * maximum(a, b) * sag
    return SegmentBounds(a * a, b * b, lowest * lowest, bulge + rise * rise, bulge + sag * sag / 4)


def _convex_rise(curve: Curve, passage: SegmentBounds) -> Real:
    return -curve.slope(maximum(passage.least, _OFF_CENTER)) * passage.sag


def _convex_dip(curve: Curve, passage: SegmentBounds) -> Real:
    start, end = maximum(passage.start, _OFF_CENTER), maximum(passage.end, _OFF_CENTER)
    steepest = -curve.slope(maximum(passage.least, _OFF_CENTER))
    return abs((end - start) * (curve.slope(end) - curve.slope(start))) + steepest * passage.hump


def _allowing(bulge: Real, correction: Curve | None, passage: SegmentBounds) -> Real:
    if correction is None:
        return bulge
    return bulge + _convex_rise(correction, passage) + _convex_dip(correction, passage)


def rise(curve: Curve, passage: SegmentBounds) -> Real:
    """The bulge of a term."""
    return _allowing(_convex_rise(curve, passage), correction_of(curve), passage)


def dip(curve: Curve, passage: SegmentBounds) -> Real:
    """The bulge of a term that is taken away."""
    return _allowing(_convex_dip(curve, passage), correction_of(curve), passage)


def first_root(start: Real, end: Real, bulge: Real) -> Real:
    """The first s at which a bound that starts below 0 reaches it, or 1 if it never does."""
    climb = end - start + bulge
    lack = -start / climb  # In this form nothing overflows beside a pole.
    room = 1 - 4 * (bulge / climb) * lack
    root = 2 * lack / (1 + sqrt(maximum(room, 0)))
    return where((climb > 0) & (room >= 0), minimum(root, 1), 1)
