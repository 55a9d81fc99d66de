"""Supersampling of the pixels that a speck touches, so that it shows in proportion to its area.

The picture is drawn as usual. Then each cell is drawn on its finer grid, by the same device,
and its samples are averaged in linear light.
"""

from functools import partial
from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.grid import LAYER, SIDE
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import clear, load, prefetch, stack
from metaballs.compute.simd import bits, floats, iota, lane, lowest_bit, total
from metaballs.formulas.light import Paint
from metaballs.formulas.ops import where
from metaballs.formulas.shading import straight
from metaballs.rendering.flat.specks import Cells
from metaballs.rendering.flat.tiles import lay_over
from metaballs.rendering.packing import RGBA, Screen, pack, unpack
from metaballs.rendering.plans import Drawing, Plan

_MEANS = 4 * SIDE


@inline
def _sum_of_rows(samples: Array, start: int, count: int) -> Paint:
    """Premultiplied."""
    red = green = blue = alpha = floats(0)
    for place in range(start, start + count * SIDE, SIDE):
        if bits(load(samples, place) != 0):
            r, g, b, a = unpack(load(samples, place), RGBA)
            red, green, blue, alpha = red + r * a, green + g * a, blue + b * a, alpha + a
    return red, green, blue, alpha


@kernel
def _average(words: Array, zoom: int, corners: Array, samples: Array) -> None:
    """Set the pixels of these cells from their samples. Each pixel has a lane of the sums."""
    sums, side = stack(_MEANS, np.float32), SIDE // zoom
    for cell in range(len(corners)):
        x, y = corners[cell, 0] * side, corners[cell, 1] * side
        for j in range(side):
            prefetch(words, (y + j) * words.shape[1] + x)
        clear(sums, 0, _MEANS)
        for j in range(side):
            rows = _sum_of_rows(samples, cell * LAYER + j * zoom * SIDE, zoom)
            seen = bits(rows[3] > 0)
            while seen:
                i = lowest_bit(seen) // zoom
                seen &= -1 << (i + 1) * zoom
                own = (iota() >= i * zoom) & (iota() < (i + 1) * zoom)
                for channel in range(4):
                    sums[channel * SIDE + j * side + i] = total(where(own, rows[channel], 0))
        paint = load(sums, 0), load(sums, SIDE), load(sums, 2 * SIDE), load(sums, 3 * SIDE)
        means = pack(straight(paint, floats(zoom * zoom)), RGBA)
        for j in range(min(side, words.shape[0] - y)):
            for i in range(min(side, words.shape[1] - x)):
                words[y + j, x + i] = lane(means, j * side + i)


def draw(
    device: Any, drawing: Drawing, sharp: Plan, cells: Cells, words: Array, screen: Screen | None
) -> None:
    """`device` is `kernels` or `gpu_kernels`. The `sharp` plan is for the cells."""
    size = drawing.size
    # A screen's loop draws over what is there, and a clear one spares compiling the other loop.
    drawn = np.zeros(size[::-1], np.int32) if screen else words
    device.draw(drawing, drawn, screen and Screen(size[0], RGBA, False))
    keep = partial(_average, drawn, cells.zoom)
    device.draw_cells(
        drawing._replace(plan=sharp), cells, screen and Screen(SIDE, RGBA, False), keep
    )
    if screen:
        lay_over(drawn, words, screen)
