"""Sharp creases between spheres, which marching cubes cuts short by 4% of a protein's area.

Of each edge that spans a crease, the nearer end moves onto it. Moves that make faces cross are
undone.
"""

import math

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.data.meshes import MeshData
from metaballs.formulas.vectors import dot, madd, minus
from metaballs.meshing.cleanup.geometry import one_rings_of
from metaballs.meshing.cleanup.intersections import morton_ordered, untangle
from metaballs.sources.solvent.arcs import nearest_on, vector_in

_SHARE = 0.97
"""Of the way to a crease, so that vertices which go to one place stay apart."""


@kernel
def _aim(arcs: Array, rims: Array, vertices: Array, targets: Array, distances: Array) -> None:
    for vertex in range(len(vertices)):
        if rims[vertex] >= 0:
            point = vector_in(vertices[vertex], 0)
            move = minus(nearest_on(arcs[rims[vertex]], point), point)
            targets[vertex, 0], targets[vertex, 1], targets[vertex, 2] = madd(point, move, _SHARE)
            distances[vertex] = math.sqrt(dot(move, move))


@kernel
def _choose(faces: Array, owners: Array, distances: Array, chosen: Array) -> None:
    for face in range(len(faces)):
        for corner in range(3):
            a, b = faces[face, corner], faces[face, (corner + 1) % 3]
            chosen[a] |= owners[a] != owners[b] and distances[a] <= distances[b]


def sharpen(
    mesh: MeshData, arcs: Array, owners: Array, rims: Array, reach: float, box: Array
) -> None:
    """In place. Each vertex has a nearest atom in `owners`, and a nearest arc in `rims`."""
    vertices, count = mesh.vertices, len(mesh.vertices)
    targets, distances, chosen = vertices.copy(), np.full(count, np.inf), np.zeros(count, bool)
    _aim(arcs, rims, vertices, targets, distances)
    _choose(mesh.faces, owners, distances, chosen)
    chosen &= distances < reach
    if np.isfinite(box).any():
        for points in (vertices, targets):
            chosen &= ((points > box[0]) & (points < box[1])).all(axis=1)
    if chosen.any():
        np.copyto(targets, vertices, where=~chosen[:, None])
        rings = one_rings_of(mesh.faces, count)
        untangle(vertices, targets, morton_ordered(vertices, mesh.faces), rings)
        vertices[:] = targets
