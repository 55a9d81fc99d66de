"""The mesh of a lone part, solid or hollowed, whose outside is just the part's own triangles.

Where those will not do, its new triangles are still shaded as they would be.
"""

from dataclasses import replace

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.data.meshes import MeshData, face_normals, side_by_side
from metaballs.data.triangles import Triangles
from metaballs.field.field import Field
from metaballs.field.prisms import exact_faces
from metaballs.field.sdf import SignedDistance
from metaballs.field.selecting import selection
from metaballs.field.skins import EVERYWHERE, lone_sdf, own_colors, own_faces
from metaballs.meshing.cleanup.normals import lengths
from metaballs.meshing.creases import corner_normals, with_support_loops
from metaballs.meshing.validation import NotSolidError, solid_of

_INSET = 0.05
"""How far into a triangle its corner's normal is read, to be on the right side of an edge."""
_ALIKE = 0.7
"""The least cosine between a triangle that lies on a part and the part's normal there."""


def _cavity(solid: Triangles, wall: Field) -> Field | None:
    """What lies deeper than the wall, if that is all within some distance of the solid's faces."""
    if wall.sdfs is None or wall.strengths[0] != wall.threshold or not wall.radii[0]:
        return None
    sdf = wall.sdfs[0]
    if sdf.signed or not sdf.simple or sdf.growth <= 0:
        return None
    (ours, faces), (theirs, others) = solid[:2], own_faces(wall)
    if not np.array_equal(faces, others) or ours.shape != theirs.shape:
        return None
    if abs(ours - theirs).max() > 1e-6 * np.ptp(theirs, axis=0).max():
        return None
    return wall.replace(sdfs=replace(sdf, signed=True, growth=-sdf.growth))


def _outside(solid: Field, triangles: Triangles) -> MeshData | None:
    try:
        mesh = with_support_loops(solid_of(triangles))
    except NotSolidError:
        return None

    def spread(values: Array) -> Array:
        rows = values.repeat(len(mesh.vertices), axis=0)
        return rows.astype(np.float32) if values.dtype.kind == "f" else rows

    return mesh._replace(attributes={name: spread(v) for name, v in solid.attributes.items()})


def lined(outer: MeshData, inner: MeshData) -> MeshData:
    """With the other turned inside out, as its cavities."""
    return side_by_side([outer, inner._replace(faces=inner.faces[:, ::-1], normals=-inner.normals)])


def _solid(field: Field) -> Field | None:
    """Its first ball, if that is alone or is hollowed by a second."""
    lone = field.dim == 3 and len(field) == 1 + (field.grouping == ("&", 1, 1))
    return selection(field, np.array([0])) if lone else None


def _auto_smoothed(sdf: SignedDistance) -> SignedDistance:
    """Its triangles apart, with a normal at each corner from the faces that no crease parts."""
    normals = frozen(corner_normals(sdf.vertices.astype(float), sdf.faces).astype(np.float32))
    apart = frozen(np.arange(sdf.faces.size, dtype=np.int32).reshape(-1, 3))
    corners = frozen(sdf.vertices[sdf.faces.ravel()])
    return SignedDistance(corners, apart, sdf.half_width, simple=True, normals=normals)


def shaded_as_given(field: Field, made: MeshData) -> MeshData:
    """The gradient of a lone part that is meshed afresh would show each of its facets."""
    solid = _solid(field)
    if not (solid and (sdf := lone_sdf(solid)) and sdf.normals is None and len(made.faces)):
        return made
    corners = made.vertices[made.faces]
    areas, owners = face_normals(corners).repeat(3, axis=0), made.faces.ravel()
    points = (corners + _INSET * (corners.mean(axis=1, keepdims=True) - corners)).reshape(-1, 3)
    normals = -solid.replace(sdfs=_auto_smoothed(sdf)).gradient(points)
    normals /= lengths(normals)[:, None] + 1e-30
    sizes = lengths(areas)
    on_part = np.vecdot(normals, areas) > _ALIKE * sizes
    if len(field) > 1:
        on_part &= solid(points) < 1.001 * field(points)
    normals = np.where(on_part[:, None], normals, made.normals[owners]) * sizes[:, None]
    sums = np.column_stack([np.bincount(owners, each) for each in normals.T])
    return made._replace(normals=(sums / lengths(sums)[:, None]).astype(np.float32))


def part_mesh(field: Field) -> tuple[MeshData, float] | None:
    """It and its tolerance. None for any other field, or if the triangles are not manifold."""
    if not ((solid := _solid(field)) and (exact := exact_faces(solid))):
        return None
    hollow = len(field) == 2
    colors = own_colors(solid, len(exact[0]))
    triangles = Triangles(
        exact[0], np.array(exact[1], order="C"), colors if colors is None else colors.copy()
    )
    cavity = _cavity(triangles, selection(field, np.array([1]))) if hollow else None
    if (hollow and cavity is None) or (outer := _outside(solid, triangles)) is None:
        return None
    if cavity is None:
        return outer, 0.0
    from metaballs.meshing.adaptive.mesher import Accuracy, adaptive_mesh

    inner, tolerance = adaptive_mesh(cavity, Accuracy.of(cavity, None, EVERYWHERE), EVERYWHERE)
    return lined(outer, inner), tolerance
