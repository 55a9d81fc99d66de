"""A radius for a point cloud, from its nearest-neighbour distances. Radii have two digits."""

from typing import Any

import numpy as np

from metaballs.arrays import Array

MANY = 1000
"""From so many points on, a cloud has a texture that can be measured."""
_SAMPLE = 2000
_MOST_IN_TREE = 200_000
_IN_BOX = 4000
_RANDOM = 2.3
"""How many times farther the fourth neighbour is than the first, on a randomly strewn surface."""


def tree_of(positions: Array) -> Any:
    """For few queries, so one that is quick to build."""
    from scipy.spatial import KDTree

    return KDTree(positions, leafsize=128, balanced_tree=False, compact_nodes=False)


def _some_boxes(positions: Array) -> tuple[Array, Array]:
    """The points in a few boxes all over a cloud, and those of them that are well inside one."""
    count, dim = positions.shape
    thinned = positions[np.random.default_rng(0).integers(count, size=8 * count // _IN_BOX)]
    width = 2 * np.median(tree_of(thinned).query(thinned[:_SAMPLE], [9])[0])
    if not width:
        return positions, positions
    # Multiples of the golden ratio's kin spread the chosen boxes evenly.
    turns = np.floor(positions / width) @ np.array([0.8191725134, 0.6710436067, 0.5497004779])[:dim]
    kept = positions[turns - np.floor(turns) < _MOST_IN_TREE / count]
    inner = kept[(abs(kept / width % 1 - 0.5) < 0.35).all(axis=1)]
    return (kept, inner) if len(inner) >= _SAMPLE else (positions, positions)


def representative(positions: Array) -> Array:
    """All of the points, or of a vast cloud those in a few boxes, which have the same texture."""
    return _some_boxes(positions)[0] if len(positions) > 2 * _MOST_IN_TREE else positions


def neighbor_distances(positions: Array, ranks: list[int]) -> Array:
    """From a sample of the points, a column for each rank. The nearest other point has rank 1."""
    vast = len(positions) > 2 * _MOST_IN_TREE
    positions, inner = _some_boxes(positions) if vast else (positions, positions)
    if len(inner) > _SAMPLE:  # An even stride could fall on one face of a block of points.
        inner = np.random.default_rng(0).choice(inner, _SAMPLE, replace=False)
    return tree_of(positions).query(inner, np.add(ranks, 1))[0]


def skin_radius(positions: Array) -> float:
    """That at which the balls of a scanned surface close up into a skin."""
    for _ in range(2):
        if (count := len(positions)) < 2:
            break
        # The fourth neighbour sees across to the next scan line, where the first may not.
        distances = neighbor_distances(positions, [1, min(4, 1 + count // 8), 16])
        if distances[:, 0].all():
            first, fourth, sixteenth = np.median(distances, axis=0)
            # Four times the neighbours lie twice as far out on a surface, and 1.6 times in a crowd.
            surface = positions.shape[1] == 3 and count >= MANY and sixteenth > 1.8 * fourth
            unevenness = min(fourth / first, _RANDOM) if surface else 1
            return float(f"{0.6 * fourth * unevenness:.2g}")
        positions = np.unique(positions, axis=0)
    return 1.0
