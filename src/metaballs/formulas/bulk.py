"""The bulk of a 2D field: its value, blurred far beyond any ball's reach.

Within a pool the value itself is level, and says nothing of how far away the shore is. The bulk
does. It is so smooth that a coarse grid of it will do. With it comes its slope, for each width of
the blur.
"""

import math
from typing import Any

from metaballs.formulas.ops import Real, maximum, minimum, reciprocal, sqrt
from metaballs.formulas.ranges import ease, mix
from metaballs.formulas.vectors import Vector

NODES_PER_WIDTH = 7
"""Of that grid."""
SHALLOW = 0.5
"""The bulk at which a body starts to deepen."""
DISC = 2.4 * math.pi
"""A ball's mass is its term summed over the plane. This is a usual one's, at a radius of 1."""

_WIDTH = 0.55
"""Of the blur, in radii of one ball that had the mass of all."""
_LEAST_WIDTH = 7
"""In radii of a typical ball. A few balls that meet are not yet a pool."""


def blur_width(whole: Real, squares: Real) -> Real:
    """From the sum of the balls' masses, and of their squares."""
    typical = squares / maximum(whole, 1e-30)
    return sqrt(maximum(_WIDTH**2 * whole, _LEAST_WIDTH**2 * typical) * (1 / DISC) + 1e-30)


def peak_of(mass: Real, width: Real) -> Real:
    return mass / (width * width) * (4 / math.pi)


def bulk_term(x: Real, y: Real, peak: Real) -> Vector:
    """One ball's part. The offset from it is in widths of the blur."""
    rest = maximum(1 - x * x - y * y, 0)
    squared = rest * rest * peak
    return squared * rest, squared * (-6 * x), squared * (-6 * y)


def body_of(bulk: Vector) -> Vector:
    """How deep a body is here, from 0 to 1, and which way its surface leans."""
    value, beyond = maximum(bulk[0], SHALLOW), maximum(bulk[0] - SHALLOW, 0)
    # The slope for each unit of bulk is 2.3 on a straight shore, however dense the body is.
    x, y = bulk[1] * reciprocal(value), bulk[2] * reciprocal(value)
    inland = maximum(1 - (x * x + y * y) * (1 / 9), 0)
    large = ease(minimum(1.4 * beyond, 1)) * inland
    return large * inland * inland, x * large * -0.2, y * large * -0.2


def between(a: Vector, b: Vector, share: Real) -> Vector:
    return mix(a[0], b[0], share), mix(a[1], b[1], share), mix(a[2], b[2], share)


def _node(nodes: Any, row: Any, column: Any) -> Vector:
    return nodes[0, row, column], nodes[1, row, column], nodes[2, row, column]


def bulk_along(nodes: Any, row: Any, column: Any, across: Real) -> Vector:
    """Between a node of the grid and the next in its row."""
    return between(_node(nodes, row, column), _node(nodes, row, column + 1), across)
