"""Carrying the colours and attributes of one mesh's vertices over to those of another."""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.memory import vector_of
from metaballs.data.components import label_components
from metaballs.data.meshes import MeshData
from metaballs.formulas.vectors import cross, dot
from metaballs.meshing.cleanup.geometry import between, face_normal
from metaballs.meshing.cleanup.shells import measures

_NEARBY = 6
"""How many of the mesh's vertices blend into each new one."""


class Sources(NamedTuple):
    """Where some of the result's vertices lie on one input."""

    chosen: Array
    corners: Array
    """For each, a row of the input's vertices round it."""
    weights: Array

    def read(self, values: Array) -> Array:
        """Floats blend. Integers and text are the nearest corner's."""
        if values.dtype.kind == "f":
            return np.einsum("nc,nc...->n...", self.weights, values.take(self.corners, axis=0))
        return values[self._nearest()]

    def at_corners(self, theirs: Array, vertices: Array) -> Array:
        """For each chosen one of `vertices`, whether it is just where one of the input's is."""
        return (theirs.take(self._nearest(), axis=0) == vertices[self.chosen]).all(axis=1)

    def _nearest(self) -> Array:
        return self.corners[np.arange(len(self.corners)), self.weights.argmax(axis=1)]


@kernel
def _weigh(vertices: Array, faces: Array, points: Array, weights: Array) -> None:
    """For a point in each face, the area that lies opposite each corner, in any scale."""
    for face in range(len(faces)):
        (a, b, c), (x, y, z) = vector_of(faces, face), vector_of(points, face)
        normal = face_normal(vertices, a, b, c)
        for corner in range(3):
            to_point = x - vertices[b, 0], y - vertices[b, 1], z - vertices[b, 2]
            weights[face, corner] = max(dot(cross(between(vertices, b, c), to_point), normal), 0)
            a, b, c = b, c, a


def sources_on(source: MeshData, vertices: Array, faces: Array, parents: Array) -> Sources:
    """For the vertices of `faces`, each of which is part of the source's face in `parents`."""
    own = np.full(len(vertices), -1)
    own[faces] = parents[:, None]
    chosen = own >= 0
    corners = source.faces.take(own[chosen], axis=0)
    weights = np.empty(corners.shape)
    _weigh(np.ascontiguousarray(source.vertices), corners, vertices[chosen], weights)
    return Sources(chosen, corners, weights / weights.sum(axis=1, keepdims=True))


def nearby(mesh: MeshData, vertices: Array, chosen: Array) -> Sources:
    """For vertices off the surface. The deeper that one lies, the fewer it may choose from.

    From the middle of a round solid, an exact search would try them all.
    """
    from scipy.spatial import KDTree

    points = vertices[chosen]
    corners, weights = np.empty((len(points), _NEARBY), np.intp), np.empty((len(points), _NEARBY))
    waiting, stride = np.arange(len(points)), 1
    shells = label_components(mesh.faces, len(mesh.vertices))
    area = measures(mesh.vertices, mesh.faces, shells)[1].sum()
    depth = 6 * math.sqrt(area / len(mesh.vertices))
    while len(waiting):
        tree = KDTree(mesh.vertices[::stride], balanced_tree=False)
        distances, rows = tree.query(points[waiting], _NEARBY + 1, distance_upper_bound=depth)
        # A weight fades to 0 as its vertex drops out of the nearest, so colours have no steps.
        margins = 1.001 * np.minimum(distances[:, -1:], depth) - distances[:, :-1]
        rows = np.where(np.isinf(distances), rows[:, :1], rows)
        corners[waiting], weights[waiting] = rows[:, :-1] * stride, margins.clip(0)
        waiting, stride, depth = waiting[np.isinf(distances[:, 0])], 4 * stride, 2 * depth
    return Sources(chosen, corners, weights / weights.sum(axis=1, keepdims=True))


def painted(mesh: MeshData, target: MeshData, known: Sources | None = None) -> MeshData:
    """`target` with the mesh's colours and attributes: the nearest, except where they are known."""
    if mesh.colors is None and not mesh.attributes:
        return target._replace(colors=None, attributes={})
    count = len(target.vertices)
    rest = nearby(mesh, target.vertices, ~known.chosen if known else np.ones(count, bool))

    def carried(values: Array) -> Array:
        out = np.empty((count, *values.shape[1:]), values.dtype)
        for sources in (known, rest) if known else (rest,):
            out[sources.chosen] = sources.read(values)
        return out

    return target._replace(
        colors=None if mesh.colors is None else carried(mesh.colors),
        attributes={name: carried(values) for name, values in mesh.attributes.items()},
    )
