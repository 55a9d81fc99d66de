"""What the writers of animations are given, and the dirty rectangle between two frames."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.threads import Mapper
from metaballs.data.frames import Frame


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
