"""A zip whose parts are deflated on all cores. It is the same on every run.

`zipfile` writes the container, but it deflates on one core, and deflating is most of a 3MF's cost.
So pieces are deflated apart and flushed to a whole byte, which joins them into one stream.
`zipfile` has no way to take such a stream: it stores the bytes, and is then told what they stand
for.
"""

import zipfile
import zlib
from collections.abc import Mapping, Sequence
from typing import IO

from metaballs.compute.threads import ordered_map
from metaballs.io.meshes.number_text import Piece

_RAW = -15
"""zlib's `wbits` for a stream with no header or checksum of its own."""
_END = zlib.compress(b"", wbits=_RAW)


def _deflated(piece: Piece | bytes) -> tuple[bytes, bytes]:
    text, packer = piece if isinstance(piece, bytes) else piece(), zlib.compressobj(1, wbits=_RAW)
    return text, packer.compress(text) + packer.flush(zlib.Z_SYNC_FLUSH)


def write_zip(parts: Mapping[str, Sequence[Piece | bytes]], most: int, stream: IO[bytes]) -> None:
    """No part is longer than `most`. Some slicers cannot read Zip64, so short ones go without."""
    large = most > zipfile.ZIP64_LIMIT
    with zipfile.ZipFile(stream, "w") as package, ordered_map() as in_order:
        for name, pieces in parts.items():
            entry, size, checksum = zipfile.ZipInfo(name), 0, 0
            with package.open(entry, "w", force_zip64=large) as part:
                for text, packed in in_order(_deflated, pieces):
                    size, checksum = size + len(text), zlib.crc32(text, checksum)
                    part.write(packed)
                part.write(_END)
            entry.compress_type, entry.file_size, entry.CRC = zipfile.ZIP_DEFLATED, size, checksum
            stream.seek(entry.header_offset)
            stream.write(entry.FileHeader(large))
