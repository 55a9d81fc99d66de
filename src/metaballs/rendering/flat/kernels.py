"""The tiled rasteriser for 2D fields, which draws one block of 16 by 16 pixels at a time.

Its loops take the same arguments up to `screen`, and then those of their own kind of style.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.blocks.dense import cover, cover_some
from metaballs.blocks.grid import SIDE
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.relief import Relief
from metaballs.rendering.bulk import BulkGrid
from metaballs.rendering.flat.indexed import draw_banded, draw_indexed, draw_two_tones
from metaballs.rendering.flat.shaded import draw_shaded
from metaballs.rendering.flat.specks import Cells
from metaballs.rendering.packing import Screen
from metaballs.rendering.plans import Banded, Drawing, Indexed, Shaded, TwoTones

_NO_COLORS, _NO_SIZES = frozen(np.empty((0, 3), np.float32)), frozen(np.empty(0, np.float32))
_NO_RELIEF = Relief(0.0, 0.0, 0.0)
_RUN = 256
"""The fewest tiles that are worth a call."""
_CELLS = 128
"""So many stay in the cache until they are averaged."""

_LOOPS: dict[type, Callable[..., None]] = {
    TwoTones: draw_two_tones,
    Indexed: draw_indexed,
    Banded: draw_banded,
    Shaded: draw_shaded,
}


def _of_one_type(shaded: Shaded) -> Shaded:
    """With something empty for each None, so that one kernel draws every shader."""
    shader, usual, colors, sizes, background, options, relief = shaded
    colors, sizes = _NO_COLORS if colors is None else colors, _NO_SIZES if sizes is None else sizes
    return Shaded(shader, usual, colors, sizes, background, options, relief or _NO_RELIEF)


def draw(drawing: Drawing, words: Array, screen: Screen | None) -> None:
    plan, balls, grid, size, bulk = drawing
    tiles = cover(plan.curve, balls, grid, (*size, 1), *plan.blended)
    loop = _LOOPS[type(plan.painting)]
    own: tuple[Any, ...] = plan.painting
    if isinstance(own, Shaded):
        own = *_of_one_type(own), bulk, 1
    job = plan.curve, balls, grid, tiles, words, screen, *own
    count = len(tiles.spans)
    if count <= _RUN:  # A small picture takes little longer than handing it over would.
        loop(0, count, *job)
        return
    parallel_for(
        lambda start, stop: loop(start, stop, *job), count, grain_size(count, _RUN), "Drawing"
    )


def draw_cells(
    drawing: Drawing, cells: Cells, screen: Screen | None, keep: Callable[[Array, Array], None]
) -> None:
    """Give `keep` the corners of some cells and the words of their samples, until all are done."""
    (plan, balls, _, _, (nodes, step)), (corners, fine, zoom, _) = drawing, cells
    tiles = cover_some(plan.curve, balls, fine, corners, zoom, *plan.blended)
    assert isinstance(plan.painting, Shaded)
    own: tuple[Any, ...] = *_of_one_type(plan.painting), BulkGrid(nodes, step * zoom), zoom

    def work(start: int, stop: int) -> None:
        samples = np.zeros(((stop - start) * SIDE, SIDE), np.int32)
        draw_shaded(start, stop, plan.curve, balls, fine, tiles, samples, screen, *own)
        keep(tiles.corners[start:stop], samples)

    parallel_for(work, len(corners), _CELLS, "Drawing")
