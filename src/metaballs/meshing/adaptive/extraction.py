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
from metaballs.meshing.adaptive.tables import Table

_MOST_TURNS = 40
_ON_CAP = 0.02
"""In tolerances: a vertex this near to a bound is there but for rounding."""


@kernel
def _list_touching(rings: Array, leaves: Array, out: Array) -> int:
    count = 0
    for vertex in range(len(rings)):
        out[count], touches = vertex, False
        for place in range(4):
            touches |= leaves[unsigned(rings[vertex, place])]
        count += touches
    return count


def _touching(vertices: Vertices, leaves: Array) -> Array:
    """The vertices of the leaves in a mask."""
    out = np.empty(len(vertices.rings), np.int64)
    return out[: _list_touching(vertices.rings, leaves, out)]


def _renew(tree: Octree, table: Table, refused: Array, first: int) -> Array:
    """Replace the vertices of the refused leaves, which are now the bricks from `first` on.

    The others keep their numbers. Return the leaves that have lost or gained any.
    """
    old, chosen = Vertices(*table.columns), np.zeros(len(tree.children), bool)
    chosen[refused] = True
    around = old.rings[lost := _touching(old, chosen)]
    old.rings[lost] = 0
    runs = vertices_of(tree, np.union1d(around >> 3, np.arange(first, len(tree.cells))))
    table.extend([[a[run.rings.max(axis=1) >= 8 * first] for a in run] for run in runs])
    return np.union1d(around, Vertices(*table.columns).rings[len(old.rings) :])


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
    columns = (
        np.empty((count, 3)),
        np.empty((count, 3), np.float32),
        *np.empty((2, count), np.float32),
    )
    made = (
        points[firsts],
        normals[firsts],
        np.zeros(len(keys), np.float32),
        old.tolerances[keys // 8],
    )
    taken = _take(
        Surface(*old[:4], faces), used[: len(old.points)], solid, Surface(*columns, faces)
    )
    rest = Surface._make([*(column[taken:] for column in columns), faces])
    _take(Surface(*made, faces), used[len(old.points) :], solid, rest)
    return Surface(*columns, faces)


def extract(builder: Builder) -> tuple[Surface, float]:
    """The surface in an octree that has been grown, and its finest cell."""
    tree, table = builder.octree(), Table()
    table.extend(vertices_of(tree, np.arange(len(tree.cells))))
    latest = np.zeros(len(tree.children), np.int8)
    runs: list[tuple[int, Filling]] = []
    for turn in range(_MOST_TURNS):
        vertices, wanted = Vertices(*table.columns), latest == turn
        fresh = fill_leaves(tree, vertices, _touching(vertices, wanted), wanted)
        runs[:0] = [(turn, run) for run in fresh]
        if not len(refused := np.concatenate([run.refused for run in fresh])):
            finest = tree.cells[np.diff(tree.starts) > 0].min(initial=tree.cells[0])
            return _welded(vertices, runs, latest, builder.solid), float(finest)
        builder.split(refused)
        first, tree = len(tree.cells), builder.octree()
        changed = _renew(tree, table, refused, first)
        latest = np.pad(latest, (0, len(tree.children) - len(latest)))
        latest[changed] = turn + 1
    raise ValueError(
        "the surface is too tangled to mesh at this tolerance; give another, or a cell"
    )
