"""Frames of many colours, drawn in 255 over what a GIF's player shows by then.

A pixel is dithered unless it is pinned. A transparent one is, and so is one of a flat area's
colour, which stays exact. One that has not changed keeps its entry, so what holds still does not
flicker.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.threads import parallel_for
from metaballs.data.frames import Frame
from metaballs.io.animations.deltas import Box, box_round, changed_box
from metaballs.io.animations.gif.container import GifFrame
from metaballs.io.animations.gif.dither import FREE, Palette, dithered
from metaballs.io.animations.gif.lzw import packed
from metaballs.io.animations.gif.quantizing import CLEAR, nearest

_BAND = 60_000
"""About how many pixels a thread takes. Each band starts LZW afresh, which costs a few percent."""
_STILL = 1
"""A pixel holds still if this many on each side do too. One alone may have by chance."""


@kernel
def _pin(words: Array, before: Array, shown: Array, flat: Array, pins: Array) -> None:
    """`flat` has a row of words, and a row of their entries."""
    last, pin = np.uint32(0), CLEAR
    for at in range(len(words)):
        if words[at] != last:
            last, pin = words[at], FREE
            for column in range(flat.shape[1]):
                pin = max(pin, int(np.int64(flat[1, column])) if flat[0, column] == last else FREE)
        still = pin == FREE
        if still:
            for near in range(max(at - _STILL, 0), min(at + _STILL + 1, len(words))):
                still &= words[near] == before[near]
        pins[at] = shown[at] if still else pin


class Screen:
    def __init__(self, entries: Array, flat: Array, tolerance: float, wipe: bool) -> None:
        """With `wipe` each frame starts from nothing, and without it from the frame before."""
        self.palette, self.tolerance, self.wipe = Palette.of(entries), tolerance, wipe
        self.colors = entries.T.astype(np.uint8).tobytes()
        words = np.array([1, 1 << 8, 1 << 16]) @ flat | 255 << 24
        self.flat = np.array([[0, *words], [CLEAR, *nearest(entries, flat)]], np.uint32)
        self.shown: Array = np.empty((0, 0), np.uint8)

    def draw(self, before: Frame | None, frame: Frame) -> GifFrame:
        """`before` is the last frame of all, if it was drawn here."""
        box = box_round(frame.words != 0) if self.wipe and before else changed_box(before, frame)
        if before is None:
            before = Frame(np.zeros_like(frame.pixels))
            self.shown = np.full(frame.words.shape, CLEAR, np.uint8)

        def band(start: int, stop: int) -> Array:
            part = Box(box.left, box.top + start, box.width, stop - start)
            words, old, shown = (part.of(a).copy() for a in (frame.words, before.words, self.shown))
            pins = np.empty(words.shape, np.int16)
            _pin(words.ravel(), old.ravel(), shown.ravel(), self.flat, pins.ravel())
            if self.wipe:
                shown[:] = CLEAR
            codes = dithered(words, pins, shown, self.palette, self.tolerance)
            part.of(self.shown)[:] = shown
            return codes

        bands = max(round(box.width * box.height / _BAND), 1)
        blocks = packed(*parallel_for(band, box.height, -(-box.height // bands)))
        return GifFrame(box, blocks, self.colors, CLEAR, self.wipe, frame.ticks)
