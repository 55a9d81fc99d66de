"""The tiled rasteriser for 2D fields, which draws one block of 16 by 16 pixels at a time.

They take the same arguments up to `screen`, and then those of their own kind of style.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.blocks.balls import Balls
from metaballs.blocks.dense import cover, cover_some
from metaballs.blocks.grid import LAYER, SIDE, Grid
from metaballs.blocks.regions import Regions
from metaballs.blocks.sums import sum_block
from metaballs.blocks.totals import (
    ALPHA,
    BLUE,
    CARVED,
    FLAT_SUMS,
    GREEN,
    RED,
    SHADOW,
    SIZE,
    SIZE_SQUARED,
    SLOPE_X,
    SLOPE_Y,
    TILT_X,
    TILT_Y,
)
from metaballs.compute.jit import inline, kernel, unswitched
from metaballs.compute.memory import clear, load, load_some, look_up, prefetch, stack, store
from metaballs.compute.simd import bits, doubles, floats, ints, iota, lowest_bit, total
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.compute.unions import as_one_type
from metaballs.formulas.bulk import between, body_of, bulk_along
from metaballs.formulas.curves import Curve
from metaballs.formulas.light import Paint, over
from metaballs.formulas.ops import maximum, reciprocal, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.relief import AnyShader, Relief, dome_at
from metaballs.formulas.shading import Pixel, Shader, SumOptions, band_entry, large_value, straight
from metaballs.rendering.bulk import BulkGrid, bulk_grid
from metaballs.rendering.flat.specks import Cells
from metaballs.rendering.packing import RGBA, Screen, pack, put_bytes, put_paint
from metaballs.rendering.plans import Banded, Indexed, Plan, Shaded, TwoTones

as_one_type(AnyShader)

_NO_COLORS, _NO_SIZES = frozen(np.empty((0, 3), np.float32)), frozen(np.empty(0, np.float32))
_NO_RELIEF = Relief(0.0, 0.0, 0.0, 0.0)
_PAINTS = 4 * LAYER
_NOTHING = 0.0, 0.0, 0.0, 0.0
_RUN = 256
"""The fewest tiles that are worth a call."""
_CELLS = 128
"""So many stay in the cache until they are averaged."""


@inline
def _corner(pixels: Array, tiles: Regions, tile: int) -> tuple[int, int, int]:
    """A tile's first x and y, and how many of its rows are in the picture.

    Its pixels are fetched while its balls are summed. The processor cannot foresee 16 rows.
    """
    x, y = tiles.corners[tile, 0] * SIDE, tiles.corners[tile, 1] * SIDE
    last = y * pixels.shape[1] + x + SIDE - 1
    for row in range(SIDE):
        prefetch(pixels, last + row * pixels.shape[1])
    return x, y, min(SIDE, len(pixels) - y)


@kernel
def _draw_two_tones(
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
        x, y, rows = _corner(pixels, tiles, tile)
        sum_block(curve, balls, grid, tiles, tile, 1, False, None, sums)
        for row in range(rows):
            tones = where(load(sums, row * SIDE) > 1, ints(inside), ints(outside))
            put_bytes(pixels, screen, x, y + row, tones)


@kernel
def bias(curve: Curve) -> float:
    """The mean error of an inverse falloff's rough root, which would tip pixels between entries."""
    errors = floats(0)
    for row in range(SIDE):
        q = 1 + floats(SIDE * iota() + row) * (3 / 257)  # The error repeats as q grows fourfold.
        errors += floats(doubles(curve.value(q)) / curve.value(doubles(q)) - 1)
    return total(errors) / LAYER


@kernel
def _draw_indexed(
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
    for at in range(0, 256, SIDE):  # On the stack it is aligned, and can stay in registers.
        store(entries, at, load(table, at))
    for tile in range(start, stop):
        x, y, rows = _corner(pixels, tiles, tile)
        sum_block(curve, balls, grid, tiles, tile, 1, False, None, sums)
        for row in range(rows):
            index = ints(clamp(load(sums, row * SIDE) * (steps / (1 + excess)), 0, 255))
            put_bytes(pixels, screen, x, y + row, look_up(entries, index))


@inline
def _filled_rows(sums: Array, rows: int, filled: Array) -> int:
    """List the rows in which any value is above 0, and return their count."""
    count = 0
    for row in range(rows):
        filled[count] = row
        count += bits(load(sums, row * SIDE) > 0) != 0
    return count


@inline
def _paint_at(sums: Array, place: int) -> Paint:
    red, green = load(sums, RED + place), load(sums, GREEN + place)
    return red, green, load(sums, BLUE + place), load(sums, ALPHA + place)


@inline
def _note_bodies(bulk: BulkGrid, x: int, y: int, bodies: Array) -> None:
    """Keep `Pixel.body` for each row of a tile. Under a wide blur it is all but linear."""
    row, column, each = y // bulk.step, x // bulk.step, 1 / bulk.step
    across, down = floats(iota() + (x - column * bulk.step)) * each, y * each - row
    above = bulk_along(bulk.nodes, row, column, across)
    below = bulk_along(bulk.nodes, row + 1, column, across)
    run, last = SIDE if bulk.step > 2 * SIDE else 2, body_of(between(above, below, floats(down)))
    for start in range(0, SIDE, run):
        first, last = last, body_of(between(above, below, floats(down + (start + run) * each)))
        for n in range(run):
            deep, lean_x, lean_y = between(first, last, floats(n) * (1 / run))
            _keep(bodies, start + n, (deep, lean_x, lean_y, deep))


@inline
def _finish_blends(
    sums: Array, rows: Array, side: float, colors: Array | None, sizes: Array | None
) -> None:
    """Turn weighted sums into means, sizes into pixels, and their squares into `Pixel.large`."""
    for row in rows[: len(rows) * (colors is not None or sizes is not None)]:
        place = row * SIDE
        positive = load(sums, place) - load(sums, CARVED + place)
        share = reciprocal(maximum(positive, 1e-30))
        if colors is not None:
            paint = _paint_at(sums, place)
            if colors.shape[1] == 4:
                paint = straight(paint, positive)
            else:
                paint = paint[0] * share, paint[1] * share, paint[2] * share, floats(1)
            for channel in range(4):
                store(sums, RED + channel * LAYER + place, paint[channel])
        if sizes is not None:
            weighted, squares = load(sums, SIZE + place), load(sums, SIZE_SQUARED + place)
            store(sums, SIZE + place, weighted * share * (1 / side))
            store(sums, SIZE_SQUARED + place, large_value(weighted, squares))


@inline
def _pixel(
    sums: Array, place: int, side: float, usual: Paint, colors: Array | None, body: Paint
) -> Pixel:
    paint = floats(usual[0]), floats(usual[1]), floats(usual[2]), floats(usual[3])
    if colors is not None:
        paint = _paint_at(sums, place)
    slope_x, slope_y = load(sums, SLOPE_X + place) * side, load(sums, SLOPE_Y + place) * side
    size, large = load(sums, SIZE + place), load(sums, SIZE_SQUARED + place)
    tilt_x, tilt_y = load(sums, TILT_X + place), load(sums, TILT_Y + place)
    shadow = load(sums, SHADOW + place)
    return Pixel(
        load(sums, place),
        slope_x,
        slope_y,
        paint,
        size,
        large,
        tilt_x,
        tilt_y,
        shadow,
        (body[0], body[1], body[2]),
    )


@inline
def _keep(paints: Array, row: int, paint: Paint) -> None:
    for channel in range(4):
        store(paints, (4 * row + channel) * SIDE, paint[channel])


@inline
def _kept(paints: Array, row: int) -> Paint:
    at = 4 * row * SIDE
    red, green = load(paints, at), load(paints, at + SIDE)
    return red, green, load(paints, at + 2 * SIDE), load(paints, at + 3 * SIDE)


@unswitched(AnyShader)
def _shade(
    shader: Shader,
    rows: Array,
    sums: Array,
    side: float,
    usual: Paint,
    colors: Array | None,
    bodies: Array,
    paints: Array,
) -> None:
    """Each row's paint takes the place of its dome."""
    for row in rows:
        pixel = _pixel(sums, row * SIDE, side, usual, colors, _kept(bodies, row))
        _keep(paints, row, shader.shade(pixel, _kept(paints, row)))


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
    usual: Paint,
    any_colors: Array,
    any_sizes: Array,
    background: Paint,
    options: SumOptions,
    relief: Relief,
    bulk: BulkGrid,
    zoom: int,
) -> None:
    """With more samples than one to a pixel's side, the tiles go one below another in `pixels`."""
    colors, sizes = any_colors if len(any_colors) else None, any_sizes if len(any_sizes) else None
    side = grid.spacing[0] * zoom
    sums, paints = stack(FLAT_SUMS, np.float32), stack(_PAINTS, np.float32)
    bodies, filled = stack(_PAINTS, np.float32), stack(SIDE, np.int64)
    red, green, blue, alpha = background
    behind = pack((floats(red), floats(green), floats(blue), floats(alpha)), RGBA)
    clear(bodies, 0, _PAINTS)
    for tile in range(start, stop):
        x, y, rows = _corner(pixels, tiles, tile) if zoom == 1 else (0, (tile - start) * SIDE, SIDE)
        reached = tiles.spans[tile, 0] < tiles.spans[tile, 1]
        if reached:
            sum_block(curve, balls, grid, tiles, tile, 1, True, colors, sums, sizes, options)
        shown = filled[: _filled_rows(sums, rows if reached else 0, filled)]
        # Each stage has its own loop. One long chain of steps would leave the processor waiting.
        _finish_blends(sums, shown, side, colors, sizes)
        if sizes is not None:
            if bulk.step and len(shown):
                corner = tiles.corners[tile]
                _note_bodies(bulk, corner[0] * SIDE, corner[1] * SIDE, bodies)
            for row in shown:
                pixel = _pixel(sums, row * SIDE, side, usual, colors, _kept(bodies, row))
                _keep(paints, row, dome_at(relief, pixel))
        _shade(shader, shown, sums, side, usual, colors, bodies, paints)
        for row in shown[: len(shown) * (background[3] > 0)]:
            _keep(paints, row, over(_kept(paints, row), background))
        bare = (1 << rows) - 1
        for row in shown:
            put_paint(pixels, screen, x, y + row, _kept(paints, row))
            bare ^= 1 << row
        while bare:
            put_bytes(pixels, screen, x, y + lowest_bit(bare), behind)
            bare &= bare - 1


@kernel
def _draw_banded(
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
    for at in range(0, 256, SIDE):
        store(entries, at, load(table, at))
    for tile in range(start, stop):
        x, y, rows = _corner(pixels, tiles, tile)
        sum_block(curve, balls, grid, tiles, tile, 1, True, None, sums)
        for row in range(rows):
            pixel = _pixel(sums, row * SIDE, grid.spacing[0], _NOTHING, None, _NOTHING)
            index = ints(band_entry(pixel, edges, height, blends))
            put_bytes(pixels, screen, x, y + row, look_up(entries, index))


_LOOPS: dict[type, Callable[..., None]] = {
    TwoTones: _draw_two_tones,
    Indexed: _draw_indexed,
    Banded: _draw_banded,
    Shaded: draw_shaded,
}


def _of_one_type(shaded: Shaded) -> Shaded:
    """With something empty for each None, so that one kernel draws every shader."""
    shader, usual, colors, sizes, background, options, relief = shaded
    colors, sizes = _NO_COLORS if colors is None else colors, _NO_SIZES if sizes is None else sizes
    return Shaded(shader, usual, colors, sizes, background, options, relief or _NO_RELIEF)


def draw(
    plan: Plan,
    balls: Balls,
    grid: Grid,
    size: tuple[int, int],
    words: Array,
    screen: Screen | None,
) -> None:
    tiles = cover(plan.curve, balls, grid, (*size, 1), *plan.blended)
    loop = _LOOPS[type(plan.painting)]
    own: tuple[Any, ...] = plan.painting
    if isinstance(own, Shaded):
        own = *_of_one_type(own), bulk_grid(plan.bulk, balls.centers, grid, size), 1
    job = plan.curve, balls, grid, tiles, words, screen, *own
    count = len(tiles.spans)
    if count <= _RUN:  # A small picture takes little longer than handing it over would.
        loop(0, count, *job)
        return
    parallel_for(
        lambda start, stop: loop(start, stop, *job), count, grain_size(count, _RUN), "Drawing"
    )


def draw_cells(
    plan: Plan,
    balls: Balls,
    grid: Grid,
    size: tuple[int, int],
    cells: Cells,
    screen: Screen | None,
    keep: Callable[[Array, Array], None],
) -> None:
    """Give `keep` the corners of some cells and the words of their samples, until all are done."""
    corners, fine, zoom, _ = cells
    tiles = cover_some(plan.curve, balls, fine, corners, zoom, *plan.blended)
    nodes, step = bulk_grid(plan.bulk, balls.centers, grid, size)
    assert isinstance(plan.painting, Shaded)
    own: tuple[Any, ...] = *_of_one_type(plan.painting), BulkGrid(nodes, step * zoom), zoom

    def work(start: int, stop: int) -> None:
        samples = np.zeros(((stop - start) * SIDE, SIDE), np.int32)
        draw_shaded(start, stop, plan.curve, balls, fine, tiles, samples, screen, *own)
        keep(tiles.corners[start:stop], samples)

    parallel_for(work, len(corners), _CELLS, "Drawing")


@kernel
def lay_over(drawn: Array, words: Array, screen: Screen) -> None:
    height, width = drawn.shape
    for y in range(height):
        for x in range(0, width, SIDE):
            put_bytes(words, screen, x, y, load_some(drawn, y * width + x, width - x))
