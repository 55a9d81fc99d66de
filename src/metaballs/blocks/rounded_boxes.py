"""The rounded box, which is every shape but the plain ball: its distance, range and passage.

A capsule, an ellipsoid and a tapered segment are all such boxes. `primitives` calls these.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import EXTENT, FRAME, TAPER, Balls
from metaballs.blocks.boxes import across, squared_gaps
from metaballs.compute.jit import inline
from metaballs.compute.memory import store
from metaballs.compute.simd import WIDTH, Lanes, floats
from metaballs.formulas.ops import Real, maximum, minimum, sqrt
from metaballs.formulas.ray_bounds import SegmentBounds, bend_of, pass_shape, tapered_bend
from metaballs.formulas.rays import clip_to_reach
from metaballs.formulas.shapes import (
    Shape,
    flat_distance,
    shape_distance,
    tapered_distance,
    thickness,
)
from metaballs.formulas.vectors import Vector, dot, madd, thrice

_AXES = [tuple(row) for row in np.eye(3, dtype=np.float32)]
ROUND = Shape(*_AXES, thrice(np.float32(0)), np.float32(0))  # type: ignore[call-arg]
"""A plain ball's."""


@inline
def _vector(table: Array, row: int, column: int) -> Vector:
    return table[row, column], table[row, column + 1], table[row, column + 2]


@inline
def shape_of(balls: Balls, ball: int) -> Shape:
    return Shape(
        _vector(balls.shapes, ball, FRAME),
        _vector(balls.shapes, ball, FRAME + 3),
        _vector(balls.shapes, ball, FRAME + 6),
        _vector(balls.shapes, ball, EXTENT),
        balls.shapes[ball, TAPER],
    )


@inline
def measure_shape(shape: Shape, offset: Vector) -> tuple[Real, Vector]:
    return tapered_distance(shape, offset) if shape.taper else shape_distance(shape, offset)


@inline
def measure_flat(shape: Shape, offset: Vector) -> tuple[Real, Vector]:
    return tapered_distance(shape, offset) if shape.taper else flat_distance(shape, offset)


@inline
def q_range(shape: Shape, middle: Vector, half: Vector) -> tuple[Real, Real]:
    u, v, w, extent, _ = shape
    # The sums turn an offset in float32, which blurs the side of a long, thin shape.
    blur = 3e-7 * (abs(middle[0]) + abs(middle[1]) + abs(middle[2]))
    wide = half[0] + blur, half[1] + blur, half[2] + blur
    turned = dot(u, middle), dot(v, middle), dot(w, middle)
    widths = across(u, wide), across(v, wide), across(w, wide)
    near, far = squared_gaps(turned, widths, extent)
    narrowest = thickness(shape, turned[0] - widths[0])
    far /= narrowest * narrowest
    if shape.taper:
        # Those do not close in as the box shrinks. The root of q has a slope of 1 / thickness.
        root = sqrt(tapered_distance(shape, middle)[0])
        swing = sqrt(dot(widths, widths)) / narrowest + 1e-3 * root
        lowest, highest = maximum(root - swing, 0.0), root + swing
        near, far = maximum(near, lowest * lowest), minimum(far, highest * highest)
    return near, far


@inline
def _sweep(middle: Lanes, half: Lanes, extent: float) -> Lanes:
    """How much the distance from the core changes along one of its axes."""
    return maximum(abs(middle) + half - extent, 0) - maximum(abs(middle) - half - extent, 0)


@inline
def detail(shape: Shape, middle: Vector, half: Vector, radius: float) -> tuple[Lanes, Lanes, Lanes]:
    """Over a flat face the distance changes along one axis alone. So the second one bends it."""
    u, v, w, extent, _ = shape
    wide, tall, deep = across(u, half), across(v, half), across(w, half)
    x, y, z = (
        _sweep(dot(u, middle), wide, extent[0]),
        _sweep(dot(v, middle), tall, extent[1]),
        _sweep(dot(w, middle), deep, extent[2]),
    )
    share = thickness(shape, dot(u, middle) - wide)
    second, own = maximum(minimum(x, y), minimum(maximum(x, y), z)), share * radius
    steepest = maximum(wide / (own + extent[0]), tall / (own + extent[1]))
    return second / own, 2 * maximum(steepest, deep / (own + extent[2])), share


@inline
def prepare_segment(
    shape: Shape, offset: Vector, direction: Vector, length: Lanes, notes: Array
) -> tuple[Lanes, Lanes]:
    for axis in range(3):
        store(notes, axis * WIDTH, offset[axis])
    entry, leave = clip_to_reach(shape, offset, direction, length)
    return entry < leave, entry


@inline
def passage(shape: Shape, first: Vector, direction: Vector, length: Lanes) -> SegmentBounds:
    start, end = measure_shape(shape, first), measure_shape(shape, madd(first, direction, length))
    bend, hump = bend_of(shape, direction, length), floats(0)
    if shape.taper:
        bend, hump = tapered_bend(shape, first, direction, length, maximum(start[0], end[0]))
    return pass_shape(start, end, direction, length, bend, hump)
