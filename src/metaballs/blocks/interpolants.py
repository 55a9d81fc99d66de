"""The far field as the queries read it: in each region, an interpolant for each large sum.

A sum's first ball is its *head*. Where the sum has an interpolant, a region's list has the head
once more, as a stand-in for the balls that it no longer lists. So the walk of the CSG tree comes to
each interpolant at its own place, and a sum that is pruned takes its interpolant with it.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.chebyshev import BASES, fill_bases, interpolate
from metaballs.compute.jit import inline
from metaballs.compute.memory import stack
from metaballs.compute.searching import place_of
from metaballs.compute.simd import Lanes, floats
from metaballs.formulas.vectors import Vector

MASS, BEND, MEAN, NOTE_COLUMNS = range(4)


class Far(NamedTuple):
    """What the balls that regions no longer list add up to in them."""

    values: Array
    """(T, C, 64 or 512) float32. Channel 0 is the value. Any others sum the positive balls
    alone: channel 1 their terms, and each after it their terms times something that they carry."""
    notes: Array
    """(T, 3). `MASS` is at least the sum of those balls' |terms|, to which any error is in
    proportion. `BEND` is at least the second derivative of the sum, in the region's measure.
    `MEAN` has been taken out of the value, which is done only for rays."""
    heads: Array
    """(T,) int32: the head of each one's sum, rising within a region."""
    spans: Array
    """(R, 2) int64: where each region's rows start and stop in those three."""


class Channels(NamedTuple):
    """What the balls carry besides their terms."""

    channels: Array
    """(N, K) float32, to be blended."""
    strongest: bool
    """Whether each list must keep every ball that could be the strongest somewhere."""
    signed: bool = False
    """Whether the last channel sums the negative balls too."""
    rough: bool = False
    """Whether gradients may be out by a hundredth. Values keep their accuracy."""


NO_CHANNELS = Channels(np.empty((0, 0), np.float32), False)


class Distant(NamedTuple):
    """One region's part of the far field, if there is any."""

    far: Far | None
    region: int
    box: tuple[Vector, Vector]


NOTHING_FAR = Distant(None, 0, ((0.0, 0.0, 0.0), (0.0, 0.0, 0.0)))


@inline
def row_of(far: Far, region: int, ball: int) -> int:
    """The interpolant for which this ball stands in at the start of a run, or -1."""
    return place_of(far.heads, far.spans[region, 0], far.spans[region, 1], ball)


@inline
def locate(box: tuple[Vector, Vector], point: Vector, origin: Vector, bases: Array) -> Vector:
    """Fill the bases at points that are measured from `origin`. Return the region's own scale."""
    middle, half = box
    scale = 1 / half[0], 1 / half[1], 1 / half[2] if half[2] else 0.0
    place = (
        floats((point[0] - (middle[0] - origin[0])) * scale[0]),
        floats((point[1] - (middle[1] - origin[1])) * scale[1]),
        floats((point[2] - (middle[2] - origin[2])) * scale[2]),
    )
    fill_bases(place, bases)
    return scale


@inline
def far_at(
    far: Far, row: int, box: tuple[Vector, Vector], point: Vector, origin: Vector
) -> tuple[Lanes, Vector]:
    """The value and the gradient of one interpolant."""
    bases = stack(BASES, np.float32)
    scale = locate(box, point, origin, bases)
    value, (x, y, z) = interpolate(far.values[row, 0], bases)
    return value + far.notes[row, MEAN], (x * scale[0], y * scale[1], z * scale[2])
