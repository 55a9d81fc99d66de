"""Balls as the GPU sees them, in float32 alone.

Centres are measured from an origin near what is drawn, in a unit of about its size. Both are
applied in float64, so neither the size of a field nor its distance from zero costs any accuracy.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, SHAPED, SUPPORT, Balls
from metaballs.blocks.rounded_boxes import shape_of
from metaballs.formulas.ops import Real
from metaballs.formulas.shapes import shape_distance, tapered_distance
from metaballs.formulas.vectors import Vector, dot
from metaballs.gpu.binder import func, given
from metaballs.gpu.values import qd


class GpuBalls(NamedTuple):
    centers: Array
    """(N, 3)."""
    terms: Array
    """As in `Balls`, with the scale and the support in the new unit."""
    shapes: Array | None
    """As in `Balls`, or None where every ball is plain. The half sizes keep their old unit."""
    colors: Array | None
    sizes: Array | None


def placed(
    balls: Balls, origin: ArrayLike, unit: float, colors: Array | None, sizes: Array | None = None
) -> GpuBalls:
    """In a frame where the point p is at `(p - origin) / unit`."""
    count, dim = balls.centers.shape
    centers, terms = np.zeros((count, 3), np.float32), balls.terms.copy()
    centers[:, :dim] = (balls.centers - np.asarray(origin)[:dim]) / unit
    terms[:, SCALE] *= unit
    terms[:, SUPPORT] = np.clip(terms[:, SUPPORT] / np.float64(unit), -1, 1e30)
    shapes = balls.shapes if len(balls.shapes) else None
    sizes = None if sizes is None else sizes / np.float64(unit)
    return GpuBalls(centers, terms, shapes, colors, sizes)


def offset_to(balls: GpuBalls, ball: int, point: Vector) -> Vector:
    """From a ball's centre to a point, in the ball's scale."""
    x, y, z = ((point[n] - balls.centers[ball, n]) * balls.terms[ball, SCALE] for n in range(3))
    return x, y, z


@func
def measure(balls: GpuBalls, ball: int, offset: Vector) -> tuple[Real, Vector]:
    """q at this offset, and half of its gradient."""
    q, away = dot(offset, offset), qd.Vector([offset[0], offset[1], offset[2]])
    if qd.static(given(balls.shapes)):  # noqa: SIM102
        if balls.terms[ball, SHAPED] != 0:
            shape = shape_of(balls, ball)  # type: ignore[arg-type]
            if shape.taper != 0:
                found = tapered_distance(shape, offset)
                q, away = found[0], qd.Vector(found[1])
            else:
                found = shape_distance(shape, offset)
                q, away = found[0], qd.Vector(found[1])
    return q, (away[0], away[1], away[2])
