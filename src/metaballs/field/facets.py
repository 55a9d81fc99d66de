"""What keeps a part's facets from showing: normals at its corners, and clean seams of colour."""

import numpy as np

from metaballs.arrays import Array
from metaballs.data.creases import CREASE, split_normals
from metaballs.data.meshes import face_normals

_FLAT = np.cos(np.radians(0.5))
_CONTRAST, _SHORT = 0.2, 1 / 80
"""A seam has edges of this contrast in some channel, and under this length in half sizes.
They are also far shorter than is usual, so that no detail is lost."""
_ROUNDS = 2


def facet_size(vertices: Array, faces: Array) -> float:
    """About how wide the triangle is that a random point of the surface is on."""
    doubled = np.linalg.norm(face_normals(vertices[faces[:: 1 + len(faces) // 2000]]), axis=1)
    return float(np.sqrt(doubled @ doubled / (doubled.sum() + 1e-30)))


def corner_normals(vertices: Array, faces: Array) -> Array | None:
    """(F, 3, 4), as `Sdfs.normals` has them. None if all its edges are flat or sharp.

    Over an edge that is no crease, the gradient turns about twice as far as a corner's normal does.
    """
    more, rows = split_normals(vertices.copy(), faces, np.zeros_like(vertices), CREASE)
    flat = face_normals(vertices.take(faces, axis=0))
    flat /= np.sqrt(np.vecdot(flat, flat))[:, None] + 1e-30
    table = np.empty((len(faces), 3, 4), np.float32)
    table[..., :3] = normals = more.take(rows - len(vertices), axis=0)
    a, b, c = np.einsum("fcx,fx->cf", normals, flat)
    cosines = np.where((least := np.minimum(np.minimum(a, b), c)) > 0.5, least, 1)
    table[..., 3] = 2 * cosines[:, None] ** 2 - 1.001
    return table if cosines.min() < _FLAT else None


def stand_ins(vertices: Array, faces: Array, colors: Array, usual: Array) -> Array:
    """For each vertex, that whose paint shows deep below it. At a seam it has the more usual one.

    A whole wedge of the solid is nearest to a seam that lies in a crease. Were its vertices of
    either colour by chance, a cut through that would be streaked.
    """
    longest = min(facet_size(vertices, faces) / 4, _SHORT)
    a, b = faces.ravel(), faces[:, [1, 2, 0]].ravel()
    edges = vertices.take(a, axis=0) - vertices.take(b, axis=0)
    short = np.vecdot(edges, edges) < longest**2
    a, b, rows = a[short], b[short], np.arange(len(colors), dtype=np.int32)
    for _ in range(_ROUNDS):
        ours, theirs = colors[rows[a]] - usual, colors[rows[b]] - usual
        odd = np.vecdot(ours, ours) > np.vecdot(theirs, theirs)
        odd &= abs(ours - theirs).max(axis=1) > _CONTRAST
        rows[a[odd]] = rows[b[odd]]
    return rows
