"""Frames parked on disk, for formats that must see them all before they write the first."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from metaballs.data.frames import Frame
from metaballs.progress import report


@contextmanager
def spooled(frames: Iterable[Frame], folder: Path) -> Iterator[tuple[int, Iterator[Frame]]]:
    """Use up the frames, and give their count and the frames again.

    `folder` is the output's, since the system's folder for such files is often held in memory.
    """
    with tempfile.TemporaryFile(dir=folder) as spool:
        count = 0
        for frame in frames:
            pickle.dump((frame.pixels.shape, frame.palette, frame.ticks), spool)
            spool.write(frame.pixels.data)
            count += 1

        def again() -> Iterator[Frame]:
            spool.seek(0)
            for done in range(count):
                report("Encoding", done, count)
                shape, palette, ticks = pickle.load(spool)
                pixels = np.empty(shape, np.uint8)
                spool.readinto(pixels.data)
                yield Frame(pixels, palette, ticks)

        yield count, again()
