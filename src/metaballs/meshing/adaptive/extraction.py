"""An octree's vertices and triangles. Leaves that are refused are split, and made again."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.memory import unsigned
from metaballs.meshing.adaptive.edges import Vertices, blank_vertices, vertices_of
from metaballs.meshing.adaptive.octree import Builder, Octree
from metaballs.meshing.adaptive.polygons import Filling, fill_leaves
from metaballs.meshing.adaptive.refusing import refused_leaves
from metaballs.meshing.adaptive.surfaces import Surface
from metaballs.meshing.adaptive.tables import Table
from metaballs.meshing.adaptive.welding import welded

_MOST_TURNS = 40
_PATIENCE = 12
"""After so many turns, refusals are taken to be creeping along an edge."""


@kernel
def _list_touching(rings: Array, leaves: Array, out: Array) -> int:
    count = 0
    for vertex in range(len(rings)):
        out[unsigned(count)], touches = vertex, False
        for place in range(4):
            touches |= leaves[unsigned(rings[unsigned(vertex), place])]
        count += touches
    return count


def _touching(vertices: Vertices, leaves: Array) -> Array:
    """The vertices of the leaves in a mask."""
    out = np.empty(len(vertices.rings), np.int64)
    return out[: _list_touching(vertices.rings, leaves, out)]


def _beyond(run: Vertices, first: int) -> list[Array]:
    """Those that touch a leaf from `first` on. Four flags at once are one word."""
    rows = np.flatnonzero((run.rings >= first).view(np.int32))
    return [column.take(rows, axis=0) for column in run]


def _in_line(tree: Octree, vertices: Vertices, refused: Array, reach: int) -> Array:
    """These leaves, and the crossed ones of their size within so many cells of them along an axis.

    Along a sharp edge that follows an axis all leaves are alike, and splitting one may get the next
    refused. A turn for each would never reach the end.
    """
    crossed = np.zeros(len(tree.children), bool)
    crossed[vertices.rings] = crossed[refused] = True
    leaves = np.flatnonzero(crossed)
    leaves = leaves[np.isin(tree.cells[leaves >> 3], tree.cells[refused >> 3])]
    leaves = leaves[tree.children[leaves] == 0]
    places = tree.corners[leaves >> 3] + (leaves[:, None] >> np.arange(3) & 1)
    sizes, chosen = tree.cells[leaves >> 3], np.zeros(len(leaves), bool)
    for n in leaves.searchsorted(refused):
        steps = abs(places - places[n])
        farthest = steps.max(axis=1)
        chosen |= (sizes == sizes[n]) & (farthest <= reach) & (steps.sum(axis=1) == farthest)
    return leaves[chosen].astype(refused.dtype)


class Extraction:
    """The mesh of an octree that has been grown, in turns."""

    def __init__(self, builder: Builder) -> None:
        self.builder, self.table = builder, Table(*blank_vertices(0))

    def split(self, leaves: Array) -> Array:
        """Return these leaves, and any that had to be split with them."""
        self.builder.split(leaves)
        return leaves

    def start(self, tree: Octree) -> Array:
        """Find the vertices, and return a mask of the leaves to fill."""
        self.table.extend(vertices_of(tree, np.flatnonzero(tree.spans[:, 2] < tree.spans[:, 3])))
        return np.ones(len(tree.children), bool)

    def renew(self, tree: Octree, refused: Array) -> Array:
        """Replace the vertices of the refused leaves, which have been split.

        The others keep their numbers. Return a mask of the leaves that have lost or gained any.
        """
        old, changed = Vertices(*self.table.columns), np.zeros(len(tree.children), bool)
        changed[refused], first = True, 8 * tree.children[refused].min()
        changed[old.rings[lost := _touching(old, changed)]] = True
        old.rings[lost] = 0
        bricks = changed.view(np.int64) != 0
        bricks[first >> 3 :] = True
        runs = vertices_of(tree, np.flatnonzero(bricks))
        self.table.extend([_beyond(run, first) for run in runs])
        changed[Vertices(*self.table.columns).rings[len(old.rings) :]] = True
        return changed

    def _fill(self, tree: Octree, wanted: Array, first: bool) -> list[tuple[Filling, Array]]:
        vertices, solid = Vertices(*self.table.columns), self.builder.solid
        among = np.arange(len(self.table)) if first else _touching(vertices, wanted)
        return fill_leaves(
            tree,
            vertices,
            among,
            wanted,
            lambda run: (run, refused_leaves(solid, tree, vertices, run)),
        )

    def surface(self) -> tuple[Surface, int, float]:
        """With specks and loose vertices still, how many of those are crossings, and its cell."""
        wanted = self.start(tree := self.builder.octree())
        latest, runs, turns = np.zeros(0, np.int8), list[Filling](), list[int]()
        for turn in range(_MOST_TURNS):
            latest = np.concatenate([latest, np.zeros(len(wanted) - len(latest), np.int8)])
            latest[wanted] = turn
            fresh, refusals = zip(*self._fill(tree, wanted, first=not turn), strict=True)
            runs, turns = [*fresh, *runs], [turn] * len(fresh) + turns
            if not len(refused := np.concatenate(refusals)):
                crossed = tree.spans[:, 2] < tree.spans[:, 3]
                finest = tree.cells[crossed].min(initial=min(tree.cells[0], tree.coarsest))
                crossings, solid = len(self.table), self.builder.solid
                return welded(self.table, runs, turns, latest, solid), crossings, float(finest)
            if turn >= _PATIENCE:
                reach = 2 << turn - _PATIENCE
                refused = _in_line(tree, Vertices(*self.table.columns), refused, reach)
            refused = self.split(refused)
            wanted = self.renew(tree := self.builder.octree(), refused)
        raise ValueError(
            "the surface is too tangled to mesh at this tolerance; give another, or a cell"
        )
