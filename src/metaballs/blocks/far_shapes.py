"""How 16 balls look from a region: whether each is far from it, and its q there as a quadric.

An ellipsoid is as smooth as a ball, in its own measure. A box's distance also has a crease in
the plane of each face, out to any distance, so a region that one crosses must be further off.
A tapered ball's creases are spheres. They lie within the one that stands between its thick end and
the tip of its cone, and outside that one it is just its thick end. Where no crease crosses a
region, q is a quadric all over it, and a shape costs no more than a plain ball.
"""

from typing import NamedTuple

from metaballs.arrays import Array
from metaballs.blocks.balls import (
    EXTENT,
    FRAME,
    TAPER,
)
from metaballs.blocks.boxes import Box, across, squared_gaps
from metaballs.compute.jit import inline
from metaballs.compute.memory import load, vector_at
from metaballs.compute.simd import Lanes, bits, floats
from metaballs.formulas.ops import maximum, minimum, reciprocal, sqrt, where
from metaballs.formulas.shapes import Shape, beyond, thickness
from metaballs.formulas.vectors import Vector, dot, scaled, thrice, tinted

_GAP = 1.3
"""How far a shape must be from a region, which in its measure may be sheared, in half sides."""
_ERROR = 4e-4
"""The share of q by which creases may put an interpolant out."""


class Quadric(NamedTuple):
    """The coefficients of q, where a region runs from -1 to 1 on each axis."""

    constant: Lanes
    linear: Vector
    squares: Vector
    products: Vector
    """Of yz, xz and xy."""


class Sight(NamedTuple):
    q: Quadric
    nearest: Lanes
    """At most the least q."""
    stretch: Lanes
    """At least the square of the most that the root of q changes by, over half of a side."""
    far: Lanes
    creased: Lanes
    """Where `q` is true only at the region's middle."""


@inline
def _largest(vector: Vector) -> Lanes:
    return maximum(maximum(vector[0], vector[1]), vector[2])


@inline
def _nearest(q: Quadric) -> Lanes:
    """A distance is convex, so it lies above its tangent plane."""
    x, y, z = q.linear
    rest = maximum(q.constant - 0.5 * (abs(x) + abs(y) + abs(z)), 0)
    return rest * (rest * reciprocal(maximum(q.constant, 1e-30)))


@inline
def sight_of_balls(box: Box, clearance: float) -> Sight:
    """The box is as each ball sees it, in its own scale."""
    middle, half = box
    q = Quadric(
        dot(middle, middle),
        scaled(tinted(middle, half), 2),
        tinted(half, half),
        thrice(floats(0)),
    )
    side = _largest(q.squares)
    return Sight(
        q, squared_gaps(middle, half)[0], side, q.constant >= side * clearance**2, side < 0
    )


@inline
def _shapes(staged: Array, at: int) -> Shape:
    room = staged.shape[1]
    return Shape(
        vector_at(staged, FRAME * room + at, room),
        vector_at(staged, (FRAME + 3) * room + at, room),
        vector_at(staged, (FRAME + 6) * room + at, room),
        vector_at(staged, EXTENT * room + at, room),
        load(staged, TAPER * room + at),
    )


@inline
def _crease(half: Lanes, extent: Lanes) -> Lanes:
    """The most that 8 nodes get q wrong by, for the two faces across one of a shape's axes."""
    return half * minimum(0.012 * half, 0.25 * extent)


@inline
def _crossing(middle: Lanes, half: Lanes, extent: Lanes) -> Lanes:
    return where(abs(abs(middle) - extent) < half, _crease(half, extent), 0)


@inline
def _is_blunt(shape: Shape, middle: Vector, half: Vector) -> Lanes:
    """Whether a tapered shape is just its thick end throughout a box in its frame."""
    (length, wide, deep), radius = shape.extent, 0.5 / shape.taper
    from_sphere = middle[0] - (length - radius), middle[1], middle[2]
    outside = squared_gaps(from_sphere, half, (floats(0), wide, deep))[0] > radius * radius
    return outside & (shape.taper > 0)


@inline
def _columns(u: Vector, v: Vector, w: Vector, half: Vector) -> tuple[Vector, Vector, Vector]:
    """A box's three half sides in a shape's frame."""
    return (
        scaled((u[0], v[0], w[0]), half[0]),
        scaled((u[1], v[1], w[1]), half[1]),
        scaled((u[2], v[2], w[2]), half[2]),
    )


@inline
def _quadric(shape: Shape, middle: Vector, extent: Vector, half: Vector) -> Quadric:
    """Between two faces the distance does not change along their axis."""
    gap = beyond(middle[0], extent[0]), beyond(middle[1], extent[1]), beyond(middle[2], extent[2])
    x, y, z = _columns(
        scaled(shape.u, floats(abs(middle[0]) >= extent[0])),
        scaled(shape.v, floats(abs(middle[1]) >= extent[1])),
        scaled(shape.w, floats(abs(middle[2]) >= extent[2])),
        half,
    )
    return Quadric(
        dot(gap, gap),
        scaled((dot(gap, x), dot(gap, y), dot(gap, z)), 2),
        (dot(x, x), dot(y, y), dot(z, z)),
        scaled((dot(y, z), dot(x, z), dot(x, y)), 2),
    )


@inline
def _creases(shape: Shape, middle: Vector, half: Vector, side: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Where a shape is blunt, how much its creases put q out, and the least share of its radius
    that it may have. The box's middle is in its frame."""
    u, v, w, (length, wide, deep), taper = shape
    widths = across(u, half), across(v, half), across(w, half)
    blunt = _is_blunt(shape, middle, widths)
    tapered = (taper > 0) & ~blunt
    errors = where(
        tapered, _crease(sqrt(3 * side), length), _crossing(middle[0], widths[0], length)
    )
    errors = (
        where(blunt, 0, errors)
        + _crossing(middle[1], widths[1], wide)
        + _crossing(middle[2], widths[2], deep)
    )
    return blunt, errors, where(tapered, thickness(shape, -length), 1)


@inline
def sight_of_shapes(staged: Array, at: int, box: Box, clearance: float) -> Sight:
    """As `sight_of_balls`. `staged` has a row for each column of `Balls.shapes`."""
    shape, (offset, half) = _shapes(staged, at), box
    u, v, w, (length, wide, deep), _ = shape
    along, y, z = dot(u, offset), dot(v, offset), dot(w, offset)
    a, b, c = _columns(u, v, w, half)
    sides = dot(a, a), dot(b, b), dot(c, c)
    side, errors, share = _largest(sides), floats(0), floats(1)
    if bits(length + wide + deep > 0):  # An ellipsoid has no creases.
        blunt, errors, narrowest = _creases(shape, (along, y, z), half, side)
        along, length = where(blunt, along - length, along), where(blunt, 0, length)
        share = narrowest * narrowest
    q = _quadric(shape, (along, y, z), (length, wide, deep), half)
    nearest = _nearest(q)
    clear = nearest * share >= _GAP**2 * side + errors * (1 / _ERROR)
    far = clear & (q.constant * share >= side * clearance**2)
    return Sight(
        q, nearest, (sides[0] + sides[1] + sides[2]) / share, far, (errors > 0) | (share < 1)
    )
