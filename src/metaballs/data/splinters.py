"""Triangles that cross, cut along one another into splinters that do not.

Each splinter then lies wholly in the solid or wholly on its surface. Neighbours need not share
their vertices, so a cut is made with a whole plane, as in a BSP tree, and no rounding can fail it.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.data.meshes import face_normals

_TOUCHING = 5e-7
"""For coordinates up to 1 that were rounded to float32."""
_RUN = 256
"""Triangles that are cut at once."""


def _units(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-300)


def _heights(corners: Array, plane: Array) -> Array:
    """(N, 3): above the plane of each other triangle."""
    heights = np.einsum("nij,nj->ni", corners - plane[:, :1], _units(face_normals(plane)))
    return np.where(abs(heights) < _TOUCHING, 0, heights)


def _trace(corners: Array, heights: Array, way: Array) -> tuple[Array, Array]:
    """From where to where, along a direction, triangles meet the height of 0."""
    places = np.einsum("nij,nj->ni", corners, way)
    falls, moves = heights - np.roll(heights, 1, 1), np.roll(places, 1, 1) - places
    meets = (heights == 0) | (heights * np.roll(heights, 1, 1) < 0)
    places += moves * heights / np.where(falls == 0, 1, falls)
    return np.where(meets, places, np.inf).min(1), np.where(meets, places, -np.inf).max(1)


def _crossed(ours: Array, theirs: Array) -> Array:
    """The rows in which a line across our triangle is, for some way, on theirs too."""
    heights = _heights(ours, theirs)
    rows = np.flatnonzero((heights.min(axis=1) < 0) & (heights.max(axis=1) > 0))
    ours, theirs, heights = ours[rows], theirs[rows], heights[rows]
    way = _units(np.cross(face_normals(ours), face_normals(theirs)))
    (a, b), (c, d) = _trace(ours, heights, way), _trace(theirs, _heights(theirs, ours), way)
    return rows[np.minimum(b, d) - np.maximum(a, c) > _TOUCHING]


def _thirds(corners: Array, heights: Array) -> Array:
    """(N, 3, 3, 3): a triangle on one side of the height of 0, and two on the other."""
    signs = np.sign(heights)
    alone = np.where(signs.sum(axis=1) > 0, heights.argmin(axis=1), heights.argmax(axis=1))
    turned = np.arange(len(corners)), (alone + np.arange(3)[:, None]) % 3
    (a, b, c), (top, left, right) = corners[turned], heights[turned][..., None]
    d, e = a + (b - a) * (top / (top - left)), a + (c - a) * (top / (top - right))
    return np.array([(a, d, e), (d, b, c), (d, c, e)]).transpose(2, 0, 1, 3)


def altitudes(corners: Array) -> Array:
    """The least of each triangle's."""
    longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    return np.linalg.norm(face_normals(corners), axis=1) / (longest + 1e-30)


def _cut(pieces: Array, corners: Array, ours: Array, theirs: Array) -> list[Array]:
    """The pairs are of a piece and a triangle that may cross it. A piece gets one cut a turn."""
    done = []
    while len(pieces):
        rows = _crossed(pieces[ours], corners[theirs])
        ours, theirs = ours[rows], theirs[rows]
        crossed, firsts, ours, counts = np.unique(ours, True, True, True)
        done.append(np.delete(pieces, crossed, axis=0))
        pieces, cutters = pieces[crossed], corners[theirs[firsts + counts // 2]]
        pieces = _thirds(pieces, _heights(pieces, cutters)).reshape(-1, 3, 3)
        rest = np.ones(len(ours), bool)
        rest[firsts + counts // 2] = False
        ours, theirs = (3 * ours[rest] + np.arange(3)[:, None]).ravel(), np.tile(theirs[rest], 3)
        broad = altitudes(pieces) > 4 * _TOUCHING
        pieces, kept = pieces[broad], broad[ours]
        ours, theirs = (broad.cumsum() - 1)[ours[kept]], theirs[kept]
        ours, theirs = ours[order := ours.argsort(stable=True)], theirs[order]
    return done


def splinters(corners: Array) -> Array:
    """Of float64 triangles (N, 3, 3) within 1 of the origin. They wind as those did."""
    import shapely

    low, high = corners.min(axis=1) - _TOUCHING, corners.max(axis=1) + _TOUCHING
    boxes = shapely.box(*low[:, :2].T, *high[:, :2].T)
    tree, done = shapely.STRtree(boxes), [corners[:0]]
    for start in range(0, len(corners), _RUN):
        ours, theirs = tree.query(boxes[some := slice(start, start + _RUN)])
        near = (low[some, 2][ours] <= high[theirs, 2]) & (low[theirs, 2] <= high[some, 2][ours])
        done += _cut(corners[some], corners, ours[near], theirs[near])
    return np.concatenate(done)
