"""Opaque layers of one style as one solid. It is faster to trace, and a GPU can draw it."""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from metaballs.colors import DEFAULT_COLOR, opaque_colors
from metaballs.data.meshes import MeshData, side_by_side
from metaballs.rendering.bounding_spheres import Spheres
from metaballs.rendering.raytrace.prepared import Prepared, PreparedField, PreparedMesh


def _colored(mesh: MeshData) -> MeshData:
    colors = opaque_colors([DEFAULT_COLOR]) if mesh.colors is None else mesh.colors
    return mesh._replace(
        colors=np.broadcast_to(colors, mesh.vertices.shape), attributes={}, rims=None
    )


def _likeness(solid: Prepared) -> tuple[Any, ...]:
    """What must be the same for solids to look together as they do apart."""
    if isinstance(solid, PreparedMesh):
        return solid.box.tolist(), solid.crease
    assert isinstance(solid, PreparedField)
    return solid.box.tolist(), solid.field.falloff, solid.field.threshold


def fused(solids: Sequence[Prepared], spheres: Spheres) -> Prepared | None:
    """The union of fields, or all the triangles of meshes. None if they are unlike."""
    if any(_likeness(solid) != _likeness(solids[0]) for solid in solids):
        return None
    if meshes := [solid for solid in solids if isinstance(solid, PreparedMesh)]:
        if np.isfinite(solids[0].box).any():  # A cap would have holes where two overlap.
            return None
        together = side_by_side([_colored(solid.mesh) for solid in meshes])
        return PreparedMesh(together, meshes[0].crease, solids[0].box, spheres)
    fields = [s.field.replace(attributes=None) for s in solids if isinstance(s, PreparedField)]
    return PreparedField(reduce(operator.or_, fields), solids[0].box, spheres)
