"""Vertex normals from a mesh's own triangles, for where the field's gradient will not do."""

import math

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.threads import parallel_for
from metaballs.meshing.cleanup.geometry import (
    RUN,
    OneRings,
    face_normal,
    faces_touching,
    one_ring,
    one_rings_of,
)


@kernel
def _volume_gradient(
    start: int, stop: int, rings: OneRings, vertices: Array, out: Array, areas: Array
) -> None:
    """The direction and length of the volume's gradient by each vertex's position."""
    for vertex in range(start, stop):
        sides, x, y, z = one_ring(rings, vertex), 0.0, 0.0, 0.0
        for side in range(len(sides)):
            normal = face_normal(vertices, vertex, sides[side, 0], sides[side, 1])
            x, y, z = x + normal[0], y + normal[1], z + normal[2]
        size = math.sqrt(x * x + y * y + z * z)
        areas[vertex], scale = size / 6, 1 / size if size else 0.0
        out[vertex, 0], out[vertex, 1], out[vertex, 2] = x * scale, y * scale, z * scale


def lengths(vectors: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def normals_of(rings: OneRings, vertices: Array) -> tuple[Array, Array]:
    """Unit normals, and the volume that each vertex sweeps out as it moves along its own."""
    normals, areas = np.empty(vertices.shape), np.empty(len(vertices))
    parallel_for(
        lambda start, stop: _volume_gradient(start, stop, rings, vertices, normals, areas),
        len(vertices),
        RUN,
    )
    return normals, areas


def mend_normals(vertices: Array, faces: Array, normals: Array, top: float) -> None:
    """In place. A vertex out of every ball's reach has no gradient, and was given straight up.

    So was one on a cap at the height `top`, where that is right.
    """
    lost = np.flatnonzero(normals[:, 2] == 1)
    if not len(lost := lost[vertices[lost, 2] < top]):
        return
    marked = np.zeros(len(vertices), bool)
    marked[lost] = True
    # Only the faces round them, numbered afresh: there are few, in a mesh that may be vast.
    used, corners = np.unique(faces[faces_touching(faces, marked)], return_inverse=True)
    found, areas = normals_of(one_rings_of(corners.astype(np.int32), len(used)), vertices[used])
    mended = marked[used] & (areas > 0)
    normals[used[mended]] = found[mended]
