"""A curved part's normals, for a mesh made by its true gradient, which shows each facet."""

import numpy as np

from metaballs.arrays import Array, bounding_box, frozen
from metaballs.data.creases import CREASE, split_normals
from metaballs.data.meshes import MeshData, face_normals
from metaballs.field.field import Field
from metaballs.meshing.cleanup.normals import lengths

_ALIKE = 0.9
"""The least cosine between a normal and one that replaces it. On a sharp edge it is less."""
_INSET = 0.03
"""How far into a triangle its corner's normal is read, to be on the right side of a crease."""


def _read(smooth: Field, points: Array, normals: Array) -> Array:
    found = -smooth.gradient(points).astype(np.float32)
    found /= lengths(found)[:, None] + 1e-30
    return np.where((np.vecdot(found, normals) > _ALIKE)[:, None], found, normals)


def _at_corners(smooth: Field, mesh: MeshData) -> tuple[Array, Array]:
    """The corners that lie on creases, and for each the normal of its own side."""
    vertices, faces, count = mesh.vertices, frozen(mesh.faces.view()), len(mesh.vertices)
    low, high = bounding_box(vertices)
    points = ((vertices - low) / (high - low).max()).astype(np.float32)
    more, rows = split_normals(points, faces, mesh.normals, CREASE)
    corners = np.flatnonzero(rows >= count)
    ends, middles = vertices[faces.flat[corners]], vertices[faces[corners // 3]].mean(axis=1)
    return corners, _read(
        smooth, ends + _INSET * (middles - ends), more[rows.flat[corners] - count]
    )


def smoothly_shaded(smooth: Field, mesh: MeshData, bounds: Array) -> MeshData:
    """From a field as it is `shaded`. On a crease the larger triangles have the more say."""
    normals = _read(smooth, mesh.vertices, given := mesh.normals)
    if np.isfinite(bounds).any():
        capped = (mesh.vertices[:, None] == bounds).any(axis=(1, 2))
        normals[capped] = given[capped]
    corners, sides = _at_corners(smooth, mesh := mesh._replace(normals=normals))
    kept = (normals == given).all(axis=1)[mesh.faces.flat[corners]]
    corners, sides = corners[kept], sides[kept]
    areas = lengths(face_normals(mesh.vertices[mesh.faces[corners // 3]]))
    owners, places = np.unique(mesh.faces.flat[corners], return_inverse=True)
    np.add.at(sums := np.zeros((len(owners), 3)), places, sides * areas[:, None])
    normals[owners] = sums / lengths(sums)[:, None]
    return mesh


def parted_at_creases(smooth: Field, mesh: MeshData) -> MeshData:
    """For a picture: each corner on a crease gets a vertex of its own."""
    mesh = mesh._replace(normals=_read(smooth, mesh.vertices, mesh.normals))
    (corners, sides), faces = _at_corners(smooth, mesh), mesh.faces.copy()
    owners = np.append(np.arange(len(mesh.vertices)), faces.flat[corners])
    faces.flat[corners] = np.arange(len(mesh.vertices), len(owners))
    colors = None if mesh.colors is None else mesh.colors[owners]
    normals = np.vstack([mesh.normals, sides])
    return MeshData(mesh.vertices[owners], faces, normals, colors, {}, mesh.cell)
