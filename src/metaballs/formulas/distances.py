"""Signed distances: to segments and triangles, their winding numbers, and solids made from them.

A distance comes with its gradient. An offset runs from a corner to the point that is asked about.
"""

from metaballs.formulas.ops import Real, maximum, minimum, sqrt, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.vectors import Vector, choose, cross, dot, madd, scaled

ON_FACE = 2e-5
"""Nearer to a face than this, in half sizes of its solid, only its normal tells the way out."""


def from_box(point: Vector, low: Vector, high: Vector) -> Real:
    """The squared distance."""
    x = maximum(maximum(low[0] - point[0], point[0] - high[0]), 0)
    y = maximum(maximum(low[1] - point[1], point[1] - high[1]), 0)
    z = maximum(maximum(low[2] - point[2], point[2] - high[2]), 0)
    return x * x + y * y + z * z


def from_segment(offset: Vector, edge: Vector, inverse: Real) -> Vector:
    """From its nearest point. `inverse` is 1 over its squared length."""
    return madd(offset, edge, -clamp(dot(offset, edge) * inverse, 0, 1))


def _shorter(a: Vector, b: Vector) -> Vector:
    return choose(dot(a, a) < dot(b, b), a, b)


def from_triangle(
    offsets: tuple[Vector, Vector, Vector],
    edges: tuple[Vector, Vector, Vector],
    inverses: Vector,
    normal: Vector,
) -> Vector:
    """From its nearest point. Each edge leaves the corner of the same number."""
    (a, b, c), (ab, bc, ca) = offsets, edges
    within = minimum(dot(a, cross(normal, ab)), dot(b, cross(normal, bc)))
    within = minimum(within, dot(c, cross(normal, ca)))
    rim = _shorter(from_segment(a, ab, inverses[0]), from_segment(b, bc, inverses[1]))
    rim = _shorter(rim, from_segment(c, ca, inverses[2]))
    return choose(within > 0, scaled(normal, dot(a, normal)), rim)


def from_upright_triangle(
    point: Vector, widths: tuple[Real, Real], altitude: Real, inverses: tuple[Real, Real]
) -> Real:
    """The squared distance alone, in a third of the time, in the triangle's own frame.

    One corner is the origin. The longest side is at y = `altitude`, and reaches these `widths` to
    the left and the right. `inverses` are 1 over the squared lengths of the other two sides.
    """
    x, y, z = abs(point[0]), point[1], point[2]
    width = where(point[0] < 0, widths[0], widths[1])
    along = clamp((x * width + y * altitude) * where(point[0] < 0, inverses[0], inverses[1]), 0, 1)
    beyond = y > altitude
    across = where(beyond, maximum(x - width, 0), x - along * width)
    down = y - where(beyond, 1, along) * altitude
    within = (y * width > x * altitude) & (y <= altitude)
    return where(within, 0, across * across + down * down) + z * z


def segment_winding(a: Vector, b: Vector) -> Real:
    """What a segment adds to the winding number in the plane, by a ray along x.

    It compares products and never subtracts them, so a segment run backward gives exactly the
    opposite, and no ray slips between two triangles.
    """
    ours, theirs = a[0] * b[1], a[1] * b[0]
    rising, falling = (a[1] >= 0) & (b[1] < 0), (b[1] >= 0) & (a[1] < 0)
    return where(rising & (ours > theirs), 1.0, where(falling & (theirs > ours), -1.0, 0 * ours))


def triangle_winding(offsets: tuple[Vector, Vector, Vector], normal: Vector) -> Real:
    """What a triangle adds to the winding number in space, by a ray along z."""
    a, b, c = offsets
    around = segment_winding(a, b) + segment_winding(b, c) + segment_winding(c, a)
    lowest, highest = minimum(minimum(a[2], b[2]), c[2]), maximum(maximum(a[2], b[2]), c[2])
    return where((highest < 0) | (lowest <= 0) & (dot(a, normal) * around < 0), around, 0)


def signed(away: Vector, distance: Real, normal: Vector, inside: Real) -> tuple[Real, Vector]:
    """From the offset to the nearest face, its length, and that face's normal."""
    sign = where(inside, -1.0, 1 + 0 * distance)
    outward = scaled(away, sign / maximum(distance, ON_FACE))
    return sign * distance, choose(distance > ON_FACE, outward, normal)


def extruded(
    flat: tuple[Real, Vector], z: Real, half_depth: Real, rounding: Real
) -> tuple[Real, Vector]:
    """A shape in the plane, made solid, with edges of this radius."""
    side, face = flat[0] + rounding, abs(z) - half_depth + rounding
    beside, beyond = maximum(side, 0), maximum(face, 0)
    corner = sqrt(beside * beside + beyond * beyond)
    near_side = where(side > face, 1.0, 0 * z)
    outward = where(corner > 0, beside / maximum(corner, 1e-20), near_side)
    upward = where(corner > 0, beyond / maximum(corner, 1e-20), 1 - near_side)
    gradient = flat[1][0] * outward, flat[1][1] * outward, where(z < 0, -upward, upward)
    return corner + minimum(maximum(side, face), 0) - rounding, gradient


def section(point: Vector, ring: Real) -> Vector:
    """A point's place in the cross-section of a ring of this radius round z."""
    return sqrt(point[0] * point[0] + point[1] * point[1]) - ring, point[2], 0 * point[2]


def revolved(gradient: Vector, point: Vector) -> Vector:
    """A gradient in that cross-section, back in space."""
    share = gradient[0] / maximum(sqrt(point[0] * point[0] + point[1] * point[1]), 1e-20)
    return point[0] * share, point[1] * share, gradient[1]
