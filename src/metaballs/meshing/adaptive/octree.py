"""The octree, grown a level at a time on all cores. Neighbouring leaves may be of any sizes."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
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
    starts: Array
    """Where each brick's records start, and last their count."""
    records: Array
    list_starts: Array
    members: Array
    """The balls that reach each brick."""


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
def _divide(corners: Array, cells: Array, starts: Array, chosen: Array, out: Batch) -> None:
    for n in range(len(chosen)):
        brick, cell = chosen[n] >> 3, chosen[n] & 7
        for axis in range(3):
            out.corners[n, axis] = 2 * (corners[brick, axis] + (cell >> axis & 1))
        out.cells[n], out.lanes[n] = cells[brick] / 2, CORNERS[cell]
        out.spans[n, 0], out.spans[n, 1] = starts[brick], starts[brick + 1]


def _starts(counts: Array) -> Array:
    return np.concatenate([[0], counts.cumsum()])


def _batch(count: int) -> Batch:
    rows = np.zeros((count, 3), np.int64), np.zeros(count), np.zeros((count, 2), np.int64)
    return Batch(*rows, np.zeros(count, np.int64))


def _joined(lists: list[Lists]) -> Lists:
    return Lists(*map(np.concatenate, zip(*lists, strict=True)))


class Builder:
    def __init__(self, solid: Solid, tolerances: Tolerances, box: Array, lattice: Lattice) -> None:
        """`box` holds the surface."""
        self.solid, self.tolerances, (self._origin, cell) = solid, tolerances, lattice
        self._bricks, self._lists, self._records = Table(), Table(), Table()
        self._root, count = _batch(1), len(tolerances.each)
        span = float(np.ptp(box, axis=0).max())
        self._root.cells[0] = size = cell * 2.0 ** math.ceil(math.log2(1.01 * span / cell))
        self._root.corners[0] = (box[0] - span / 256 - self._origin) // size
        self._root.spans[0, 1] = count
        self._all = Lists(np.arange(count, dtype=np.int32), np.full(count, ALL_CELLS, np.int16))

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
        (corners, cells, _, counts), lists = self._bricks.columns, Lists(*self._lists.columns)
        _divide(corners, cells, _starts(counts[:, 0]), leaves, batch := _batch(len(leaves)))
        self._add([level for level, _ in self._descend(batch, lists, leaves, len(cells))])

    def octree(self) -> Octree:
        (corners, cells, parents, counts), (records,) = self._bricks.columns, self._records.columns
        children = np.zeros(8 * len(cells), np.int32)
        children[parents[1:]] = np.arange(1, len(cells))
        lists = self._all if self.solid.balls.infinite_support else Lists(*self._lists.columns)
        found = _starts(counts[:, 1]), records, _starts(counts[:, 0]), lists.members
        return Octree(self._origin, corners, cells, parents, children, *found)

    def _add(self, levels: list[_Level]) -> None:
        self._bricks.extend([level[:4] for level in levels])
        self._lists.extend([level.lists for level in levels])
        self._records.extend([[part] for level in levels for part in level.records])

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
            _divide(above.corners, above.cells, _starts(counts[:, 0]), chosen, batch)
            first += len(splits)

    def _examine(self, batch: Batch, lists: Lists) -> tuple[Array, Array, Lists, list[Array]]:
        count, lengths = len(batch.cells), batch.spans[:, 1] - batch.spans[:, 0]
        splits, counts = np.empty(count, np.int64), np.empty((count, 2), np.int32)
        if self.solid.balls.infinite_support:  # Every brick lists every ball.
            lists, lengths = self._all, np.zeros(count, np.int64)

        def work(start: int, stop: int) -> tuple[Lists, Array]:
            room, part = lengths[start:stop].sum() + 1, Batch(*(a[start:stop] for a in batch))
            own = Lists(np.empty(room, np.int32), np.empty(room, np.int16))
            records = np.empty(((stop - start) * ROOM, RECORD), np.float32)
            out = Findings(splits[start:stop], counts[start:stop], own, records)
            listed, recorded = examine(self.solid, self.tolerances, self._origin, part, lists, out)
            return Lists(*(a[:listed].copy() for a in own)), records[:recorded].copy()

        fewest = count * 1024 // (len(lists.members) + 8 * count)
        runs = parallel_for(
            work, count, min(grain_size(count, fewest), 2048), "Finding the surface"
        )
        return splits, counts, _joined([own for own, _ in runs]), [records for _, records in runs]
