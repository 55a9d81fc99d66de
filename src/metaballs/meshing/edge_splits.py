"""Splitting chosen edges of a closed mesh. No point of the surface moves."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.data.splinters import altitudes

ROOM = 3
"""The least height of a new triangle, in the least heights that float32 can hold."""


class Pieces(NamedTuple):
    vertices: Array
    faces: Array
    parents: Array
    """The original face that each is part of."""


def _keys(faces: Array) -> Array:
    """(F, 3): a number for the edge from each corner to the next, which both its faces share."""
    ends = np.roll(faces, -1, axis=1)
    return np.minimum(faces, ends).astype(np.int64) << 32 | np.maximum(faces, ends)


def ends_of(edges: Array) -> Array:
    """(2, E): the lower-numbered vertices, and then the higher."""
    return np.array([edges >> 32, edges & 0xFFFFFFFF])


def inner_edges(vertices: Array, faces: Array) -> tuple[Array, Array]:
    """Those that two of these faces share, in order, and the height of the thinner of the two."""
    edges, numbers, counts = np.unique(_keys(faces).ravel(), False, True, True)
    heights = np.full(len(edges), np.inf)
    np.minimum.at(heights, numbers, altitudes(vertices[faces]).repeat(3))
    return edges[counts == 2], heights[counts == 2]


def split(pieces: Pieces, edges: Array, shares: Array | float) -> Pieces:
    """With a vertex on each of these sorted edges, this far from its lower-numbered end."""
    vertices, faces, parents = pieces
    low, high = vertices[ends_of(edges)]
    done = []
    while len(faces):
        marked = np.isin(keys := _keys(faces), edges)
        whole = ~marked.any(axis=1)
        done.append((faces[whole], parents[whole]))
        rows = np.flatnonzero(~whole)
        first = marked[rows].argmax(axis=1)
        a, b, c = (faces[rows, (first + n) % 3] for n in range(3))
        new = len(vertices) + edges.searchsorted(keys[rows, first])
        faces = np.array([[a, new, c], [new, b, c]], np.int32).transpose(0, 2, 1).reshape(-1, 3)
        parents = np.tile(parents[rows], 2)
    faces, parents = map(np.concatenate, zip(*done, strict=True))
    added = low + np.reshape(shares, (-1, 1)) * (high - low)
    return Pieces(np.vstack([vertices, added]), faces, parents)
