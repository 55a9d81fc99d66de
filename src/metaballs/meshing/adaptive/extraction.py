"""An octree's vertices and triangles. Leaves that are refused are split, and made again."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.memory import unsigned
from metaballs.compute.threads import parallel_for
from metaballs.meshing.adaptive.bricks import Solid
from metaballs.meshing.adaptive.edges import Vertices, vertices_of
from metaballs.meshing.adaptive.octree import Builder, Octree
from metaballs.meshing.adaptive.polygons import Filling, fill_leaves
from metaballs.meshing.adaptive.surfaces import Surface

_MOST_TURNS = 40
_ON_CAP = 0.02
"""In tolerances: a vertex this near to a bound is there but for rounding."""


@kernel
def _mark(rings: Array, chosen: Array, out: Array) -> None:
    for vertex in range(len(rings)):
        a, b, c, d = rings[vertex]
        out[vertex] = (
            chosen[unsigned(a)] | chosen[unsigned(b)] | chosen[unsigned(c)] | chosen[unsigned(d)]
        )


def _renewed(tree: Octree, old: Vertices, refused: Array, first: int) -> tuple[Vertices, Array]:
    """The vertices once the refused leaves have been split into the bricks from `first` on, and the
    leaves that have lost or gained any. The others keep their numbers."""
    chosen, lost = np.zeros(len(tree.children), bool), np.empty(len(old.rings), bool)
    chosen[refused] = True
    _mark(old.rings, chosen, lost)
    around = old.rings[lost := np.flatnonzero(lost)]
    new = vertices_of(tree, np.union1d(around >> 3, np.arange(first, len(tree.cells))))
    gained = new.rings.max(axis=1, initial=0) >= 8 * first
    old.rings[lost] = 0
    both = (np.concatenate([a, b[gained]]) for a, b in zip(old, new, strict=True))
    return Vertices(*both), np.union1d(around, new.rings[gained])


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
def _take(old: Surface, used: Array, solid: Solid, out: Surface) -> int:
    """The vertices that are used. Those of a cap are put exactly on it."""
    count = 0
    for vertex in range(len(used)):
        if used[vertex]:
            out.tolerances[count] = tolerance = old.tolerances[vertex]
            out.lifts[count] = old.lifts[vertex]
            for axis in range(3):
                x, low, high = old.vertices[vertex, axis], solid.low[axis], solid.high[axis]
                x = (
                    low
                    if x < low + _ON_CAP * tolerance
                    else high
                    if x > high - _ON_CAP * tolerance
                    else x
                )
                out.vertices[count, axis], out.normals[count, axis] = x, old.normals[vertex, axis]
            count += 1
    return count


def _welded(old: Vertices, runs: list[tuple[int, Filling]], latest: Array, solid: Solid) -> Surface:
    """`runs` go from the last turn to the first, so a new vertex's first copy is the right one."""
    keys, points, normals = (np.concatenate([run[n] for _, run in runs]) for n in (2, 3, 4))
    keys, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    numbers = np.split(numbers + len(old.points), np.cumsum([len(run.keys) for _, run in runs]))
    used = np.zeros(len(old.points) + len(keys), bool)
    counts = parallel_for(
        lambda n, _: _keep_latest(runs[n][1], runs[n][0], latest, numbers[n], used), len(runs), 1
    )
    final, starts = used.cumsum(dtype=np.int32) - 1, np.cumsum([0, *counts])
    faces, count = np.empty((starts[-1], 3), np.int32), np.count_nonzero(used)
    parallel_for(
        lambda n, _: final.take(
            runs[n][1].faces[: counts[n]], None, faces[starts[n] : starts[n + 1]], "clip"
        ),
        len(runs),
        1,
    )
    columns = np.empty((count, 3)), np.empty((count, 3), np.float32), *np.empty((2, count), np.float32)
    made = points[firsts], normals[firsts], np.zeros(len(keys), np.float32), old.tolerances[keys // 8]
    taken = _take(Surface(*old[:4], faces), used[: len(old.points)], solid, Surface(*columns, faces))
    rest = Surface._make([*(column[taken:] for column in columns), faces])
    _take(Surface(*made, faces), used[len(old.points) :], solid, rest)
    return Surface(*columns, faces)


def extract(builder: Builder) -> tuple[Surface, float]:
    """The surface in an octree that has been grown, and its finest cell."""
    tree = builder.octree()
    vertices, latest = (
        vertices_of(tree, np.arange(len(tree.cells))),
        np.zeros(len(tree.children), np.int8),
    )
    runs: list[tuple[int, Filling]] = []
    for turn in range(_MOST_TURNS):
        fresh = fill_leaves(tree, vertices, latest == turn)
        runs[:0] = [(turn, run) for run in fresh]
        if not len(refused := np.concatenate([run.refused for run in fresh])):
            finest = tree.cells[np.diff(tree.starts) > 0].min(initial=tree.cells[0])
            return _welded(vertices, runs, latest, builder.solid), float(finest)
        builder.split(refused)
        first, tree = len(tree.cells), builder.octree()
        vertices, changed = _renewed(tree, vertices, refused, first)
        latest = np.pad(latest, (0, len(tree.children) - len(latest)))
        latest[changed] = turn + 1
    raise ValueError(
        "the surface is too tangled to mesh at this tolerance; give another, or a cell"
    )
