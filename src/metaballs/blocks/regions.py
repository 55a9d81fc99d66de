"""The nodes of the sparse grid: boxes of whole blocks, each with the balls that reach it."""

import math
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.interpolants import Far
from metaballs.compute.jit import inline, inline_view


class Regions(NamedTuple):
    corners: Array
    """(R, 3) int64: each region's first block."""
    size: tuple[int, int, int]
    """In blocks. Every region but a root is a square or a cube. A 2D one has no depth."""
    spans: Array
    """(R, 2) int64: where each region's list starts and stops in `members`."""
    members: Array
    """int32: the numbers of balls, rising within each list."""
    far: Far | None = None
    """The sum of the balls that are not listed, where they have any effect."""

    @property
    def counts(self) -> Array:
        return self.spans[:, 1] - self.spans[:, 0]

    def select(self, chosen: Array | slice) -> Self:
        rows = np.arange(len(self.spans))[chosen]  # `take` is ten times as fast as a mask on rows.
        corners, spans = self.corners.take(rows, axis=0), self.spans.take(rows, axis=0)
        far = self.far and self.far._replace(spans=self.far.spans.take(rows, axis=0))
        return self._replace(corners=corners, spans=spans, far=far)

    def listing(self, counts: Array, members: list[Array]) -> Self:
        """With new lists of these lengths, which follow one another through `members`."""
        return self._replace(spans=spans_of(counts), members=np.concatenate(members))


def spans_of(counts: Array) -> Array:
    """(R, 2): where runs of these lengths start and stop, one after another."""
    spans = np.empty((len(counts), 2), np.int64)
    np.subtract(counts.cumsum(out=spans[:, 1]), counts, out=spans[:, 0])
    return spans


def root(corner: tuple[int, ...], size: tuple[int, ...], count: int) -> Regions:
    """One region that lists all of `count` balls."""
    x, y, z = map(int, size)
    spans = np.array([[0, count]], np.int64)
    return Regions(np.array([corner], np.int64), (x, y, z), spans, np.arange(count, dtype=np.int32))


@inline_view
def members_of(regions: Regions, region: int) -> Array:
    return regions.members[regions.spans[region, 0] : regions.spans[region, 1]]


@inline
def corner_of(regions: Regions, region: int) -> tuple[int, int, int]:
    return regions.corners[region, 0], regions.corners[region, 1], regions.corners[region, 2]


@lru_cache(maxsize=8)
def _steps(fan_z: int, fan_y: int, fan_x: int, size: int) -> Array:
    """From a region's corner to each child's."""
    return np.ascontiguousarray(np.indices((fan_z, fan_y, fan_x)).reshape(3, -1)[::-1].T * size)


def fan_of(parents: Regions, size: int) -> list[int]:
    return [-(-side // size) or 1 for side in parents.size[::-1]]


def child_corners(parents: Regions, size: int, chosen: Array | None = None) -> Array:
    """Of the children that `split` gives, or of those with these numbers."""
    steps = _steps(*fan_of(parents, size), size)
    if chosen is not None:
        parent, nth = np.divmod(chosen, len(steps))
        return parents.corners.take(parent, axis=0) + steps.take(nth, axis=0)
    if len(parents.corners) == 1 and not parents.corners.any():  # As a picture's tiles are.
        return steps.copy()
    return (np.tile(parents.corners, len(steps)) + steps.ravel()).reshape(-1, 3)


def child_size(parents: Regions, size: int) -> tuple[int, int, int]:
    return size, size, size if parents.size[2] else 0


def split(parents: Regions, size: int) -> Regions:
    """All the children, `size` blocks a side, by parent, z, y and x. Each has its parent's list."""
    spans = parents.spans.repeat(math.prod(fan_of(parents, size)), axis=0)
    return Regions(child_corners(parents, size), child_size(parents, size), spans, parents.members)


def next_size(regions: Regions, count: int, wanted: float) -> int:
    """The size for the next division of regions that list `count` balls in all.

    It is `wanted` blocks, rounded up to a power of two, where that keeps the table of children
    in proportion to the balls. It is always less than the regions' own size.
    """
    room = min(max(8 * count, 4096), 2**18) / len(regions.spans)
    size = 1 << max((max(regions.size) - 1).bit_length() - 1, 0)
    while size > 1 and size / 2 >= wanted:
        if math.prod(fan_of(regions, size // 2)) > room:
            break
        size //= 2
    return size
