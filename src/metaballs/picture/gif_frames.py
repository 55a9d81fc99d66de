"""Frames made ready for a GIF: indexed, cut down to what must be drawn, and compressed.

A frame with a palette keeps it, and its indices. All the others share one palette.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Lock

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.files.frames import Box, Frame, Job, box_round, changed_box, with_previous
from metaballs.files.gif import GifFrame
from metaballs.files.spool import spooled
from metaballs.picture.lzw import compress
from metaballs.picture.matte import clean_edges
from metaballs.picture.quantize import Census, Dither

_WORTH_SKIPPING = 24
"""A run of unchanged pixels with fewer steps of colour than this compresses better as it is."""


@kernel
def _skip_unchanged(before: Array, indices: Array, clear: int) -> None:
    start = 0
    while start < len(indices):
        stop, steps, last = np.uint64(start), 0, indices[start]
        while stop < len(indices) and indices[stop] == before[stop]:
            steps, last = steps + (indices[stop] != last), indices[stop]
            stop += np.uint64(1)
        if steps >= _WORTH_SKIPPING:
            for at in range(np.uint64(start), stop):
                indices[at] = clear
        start = int(np.int64(stop)) + 1


def _clear_entries(palette: Array) -> Array:
    return np.flatnonzero(palette[:, 3] < 128)


def _cut(pair: tuple[Frame | None, Frame], wipe: bool) -> GifFrame:
    """With `wipe` each frame starts from nothing, and without it from the frame before."""
    before, frame = pair
    indices, palette, ticks = frame
    assert palette is not None
    unseen = _clear_entries(palette)
    clear = int(unseen[-1]) if len(unseen) else None
    if len(unseen) > 1:
        indices = np.where(palette[:, 3] < 128, unseen[-1], range(256)).astype(np.uint8)[indices]
    if not wipe:
        box = changed_box(before, frame)
    elif before is None or clear is None:
        box = Box(0, 0, *frame.size)
    else:
        box = box_round(indices != clear)
    indices = box.of(indices).flatten()
    if not wipe and clear is not None and before and frame.shares_palette(before):
        _skip_unchanged(box.of(before.pixels).ravel(), indices, clear)
    return GifFrame(box, compress(indices), palette[:, :3].tobytes(), clear, wipe, ticks)


@contextmanager
def gif_frames(frames: Iterable[Frame], folder: Path, job: Job) -> Iterator[Iterator[GifFrame]]:
    """Two passes, with the frames spooled to `folder` between: the palette needs them all."""
    census, counting = Census(), Lock()
    transparent = unindexed = False

    def survey(frame: Frame) -> Frame:
        nonlocal transparent, unindexed
        if frame.palette is None:
            clean_edges(frame.words)
        with counting:
            if frame.palette is None:
                unindexed = True
                transparent |= census.add(frame)
            elif not transparent and len(unseen := _clear_entries(frame.palette)):
                transparent = bool(np.isin(frame.pixels, unseen).any())
        return frame

    with spooled(job.map(survey, frames), folder) as (_, again):
        if unindexed:
            dither = Dither(census)
            again = job.map(lambda f: dither.indexed(f) if f.palette is None else f, again)
        yield job.map(partial(_cut, wipe=transparent), with_previous(again))
