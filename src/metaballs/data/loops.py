"""The loops of an outline as plain arrays."""

from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from metaballs.arrays import Array


class Loops(NamedTuple):
    """Closed loops, end to end. None repeats its first point."""

    points: Array
    """(V, 2) float64."""
    starts: Array
    """(L + 1,): where each loop starts, and last the count of points."""
    parents: Array
    """(L,): the loop directly around each, which comes before it, or -1."""

    def split(self) -> list[Array]:
        return [self.points[start:stop] for start, stop in pairwise(self.starts.tolist())]

    def followers(self) -> Array:
        """(V,): the number of the next point round each loop."""
        followers = np.arange(1, len(self.points) + 1)
        followers[self.starts[1:] - 1] = self.starts[:-1]
        return followers

    def lengths(self) -> Array:
        """(V,): from each point to the next."""
        return np.hypot(*(self.points.take(self.followers(), axis=0) - self.points).T)

    def sides(self, box: Array) -> Array:
        """(V,): a bit for each side of a box that each point lies on."""
        (x, y), ((left, top), (right, bottom)) = self.points.T, box
        return (x == left) | (y == top) << 1 | (x == right) << 2 | (y == bottom) << 3

    def pieces(self) -> list[list[int]]:
        """For each connected piece of the inside, its outer loop and then its holes."""
        pieces: dict[int, list[int]] = {}
        for loop, parent in enumerate(self.parents.tolist()):
            if parent in pieces:
                pieces[parent].append(loop)
            else:
                pieces[loop] = [loop]
        return list(pieces.values())

    def thinned(self, stride: int) -> Self:
        """With every so many of each loop's points."""
        counts = -(-np.diff(self.starts) // stride)
        starts = np.append(0, counts.cumsum())
        kept = np.arange(starts[-1]) * stride + (self.starts - starts * stride)[:-1].repeat(counts)
        return self._replace(points=self.points[kept], starts=starts)

    def backwards(self) -> Self:
        ends = (self.starts[:-1] + self.starts[1:] - 1).repeat(np.diff(self.starts))
        return self._replace(points=self.points.take(ends - np.arange(len(ends)), axis=0))
