"""Balls as the GPU sees them, in float32 alone.

Centres are measured from an origin near what is drawn, in a unit of about its size. Both are
applied in float64, so neither the size of a field nor its distance from zero costs any accuracy.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, SUPPORT, Balls
from metaballs.colors import is_translucent
from metaballs.formulas.vectors import Vector
from metaballs.gpu.sdfs import GpuSdfs


class GpuBalls(NamedTuple):
    centers: Array
    """(N, 3)."""
    terms: Array
    """As in `Balls`, with the scale and the support in the new unit."""
    shapes: Array | None
    """As in `Balls`, or None where every ball is plain. The half sizes keep their old unit."""
    colors: Array | None
    sizes: Array | None
    alphas: Array | None = None
    """The colours again, where they have a fourth channel."""
    sdfs: GpuSdfs | None = None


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
    alphas = colors if is_translucent(colors) else None
    return GpuBalls(centers, terms, shapes, colors, sizes, alphas, GpuSdfs.of(balls))


def offset_to(balls: GpuBalls, ball: int, point: Vector) -> Vector:
    """From a ball's centre to a point, in the ball's scale."""
    x, y, z = ((point[n] - balls.centers[ball, n]) * balls.terms[ball, SCALE] for n in range(3))
    return x, y, z
