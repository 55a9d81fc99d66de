"""Generalized winding numbers of oriented points, by Barnes-Hut summation (Barill et al., 2018).

The number is 0 outside a closed surface, 0.5 on it and 1 within it. The sums fall short of that
by up to a tenth.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import stack, store_some, vector_of
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, iota
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.ops import minimum, sqrt
from metaballs.formulas.vectors import Vector, dot, minus, scaled
from metaballs.sources.scans.neighbors import CHILD, START, STOP, Tree, vectors_at

_SOFT = 0.25
"""A dipole is spread over a disc, whose squared radius is this share of its area."""


@inline
def _solid_angle(offset: Vector, dipole: Vector) -> Lanes:
    square = dot(offset, offset) + np.float32(_SOFT) * sqrt(dot(dipole, dipole)) + 1e-20
    return dot(offset, dipole) / (square * sqrt(square))


@kernel
def _sum(
    start: int, stop: int, tree: Tree, dipoles: Array, sums: Array, probes: Array, out: Array
) -> None:
    points, nodes, boxes = tree
    waiting = stack(128, np.int32)
    for first in range(start, stop, WIDTH):
        probe, angle = vectors_at(probes, minimum(iota() + first, stop - 1)), floats(0)
        waiting[0], depth = 0, 1
        while depth:
            depth -= 1
            node = waiting[depth]
            high = vector_of(boxes, node, 3)
            half = scaled(minus(high, vector_of(boxes, node)), np.float32(0.5))
            offset = minus(minus(high, half), probe)
            if not bits(dot(offset, offset) < 4 * dot(half, half)):
                angle += _solid_angle(offset, vector_of(sums, node))
            elif nodes[node, CHILD]:
                waiting[depth], waiting[depth + 1] = nodes[node, CHILD], nodes[node, CHILD] + 1
                depth += 2
            else:
                for row in range(nodes[node, START], nodes[node, STOP]):
                    offset = minus(vector_of(points, row), probe)
                    angle += _solid_angle(offset, vector_of(dipoles, row))
        store_some(out, first, angle / (4 * np.pi), stop - first)


def winding_at(probes: Array, tree: Tree, dipoles: Array) -> Array:
    """Dipoles are the normals of the tree's points times their areas. All are float32."""
    running = np.cumulative_sum(dipoles, axis=0, dtype=np.float64, include_initial=True)
    sums = running.take(tree.nodes[:, STOP], axis=0) - running.take(tree.nodes[:, START], axis=0)
    sums, out = sums.astype(np.float32), np.empty(len(probes), np.float32)
    parallel_for(
        lambda start, stop: _sum(start, stop, tree, dipoles, sums, probes, out),
        len(probes),
        grain_size(len(probes), 2048),
    )
    return out
