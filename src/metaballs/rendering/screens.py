"""Drawing straight into a pygame Surface. Only a caller who has one has imported pygame."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.rendering.packing import Screen
from metaballs.rendering.picture import Picture

_BYTES = {0xFF << shift: shift for shift in (0, 8, 16, 24)}
"""From the mask of a channel that fills one byte, to its lowest bit."""


def is_surface(out: object) -> bool:
    return "pygame" in sys.modules and isinstance(out, sys.modules["pygame"].Surface)


def _outside_clip(surface: Any, pixels: Array) -> list[Array]:
    if (clip := surface.get_clip()).size == surface.get_size():
        return []
    rows = pixels[:, : surface.get_width()]
    beside = rows[clip.top : clip.bottom]
    return [rows[: clip.top], rows[clip.bottom :], beside[:, : clip.left], beside[:, clip.right :]]


@contextmanager
def opened(surface: Any) -> Iterator[tuple[Array, Screen]]:
    """The surface's own memory as (height, pitch) int32, to be used only within the block.

    What lies outside its clip area is put back afterwards.
    """
    *colors, alpha = (mask & 0xFFFFFFFF for mask in surface.get_masks())
    if surface.get_bytesize() != 4 or not _BYTES.keys() >= {*colors}:
        raise ValueError(
            f"out must be a surface of 32 bits a pixel, not {surface}; draw on"
            " pygame.Surface(size, depth=32) and blit that"
        )
    red, green, blue = (_BYTES[mask] for mask in colors)
    shifts = red, green, blue, sum(_BYTES.values()) - red - green - blue
    rows = ctypes.c_int32 * (surface.get_pitch() // 4) * surface.get_height()
    surface.lock()
    try:
        # A view from pygame would hold a lock for as long as any idle thread remembered it.
        pixels = np.asarray(rows.from_address(surface._pixels_address))
        kept = [(strip, strip.copy()) for strip in _outside_clip(surface, pixels)]
        yield pixels, Screen(surface.get_width(), shifts, not alpha)
        for strip, before in kept:
            strip[:] = before
    finally:
        surface.unlock()


def blit(pixels: Array, surface: Any) -> None:
    """Lay a finished picture of the same size over a surface."""
    image = sys.modules["pygame"].image.frombuffer(pixels.data, surface.get_size(), "RGBA")
    surface.blit(image, (0, 0))


class SurfacePicture(Picture):
    """Shows what a surface holds at the time of asking, so a game loop pays for no copy."""

    def __init__(self, surface: Any, bounds: Any) -> None:
        self.surface, self.bounds = surface, bounds

    @property
    def size(self) -> tuple[int, int]:
        return self.surface.get_size()

    @property
    def pixels(self) -> Array:  # type: ignore[override]
        flat = bytearray(sys.modules["pygame"].image.tobytes(self.surface, "RGBA"))
        return np.frombuffer(flat, np.uint8).reshape(*self.size[::-1], 4)
