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
