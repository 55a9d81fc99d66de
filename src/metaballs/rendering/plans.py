"""What a 2D style asks for, as plain data. The CPU and the GPU each have a loop for each kind."""

from typing import NamedTuple

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls
from metaballs.blocks.grid import Grid
from metaballs.formulas.curves import Curve
from metaballs.formulas.light import Paint, over
from metaballs.formulas.relief import Relief, dome_at
from metaballs.formulas.shading import Pixel, Shader, SumOptions
from metaballs.rendering.bulk import NO_BULK, Bulk, BulkGrid

SMOOTH, HARD = 1.0, 1e20
"""Sharpnesses, at which an edge fades over one pixel, and has no pixels between its sides."""


class TwoTones(NamedTuple):
    """Each is a pixel's four bytes."""

    inside: int
    outside: int


class Indexed(NamedTuple):
    """Each pixel is entry `int(steps * value)` of a table of 256."""

    table: Array
    steps: float
    excess: float
    """The mean error of the sums, which the CPU takes out."""


class Banded(NamedTuple):
    """Each pixel is the entry of a table of 256 that `band_entry` gives for these numbers."""

    table: Array
    edges: float
    height: float
    blends: float


class Shaded(NamedTuple):
    shader: Shader
    usual: Paint
    """The paint of every ball, where they have no `colors`. Both are in linear light."""
    colors: Array | None
    sizes: Array | None
    background: Paint
    options: SumOptions
    relief: Relief | None


class Plan(NamedTuple):
    curve: Curve
    painting: TwoTones | Indexed | Banded | Shaded
    palette: Array | None = None
    """(256, 4) uint8, if the picture has no other colours."""
    bulk: Bulk = NO_BULK

    @property
    def blended(self) -> tuple[Array | None, Array | None]:
        """The balls' colours and sizes, where the painting needs their blend."""
        own = self.painting
        return (own.colors, own.sizes) if isinstance(own, Shaded) else (None, None)


class Drawing(NamedTuple):
    """A plan, and the balls and pixels that it is for."""

    plan: Plan
    balls: Balls
    grid: Grid
    size: tuple[int, int]
    bulk: BulkGrid


def shaded_paint(
    pixel: Pixel,
    shader: Shader,
    usual: Paint,
    colors: Array | None,
    background: Paint,
    relief: Relief | None,
) -> Paint:
    """One pixel of a `Shaded` picture, for a tracer."""
    own = Pixel(*pixel[:3], usual if colors is None else pixel.paint, *pixel[4:])
    return over(
        shader.shade(own, (0.0, 0.0, 1.0, 0.0) if relief is None else dome_at(relief, own)),
        background,
    )
