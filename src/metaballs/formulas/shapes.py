"""The distance to an oriented, scaled box, which is the core of every shape that a ball can take.

A box of no extent is a ball or an ellipsoid. One extent makes a capsule, two a plate and
three a rounded box. Lengths are in the ball's own scale.
"""

from typing import NamedTuple

from metaballs.formulas.ops import Real, maximum, reciprocal, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.vectors import Vector, dot


class Shape(NamedTuple):
    """Three rows that take an offset into the box's frame, and the box's half sizes there."""

    u: Vector
    v: Vector
    w: Vector
    extent: Vector
    taper: Real
    """How much of its radius it loses for each unit of length back from the high end of u."""


def beyond(x: Real, extent: Real) -> Real:
    return x - clamp(x, -extent, extent)


def thickness(shape: Shape, along: Real) -> Real:
    """The share of its full radius that a shape has at this place on u."""
    return 1 - shape.taper * (shape.extent[0] - clamp(along, -shape.extent[0], shape.extent[0]))


def turned_back(shape: Shape, gap: Vector) -> Vector:
    u, v, w = shape.u, shape.v, shape.w
    return dot((u[0], v[0], w[0]), gap), dot((u[1], v[1], w[1]), gap), dot((u[2], v[2], w[2]), gap)


def shape_distance(shape: Shape, offset: Vector) -> tuple[Real, Vector]:
    """The squared distance to the box from a point at `offset`, and half of its gradient."""
    u, v, w, extent, _ = shape
    gap = (
        beyond(dot(u, offset), extent[0]),
        beyond(dot(v, offset), extent[1]),
        beyond(dot(w, offset), extent[2]),
    )
    return dot(gap, gap), turned_back(shape, gap)


def flat_distance(shape: Shape, offset: Vector) -> tuple[Real, Vector]:
    """The same in 2D, for half the work."""
    (u, v, _, extent, _), (x, y, z) = shape, offset
    a, b = beyond(u[0] * x + u[1] * y, extent[0]), beyond(v[0] * x + v[1] * y, extent[1])
    return a * a + b * b, (u[0] * a + v[0] * b, u[1] * a + v[1] * b, z)


def tapered_distance(shape: Shape, offset: Vector) -> tuple[Real, Vector]:
    """The same, from whichever place on u is nearest when measured in its own radius."""
    u, v, w, extent, taper = shape
    x, y, z = dot(u, offset), beyond(dot(v, offset), extent[1]), beyond(dot(w, offset), extent[2])
    cone = 1 - taper * (extent[0] - x)
    ahead_by = taper * (y * y + z * z) * reciprocal(maximum(cone, 1e-9))
    # Beyond the cone's tip the thick end is the nearest, even on the axis.
    along = where(cone > 0, clamp(x + ahead_by, -extent[0], extent[0]), extent[0])
    shrink = 1 / thickness(shape, along)
    x, y, z = (x - along) * shrink, y * shrink, z * shrink
    return dot((x, y, z), (x, y, z)), turned_back(shape, (x * shrink, y * shrink, z * shrink))
