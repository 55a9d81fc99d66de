"""Triangles from outside as a mesh, if they keep the guarantee that every mesh makes."""

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks
from metaballs.arrays import Array
from metaballs.colors import Color, opaque_colors
from metaballs.data.components import label_components
from metaballs.data.meshes import MeshData, face_normals
from metaballs.data.triangles import Triangles
from metaballs.data.windings import winding_numbers
from metaballs.io.solids.topology import Edges, components, edges_of, half_edges
from metaballs.io.solids.welding import welded
from metaballs.meshing.cleanup.geometry import OneRings, faces_touching, one_rings_of
from metaballs.meshing.cleanup.intersections import crossing_faces, morton_ordered
from metaballs.meshing.cleanup.normals import lengths, normals_of
from metaballs.meshing.cleanup.slivers import least_height

_SLIVER = 8
"""The greatest height of a sliver, in least heights."""
_BESIDE = 1e-7
"""How far off a face the outside is probed, as a share of the face's size."""


class NotSolidError(ValueError):
    """The triangles are not the surface of a solid, though they may enclose one."""


def checked_triangles(vertices: ArrayLike, faces: ArrayLike, colors: Color) -> Triangles:
    """Welded, and sharing no memory with the arguments."""
    vertices = checks.points("vertices", vertices, 3)
    try:
        corners = np.array(faces)
    except ValueError:
        raise ValueError("faces must be triangles, with three vertices to each row") from None
    if corners.ndim != 2 or corners.shape[1] != 3 or not len(corners):
        raise ValueError(f"faces must have the shape (F, 3), for triangles, not {corners.shape}")
    if corners.dtype.kind not in "iu":
        raise ValueError(f"faces must be integers, which number the vertices, not {corners.dtype}")
    if colors is not None:
        colors = opaque_colors(colors)
        if colors.shape not in ((3,), vertices.shape):
            raise ValueError(f"there are {len(colors):,} colors and {len(vertices):,} vertices")
        colors = np.broadcast_to(colors, vertices.shape)
    return welded(Triangles(vertices, corners, colors))


def _refuse(fault: str, places: Array) -> None:
    if len(places):
        place = ", ".join(f"{x:.6g}" for x in places[0])
        raise NotSolidError(f"the mesh {fault}, near ({place})")


def _pinched(faces: Array, edges: Edges) -> Array:
    """The vertices with more than one fan of faces round them, in a closed, oriented surface."""
    halves = np.arange(faces.size)
    twins = np.bincount(edges.numbers, halves).astype(np.int64)[edges.numbers] - halves
    fans = components(faces.size, halves, twins - twins % 3 + (twins + 1) % 3)
    return np.flatnonzero(np.bincount(faces.ravel()[fans == halves]) > 1)


def _require_manifold(vertices: Array, faces: Array) -> None:
    edges = edges_of(faces)
    ends = np.column_stack(half_edges(faces))[edges.firsts]
    for fault, wrong in {
        "is not closed": edges.valences == 1,
        "has an edge with more than two faces": edges.valences > 2,
        "has faces that wind opposite ways": np.bincount(edges.numbers, edges.signs) != 0,
    }.items():
        _refuse(fault, vertices[ends[wrong]].mean(axis=1))
    _refuse("has sheets that meet at one vertex", vertices[_pinched(faces, edges)])


def _require_outward(vertices: Array, faces: Array, normals: Array) -> None:
    """With no crossing, one point beside each shell tells on which side of it the solid is."""
    shells = label_components(faces, len(vertices)).labels[faces[:, 0]]
    sizes = lengths(normals)
    order = np.argsort(-sizes)
    largest = order[np.unique(shells[order], return_index=True)[1]]
    middles = vertices[faces[largest]].mean(axis=1)
    steps = _BESIDE * normals[largest] / np.sqrt(sizes[largest, None])
    # Relative to a vertex, the step is not lost in rounding however far away the mesh is.
    local = vertices - vertices[0]
    windings = winding_numbers(local, faces, local[faces[largest]].mean(axis=1) + steps)
    _refuse("is inside out: its faces wind clockwise", middles[windings < 0])
    _refuse("has a body buried in another", middles[windings > 0])


def _require_uncrossed(vertices: Array, faces: Array, rings: OneRings) -> None:
    faces = morton_ordered(vertices, faces)
    crossing = crossing_faces(vertices, faces, rings, np.ones(len(faces), bool))
    _refuse("has triangles that cross or touch", vertices[faces[crossing]].mean(axis=1))


def solid_of(triangles: Triangles) -> MeshData:
    """Of welded triangles. The normals are weighted by area, and the cell is the median edge."""
    vertices, faces, colors = triangles
    corners = vertices[faces]
    facing = face_normals(corners)
    _refuse("has a triangle of no area", corners[~facing.any(axis=1), 0])
    _require_manifold(vertices, faces)
    rings = one_rings_of(faces, len(vertices))
    sides = lengths((corners - np.roll(corners, 1, axis=1)).reshape(-1, 3)).reshape(-1, 3)
    cell, heights = float(np.median(sides)), lengths(facing) / sides.max(axis=1)
    # Another program's rounding to float32 may fold slivers over their neighbours.
    on_slivers = np.zeros(len(vertices), bool)
    on_slivers[faces[heights < _SLIVER * least_height(vertices, cell)]] = True
    broad = ~faces_touching(faces, on_slivers)
    _require_uncrossed(vertices, faces[broad] if broad.any() else faces, rings)
    _require_outward(vertices, faces, facing)
    normals = normals_of(rings, vertices)[0].astype(np.float32)
    return MeshData(vertices, faces, normals, colors, {}, cell)
