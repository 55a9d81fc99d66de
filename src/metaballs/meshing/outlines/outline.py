"""The closed loops round the inside of a 2D field."""

import io
from functools import cached_property
from typing import overload

from numpy.typing import ArrayLike

from metaballs import checks
from metaballs.arrays import Array, bounding_box
from metaballs.checks import Bounds
from metaballs.data.loops import Loops
from metaballs.field.field import Field, require_field
from metaballs.io.outlines.drawing import Drawing
from metaballs.io.outlines.formats import outline_format, save_outline
from metaballs.io.outlines.svg import write_svg
from metaballs.io.output import PathLike
from metaballs.meshing.outlines.coloring import loop_colors, wash_of
from metaballs.meshing.outlines.contours import Contours, contours
from metaballs.meshing.outlines.cutting import cut
from metaballs.meshing.outlines.outliner import Traced, extract_loops
from metaballs.meshing.outlines.pages import for_notebook, page_of
from metaballs.meshing.outlines.tracing import signed_areas
from metaballs.messages import counted

_STRIDE = 16
"""On a uniform grid, a loop's colour is taken at every so many points."""


class Outline:
    """Simple loops that do not touch. Outer ones have a positive area, and holes a negative one.

    Attributes:
        parents: (L,) the loop directly around each, which comes before it, or -1.
        cell: The distance between samples where they are finest.
        tolerance: The most that the loops stray from the true outline, or None on a uniform grid.
    """

    def __init__(self, field: Field, traced: Traced, box: Array) -> None:
        self._field, self._box = field, box
        self._loops, self.cell, self.tolerance, self._grain = traced
        self.parents = self._loops.parents

    def __repr__(self) -> str:
        loops, points = counted(len(self.parents), "loop"), len(self._loops.points)
        fine = f"tolerance {self.tolerance:.4g}" if self.tolerance else f"cell {self.cell:.4g}"
        return f"<Outline: {loops} of {points:,} points, {fine}>"

    @property
    def data(self) -> Loops:
        """The loops as plain arrays."""
        return self._loops

    @cached_property
    def loops(self) -> list[Array]:
        """(n, 2) float64 each, in world coordinates. The last point joins the first."""
        return self._loops.split()

    @property
    def pieces(self) -> list[list[Array]]:
        """For each connected piece, its outer loop and then its holes. An island is a piece."""
        return [[self.loops[loop] for loop in piece] for piece in self._loops.pieces()]

    @cached_property
    def _coloring(self) -> tuple[Array, Array] | None:
        if self._field.colors is None:
            return None
        return loop_colors(self._field, self._loops.thinned(1 if self.tolerance else _STRIDE))

    @property
    def colors(self) -> Array | None:
        """The mean along each loop, in the form of the field's colours. None where it has none."""
        return None if self._coloring is None else self._coloring[0]

    @property
    def areas(self) -> Array:
        """(L,) each loop's shoelace area."""
        return signed_areas(self._loops)

    @property
    def area(self) -> float:
        return float(self.areas.sum())

    @property
    def length(self) -> float:
        """Of all the loops together."""
        return float(self._loops.lengths().sum())

    @property
    def bounds(self) -> Array:
        """The corners (2, 2) of the page: the bounds that were given, or close round the loops."""
        return page_of(self._loops.points, self._box)

    def cut(
        self, other: Field | Outline, cell: float | None = None, *, tolerance: float | None = None
    ) -> Outline:
        """Less the inside of a 2D field or another outline, with sharp corners.

        Args:
            cell, tolerance: For the outline of a field.
        """
        if not isinstance(other, Field | Outline):
            raise TypeError(f"cut takes a Field or an Outline, not {checks.quoted(other)}")
        if isinstance(other, Outline) and (cell, tolerance) != (None, None):
            name = "tolerance" if cell is None else "cell"
            raise ValueError(f"{name} is for cutting with a field; leave it out with an outline")
        box = bounding_box(self._loops.points) + [[-self.cell], [self.cell]]
        if isinstance(other, Field):
            require_field("cut", other, 2)
            other = outline(other, cell, box, tolerance=tolerance)
        grain = min(self._grain, other._grain)
        if (loops := cut(self._loops, other._loops, box, grain)) is self._loops:
            return self
        tolerance = self.tolerance and other.tolerance and max(self.tolerance, other.tolerance)
        return Outline(self._field, Traced(loops, self.cell, tolerance, grain), self._box)

    def save(
        self, path: PathLike, unit: str = "mm", *, filled: bool | None = None, up: str = "-y"
    ) -> None:
        """Write SVG, DXF or GeoJSON, by the path's ending. The file is whole or not there.

        Args:
            unit: What a length of 1 is: "um", "mm", "cm", "m" or "in". Files are in millimetres.
            filled: False gives lines to cut along, innermost first. Left out, DXF has cut lines
                and the others are filled.
            up: The axis that points up in the field: "-y" as in a picture, or "y" as on a map.
                It points up in the file too.
        """
        washed = outline_format(path, unit, up).washes and filled is not False
        save_outline(self._drawing(washed), path, unit, up, filled)

    def _drawing(self, washed: bool) -> Drawing:
        page, wash = self.bounds, None
        if washed and self._coloring:
            wash = wash_of(self._field, self._loops, self._coloring[1], page)
        return Drawing(self._loops, self.colors, page, self._grain, filled=True, wash=wash)

    def _repr_svg_(self) -> str:
        write_svg(for_notebook(self._drawing(washed=True)), stream := io.BytesIO(), "px")
        return stream.getvalue().decode()


@overload
def outline(
    field: Field,
    cell: float | None = None,
    bounds: Bounds = None,
    *,
    tolerance: float | None = None,
) -> Outline: ...
@overload
def outline(
    field: Field,
    cell: float | None = None,
    bounds: Bounds = None,
    *,
    tolerance: float | None = None,
    levels: ArrayLike,
) -> Contours: ...
def outline(
    field: Field,
    cell: float | None = None,
    bounds: Bounds = None,
    *,
    tolerance: float | None = None,
    levels: ArrayLike | None = None,
) -> Outline | Contours:
    """The edge of a 2D field, as closed and simple loops that do not touch.

    Args:
        tolerance: The most that the loops may stray from the true outline. Left out, each part is
            held to a small share of its own thickness. Every piece, hole and corner is kept.
        cell: The distance between the samples of a uniform grid, in place of a tolerance.
        bounds: `(low_corner, high_corner)`, where any side may be `None`. Loops are closed along
            the sides that cut them.
        levels: Values of the field, or a count of them evenly spaced between 0 and twice the
            threshold. The result is then `Contours`, whose lines are open at the bounds.
    """
    require_field("outline", field, 2)
    box = checks.box(bounds, 2)
    if levels is not None:
        return contours(field, levels, cell, tolerance, box)
    return Outline(field, extract_loops(field, cell, tolerance, box), box)
