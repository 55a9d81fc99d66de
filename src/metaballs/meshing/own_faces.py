"""The mesh of a lone part, solid or hollowed, whose outside is just the part's own triangles."""

from dataclasses import replace

import numpy as np

from metaballs.arrays import Array
from metaballs.data.meshes import MeshData, side_by_side
from metaballs.data.triangles import Triangles
from metaballs.field.field import Field
from metaballs.field.prisms import exact_faces
from metaballs.field.selecting import selection
from metaballs.field.skins import EVERYWHERE, own_colors, own_faces
from metaballs.meshing.creases import with_support_loops
from metaballs.meshing.validation import NotSolidError, solid_of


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


def part_mesh(field: Field) -> tuple[MeshData, float] | None:
    """It and its tolerance. None for any other field, or if the triangles are not manifold."""
    hollow = field.grouping == ("&", 1, 1)
    if len(field) != 1 + hollow or not (
        exact := exact_faces(solid := selection(field, np.array([0])))
    ):
        return None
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
