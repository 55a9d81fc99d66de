"""The loops that draw a 2D field, one block of 16 by 16 pixels at a time.

They take the same arguments up to `screen`, and then those of their own kind of style.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls
from metaballs.blocks.grid import SIDE, Grid, block_samples
from metaballs.blocks.regions import Regions, members_of
from metaballs.blocks.sums import (
    BLUE,
    CARVED,
    FLAT_SUMS,
    GREEN,
    LAYER,
    RED,
    SIZE,
    SLOPE_X,
    SLOPE_Y,
    sum_block,
)
from metaballs.compute.jit import inline, kernel
from metaballs.compute.lanes import floats, ints
from metaballs.compute.memory import load, look_up, stack, store
from metaballs.formulas.curves import Curve
from metaballs.formulas.light import Paint, over
from metaballs.formulas.ops import maximum, reciprocal, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.shading import Pixel, Shader
from metaballs.formulas.shapes import Vector
from metaballs.picture.packing import Screen, put_bytes, put_paint


@inline
def _corner(pixels: Array, tiles: Regions, tile: int) -> tuple[int, int, int]:
    """A tile's first x and y, and how many of its rows are in the picture."""
    x, y = tiles.corners[tile, 0] * SIDE, tiles.corners[tile, 1] * SIDE
    return x, y, min(SIDE, len(pixels) - y)


@kernel
def draw_two_tones(
    start: int,
    stop: int,
    curve: Curve,
    balls: Balls,
    grid: Grid,
    tiles: Regions,
    pixels: Array,
    screen: Screen | None,
    inside: int,
    outside: int,
) -> None:
    sums = stack(LAYER, np.float32)
    for tile in range(start, stop):
        samples = block_samples(grid, tiles.corners, tile)
        sum_block(curve, balls, members_of(tiles, tile), samples, 1, False, None, sums)
        x, y, rows = _corner(pixels, tiles, tile)
        for row in range(rows):
            tones = where(load(sums, row * SIDE) > 1, ints(inside), ints(outside))
            put_bytes(pixels, screen, x, y + row, tones)


@kernel
def draw_indexed(
    start: int,
    stop: int,
    curve: Curve,
    balls: Balls,
    grid: Grid,
    tiles: Regions,
    pixels: Array,
    screen: Screen | None,
    table: Array,
    steps: float,
) -> None:
    """Each pixel is entry `int(steps * value)` of a table of 256."""
    sums, entries = stack(LAYER, np.float32), stack(256, np.int32)
    for at in range(0, 256, SIDE):  # On the stack it is aligned, and can stay in registers.
        store(entries, at, load(table, at))
    for tile in range(start, stop):
        samples = block_samples(grid, tiles.corners, tile)
        sum_block(curve, balls, members_of(tiles, tile), samples, 1, False, None, sums)
        x, y, rows = _corner(pixels, tiles, tile)
        for row in range(rows):
            index = ints(clamp(load(sums, row * SIDE) * steps, 0, 255))
            put_bytes(pixels, screen, x, y + row, look_up(entries, index))


@inline
def _pixel(
    sums: Array, place: int, side: float, usual: Vector, colors: Array | None, sizes: Array | None
) -> Pixel:
    value, color, size = (
        load(sums, place),
        (floats(usual[0]), floats(usual[1]), floats(usual[2])),
        floats(0),
    )
    share = reciprocal(maximum(value - load(sums, CARVED + place), 1e-30))
    if colors is not None:
        red, green = load(sums, RED + place), load(sums, GREEN + place)
        color = red * share, green * share, load(sums, BLUE + place) * share
    if sizes is not None:
        size = load(sums, SIZE + place) * share * (1 / side)
    slope_x, slope_y = load(sums, SLOPE_X + place), load(sums, SLOPE_Y + place)
    return Pixel(value, slope_x * side, slope_y * side, color, size)


@kernel
def draw_shaded(
    start: int,
    stop: int,
    curve: Curve,
    balls: Balls,
    grid: Grid,
    tiles: Regions,
    pixels: Array,
    screen: Screen | None,
    shader: Shader,
    usual: Vector,
    colors: Array | None,
    sizes: Array | None,
    background: Paint,
) -> None:
    """`colors` has each ball's in linear light. Without it, all have the `usual` one."""
    sums = stack(FLAT_SUMS, np.float32)
    for tile in range(start, stop):
        samples = block_samples(grid, tiles.corners, tile)
        sum_block(curve, balls, members_of(tiles, tile), samples, 1, True, colors, sums, sizes)
        x, y, rows = _corner(pixels, tiles, tile)
        for row in range(rows):
            paint = shader.shade(_pixel(sums, row * SIDE, grid.spacing[0], usual, colors, sizes))
            if background[3] > 0:
                paint = over(paint, background)
            put_paint(pixels, screen, x, y + row, paint)
