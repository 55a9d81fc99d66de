"""Vectors of three components, each of which may be a number or SIMD lanes of them."""

from metaballs.formulas.ops import Real, maximum, sqrt, where

type Vector = tuple[Real, Real, Real]


def dot(a: Vector, b: Vector) -> Real:
    # y comes last because it alone changes in the innermost loop over a block.
    return a[0] * b[0] + a[2] * b[2] + a[1] * b[1]


def cross(u: Vector, v: Vector) -> Vector:
    return u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]


def madd(point: Vector, direction: Vector, distance: Real) -> Vector:
    x, y, z = direction
    return point[0] + x * distance, point[1] + y * distance, point[2] + z * distance


def choose(condition: Real, yes: Vector, no: Vector) -> Vector:
    x, y, z = yes
    return where(condition, x, no[0]), where(condition, y, no[1]), where(condition, z, no[2])


def normalized(vector: Vector) -> Vector:
    """Of unit length, and straight up where it has none."""
    x, y, z = vector
    largest = maximum(maximum(abs(x), abs(y)), abs(z))
    known = largest > 1e-37
    shrink = where(known, 1 / largest, 0)  # The squares of a gradient may not fit in float32.
    x, y, z = x * shrink, y * shrink, where(known, z * shrink, 1)
    stretch = 1 / sqrt(dot((x, y, z), (x, y, z)))
    return x * stretch, y * stretch, z * stretch


def scaled(color: Vector, factor: Real) -> Vector:
    return color[0] * factor, color[1] * factor, color[2] * factor


def tinted(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


def unit(vector: Vector) -> Vector:
    return scaled(vector, 1 / sqrt(dot(vector, vector)))


def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def thrice(x: Real) -> Vector:
    return x, x, x
