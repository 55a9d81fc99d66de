"""Balls as the kernels see them: a centre, a scale, a weight and a radius of support.

A ball's term at a point is `weight * curve.value(q)`, where q is the squared distance after
scaling. Offsets are taken in float64 and only then narrowed, so neither the size of a ball nor
its distance from the origin costs any accuracy.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.csg import CsgTree
from metaballs.blocks.sdfs import Sdfs
from metaballs.compute.jit import inline
from metaballs.compute.memory import prefetch, unsigned
from metaballs.compute.simd import floats
from metaballs.compute.unions import as_one_type
from metaballs.formulas.curves import ClosedForm
from metaballs.formulas.vectors import Vector

as_one_type(ClosedForm)

SCALE, WEIGHT, SUPPORT, SHAPED = range(4)
"""The columns of `Balls.terms`. A ball that adds nothing has a negative support."""
FIRST_PART = 2
"""`SHAPED` is 0 for a plain ball, 1 for a rounded box, and from this on the number of a part."""

ORIGIN = 0.0, 0.0, 0.0
INFINITE_SUPPORT = 1e30
"""The support of a ball that touches every point."""

FRAME, EXTENT, HALF_SIZE, TAPER, SHAPE_COLUMNS = 0, 9, 12, 15, 16
"""Where `Balls.shapes` has a `Shape`'s rows and extent, its support on each axis, and its taper."""


class Balls(NamedTuple):
    centers: Array
    """(N, 2) or (N, 3) float64."""
    terms: Array
    """(N, 4) float32."""
    shapes: Array
    """(N, 16) float32, or no rows where every ball is plain."""
    infinite_support: bool
    tree: CsgTree | None = None
    sdfs: Sdfs | None = None


@inline
def center(balls: Balls, ball: int, axis: int) -> float:
    return balls.centers[ball, axis] if axis < balls.centers.shape[1] else 0.0


@inline
def is_shaped(balls: Balls, ball: int) -> bool:
    return bool(balls.terms[ball, SHAPED] != 0)


@inline
def is_part(balls: Balls, ball: int) -> bool:
    return bool(balls.terms[ball, SHAPED] >= FIRST_PART)


@inline
def support(balls: Balls, ball: int, axis: int) -> float:
    """How far along this axis the ball has any effect."""
    if is_shaped(balls, ball):
        return np.float64(balls.shapes[ball, HALF_SIZE + axis])
    return np.float64(balls.terms[ball, SUPPORT])


@inline
def offset_to(balls: Balls, ball: int, point: Vector, origin: Vector = ORIGIN) -> Vector:
    """From a ball's centre to lanes of points, in the ball's scale, as float32.

    The points are float64, or else float32 from an origin near them, which is quicker.
    """
    scale = balls.terms[ball, SCALE]
    return (
        floats((point[0] - (center(balls, ball, 0) - origin[0])) * scale),
        floats((point[1] - (center(balls, ball, 1) - origin[1])) * scale),
        floats((point[2] - (center(balls, ball, 2) - origin[2])) * scale),
    )


@inline
def fetch(balls: Balls, members: Array, at: int) -> None:
    """Start to fetch a ball of a list, or its last. A fluid's millions are not in the cache."""
    ball = members[unsigned(min(at, len(members) - 1))]
    prefetch(balls.centers, ball * balls.centers.shape[1])
    prefetch(balls.terms, ball * 4)
