"""Splitting chosen edges of a closed mesh. No point of the surface moves."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.data.splinters import altitudes
from metaballs.io.solids.topology import edge_keys

ROOM = 3
"""The least height of a new triangle, in the least heights that float32 can hold."""


class Pieces(NamedTuple):
    vertices: Array
    faces: Array
    parents: Array
    """The original face that each is part of."""


def ends_of(edges: Array) -> Array:
    """(2, E): the lower-numbered vertices, and then the higher."""
    return np.array([edges >> 32, edges & 0xFFFFFFFF])


def inner_edges(vertices: Array, faces: Array) -> tuple[Array, Array]:
    """Those that two of these faces share, in order, and the height of the thinner of the two."""
    edges, numbers, counts = np.unique(edge_keys(faces).ravel(), False, True, True)
    heights = np.full(len(edges), np.inf)
    np.minimum.at(heights, numbers, altitudes(vertices[faces]).repeat(3))
    return edges[counts == 2], heights[counts == 2]


def split(pieces: Pieces, edges: Array, shares: Array | float) -> Pieces:
    """With a vertex on each of these sorted edges, this far from its lower-numbered end."""
    vertices, faces, parents = pieces
    low, high = vertices[ends_of(edges)]
    done = []
    while len(faces):
        marked = np.isin(keys := edge_keys(faces), edges)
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


def shortened(vertices: Array, faces: Array, longest: float) -> Pieces:
    """With each edge halved until it is no longer than this."""
    pieces = Pieces(vertices, faces, np.arange(len(faces)))
    while True:
        keys = edge_keys(pieces.faces).ravel()
        a, b = pieces.vertices[ends_of(keys)]
        if not len(edges := np.unique(keys[np.linalg.norm(a - b, axis=1) > longest])):
            return pieces
        pieces = split(pieces, edges, 0.5)
