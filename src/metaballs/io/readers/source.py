"""What a reader is given, what it gives back, and the faults that any format can have."""

import io
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Self, cast

from zlib_ng import gzip_ng, zlib_ng

from metaballs.data.particles import Particles
from metaballs.memory import require_memory

ZlibError = cast(type[Exception], zlib_ng.error)

_GZIP_START = b"\x1f\x8b\x08"
_UNPACKED_AT_ONCE = 2**26
_LAST_DECIMALS = re.compile(r"\d(?:\.(\d*)(?:[eE][-+]?\d*)?)?$")
_DECIMALS = re.compile(r"\d+(?:\.(\d*))?(?:[eE][-+]?\d+)?")
_ENOUGH_ROWS = 8
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
"""In the order that they are tried, where no byte order mark says which."""


class Source(NamedTuple):
    data: bytes
    """The whole file, unpacked."""
    ending: str
    columns: Sequence[str] | None
    radius_given: bool = False
    """Whether the caller has a radius, so that no unnamed column needs to be one."""

    def in_utf8(self) -> Self:
        """For a text, which Excel and PowerShell may have saved in another encoding."""
        if self.data.isascii():
            return self
        from bs4.dammit import UnicodeDammit

        text = UnicodeDammit(self.data, user_encodings=_ENCODINGS).unicode_markup or ""
        return self._replace(data=text.encode())

    def require_no_columns(self) -> None:
        if self.columns is not None:
            raise ValueError("it says itself what its columns are; leave columns out")

    def last_lines(self) -> str:
        return decoded(self.data[-4096:], "replace")


class Frames(NamedTuple):
    """Those of one file. Each is parsed only when it is asked for."""

    length: int
    at: Callable[[int], Particles]


def one_frame(read: Callable[[Source], Particles]) -> Callable[[Source], Frames]:
    return lambda source: Frames(1, lambda _: read(source))


def unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def require_room(size: int) -> None:
    """For this many bytes of a file, and the arrays that are made of them."""
    require_memory(4 * size, "unpacking it", "split it into pieces")


def unpacked(data: bytes) -> bytes:
    """Solvers gzip their files and leave the ending as it was."""
    if not data.startswith(_GZIP_START):
        return data
    parts = []
    try:
        with gzip_ng.GzipFile(fileobj=io.BytesIO(data)) as stream:
            while part := stream.read(_UNPACKED_AT_ONCE):
                parts.append(part)
                require_room(sum(map(len, parts)))
    except (EOFError, OSError, ZlibError):
        raise ValueError("its gzip data is cut off or damaged") from None
    return b"".join(parts)


def decoded(data: bytes, errors: str = "strict") -> str:
    """UTF-8 as text, with the line ends of any system."""
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors).read()


def cut_off(promised: int, found: int, things: str = "points") -> ValueError:
    return ValueError(
        f"it is cut off: its header promises {promised:,} {things}, and it holds {found:,}"
    )


def require_last_digits(source: Source) -> None:
    """Refuse a text that stops within its last number, as far as that can be told.

    It can where the last line has no end, and fewer digits than a program gave all those above,
    though the numbers before it have as many. A row that a person has added is short throughout.
    """
    *above, last = source.last_lines().split("\n")[-_ENOUGH_ROWS - 1 :]
    endings = [_LAST_DECIMALS.search(line.rstrip()) for line in above]
    lengths = {len(found[0]) if found and len(found[1] or "") > 2 else 0 for found in endings}
    ending = _LAST_DECIMALS.search(last)
    if not ending or len(above) < _ENOUGH_ROWS or len(lengths) > 1:
        return
    own, usual = ([len(d) for d in _DECIMALS.findall(line)] for line in (last, above[-1]))
    if len(ending[0]) < min(lengths) and own[:-1] == usual[: len(own) - 1]:
        raise ValueError(
            f"it is cut off within its last number, {last.split()[-1][-30:]!r};"
            " if that is whole, end the line"
        )
