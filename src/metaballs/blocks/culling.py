"""Bounding-box culling of a region's list of balls, 16 at a time, against a small box."""

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls, center, fetch, is_shaped, support
from metaballs.blocks.probes import RADIUS, Scratch
from metaballs.compute.jit import inline, inline_view
from metaballs.compute.memory import append, load, load_some, unsigned
from metaballs.compute.simd import WIDTH, Lanes, floats, greatest, iota, least
from metaballs.formulas.ops import maximum, minimum, where
from metaballs.formulas.vectors import Vector, dot

_CROWD = 12
"""The longest list that is quicker to sum than to cut down."""


@inline
def _crowded(balls: Balls, members: Array) -> bool:
    return len(members) > _CROWD and not balls.infinite_support


@inline
def enter_region(balls: Balls, members: Array, origin: Vector, scratch: Scratch) -> None:
    """Lay out a region's balls for `near_box`, measured from a point in it.

    Each is a box, with a radius round it: a plain ball is all radius, and any other all box.
    """
    if _crowded(balls, members):
        for at in range(len(members)):
            fetch(balls, members, at + 2 * WIDTH)
            ball = unsigned(members[at])
            shaped = is_shaped(balls, ball)
            for axis in range(3):
                middle, half = center(balls, ball, axis) - origin[axis], support(balls, ball, axis)
                scratch.boxes[2 * axis, at] = middle - half * shaped
                scratch.boxes[2 * axis + 1, at] = middle + half * shaped
            scratch.boxes[RADIUS, at] = 0 if shaped else support(balls, ball, 0)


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
        radius = load(boxes, RADIUS * boxes.shape[1] + at)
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
