"""Trajectories, which stay on disk and are read a frame at a time."""

import io
import shutil
from pathlib import Path
from typing import BinaryIO

from metaballs.io.readers.source import Source, decoded, gzip_stream

HEAD = 2**12
"""How many of a streamed file's bytes its `Source` holds."""
_CHUNK = 2**22


def head_of(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(HEAD)


def unpack_into(folder: Path, path: Path) -> Path:
    """A copy of a gzipped file in which one can seek."""
    copy = folder / "unpacked"
    with path.open("rb") as packed, gzip_stream(packed) as stream, copy.open("wb") as out:
        shutil.copyfileobj(stream, out, _CHUNK)
    return copy


class TextFile:
    """Parts of a text, by their offsets. Any thread may ask, since no file is held open."""

    def __init__(self, source: Source) -> None:
        self._source, self._converted = source, None
        if b"\0" in source.data or b"\n" not in source.data:
            # UTF-16, or the line ends of an old Mac. An editor saved it, so it fits in memory.
            whole = source._replace(data=source.path.read_bytes())
            self._converted = decoded(whole.in_utf8().data).encode()

    def open(self) -> BinaryIO:
        return io.BytesIO(self._converted) if self._converted else self._source.path.open("rb")

    def sections(self, marker: bytes) -> list[range]:
        """Each runs from one marker to the next, or to the end."""
        starts, held = [], b""
        with self.open() as stream:
            while chunk := stream.read(_CHUNK):
                held, place = held[1 - len(marker) :] + chunk, -1
                while (place := held.find(marker, place + 1)) >= 0:
                    starts.append(stream.tell() - len(held) + place)
            return list(map(range, starts, [*starts[1:], stream.tell()], strict=False))

    def part(self, span: range) -> Source:
        """In UTF-8."""
        with self.open() as stream:
            stream.seek(span.start)
            return self._source._replace(data=stream.read(len(span))).in_utf8()

    def line_at(self, offset: int) -> int:
        """Counted from 1, for a message."""
        with self.open() as stream:
            sizes = (min(_CHUNK, offset - done) for done in range(0, offset, _CHUNK))
            return 1 + sum(stream.read(size).count(b"\n") for size in sizes)
