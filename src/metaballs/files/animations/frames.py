"""What the writers of animations are given, and the part of a frame that is worth writing."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.threads import Mapper


class Frame(NamedTuple):
    pixels: Array
    """Contiguous uint8: (height, width, 4), or (height, width) indices into the palette."""
    palette: Array | None = None
    """(256, 4) uint8."""
    ticks: int = 0
    """How long it shows, by its format's clock."""

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def words(self) -> Array:
        """(height, width): one number for each pixel."""
        return self.pixels.view(np.uint32)[..., 0] if self.palette is None else self.pixels

    def expanded(self) -> "Frame":
        """The same frame without a palette."""
        if self.palette is None:
            return self
        pixels = self.palette.view(np.uint32).take(self.pixels)[..., None].view(np.uint8)
        return Frame(pixels, None, self.ticks)

    def shares_palette(self, other: "Frame") -> bool:
        """Whether equal `words` mean equal colours."""
        if self.palette is None or other.palette is None:
            return self.palette is other.palette
        return self.palette.tobytes() == other.palette.tobytes()


class Job(NamedTuple):
    fps: float
    map: Mapper
    """Like the built-in, but on all threads, and never more than a few items ahead."""
    opaque: bool
    """Whether every frame is known to be."""
    quality: float | None
    """From 1 to 100, for a format that can trade it for size. None is the format's own."""


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    def of(self, pixels: Array) -> Array:
        return pixels[self.top : self.top + self.height, self.left : self.left + self.width]


def box_round(mask: Array) -> Box:
    """The least box that holds all that is true. No format allows less than one pixel."""
    rows = np.flatnonzero(mask.any(axis=1))
    if not len(rows):
        return Box(0, 0, 1, 1)
    top, bottom = int(rows[0]), int(rows[-1]) + 1
    columns = np.flatnonzero(mask[top:bottom].any(axis=0))
    return Box(int(columns[0]), top, int(columns[-1] - columns[0]) + 1, bottom - top)


def changed_box(before: Frame | None, frame: Frame) -> Box:
    if before is None or not frame.shares_palette(before):
        return Box(0, 0, *frame.size)
    return box_round(before.words != frame.words)


def with_previous(frames: Iterable[Frame]) -> Iterator[tuple[Frame | None, Frame]]:
    before = None
    for frame in frames:
        yield before, frame
        before = frame
