"""An octree's vertices and triangles. Leaves that are refused are split, and made again."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.memory import unsigned
from metaballs.compute.simd import floats, lane
from metaballs.compute.threads import parallel_for
from metaballs.formulas.vectors import thrice
from metaballs.meshing.adaptive.bricks import Brick, Solid, height_at
from metaballs.meshing.adaptive.edges import Vertices, vertices_of
from metaballs.meshing.adaptive.octree import Builder, Octree
from metaballs.meshing.adaptive.polygons import Filling, fill_leaves
from metaballs.meshing.adaptive.splitting import PLAIN
from metaballs.meshing.adaptive.surfaces import Surface
from metaballs.meshing.adaptive.tables import Table
from metaballs.meshing.cleanup.geometry import row
from metaballs.meshing.cleanup.shells import label_components, measures

_MOST_TURNS = 40
_FEW = 24
"""Crossings. The cells are so small beside any ball that it has more."""
_STRAY = 0.7
"""In tolerances: how far a new vertex may be from the surface."""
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


def _without_specks(surface: Surface, crossings: int) -> Surface:
    """Drop the shells that the sampling has made up. The first vertices are the edges' crossings.

    An edge that grazes a bulge may have a shell with no sample in it, and so under six crossings.
    A few samples on the seam between faces that touch have one far thinner than the tolerance.
    """
    labels, firsts = shells = label_components(surface.faces, len(surface.vertices))
    counts = np.bincount(labels[:crossings], minlength=len(firsts))
    if (counts >= _FEW).all():
        return surface
    volumes, areas = measures(surface.vertices, surface.faces, shells)
    real = (counts >= _FEW) | (counts >= 6) & (
        abs(volumes) > areas * surface.tolerances[firsts] / 8
    )
    stays = real[labels]
    faces = surface.faces.compress(stays[surface.faces[:, 0]], axis=0)
    return surface.part(np.flatnonzero(stays), (stays.cumsum(dtype=np.int32) - 1).take(faces))


def _welded(old: Vertices, runs: list[tuple[int, Filling]], latest: Array, solid: Solid) -> Surface:
    """`runs` go from the last turn to the first, so a new vertex's first copy is the right one."""
    keys, points, normals, lifts = (
        np.concatenate([run[n] for _, run in runs]) for n in (2, 3, 4, 5)
    )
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
        lifts[firsts],
        old.tolerances[keys // 8],
    )
    taken = _take(
        Surface(*old[:4], faces), used[: len(old.points)], solid, Surface(*columns, faces)
    )
    rest = Surface._make([*(column[taken:] for column in columns), faces])
    _take(Surface(*made, faces), used[len(old.points) :], solid, rest)
    return _without_specks(Surface(*columns, faces), taken)


@kernel
def _list_strays(solid: Solid, tree: Octree, tolerances: Array, run: Filling, out: Array) -> int:
    """The leaves whose new vertices are off the surface, as tangents that meet over a bend are."""
    count = 0
    for n in range(len(run.keys)):
        brick, tolerance, members = (
            run.owners[n] >> 3,
            float(tolerances[run.keys[n] >> 3]),
            tree.members,
        )
        if not solid.balls.infinite_support:
            members = members[tree.list_starts[brick] : tree.list_starts[brick + 1]]
        around = Brick(members, row(run.points, n), tolerance, True)
        height = lane(height_at(solid, around, thrice(floats(0))), 0)
        out[count], run.lifts[n] = run.owners[n], height * tolerance
        count += abs(height) > _STRAY and tree.cells[brick] > PLAIN * tolerance
    return count


def _refused(solid: Solid, tree: Octree, vertices: Vertices, run: Filling) -> Array:
    strays = np.empty_like(run.owners)
    count = _list_strays(solid, tree, vertices.tolerances, run, strays)
    return np.union1d(run.refused, strays[:count])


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
        if not len(
            refused := np.concatenate(
                [_refused(builder.solid, tree, vertices, run) for run in fresh]
            )
        ):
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
