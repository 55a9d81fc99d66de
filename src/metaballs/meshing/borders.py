"""Edge splits that keep the colour of a rim's vertices from spreading over the faces beside it.

A vertex has one colour, and those on the rim of a cut or a join belong to both sides. So one side
gets a thin strip along the rim, within which the colour changes. No point of the surface moves.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.data.meshes import face_normals
from metaballs.meshing.cleanup.normals import lengths

_SHARE = 1 / 64
"""How far along an edge the strip ends, where its triangles are high enough."""
_MOST_SHARE = 1 / 2
_ROOM = 3
"""The least height of a new triangle, in least heights."""


class Pieces(NamedTuple):
    vertices: Array
    faces: Array
    parents: Array
    """The face of the inputs that each is part of."""


def _keys(faces: Array) -> Array:
    """(F, 3): a number for the edge from each corner to the next, which both its faces share."""
    ends = np.roll(faces, -1, axis=1)
    return np.minimum(faces, ends).astype(np.int64) << 32 | np.maximum(faces, ends)


def _ends(edges: Array) -> Array:
    return np.array([edges >> 32, edges & 0xFFFFFFFF])


def _split(pieces: Pieces, edges: Array, shares: Array) -> Pieces:
    """With a vertex on each of these sorted edges, this far from its lower-numbered end."""
    vertices, faces, parents = pieces
    low, high = vertices[_ends(edges)]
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
    return Pieces(np.vstack([vertices, low + shares[:, None] * (high - low)]), faces, parents)


def _inner_edges(pieces: Pieces, first: int, rim: Array, height: float) -> tuple[Array, Array]:
    """Those of the side that touch the rim, and the least share of each that may be cut off."""
    faces = pieces.faces[(pieces.parents >= first) & np.isin(pieces.faces, rim).any(axis=1)]
    corners, keys = pieces.vertices[faces], _keys(faces)
    longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    shares = _ROOM * height * longest / lengths(face_normals(corners)).clip(1e-300)
    edges, numbers, counts = np.unique(keys.ravel(), return_inverse=True, return_counts=True)
    least = np.full(len(edges), _SHARE)
    np.maximum.at(least, numbers, shares.repeat(3))
    kept = (counts == 2) & (least <= _MOST_SHARE) & np.isin(_ends(edges), rim).any(axis=0)
    return edges[kept], least[kept]


def bordered(pieces: Pieces, first: int, rim: Array, height: float) -> Pieces:
    """With a strip beside the vertices in `rim`, on the faces whose parents are `first` or later.

    An edge that runs from the rim to the rim is halved first. Slivers are left as they are.
    """
    edges, _ = _inner_edges(pieces, first, rim, height)
    chords = edges[np.isin(_ends(edges), rim).all(axis=0)]
    pieces = _split(pieces, chords, np.full(len(chords), 0.5))
    edges, shares = _inner_edges(pieces, first, rim, height)
    return _split(pieces, edges, np.where(np.isin(_ends(edges)[0], rim), shares, 1 - shares))
