"""An outline as its writers take it: in a file's own axes, with its colours and its page."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import orjson

from metaballs.arrays import Array
from metaballs.colors import color_codes
from metaballs.data.loops import Loops


class Wash(NamedTuple):
    """The colours across a page, for the pieces that one colour will not do for."""

    pixels: Array
    """(H, W, 3 or 4) uint8 sRGB. The middles of the corner ones are at the page's corners."""
    mixed: Array
    """(L,): the loops of those pieces."""


class Strokes(NamedTuple):
    """What makes a drawing's loops into contour lines for a pen."""

    levels: Array
    """(L,), rising."""
    closed: Array
    """(L,): whether each line's last point joins its first."""
    width: float | None
    """In the file's unit, if it was given."""

    def layers(self) -> Iterator[tuple[str, range]]:
        """Each level's name and lines. A plotter picks a layer by its first number."""
        levels, starts, counts = np.unique(self.levels, return_index=True, return_counts=True)
        for number, (level, start, count) in enumerate(zip(levels, starts, counts, strict=True), 1):
            yield f"{number} level {level:g}", range(start, start + count)


class Drawing(NamedTuple):
    """Loops in a file's own axes, with the outer ones of positive area."""

    loops: Loops
    colors: Array | None
    """(L, 3) sRGB in 0..1, or (L, 4) with alpha."""
    page: Array
    """Corners (2, 2) round the loops."""
    cell: float
    """No two points are nearer than a 200th of this."""
    filled: bool
    wash: Wash | None = None
    strokes: Strokes | None = None

    @property
    def closed(self) -> Array:
        return self.strokes.closed if self.strokes else np.ones(len(self.loops.parents), bool)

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
