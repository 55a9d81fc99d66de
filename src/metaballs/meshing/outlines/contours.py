"""Contour lines of a 2D field at several levels, as a plotter draws them."""

import io
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks, limits
from metaballs.arrays import Array
from metaballs.data.loops import Loops
from metaballs.field.field import Field
from metaballs.io.outlines.drawing import Drawing, Strokes
from metaballs.io.outlines.formats import outline_format, save_outline
from metaballs.io.outlines.svg import write_svg
from metaballs.io.output import PathLike
from metaballs.meshing.outlines.outliner import Traced, extract_loops
from metaballs.meshing.outlines.pages import for_notebook, page_of
from metaballs.messages import counted
from metaballs.progress import listening, report


class Contours:
    """Lines that are closed, or else open where they leave the bounds.

    Attributes:
        levels: The field's value on each set of lines, rising.
        cell: The distance between samples where they are finest.
        tolerance: The most that the lines stray from the true ones, or None on a uniform grid.
    """

    def __init__(self, levels: Array, traced: Sequence[Traced], box: Array) -> None:
        self.levels, self._box = levels, box
        self._lines = [_opened(each.loops, box, each.grain) for each in traced]
        drawn = [each for each in traced if len(each.loops.parents)] or traced
        self.cell, self._grain = min(t.cell for t in drawn), min(t.grain for t in drawn)
        self.tolerance = max(each.tolerance or 0 for each in drawn) or None

    def __repr__(self) -> str:
        lines = counted(sum(map(len, self._lines)), "line")
        return f"<Contours: {lines} at {counted(len(self.levels), 'level')}>"

    @cached_property
    def lines(self) -> list[list[Array]]:
        """For each level, its (n, 2) float64 lines. A closed one ends with its first point."""
        return [
            [np.vstack([line, line[:1]]) if closed else line for line, closed in level]
            for level in self._lines
        ]

    @property
    def bounds(self) -> Array:
        """The corners (2, 2) of the page: the bounds that were given, or close round the lines."""
        return self._drawing().page

    def save(
        self, path: PathLike, unit: str = "mm", *, stroke: float | None = None, up: str = "-y"
    ) -> None:
        """Write SVG, DXF or GeoJSON, by the path's ending, with a layer for each level.

        Args:
            unit: What a length of 1 is: "um", "mm", "cm", "m" or "in". Files are in millimetres.
            stroke: The width of an SVG's lines in millimetres. Left out, it is a 600th of the page.
            up: The axis that points up in the field: "-y" as in a picture, or "y" as on a map.
        """
        outline_format(path, unit, up)
        width = None if stroke is None else checks.positive("stroke", stroke)
        save_outline(self._drawing(width), path, unit, up, filled=False)

    def _drawing(self, width: float | None = None) -> Drawing:
        lines = [line for level in self._lines for line, _ in level]
        closed = np.array([closed for level in self._lines for _, closed in level], bool)
        points, starts = np.vstack([np.empty((0, 2)), *lines]), np.cumsum([0, *map(len, lines)])
        strokes = Strokes(self.levels.repeat([*map(len, self._lines)]), closed, width)
        loops, page = Loops(points, starts, np.full(len(lines), -1)), page_of(points, self._box)
        return Drawing(loops, None, page, self._grain, filled=False, strokes=strokes)

    def _repr_svg_(self) -> str:
        write_svg(for_notebook(self._drawing()), stream := io.BytesIO(), "px")
        return stream.getvalue().decode()


def _opened(loops: Loops, box: Array, grain: float) -> list[tuple[Array, bool]]:
    """Less the segments that run along the bounds. With each line, whether it is still closed."""
    sides, lines = loops.sides(box), []
    onward = sides[loops.followers()]
    # A uniform grid cuts each corner of the page by a hair.
    along = (sides & onward != 0) | ((sides * onward != 0) & (loops.lengths() < grain / 50))
    for start, stop in pairwise(loops.starts.tolist()):
        points, gaps = loops.points[start:stop], np.flatnonzero(along[start:stop]) + 1
        if not len(gaps):
            lines.append((points, True))
            continue
        runs = np.split(np.roll(points, -gaps[0], axis=0), gaps[1:] - gaps[0])
        lines += [(run, False) for run in runs if len(run) > 1]
    return lines


def _checked(levels: ArrayLike, threshold: float) -> Array:
    if isinstance(levels, int | np.integer) and not isinstance(levels, bool):
        if levels < 1:
            raise ValueError(f"levels is a count from 1 up or a list of values, not {levels}")
        limits.LEVELS.check("the outline", int(levels))
        return 2 * threshold * np.arange(1, levels + 1) / (levels + 1)
    values = checks.numbers("levels", levels)
    if values.ndim > 1 or not values.size:
        raise ValueError(f"levels is a count or a list of values, not {checks.quoted(levels)}")
    if not values.all():
        raise ValueError("a level of 0 is all that no ball reaches, and no line; use one near 0")
    limits.LEVELS.check("the outline", values.size)
    return np.unique(values)


def contours(
    field: Field, levels: ArrayLike, cell: float | None, tolerance: float | None, box: Array
) -> Contours:
    values, traced = _checked(levels, field.threshold), []
    for done, level in enumerate(values.tolist()):
        report("Finding the contours", done, len(values))
        own = (field if level > 0 else -field).replace(threshold=abs(level))
        with listening(None):
            traced.append(extract_loops(own, cell, tolerance, box))
    return Contours(values, traced, box)
