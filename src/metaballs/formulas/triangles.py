"""A ray and a triangle: whether and where they meet, and how a mesh is shaded there.

The corners are projected on a plane across the ray, where the ray is the origin. A corner has the
same place there for all its triangles, so no ray slips between two of them.
"""

from metaballs.formulas.ops import Real, maximum, minimum, where
from metaballs.formulas.vectors import Vector, cross, dot, madd, minus, normalized, scaled

type Corners = tuple[Vector, Vector, Vector]
type Seen = tuple[Vector, Vector]
"""The two products whose difference is the signed area opposite each corner."""

_GRAZE = 0.07
"""Just past the cosine at which shading takes a ray to be inside."""


def across(direction: Vector) -> tuple[Vector, Vector]:
    """Two unit vectors, which make a right-handed frame with a third."""
    x, y, z = direction
    sign = where(z < 0, -1.0, 1.0)
    k = -1 / (sign + z)
    return (1 + sign * x * x * k, sign * x * y * k, -sign * x), (x * y * k, sign + y * y * k, -y)


def seen(corners: Corners, plane: tuple[Vector, Vector], ray: tuple[Real, Real]) -> Seen:
    """`ray` is where the ray meets that plane."""
    (a, b, c), (u, v) = corners, plane
    xs = dot(a, u) - ray[0], dot(b, u) - ray[0], dot(c, u) - ray[0]
    return products_of(xs, (dot(a, v) - ray[1], dot(b, v) - ray[1], dot(c, v) - ray[1]))


def products_of(xs: Vector, ys: Vector) -> Seen:
    """From the three corners' places on the plane."""
    (ax, bx, cx), (ay, by, cy) = xs, ys
    return (bx * cy, cx * ay, ax * by), (by * cx, cy * ax, ay * bx)


def meets(products: Seen) -> tuple[Real, Real]:
    """Whether the ray goes through the triangle, and whether it does so from behind.

    It compares products, since a fused subtraction would round differently in two triangles.
    """
    (a, b, c), (x, y, z) = products
    behind, before = (a >= x) & (b >= y) & (c >= z), (a <= x) & (b <= y) & (c <= z)
    return behind ^ before, behind


def weights_seen(products: Seen) -> Vector:
    return weights_of(minus(products[0], products[1]))


def weights_of(areas: Vector) -> Vector:
    """Barycentric coordinates."""
    a, b, c = abs(areas[0]) + 1e-30, abs(areas[1]) + 1e-30, abs(areas[2]) + 1e-30
    return scaled((a, b, c), 1 / (a + b + c))


def weights_at(corners: Corners, point: Vector) -> Vector:
    """Those of a point in the triangle's plane."""
    a, b, c = minus(corners[0], point), minus(corners[1], point), minus(corners[2], point)
    normal = normalized(cross(minus(b, a), minus(c, a)))
    return weights_of(
        (dot(cross(b, c), normal), dot(cross(c, a), normal), dot(cross(a, b), normal))
    )


def interpolated(corners: Corners, weights: Vector) -> Vector:
    a, b, c = corners
    return madd(madd(scaled(a, weights[0]), b, weights[1]), c, weights[2])


def shading_normal(normals: Corners, weights: Vector, direction: Vector, leaving: Real) -> Vector:
    """It is bent where it would put the ray on the wrong side, as near a silhouette."""
    normal = normalized(interpolated(normals, weights))
    cosine = dot(normal, direction)
    return normalized(
        madd(
            normal, direction, where(leaving, maximum(cosine, _GRAZE), minimum(cosine, 0)) - cosine
        )
    )


def bulge(corners: Corners, normals: Corners, weights: Vector) -> Real:
    """How far from the triangle the curved surface lies that its normals imply, at most.

    A shadow ray that starts so far out is not stopped by the flat faces beside it.
    """
    point = interpolated(corners, weights)
    heights = (
        abs(dot(minus(point, corners[0]), normals[0])),
        abs(dot(minus(point, corners[1]), normals[1])),
        abs(dot(minus(point, corners[2]), normals[2])),
    )
    return dot(heights, weights)


def capped_hit(
    distance: Real, leaving: Real, start: Real, stop: Real, limit: Real, any_hit: Real
) -> Real:
    """Where a ray meets a solid that is cut from `start` to `stop`, or -1.

    `distance` is to the first face after the start. If the ray leaves by that, it started inside.
    """
    within = where(distance < stop, distance, where(leaving & (stop < limit), stop, -1))
    return where(leaving & ((start > 0) | any_hit), start, within)
