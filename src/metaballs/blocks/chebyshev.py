"""Chebyshev interpolation over a region, with 8 nodes along each axis.

Node (x, y, z) is at `x + 8 * y + 64 * z`, and a 2D region has one layer of them. A region runs
from -1 to 1 on each axis. A basis is 8 rows of 16: how much each node counts at each of 16 places.
"""

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from metaballs.arrays import Array
from metaballs.blocks.grid import LAYER
from metaballs.compute.jit import inline
from metaballs.compute.memory import clear, load, stack, store
from metaballs.compute.simd import WIDTH, Lanes, floats, total
from metaballs.formulas.vectors import Vector

ORDER = 8
PLANE = ORDER * ORDER
_BASIS = ORDER * WIDTH
_VOLUME = WIDTH * LAYER

NODES = chebyshev.chebpts1(ORDER)
NODE_PLACES = NODES[np.indices((ORDER,) * 3).reshape(3, -1)[::-1]].astype(np.float32, order="C")
"""(3, 512): the x, y and z of every node."""
_POWERS = np.linalg.inv(polynomial.polyvander(NODES, ORDER - 1))
"""Column k is the polynomial that is 1 at node k and 0 at the others."""
_NARROW_POWERS = _POWERS.astype(np.float32)


def _basis(places: Array, derivative: int = 0) -> Array:
    return polynomial.polyval(places, polynomial.polyder(_POWERS, derivative)).astype(np.float32)


AT_CHILDREN = _basis(np.concatenate([NODES - 1, NODES + 1]) / 2)
"""At the nodes of both halves of an axis."""
AT_SAMPLES = np.array(
    [[_basis(np.arange(WIDTH) * 2 / step - 1, n) for n in (0, 1)] for step in (15, 16)]
)
"""For each step of a grid, the value and the slope at a block's samples."""
_TO_COEFFICIENTS = np.zeros((ORDER, WIDTH), np.float32)
_TO_COEFFICIENTS[:, :ORDER] = np.linalg.inv(chebyshev.chebvander(NODES, ORDER - 1)).T


@inline
def expand(
    values: Array, x: Array, y: Array, z: Array, layers: int, factor: float, out: Array
) -> None:
    """Add `factor` times the function at the places of three bases to a block of sums."""
    plane, lines = stack(PLANE, np.float32), stack(_BASIS, np.float32)
    for layer in range(layers):
        for at in range(0, PLANE, WIDTH):
            mixed = load(values, at)
            if len(values) > PLANE:
                mixed = floats(0)
                for k in range(ORDER):
                    mixed += load(values, k * PLANE + at) * z[k, layer]
            store(plane, at, mixed * factor)
        for j in range(ORDER):
            line = floats(0)
            for i in range(ORDER):
                line += load(x, i * WIDTH) * plane[j * ORDER + i]
            store(lines, j * WIDTH, line)
        for row in range(WIDTH):
            place = layer * LAYER + row * WIDTH
            line = load(out, place)
            for j in range(ORDER):
                line += load(lines, j * WIDTH) * y[j, row]
            store(out, place, line)


@inline
def limits(values: Array) -> tuple[float, float]:
    """Below and above the function everywhere, since no Chebyshev polynomial passes 1."""
    layers = len(values) // PLANE
    coefficients = stack(_VOLUME, np.float32)
    clear(coefficients, 0, layers * LAYER)
    expand(values, _TO_COEFFICIENTS, _TO_COEFFICIENTS, _TO_COEFFICIENTS, layers, 1.0, coefficients)
    sizes = floats(0)
    for place in range(0, layers * LAYER, WIDTH):
        sizes += abs(load(coefficients, place))
    mean, swing = coefficients[0], total(sizes) - abs(coefficients[0])
    return mean - swing, mean + swing


BASES = 6 * _BASIS
"""The room that `fill_bases` needs."""


@inline
def fill_bases(place: Vector, bases: Array) -> None:
    """For `interpolate`: on each axis the basis at 16 points, and then that of the slope."""
    for axis in range(3):
        for k in range(ORDER):
            value, slope = floats(_NARROW_POWERS[ORDER - 1, k]), floats(0)
            for power in range(ORDER - 2, -1, -1):
                slope = slope * place[axis] + value
                value = value * place[axis] + _NARROW_POWERS[power, k]
            store(bases, 2 * axis * _BASIS + k * WIDTH, value)
            store(bases, (2 * axis + 1) * _BASIS + k * WIDTH, slope)


@inline
def _weights(bases: Array, axis: int, node: int) -> tuple[Lanes, Lanes]:
    at = 2 * axis * _BASIS + node * WIDTH
    return load(bases, at), load(bases, at + _BASIS)


@inline
def interpolate(values: Array, bases: Array) -> tuple[Lanes, Vector]:
    """The function at 16 points, and its gradient in the region's own measure."""
    value = by_x = by_y = by_z = floats(0)
    for k in range(len(values) // PLANE):
        plane = plane_by_x = plane_by_y = floats(0)
        for j in range(ORDER):
            line = line_by_x = floats(0)
            for i in range(ORDER):
                weight, slope = _weights(bases, 0, i)
                line += weight * values[k * PLANE + j * ORDER + i]
                line_by_x += slope * values[k * PLANE + j * ORDER + i]
            weight, slope = _weights(bases, 1, j)
            plane += weight * line
            plane_by_x += weight * line_by_x
            plane_by_y += slope * line
        weight, slope = _weights(bases, 2, k) if len(values) > PLANE else (floats(1), floats(0))
        value += weight * plane
        by_x += weight * plane_by_x
        by_y += weight * plane_by_y
        by_z += slope * plane
    return value, (by_x, by_y, by_z)
