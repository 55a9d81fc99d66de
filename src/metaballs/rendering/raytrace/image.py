"""Tracing an image with adaptive supersampling: one ray for each pixel, and more on the edges."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import append, gather, load_some, store_some
from metaballs.compute.simd import WIDTH, Lanes, bits, ints, iota
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.ops import minimum
from metaballs.rays.tracers import BATCH

_STRIP = 8
"""Pixels are taken in squares of 4 by 4, down each column of a strip so many squares tall."""
_LEAST_BATCH = 1024
_ALL = np.empty((0, 0), np.int32)
_CONTRAST = 22
"""Neighbouring pixels that differ by this many levels are on an edge."""
_EXTRA_RAYS, _ALWAYS_AFFORDABLE = 0.6, 400_000
"""The most for each pixel of a large picture, and for all of a small one. An edge pixel gets 4
whatever that costs."""

type Window = tuple[int, int, int, int]
"""Left, top, right and bottom. The last two are just past its pixels."""


class Drawing(Protocol):
    """An integrator."""

    setup: Any
    pixels: Array
    """(height, width) int32."""
    window: Window
    """All beyond it is background."""

    def draw(self, xs: Array, ys: Array, samples: int = 1, depth: Array | None = None) -> None: ...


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


@kernel
def _list_pixels(start: int, stop: int, window: Window, marks: Array, out: Array) -> int:
    """Those that are marked in these squares of a window. Return how many there are.

    With no marks each square is a whole packet, so one at a side repeats its last pixels.
    """
    (left, first, right, bottom), count = window, 0
    for square in range(start, stop):
        strip, column = divmod(square // _STRIP, (right - left + 3) // 4)
        top = first + 4 * (strip * _STRIP + square % _STRIP)
        if top >= bottom:
            continue
        x, y = (iota() & 3) + (left + 4 * column), (iota() >> 2) + top
        chosen = (x < right) & (y < bottom) | (ints(len(marks)) == 0)
        x, y = minimum(x, right - 1), minimum(y, bottom - 1)
        if len(marks):
            chosen &= gather(marks[top:], (y - top) * marks.shape[1] + x) != 0
        append(out[0], count, x, chosen)
        count = append(out[1], count, y, chosen)
    return count


def _batches[Result](
    work: Callable[[int, int], Result], count: int, rays: int, label: str | None = None
) -> list[Result]:
    """A parallel loop over things of so many rays each, in runs of whole packets."""
    packets = grain_size(count * rays // WIDTH, _LEAST_BATCH // WIDTH)
    return parallel_for(work, count, min(packets * WIDTH, BATCH) // rays, label)


def _squares(window: Window) -> int:
    left, top, right, bottom = window
    return -((left - right) // 4) * -((top - bottom) // (4 * _STRIP)) * _STRIP


def _listed(start: int, stop: int, window: Window, marks: Array) -> Array:
    """(2, n): the x and y of each."""
    out = np.empty((2, (stop - start + 1) * WIDTH), np.int32)
    return out[:, : _list_pixels(start, stop, window, marks, out)]


def _fill_margins(integrator: Drawing, depth: Array | None) -> None:
    """Those round its window, with what it draws at one pixel there."""
    pixels, (left, top, right, bottom) = integrator.pixels, integrator.window
    x, y = (0, 0) if left or top else (pixels.shape[1] - 1, len(pixels) - 1)
    integrator.draw(np.array([x], np.int32), np.array([y], np.int32))
    for margin in np.s_[:top], np.s_[bottom:], np.s_[top:bottom, :left], np.s_[top:bottom, right:]:
        pixels[margin] = pixels[y, x]
        if depth is not None:
            depth[margin] = np.inf


def _supersample(integrator: Drawing, pixels: Array, marks: Array | None) -> None:
    height, window = len(pixels), integrator.window
    edges = np.empty_like(pixels)
    parallel_for(
        lambda start, stop: _mark_edges(start, stop, pixels, edges), height, grain_size(height, 32)
    )
    if marks is not None:
        edges |= marks
    runs = _batches(
        lambda start, stop: _listed(start, stop, window, edges), _squares(window), WIDTH
    )
    xs, ys = np.ascontiguousarray(np.concatenate(runs, axis=1))
    samples = samples_for(len(xs), edges.size)

    def redraw(start: int, stop: int) -> None:
        integrator.draw(xs[start:stop], ys[start:stop], samples)

    if len(xs):
        _batches(redraw, len(xs), samples, "Smoothing edges")


def trace_image(integrator: Drawing, antialias: bool, depth: Array | None) -> None:
    """Fill its pixels, and any `depth`."""
    words, specks = integrator.pixels, integrator.setup.specks if antialias else None
    height, width = words.shape
    if specks and depth is None:
        depth = np.empty((height, width), np.float32)

    def draw(start: int, stop: int) -> None:
        xs, ys = _listed(start, stop, integrator.window, _ALL)
        if len(xs):
            integrator.draw(xs, ys, depth=depth)

    _fill_margins(integrator, depth)
    _batches(draw, _squares(integrator.window), WIDTH, "Tracing")
    if antialias:
        _supersample(
            integrator, words, specks.missed(depth) if specks and depth is not None else None
        )
