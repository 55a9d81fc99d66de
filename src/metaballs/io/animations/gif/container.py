"""The GIF89a container, round frames that are already compressed. It loops for ever."""

import struct
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from metaballs.io.animations.deltas import Box, Job

_TABLE_OF_256 = 0x87
_LOOP = b"!\xff\x0bNETSCAPE2.0\x03\x01\x00\x00\x00"
_KEEP, _WIPE = 1, 2


class GifFrame(NamedTuple):
    box: Box
    """The part that it covers. The first frame covers all."""
    blocks: bytes
    """8-bit indices as LZW codes, in blocks that each open with their length."""
    colors: bytes
    """Red, green and blue for each of 256 indices."""
    clear: int | None
    """The index that draws nothing."""
    wipe: bool
    """Whether its box turns transparent before the next frame is drawn."""
    ticks: int


def write_gif(frames: Iterable[GifFrame], path: Path, job: Job) -> None:
    shared = None
    with path.open("wb") as stream:
        for box, blocks, colors, clear, wipe, ticks in frames:
            if shared is None:
                shared = colors
                screen = struct.pack("<2H3B", *box[2:], _TABLE_OF_256 | 0x70, clear or 0, 0)
                stream.write(b"GIF89a" + screen + shared + _LOOP)
            flags = (_WIPE if wipe else _KEEP) << 2 | (clear is not None)
            stream.write(b"!\xf9\x04" + struct.pack("<BHBx", flags, ticks, clear or 0))
            table = b"\0" if colors == shared else bytes([_TABLE_OF_256]) + colors
            stream.writelines([b",", struct.pack("<4H", *box), table, b"\x08", blocks, b"\0"])
        stream.write(b";")
