"""Animated WebP. Pillow compresses each frame's changed part as a still.

The container is written here because Pillow's WebP writer cannot stream: it makes a list of all the
frames first.
"""

import struct
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from metaballs.data.frames import Frame
from metaballs.io.animations.deltas import Box, Job, changed_box, with_previous
from metaballs.io.images import ImageFormat, encoded

_RIFF = b"RIFF\0\0\0\0WEBP"
_ANIMATED, _ALPHA = 0x02, 0x10
_VP8X_BYTES = 18
_REPLACE = b"\x02"
"""A frame's flags: it is not blended with what is under it, and it stays."""
_LOSSLESS = {"lossless": True, "method": 1, "quality": 0}
"""Here quality is effort: the default takes twice as long to save 7%."""


def _chunk(name: bytes, body: bytes) -> bytes:
    return name + struct.pack("<I", len(body)) + body


def _triples(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)


def _compress(pair: tuple[Frame | None, Frame], kind: ImageFormat) -> tuple[Box, bytes]:
    (left, top, width, height), frame = changed_box(*pair), pair[1]
    # Offsets are stored halved.
    box = Box(left & ~1, top & ~1, width + left % 2, height + top % 2)
    still = encoded(box.of(frame.expanded().pixels), kind)[len(_RIFF) :]
    if still.startswith(b"VP8X"):  # The file has one of these already.
        still = still[_VP8X_BYTES:]
    place = _triples(left // 2, top // 2, box.width - 1, box.height - 1, frame.ticks)
    return box, _chunk(b"ANMF", place + _REPLACE + still)


def write_animated_webp(frames: Iterable[Frame], path: Path, job: Job) -> None:
    options = _LOSSLESS if job.quality is None else {"quality": job.quality, "method": 2}
    compress = partial(_compress, kind=ImageFormat("WEBP", True, options))
    with path.open("wb") as stream:
        for number, (box, chunk) in enumerate(job.map(compress, with_previous(frames))):
            if number == 0:
                flags = struct.pack("<I", _ANIMATED | _ALPHA)
                stream.write(_RIFF)
                stream.write(_chunk(b"VP8X", flags + _triples(box.width - 1, box.height - 1)))
                stream.write(_chunk(b"ANIM", bytes(6)))  # Clear behind, and loop for ever.
            length = stream.tell() + len(chunk) - 8
            if length >= 2**32:
                raise ValueError(f"a WebP holds 4 GB, which frame {number} passes; use .mp4")
            stream.write(chunk)
        stream.seek(4)
        stream.write(struct.pack("<I", length))
