"""The boolean difference of two meshes, exactly, through manifold3d.

Each triangle of the result is part of one of the inputs', from which its vertices take their
normals, colours and attributes. The rim's vertices are shared by both sides, as closure needs.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.compute.jit import kernel
from metaballs.data.meshes import MeshData, face_normals
from metaballs.extras import require
from metaballs.formulas.vectors import cross, dot
from metaballs.meshing.cleanup.geometry import between, face_normal, faces_touching, row
from metaballs.meshing.cleanup.normals import lengths
from metaballs.meshing.cleanup.shells import label_components, measures
from metaballs.meshing.cleanup.slivers import least_height, widened

_NEARBY = 6
"""How many of the mesh's vertices blend into each of a wall's."""


class _Sources(NamedTuple):
    """Where some of the result's vertices lie on one input."""

    chosen: Array
    corners: Array
    """For each, a row of the input's vertices round it."""
    weights: Array

    def read(self, values: Array) -> Array:
        """Floats blend. Integers and text are the nearest corner's."""
        if values.dtype.kind == "f":
            return np.einsum("nc,nc...->n...", self.weights, values.take(self.corners, axis=0))
        return values[self.corners[np.arange(len(self.corners)), self.weights.argmax(axis=1)]]


def _difference(mesh: MeshData, cutter: MeshData) -> tuple[Array, Array, Array]:
    """Vertices, faces, and the face that each is part of, counting the mesh's first."""
    manifold3d = require("manifold3d", "cut", "cutting a mesh")

    def data(part: MeshData, first: int) -> Any:
        # Numbering the faces also stops flat ones from being merged, and their colours lost.
        numbers = np.arange(first, first + len(part.faces), dtype=np.uint64)
        arrays = np.array(part.vertices, order="C"), part.faces.astype(np.uint64, order="C")
        return manifold3d.Manifold(manifold3d.Mesh64(*arrays, face_id=numbers))

    result = (data(mesh, 0) - data(cutter, len(mesh.faces))).to_mesh64()
    return (
        np.array(result.vert_properties),
        np.array(result.tri_verts, np.int32),
        np.array(result.face_id, np.intp),
    )


@kernel
def _weigh(vertices: Array, faces: Array, points: Array, weights: Array) -> None:
    """For a point in each face, the area that lies opposite each corner, in any scale."""
    for face in range(len(faces)):
        (a, b, c), (x, y, z) = row(faces, face), row(points, face)
        normal = face_normal(vertices, a, b, c)
        for corner in range(3):
            to_point = x - vertices[b, 0], y - vertices[b, 1], z - vertices[b, 2]
            weights[face, corner] = max(dot(cross(between(vertices, b, c), to_point), normal), 0)
            a, b, c = b, c, a


def _sources(source: MeshData, vertices: Array, faces: Array, parents: Array) -> _Sources:
    """For the vertices of `faces`, each of which is part of the source's face in `parents`."""
    own = np.full(len(vertices), -1)
    own[faces] = parents[:, None]
    chosen = own >= 0
    corners = source.faces.take(own[chosen], axis=0)
    weights = np.empty(corners.shape)
    _weigh(np.ascontiguousarray(source.vertices), corners, vertices[chosen], weights)
    return _Sources(chosen, corners, weights / weights.sum(axis=1, keepdims=True))


def _normals(
    mesh: MeshData, ours: _Sources, cutter: MeshData, theirs: _Sources, lean: float
) -> Array:
    """On the rim the wall's count `lean` times as much as the mesh's."""
    normals = np.zeros((len(ours.chosen), 3), np.float32)
    normals[ours.chosen] = ours.read(mesh.normals)
    normals[theirs.chosen] -= lean * theirs.read(cutter.normals)
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


def _lean(vertices: Array, faces: Array, wall: Array, rim: Array) -> float:
    """Toward the side with the larger triangles at the rim, where a wrong normal shows more."""
    near = faces_touching(faces, rim)
    areas = np.bincount(wall[near], lengths(face_normals(vertices[faces[near]])), 2)
    # Equal weights would cancel on a knife's edge.
    return float(np.clip((0.3 * areas[1] / areas[0]) ** 2, 0.01, 100)) if near.any() else 1.0


def _nearby(mesh: MeshData, vertices: Array, chosen: Array) -> _Sources:
    """For vertices inside the mesh. The deeper that one lies, the fewer it may choose from.

    From the middle of a round solid, an exact search would try them all.
    """
    from scipy.spatial import KDTree

    points = vertices[chosen]
    corners, weights = np.empty((len(points), _NEARBY), np.intp), np.empty((len(points), _NEARBY))
    waiting, stride = np.arange(len(points)), 1
    area = measures(mesh.vertices, mesh.faces, label_components(mesh.faces, len(mesh.vertices)))[
        1
    ].sum()
    depth = 6 * math.sqrt(area / len(mesh.vertices))
    while len(waiting):
        tree = KDTree(mesh.vertices[::stride], balanced_tree=False)
        distances, rows = tree.query(points[waiting], _NEARBY + 1, distance_upper_bound=depth)
        # A weight fades to 0 as its vertex drops out of the nearest, so colours have no steps.
        margins = 1.001 * np.minimum(distances[:, -1:], depth) - distances[:, :-1]
        rows = np.where(np.isinf(distances), rows[:, :1], rows)
        corners[waiting], weights[waiting] = rows[:, :-1] * stride, margins.clip(0)
        waiting, stride, depth = waiting[np.isinf(distances[:, 0])], 4 * stride, 2 * depth
    return _Sources(chosen, corners, weights / weights.sum(axis=1, keepdims=True))


def _painted(
    mesh: MeshData, vertices: Array, ours: _Sources
) -> tuple[Array | None, dict[str, Array]]:
    if mesh.colors is None and not mesh.attributes:
        return None, {}
    walls = _nearby(mesh, vertices, ~ours.chosen)

    def carried(values: Array) -> Array:
        out = np.empty((len(vertices), *values.shape[1:]), values.dtype)
        out[ours.chosen], out[walls.chosen] = ours.read(values), walls.read(values)
        return out

    colors = None if mesh.colors is None else carried(mesh.colors)
    return colors, {name: carried(values) for name, values in mesh.attributes.items()}


def cut(mesh: MeshData, cutter: MeshData) -> MeshData:
    vertices, faces, parents = _difference(mesh, cutter)
    wall = parents >= len(mesh.faces)
    ours = _sources(mesh, vertices, faces[~wall], parents[~wall])
    theirs = _sources(cutter, vertices, faces[wall], parents[wall] - len(mesh.faces))

    lean = _lean(vertices, faces, wall, ours.chosen & theirs.chosen)
    normals = _normals(mesh, ours, cutter, theirs, lean)
    colors, attributes = _painted(mesh, vertices, ours)
    if colors is not None and cutter.colors is not None:
        colors[~ours.chosen] = theirs.read(cutter.colors)[~ours.chosen[theirs.chosen]]

    # Where the two surfaces coincide, films with no thickness are left over.
    height = least_height(mesh.vertices, min(mesh.cell, cutter.cell))
    shells = label_components(faces, len(vertices))
    volumes, areas = measures(vertices, faces, shells)
    kept = (abs(volumes) > 8 * height * areas)[shells.labels]
    whole = MeshData(vertices, faces, normals, colors, attributes, mesh.cell).keeping(kept)
    low, high = bounding_box(cutter.vertices) + [[-height], [height]]
    reached = np.logical_and.reduce(((whole.vertices >= low) & (whole.vertices <= high)).T)
    return whole._replace(vertices=widened(whole.vertices, whole.faces, reached, height))
