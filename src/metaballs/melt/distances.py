"""The four distance textures, one for each colour of a 2x2 checkerboard.

Texture `column % 2 + 2 * (row % 2)` holds the blob of texel (row, column). Any point is near at
most one blob of each, so the four together know every blob that can touch it.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load, load_some, stack, store, store_some
from metaballs.compute.simd import WIDTH, Lanes, floats, iota, lowest_bit
from metaballs.compute.threads import parallel_for, thread_count
from metaballs.formulas.ops import minimum
from metaballs.formulas.polygons import Side, pass_side, side_between, signed_distance
from metaballs.melt.bodies import BLOB, PARTICLES, WIDEST, Bodies

FAR = 1 - WIDEST
"""Distances stop here, so a blob writes only within one texel of its centre."""
DETAILS = 2, 4, 8, 16
MARGIN = 16
"""Around the image, so that a vector may be read at any place near it. It is even."""

_SIDE = len(Side._fields)
_SIDES = _SIDE * PARTICLES * WIDTH
_WINDOW = (2 * max(DETAILS)) ** 2 + 2 * WIDTH


class Textures(NamedTuple):
    """A blob's colour and displacement are the same all over it, so each is held once.

    Those of one texture are every second row and column, and the margin repeats the edge.
    """

    distances: Array
    """(4, rows, columns) float32, `detail` to a texel, in a margin of `MARGIN` samples."""
    colors: Array
    """(rows, columns) int32 of RGBA bytes, one to a texel, in a margin of `MARGIN` texels."""
    shifts: Array
    """(2, rows, columns) float32, as `colors` is."""
    detail: int


def bordered(texels: Array) -> Array:
    """(height, width, 4) uint8 as `Textures.colors`."""
    return np.pad(texels.view(np.int32)[..., 0], MARGIN, "edge")


def sample_shape(colors: Array, detail: int) -> tuple[int, ...]:
    return 4, *((side - 2 * MARGIN) * detail + 2 * MARGIN for side in colors.shape)


def blank_textures(colors: Array, detail: int) -> Textures:
    distances = np.full(sample_shape(colors, detail), FAR, np.float32)
    return Textures(distances, colors, np.zeros((2, *colors.shape), np.float32), detail)


def write_shifts(textures: Textures, bodies: Bodies) -> None:
    shifts, inner = textures.shifts, slice(MARGIN, -MARGIN)
    shifts[:, inner, inner] = bodies.shifts[:, 1:-1, 1 : bodies.width + 1]
    shifts[:, :MARGIN], shifts[:, -MARGIN:] = shifts[:, [MARGIN]], shifts[:, [-MARGIN - 1]]
    shifts[..., :MARGIN], shifts[..., -MARGIN:] = shifts[..., [MARGIN]], shifts[..., [-MARGIN - 1]]


def write_distances(textures: Textures, bodies: Bodies) -> None:
    distances, detail = textures.distances, textures.detail
    rows = distances.shape[1]
    band = max(-(-rows // (2 * thread_count())), 2**13 // distances.shape[2], detail)
    parallel_for(
        lambda start, stop: _write_band(start, stop, bodies, distances, detail), rows, band
    )


@inline
def _trace(bodies: Bodies, row: int, group: int, sides: Array) -> None:
    """The sides of a vector of blobs, as (particle, part, lane)."""
    ring = bodies.now[row, group]
    for particle in range(PARTICLES):
        here, there = particle * 2 * WIDTH, (particle + 1) % PARTICLES * 2 * WIDTH
        start, end = load(ring, here), load(ring, there)
        side = side_between(start, load(ring, here + WIDTH), end, load(ring, there + WIDTH))
        for part in range(_SIDE):
            store(sides, (particle * _SIDE + part) * WIDTH, side[part])


@inline
def _side(sides: Array, particle: int, lane: int) -> Side:
    at = particle * _SIDE * WIDTH + lane
    return Side(
        sides[at],
        sides[at + WIDTH],
        sides[at + 2 * WIDTH],
        sides[at + 3 * WIDTH],
        sides[at + 4 * WIDTH],
        sides[at + 5 * WIDTH],
    )


@inline
def _distance(sides: Array, lane: int, x: Lanes, y: Lanes) -> Lanes:
    nearest, winding = floats(4), floats(0)
    for particle in range(PARTICLES):
        nearest, winding = pass_side(_side(sides, particle, lane), x, y, nearest, winding)
    return signed_distance(nearest, winding)


@inline
def _corner(texel: int, shift: float, detail: int) -> tuple[int, float]:
    """A blob's first sample along one axis, and where that is from its texel's centre."""
    first = int(np.ceil((texel + shift - 0.5) * detail - 0.5))
    return first, (first + 0.5) / detail - texel - 0.5


@kernel
def _write_band(start: int, stop: int, bodies: Bodies, distances: Array, detail: int) -> None:
    """These rows of samples, in all four textures."""
    sides, window = stack(_SIDES, np.float32), stack(_WINDOW, np.float32)
    span, pitch = 2 * detail, distances.shape[2]
    distances[:, start:stop] = FAR
    start, stop = start - MARGIN, stop - MARGIN
    for row in range(max(start // detail - 2, 0), min(stop // detail + 3, len(bodies.now))):
        for column in range(bodies.width):
            lane = column % WIDTH
            if lane == 0:
                _trace(bodies, row, column // WIDTH, sides)
            if bodies.kinds[row + 1, column + 1] != BLOB:
                continue
            left, x = _corner(column, bodies.shifts[0, row + 1, column + 1], detail)
            top, y = _corner(row, bodies.shifts[1, row + 1, column + 1], detail)
            first, last = max(start - top, 0), min(stop - top, span)
            for place in range(first * span, last * span, WIDTH):
                samples = iota() + place
                across = floats(samples & span - 1) * (1 / detail) + x
                down = floats(samples >> lowest_bit(span)) * (1 / detail) + y
                store(window, place, _distance(sides, lane, across, down))
            texture = distances[column % 2 + row % 2 * 2]
            for line in range(first, last):
                for part in range(0, span, WIDTH):
                    place = (top + line + MARGIN) * pitch + left + part + MARGIN
                    new, old = load(window, line * span + part), load_some(texture, place, span)
                    store_some(texture, place, minimum(new, old), span)
