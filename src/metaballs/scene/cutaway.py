"""Sections of a molecule: a flat cut through its chains, which leaves its ligands whole."""

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.checks import Bounds
from metaballs.data.components import label_components
from metaballs.meshing.mesh import Mesh, mesh
from metaballs.rendering.layered.layer import Layer

_PALENESS = 0.5
"""How much of a cap's colour is white."""


def _wedge(point: Array, normal: Array, reach: float) -> Mesh:
    """A tetrahedron that stands on the plane, and holds all in front of it within `reach`."""
    across = np.linalg.svd(normal[None])[2][1]
    along = np.cross(normal, across)
    corners = np.array([(2, 0, 0), (-1, 2, 0), (-1, -2, 0), (0, 0, 2)]) @ [across, along, normal]
    return Mesh(point + 2 * reach * corners, [(0, 2, 1), (0, 1, 3), (1, 2, 3), (2, 0, 3)])


def _flat_colors(faces: Array, colors: Array) -> Array:
    """For each piece of the cut, a pale form of the mean colour round its rim."""
    pieces = label_components(faces, len(colors)).labels
    means = np.column_stack([np.bincount(pieces, each) for each in colors.T])
    means /= np.bincount(pieces)[:, None]
    return (means + _PALENESS * (1 - means))[pieces].astype(colors.dtype)


def cut_away(solid: Mesh, point: Array, normal: Array) -> Mesh:
    """For drawing only: the caps have vertices of their own, so that their colours end sharply."""
    if not len(solid.faces):
        return solid
    reach = np.linalg.norm(solid.vertices - point, axis=1).max()
    data = solid.cut(_wedge(point, normal, reach)).data
    is_cap = (abs((data.vertices - point) @ normal) < 1e-5 * reach)[data.faces].all(axis=1)
    if data.colors is None or not is_cap.any():
        return Mesh.unchecked(data)
    rim, caps = np.unique(data.faces[is_cap], return_inverse=True)
    count = len(data.vertices)
    faces = np.vstack([data.faces[~is_cap], count + caps]).astype(data.faces.dtype)
    data = data.part(np.append(np.arange(count), rim), faces)
    assert data.colors is not None
    data.colors[count:] = _flat_colors(caps.astype(faces.dtype), data.colors[count:])
    data.normals[count:] = normal
    return Mesh.unchecked(data)


def pieces_in(layer: Layer, bounds: Bounds) -> Layer:
    """With only the pieces that reach into a section, so that none is left floating."""
    solid = layer.subject if isinstance(layer.subject, Mesh) else mesh(layer.field)
    low, high = checks.box(bounds, 3)
    pieces = label_components(solid.faces, len(solid.vertices)).labels
    inside = ((solid.vertices >= low) & (solid.vertices <= high)).all(axis=1)
    if (stays := np.isin(pieces, pieces[inside])).all():
        return layer
    return layer.replace(subject=Mesh.unchecked(solid.data.keeping(stays)))
