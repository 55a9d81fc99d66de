"""The three formats that end in `.xyz`, told apart by what they hold.

Chemistry's has frames, each of a count, a comment and a line for each atom. In its extended form
the comment names the columns. A scanner's is a table. splashsurf's is bare little-endian float32.
"""

import re

import numpy as np

from metaballs.arrays import Array
from metaballs.files.readers.columns import (
    BadValue,
    from_columns,
    name_columns,
    position_names,
    whole_position_name,
)
from metaballs.files.readers.elements import element_symbols
from metaballs.files.readers.particles import Particles
from metaballs.files.readers.source import Source, cut_off, decoded, require_last_digits
from metaballs.files.readers.tables import parse_table

_NOT_TEXT = re.compile(rb"[^\t\n\r -~]")
_COUNT = re.compile(r"\s*(\d{1,18})[ \t]*\n(.*)\n(.*)")
_PROPERTIES = re.compile(r'Properties\s*=\s*"?((?:[^\s:]+:[SRIL]:[1-9]\d?:?)+)', re.IGNORECASE)
_TYPES = {"S": str, "R": np.float64, "I": np.int64}
_HEAD = 2**16


def _is_raw(data: bytes) -> bool:
    head = data[:_HEAD]
    if head.startswith((b"\xff\xfe", b"\xfe\xff")) and head.count(0) > 0.45 * len(head):
        return False  # UTF-16, which gets its own error.
    return b"\0" in head or len(_NOT_TEXT.findall(head)) > 0.3 * len(head)


def _from_raw(data: bytes) -> Particles:
    if len(data) % 12:
        raise ValueError(
            f"it is not text, and is cut off as float32: {len(data):,} bytes is no multiple of 12"
        )
    numbers = np.frombuffer(data, "<f4")
    # Any bytes can be read as floats, but other kinds of data then have wild exponents.
    sizes = abs(numbers[:_HEAD])
    with np.errstate(invalid="ignore"):
        wild = (sizes > 1e15).any() or ((sizes > 0) & (sizes < 1e-30)).mean() > 0.02
        doubles = len(sizes) > 6 and sizes.any() and not sizes[::2].any()
    if wild or doubles:
        raise ValueError("it is neither text nor x, y and z in little-endian float32")
    return from_columns({}, numbers.reshape(-1, 3))


def _is_chemistry(text: str) -> bool:
    """A table may start with a count too, but then has a row or a header, and not a comment."""
    start = _COUNT.match(text[:_HEAD])
    if start is None:
        return False
    comment, atom = start[2], start[3].split()
    if _PROPERTIES.search(comment) or (len(atom) > 3 and atom[0][0].isalpha()):
        return True
    is_row = len(comment.split()) == len(atom) and not re.search("[a-df-z]", comment.lower())
    return len(atom) > 3 and atom[0].isdecimal() and not (is_row or position_names(comment.split()))


def _frame(lines: list[str], source: Source) -> range:
    """The numbers of its atoms' lines, from 0. Every frame must be whole."""
    frames, start = [], 0
    while start < len(lines):
        if not (count := lines[start].strip()):
            start += 1
            continue
        if not count.isdecimal():
            raise ValueError(f"line {start + 1} should be a count of atoms, and is {count[:40]!r}")
        frames.append(range(start + 2, start := start + 2 + int(count)))
        if start > len(lines):
            raise cut_off(int(count), max(len(lines) - frames[-1].start, 0), "atoms")
    source.require_frame(len(frames))
    return frames[source.frame]


def _words(lines: list[str]) -> Array:
    rows = [line.split() for line in lines]
    width = max([4, *map(len, rows[:1])])
    for row, words in enumerate(rows):
        if len(words) < width:
            raise BadValue(row, f"is cut off or damaged: it has {len(words)} of {width} columns")
    return np.array([words[:width] for words in rows], str).reshape(-1, width)


def _numbers_or_text(words: Array) -> Array:
    try:
        return words.astype(np.float64)
    except ValueError:
        return words


def _extended_columns(words: Array, properties: str) -> dict[str, Array]:
    columns, start = {}, 0
    for name, kind, width in re.findall(r"([^:]+):(\w):(\d+)", properties):
        part, start = words[:, start : start + int(width)], start + int(width)
        if start > words.shape[1]:
            raise ValueError(f"its atoms have too few columns for {properties!r}")
        part = part[:, 0] if width == "1" else part
        kind = kind.upper()
        columns[name] = np.isin(part, ["T", "True"]) if kind == "L" else part.astype(_TYPES[kind])
    if position := whole_position_name(columns):
        columns |= dict(zip("xyz", columns.pop(position).T, strict=False))
    if labels := next((name for name in ("species", "Z") if name in columns), None):
        columns["element"] = columns.pop(labels)
    return columns


def _from_atoms(lines: list[str], comment: str, source: Source) -> Particles:
    words = _words(lines)
    if source.columns is None and (properties := _PROPERTIES.search(comment)):
        columns = _extended_columns(words, properties[1])
    else:
        names = source.columns or ["element", "x", "y", "z"]
        columns = name_columns(list(map(_numbers_or_text, words.T)), names)
    if "element" in columns:
        labels = columns.pop("element")
        # LAMMPS numbers its own types of particle, where others give atomic numbers.
        types = labels.dtype.kind != "U" and "Timestep" in comment
        symbols = None if types else element_symbols(labels)
        columns |= {"type": labels} if symbols is None else {"element": symbols}
    return from_columns(columns)


def read_xyz(source: Source) -> Particles:
    data = source.data()
    if _is_raw(data):
        source.require_frame(1)
        source.require_no_columns()
        return _from_raw(data)
    if not _is_chemistry(text := decoded(data)):
        source.require_frame(1)
        return parse_table(text, source)
    require_last_digits(text)
    lines = text.removesuffix("\n").split("\n")
    atoms = _frame(lines, source)
    try:
        return _from_atoms(lines[atoms.start : atoms.stop], lines[atoms.start - 1], source)
    except BadValue as error:
        raise ValueError(f"line {atoms[error.row] + 1} {error.problem}") from None
