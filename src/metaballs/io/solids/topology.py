"""Which faces share each edge, and the patches that they make.

Half-edge 3f + k runs from corner k of face f to the next. A patch is a set of faces that are
connected across manifold edges: those with exactly two faces.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.union_find import root_of
from metaballs.io.solids.welding import distinct_rows


class Edges(NamedTuple):
    numbers: Array
    """(3F,): each half-edge's edge."""
    signs: Array
    """(3F,): 1 where it runs to the higher vertex, and otherwise -1."""
    firsts: Array
    """(E,): each edge's first half-edge."""
    valences: Array
    """(E,): how many faces each edge has."""


def half_edges(faces: Array) -> tuple[Array, Array]:
    """The vertices that they start from and end at."""
    return faces.ravel(), faces.take([1, 2, 0], axis=1).ravel()


def edge_keys(faces: Array) -> Array:
    """(F, 3): a number for the edge from each corner to the next, which all its faces share."""
    ends = faces.take([1, 2, 0], axis=1)
    return np.minimum(faces, ends).astype(np.int64) << 32 | np.maximum(faces, ends)


def edges_of(faces: Array) -> Edges:
    starts, ends = half_edges(faces)
    firsts, numbers = distinct_rows(edge_keys(faces).reshape(-1, 1))
    return Edges(numbers, (starts < ends).view(np.int8) * 2 - 1, firsts, np.bincount(numbers))


@kernel
def _join_sides(edges: Edges, parents: Array) -> None:
    """Union-find over the faces' fronts, 2f, and backs, 2f + 1."""
    for half in range(len(edges.numbers)):
        other = edges.firsts[edges.numbers[half]]
        if other != half and edges.valences[edges.numbers[half]] == 2:
            clash = int(edges.signs[half] == edges.signs[other])
            a, b = root_of(parents, half // 3 * 2), root_of(parents, other // 3 * 2 + clash)
            if a != b ^ 1:  # Otherwise the patch is one-sided, and this edge stays a seam.
                low, high = min(a, b), max(a, b)
                parents[high], parents[high ^ 1] = low, low ^ 1
    for side in range(len(parents)):
        parents[side] = parents[parents[side]]


def patches_of(edges: Edges) -> tuple[Array, Array]:
    """For each face: the first face of its patch, and whether it winds against that one."""
    parents = np.arange(len(edges.numbers) // 3 * 2, dtype=np.int32)
    _join_sides(edges, parents)
    return parents[::2] >> 1, parents[::2] & 1 == 1


@kernel
def _join(these: Array, those: Array, parents: Array) -> None:
    for pair in range(len(these)):
        a, b = root_of(parents, these[pair]), root_of(parents, those[pair])
        parents[max(a, b)] = min(a, b)
    for member in range(len(parents)):
        parents[member] = parents[parents[member]]


def components(count: int, these: Array, those: Array) -> Array:
    """For each of so many members, the lowest that these pairs connect it to."""
    parents = np.arange(count)
    _join(these.astype(np.int64), those.astype(np.int64), parents)
    return parents


def sharing(count: int, members: Array, keys: Array) -> Array:
    """`components`, where members are connected by having a key in common."""
    firsts, numbers = distinct_rows(keys[:, None])
    return components(count, members, members[firsts[numbers]])


def unmatched(edges: Edges, groups: Array) -> Array:
    """The half-edges that no other of the same group of faces cancels by running back."""
    signs = edges.signs
    suspects = (edges.valences != 2) | (np.bincount(edges.numbers, signs) != 0)
    halves = np.flatnonzero(suspects.take(edges.numbers))
    firsts, bundles = distinct_rows(np.column_stack([edges.numbers[halves], groups[halves // 3]]))
    excess = np.bincount(bundles, signs[halves], len(firsts)).astype(np.int64)
    leading = signs[halves] * excess[bundles] > 0
    examples = np.zeros(len(firsts), np.int64)
    examples[bundles[leading]] = halves[leading]
    return examples.repeat(abs(excess))
