"""The leaves' triangles and vertices, from all turns, as one mesh."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.memory import unsigned
from metaballs.compute.threads import parallel_for
from metaballs.data.components import label_components
from metaballs.meshing.adaptive.bricks import Solid
from metaballs.meshing.adaptive.polygons import Filling
from metaballs.meshing.adaptive.surfaces import Surface
from metaballs.meshing.adaptive.tables import Table
from metaballs.meshing.cleanup.geometry import faces_touching
from metaballs.meshing.cleanup.shells import measures

_FEW = 24
"""Crossings. The cells are so small beside any ball that it has more."""
_ON_CAP = 0.02
"""In tolerances: a vertex this near to a bound is there but for rounding."""


@kernel
def _keep_latest(run: Filling, turn: int, latest: Array, numbers: Array) -> int:
    """In place, keep the faces that no later turn has made again, and number their new vertices."""
    count = 0
    for face in range(len(run.faces)):
        for corner in range(3):
            vertex = run.faces[face, corner]
            run.faces[unsigned(count), corner] = vertex if vertex >= 0 else numbers[~vertex]
        count += latest[unsigned(run.leaves[face])] == turn
    return count


@kernel
def _snap_to_caps(surface: Surface, solid: Solid, crossings: int) -> None:
    for vertex in range(len(surface.vertices)):
        margin, inner = _ON_CAP * surface.tolerances[vertex], vertex >= crossings
        for axis in range(3):
            x, normal = surface.vertices[vertex, axis], surface.normals[vertex, axis]
            # An edge may also cross the other side of a wedge, however near the cap.
            if x < solid.low[axis] + margin * (inner or normal < -0.999):
                surface.vertices[vertex, axis] = solid.low[axis]
            elif x > solid.high[axis] - margin * (inner or normal > 0.999):
                surface.vertices[vertex, axis] = solid.high[axis]


@kernel
def _close_up(surface: Surface, stays: Array, numbers: Array) -> tuple[int, int]:
    """In place, keep the shells whose vertices are marked. Return how many vertices and faces."""
    vertices, normals, lifts, tolerances, faces = surface
    count = kept = 0
    for vertex in range(len(stays)):
        at, count = unsigned(count), count + stays[vertex]
        numbers[vertex], lifts[at], tolerances[at] = at, lifts[vertex], tolerances[vertex]
        for axis in range(3):
            vertices[at, axis], normals[at, axis] = vertices[vertex, axis], normals[vertex, axis]
    for face in range(len(faces)):
        at, kept = unsigned(kept), kept + stays[unsigned(faces[face, 0])]
        for corner in range(3):
            faces[at, corner] = numbers[unsigned(faces[face, corner])]
    return count, kept


def real_vertices(surface: Surface, crossings: int, anchors: Array | None = None) -> Array:
    """A mask without loose vertices, and without the shells that the sampling has made up.

    An edge that grazes a bulge may have a shell with no sample in it, and so under six crossings.
    A few samples on the seam between faces that touch have one far thinner than the tolerance.
    Any `anchors` mark the vertices by which a patch joins a draft.
    """
    labels, firsts = shells = label_components(surface.faces, len(surface.vertices))
    counts = np.bincount(labels[:crossings], minlength=len(firsts))
    if anchors is not None:
        joined = labels[anchors]
        counts[joined] = np.where(counts[joined] > 1, _FEW, 0)
    real, doubtful = counts >= _FEW, (counts >= 6) & (counts < _FEW)
    if doubtful.any():
        few = surface.faces[faces_touching(surface.faces, doubtful[labels])]
        volumes, areas = measures(surface.vertices, few, shells)
        real |= abs(volumes) > areas * surface.tolerances[firsts] / 8
    return real[labels]


def closed_up(surface: Surface, stays: Array) -> Surface:
    vertices, faces = _close_up(surface, stays, np.empty(len(stays), np.int32))
    return Surface._make([*(column[:vertices] for column in surface[:-1]), surface.faces[:faces]])


def welded(
    table: Table, runs: list[Filling], turns: list[int], latest: Array, solid: Solid
) -> Surface:
    """The mesh takes over the table's columns, which have the `Vertices` of the edges' crossings.

    `runs` go from the last turn to the first, so a new vertex's first copy is the right one.
    `latest` has the last turn in which each leaf was filled.
    """
    keys, *made = map(np.concatenate, zip(*(run[2:6] for run in runs), strict=True))
    keys, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    crossings, (_, _, _, tolerances, rings, ways) = len(table), table.columns
    nearby = (column[keys >> 3] for column in (tolerances, rings, ways))
    table.extend([[*(column[firsts] for column in made), *nearby]])
    own = np.split(numbers + crossings, np.cumsum([len(run.keys) for run in runs]))
    counts = parallel_for(
        lambda n, _: _keep_latest(runs[n], turns[n], latest, own[n]), len(runs), 1
    )
    faces = np.concatenate([run.faces[:count] for run, count in zip(runs, counts, strict=True)])
    surface = Surface._make([*table.columns[:4], faces])
    if np.isfinite([solid.low, solid.high]).any():
        _snap_to_caps(surface, solid, crossings)
    return surface
