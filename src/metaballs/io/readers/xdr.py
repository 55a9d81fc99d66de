"""The frames of GROMACS's XTC and TRR, in their own nanometres.

They go through MDAnalysis's file classes, since its readers leave an index and a lock beside the
user's file. Its decoder trusts what it reads, so it runs in a process of its own.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.isolation import Isolated, IsolatedError

_DECODER = Isolated("MDAnalysis.lib.formats.libmdaxdr")
_SAME_START = 8
"""So many bytes start every frame alike: a magic number and, in XTC, the count of atoms."""
_BOUNDS = slice(60, 84)
"""Where an XTC frame has its least and greatest coordinates, in steps of its precision."""
_FEWEST_PACKED = 10

start_decoder = _DECODER.start


class XdrFrame(NamedTuple):
    positions: Array | None
    velocities: Array | None
    box: Array
    end: int
    """Its offset in the file."""


def _opened(path: Path, kind: str) -> Any:
    from MDAnalysis.lib.formats import libmdaxdr

    return getattr(libmdaxdr, f"{kind}File")(str(path))


def _index(path: Path, kind: str) -> tuple[int, list[int]]:
    """The count of atoms, and the offset of each frame."""
    with _opened(path, kind) as file:
        return file.n_atoms, file.offsets.tolist() or [0]


def _decode(path: Path, kind: str, start: int) -> XdrFrame:
    with path.open("rb") as stream:
        first = stream.read(_SAME_START)
        stream.seek(start)
        if not (header := stream.read(_BOUNDS.stop)).startswith(first):
            raise ValueError("it does not start as the first does")
    with _opened(path, kind) as file:
        file.set_offsets(np.array([0, start]))
        file.seek(1)
        frame, end = file.read(), file._bytes_tell()
    if kind == "TRR":
        return XdrFrame(
            frame.x if frame.hasx else None, frame.v if frame.hasv else None, frame.box, end
        )
    if len(frame.x) >= _FEWEST_PACKED:  # XTC has no checksum, and this is the nearest thing.
        bounds = np.frombuffer(header[_BOUNDS], ">i4").reshape(2, 3)
        found = [(axis.min(), axis.max()) for axis in frame.x.T]
        if not np.allclose(np.transpose(found) * frame.prec, bounds, 1e-6, 1.5):
            raise ValueError("its atoms do not fill their bounds")
    return XdrFrame(frame.x, None, frame.box, end)


def damaged_frame(frame: int, length: int) -> str:
    last = frame == length - 1
    return f"its {'last frame is cut off or' if last else f'frame {frame} is'} damaged"


class XdrFile:
    """A frame that was cut off is counted, and is an error when it is read."""

    def __init__(self, path: Path, kind: str) -> None:
        self._path, self._kind, size = path, kind, path.stat().st_size
        try:
            self.atoms, starts = _DECODER.call(_index, path, kind)
        except IsolatedError:
            raise ValueError(f"it is cut off, or is not {kind}") from None
        if self.atoms > 8 * size:
            raise ValueError(f"it is cut off: its header promises {self.atoms:,} atoms")
        self._starts = np.array(starts)
        with suppress(ValueError):  # The library overlooks a frame that stops within its header.
            if (end := self[len(self) - 1].end) < size:
                self._starts = np.append(self._starts, end)
        if kind == "TRR":
            self._keep_frames_with_positions(np.diff(self._starts, append=size))

    def _keep_frames_with_positions(self, sizes: Array) -> None:
        """Others have only velocities or forces. One frame of each size speaks for the rest."""
        kept = np.ones(len(sizes), bool)
        for size, frame in zip(*np.unique(sizes, return_index=True), strict=True):
            with suppress(ValueError):
                kept[sizes == size] = self[frame].positions is not None
        if not kept.any():
            raise ValueError("it has no positions, only velocities or forces")
        self._starts = self._starts[kept]

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, frame: int) -> XdrFrame:
        try:
            return _DECODER.call(_decode, self._path, self._kind, int(self._starts[frame]))
        except IsolatedError:
            raise ValueError(damaged_frame(frame, len(self))) from None
