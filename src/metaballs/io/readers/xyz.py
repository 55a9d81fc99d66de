"""The three formats that end in `.xyz`, told apart by what they hold.

Chemistry's has frames, each of a count, a comment and a line for each atom. In its extended form
the comment names the columns. A scanner's is a table. splashsurf's is bare little-endian float32.
"""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from metaballs.arrays import Array
from metaballs.data.particles import Particles, SimulationBox
from metaballs.io.readers.boxes import box_of_vectors
from metaballs.io.readers.column_names import position_names, whole_position_name
from metaballs.io.readers.columns import BadValue, from_columns, narrowed
from metaballs.io.readers.elements import element_symbols
from metaballs.io.readers.headerless import name_columns
from metaballs.io.readers.source import (
    Frames,
    Source,
    cut_off,
    decoded,
    one_frame,
    require_last_digits,
)
from metaballs.io.readers.tables import read_table
from metaballs.io.readers.words import columns_of_words

_NOT_TEXT = re.compile(rb"[^\t\n\r -~]")
_COUNT = re.compile(r"\s*(\d{1,18})[ \t]*\n(.*)\n(.*)")
_PROPERTIES = re.compile(r'Properties\s*=\s*"?((?:[^\s:]+:[SRIL]:[1-9]\d?:?)+)', re.IGNORECASE)
_BOX = re.compile(r'\b(Lattice|Origin|pbc)\s*=\s*("[^"]*"|\[[^=]*\]|\S+)', re.IGNORECASE)
_HEAD = 2**16


def _is_raw(data: bytes) -> bool:
    head = data[:_HEAD]
    if head.startswith((b"\xff\xfe", b"\xfe\xff")) and head.count(0) > 0.45 * len(head):
        return False  # UTF-16.
    return b"\0" in head or len(_NOT_TEXT.findall(head)) > 0.3 * len(head)


def _from_raw(source: Source) -> Particles:
    source.require_no_columns()
    if len(data := source.data) % 12:
        raise ValueError(
            f"it is not text, and is cut off as float32: {len(data):,} bytes is no multiple of 12"
        )
    numbers = np.frombuffer(data, "<f4")
    # Any bytes can be read as floats, but other kinds of data then have wild exponents.
    with np.errstate(invalid="ignore"):
        sizes = np.nan_to_num(abs(numbers[:_HEAD]), posinf=0)
        wild = (sizes > 1e15).any() or ((sizes > 0) & (sizes < 1e-30)).mean() > 0.02
        doubles = len(sizes) > 6 and sizes.any() and not sizes[::2].any()
    if wild or doubles:
        raise ValueError("it is neither text nor x, y and z in little-endian float32")
    return from_columns({}, numbers.reshape(-1, 3))


def _is_chemistry(text: str) -> bool:
    """A table may start with a count too, but then has a row or a header, and not a comment."""
    if re.match(r"\s*0[ \t]*\n", text):
        return True
    start = _COUNT.match(text)
    if start is None:
        return False
    comment, atom = start[2], start[3].split()
    if _PROPERTIES.search(comment) or (len(atom) > 3 and atom[0][0].isalpha()):
        return True
    is_row = len(comment.split()) == len(atom) and not re.search("[a-df-z]", comment.lower())
    return len(atom) > 3 and atom[0].isdecimal() and not (is_row or position_names(comment.split()))


def _frames(text: bytes, source: Source) -> Frames:
    """`text` ends with a line end. A run that was stopped may have cut off the last frame."""
    starts = np.append(0, np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1)

    def lines(first: int, stop: int) -> list[str]:
        return text[starts[first] : starts[stop]].decode().split("\n")[:-1]

    frames, line, total = [], 0, len(starts) - 1
    while line < total:
        if not (count := lines(line, line + 1)[0].strip()):
            line += 1
            continue
        if not count.isdecimal():
            raise ValueError(f"line {line + 1} should be a count of atoms, and is {count[:40]!r}")
        frames.append(range(line + 2, line := line + 2 + int(count)))

    def at(frame: int) -> Particles:
        if frames[frame].stop > total:
            raise cut_off(len(frames[frame]), max(total - frames[frame].start, 0), "atoms")
        if frames[frame].stop == total:
            require_last_digits(source)
        comment, *atoms = lines(frames[frame].start - 1, frames[frame].stop)
        try:
            return _from_atoms(atoms, comment, source) if atoms else Particles(np.empty((0, 3)))
        except BadValue as error:
            raise ValueError(f"line {frames[frame][error.row] + 1} {error.problem}") from None

    return Frames(len(frames), at)


def _box(comment: str) -> SimulationBox | None:
    """In extended XYZ, a lattice is periodic unless `pbc` says otherwise."""
    given = {key.lower(): re.findall(r"[\w.+-]+", value) for key, value in _BOX.findall(comment)}
    origin, sides = given.get("origin", ["0"] * 3), given.get("pbc", ["T"] * 3)
    with suppress(KeyError, ValueError):  # A comment may say anything.
        periodic = np.broadcast_to([side[0] in "Tt1" for side in sides], 3)
        return box_of_vectors(given["lattice"], np.reshape(origin, 3), periodic)
    return None


def _extended_columns(unnamed: list[Array], properties: str) -> dict[str, Array]:
    columns, start = {}, 0
    for name, kind, width in re.findall(r"([^:]+):([SRILsril]):([1-9]\d?)", properties):
        parts, start = unnamed[start : start + int(width)], start + int(width)
        if start > len(unnamed):
            raise ValueError(f"its atoms have too few columns for {properties!r}")
        values = parts[0] if width == "1" else np.column_stack(parts)
        if kind in "Ll" and values.dtype.kind == "U":
            values = np.isin(values, ["T", "True"])
        columns[name] = narrowed(values, np.dtype(np.int64)) if kind in "Ii" else values
    if position := whole_position_name(columns):
        columns |= dict(zip("xyz", columns.pop(position).T, strict=False))
    return columns


def _with_elements(columns: dict[str, Array]) -> dict[str, Array]:
    """Numbers are a simulation's own types of particle, unless their column is called Z."""
    for name in ("element", "species", "Z"):
        if name not in columns or columns[name].ndim > 1 or name in position_names(columns):
            continue
        labels = columns[name]
        symbols = element_symbols(labels) if labels.dtype.kind == "U" or name != "species" else None
        if symbols is None:
            columns["type"] = narrowed(columns.pop(name), np.dtype(np.int64))
        else:
            del columns[name]
            return columns | {"element": symbols}
    return columns


def _from_atoms(lines: list[str], comment: str, source: Source) -> Particles:
    unnamed = columns_of_words(lines, 4)
    if source.columns is None and (properties := _PROPERTIES.search(comment)):
        columns = _extended_columns(unnamed, properties[1])
    else:
        columns = name_columns(unnamed, source.columns or ["species", "x", "y", "z"], source)
    return replace(from_columns(_with_elements(columns)), box=_box(comment))


def read_xyz(source: Source) -> Frames:
    if _is_raw(source.data):
        return one_frame(_from_raw)(source)
    source = source.in_utf8()
    if not _is_chemistry(decoded(source.data[:_HEAD], "replace")):
        return one_frame(read_table)(source)
    return _frames(decoded(source.data).removesuffix("\n").encode() + b"\n", source)
