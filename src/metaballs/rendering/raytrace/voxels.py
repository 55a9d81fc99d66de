"""A closed mesh's occupancy grid, from where columns of samples cross its triangles."""

import math

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.memory import vector_of
from metaballs.data.meshes import MeshData
from metaballs.formulas.distances import segment_winding
from metaballs.formulas.triangles import interpolated, seen, weights_seen
from metaballs.formulas.vectors import minus
from metaballs.rendering.bounding_spheres import NO_SPHERES, Spheres, joined
from metaballs.rendering.raytrace.occupancy import Lattice, OccupancyGrid

_COLUMNS = 2
"""Along each side of a cell."""


@kernel
def _note_crossings(points: Array, faces: Array, steps: Array) -> None:
    """Add each crossing's change in the winding number, shared between the two cells that it is in.

    Points are in columns across and in cells up. A column that misses the grid is passed over.
    """
    wide, deep, tall = steps.shape[0] * _COLUMNS, steps.shape[1] * _COLUMNS, steps.shape[2] - 2
    for face in range(len(faces)):
        a, b, c = (
            vector_of(points, faces[face, 0]),
            vector_of(points, faces[face, 1]),
            vector_of(points, faces[face, 2]),
        )
        left, right = math.ceil(min(a[0], b[0], c[0])), math.floor(max(a[0], b[0], c[0]))
        near, far = math.ceil(min(a[1], b[1], c[1])), math.floor(max(a[1], b[1], c[1]))
        for x in range(max(left, 0), min(right + 1, wide)):
            for y in range(max(near, 0), min(far + 1, deep)):
                u, v, w = minus((x, y, 0), a), minus((x, y, 0), b), minus((x, y, 0), c)
                turns = segment_winding(u, v) + segment_winding(v, w) + segment_winding(w, u)
                if turns:
                    products = seen((a, b, c), ((1, 0, 0), (0, 1, 0)), (x, y))
                    z = min(max(interpolated((a, b, c), weights_seen(products))[2], 0.0), tall)
                    steps[x // _COLUMNS, y // _COLUMNS, int(z)] -= turns * (1 - z % 1)
                    steps[x // _COLUMNS, y // _COLUMNS, int(z) + 1] -= turns * (z % 1)


def voxels_of(mesh: MeshData, grid: Lattice) -> OccupancyGrid:
    (origin, _), counts, cell = grid
    points = (mesh.vertices - (origin - cell / 2)) * (np.array([_COLUMNS, _COLUMNS, 1]) / cell)
    steps = np.zeros((*counts[:2], counts[2] + 2), np.float32)
    _note_crossings(points - (0.5, 0.5, 0), np.ascontiguousarray(mesh.faces), steps)
    density = (steps.cumsum(axis=2)[..., :-2] / _COLUMNS**2).clip(0, 1)
    return OccupancyGrid(density, origin, cell)


def outskirts(mesh: MeshData, occupancy: OccupancyGrid | None, bounds: Array) -> Spheres:
    """Spheres that reach as far as the mesh in each direction: a vertex in each cell, and caps."""
    if occupancy is None:
        return NO_SPHERES
    points, shape = mesh.vertices, occupancy.density.shape
    if bounded := np.isfinite(bounds).any():
        points = points[((points >= bounds[0]) & (points <= bounds[1])).all(axis=1)]
    owners = np.full(shape, -1, np.int32)
    owners[occupancy.cells_of(points)] = np.arange(len(points))
    points = points[owners[owners >= 0]]
    each = [points, occupancy.ends().clip(*bounds)] if bounded else [points]
    return joined(Spheres(some, np.zeros(len(some))) for some in each).hull()
