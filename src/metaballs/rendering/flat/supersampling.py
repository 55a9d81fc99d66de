"""Supersampling of the tiles that hold a ball smaller than a pixel, which one sample would miss.

Each such tile is drawn several times with hard edges, at the offsets of a rank-1 lattice, and the
passes are averaged in linear light. So a speck shows in proportion to its area.
"""

from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks import far
from metaballs.blocks.balls import Balls
from metaballs.blocks.binning import bin_balls
from metaballs.blocks.grid import LAYER, SIDE, Grid
from metaballs.blocks.regions import Regions, root, split
from metaballs.compute.jit import kernel
from metaballs.compute.memory import add, load, load_some, store_some
from metaballs.compute.simd import floats, ints
from metaballs.compute.threads import parallel_for
from metaballs.field.extent import half_widths, lone_radii
from metaballs.field.field import Field
from metaballs.formulas.shading import straight
from metaballs.rendering.bulk import bulk_grid
from metaballs.rendering.flat import kernels
from metaballs.rendering.packing import RGBA, Screen, put_paint, unpack
from metaballs.rendering.plans import Plan, Shaded

_SMALL, _TINY = 0.5, 0.27
"""Radii in pixels, under which a ball gets 8 samples in each, and 16."""
_LATTICES = {8: 3, 16: 5}
"""By the count of samples, the rows from one to that in the next column."""
_RUN = 64
"""Tiles whose sums stay in the cache from pass to pass."""


def samples_for(field: Field, plan: Plan, pixel: float) -> Array | None:
    """The samples that each ball needs in a pixel, or None if no ball is a speck.

    A ball that would not show alone, as in a body of fluid, is none.
    """
    if not isinstance(plan.painting, Shaded) or far.is_worthwhile(field.balls):
        return None
    if not len(field) or field.radii.min() >= _SMALL * pixel:
        return None
    lone = lone_radii(field)
    widths = half_widths(field, lone) / pixel
    small = (lone > 0) & (widths < _SMALL) & (field.strengths > 0)
    return np.where(widths < _TINY, 16, 8) * small if small.any() else None


@kernel
def _gather(tiles: Regions, pixels: Array, sums: Array) -> None:
    """Add the tiles' pixels to their sums, premultiplied, and clear them."""
    width = pixels.shape[1]
    for tile in range(len(tiles.spans)):
        x, y = tiles.corners[tile, 0] * SIDE, tiles.corners[tile, 1] * SIDE
        for row in range(min(SIDE, len(pixels) - y)):
            paint = unpack(load_some(pixels, (y + row) * width + x, width - x), RGBA)
            store_some(pixels, (y + row) * width + x, ints(0), width - x)
            at = 4 * (tile * LAYER + row * SIDE)
            for channel in range(3):
                add(sums, at + channel * SIDE, paint[channel] * paint[3])
            add(sums, at + 3 * SIDE, paint[3])


@kernel
def _resolve(
    tiles: Regions, sums: Array, count: float, words: Array, screen: Screen | None
) -> None:
    for tile in range(len(tiles.spans)):
        x, y = tiles.corners[tile, 0] * SIDE, tiles.corners[tile, 1] * SIDE
        for row in range(min(SIDE, len(words) - y)):
            at = 4 * (tile * LAYER + row * SIDE)
            red, green = load(sums, at), load(sums, at + SIDE)
            paint = red, green, load(sums, at + 2 * SIDE), load(sums, at + 3 * SIDE)
            put_paint(words, screen, x, y + row, straight(paint, floats(count)))


def _tiles_of(balls: Balls, grid: Grid, size: tuple[int, int]) -> Regions:
    """With every ball that reaches any point of their pixels, and not only the centres."""
    (x, y, _), pixel = grid.origin, grid.spacing[0]
    spacing = pixel * SIDE / (SIDE - 1)
    edges = Grid((x - pixel / 2, y - pixel / 2, 0.0), (spacing, spacing, 1.0), SIDE - 1)
    whole = root((0, 0, 0), (-(-size[0] // SIDE), -(-size[1] // SIDE), 1), len(balls.terms))
    return split(whole, 1) if balls.infinite_support else bin_balls(balls, edges, whole, 1)


def draw(
    plans: tuple[Plan, Plan],
    balls: Balls,
    samples: Array,
    grid: Grid,
    size: tuple[int, int],
    words: Array,
    screen: Screen | None,
) -> None:
    """As `kernels.draw`, from `Shaded` plans with smooth and with hard edges."""
    (smooth, hard), tiles = plans, _tiles_of(balls, grid, size)
    (x, y, _), pixel, needs = grid.origin, grid.spacing[0], np.zeros(len(tiles.spans), int)
    for count in _LATTICES:
        before = np.append(0, (samples[tiles.members] == count).cumsum())
        needs[before[tiles.spans[:, 1]] > before[tiles.spans[:, 0]]] = count
    kernels.draw(smooth, balls, grid, size, words, screen, tiles.select(needs == 0))
    # The passes use the same compiled loop, which for a screen draws over what is there.
    scratch, clear = np.zeros(size[::-1], np.int32), screen and Screen(size[0], RGBA, False)
    bulk = bulk_grid(hard.bulk, balls.centers, grid, size)
    job: tuple[Any, ...] = scratch, clear, *hard.painting, bulk

    def work(some: Regions, count: int) -> None:
        sums = np.zeros(4 * LAYER * len(some.spans), np.float32)
        for n in range(count):
            across, down = (
                ((m + 0.5) / count - 0.5) * pixel for m in (n, n * _LATTICES[count] % count)
            )
            shifted = grid._replace(origin=(x + across, y + down, 0.0))
            kernels.draw_shaded(0, len(some.spans), hard.curve, balls, shifted, some, *job)
            _gather(some, scratch, sums)
        _resolve(some, sums, float(count), words, screen)

    runs = [
        (rows[start : start + _RUN], count)
        for count in _LATTICES
        for rows in [np.flatnonzero(needs == count)]
        for start in range(0, len(rows), _RUN)
    ]

    def work_on(start: int, stop: int) -> None:
        for rows, count in runs[start:stop]:
            work(tiles.select(rows), count)

    parallel_for(work_on, len(runs), 1, "Drawing")
