"""Generalized winding numbers of oriented points, by Barnes-Hut summation (Barill et al., 2018).

The number is 0 outside a closed surface, 0.5 on it and 1 within it. The sums fall short of that
by up to a tenth.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.memory import stack, store_some
from metaballs.compute.simd import WIDTH, bits, floats, iota
from metaballs.compute.threads import parallel_for
from metaballs.formulas.ops import minimum, sqrt
from metaballs.sources.scans.neighbors import CHILD, START, STOP, Tree, vectors_at

_FAR = 16
"""A node is one dipole beyond its box's diagonal, whose square is so many times its disc's."""
_GRAIN = 128 * WIDTH
"""A packet's probes open nodes together, so the packets must not depend on the count of threads."""


class _Discs(NamedTuple):
    """A row for each node, and then for each point. A dipole is spread over a disc, so that a probe
    may lie on the surface."""

    centers: Array
    dipoles: Array
    squares: Array
    """Of their radii."""


@kernel
def _sum(start: int, stop: int, nodes: Array, discs: _Discs, probes: Array, out: Array) -> None:
    centers, dipoles, squares = discs
    waiting = stack(128, np.int32)
    for first in range(start, stop, WIDTH):
        x, y, z = vectors_at(probes, minimum(iota() + first, stop - 1))
        waiting[0], depth, angle = 0, 1, floats(0)
        while depth:
            depth -= 1
            row = waiting[depth]
            last = row + 1
            while row < last:
                a, b, c = centers[row, 0] - x, centers[row, 1] - y, centers[row, 2] - z
                square = a * a + b * b + c * c + squares[row]
                if row >= len(nodes) or not bits(square < _FAR * squares[row]):
                    along = a * dipoles[row, 0] + b * dipoles[row, 1] + c * dipoles[row, 2]
                    angle, row = angle + along / (square * sqrt(square)), row + 1
                elif nodes[row, CHILD]:
                    waiting[depth] = nodes[row, CHILD] + 1
                    row, last, depth = nodes[row, CHILD], waiting[depth], depth + 1
                else:
                    row, last = len(nodes) + nodes[row, START], len(nodes) + nodes[row, STOP]
        store_some(out, first, angle, stop - first)


def winding_at(probes: Array, tree: Tree, dipoles: Array) -> Array:
    """Dipoles are the normals of the tree's points times their areas. All are float32."""
    points, nodes, boxes = tree
    running = np.cumulative_sum(dipoles, axis=0, dtype=np.float64, include_initial=True)
    sums = running.take(nodes[:, STOP], axis=0) - running.take(nodes[:, START], axis=0)
    sizes, out = boxes[:, 3:] - boxes[:, :3], np.empty(len(probes), np.float32)
    areas = np.sqrt(np.einsum("ij,ij->i", dipoles, dipoles))
    discs = _Discs(
        np.concatenate([boxes[:, :3] + sizes / 2, points]),
        np.concatenate([sums, dipoles], dtype=np.float32),
        np.concatenate([np.einsum("ij,ij->i", sizes, sizes) / _FAR, areas / 4]) + 1e-20,
    )
    parallel_for(
        lambda start, stop: _sum(start, stop, nodes, discs, probes, out),
        len(probes),
        _GRAIN,
    )
    return out / (4 * np.pi)
