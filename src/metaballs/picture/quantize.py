"""One palette for all the frames of an animation, and a dither that holds still.

Each colour becomes four entries whose mean is close to it, laid out in a 2x2 pattern that is fixed
to the picture. So a pixel's entry depends only on its colour and place: nothing flickers or crawls.
A colour here is a word, with red in its low byte. Less than half alpha is transparent.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.threads import share, spread
from metaballs.files.frames import Frame
from metaballs.picture.clusters import ENTRIES, channels, choose_entries, nearest

CLEAR = ENTRIES
"""The index that is left over, for transparency. A pattern of 0 gives it."""

_RGB = 0xFFFFFF
_MOST = 2**32 - 1
_MANY = 30_000
"""Past this many colours, each rare one gives way to a stand-in, which bounds time and memory."""
_CARRIED = 0.8
"""The share of the error that the next entry makes up. All of it would bring in distant colours."""


@kernel
def _count(words: Array, counts: Array) -> tuple[int, int]:
    """Returns how many colours were new, and how many pixels opaque."""
    new = opaque = start = 0
    while start < len(words):
        word, stop = words[start], start + 1
        while stop < len(words) and words[np.uint64(stop)] == word:
            stop += 1
        if word >> 31:
            new += counts[word & _RGB] == 0
            counts[word & _RGB] = min(counts[word & _RGB] + stop - start, _MOST)
            opaque += stop - start
        start = stop
    return new, opaque


@inline
def _stand_in(color: int) -> int:
    return color & 0xFCFCFC | 0x020202


@kernel
def _thin(counts: Array, rare: int) -> None:
    for color in range(len(counts)):
        if counts[color] and counts[color] < rare:
            count, counts[color] = counts[color], 0
            counts[_stand_in(color)] = min(counts[_stand_in(color)] + count, _MOST)


@inline
def _aim(level: int, error: int) -> int:
    return min(max(round(level + _CARRIED * error), 0), 255)


@kernel
def _mix(colors: Array, entries: Array, patterns: Array) -> None:
    """Entries are in order of brightness, so sorted indices keep the pattern in step everywhere."""
    for color in colors:
        red, green, blue = color & 255, color >> 8 & 255, color >> 16
        reds = greens = blues = 0
        a = b = c = d = 255
        for _ in range(4):
            entry = nearest(entries, _aim(red, reds), _aim(green, greens), _aim(blue, blues))
            reds += red - entries[0, entry]
            greens += green - entries[1, entry]
            blues += blue - entries[2, entry]
            a, b, c, d = min(a, entry), min(b, max(a, entry)), min(c, max(b, entry)), max(c, entry)
        patterns[color] = ~(a | c << 8 | d << 16 | b << 24)  # Never 0, which marks a rare colour.


@kernel
def _dither(words: Array, patterns: Array, indices: Array) -> None:
    last = pattern = np.uint32(0)
    for row in range(words.shape[0]):
        for column in range(words.shape[1]):
            word = words[row, column]
            if word != last:
                last, pattern = word, np.uint32(0)
                if word >> 31:
                    pattern = patterns[word & _RGB] or patterns[_stand_in(word)]
            indices[row, column] = ~pattern >> (row % 2 * 16 + column % 2 * 8)


class Census:
    """How often each colour has come up."""

    def __init__(self) -> None:
        self.counts = np.zeros(_RGB + 1, np.uint32)
        self.colors = self.pixels = 0

    def add(self, frame: Frame) -> bool:
        """Returns whether any of it is transparent."""
        new, opaque = _count(frame.words.ravel(), self.counts)
        self.colors, self.pixels = self.colors + new, self.pixels + opaque
        return opaque < frame.words.size


class Dither:
    """The palette for the colours of a census, which it uses up."""

    def __init__(self, census: Census) -> None:
        if census.colors > _MANY:
            _thin(census.counts, census.pixels // _MANY + 2)
        self.patterns = census.counts
        colors = np.flatnonzero(census.counts != 0)
        entries = choose_entries(channels(colors), census.counts[colors])
        self.palette = np.zeros((256, 4), np.uint8)
        self.palette[:CLEAR, :3], self.palette[:CLEAR, 3] = entries.T[:CLEAR], 255
        spread(
            lambda start, stop: _mix(colors[start:stop], entries, self.patterns),
            len(colors),
            share(len(colors), 2048),
        )

    def indexed(self, frame: Frame) -> Frame:
        indices = np.empty(frame.pixels.shape[:2], np.uint8)
        _dither(frame.words, self.patterns, indices)
        return Frame(indices, self.palette, frame.ticks)
