"""Decimation by half-edge collapse, the cheapest edge first.

Each round prices every vertex on all cores, and then makes as many collapses as do not touch each
other or make triangles cross. The vertices that remain keep their normals, colours and attributes,
and `fitting` then gives them their best places.
"""

import math
from functools import reduce

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.memory import unsigned, vector_of
from metaballs.compute.threads import parallel_for
from metaballs.data.meshes import MeshData
from metaballs.meshing.cleanup.collapses import (
    TERMS,
    Collapses,
    Work,
    absorb,
    find_collapses,
    start_quadrics,
)
from metaballs.meshing.cleanup.fitting import fitted
from metaballs.meshing.cleanup.geometry import (
    RUN,
    OneRings,
    faces_touching,
    find_caps,
    one_ring,
    one_rings_of,
)
from metaballs.meshing.cleanup.intersections import crossing_faces, morton_ordered
from metaballs.meshing.cleanup.periodic import anchors, seams_of
from metaballs.progress import report

_SHARE = 0.4
"""The share of the possible collapses, from the cheapest on, that one round considers."""
_FEW = 0.015
"""With no count to reach, it stops once only this share of the vertices could still collapse."""


@kernel
def _choose(
    rings: OneRings, targets: Array, order: Array, most: int, touched: Array, homes: Array
) -> None:
    """Collapses that share no triangle, in this order. `homes` gets what each vertex becomes."""
    for vertex in order:
        if most and not touched[vertex] and not touched[targets[vertex]]:
            homes[vertex], touched[vertex], most = targets[vertex], True, most - 1
            for neighbor in one_ring(rings, vertex)[:, 0]:
                touched[neighbor] = True


@kernel
def _collapse_faces(faces: Array, homes: Array, out: Array, causes: Array) -> int:
    """Return how many are left. `causes` gets the vertex that each has lost, or -1."""
    count = 0
    for face in range(len(faces)):
        i, j, k = vector_of(faces, face)
        a, b, c = homes[unsigned(i)], homes[unsigned(j)], homes[unsigned(k)]
        out[count, 0], out[count, 1], out[count, 2] = a, b, c
        causes[count] = i if a != i else j if b != j else k if c != k else -1
        count += a != b and b != c and c != a
    return count


def _uncrossed(faces: Array, work: Work, costs: Array, homes: Array) -> Array:
    """The faces after the collapses. Those that make faces cross are taken out of `homes`."""
    out, causes = np.empty_like(faces), np.empty(len(faces), np.int32)
    undone = None
    while True:
        count = _collapse_faces(faces, homes, out, causes)
        trial, cause = out[:count], causes[:count]
        changed = cause >= 0 if undone is None else faces_touching(trial, undone)
        crossing = crossing_faces(work.vertices, trial, one_rings_of(trial, len(homes)), changed)
        if not len(guilty := cause[crossing & (cause >= 0)]):
            return trial
        undone = np.zeros(len(homes), bool)
        undone[guilty], homes[guilty], work.refused[guilty] = True, guilty, costs[guilty]


def _round(faces: Array, work: Work, most: int, most_error: float) -> tuple[Array, Array, int]:
    """The new faces, the vertex that each vertex becomes, and how many could have collapsed."""
    count, rings = len(work.vertices), one_rings_of(faces, len(work.vertices))
    collapses = Collapses(np.empty(count, np.int32), np.empty(count), np.empty(count))
    parallel_for(
        lambda start, stop: find_collapses(start, stop, rings, work, most_error, collapses),
        count,
        RUN // 8,
    )
    possible = int(np.count_nonzero(collapses.targets >= 0))
    order = collapses.costs.argsort()[: math.ceil(_SHARE * possible)]
    homes = np.arange(count, dtype=np.int32)
    _choose(rings, collapses.targets, order, most, np.zeros(count, bool), homes)
    faces = _uncrossed(faces, work, collapses.costs, homes)
    absorb(rings, work, collapses.errors, homes)
    return faces, homes, possible


def _start(mesh: MeshData, sides: Array) -> Work:
    count = len(mesh.vertices)
    colors, rings = np.zeros((count, 3), np.float32), one_rings_of(mesh.faces, count)
    colors[:] = 0 if mesh.colors is None else mesh.colors
    totals = np.zeros((count, TERMS)), np.zeros(count), np.full(count, -np.inf)
    work = Work(mesh.vertices, mesh.normals, colors, *totals, np.zeros(count, bool), sides)
    if mesh.period:
        seams = seams_of(mesh, mesh.period)
        work.sides[:] = seams.sides | seams.rims.view(np.uint8) << 6
        work.refused[anchors(mesh, mesh.period, seams)] = np.inf
    parallel_for(lambda start, stop: start_quadrics(start, stop, rings, work), count, RUN)
    return work


def decimate(mesh: MeshData, triangles: int, most_error: float) -> MeshData:
    """With at most so many triangles, if the error and the topology allow."""
    if (excess := len(mesh.faces) - triangles) <= 0:
        return mesh
    sides, box = find_caps(mesh.vertices, mesh.faces)
    work, faces = _start(mesh, sides), morton_ordered(mesh.vertices, mesh.faces)
    kept, history = np.arange(len(mesh.vertices)), []
    while len(faces) > triangles:
        report("Decimating", excess - len(faces) + triangles, excess)
        faces, homes, possible = _round(faces, work, (len(faces) - triangles + 1) // 2, most_error)
        stays = homes == np.arange(len(homes))
        history.append(numbers := (stays.cumsum(dtype=np.int32) - 1)[homes])
        faces, kept = numbers.take(faces), kept[stays]
        work = Work(*(array.compress(stays, axis=0) for array in work))
        if possible <= (0 if triangles else _FEW * len(kept)):
            break
    light, homes = mesh.part(kept, faces), reduce(np.take, reversed(history))
    farthest = np.where(work.sides * bool(mesh.period), 0, most_error - work.errors)
    return light._replace(vertices=fitted(light, mesh, homes, farthest, box))
