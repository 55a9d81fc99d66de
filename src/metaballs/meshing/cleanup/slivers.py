"""Sliver repair: widening the triangles that float32 would make degenerate.

A cut may pass as near to a vertex as it likes. The vertices of a sliver are moved toward their
neighbours, by some parts in a million of their coordinates. None goes through a flat base, and no
face is changed.
"""

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.data.meshes import face_normals

_ROUNDS = 200


def least_height(vertices: Array, cell: float) -> float:
    """Four steps of float32, or less for a mesh that float32 could never hold."""
    return min(2.0**-21 * float(abs(vertices).max()), cell / 1024)


def _thin(corners: Array, height: float) -> Array:
    sides, normals = corners - np.roll(corners, 1, axis=1), face_normals(corners)
    longest = np.einsum("fcx,fcx->fc", sides, sides).max(axis=1)
    return np.einsum("fx,fx->f", normals, normals) <= longest * height**2


def _crowded(points: Array, height: float) -> Array:
    """Those that nearly meet another, as they do where two sheets touch."""
    from scipy.spatial import KDTree

    return KDTree(points, balanced_tree=False).query_pairs(height, output_type="ndarray").ravel()


def _faces_at(faces: Array, chosen: Array) -> Array:
    """`chosen` is a mask of vertices."""
    return faces.compress(np.logical_or.reduce(chosen.take(faces).T), axis=0)


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)


def widened(vertices: Array, faces: Array, suspects: Array, height: float) -> Array:
    """The vertices, moved so that no triangle at a suspect is lower than `height`, and no two
    suspects are nearer."""
    vertices, random = vertices.copy(), np.random.default_rng(0)
    box, near, moved = bounding_box(vertices), _faces_at(faces, suspects), np.flatnonzero(suspects)
    for _ in range(_ROUNDS):
        moving = np.zeros(len(vertices), bool)
        moving[near[_thin(vertices[near], height)]] = True
        moving[moved[_crowded(vertices[moved], height)]] = True
        if not moving.any():
            return vertices
        near, moved = _faces_at(faces, moving), np.flatnonzero(moving)
        starts, ends = near.ravel(), np.roll(near, 1, axis=1).ravel()
        pulls = np.zeros(vertices.shape)
        np.add.at(pulls, starts, vertices[ends] - vertices[starts])
        # Chance parts vertices that are pulled alike.
        steps = _unit(pulls[moved]) + random.uniform(-1, 1, (len(moved), 3))
        vertices[moved] = (vertices[moved] + height * steps).clip(*box)
    raise ValueError("the cut leaves slivers too thin to hold; move either solid a little")
