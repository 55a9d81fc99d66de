"""A colour behind a frame, mixed in sRGB as a browser would mix a page's."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.files.frames import Frame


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
    """This frame, changed in place. `matte` is sRGB in 0..1."""
    colors = frame.pixels if frame.palette is None else frame.palette
    word = int.from_bytes(np.rint(matte * 255).astype(np.uint8).tobytes(), "little")
    _mix(colors.view(np.uint32).ravel(), word, keep_clear)
    return frame
