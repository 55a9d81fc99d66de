"""The final pass, from the four textures to pixels. It reads nothing else.

A run of pixels is short enough that all it needs from a row of a texture lies in one vector.
Places along a run are measured from that vector's start, which also keeps float32 precise.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load, store_some
from metaballs.compute.shuffle import pick
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, ints, iota, lane
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas import melting
from metaballs.formulas.melting import Four, Melt, Tent
from metaballs.formulas.ops import where
from metaballs.formulas.ranges import clamp, ease, mix
from metaballs.melt.distances import FAR, MARGIN, Textures

FILTERS = {"bilinear": 1.0, "nearest": 0.0}
"""How wide each one's step from texel to texel is."""

_SWELL = 0.11
_SHRINKAGE = 0.25
"""What the spline takes off a ring's radius, at one sample to a texel."""
_RUN_SAMPLES = 12
"""How many samples a run may cross. The spline's taps take up the rest of the vector."""
OVERHANG = 0.7
"""In texels. Nothing shows further than this outside the image."""


class Canvas(NamedTuple):
    """Where the pixels lie, in texels."""

    width: int
    height: int
    left: float
    top: float
    across: float
    down: float
    """The sides of a pixel."""
    beyond: float
    """How far past the image's edges its colours go on."""

    @property
    def bounds(self) -> tuple[tuple[float, float], tuple[float, float]]:
        width, height, left, top, across, down, _ = self
        return (left, top), (left + width * across, top + height * down)


def detail_for(canvas: Canvas) -> int:
    """Samples to a texel. More than 8 would show the rings' corners."""
    pixels = 1 / max(canvas.across, canvas.down)
    return 2 if pixels < 4 else 4 if pixels < 12 else 8


def stage(melt: float, tent: float, canvas: Canvas) -> Melt:
    """Blobs swell and join over the first two thirds, and give way to the filter over the last."""

    def progress(start: float, end: float) -> float:
        return ease(min(max((melt - start) / (end - start), 0), 1))

    pixel = min(max(canvas.across, canvas.down), 0.6)
    shrinkage, filtered = _SHRINKAGE / detail_for(canvas) ** 2, progress(0.5, 1)
    numbers = Melt(
        swell=mix(shrinkage, _SWELL, progress(0, 0.7)),
        fillet=mix(pixel / 2, FAR - _SWELL, progress(0.05, 0.8)),
        bleed=mix(1.5 * pixel, 0.75, progress(0.15, 0.85) * mix(0.15, 1, tent)),
        filtered=filtered,
        tent=mix(0.3, 0.6, tent) * (1 - filtered) + tent * filtered,
        # On a few pixels to a blob, shading would only be noise.
        gloss=(1 - progress(0.35, 0.9)) * min(max(0.25 / pixel - 1, 0), 1),
        pixel=pixel,
        sharpness=1 / mix(pixel, 1, filtered * filtered),
    )
    return Melt(*map(np.float32, numbers))  # type: ignore[arg-type]


def paint(pixels: Array, textures: Textures, canvas: Canvas, melt: Melt, behind: Four) -> None:
    """Fill (height, width, 4) uint8. The colour `behind` is from 0 to 1."""
    levels = tuple(np.float32(255 * part) for part in behind)
    job: Any = pixels.view(np.int32)[..., 0], textures, canvas, melt, levels
    height, width, _ = pixels.shape
    band = grain_size(height, 2**15 // width)
    parallel_for(lambda start, stop: _paint_rows(start, stop, *job), height, band)


@inline
def _spline(charts: Array, place: int, across: Four, down: Four) -> Lanes:
    pitch, first = charts.shape[2], ints(across[0])
    row = load(charts, place) * down[1] + load(charts, place + pitch) * down[2]
    row += load(charts, place + 2 * pitch) * down[3]
    before, middle = pick(row, first) * across[1], pick(row, first + 1) * across[2]
    return before + middle + pick(row, first + 2) * across[3]


@inline
def _shift(textures: Textures, left: int, x: Lanes, down: Four) -> tuple[Lanes, Lanes]:
    """The blobs' displacements, blended. `x` is measured from the column `left`."""
    shifts, across = textures.shifts, melting.spline_taps(x)
    place = (int(down[0]) + MARGIN) * shifts.shape[2] + left + MARGIN
    beneath = place + textures.colors.size
    return _spline(shifts, place, across, down), _spline(shifts, beneath, across, down)


@inline
def _distances(textures: Textures, x: float, steps: Lanes, down: Four) -> Four:
    """`x` is the run's start and `steps` each pixel's way from there."""
    distances, start = textures.distances, math.floor(x * textures.detail) - 1
    across = melting.spline_taps(steps * textures.detail + (x * textures.detail - start))
    place = (int(down[0]) + MARGIN) * distances.shape[2] + start + MARGIN
    size = distances.shape[1] * distances.shape[2]
    return (
        _spline(distances, place, across, down),
        _spline(distances, place + size, across, down),
        _spline(distances, place + 2 * size, across, down),
        _spline(distances, place + 3 * size, across, down),
    )


@inline
def _pair(colors: Array, origin: int, first: int, row: Lanes, across: Tent) -> tuple[Lanes, Lanes]:
    """The even and odd columns' colours. No blob strays so far that a third row is wanted."""
    place = origin + first * colors.shape[1]
    upper, lower = load(colors, place), load(colors, place + 2 * colors.shape[1])
    even, odd, chosen = ints(across.even), ints(across.odd), row > first
    return (
        where(chosen, pick(lower, even), pick(upper, even)),
        where(chosen, pick(lower, odd), pick(upper, odd)),
    )


@inline
def channel(packed: Four, shift: int) -> Four:
    return (
        floats(packed[0] >> shift & 255),
        floats(packed[1] >> shift & 255),
        floats(packed[2] >> shift & 255),
        floats(packed[3] >> shift & 255),
    )


@inline
def _texels(
    colors: Array, origin: int, y: float, across: Tent, down: Tent
) -> tuple[Four, Four, Four, Four]:
    highest = int(y - 1.5)
    even = _pair(colors, origin, highest + highest % 2, down.even, across)
    odd = _pair(colors, origin, highest | 1, down.odd, across)
    packed = even[0], even[1], odd[0], odd[1]
    return channel(packed, 0), channel(packed, 8), channel(packed, 16), channel(packed, 24)


@inline
def packed_color(color: Four) -> Lanes:
    alpha = ints(color[3] + 0.5)
    rgb = ints(color[0] + 0.5) | ints(color[1] + 0.5) << 8 | ints(color[2] + 0.5) << 16
    return where(alpha > 0, rgb | alpha << 24, 0)


@inline
def _run(
    textures: Textures, canvas: Canvas, melt: Melt, x: float, y: float, taps: tuple[Four, Four]
) -> Four:
    """The pixels from the point (x, y) on. `taps` are the row's, among texels and among samples."""
    height, width = textures.colors.shape[0] - 2 * MARGIN, textures.colors.shape[1] - 2 * MARGIN
    left, top = math.floor(x - 1.5) & -2, math.floor(y - 1.5) & -2
    origin = (top + MARGIN) * textures.colors.shape[1] + left + MARGIN
    steps = floats(iota()) * canvas.across
    shift_x, shift_y = _shift(textures, left, steps + (x - left), taps[0])
    from_x, from_y = steps + (x - left) - shift_x, (y - top) - shift_y
    across, down = melting.tent_at(from_x), melting.tent_at(from_y)
    texels = _texels(textures.colors, origin, y - top, across, down)
    alphas = texels[3]
    if not bits(alphas[0] + alphas[1] + alphas[2] + alphas[3] > 0):
        return alphas  # Zeros, which are also a clear colour.
    tents = melting.filter_weights(melt, across, down, abs(shift_x) + abs(shift_y))
    beyond = canvas.beyond
    framed = melting.within(from_x, -beyond - left, width + beyond - left, 1 / canvas.across)
    framed *= melting.within(from_y, -beyond - top, height + beyond - top, 1 / canvas.down)
    if melt.filtered == 1:
        return melting.filtered_pixel(tents, framed, texels)
    blobs = melting.cover(melt, _distances(textures, x, steps, taps[1]))
    color = melting.melted_pixel(melt, blobs, tents, framed, texels)
    return melting.shaded(melt, color, blobs, across, down) if melt.gloss else color


@kernel
def _paint_rows(
    start: int,
    stop: int,
    pixels: Array,
    textures: Textures,
    canvas: Canvas,
    melt: Melt,
    behind: Four,
) -> None:
    height, width = textures.colors.shape[0] - 2 * MARGIN, textures.colors.shape[1] - 2 * MARGIN
    count = canvas.width
    run = int(min(_RUN_SAMPLES / (canvas.across * textures.detail) + 1, WIDTH))
    first = int(clamp(np.ceil((-OVERHANG - canvas.left) / canvas.across - 0.5), 0, count))
    last = int(clamp((width + OVERHANG - canvas.left) / canvas.across + 0.5, first, count))
    bare = packed_color(
        (floats(behind[0]), floats(behind[1]), floats(behind[2]), floats(behind[3]))
    )
    for row in range(start, stop):
        y = canvas.top + (row + 0.5) * canvas.down
        if not -OVERHANG < y < height + OVERHANG:
            pixels[row] = lane(bare, 0)
            continue
        pixels[row, :first] = pixels[row, last:] = lane(bare, 0)
        taps = melting.spline_taps(y), melting.spline_taps(y * textures.detail)
        for column in range(first, last, run):
            # Under vast bounds, rounding could carry it past the textures' margins.
            x = clamp(canvas.left + (column + 0.5) * canvas.across, -OVERHANG, width + OVERHANG)
            color = _run(textures, canvas, melt, x, y, taps)
            if behind[3] > 0:
                color = melting.backed(color, behind)
            store_some(pixels, row * count + column, packed_color(color), last - column)
