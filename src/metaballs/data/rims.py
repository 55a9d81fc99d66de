"""Split normals: a vertex on the rim of a cut or a join gets one for each side of it."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.data.meshes import MeshData, face_normals

_SAME_SIDE = 0.94
"""The least cosine between two faces at a vertex that share a normal there."""


class SplitNormals(NamedTuple):
    normals: Array
    owners: Array
    """The vertex that each belongs to."""
    faces: Array
    """(F, 3): each corner's normal."""


def _side_normals(mesh: MeshData, corners: Array, vertices: Array) -> Array:
    """For corners in the order of their vertices: the mean of the like faces there, by area."""
    areas = face_normals(mesh.vertices[mesh.faces[corners // 3]])
    units = areas / np.linalg.norm(areas, axis=1, keepdims=True)
    starts = vertices.searchsorted(vertices)
    counts = vertices.searchsorted(vertices, "right") - starts
    firsts = counts.cumsum() - counts
    others = np.arange(counts.sum()) + np.repeat(starts - firsts, counts)
    alike = np.einsum("ij,ij->i", units.repeat(counts, axis=0), units[others]) > _SAME_SIDE
    sums = np.add.reduceat(areas[others] * alike[:, None], firsts)
    return (sums / np.linalg.norm(sums, axis=1, keepdims=True)).astype(np.float32)


def split_normals(mesh: MeshData) -> SplitNormals | None:
    """None if it has no rim."""
    if mesh.rims is None or not mesh.rims.any():
        return None
    flat, smooth = mesh.faces.ravel(), np.flatnonzero(~mesh.rims)
    corners = np.flatnonzero(mesh.rims[flat])
    corners = corners[flat[corners].argsort(kind="stable")]
    sides = _side_normals(mesh, corners, owners := flat[corners])
    rows = np.column_stack([owners, sides])
    _, firsts, numbers = np.unique(rows, return_index=True, return_inverse=True, axis=0)
    faces = ((~mesh.rims).cumsum(dtype=np.int32) - 1)[flat]
    faces[corners] = len(smooth) + numbers
    return SplitNormals(
        np.concatenate([mesh.normals[smooth], sides[firsts]]),
        np.concatenate([smooth, owners[firsts]]),
        faces.reshape(-1, 3),
    )


def parted_at_rims(mesh: MeshData) -> MeshData:
    """With a copy of a vertex for each of its normals. It is closed only once those are welded."""
    split = split_normals(mesh)
    return mesh.part(split.owners, split.faces)._replace(normals=split.normals) if split else mesh
