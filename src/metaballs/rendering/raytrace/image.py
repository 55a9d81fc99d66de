"""Tracing an image with adaptive supersampling: one ray for each pixel, and more on the edges."""

import math
from functools import cache
from typing import Any, Protocol

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load_some, store_some
from metaballs.compute.simd import WIDTH, Lanes, bits, ints
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.rays.tracers import BATCH

_TILE = math.isqrt(BATCH)
_CONTRAST = 22
"""Neighbouring pixels that differ by this many levels are on an edge."""
_EXTRA_RAYS, _ALWAYS_AFFORDABLE = 0.6, 400_000
"""The most for each pixel of a large picture, and for all of a small one. An edge pixel gets 4
whatever that costs."""


class Drawing(Protocol):
    """An integrator."""

    setup: Any
    pixels: Array
    """(height, width) int32."""

    def draw(self, xs: Array, ys: Array, samples: int = 1, depth: Array | None = None) -> None: ...


@cache
def _tile_order() -> Array:
    """(2, n): a tile's pixels, in squares of 4 by 4."""
    squares = np.indices((_TILE // 4, _TILE // 4, 4, 4), np.int32).reshape(4, -1)
    return np.array([4 * squares[1] + squares[3], 4 * squares[0] + squares[2]])


@inline
def contrasts(here: Lanes, there: Lanes) -> Lanes:
    """1 where two pixels are on an edge."""
    rough = ints(0)
    for shift in range(0, 32, 8):
        rough |= ints(abs((here >> shift & 255) - (there >> shift & 255)) > _CONTRAST)
    return rough


def samples_for(rough: int, pixels: int) -> int:
    """How many rays each of the `rough` pixels of a picture gets."""
    affordable = max(_EXTRA_RAYS * pixels, _ALWAYS_AFFORDABLE)
    return next((count for count in (16, 8) if count * rough <= affordable), 4)


@kernel
def _mark_edges(start: int, stop: int, pixels: Array, edges: Array) -> None:
    height, width = pixels.shape
    for y in range(start, stop):
        above, below = max(y - 1, 0) * width, min(y + 1, height - 1) * width
        for x in range(0, width, WIDTH):
            left = width - x
            here = load_some(pixels, y * width + x, left)
            rough = contrasts(here, load_some(pixels, above + x, left))
            rough |= contrasts(here, load_some(pixels, below + x, left))
            store_some(edges, y * width + x, rough, left)
        for x in range(0, width - 1, WIDTH):
            at, left = y * width + x, width - 1 - x
            rough = contrasts(load_some(pixels, at, left), load_some(pixels, at + 1, left))
            for side in range(at, at + 2 if bits(rough != 0) else at):
                store_some(edges, side, load_some(edges, side, left) | rough, left)


def _corner(number: int, width: int) -> tuple[int, int]:
    row, column = divmod(number, -(-width // _TILE))
    return column * _TILE, row * _TILE


def _tile(number: int, width: int, height: int) -> Array:
    x, y = _corner(number, width)
    order = _tile_order() + np.array([[x], [y]], np.int32)
    if x + _TILE > width or y + _TILE > height:
        return order.compress((order[0] < width) & (order[1] < height), axis=1)
    return order


def _tiles(width: int, height: int) -> int:
    return -(-width // _TILE) * -(-height // _TILE)


def _supersample(integrator: Drawing, pixels: Array, marks: Array | None) -> None:
    height, width = pixels.shape
    edges = np.empty_like(pixels)
    parallel_for(
        lambda start, stop: _mark_edges(start, stop, pixels, edges), height, grain_size(height, 32)
    )
    if marks is not None:
        edges |= marks
    samples = samples_for(int(np.count_nonzero(edges)), edges.size)

    def redraw(number: int, _: int) -> None:
        x, y = _corner(number, width)
        if not edges[y : y + _TILE, x : x + _TILE].any():
            return
        order = _tile(number, width, height)
        xs, ys = order.compress(edges.take(order[1].astype(np.intp) * width + order[0]), axis=1)
        for start in range(0, len(xs), step := BATCH // samples):
            integrator.draw(xs[start : start + step], ys[start : start + step], samples)

    parallel_for(redraw, _tiles(width, height), 1, "Smoothing edges")


def trace_image(integrator: Drawing, antialias: bool, depth: Array | None) -> None:
    """Fill its pixels, and any `depth`."""
    words, specks = integrator.pixels, integrator.setup.specks if antialias else None
    height, width = words.shape
    if specks and depth is None:
        depth = np.empty((height, width), np.float32)

    def draw(number: int, _: int) -> None:
        xs, ys = _tile(number, width, height)
        integrator.draw(xs, ys, depth=depth)

    parallel_for(draw, _tiles(width, height), 1, "Tracing")
    if antialias:
        _supersample(
            integrator, words, specks.missed(depth) if specks and depth is not None else None
        )
