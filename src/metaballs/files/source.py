"""What a reader is given: a file, and what is wanted from it."""

import gzip
import io
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Source(NamedTuple):
    path: Path
    frame: int = 0
    columns: Sequence[str] | None = None

    def data(self) -> bytes:
        """The whole file, unpacked. Solvers gzip their files and leave the ending as it was."""
        data = self.path.read_bytes()
        try:
            return gzip.decompress(data) if data.startswith(b"\x1f\x8b\x08") else data
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise ValueError("its gzip data is cut off or damaged") from None

    def text(self) -> str:
        return as_text(self.data())

    def require_frame(self, frames: int) -> None:
        if self.frame >= frames:
            held = "one frame, number 0" if frames == 1 else f"the frames 0 to {frames - 1}"
            raise ValueError(f"it has no frame {self.frame}, only {held}")


def as_text(data: bytes) -> str:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()


def cut_off(promised: int, found: int, things: str = "points") -> ValueError:
    return ValueError(
        f"it is cut off: its header promises {promised:,} {things}, and it holds {found:,}"
    )
