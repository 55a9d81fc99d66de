"""Animated PNG, without loss. Pillow compresses each frame's changed part as a still.

The container is written here because Pillow's APNG writer holds every frame in memory.
"""

import itertools
import struct
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from metaballs.data.frames import Frame
from metaballs.io.animations.deltas import Box, Job, changed_box, with_previous
from metaballs.io.animations.spool import spooled
from metaballs.io.images import PNG, ImageFormat, encoded

_SIGNATURE = b"\x89PNG\r\n\x1a\n"


def _chunk(name: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def _chunks(png: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = len(_SIGNATURE)
    while at < len(png):
        length, name = struct.unpack_from(">I4s", png, at)
        yield name, png[at + 8 : at + 8 + length]
        at += length + 12


def _compress(pair: tuple[Frame | None, Frame], kind: ImageFormat) -> tuple[Box, int, bytes]:
    box, frame = changed_box(*pair), pair[1]
    return box, frame.ticks, encoded(box.of(frame.pixels), kind, frame.palette)


def write_apng(frames: Iterable[Frame], path: Path, job: Job) -> None:
    indexed = True  # A file has one palette at most, so every frame must have that one.
    opaque = True

    def watched() -> Iterator[Frame]:
        nonlocal indexed, opaque
        for before, frame in with_previous(frames):
            indexed &= frame.shares_palette(before or frame)
            opaque = opaque and frame.palette is None and frame.words.min() >> 24 == 255
            yield frame

    with spooled(watched(), path.parent) as (count, again), path.open("wb") as stream:
        compress = partial(_compress, kind=PNG._replace(alpha=False) if opaque else PNG)
        stills = job.map(compress, with_previous(again if indexed else map(Frame.expanded, again)))
        serial = (struct.pack(">I", number) for number in itertools.count())
        stream.write(_SIGNATURE)
        for number, (box, ticks, still) in enumerate(stills):
            chunks = list(_chunks(still))
            if number == 0:
                stream.writelines(_chunk(*c) for c in chunks if c[0] not in (b"IDAT", b"IEND"))
                stream.write(_chunk(b"acTL", struct.pack(">2I", count, 0)))
            # The two zero bytes: the frame stays, and it replaces what is under it, alpha too.
            control = struct.pack(">4I2H2x", *box[2:], *box[:2], ticks, 1000)
            stream.write(_chunk(b"fcTL", next(serial) + control))
            data = b"".join(body for name, body in chunks if name == b"IDAT")
            stream.write(_chunk(b"fdAT", next(serial) + data) if number else _chunk(b"IDAT", data))
        stream.write(_chunk(b"IEND", b""))
