"""The colour histogram of an animation. A colour is a word, with red in its low byte."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.data.frames import Frame

_RGB = 0xFFFFFF
_MOST = 2**32 - 1
_MANY = 30_000
"""Past this many colours, each rare one gives way to a stand-in, which bounds time and memory."""


@kernel
def _count(words: Array, counts: Array) -> tuple[int, int]:
    """Returns how many colours were new, and how many pixels opaque."""
    new = opaque = start = 0
    while start < len(words):
        word, stop = words[start], start + 1
        while stop < len(words) and words[np.uint64(stop)] == word:
            stop += 1
        if word:
            new += counts[word & _RGB] == 0
            counts[word & _RGB] = min(counts[word & _RGB] + stop - start, _MOST)
            opaque += stop - start
        start = stop
    return new, opaque


@kernel
def _thin(counts: Array, rare: int) -> None:
    for color in range(len(counts)):
        if counts[color] and counts[color] < rare:
            count, counts[color], stand_in = counts[color], 0, color & 0xFCFCFC | 0x020202
            counts[stand_in] = min(counts[stand_in] + count, _MOST)


class Histogram:
    def __init__(self) -> None:
        self.counts = np.zeros(_RGB + 1, np.uint32)
        self.colors = self.pixels = 0

    def add(self, frame: Frame) -> bool:
        """Each pixel is opaque or 0. Returns whether any is 0."""
        new, opaque = _count(frame.words.ravel(), self.counts)
        self.colors, self.pixels = self.colors + new, self.pixels + opaque
        return opaque < frame.words.size

    def result(self) -> tuple[Array, Array]:
        """Colours as columns of red, green and blue, and the count of each."""
        if self.colors > _MANY:
            _thin(self.counts, self.pixels // _MANY + 2)
        words = np.flatnonzero(self.counts != 0) if self.colors else np.empty(0, int)
        return (words >> np.array([[0], [8], [16]]) & 255).astype(np.int32), self.counts[words]
