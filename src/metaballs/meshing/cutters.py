"""A field as the mesh to subtract in a boolean: true to its size, with few triangles."""

import math

import numpy as np

from metaballs import checks
from metaballs.arrays import Array, bounding_box
from metaballs.data.meshes import MeshData
from metaballs.field.field import Field
from metaballs.meshing.cleanup.decimation import Limits, decimate
from metaballs.meshing.cost import affordable
from metaballs.meshing.mesher import extract_mesh
from metaballs.meshing.sizes import usual_cell, visible_sizes

_CELLS_PER_RADIUS = 18
"""Three times the usual, which may put a round surface 1% of its radius out."""
_BUDGET = 2_000_000
"""Triangles."""
_SLACK = 0.002
"""How far the surface may move as needless triangles go, for each unit of its thickness."""


def _thicknesses(field: Field, sizes: Array) -> Array:
    """From the middle of each ball to its nearest face, which for a box is more than its radius."""
    if field.extents is None:
        return sizes
    return sizes * (1 + field.extents.min(axis=1) / np.where(sizes > 0, field.radii, 1))


def cutter_of(field: Field, target: MeshData, cell: float | None) -> MeshData:
    """Only the part of it that is within the target's box."""
    if field.dim != 3:
        raise ValueError("cut takes a 3D field, and this one is 2D; give its centres a z")
    margin = 2 * (target.cell if cell is None else checks.positive("cell", cell))
    box, sizes = bounding_box(target.vertices) + [[-margin], [margin]], visible_sizes(field)
    if cell is not None or not sizes.any():
        return extract_mesh(field, cell, box)

    # A face is out by about the square of the cell over the radius.
    live, thicknesses = sizes > 0, _thicknesses(field, sizes)
    cell = np.sqrt(sizes * thicknesses)[live].min() / _CELLS_PER_RADIUS
    cell = min(cell, usual_cell(field, sizes * (sizes == sizes[live].min())), target.cell)
    fine = extract_mesh(field, affordable(field, cell, box, _BUDGET), box)
    if fine.cell > target.cell / 2 or not len(fine.faces):
        return fine
    # Longer edges than these would smear the rim's normals and colours across a wall.
    allowed = Limits(_SLACK * float(thicknesses[live].min()), 3 * target.cell)
    light = decimate(fine, 0, allowed)
    return light._replace(cell=fine.cell * math.sqrt(len(fine.faces) / len(light.faces)))
