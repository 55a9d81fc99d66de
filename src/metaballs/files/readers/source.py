"""What a reader is given: a file, and what is wanted from it."""

import gzip
import io
import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

GZIP_START = b"\x1f\x8b\x08"
_LAST_DECIMALS = re.compile(r"\d(?:\.(\d*)(?:[eE][-+]?\d*)?)?$")
_ENOUGH_ROWS = 8


class Source(NamedTuple):
    path: Path
    frame: int = 0
    columns: Sequence[str] | None = None

    @property
    def ending(self) -> str:
        return unpacked_name(self.path).suffix.lower()

    def data(self) -> bytes:
        """The whole file, unpacked. Solvers gzip their files and leave the ending as it was."""
        data = self.path.read_bytes()
        try:
            return gzip.decompress(data) if data.startswith(GZIP_START) else data
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise ValueError("its gzip data is cut off or damaged") from None

    def require_no_columns(self) -> None:
        if self.columns is not None:
            raise ValueError("it says itself what its columns are; leave columns out")

    def require_frame(self, frames: int) -> None:
        if self.frame >= frames:
            held = "one frame, number 0" if frames == 1 else f"the frames 0 to {frames - 1}"
            raise ValueError(f"it has no frame {self.frame}, only {held}")


def unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def decoded(data: bytes, errors: str = "strict") -> str:
    """UTF-8 as text, with the line ends of any system."""
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors).read()


def cut_off(promised: int, found: int, things: str = "points") -> ValueError:
    return ValueError(
        f"it is cut off: its header promises {promised:,} {things}, and it holds {found:,}"
    )


def require_last_digits(text: str) -> None:
    """Refuse a text that stops within its last number, as far as that can be told.

    It can where the last line has no end, and fewer digits than a program gave all those above.
    """
    *above, last = text[-4096:].split("\n")[-_ENOUGH_ROWS - 1 :]
    endings = [_LAST_DECIMALS.search(line.rstrip()) for line in above]
    lengths = {len(found[0]) if found and len(found[1] or "") > 2 else 0 for found in endings}
    ending = _LAST_DECIMALS.search(last)
    if (
        ending
        and len(above) == _ENOUGH_ROWS
        and len(lengths) == 1
        and len(ending[0]) < min(lengths)
    ):
        raise ValueError(
            f"it is cut off within its last number, {last.split()[-1][-30:]!r};"
            " if that is whole, end the line"
        )
