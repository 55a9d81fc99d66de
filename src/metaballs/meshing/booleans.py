"""The boolean difference and union of two meshes, exactly, through manifold3d.

Each triangle of the result is part of one of the inputs', from which its vertices take their
normals, colours and attributes. The rim's vertices are shared by both sides, as closure needs.
They are marked, for the files that can give each side a normal of its own, and have the first
mesh's colours.
"""

import math
from typing import Any

import manifold3d
import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.colors import DEFAULT_COLOR
from metaballs.data.components import label_components
from metaballs.data.meshes import MeshData, face_normals
from metaballs.meshing.borders import bordered
from metaballs.meshing.cleanup.geometry import faces_touching, one_rings_of
from metaballs.meshing.cleanup.intersections import morton_ordered, untangle
from metaballs.meshing.cleanup.normals import lengths, normals_of
from metaballs.meshing.cleanup.shells import measures
from metaballs.meshing.cleanup.slivers import NEW, least_height, without_slivers
from metaballs.meshing.edge_splits import Pieces
from metaballs.meshing.resampling import Sources, painted, sources_on

_SWELLINGS = 0, 3, 7, 16, 37
"""How far the second solid grows at each attempt, in least heights."""
_ALIKE = 0.02
"""The most by which two colours may differ, and yet blend across a whole triangle."""


def _boolean(mesh: MeshData, other: MeshData, sign: int) -> Pieces:
    """The parents count the mesh's faces first."""

    def data(part: MeshData, first: int) -> Any:
        # Numbering the faces also stops flat ones from being merged, and their colours lost.
        numbers = np.arange(first, first + len(part.faces), dtype=np.uint64)
        arrays = np.array(part.vertices, order="C"), part.faces.astype(np.uint64, order="C")
        return manifold3d.Manifold(manifold3d.Mesh64(*arrays, face_id=numbers))

    a, b = data(mesh, 0), data(other, len(mesh.faces))
    result = (a + b if sign > 0 else a - b).to_mesh64()
    return Pieces(
        np.array(result.vert_properties),
        np.array(result.tri_verts, np.int32),
        np.array(result.face_id, np.intp),
    )


def _normals(mesh: MeshData, ours: Sources, other: MeshData, theirs: Sources, lean: float) -> Array:
    """On the rim the other's count `lean` times as much as the mesh's. It is negative in a cut."""
    normals = np.zeros((len(ours.chosen), 3), np.float32)
    normals[ours.chosen] = ours.read(mesh.normals)
    normals[theirs.chosen] += lean * theirs.read(other.normals)
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


def _lean(vertices: Array, faces: Array, wall: Array, rim: Array) -> float:
    """Toward the side with the larger triangles at the rim, where a wrong normal shows more."""
    near = faces_touching(faces, rim)
    areas = np.bincount(wall[near], lengths(face_normals(vertices[faces[near]])), 2)
    # Equal weights would cancel on a knife's edge.
    return float(np.clip((0.3 * areas[1] / areas[0]) ** 2, 0.01, 100)) if near.any() else 1.0


def _painted_by_cut(
    result: MeshData, mesh: MeshData, ours: Sources, cutter: MeshData, theirs: Sources
) -> MeshData:
    result = painted(mesh, result, ours)
    if result.colors is not None and cutter.colors is not None:
        result.colors[~ours.chosen] = theirs.read(cutter.colors)[~ours.chosen[theirs.chosen]]
    return result


def _painted_by_join(
    result: MeshData, mesh: MeshData, ours: Sources, other: MeshData, theirs: Sources
) -> MeshData:
    """Each side keeps its own. What it lacks is filled in as it is where fields are added."""

    def both(name: str, a: Array | None, b: Array | None, usual: Any = None) -> Array:
        sides = [(s, values) for s, values in ((theirs, b), (ours, a)) if values is not None]
        if len({(values.shape[1:], values.dtype.kind == "U") for _, values in sides}) > 1:
            raise ValueError(f"cannot join the attribute {name!r}: its type or its shape differs")
        dtype = np.result_type(*(values for _, values in sides))
        out = np.zeros((len(result.vertices), *sides[0][1].shape[1:]), dtype)
        for sources, values in (theirs, b), (ours, a):
            lacking = dtype.type() if usual is None else usual
            out[sources.chosen] = lacking if values is None else sources.read(values)
        return out

    plain = mesh.colors is None and other.colors is None
    return result._replace(
        colors=None if plain else both("colors", mesh.colors, other.colors, DEFAULT_COLOR),
        attributes={
            name: both(name, mesh.attributes.get(name), other.attributes.get(name))
            for name in mesh.attributes | other.attributes
        },
    )


def _sources(pieces: Pieces, mesh: MeshData, other: MeshData) -> tuple[Sources, Sources]:
    vertices, faces, parents = pieces
    wall = parents >= len(mesh.faces)
    return (
        sources_on(mesh, vertices, faces[~wall], parents[~wall]),
        sources_on(other, vertices, faces[wall], parents[wall] - len(mesh.faces)),
    )


def _clashing(mesh: MeshData, ours: Sources, other: MeshData, theirs: Sources, sign: int) -> Array:
    """The vertices of the rim at which the two sides have different colours."""
    colored = [side.colors is not None for side in (mesh, other)]
    if not (any(colored) if sign > 0 else all(colored)):
        return np.empty(0, np.intp)
    rim = ours.chosen & theirs.chosen
    a, b = (
        np.array(DEFAULT_COLOR) if side.colors is None else on.read(side.colors)[rim[on.chosen]]
        for side, on in ((mesh, ours), (other, theirs))
    )
    return np.flatnonzero(rim)[abs(a - b).max(axis=1) > _ALIKE]


def _attempt(
    mesh: MeshData, other: MeshData, sign: int, height: float, last: bool
) -> MeshData | None:
    """None if it leaves slivers. Only the last tries to mend them where they are everywhere."""
    ours, theirs = _sources(pieces := _boolean(mesh, other, sign), mesh, other)
    if len(clashing := _clashing(mesh, ours, other, theirs, sign)):
        pieces = bordered(pieces, len(mesh.faces), clashing, height)
        ours, theirs = _sources(pieces, mesh, other)
    vertices, faces, parents = pieces
    wall = parents >= len(mesh.faces)

    lean = sign * _lean(vertices, faces, wall, ours.chosen & theirs.chosen)
    normals = _normals(mesh, ours, other, theirs, lean)
    paint = _painted_by_join if sign > 0 else _painted_by_cut
    whole = paint(
        MeshData(vertices, faces, normals, None, {}, mesh.cell), mesh, ours, other, theirs
    )

    new = ours.chosen & theirs.chosen
    whole = whole._replace(rims=(rims := new.copy()))
    for source, on in (mesh, ours), (other, theirs):
        new[on.chosen] |= ~on.at_corners(source.vertices, vertices)
        if source.rims is not None:
            rims[on.chosen] |= on.read(source.rims)
    sources = np.where(faces_touching(faces, new), np.int8(NEW), wall + np.int8(1))

    # Where the two surfaces coincide, films with no thickness are left over.
    shells = label_components(faces, len(vertices))
    volumes, areas = measures(vertices, faces, shells)
    untouched = np.bincount(shells.labels[new], minlength=len(areas)) == 0
    solid = (untouched | (abs(volumes) > 8 * height * areas))[shells.labels]
    if not solid.all():
        whole, sources = whole.keeping(solid), sources[solid[faces[:, 0]]]
    most = math.inf if last else 3000 + np.count_nonzero(sources == NEW) / 8
    return without_slivers(whole, sources, height, most)


def _detail(mesh: MeshData) -> float:
    """Its median edge, or about half of its thickness if that is less."""
    shells = label_components(mesh.faces, len(mesh.vertices))
    volume, area = measures(mesh.vertices, mesh.faces, shells).sum(axis=1)
    ends = mesh.vertices[mesh.faces[:: 1 + len(mesh.faces) // 1000, :2]]
    return float(min(np.median(lengths(ends[:, 0] - ends[:, 1])), volume / area))


def _height(box: Array, mesh: MeshData, other: MeshData) -> float:
    """What float32 needs, unless the solids are too far from the origin for it to hold them.

    The cell cannot tell: a sharp edge makes it far smaller than any triangle.
    """
    needed, least = least_height(box, math.inf), least_height(box, min(mesh.cell, other.cell))
    return needed if needed == least or 128 * needed < min(map(_detail, (mesh, other))) else least


def _swollen(mesh: MeshData, distance: float, box: Array) -> MeshData:
    if not distance:
        return mesh
    rings = one_rings_of(mesh.faces, len(mesh.vertices))
    vertices = (mesh.vertices + distance * normals_of(rings, mesh.vertices)[0]).clip(*box)
    untangle(mesh.vertices, vertices, morton_ordered(mesh.vertices, mesh.faces), rings)
    return mesh._replace(vertices=vertices)


def combined(mesh: MeshData, other: MeshData, sign: int) -> MeshData:
    """The union for a sign of 1, and the difference for -1.

    Surfaces that all but coincide leave a lace of films that no local change mends. The second
    solid then grows a little, and swallows them.
    """
    box = bounding_box(mesh.vertices)
    if sign > 0:
        box = bounding_box(np.vstack([box, bounding_box(other.vertices)]))
    height = _height(box, mesh, other)
    # A union stays within its box, so that a flat base stays flat.
    limits = box if sign > 0 else np.array([[-np.inf], [np.inf]])
    for swelling in _SWELLINGS:
        tool = _swollen(other, swelling * height, limits)
        if result := _attempt(mesh, tool, sign, height, swelling == _SWELLINGS[-1]):
            return result
    raise ValueError("the two surfaces graze too closely to be parted; move either solid a little")
