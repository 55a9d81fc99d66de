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
from metaballs.blocks.unions import (
    ADD,
    BALLS,
    DEPTH,
    DONE,
    LARGER,
    WALK,
    clear,
    next_step,
    start_walk,
    take_in,
    totals_needed,
)
from metaballs.compute.jit import inline, inline_view
from metaballs.compute.lanes import WIDTH, Lanes, floats, greatest, ints, iota, least
from metaballs.compute.memory import append, load, load_some, stack, store, unsigned
from metaballs.formulas.curves import Curve
from metaballs.formulas.light import to_srgb
from metaballs.formulas.ops import maximum, minimum, reciprocal, where
from metaballs.formulas.shapes import Vector, ahead, dot

_VALUE, _SHARE, _MOST, _HIGH, _LOW, _CHANNELS = range(0, 6 * WIDTH, WIDTH)
"""A running total of paint. The strongest ball's number is in two parts, to be exact as floats."""
_SUMS = 4 * WIDTH
_ALL_SUMS = DEPTH * _SUMS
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
        blends = np.empty((DEPTH + 1) * (_CHANNELS + paints.channels.shape[1] * WIDTH), np.float32)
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
def _add_terms(
    curve: Curve, balls: Balls, members: Array, point: Vector, sloped: bool, total: Array
) -> None:
    value, x, y, z = (
        load(total, 0),
        load(total, WIDTH),
        load(total, 2 * WIDTH),
        load(total, 3 * WIDTH),
    )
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
    for row, lanes in enumerate((value, x, y, z)):
        store(total, row * WIDTH, lanes)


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
    totals, walk = stack(_ALL_SUMS, np.float32), start_walk(stack(WALK, np.int32))
    clear(totals, 0, totals_needed(balls.tree) * _SUMS)
    while True:
        step = next_step(balls.tree, members, walk)
        if step.action == DONE:
            break
        ours = totals[step.total * _SUMS :]
        if step.action == BALLS:
            _add_terms(curve, balls, members[step.start : step.stop], point, sloped, ours)
        else:
            take_in(step.action, ours, ours[_SUMS:], 0, _SUMS, WIDTH)
    gradient = load(totals, WIDTH), load(totals, 2 * WIDTH), load(totals, 3 * WIDTH)
    return load(totals, 0) + start[0], ahead(gradient, start[1], 1)


@inline
def _add_paint(
    curve: Curve, balls: Balls, members: Array, point: Vector, channels: Array, total: Array
) -> None:
    value, shares, most = load(total, _VALUE), load(total, _SHARE), load(total, _MOST)
    strongest = ints(load(total, _HIGH)) << 16 | ints(load(total, _LOW))
    for member in members:
        ball = unsigned(member)
        weight = balls.terms[ball, WEIGHT]
        q, _ = measure(balls, ball, is_shaped(balls, ball), offset_to(balls, ball, point))
        term = curve.value(q) * weight
        if weight > 0:
            # A coarse mesh can stray out of every ball's reach. There the nearest ones count.
            term = maximum(term, 1e-20 * reciprocal(1 + q * q))
            shares += term
            strongest, most = where(term > most, ints(member), strongest), maximum(term, most)
            for channel in range(channels.shape[1]):
                amount, place = channels[ball, channel], _CHANNELS + channel * WIDTH
                added = term * amount if amount - amount == 0 else where(term > 1e-19, amount, 0)
                store(total, place, load(total, place) + added)
        value += term
    for row, lanes in enumerate(
        (value, shares, most, floats(strongest >> 16), floats(strongest & 0xFFFF))
    ):
        store(total, row * WIDTH, lanes)


@inline
def _take_in_paint(action: int, ours: Array, size: int) -> None:
    """In a sum, the strongest ball is still only one of the two."""
    theirs = ours[size:]
    if action == ADD:
        take_in(LARGER, ours, theirs, _MOST, _CHANNELS, WIDTH)
    take_in(action, ours, theirs, 0, size, WIDTH)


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
    size = _CHANNELS + paints.channels.shape[1] * WIDTH
    totals, walk = scratch.blends[size:], start_walk(stack(WALK, np.int32))
    clear(totals, 0, totals_needed(balls.tree) * size)
    while True:
        step = next_step(balls.tree, members, walk)
        if step.action == DONE:
            break
        ours = totals[step.total * size :]
        if step.action == BALLS:
            _add_paint(curve, balls, members[step.start : step.stop], point, paints.channels, ours)
        else:
            _take_in_paint(step.action, ours, size)
    shares = load(totals, _SHARE) + _far_paint(far, region, 1, scratch) + 1e-37
    for channel in range(paints.channels.shape[1]):
        near = load(totals, _CHANNELS + channel * WIDTH)
        mean = (near + _far_paint(far, region, 2 + channel, scratch)) / shares
        store(scratch.blends, channel * WIDTH, to_srgb(mean) if channel < paints.colors else mean)
    return ints(load(totals, _HIGH)) << 16 | ints(load(totals, _LOW))
