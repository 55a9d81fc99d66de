"""One solid from the meshes of a scan's separate objects.

One that lies within a larger is a cavity. Those that touch are joined or cut, exactly.
"""

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.data.meshes import MeshData, side_by_side
from metaballs.field.sdf import fitted

_BREACH = 0.1
"""How far a cavity may stand out of the solid, as a share of how deep it goes."""


def _with(solid: MeshData, others: list[MeshData]) -> MeshData:
    """The others are clear of each other."""
    shape, center, extents = fitted(solid.vertices, solid.faces, solid.cell)
    unit, clear = extents.max(), []
    touching: dict[int, list[MeshData]] = {1: [], -1: []}
    for mesh in others:
        distances = shape((mesh.vertices - center) / unit)[0] * unit
        sign = 1 if distances.max() > -_BREACH * distances.min() else -1
        if (sign * distances).min() <= mesh.cell:
            touching[sign].append(mesh)
        elif sign > 0:
            clear.append(mesh)
        else:
            clear.append(mesh._replace(faces=mesh.faces[:, ::-1], normals=-mesh.normals))
    for sign, meshes in touching.items():
        if meshes:
            from metaballs.meshing.booleans import combined

            solid = combined(solid, side_by_side(meshes), sign)
    return side_by_side([solid, *clear])


def _ranks(meeting: Array) -> Array:
    """A number for each mesh that is more than that of any earlier one that it meets."""
    ranks = np.zeros(len(meeting), int)
    for row, meets in enumerate(meeting):
        ranks[row] = 1 + ranks[:row][meets[:row]].max(initial=-1)
    return ranks


def assembled(meshes: list[MeshData]) -> MeshData:
    from scipy.sparse.csgraph import connected_components

    meshes = sorted(meshes, key=lambda mesh: -np.ptp(bounding_box(mesh.vertices), axis=0).sum())
    lows, highs = np.stack([bounding_box(mesh.vertices) for mesh in meshes], axis=1)
    meeting = ((lows[:, None] <= highs) & (highs[:, None] >= lows)).all(axis=2)
    (count, groups), ranks, solids = connected_components(meeting), _ranks(meeting), []
    for group in range(count):
        own = groups == group
        first, *later = (
            [meshes[row] for row in np.flatnonzero(own & (ranks == rank))]
            for rank in range(1 + ranks[own].max())
        )
        solid = side_by_side(first)
        for others in later:
            solid = _with(solid, others)
        solids.append(solid)
    return side_by_side(solids)
