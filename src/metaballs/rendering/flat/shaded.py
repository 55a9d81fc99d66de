"""The rasteriser's loop for the styles that have a shader. It shades only the patches that show."""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls
from metaballs.blocks.grid import LAYER, SIDE, Grid
from metaballs.blocks.patches import ALL, steps
from metaballs.blocks.regions import Regions
from metaballs.blocks.sums import sum_block
from metaballs.blocks.totals import (
    ALPHA,
    BLUE,
    CARVED,
    FLAT_SUMS,
    GREEN,
    GROUND,
    RED,
    SHADOW,
    SIZE,
    SIZE_SQUARED,
    SLOPE_X,
    SLOPE_Y,
    TILT_X,
    TILT_Y,
    VALUE,
    spare_shadows,
)
from metaballs.compute.jit import inline, kernel, unswitched
from metaballs.compute.memory import clear, load, stack, store, unsigned
from metaballs.compute.simd import Lanes, bits, floats
from metaballs.compute.unions import as_one_type
from metaballs.formulas.bulk import between, body_of, bulk_along
from metaballs.formulas.curves import Curve
from metaballs.formulas.light import Paint, over
from metaballs.formulas.ops import maximum, reciprocal
from metaballs.formulas.relief import AnyShader, Relief, dome_at
from metaballs.formulas.shading import Pixel, Shader, SumOptions, large_value, may_show, straight
from metaballs.rendering.bulk import BulkGrid
from metaballs.rendering.flat.tiles import (
    Tile,
    fetch_balls,
    put_row,
    read_patches,
    tile_of,
    write_patches,
)
from metaballs.rendering.packing import RGBA, Screen, pack, put_bytes, put_paint

as_one_type(AnyShader)

NOTHING = 0.0, 0.0, 0.0, 0.0
_PAINTS, _CORNERS = 4 * LAYER, 9 * SIDE


@inline
def _shown_patches(
    options: SumOptions, side: float, sizes: Array | None, sums: Array, listed: Array
) -> tuple[int, int]:
    """List them. Return their count, and a bit for each of the others."""
    count = bare = 0
    for patch in range(SIDE):
        place, shadow = patch * SIDE, floats(0)
        if sizes is not None:
            shadow = load(sums, SHADOW + place)
        slopes = abs(load(sums, SLOPE_X + place)) + abs(load(sums, SLOPE_Y + place))
        shows = bits(may_show(options, load(sums, place), slopes * side, shadow)) != 0
        listed[count] = patch
        count, bare = count + shows, bare | (1 - shows) << patch
    return count, bare


@inline
def _paint_at(sums: Array, place: int) -> Paint:
    red, green = load(sums, RED + place), load(sums, GREEN + place)
    return red, green, load(sums, BLUE + place), load(sums, ALPHA + place)


@inline
def _note_bodies(bulk: BulkGrid, corner: Array, patches: Array, bodies: Array) -> None:
    """Keep `Pixel.body` for these patches of a tile. Over so few pixels it is all but linear."""
    x, y = corner[0] * SIDE, corner[1] * SIDE
    row, column, each = y // bulk.step, x // bulk.step, 1 / bulk.step
    (right, down), found = steps(4 * each), stack(_CORNERS, np.float32)
    for n in range(3):  # At each patch's first pixel, and those of the next across and down.
        across = right + ((x + 4 * (n & 1)) * each - column)
        above = bulk_along(bulk.nodes, row, column, across)
        below = bulk_along(bulk.nodes, row + 1, column, across)
        body = body_of(between(above, below, down + ((y + 2 * (n & 2)) * each - row)))
        for channel in range(3):
            store(found, (3 * channel + n) * SIDE, body[channel])
    right, down = steps(0.25)
    for patch in patches:
        for channel in range(3):
            at = unsigned(3 * channel * SIDE + patch)
            first = found[at]
            own = first + right * (found[at + SIDE] - first) + down * (found[at + 2 * SIDE] - first)
            store(bodies, (4 * patch + channel) * SIDE, own)


@inline
def _finish_blends(
    sums: Array, patches: Array, side: float, colors: Array | None, sizes: Array | None
) -> None:
    """Turn weighted sums into means, sizes into pixels, and their squares into `Pixel.large`."""
    for patch in patches[: len(patches) * (colors is not None or sizes is not None)]:
        place = patch * SIDE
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
def pixel_in(
    sums: Array,
    place: int,
    ground: int,
    side: float,
    usual: Paint,
    colors: Array | None,
    body: Paint,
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
        load(sums, ground + place),
        (body[0], body[1], body[2]),
    )


@inline
def _keep(paints: Array, patch: int, paint: Paint) -> None:
    for channel in range(4):
        store(paints, (4 * patch + channel) * SIDE, paint[channel])


@inline
def _kept(paints: Array, patch: int) -> Paint:
    at = 4 * patch * SIDE
    red, green = load(paints, at), load(paints, at + SIDE)
    return red, green, load(paints, at + 2 * SIDE), load(paints, at + 3 * SIDE)


@unswitched(AnyShader)
def _shade(
    shader: Shader,
    patches: Array,
    sums: Array,
    ground: int,
    side: float,
    usual: Paint,
    colors: Array | None,
    bodies: Array,
    paints: Array,
) -> None:
    """Each patch's paint takes the place of its dome."""
    for patch in patches:
        pixel = pixel_in(sums, patch * SIDE, ground, side, usual, colors, _kept(bodies, patch))
        _keep(paints, patch, shader.shade(pixel, _kept(paints, patch)))


@inline
def _put_bare(screen: Screen | None, bare: int, behind: Lanes, words: Array) -> None:
    """With no screen the others are about to be overwritten, so all get it, without a branch."""
    for patch in range(SIDE):
        if screen is None or bare >> patch & 1:
            put_bytes(words, screen, patch * SIDE, SIDE, behind)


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
    side, ground = grid.spacing[0] * zoom, GROUND if options.spares else VALUE
    sums, paints = stack(FLAT_SUMS, np.float32), stack(_PAINTS, np.float32)
    bodies, listed = stack(_PAINTS, np.float32), stack(SIDE, np.int64)
    words = stack(LAYER, np.int32)
    red, green, blue, alpha = background
    behind = pack((floats(red), floats(green), floats(blue), floats(alpha)), RGBA)
    clear(bodies, 0, _PAINTS)
    for number in range(start, stop):
        tile, count, bare = Tile((number - start) * LAYER, SIDE, SIDE, SIDE), 0, ALL
        if zoom == 1:
            tile = tile_of(pixels, screen, tiles, number)
        fetch_balls(balls, tiles, min(number + 1, stop - 1), any_colors, any_sizes)
        if tiles.spans[number, 0] < tiles.spans[number, 1]:
            sum_block(curve, balls, grid, tiles, number, 1, True, colors, sums, sizes, options)
            if options.spares:
                spare_shadows(sums)
            count, bare = _shown_patches(options, side, sizes, sums, listed)
        if not count:
            for row in range(tile.rows):
                put_row(pixels, screen, tile, row, behind)
            continue
        shown = listed[:count]
        # Each stage has its own loop. One long chain of steps would leave the processor waiting.
        _finish_blends(sums, shown, side, colors, sizes)
        if sizes is not None:
            if bulk.step:
                _note_bodies(bulk, tiles.corners[number], shown, bodies)
            for patch in shown:
                pixel = pixel_in(
                    sums, patch * SIDE, ground, side, usual, colors, _kept(bodies, patch)
                )
                _keep(paints, patch, dome_at(relief, pixel))
        _shade(shader, shown, sums, ground, side, usual, colors, bodies, paints)
        for patch in shown[: len(shown) * (background[3] > 0)]:
            _keep(paints, patch, over(_kept(paints, patch), background))
        read_patches(pixels, screen, tile, words)
        _put_bare(screen, bare, behind, words)
        for patch in shown:
            put_paint(words, screen, patch * SIDE, SIDE, _kept(paints, patch))
        write_patches(pixels, tile, words)
