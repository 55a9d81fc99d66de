"""The rasteriser on a GPU: for each kind of `Plan`, what one pixel's sums become."""

from collections.abc import Callable
from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls
from metaballs.blocks.grid import SIDE, Grid
from metaballs.compute import jit
from metaballs.compute.memory import load_some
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
from metaballs.rendering.bulk import bulk_grid
from metaballs.rendering.flat.gpu_sums import Tiled, pixel_at, place_of, tiled
from metaballs.rendering.packing import RGBA, Screen, pack, put_bytes
from metaballs.rendering.plans import Banded, Indexed, Plan, Shaded, TwoTones, shaded_paint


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


def painted(plan: Plan, balls: Balls, grid: Grid, size: tuple[int, int]) -> Buffer:
    """The picture's words, still on the device. The next picture of this size overwrites them."""
    options = plan.painting.options if isinstance(plan.painting, Shaded) else None
    field = tiled(plan.curve, balls, grid, size, *plan.blended, options=options)
    if len(plan.bulk.masses):
        field = field._replace(bulk=bulk_grid(plan.bulk, balls.centers, grid, size))
    words = scratch("picture", size[::-1], np.int32)
    _paint(
        field.items,
        field,
        Fixed(bound(_PAINTERS[type(plan.painting)])),
        tuple(plan.painting),
        words,
    )
    return words


@jit.kernel
def _lay_over(drawn: Array, words: Array, screen: Screen) -> None:
    height, width = drawn.shape
    for y in range(height):
        for x in range(0, width, SIDE):
            put_bytes(words, screen, x, y, load_some(drawn, y * width + x, width - x))


def draw(
    plan: Plan, balls: Balls, grid: Grid, size: tuple[int, int], words: Array, screen: Screen | None
) -> None:
    drawn = on_thread(lambda: painted(plan, balls, grid, size).read(None if screen else words))
    if screen:
        _lay_over(drawn, words, screen)
