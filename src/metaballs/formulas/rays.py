"""Ray marching for one ray: the slab test against a box, one step, and the Newton step at a hit.

A direction has unit length. A field's value is in thresholds, so the surface is at 1.
"""

from metaballs.formulas.ops import Real, maximum, minimum, where
from metaballs.formulas.ray_bounds import first_root, in_frame
from metaballs.formulas.shapes import Shape
from metaballs.formulas.vectors import Vector, choose, dot, normalized

TOLERANCE = 2e-4
"""A value this close to the threshold is on the surface."""
STUCK = 1e-6
"""In strides. A ray that cannot prove even this much clear is at the surface."""
_GROW, _SHRINK = 1.8, 0.3


def _inverse(direction: Real) -> Real:
    return 1 / where(abs(direction) < 1e-30, 1e-30, direction)


def inv_direction_of(direction: Vector) -> Vector:
    """How far a ray goes for each unit that it moves along each axis."""
    return _inverse(direction[0]), _inverse(direction[1]), _inverse(direction[2])


def _slab(
    low: Real, high: Real, inv_direction: Real, enter: Real, leave: Real
) -> tuple[Real, Real]:
    a, b = low * inv_direction, high * inv_direction
    return maximum(minimum(a, b), enter), minimum(maximum(a, b), leave)


def clip_to_box(
    low: Vector, high: Vector, origin: Vector, inv_direction: Vector, enter: Real, leave: Real
) -> tuple[Real, Real]:
    """The part of a ray's range that is in a box. It is empty if it leaves before it enters."""
    x = _slab(low[0] - origin[0], high[0] - origin[0], inv_direction[0], enter, leave)
    y = _slab(low[1] - origin[1], high[1] - origin[1], inv_direction[1], x[0], x[1])
    return _slab(low[2] - origin[2], high[2] - origin[2], inv_direction[2], y[0], y[1])


def clip_to_reach(
    shape: Shape, offset: Vector, direction: Vector, length: Real
) -> tuple[Real, Real]:
    """The part of a segment that is in a turned box round all that a shape reaches."""
    x, y, z = shape.extent[0] + 1.001, shape.extent[1] + 1.001, shape.extent[2] + 1.001
    inv_direction = inv_direction_of(in_frame(shape, direction))
    return clip_to_box((-x, -y, -z), (x, y, z), in_frame(shape, offset), inv_direction, 0.0, length)


def advance(bound: Vector, step: Real, left: Real, finest: Real) -> tuple[Real, Real, Real, Real]:
    """What a step proves, from the start, end and bulge of a sum that is 0 at the surface.

    That is whether the ray is at the surface, whether any of the `left` that it had to go remains,
    how far it may move, and the step to try next.
    """
    share = first_root(bound[0], bound[1], bound[2])
    # With no crossing in sight it must be far closer, or a graze would hit by luck of the steps.
    near = where(bound[1] > 0, TOLERANCE, TOLERANCE / 32)
    arrived = (bound[0] > -near) | (share < 1) & (step < finest)
    more = (share < 1) | (step < left)
    # A last move makes the hit all but exact. Glass would magnify an error in its normal.
    moved = where(arrived, where((share < 1) & (bound[0] < 0), share, 0), share) * step
    return arrived, more, moved, step * where(share < 1, _SHRINK, _GROW)


def _side(x: Real, low: Real, high: Real, slack: Real) -> Real:
    return where(x > high - slack, 1.0, 0.0) - where(x < low + slack, 1.0, 0.0)


def cap_at(low: Vector, high: Vector, point: Vector, slack: Real) -> Vector:
    """The normal of the sides of the bounds that a point is on, or 0."""
    return (
        _side(point[0], low[0], high[0], slack),
        _side(point[1], low[1], high[1], slack),
        _side(point[2], low[2], high[2], slack),
    )


def refine_hit(
    value: Real, gradient: Vector, cap: Vector, direction: Vector, stride: Real
) -> tuple[Vector, Real, Real]:
    """A hit's outward normal, the Newton step along its ray, and its clearance.

    A new ray that starts that far along the normal, or against it, is clear of the surface.
    """
    capped = dot(cap, cap) > 0
    normal = normalized(choose(capped, cap, (-gradient[0], -gradient[1], -gradient[2])))
    steepness, rate = maximum(abs(dot(gradient, normal)), 1e-37), -dot(normal, direction)
    close = (dot(cap, cap) == 0) & (abs(1 - value) < 3 * TOLERANCE) & (abs(rate) > 0.03)
    shift = where(close, (1 - value) / (steepness * rate), 0.0)
    return normal, shift, where(capped, 1e-4 * stride, 5 * TOLERANCE / steepness)
