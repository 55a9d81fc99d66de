"""Support loops: thin strips beside sharp edges, which let vertex normals shade those crisply.

The faces between two sharp edges at a vertex are a sector. Each gets a vertex of its own, a little
way into it, and a strip in the plane of each face fills the gap that this leaves along the edge.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.data.creases import CREASE
from metaballs.data.meshes import MeshData, face_normals
from metaballs.io.solids.topology import components, edges_of
from metaballs.meshing.cleanup.geometry import faces_touching, one_rings_of
from metaballs.meshing.cleanup.intersections import crossing_faces, morton_ordered
from metaballs.meshing.cleanup.normals import lengths, normals_of

_SHARP = np.cos(np.radians(CREASE))
_WIDEST = 3e-4
"""A strip, as a share of the mesh's size."""
_NARROWEST = 1e-5
"""As a share of the largest coordinate, so that it survives in float32."""


def _following(halves: Array) -> Array:
    return halves - halves % 3 + (halves + 1) % 3


def _sectors(faces: Array, normals: Array) -> tuple[Array, Array]:
    """Each corner's sector, and the sharp half edges. Both are numbered by their first corners."""
    halves, edges = np.arange(faces.size), edges_of(faces)
    paired, numbers = (edges.valences == 2)[edges.numbers], edges.numbers
    twins = np.where(paired, np.bincount(numbers, halves).astype(np.int64)[numbers] - halves, 0)
    cosines = np.einsum("ij,ij->i", normals.repeat(3, axis=0), normals[twins // 3])
    gentle = paired & (cosines >= _SHARP)
    return components(faces.size, halves[gentle], _following(twins[gentle])), halves[~gentle]


def _inset(vertices: Array, faces: Array) -> tuple[Array, Array, Array]:
    """With the vertex that each new one is beside."""
    areas = lengths(normals := face_normals(corners := vertices[faces]))
    normals /= areas[:, None]
    sectors, sharp = _sectors(faces, normals)
    if not len(sharp):
        return vertices, faces, sharp
    sides, ends = (np.roll(corners, -1, axis=1) - corners).reshape(-1, 3), _following(sharp)
    inward = np.cross(normals[sharp // 3], sides[sharp] / lengths(sides[sharp])[:, None])
    own, places = np.unique(sectors[[sharp, ends]], return_inverse=True)
    ways, rooms = np.zeros((len(own), 3)), np.full(faces.size, _WIDEST * np.ptp(vertices, 0).max())
    np.add.at(ways, places, inward)
    np.minimum.at(rooms, sectors, (areas / lengths(sides).reshape(-1, 3).max(axis=1) / 8).repeat(3))
    sizes = lengths(ways)
    moves = (sizes > 0.2) & (rooms[own] * sizes > 2 * _NARROWEST * abs(vertices).max())
    old = faces.ravel()
    moves &= np.bincount(old[own])[old[own]] > 1  # Not where a sharp edge fades out.
    own, ways = own[moves], ways[moves] / sizes[moves, None]
    new = old.copy()
    new[own] = len(vertices) + np.arange(len(own))
    new = new[sectors]
    strips = np.column_stack([old[sharp], old[ends], new[ends], old[sharp], new[ends], new[sharp]])
    strips = strips.reshape(-1, 3)
    strips = strips[(strips != np.roll(strips, 1, axis=1)).all(axis=1)]
    added = vertices[old[own]] + ways * rooms[own, None]
    return np.vstack([vertices, added]), np.vstack([new.reshape(-1, 3), strips]), old[own]


def with_support_loops(mesh: MeshData) -> MeshData:
    """Of a mesh with no attributes. It stays as it is if any triangles would cross."""
    vertices, faces, beside = _inset(mesh.vertices, mesh.faces)
    if len(vertices) == len(mesh.vertices):
        return mesh
    faces, added = morton_ordered(vertices, faces), np.arange(len(vertices)) >= len(mesh.vertices)
    rings = one_rings_of(faces, len(vertices))
    if crossing_faces(vertices, faces, rings, faces_touching(faces, added)).any():
        return mesh
    normals = normals_of(rings, vertices)[0].astype(np.float32)
    colors = None if mesh.colors is None else np.vstack([mesh.colors, mesh.colors[beside]])
    return mesh._replace(vertices=vertices, faces=faces, normals=normals, colors=colors)
