"""The sum over balls at 16 points that lie near each other, anywhere in a region.

The points stay in registers and the ball is the inner loop. A crowded region's list is first
cut down, 16 balls at a time, to those whose support meets the points' box.
"""

from typing import NamedTuple, Self

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import (
    SCALE,
    WEIGHT,
    Balls,
    center,
    is_shaped,
    measure,
    offset_to,
    support,
)
from metaballs.blocks.interpolants import BASES, Far, fill_bases, interpolate
from metaballs.blocks.ranges import Box
from metaballs.compute.jit import inline, inline_view
from metaballs.compute.lanes import WIDTH, Lanes, floats, greatest, ints, iota, least
from metaballs.compute.memory import append, load, load_some, store, unsigned
from metaballs.formulas.curves import Curve
from metaballs.formulas.light import to_srgb
from metaballs.formulas.ops import maximum, minimum, reciprocal, where
from metaballs.formulas.shapes import Vector, dot

_RADIUS = 6
_CROWD = 12
"""The longest list that is quicker to sum than to cut down."""


class Paints(NamedTuple):
    """What balls carry to the points around them."""

    channels: Array
    """(N, K) float32, to be blended."""
    colors: int
    """How many of the channels, from the first on, are linear light to be turned into sRGB."""
    blends: Array
    """(M, K) float32, to fill."""
    strongest: Array
    """(M,) int32, to fill with each point's strongest ball. It may be empty."""


NO_PAINTS = Paints(
    np.empty((0, 0), np.float32), 0, np.empty((0, 0), np.float32), np.empty(0, np.int32)
)


class Scratch(NamedTuple):
    """One thread's working space."""

    boxes: Array
    nearby: Array
    blends: Array
    bases: Array

    @classmethod
    def sized(cls, longest: int, paints: Paints) -> Self:
        room = longest + WIDTH
        blends = np.empty(paints.channels.shape[1] * WIDTH, np.float32)
        return cls(
            np.zeros((_RADIUS + 1, room), np.float32),
            np.empty(room, np.int32),
            blends,
            np.empty(BASES, np.float32),
        )


@inline
def _crowded(balls: Balls, members: Array) -> bool:
    return len(members) > _CROWD and not balls.endless


@inline
def enter_region(balls: Balls, members: Array, origin: Vector, scratch: Scratch) -> None:
    """Lay out a region's balls for `near_box`, measured from a point in it.

    Each is a box, with a radius round it: a plain ball is all radius, and any other all box.
    """
    if _crowded(balls, members):
        for at in range(len(members)):
            ball = unsigned(members[at])
            shaped = is_shaped(balls, ball)
            for axis in range(3):
                middle, half = center(balls, ball, axis) - origin[axis], support(balls, ball, axis)
                scratch.boxes[2 * axis, at] = middle - half * shaped
                scratch.boxes[2 * axis + 1, at] = middle + half * shaped
            scratch.boxes[_RADIUS, at] = 0 if shaped else support(balls, ball, 0)


@inline
def span(a: Lanes, b: Lanes, chosen: Lanes, origin: float, margin: float) -> tuple[float, float]:
    """The least and the greatest of two sets of coordinates, in the chosen lanes."""
    low, high = floats(minimum(a, b) - origin), floats(maximum(a, b) - origin)
    rounding = maximum(-low, high) * 1e-6 + margin
    return least(where(chosen, low - rounding, 1e38)), greatest(
        where(chosen, high + rounding, -1e38)
    )


@inline
def _gap(boxes: Array, axis: int, at: int, limits: tuple[float, float]) -> Lanes:
    lows = 2 * axis * boxes.shape[1] + at
    below, above = load(boxes, lows) - limits[1], limits[0] - load(boxes, lows + boxes.shape[1])
    return maximum(maximum(below, above), 0)


@inline_view
def near_box(
    balls: Balls, members: Array, scratch: Scratch, spans: tuple[tuple[float, float], ...]
) -> Array:
    """Those of a region's balls that may reach into the box of three spans."""
    if not _crowded(balls, members):
        return members
    x, y, z = spans
    boxes, count = scratch.boxes, 0
    for at in range(0, len(members), WIDTH):
        left = len(members) - at
        gap = _gap(boxes, 0, at, x), _gap(boxes, 1, at, y), _gap(boxes, 2, at, z)
        radius = load(boxes, _RADIUS * boxes.shape[1] + at)
        meets = (dot(gap, gap) <= radius * radius) & (iota() < left)
        count = append(scratch.nearby, count, load_some(members, at, left), meets)
    return scratch.nearby[:count]


@inline
def spans_of(
    point: Vector, chosen: Lanes, origin: Vector, margin: float
) -> tuple[tuple[float, float], ...]:
    return (
        span(point[0], point[0], chosen, origin[0], margin),
        span(point[1], point[1], chosen, origin[1], margin),
        span(point[2], point[2], chosen, origin[2], margin),
    )


@inline
def far_at(
    far: Far | None, region: int, box: Box, point: Vector, scratch: Scratch
) -> tuple[Lanes, Vector]:
    """The value and gradient of the balls that a region does not list. `sum_at` goes on from it."""
    if far is None:
        return floats(0), (floats(0), floats(0), floats(0))
    middle, half = box
    scale = 1 / half[0], 1 / half[1], 1 / half[2] if half[2] else 0.0
    place = (
        floats((point[0] - middle[0]) * scale[0]),
        floats((point[1] - middle[1]) * scale[1]),
        floats((point[2] - middle[2]) * scale[2]),
    )
    fill_bases(place, scratch.bases)
    value, (x, y, z) = interpolate(far.values[far.rows[region], 0], scratch.bases)
    return value, (x * scale[0], y * scale[1], z * scale[2])


@inline
def _far_paint(far: Far | None, region: int, channel: int, scratch: Scratch) -> Lanes:
    if far is None:
        return floats(0)
    values = far.values[far.rows[region]]
    return interpolate(values[channel], scratch.bases)[0] if channel < len(values) else floats(0)


@inline
def sum_at(
    curve: Curve,
    balls: Balls,
    members: Array,
    point: Vector,
    sloped: bool,
    start: tuple[Lanes, Vector],
) -> tuple[Lanes, Vector]:
    """The value at float64 lanes of points, and the gradient if `sloped`."""
    value, (x, y, z) = start
    for member in members:
        ball = unsigned(member)
        weight = balls.terms[ball, WEIGHT]
        q, away = measure(balls, ball, is_shaped(balls, ball), offset_to(balls, ball, point))
        value += curve.value(q) * weight
        if sloped:
            slope = curve.slope(q) * (2 * weight * balls.terms[ball, SCALE])
            x += slope * away[0]
            y += slope * away[1]
            z += slope * away[2]
    return value, (x, y, z)


@inline
def paint_at(
    curve: Curve,
    balls: Balls,
    members: Array,
    point: Vector,
    far: Far | None,
    region: int,
    paints: Paints,
    scratch: Scratch,
) -> Lanes:
    """Leave 16 lanes for each channel in `scratch.blends`, and return the strongest balls.

    It must follow `far_at` for the same points.
    """
    blends = scratch.blends
    for channel in range(paints.channels.shape[1]):
        store(blends, channel * WIDTH, _far_paint(far, region, 2 + channel, scratch))
    total, most, strongest = _far_paint(far, region, 1, scratch) + 1e-37, floats(0), ints(0)
    for member in members:
        ball = unsigned(member)
        weight = balls.terms[ball, WEIGHT]
        if weight > 0:
            q, _ = measure(balls, ball, is_shaped(balls, ball), offset_to(balls, ball, point))
            term = curve.value(q) * weight
            # A coarse mesh can stray out of every ball's reach. There the nearest ones count.
            share = maximum(term, 1e-20 * reciprocal(1 + q * q))
            total += share
            strongest = where(share > most, ints(member), strongest)
            most = maximum(share, most)
            for channel in range(paints.channels.shape[1]):
                amount = paints.channels[ball, channel]
                added = share * amount if amount - amount == 0 else where(term > 0, amount, 0)
                store(blends, channel * WIDTH, load(blends, channel * WIDTH) + added)
    for channel in range(paints.channels.shape[1]):
        mean = load(blends, channel * WIDTH) / total
        store(blends, channel * WIDTH, to_srgb(mean) if channel < paints.colors else mean)
    return strongest
