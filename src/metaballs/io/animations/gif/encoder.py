"""Frames made ready for a GIF: indexed, cut down to what must be drawn, and compressed.

A frame with a palette keeps it, and its indices. All the others share one palette, in which they
are exact if they fit and dithered if not. A `quality` under 100 has them all dithered.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Lock

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.data.frames import Frame
from metaballs.io.animations.deltas import Box, Job, box_round, changed_box, with_previous
from metaballs.io.animations.gif.container import GifFrame
from metaballs.io.animations.gif.histogram import Histogram
from metaballs.io.animations.gif.lzw import exact_codes, packed
from metaballs.io.animations.gif.quantizing import CLEAR, ENTRIES, choose_entries, flat_colors
from metaballs.io.animations.gif.screen import Screen
from metaballs.io.animations.indexing import indices_in
from metaballs.io.animations.matte import harden
from metaballs.io.animations.spool import spooled

_USUAL_QUALITY = 90
_TOLERANCES = (1, 90, 100), (30, 7.5, 4)
"""Qualities, and how many levels of grey a dithered pixel may be off at each."""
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
    return GifFrame(box, packed(exact_codes(indices)), palette[:, :3].tobytes(), clear, wipe, ticks)


def _is_lossy(job: Job) -> bool:
    return job.quality is not None and job.quality < 100


def _exact(frame: Frame, entries: Array) -> Frame:
    if frame.palette is not None:
        return frame
    palette = np.zeros((256, 4), np.uint8)
    palette[:CLEAR, :3], palette[:CLEAR, 3] = entries.T[:CLEAR], 255
    indices = indices_in(palette, frame.pixels)
    assert indices is not None
    return Frame(indices, palette, frame.ticks)


def _encoded(
    frames: Iterable[Frame], census: Histogram, wipe: bool, job: Job
) -> Iterator[GifFrame]:
    colors, counts = census.result()
    entries = choose_entries(colors, counts)
    if not census.colors or (census.colors <= ENTRIES and not _is_lossy(job)):
        frames = job.map(partial(_exact, entries=entries), frames)
        yield from job.map(partial(_cut, wipe=wipe), with_previous(frames))
        return
    tolerance = float(np.interp(job.quality or _USUAL_QUALITY, *_TOLERANCES))
    screen = Screen(entries, flat_colors(colors, counts), tolerance, wipe)
    for before, frame in with_previous(frames):
        if frame.palette is None:
            yield screen.draw(before if before and before.palette is None else None, frame)
        else:
            yield _cut((before, frame), wipe)


@contextmanager
def gif_frames(frames: Iterable[Frame], folder: Path, job: Job) -> Iterator[Iterator[GifFrame]]:
    """Two passes, with the frames spooled to `folder` between: the palette needs them all."""
    census, counting = Histogram(), Lock()
    transparent = False

    def count_colors(frame: Frame) -> Frame:
        nonlocal transparent
        frame = frame.expanded() if _is_lossy(job) else frame
        if frame.palette is None:
            harden(frame.words)
        with counting:
            if frame.palette is None:
                transparent |= census.add(frame)
            elif not transparent and len(unseen := _clear_entries(frame.palette)):
                transparent = bool(np.isin(frame.pixels, unseen).any())
        return frame

    with spooled(job.map(count_colors, frames), folder) as (_, again):
        yield _encoded(again, census, transparent, job)
