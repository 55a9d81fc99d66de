"""The loops that draw a 2D field, one block of 16 by 16 pixels at a time."""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls
from metaballs.blocks.grid import SIDE, Grid, block_samples
from metaballs.blocks.regions import Regions, members_of
from metaballs.blocks.sums import (
    BLUE,
    FLAT_SUMS,
    GREEN,
    LAYER,
    RED,
    SHARE,
    SLOPE_X,
    SLOPE_Y,
    sum_block,
)
from metaballs.compute.jit import inline, kernel
from metaballs.compute.lanes import Lanes, floats, ints
from metaballs.compute.memory import load, look_up, stack, store, store_some
from metaballs.formulas.curves import Curve
from metaballs.formulas.light import to_srgb
from metaballs.formulas.ops import maximum, reciprocal, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.shading import Paint, Pixel, Shader
from metaballs.formulas.shapes import Vector


@inline
def _put(pixels: Array, tiles: Regions, tile: int, row: int, packed: Lanes) -> None:
    x, y = tiles.corners[tile, 0] * SIDE, tiles.corners[tile, 1] * SIDE + row
    store_some(pixels, y * pixels.shape[1] + x, packed, pixels.shape[1] - x)


@inline
def _rows(pixels: Array, tiles: Regions, tile: int) -> int:
    return min(SIDE, len(pixels) - tiles.corners[tile, 1] * SIDE)


@kernel
def draw_indexed(
    start: int,
    stop: int,
    curve: Curve,
    balls: Balls,
    grid: Grid,
    tiles: Regions,
    table: Array,
    pixels: Array,
) -> None:
    """Each pixel is entry `int(255 * value)` of a table of 256."""
    sums, entries = stack(LAYER, np.float32), stack(256, np.int32)
    for at in range(0, 256, SIDE):  # On the stack it is aligned, and can stay in registers.
        store(entries, at, load(table, at))
    for tile in range(start, stop):
        samples = block_samples(grid, tiles.corners, tile)
        sum_block(curve, balls, members_of(tiles, tile), samples, 1, False, None, sums)
        for row in range(_rows(pixels, tiles, tile)):
            index = ints(clamp(load(sums, row * SIDE) * 255, 0, 255))
            _put(pixels, tiles, tile, row, look_up(entries, index))


@inline
def _color(sums: Array, place: int, colors: Array | None, usual: Vector) -> Vector:
    if colors is None:
        return floats(usual[0]), floats(usual[1]), floats(usual[2])
    share = reciprocal(maximum(load(sums, SHARE + place), 1e-30))
    return (
        load(sums, RED + place) * share,
        load(sums, GREEN + place) * share,
        load(sums, BLUE + place) * share,
    )


@inline
def _level(fraction: Lanes) -> Lanes:
    return ints(fraction * 255 + 0.5)


@inline
def _pack(paint: Paint) -> Lanes:
    """RGBA bytes, and all zero where the pixel is transparent."""
    red, green, blue = to_srgb(paint[0]), to_srgb(paint[1]), to_srgb(paint[2])
    alpha = _level(paint[3])
    return where(alpha > 0, _level(red) | _level(green) << 8 | _level(blue) << 16 | alpha << 24, 0)


@kernel
def draw_shaded(
    start: int,
    stop: int,
    curve: Curve,
    balls: Balls,
    grid: Grid,
    tiles: Regions,
    shader: Shader,
    colors: Array | None,
    usual: Vector,
    pixels: Array,
) -> None:
    """`colors` has each ball's in linear light. Without it, all have the `usual` one."""
    sums = stack(FLAT_SUMS, np.float32)
    for tile in range(start, stop):
        samples = block_samples(grid, tiles.corners, tile)
        sum_block(curve, balls, members_of(tiles, tile), samples, 1, True, colors, sums)
        for row in range(_rows(pixels, tiles, tile)):
            place = row * SIDE
            pixel = Pixel(
                load(sums, place),
                load(sums, SLOPE_X + place) * grid.spacing[0],
                load(sums, SLOPE_Y + place) * grid.spacing[1],
                _color(sums, place, colors, usual),
            )
            _put(pixels, tiles, tile, row, _pack(shader.shade(pixel)))
