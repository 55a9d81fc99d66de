"""Partly transparent pixels, for formats that cannot hold them. Frames are changed in place."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.data.frames import Frame

_STIPPLE = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]]) * 6 + 164
"""Bayer's matrix, from just past the darkest of a drop's own shadow, which would leave specks."""


@kernel
def _mix(words: Array, matte: int, keep_clear: bool) -> None:
    for at in range(len(words)):
        word = words[at]
        alpha = word >> 24
        mixed = np.uint32(0xFF000000)
        for shift in (0, 8, 16):
            level = np.uint32(
                (word >> shift & 255) * alpha + (matte >> shift & 255) * (255 - alpha)
            )
            mixed = np.uint32(mixed | np.uint32(level + 127) // np.uint32(255) << shift)
        words[at] = word if keep_clear and alpha == 0 else mixed


def matted(frame: Frame, matte: Array, keep_clear: bool) -> Frame:
    """Put an sRGB colour in 0..1 behind, mixing in sRGB as a browser does with a page's."""
    colors = frame.pixels if frame.palette is None else frame.palette
    word = int.from_bytes(np.rint(matte * 255).astype(np.uint8).tobytes(), "little")
    _mix(colors.view(np.uint32).ravel(), word, keep_clear)
    return frame


@kernel
def harden(words: Array) -> None:
    """Make each pixel opaque or 0, by whether it has half alpha.

    A partly covered one takes the colour of an opaque neighbour. Its own is mixed with any shadow
    under it, and would show as a dark speck. A shadow alone is black, and is stippled.
    """
    height, width = words.shape
    for y in range(height):
        for x in range(width):
            alpha = words[y, x] >> 24
            if 128 <= alpha < 255:
                if not words[y, x] & 0xFFFFFF and alpha < _STIPPLE[y & 3, x & 3]:
                    words[y, x] = 0
                for row in range(max(y - 1, 0), min(y + 2, height)):
                    for column in range(max(x - 1, 0), min(x + 2, width)):
                        if words[row, column] >> 24 == 255:
                            words[y, x] = alpha << 24 | words[row, column] & 0xFFFFFF
    for y in range(height):
        for x in range(width):
            words[y, x] = words[y, x] | 0xFF000000 if words[y, x] >> 31 else 0
