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
from metaballs.meshing.adaptive.welding import welded
from metaballs.meshing.cleanup.geometry import row

_MOST_TURNS = 40
_STRAY = 0.7
"""In tolerances: how far a new vertex may be from the surface."""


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
def _list_strays(solid: Solid, tree: Octree, tolerances: Array, run: Filling, out: Array) -> int:
    """The leaves whose new vertices are off the surface, as tangents that meet over a bend are."""
    count = 0
    for n in range(len(run.keys)):
        brick, members = run.owners[n] >> 3, tree.members
        tolerance = float(tolerances[run.keys[n] >> 3])
        if not solid.balls.infinite_support:
            members = members[tree.list_starts[brick] : tree.list_starts[brick + 1]]
        around = Brick(members, row(run.points, n), tolerance, True)
        height = lane(height_at(solid, around, thrice(floats(0))), 0)
        out[count], run.lifts[n] = run.owners[n], height * tolerance
        count += abs(height) > _STRAY and tree.cells[brick] > PLAIN * tolerance
    return count


def _refused(solid: Solid, tree: Octree, vertices: Vertices, runs: list[Filling]) -> Array:
    def work(n: int, _: int) -> Array:
        strays = np.empty_like(runs[n].owners)
        return strays[: _list_strays(solid, tree, vertices.tolerances, runs[n], strays)]

    return np.unique(
        np.concatenate([*parallel_for(work, len(runs), 1), *(r.refused for r in runs)])
    )


def extract(builder: Builder) -> tuple[Surface, float]:
    """The surface in an octree that has been grown, and its finest cell."""
    tree, table = builder.octree(), Table()
    table.extend(vertices_of(tree, np.arange(len(tree.cells))))
    latest = np.zeros(len(tree.children), np.int8)
    runs, turns = list[Filling](), list[int]()
    for turn in range(_MOST_TURNS):
        vertices, wanted = Vertices(*table.columns), latest == turn
        among = _touching(vertices, wanted) if turn else np.arange(len(table))
        fresh = fill_leaves(tree, vertices, among, wanted)
        runs, turns = fresh + runs, [turn] * len(fresh) + turns
        refused = _refused(builder.solid, tree, vertices, fresh)
        if not len(refused):
            finest = tree.cells[np.diff(tree.starts) > 0].min(initial=tree.cells[0])
            return welded(table, runs, turns, latest, builder.solid), float(finest)
        builder.split(refused)
        first, tree = len(tree.cells), builder.octree()
        changed = _renew(tree, table, refused, first)
        latest = np.pad(latest, (0, len(tree.children) - len(latest)))
        latest[changed] = turn + 1
    raise ValueError(
        "the surface is too tangled to mesh at this tolerance; give another, or a cell"
    )
