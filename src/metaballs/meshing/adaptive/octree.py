"""The octree, grown a level at a time on all cores. Neighbouring leaves may be of any sizes."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.simd import lowest_bit
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.meshing.adaptive.bricks import ALL_CELLS, CORNERS, Solid
from metaballs.meshing.adaptive.crossings import ROOM
from metaballs.meshing.adaptive.splitting import RECORD, Batch, Findings, Lists, examine
from metaballs.meshing.adaptive.tables import Table
from metaballs.meshing.adaptive.tolerances import Lattice, Tolerances

_MANY_BRICKS, _MANY_MEMBERS = 200_000, 30_000_000
"""Fewer than these surely fit in memory."""
_SAMPLE = 4096
"""The bricks of each level that a forecast looks at."""


class Octree(NamedTuple):
    """Cell c of brick b has the number `8b + c`. Brick 0 is the root."""

    lattice: tuple[float, float, float]
    corners: Array
    cells: Array
    """As in `Batch`."""
    parents: Array
    """The cell that each brick divides."""
    children: Array
    """The brick that divides each cell, or 0 for a leaf."""
    spans: Array
    """(B, 4): where each brick's list of balls starts and stops, and where its records do."""
    members: Array
    records: Array
    coarsest: float
    """The cell of the draft that it patches, or else infinite."""


@inline
def depth_of(tree: Octree, cell: float) -> int:
    return lowest_bit(np.int64(tree.cells[0] / cell))


class _Level(NamedTuple):
    corners: Array
    cells: Array
    parents: Array
    counts: Array
    lists: Lists
    records: list[Array]


@kernel
def _list_splits(splits: Array, out: Array) -> int:
    count = 0
    for brick in range(len(splits)):
        for cell in range(8):
            out[count] = 8 * brick + cell
            count += splits[brick] >> CORNERS[cell] & 1
    return count


@kernel
def _divide(corners: Array, cells: Array, spans: Array, chosen: Array, out: Batch) -> None:
    for n in range(len(chosen)):
        brick, cell = chosen[n] >> 3, chosen[n] & 7
        for axis in range(3):
            out.corners[n, axis] = 2 * (corners[brick, axis] + (cell >> axis & 1))
        out.cells[n], out.lanes[n] = cells[brick] / 2, CORNERS[cell]
        out.spans[n, 0], out.spans[n, 1] = spans[brick, 0], spans[brick, 1]


def _spans(counts: Array, listed: int = 0, recorded: int = 0) -> Array:
    """As in `Octree`, from the counts in `Findings`."""
    spans = np.empty((len(counts), 4), np.int64)
    for column, first in enumerate((listed, recorded)):
        stops = counts[:, column].cumsum() + first
        spans[:, 2 * column], spans[:, 2 * column + 1] = stops - counts[:, column], stops
    return spans


def _batch(count: int) -> Batch:
    rows = np.zeros((count, 3), np.int64), np.zeros(count), np.zeros((count, 2), np.int64)
    return Batch(*rows, np.zeros(count, np.int64))


def _joined(lists: list[Lists]) -> Lists:
    return Lists(*map(np.concatenate, zip(*lists, strict=True)))


class Builder:
    def __init__(self, solid: Solid, tolerances: Tolerances, box: Array, lattice: Lattice) -> None:
        """`box` holds the surface."""
        self.solid, self.tolerances, (self._origin, cell) = solid, tolerances, lattice
        self._root, count = _batch(1), len(tolerances.each)
        span = float(np.ptp(box, axis=0).max())
        self._root.cells[0] = size = cell * 2.0 ** math.ceil(math.log2(1.01 * span / cell))
        self._root.corners[0] = (box[0] - span / 256 - self._origin) // size
        self._root.spans[0, 1] = count
        self._all = Lists(np.arange(count, dtype=np.int32), np.full(count, ALL_CELLS, np.int16))
        self._coarsest, links = math.inf, np.empty((0, 8), np.int32)
        self.bricks = Table(
            *(a[:0] for a in self._root[:2]), self._root.lanes[:0], links, _spans(links)
        )
        self.lists = Table(*(a[:0] for a in self._all))
        self._records = Table(np.empty((0, RECORD), np.float32))

    def sow(self, cell: float) -> None:
        """In place of `grow`: only the root, below which `planting` finds a draft's cells."""
        counts, records = np.array([[len(self._all.members), 0]]), self._records.columns
        self._add([_Level(*self._root[:2], np.array([-1]), counts, self._all, records)])
        self._coarsest = cell

    def grow(self, require_room: Callable[[], None]) -> None:
        """From the root. `require_room` is called if the octree turns out to be large."""
        large, levels = False, []
        for level, chosen in self._descend(self._root, self._all, np.array([-1]), 0):
            levels.append(level)
            if not large and (
                len(chosen) > _MANY_BRICKS or level.counts[chosen >> 3, 0].sum() > _MANY_MEMBERS
            ):
                large = True
                require_room()
        self._add(levels)

    def forecast(self) -> tuple[float, float]:
        """About how many triangles it would give, and how long its lists would be in all."""
        totals, factor = np.zeros(2), 1.0
        for level, chosen in self._descend(self._root, self._all, np.array([-1]), 0, _SAMPLE):
            totals += factor * level.counts.sum(axis=0)
            factor *= max(len(chosen) / _SAMPLE, 1)
        return 1.1 * totals[1], totals[0]

    def split(self, leaves: Array) -> None:
        """These too, and their cells as far as they need."""
        tree, lists, batch = self.octree(), Lists(*self.lists.columns), _batch(len(leaves))
        _divide(tree.corners, tree.cells, tree.spans, leaves, batch)
        self._add([level for level, _ in self._descend(batch, lists, leaves, len(tree.cells))])

    def octree(self, spare: bool = False) -> Octree:
        """With `spare`, it has the rows that are not yet used too."""
        *nodes, children, spans = self.bricks.all_rows if spare else self.bricks.columns
        lists = self._all if self.solid.balls.infinite_support else Lists(*self.lists.columns)
        found = spans, lists.members, *self._records.columns
        return Octree._make([self._origin, *nodes, children.reshape(-1), *found, self._coarsest])

    def _add(self, levels: list[_Level]) -> None:
        first, columns = len(self.bricks), zip(*(level[:4] for level in levels), strict=True)
        *nodes, parents, counts = map(np.concatenate, columns)
        spans = _spans(counts, len(self.lists), len(self._records))
        self.bricks.extend([[*nodes, parents, np.zeros((len(spans), 8), np.int32), spans]])
        self.lists.extend([level.lists for level in levels])
        self._records.extend([[part] for level in levels for part in level.records])
        rooted = int(not first)
        self.octree().children[parents[rooted:]] = np.arange(first + rooted, len(self.bricks))

    def _descend(
        self, batch: Batch, lists: Lists, parents: Array, first: int, most: float = math.inf
    ) -> Iterator[tuple[_Level, Array]]:
        """Each level, whose bricks are numbered from `first` on, and which of its cells to split.

        It goes on into a random sample of them, if they are more than `most`.
        """
        while len(parents):
            splits, counts, lists, records = self._examine(batch, lists)
            chosen = np.empty(8 * len(splits) + 1, np.int64)
            chosen = chosen[: _list_splits(splits, chosen)]
            yield _Level(batch.corners, batch.cells, parents, counts, lists, records), chosen
            if len(chosen) > most:
                chosen = np.random.default_rng(0).choice(chosen, int(most), replace=False)
            above, batch, parents = batch, _batch(len(chosen)), chosen + 8 * first
            _divide(above.corners, above.cells, _spans(counts), chosen, batch)
            first += len(splits)

    def _examine(self, batch: Batch, lists: Lists) -> tuple[Array, Array, Lists, list[Array]]:
        count, lengths = len(batch.cells), batch.spans[:, 1] - batch.spans[:, 0]
        splits, counts = np.empty(count, np.int64), np.empty((count, 2), np.int32)
        fewest = count * 2048 // (int(lengths.sum()) + 8 * count)
        if self.solid.balls.infinite_support:  # Every brick lists every ball.
            lists, lengths = self._all, np.zeros(count, np.int64)
            fewest = 2048 // (len(lists.members) + 8)

        def work(start: int, stop: int) -> tuple[Lists, Array]:
            room, part = lengths[start:stop].sum() + 1, Batch(*(a[start:stop] for a in batch))
            own = Lists(np.empty(room, np.int32), np.empty(room, np.int16))
            records = np.empty(((stop - start) * ROOM, RECORD), np.float32)
            out = Findings(splits[start:stop], counts[start:stop], own, records)
            listed, recorded = examine(self.solid, self.tolerances, self._origin, part, lists, out)
            return Lists(*(a[:listed].copy() for a in own)), records[:recorded].copy()

        runs = parallel_for(
            work, count, min(grain_size(count, fewest), 2048), "Finding the surface"
        )
        return splits, counts, _joined([own for own, _ in runs]), [records for _, records in runs]
