"""What a reader is given, what it gives back, and the faults that any format can have."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self, cast

from zlib_ng import gzip_ng, zlib_ng

from metaballs.data.particles import Particles
from metaballs.io.output import PathLike
from metaballs.memory import require_memory
from metaballs.messages import collected_notes, say

ZlibError = cast(type[Exception], zlib_ng.error)

NO_COLUMNS = "it says itself what its columns are; leave columns out"
GZIP_START = b"\x1f\x8b\x08"
_UNPACKED_AT_ONCE = 2**26
_LAST_DECIMALS = re.compile(r"\d(?:\.(\d*)(?:[eE][-+]?\d*)?)?$")
_DECIMALS = re.compile(r"\d+(?:\.(\d*))?(?:[eE][-+]?\d+)?")
_ENOUGH_ROWS = 8
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
"""In the order that they are tried, where no byte order mark says which."""


class Reading(NamedTuple):
    """How to read a file. The first six are the arguments of `read`."""

    columns: str | Sequence[str] | None = None
    topology: PathLike | None = None
    assembly: str | int | None = None
    select: str | None = None
    align: bool = False
    whole: bool = True
    radius_given: bool = False
    """Whether the caller has a radius, so that no unnamed column needs to be one."""
    needs_water: bool = True
    """If not, a reader may save time by leaving it out, provided that some atoms remain."""


class Source(NamedTuple):
    data: bytes
    """The whole file, unpacked. In a streamed format, only its start."""
    ending: str
    path: Path
    """In a streamed format, that of the unpacked file."""
    reading: Reading

    @property
    def columns(self) -> Sequence[str] | None:
        names = self.reading.columns
        return names.replace(",", " ").split() if isinstance(names, str) else names

    def in_utf8(self) -> Self:
        """For a text, which Excel and PowerShell may have saved in another encoding."""
        if self.data.isascii():
            return self
        from bs4.dammit import UnicodeDammit

        text = UnicodeDammit(self.data, user_encodings=_ENCODINGS).unicode_markup or ""
        return self._replace(data=text.encode())

    def require_no_columns(self) -> None:
        if self.columns is not None:
            raise ValueError(NO_COLUMNS)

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


@contextmanager
def gzip_stream(packed: BinaryIO) -> Iterator[Any]:
    try:
        with gzip_ng.GzipFile(fileobj=packed) as stream:
            yield stream
    except EOFError, gzip_ng.BadGzipFile, ZlibError:
        raise ValueError("its gzip data is cut off or damaged") from None


def unpacked(data: bytes) -> bytes:
    """Solvers gzip their files and leave the ending as it was."""
    if not data.startswith(GZIP_START):
        return data
    parts = []
    with gzip_stream(io.BytesIO(data)) as stream:
        while part := stream.read(_UNPACKED_AT_ONCE):
            parts.append(part)
            require_room(sum(map(len, parts)))
    return b"".join(parts)


@contextmanager
def naming_file(path: PathLike) -> Iterator[None]:
    """Put the file's name before the errors and the notes of its reader."""
    try:
        with collected_notes() as notes:
            yield
    except ValueError as error:
        raise ValueError(f"cannot read {str(path)!r}: {error}") from None
    for note in notes:
        say(f"{path}: {note}.")


@contextmanager
def blamed_on_file(problem: str, quote: bool = True) -> Iterator[None]:
    """Round a library's parser, which meets a damaged file with an error of any kind."""
    try:
        yield
    except BaseException as error:
        # A panic in Rust is no Exception.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        said = " ".join(str(error).split())[:160] if quote else ""
        raise ValueError(f"{problem} ({said})" if said else problem) from None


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


def require_count(promised: int, held: int, what: str) -> None:
    """As many rows as the header promises, and no more."""
    if held < promised:
        raise cut_off(promised, held, what)
    if held > promised:
        raise ValueError(f"it holds more than the {promised:,} {what} that its header promises")
