"""The rasteriser's loops for the styles whose pixels are entries of a table."""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls
from metaballs.blocks.grid import LAYER, SIDE, Grid
from metaballs.blocks.patches import turned
from metaballs.blocks.ranges import region_range
from metaballs.blocks.regions import Regions
from metaballs.blocks.sums import sum_block
from metaballs.blocks.totals import FLAT_SUMS, VALUE
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load, look_up, stack, store
from metaballs.compute.simd import doubles, floats, ints, iota, total
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.shading import band_entry
from metaballs.rendering.flat.shaded import NOTHING, pixel_in
from metaballs.rendering.flat.tiles import put_row, tile_of
from metaballs.rendering.packing import Screen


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
    for number in range(start, stop):
        tile = tile_of(pixels, screen, tiles, number)
        if balls.infinite_support:  # Every ball reaches every row, but few tiles have an edge.
            low, high = region_range(curve, balls, grid, tiles, number)
            if low > 1 or high < 1:
                for row in range(tile.rows):
                    put_row(pixels, screen, tile, row, ints(inside if low > 1 else outside))
                continue
        sum_block(curve, balls, grid, tiles, number, 1, False, None, sums)
        for row in range(tile.rows):
            tones = where(load(sums, row * SIDE) > 1, ints(inside), ints(outside))
            put_row(pixels, screen, tile, row, tones)


@kernel
def bias(curve: Curve) -> float:
    """The mean error of an inverse falloff's rough root, which would tip pixels between entries."""
    errors = floats(0)
    for row in range(SIDE):
        q = 1 + floats(SIDE * iota() + row) * (3 / 257)  # The error repeats as q grows fourfold.
        errors += floats(doubles(curve.value(q)) / curve.value(doubles(q)) - 1)
    return total(errors) / LAYER


@inline
def _copy_table(table: Array, entries: Array) -> None:
    """To the stack, where it is aligned, and can stay in registers."""
    for at in range(0, 256, SIDE):
        store(entries, at, load(table, at))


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
    excess: float,
) -> None:
    sums, entries = stack(LAYER, np.float32), stack(256, np.int32)
    _copy_table(table, entries)
    for number in range(start, stop):
        tile = tile_of(pixels, screen, tiles, number)
        sum_block(curve, balls, grid, tiles, number, 1, False, None, sums)
        for row in range(tile.rows):
            index = ints(clamp(load(sums, row * SIDE) * (steps / (1 + excess)), 0, 255))
            put_row(pixels, screen, tile, row, look_up(entries, index))


@kernel
def draw_banded(
    start: int,
    stop: int,
    curve: Curve,
    balls: Balls,
    grid: Grid,
    tiles: Regions,
    pixels: Array,
    screen: Screen | None,
    table: Array,
    edges: float,
    height: float,
    blends: float,
) -> None:
    sums, entries = stack(FLAT_SUMS, np.float32), stack(256, np.int32)
    words = stack(LAYER, np.int32)
    _copy_table(table, entries)
    for number in range(start, stop):
        tile = tile_of(pixels, screen, tiles, number)
        sum_block(curve, balls, grid, tiles, number, 1, True, None, sums)
        for at in range(0, LAYER, SIDE):
            pixel = pixel_in(sums, at, VALUE, grid.spacing[0], NOTHING, None, NOTHING)
            store(words, at, look_up(entries, ints(band_entry(pixel, edges, height, blends))))
        for row in range(tile.rows):
            put_row(pixels, screen, tile, row, turned(words, row))
