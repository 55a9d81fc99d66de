"""The far field on the GPU: the Chebyshev interpolants of 3D blocks, as the CPU made them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import polynomial

from metaballs.arrays import Array
from metaballs.blocks.chebyshev import NODES, ORDER, PLANE
from metaballs.blocks.interpolants import BEND, MEAN, Far
from metaballs.blocks.regions import spans_of
from metaballs.formulas.ops import Real
from metaballs.formulas.vectors import Vector, scaled
from metaballs.gpu.binder import func
from metaballs.gpu.terms import PAINT, SUMS
from metaballs.gpu.values import qd

_LAGRANGE = np.linalg.inv(polynomial.polyvander(NODES, ORDER - 1))[::-1].T
"""Row k is the polynomial that is 1 at node k and 0 at the others, from its highest power down."""


class Interpolants(NamedTuple):
    values: Array
    """(rows, channels, 512), as in `Far`."""
    means: Array
    bends: Array
    middles: Array
    scale: float
    """One over half a block's side."""
    lagrange: Array = _LAGRANGE


def compacted(far: Far) -> Far:
    """With only the interpolants of the regions that are left."""
    counts = far.spans[:, 1] - far.spans[:, 0]
    spans = spans_of(counts)
    rows = np.arange(counts.sum()) + (far.spans[:, 0] - spans[:, 0]).repeat(counts)
    return Far(far.values[rows], far.notes[rows], far.heads[rows], spans)


def interpolants_of(far: Far, middles: Array, side: float) -> Interpolants:
    """From one that is `compacted`, and the middles of its blocks."""
    means, bends = far.notes[:, [MEAN, BEND]].T.copy()
    middles = middles.repeat(far.spans[:, 1] - far.spans[:, 0], axis=0)
    return Interpolants(far.values, means, bends, middles, 2 / side)


def _basis(far: Interpolants, node: int, place: Real) -> tuple[Real, Real]:
    """How much a node counts at a place on its axis, and the slope of that."""
    value, slope = far.lagrange[node, 0], 0.0
    for power in range(1, ORDER):
        value, slope = value * place + far.lagrange[node, power], slope * place + value
    return value, slope


def _bases(far: Interpolants, place: Real) -> Any:
    return tuple(zip(*(_basis(far, node, place) for node in range(ORDER)), strict=True))


def _mixed(values: Any, weights: Any) -> Real:
    return sum(value * weight for value, weight in zip(values, weights, strict=True))


def _layer(far: Interpolants, row: int, channel: int, k: int, x: Any, y: Any, z: Real) -> Any:
    """One layer of nodes' part in the value and the gradient."""
    nodes = [far.values[row, channel, k * PLANE + node] for node in range(PLANE)]
    rows = [tuple(nodes[start : start + ORDER]) for start in range(0, PLANE, ORDER)]
    lines, by_x = (tuple(_mixed(row, weights) for row in rows) for weights in x)
    value, (weight, slope) = _mixed(lines, y[0]), _basis(far, k, z)
    gradient = _mixed(by_x, y[0]) * weight, _mixed(lines, y[1]) * weight, value * slope
    return value * weight, *scaled(gradient, far.scale)


@func
def _layers(far: Interpolants, row: int, channel: int, x: Any, y: Any, z: Real) -> Any:
    total = qd.Vector.zero(qd.f32, 4)
    for k in range(ORDER):
        total += qd.Vector(_layer(far, row, channel, k, x, y, z))
    if channel == 0:
        total[0] += far.means[row]
    return total


def far_at(far: Interpolants, row: int, channel: int, point: Vector) -> Any:
    """A channel's value, and then its gradient."""
    x, y, z = ((point[axis] - far.middles[row, axis]) * far.scale for axis in range(3))
    return _layers(far, row, channel, _bases(far, x), _bases(far, y), z)


@func
def far_sums(far: Interpolants, row: int, point: Vector) -> Any:
    """In the order of `Sums`."""
    sums = qd.Vector.zero(qd.f32, SUMS)
    for channel in range(far.values.shape[1]):
        found = far_at(far, row, channel, point)
        if channel == 0:
            sums[:4] = qd.Vector(found)
        else:
            sums[PAINT + channel - 1] = found[0]
    return sums
