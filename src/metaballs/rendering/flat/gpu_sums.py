"""The sums over the balls of a 2D field at each pixel, on the GPU. Lengths are in pixels.

The CPU deals the balls among square tiles. Each thread takes one pixel, and the threads that run
side by side share a block of 16 by 16, and so a tile's list.
"""

from typing import NamedTuple

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls
from metaballs.blocks.binning import bin_balls
from metaballs.blocks.grid import SIDE, Grid
from metaballs.blocks.regions import Regions, root
from metaballs.blocks.survey import survey_of
from metaballs.formulas.bulk import between, bulk_along
from metaballs.formulas.curves import Curve
from metaballs.formulas.shading import Pixel, SumOptions
from metaballs.formulas.vectors import Vector
from metaballs.gpu.balls import GpuBalls, placed
from metaballs.gpu.csg_bytecode import Bytecode, compile_csg
from metaballs.gpu.sums import sums_at
from metaballs.gpu.terms import pixel_of
from metaballs.gpu.values import floats
from metaballs.rendering.bulk import BulkGrid


class Tiled(NamedTuple):
    curve: Curve
    balls: GpuBalls
    bytecode: Bytecode
    blocks: tuple[int, int]
    """Across the picture and down it."""
    side: int
    """Of a tile."""
    across: int
    """Tiles in a row."""
    options: SumOptions | None
    bulk: BulkGrid | None = None

    @property
    def items(self) -> int:
        return self.blocks[0] * self.blocks[1] * SIDE * SIDE


def tiled(
    curve: Curve,
    balls: Balls,
    grid: Grid,
    size: tuple[int, int],
    colors: Array | None = None,
    sizes: Array | None = None,
    *,
    options: SumOptions | None = None,
    tiles: Regions | None = None,
) -> Tiled:
    """Given `tiles`, its lists are theirs, for `sample_of`."""
    across, down = (-(-side // SIDE) for side in size)
    pixel, count = grid.spacing[0], len(balls.terms)
    # Tiles wider than a ball spare the CPU, which is the slower of the two, at little cost here.
    width = 2 * survey_of(balls).typical_support / (pixel * SIDE)
    tile = 4 if width >= 2 else 2 if width >= 1 else 1
    tiles = tiles or bin_balls(balls, grid, root((0, 0, 0), (across, down, 0), count), tile)
    bytecode = compile_csg(balls.tree, tiles.spans, tiles.members)
    layout = (across, down), tile * SIDE, -(-across // tile)
    return Tiled(
        curve, placed(balls, grid.origin, pixel, colors, sizes), bytecode, *layout, options
    )


def place_of(field: Tiled, item: int) -> tuple[int, int]:
    """The item's column and row, which may lie beyond the picture."""
    block, own, across = item // (SIDE * SIDE), item % (SIDE * SIDE), field.blocks[0]
    return block % across * SIDE + own % SIDE, block // across * SIDE + own // SIDE


def _pixel(field: Tiled, tile: int, place: Vector, column: int, row: int) -> Pixel:
    sums = sums_at(field.curve, field.balls, field.bytecode, tile, place, field.options)
    return pixel_of(sums) if field.bulk is None else pixel_of(sums, _bulk(field.bulk, column, row))


def pixel_at(field: Tiled, column: int, row: int) -> Pixel:
    tile = row // field.side * field.across + column // field.side
    return _pixel(field, tile, (floats(column), floats(row), 0.0), column, row)


def sample_of(field: Tiled, corners: Array, zoom: int, cell: int, sample: int) -> Pixel:
    i, j = corners[cell, 0] * SIDE + sample % SIDE, corners[cell, 1] * SIDE + sample // SIDE
    x, y = ((floats(n) + 0.5) / floats(zoom) - 0.5 for n in (i, j))
    return _pixel(field, cell, (x, y, 0.0), i // zoom, j // zoom)


def _bulk(bulk: BulkGrid, column: int, row: int) -> Vector:
    nodes, step = bulk
    across, down = floats(column % step) / floats(step), floats(row % step) / floats(step)
    above, below = (bulk_along(nodes, row // step + n, column // step, across) for n in (0, 1))
    return between(above, below, down)
