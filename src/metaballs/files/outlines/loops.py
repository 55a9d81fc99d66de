"""An outline as plain arrays, and what its writers have in common."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import orjson

from metaballs.arrays import Array
from metaballs.colors import color_codes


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


class Wash(NamedTuple):
    """The colours across a page, for the pieces that one colour will not do for."""

    pixels: Array
    """(H, W, 3) uint8 sRGB. The middles of the corner ones are at the page's corners."""
    mixed: Array
    """(L,): the loops of those pieces."""


class Drawing(NamedTuple):
    """Loops in a file's own axes, with the outer ones of positive area."""

    loops: Loops
    colors: Array | None
    """(L, 3) sRGB in 0..1."""
    page: Array
    """Corners (2, 2) round the loops."""
    cell: float
    """No two points are nearer than a 200th of this."""
    filled: bool
    wash: Wash | None = None

    def scaled(self, factor: float) -> Self:
        loops = self.loops._replace(points=self.loops.points * factor)
        return self._replace(loops=loops, page=self.page * factor, cell=self.cell * factor)

    def flipped(self) -> Self:
        """With y negated."""
        loops = self.loops.backwards()
        loops.points[:, 1] *= -1
        wash = self.wash and self.wash._replace(pixels=self.wash.pixels[::-1])
        return self._replace(loops=loops, page=np.sort(self.page * (1, -1), axis=0), wash=wash)

    def rounded(self, lengths: Array) -> Array:
        """Without the digits that say nothing. Enough are left to keep all points apart."""
        return lengths.round(math.ceil(math.log10(2000 / self.cell)))

    def texts(self, within: bytes, between: bytes, origin: Array | float = 0) -> Iterator[bytes]:
        """Each loop's numbers, with `within` after an x and `between` after a y but the last."""
        for loop in self.loops._replace(points=self.rounded(self.loops.points - origin)).split():
            text = orjson.dumps(loop, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2]
            yield text.replace(b"],[", between).replace(b",", within)

    def codes(self) -> list[int]:
        """Each loop's colour as 0xRRGGBB, or none at all."""
        return [] if self.colors is None else color_codes(self.colors).tolist()
