"""Closing a surface: seams are welded, and each loop of boundary edges gets a cap."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.io.solids.polygons import triangulated
from metaballs.io.solids.topology import Edges, components, half_edges

_SEAM = 1e-5
"""The widest gap that is taken for rounding, as a share of the mesh's size."""


def stitched(vertices: Array, faces: Array, edges: Edges) -> Array:
    """For each vertex, the one to use: those on the boundary may differ only by rounding."""
    from scipy.spatial import KDTree

    starts, ends = (side[edges.firsts[edges.valences == 1]] for side in half_edges(faces))
    rim, size = np.union1d(starts, ends), np.ptp(bounding_box(vertices), axis=0).max()
    # A small, open piece in a large scene must not shrink to a point.
    usual = np.median(np.linalg.norm(vertices[starts] - vertices[ends], axis=1))
    near = KDTree(vertices[rim]).query_pairs(min(_SEAM * size, usual / 20), output_type="ndarray")
    return components(len(vertices), *rim[near].T).astype(np.int32)


def _loops(vertices: Array, starts: Array, ends: Array) -> Iterator[list[int]]:
    """Directed edges as simple loops. As many must leave each vertex as reach it."""
    exits = defaultdict[int, list[int]](list)
    for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
        exits[start].append(end)
    for first in list(exits):
        path = {first: None}  # An ordered set.
        here = before = first
        while choices := exits[here]:
            choice = 0
            if len(choices) > 1:
                # The sharpest turn follows a crack, where a gentle one would go round a patch.
                ways = vertices[choices] - vertices[here]
                back = ways @ (vertices[before] - vertices[here]) / np.linalg.norm(ways, axis=1)
                choice = int(back.argmax())
            before, here = here, choices.pop(choice)
            if here in path:
                loop = [here]
                while (last := path.popitem()[0]) != here:
                    loop.append(last)
                yield loop[::-1]
                before = next(reversed(path), here)
            path[here] = None


def caps(vertices: Array, faces: Array, boundary: Array) -> Array:
    """The faces that cancel these half-edges."""
    starts, ends = (side[boundary] for side in half_edges(faces))
    loops = list(_loops(vertices, ends, starts))
    indices, sides = np.concatenate(loops), np.array([len(loop) for loop in loops])
    return triangulated(vertices, indices, sides)
