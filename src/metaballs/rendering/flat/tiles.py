"""A tile of 16 by 16 pixels: where it lies in a picture, and its words to and from there."""

from typing import NamedTuple

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls
from metaballs.blocks.grid import SIDE
from metaballs.blocks.patches import transpose, turned
from metaballs.blocks.regions import Regions, members_of
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load_some, prefetch, store, store_some
from metaballs.compute.simd import Lanes
from metaballs.rendering.packing import Screen, put_bytes


class Tile(NamedTuple):
    first: int
    stride: int
    """The place of its first pixel, and from there to the next row's."""
    columns: int
    rows: int
    """How many are in the picture. The columns may be more than its own."""


@inline
def _width(pixels: Array, screen: Screen | None) -> int:
    if screen is None:
        return int(pixels.shape[1])
    return screen.width


@inline
def tile_of(pixels: Array, screen: Screen | None, tiles: Regions, number: int) -> Tile:
    """Its pixels are fetched while its balls are summed. The processor cannot foresee 16 rows."""
    x, y = tiles.corners[number, 0] * SIDE, tiles.corners[number, 1] * SIDE
    first, stride = y * pixels.shape[1] + x, pixels.shape[1]
    for row in range(SIDE):
        prefetch(pixels, first + row * stride + SIDE - 1)
    return Tile(first, stride, _width(pixels, screen) - x, min(SIDE, len(pixels) - y))


@inline
def fetch_balls(balls: Balls, tiles: Regions, number: int, colors: Array, sizes: Array) -> None:
    """Start to fetch those of a tile that is soon to be drawn. Either array may be empty."""
    for member in members_of(tiles, number):
        prefetch(balls.centers, 2 * member)
        prefetch(balls.terms, 4 * member)
        prefetch(colors, colors.shape[1] * member)
        prefetch(sizes, member)


@inline
def put_row(pixels: Array, screen: Screen | None, tile: Tile, row: int, rgba: Lanes) -> None:
    put_bytes(pixels, screen, tile.first + row * tile.stride, tile.columns, rgba)


@inline
def read_patches(pixels: Array, screen: Screen | None, tile: Tile, patches: Array) -> None:
    """What a screen shows there already."""
    if screen is not None:
        for row in range(SIDE):
            count = tile.columns if row < tile.rows else 0
            store(patches, row * SIDE, load_some(pixels, tile.first + row * tile.stride, count))
        transpose(patches)


@inline
def write_patches(pixels: Array, tile: Tile, patches: Array) -> None:
    for row in range(tile.rows):
        store_some(pixels, tile.first + row * tile.stride, turned(patches, row), tile.columns)


@kernel
def lay_over(drawn: Array, words: Array, screen: Screen) -> None:
    height, width = drawn.shape
    for y in range(height):
        for x in range(0, width, SIDE):
            rgba = load_some(drawn, y * width + x, width - x)
            put_bytes(words, screen, y * words.shape[1] + x, screen.width - x, rgba)
