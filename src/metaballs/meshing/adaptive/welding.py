"""The leaves' triangles and vertices, from all turns, as one mesh."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.memory import unsigned
from metaballs.compute.threads import parallel_for
from metaballs.meshing.adaptive.bricks import Solid
from metaballs.meshing.adaptive.edges import Vertices
from metaballs.meshing.adaptive.polygons import Filling
from metaballs.meshing.adaptive.surfaces import Surface
from metaballs.meshing.cleanup.shells import label_components, measures

_FEW = 24
"""Crossings. The cells are so small beside any ball that it has more."""
_ON_CAP = 0.02
"""In tolerances: a vertex this near to a bound is there but for rounding."""


@kernel
def _keep_latest(run: Filling, turn: int, latest: Array, numbers: Array, used: Array) -> int:
    """In place, keep the faces that no later turn has made again, and number their new vertices."""
    count = 0
    for face in range(len(run.faces)):
        if latest[unsigned(run.leaves[face])] == turn:
            for corner in range(3):
                vertex = run.faces[face, corner]
                vertex = vertex if vertex >= 0 else numbers[~vertex]
                run.faces[count, corner], used[unsigned(vertex)] = vertex, True
            count += 1
    return count


@kernel
def _take(old: Surface, used: Array, solid: Solid, on_edges: bool, out: Surface) -> int:
    """The vertices that are used. Those of a cap are put exactly on it."""
    count = 0
    for vertex in range(len(used)):
        if used[vertex]:
            out.tolerances[count], out.lifts[count] = old.tolerances[vertex], old.lifts[vertex]
            margin = _ON_CAP * old.tolerances[vertex]
            for axis in range(3):
                x, normal = old.vertices[vertex, axis], old.normals[vertex, axis]
                # An edge may also cross the other side of a wedge, however near the cap.
                if x < solid.low[axis] + margin * (not on_edges or normal < -0.999):
                    x = solid.low[axis]
                elif x > solid.high[axis] - margin * (not on_edges or normal > 0.999):
                    x = solid.high[axis]
                out.vertices[count, axis], out.normals[count, axis] = x, normal
            count += 1
    return count


@kernel
def _close_up(surface: Surface, stays: Array, numbers: Array) -> tuple[int, int]:
    """In place, keep the shells whose vertices are marked. Return how many vertices and faces."""
    vertices, normals, lifts, tolerances, faces = surface
    count = kept = 0
    for vertex in range(len(stays)):
        numbers[vertex], lifts[count], tolerances[count] = count, lifts[vertex], tolerances[vertex]
        for axis in range(3):
            vertices[count, axis], normals[count, axis] = (
                vertices[vertex, axis],
                normals[vertex, axis],
            )
        count += stays[vertex]
    for face in range(len(faces)):
        wanted = stays[unsigned(faces[face, 0])]
        for corner in range(3):
            faces[kept, corner] = numbers[unsigned(faces[face, corner])]
        kept += wanted
    return count, kept


def _without_specks(surface: Surface, crossings: int) -> Surface:
    """Drop the shells that the sampling has made up. The first vertices are the edges' crossings.

    An edge that grazes a bulge may have a shell with no sample in it, and so under six crossings.
    A few samples on the seam between faces that touch have one far thinner than the tolerance.
    """
    labels, firsts = shells = label_components(surface.faces, len(surface.vertices))
    counts = np.bincount(labels[:crossings], minlength=len(firsts))
    if (counts >= _FEW).all():
        return surface
    few = surface.faces.compress((counts < _FEW)[labels][surface.faces[:, 0]], axis=0)
    volumes, areas = measures(surface.vertices, few, shells)
    thick = abs(volumes) > areas * surface.tolerances[firsts] / 8
    stays = ((counts >= _FEW) | (counts >= 6) & thick)[labels]
    vertices, faces = _close_up(surface, stays, np.empty(len(stays), np.int32))
    return Surface._make([*(column[:vertices] for column in surface[:-1]), surface.faces[:faces]])


def _faces(
    runs: list[Filling], turns: list[int], latest: Array, numbers: Array, used: Array
) -> Array:
    """Among the vertices that turn out to be `used`. `numbers` has those of the runs' new ones."""
    own = np.split(numbers, np.cumsum([len(run.keys) for run in runs]))
    counts = parallel_for(
        lambda n, _: _keep_latest(runs[n], turns[n], latest, own[n], used), len(runs), 1
    )
    final, starts = used.cumsum(dtype=np.int32) - 1, np.cumsum([0, *counts])
    faces = np.empty((starts[-1], 3), np.int32)

    def renumber(n: int, _: int) -> None:
        final.take(runs[n].faces[: counts[n]], out=faces[starts[n] : starts[n + 1]], mode="clip")

    parallel_for(renumber, len(runs), 1)
    return faces


def welded(
    old: Vertices, runs: list[Filling], turns: list[int], latest: Array, solid: Solid
) -> Surface:
    """`runs` go from the last turn to the first, so a new vertex's first copy is the right one.

    `latest` has the last turn in which each leaf was filled.
    """
    keys, *made = map(np.concatenate, zip(*(run[2:6] for run in runs), strict=True))
    keys, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    used = np.zeros(len(old.points) + len(keys), bool)
    faces = _faces(runs, turns, latest, numbers + len(old.points), used)
    crossings = Surface(*old[:4], faces)
    others = Surface._make([*(column[firsts] for column in made), old.tolerances[keys >> 3], faces])
    columns = [
        np.empty_like(column, shape=(np.count_nonzero(used), *column.shape[1:]))
        for column in old[:4]
    ]
    whole = Surface._make([*columns, faces])
    taken = _take(crossings, used[: len(old.points)], solid, True, whole)
    rest = Surface._make([*(column[taken:] for column in columns), faces])
    _take(others, used[len(old.points) :], solid, False, rest)
    return _without_specks(whole, taken)
