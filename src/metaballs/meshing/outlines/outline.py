"""The closed loops round the inside of a 2D field."""

import io
from functools import cached_property

import numpy as np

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
from metaballs.meshing.outlines.cutting import cut
from metaballs.meshing.outlines.outliner import extract_loops
from metaballs.meshing.outlines.tracing import signed_areas
from metaballs.messages import counted

_MARGIN = 0.02
"""Between the loops and a side of the page that no bound gives, as a share of their size."""
_SHOWN = 480
"""The longer side in a notebook, in pixels."""
_MOST_SHOWN = 250_000
"""Points."""


class Outline:
    """Simple loops that do not touch. Outer ones have a positive area, and holes a negative one.

    Attributes:
        parents: (L,) the loop directly around each, which comes before it, or -1.
        cell: The distance between samples on the main grid.
    """

    def __init__(self, field: Field, loops: Loops, cell: float, finest: float, box: Array) -> None:
        self._field, self._loops, self._finest, self._box = field, loops, finest, box
        self.parents, self.cell = loops.parents, cell

    def __repr__(self) -> str:
        loops, points = counted(len(self.parents), "loop"), len(self._loops.points)
        return f"<Outline: {loops} of {points:,} points, cell {self.cell:.4g}>"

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
        return None if self._field.colors is None else loop_colors(self._field, self._loops)

    @property
    def colors(self) -> Array | None:
        """(L, 3) sRGB in 0..1: the mean along each loop. None where the field has no colours."""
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
        points, starts, _ = self._loops
        steps = np.diff(points, axis=0, append=points[:1])
        steps[starts[1:] - 1] = points[starts[:-1]] - points[starts[1:] - 1]
        return float(np.hypot(*steps.T).sum())

    @property
    def bounds(self) -> Array:
        """The corners (2, 2) of the page: the bounds that were given, or close round the loops."""
        low, high = bounding_box(self._loops.points)
        margin = _MARGIN * (high - low).max() or 1.0
        given = np.isfinite(self._box)
        low, high = np.where(given, self._box, [low - margin, high + margin])
        # Where there are no loops, a side that was given may lie anywhere.
        return np.where(given | (low < high), [low, high], [high - margin, low + margin])

    def cut(self, other: "Field | Outline", cell: float | None = None) -> "Outline":
        """Less the inside of a 2D field or another outline, with sharp corners.

        It needs the extra `cut`.

        Args:
            cell: For the outline of a field.
        """
        if not isinstance(other, Field | Outline):
            raise TypeError(f"cut takes a Field or an Outline, not {checks.quoted(other)}")
        if isinstance(other, Outline) and cell is not None:
            raise ValueError("cell is for cutting with a field; leave it out with an outline")
        box = bounding_box(self._loops.points) + [[-self.cell], [self.cell]]
        if isinstance(other, Field):
            require_field("cut", other, 2)
            other = outline(other, cell, box)
        finest = min(self._finest, other._finest)
        loops = cut(self._loops, other._loops, box[0], finest)
        return (
            self
            if loops is self._loops
            else Outline(self._field, loops, self.cell, finest, self._box)
        )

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
            wash = wash_of(self._field, self._loops, self._coloring[1], page, self.cell)
        return Drawing(self._loops, self.colors, page, self._finest, filled=True, wash=wash)

    def _repr_svg_(self) -> str:
        drawing = self._drawing(washed=True)
        drawing = drawing.scaled(_SHOWN / np.ptp(drawing.page, axis=0).max())
        loops = drawing.loops.thinned(len(drawing.loops.points) // _MOST_SHOWN + 1)
        # A cell of 20 pixels keeps two decimals.
        write_svg(drawing._replace(loops=loops, cell=20), stream := io.BytesIO(), "px")
        return stream.getvalue().decode()


def outline(field: Field, cell: float | None = None, bounds: Bounds = None) -> Outline:
    """The edge of a 2D field, as closed and simple loops that do not touch.

    Args:
        cell: The distance between samples. Halving it gives twice the points. Left out, it is a
            32nd of the median radius, and much smaller balls get a finer one.
        bounds: `(low_corner, high_corner)`, where any side may be `None`. Loops are closed along
            the sides that cut them.
    """
    require_field("outline", field, 2)
    box = checks.box(bounds, 2)
    return Outline(field, *extract_loops(field, cell, box), box)
