"""The far field of shaped balls: when one is far from a region, and its sum at the nodes.

An ellipsoid is as smooth as a ball, in its own measure. A box's distance also has a crease in
the plane of each face, out to any distance, so a region that one crosses must be further off.
A tapered ball's creases are spheres. They lie within the one that stands between its thick end and
the tip of its cone, and outside that one it is just its thick end.
"""

import math

from metaballs.arrays import Array
from metaballs.blocks.balls import WEIGHT, Balls, is_part, is_shaped
from metaballs.blocks.boxes import Box, across, squared_gaps
from metaballs.blocks.chebyshev import BEND, CLEAR, MASS, NODE_PLACES
from metaballs.blocks.primitives import q_range
from metaballs.blocks.ranges import distance_range, in_own_scale
from metaballs.blocks.rounded_boxes import measure_shape, shape_of
from metaballs.compute.jit import inline
from metaballs.compute.memory import add, load, unsigned
from metaballs.compute.simd import WIDTH, Lanes
from metaballs.formulas.curves import Curve
from metaballs.formulas.shapes import Shape, thickness
from metaballs.formulas.vectors import Vector, dot

_ERROR = 4e-4
"""The share of q by which creases may put an interpolant out."""


@inline
def _crease(row: Vector, extent: float, box: Box) -> float:
    """The most that 8 nodes get q wrong by, for the two faces across one of a shape's axes."""
    middle, half = dot(row, box[0]), across(row, box[1])
    return half * min(0.012 * half, 0.25 * extent) if abs(abs(middle) - extent) < half else 0.0


@inline
def _side(shape: Shape, axis: int, box: Box) -> float:
    """Half of one of a box's sides in a shape's measure, squared."""
    column = shape.u[axis], shape.v[axis], shape.w[axis]
    return dot(column, column) * box[1][axis] ** 2


@inline
def _narrowest(shape: Shape, box: Box) -> float:
    """The least share of its radius that a shape may have at its nearest place to a box."""
    if not shape.taper:
        return 1.0
    u, v, w, extent, taper = shape
    radius = 0.5 / taper
    middle = dot(u, box[0]) - (extent[0] - radius), dot(v, box[0]), dot(w, box[0])
    half = across(u, box[1]), across(v, box[1]), across(w, box[1])
    outside = squared_gaps(middle, half, (0.0, extent[1], extent[2]))[0] > radius * radius
    return 1.0 if outside else thickness(shape, -extent[0])


@inline
def _least_q(shape: Shape, box: Box, narrowest: float) -> float:
    """From which on a shape is far from a box."""
    u, v, w, extent, taper = shape
    creases = _crease(v, extent[1], box) + _crease(w, extent[2], box)
    side = max(_side(shape, 0, box), _side(shape, 1, box), _side(shape, 2, box))
    if not taper:
        creases += _crease(u, extent[0], box)
    elif narrowest < 1:
        half = math.sqrt(3 * side)
        creases += half * min(0.012 * half, 0.25 * extent[0])
    return (CLEAR**2 * side + creases / _ERROR) / (narrowest * narrowest)


@inline
def _nodes(box: Box, axis: int, at: int) -> Lanes:
    return load(NODE_PLACES[axis], at) * box[1][axis] + box[0][axis]


@inline
def _add_to_nodes(
    curve: Curve, shape: Shape, weight: float, carried: Array, signed: bool, box: Box, values: Array
) -> None:
    for at in range(0, values.shape[1], WIDTH):
        q, _ = measure_shape(shape, (_nodes(box, 0, at), _nodes(box, 1, at), _nodes(box, 2, at)))
        term = curve.value(q) * weight
        add(values, at, term)
        for channel in range(1 if weight > 0 else len(values) - signed, len(values)):
            add(values[channel], at, term * carried[channel - 2] if channel > 1 else term)


@inline
def lower_bound_of_shapes(curve: Curve, balls: Balls, members: Array, box: Box) -> float:
    """A term that some one shaped ball reaches throughout the box."""
    best = 0.0
    for ball in members if len(balls.shapes) else members[:0]:
        if is_shaped(balls, ball):
            least = curve.value(distance_range(balls, ball, box)[1])
            best = max(best, balls.terms[ball, WEIGHT] * least)
    return best


@inline
def add_far_shapes(
    curve: Curve,
    balls: Balls,
    carried: tuple[Array, bool],
    box: Box,
    rival: float,
    near: Array,
    values: Array,
    masses: Array,
) -> int:
    """Move the far shapes that stay below `rival` from a region's list to its interpolant.

    Return the new length of the list.
    """
    kept = 0
    for member in near:
        ball = unsigned(member)
        if is_shaped(balls, ball) and not is_part(balls, ball):
            shape, own = shape_of(balls, ball), in_own_scale(balls, ball, box)
            weight, q = balls.terms[ball, WEIGHT], q_range(balls, ball, own[0], own[1])[0]
            peak, narrowest = weight * curve.value(q), _narrowest(shape, own)
            if q >= _least_q(shape, own, narrowest) and peak < rival:
                _add_to_nodes(curve, shape, weight, carried[0][ball], carried[1], own, values)
                diagonal = _side(shape, 0, own) + _side(shape, 1, own) + _side(shape, 2, own)
                masses[MASS] += abs(peak)
                masses[BEND] += 6 * abs(peak) * diagonal / (q * narrowest * narrowest)
                continue
        near[kept] = member
        kept += 1
    return kept
