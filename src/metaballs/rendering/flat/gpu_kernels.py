"""The rasteriser on a GPU: for each kind of `Plan`, what one pixel's sums become."""

from collections.abc import Callable
from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.dense import listed
from metaballs.blocks.grid import LAYER, SIDE
from metaballs.blocks.regions import Regions
from metaballs.compute.simd import ints
from metaballs.formulas.light import Paint
from metaballs.formulas.ops import Real, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.shading import Pixel, Shader, band_entry
from metaballs.gpu.binder import bound
from metaballs.gpu.buffers import Buffer, scratch
from metaballs.gpu.devices import on_thread
from metaballs.gpu.launching import kernel
from metaballs.gpu.tracer import Fixed
from metaballs.rendering.flat.gpu_sums import Tiled, pixel_at, place_of, sample_of, tiled
from metaballs.rendering.flat.specks import Cells
from metaballs.rendering.flat.tiles import lay_over
from metaballs.rendering.packing import RGBA, Screen, pack
from metaballs.rendering.plans import Banded, Drawing, Indexed, Shaded, TwoTones, shaded_paint

_CELLS = 1 << 14
"""The most in one launch."""


def _two_tones(pixel: Pixel, inside: int, outside: int) -> Real:
    return where(pixel.value > 1, inside, outside)


def _indexed(pixel: Pixel, table: Array, steps: float, _: float) -> Real:
    return table[ints(clamp(pixel.value * steps, 0, 255)), 0]


def _banded(pixel: Pixel, table: Array, edges: float, height: float, blends: float) -> Real:
    return table[ints(band_entry(pixel, edges, height, blends)), 0]


def _shaded(
    pixel: Pixel,
    shader: Shader,
    usual: Paint,
    colors: Any,
    _: Any,
    background: Paint,
    __: Any,
    relief: Any,
) -> Real:
    return pack(shaded_paint(pixel, shader, usual, colors, background, relief), RGBA)


_PAINTERS: dict[type, Callable[..., Real]] = {
    TwoTones: _two_tones,
    Indexed: _indexed,
    Banded: _banded,
    Shaded: _shaded,
}


@kernel
def _paint(item: int, field: Tiled, painter: Any, arguments: Any, words: Any) -> None:
    column, row = place_of(field, item)
    if row < words.shape[0] and column < words.shape[1]:
        words[row, column] = painter(pixel_at(field, column, row), *arguments)


@kernel
def _paint_cells(
    item: int, field: Tiled, corners: Any, first: int, zoom: int, arguments: Any, words: Any
) -> None:
    pixel = sample_of(field, corners, zoom, first + item // LAYER, item % LAYER)
    words[item // SIDE, item % SIDE] = _shaded(pixel, *arguments)


def _tiled(drawing: Drawing, tiles: Regions | None = None) -> Tiled:
    plan, balls, grid, size, bulk = drawing
    options = plan.painting.options if isinstance(plan.painting, Shaded) else None
    field = tiled(plan.curve, balls, grid, size, *plan.blended, options=options, tiles=tiles)
    return field._replace(bulk=bulk) if bulk.step else field


def painted(drawing: Drawing) -> Buffer:
    """The picture's words, still on the device. The next picture of this size overwrites them."""
    field, plan = _tiled(drawing), drawing.plan
    words = scratch("picture", drawing.size[::-1], np.int32)
    _paint(
        field.items,
        field,
        Fixed(bound(_PAINTERS[type(plan.painting)])),
        tuple(plan.painting),
        words,
    )
    return words


def draw(drawing: Drawing, words: Array, screen: Screen | None) -> None:
    drawn = on_thread(lambda: painted(drawing).read(None if screen else words))
    if screen:
        lay_over(drawn, words, screen)


def draw_cells(
    drawing: Drawing, cells: Cells, _: Screen | None, keep: Callable[[Array, Array], None]
) -> None:
    """As on the CPU."""
    corners, fine, zoom = cells[:3]
    field, plan = _tiled(drawing, listed(drawing.balls, fine, corners, zoom)), drawing.plan
    room = min(1 << len(corners).bit_length(), _CELLS)

    def samples_from(first: int) -> Array:
        words = scratch(("cells", room), (room * SIDE, SIDE), np.int32)
        count = min(room, len(corners) - first)
        _paint_cells(count * LAYER, field, corners, first, zoom, tuple(plan.painting), words)
        return words.read()

    for first in range(0, len(corners), room):
        keep(corners[first : first + room], on_thread(samples_from, first))
