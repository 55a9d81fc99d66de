"""LAMMPS's text dumps, in the styles `atom` and `custom`. Lengths keep the run's unit.

A frame is a few items and a plain table. MDAnalysis refuses a dump with no ids, and one whose count
of atoms changes. ASE takes types for atomic numbers.
"""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from metaballs.arrays import Array
from metaballs.data.particles import Particles, SimulationBox
from metaballs.io.readers.boxes import box_of_vectors
from metaballs.io.readers.columns import BadValue, as_floats, from_columns, narrowed
from metaballs.io.readers.elements import element_symbols
from metaballs.io.readers.source import (
    Frames,
    Source,
    decoded,
    require_count,
    require_last_digits,
)
from metaballs.io.readers.streams import HEAD, TextFile
from metaballs.io.readers.table_layout import Layout
from metaballs.io.readers.tables import plain_columns
from metaballs.io.readers.words import columns_of_words

_COUNT = re.compile(r"ITEM: NUMBER OF ATOMS\s+(\d{1,18})\s")
_BOUNDS = re.compile(r"ITEM: BOX BOUNDS(.*)\n([^I]*)")
_ATOMS = re.compile(r"ITEM: ATOMS(.*)\n")
_COORDINATES = {"": False, "s": True, "u": False, "su": True}
"""What follows x, y and z in their names, in the order of choice, and whether they are scaled."""
_LARGE = 2**24
"""The bytes of a frame at which threads repay the import of pandas."""
_WHOLE_NUMBERS = {"id", "type", "mol", "proc", "procp1", "ix", "iy", "iz"}
_RENAMED = {"q": "charge", "fx": "force_x", "fy": "force_y", "fz": "force_z"}


def _box(header: str) -> SimulationBox | None:
    if not (found := _BOUNDS.search(header)):
        return None
    words = found[1].split()
    sides = [word == "pp" for word in words if re.fullmatch("[pfsm]{2}", word)]
    periodic = sides if len(sides) == 3 else None
    try:
        width = 4 if "abc" in words else 3 if "xy" in words else 2
        table = np.array(found[2].split(), np.float64).reshape(3, width)
    except ValueError:
        raise ValueError(f"its box is damaged: {' '.join(found[2].split())[:80]!r}") from None
    if not np.isfinite(table).all():
        return None
    if width == 4:
        return box_of_vectors(table[:, :3], table[:, 3], periodic)
    # The bounds of a tilted box are those of its bounding box.
    xy, xz, yz = table[:, 2] if width == 3 else (0, 0, 0)
    low = table[:, 0] - (min(0, xy, xz, xy + xz), min(0, yz), 0)
    x, y, z = table[:, 1] - (max(0, xy, xz, xy + xz), max(0, yz), 0) - low
    return box_of_vectors([(x, 0, 0), (xy, y, 0), (xz, yz, z)], low, periodic)


def _take_positions(columns: dict[str, Array], box: SimulationBox | None) -> Array:
    kinds = [kind for kind in _COORDINATES if columns.keys() >= {f"x{kind}", f"y{kind}"}]
    if not kinds:
        raise ValueError(f"it has no x, xs, xu or xsu among its columns, which are {list(columns)}")
    kind = max(kinds, key=lambda kind: f"z{kind}" in columns)
    names = [axis + kind for axis in "xyz" if axis + kind in columns]
    positions = np.column_stack([as_floats(name, columns.pop(name)) for name in names])
    if not _COORDINATES[kind]:
        return positions
    if box is None:
        raise ValueError("its coordinates are scaled, and it has no box to scale them by")
    dim = len(names)
    with np.errstate(invalid="ignore", over="ignore"):
        return box.origin[:dim] + positions @ box.vectors[:dim, :dim]


def _atoms(values: list[Array], names: list[str], box: SimulationBox | None) -> Particles:
    if len(values) > len(names):
        raise BadValue(0, f"has {len(values)} columns, and ITEM: ATOMS names {len(names)}")
    columns = {_RENAMED.get(name, name): a for name, a in zip(names, values, strict=True)}
    positions = _take_positions(columns, box)
    for name, column in columns.items():
        # Only these can be words. In any other, a word is damage.
        if column.dtype.kind == "U" and name not in ("element", "type", "typelabel"):
            column = as_floats(name, column)
        columns[name] = narrowed(column, np.dtype(np.int64)) if name in _WHOLE_NUMBERS else column
    if (labels := columns.get("element")) is not None and labels.dtype.kind == "U":
        columns["element"] = labels if (symbols := element_symbols(labels)) is None else symbols
    particles = from_columns(columns, positions)
    # Each processor writes its own atoms, so their order changes from frame to frame.
    if (ids := particles.attributes.get("id")) is not None and (ids[1:] < ids[:-1]).any():
        return particles[np.argsort(ids)]
    return particles


def _large_frame(source: Source) -> Particles | None:
    """On all cores. None unless it is whole and all numbers; the slow way then names any fault."""
    head = decoded(source.data[:HEAD], "replace")
    if not (start := _ATOMS.search(head)) or not (count := _COUNT.search(head, 0, start.start())):
        return None
    names, box = start[1].split(), _box(head[: start.start()])
    end = source.data.find(b"ITEM:", len(source.data) - HEAD)
    layout = Layout(" ", len(names), first=head.count("\n", 0, start.end()))
    if "element" in names or not source.data.endswith(b"\n"):
        return None
    columns = plain_columns(source.data if end < 0 else source.data[:end], layout)
    if columns and len(columns[0]) == int(count[1]):
        with suppress(BadValue):
            return replace(_atoms([np.asarray(c, float) for c in columns], names, box), box=box)
    return None


def _frame(file: TextFile, span: range) -> Particles:
    source = file.part(span)
    if len(span) > _LARGE and (particles := _large_frame(source)):
        return particles
    text = decoded(source.data)
    if "ITEM: NUMBER OF ENTRIES" in text[:256]:
        raise ValueError("it is a dump of bonds or pairs, in the style local, and has no atoms")
    if not (start := _ATOMS.search(text)) or not (count := _COUNT.search(text, 0, start.start())):
        raise ValueError("it is cut off or damaged: a frame lacks ITEM: NUMBER OF ATOMS or ATOMS")
    box, promised = _box(text[: start.start()]), int(count[1])
    # The next frame's ITEM: TIME comes before its ITEM: TIMESTEP.
    body = text[start.end() :].partition("ITEM:")[0].rstrip(" \t\n\x1a")
    lines = body.split("\n") if body else []
    if len(lines) != promised:
        lines = [line for line in lines if line.strip()]
    require_count(promised, len(lines), "atoms")
    if not lines:
        return Particles(np.empty((0, 3)), box=box)
    require_last_digits(source)
    names = start[1].split()
    try:
        return replace(_atoms(columns_of_words(lines, len(names)), names, box), box=box)
    except BadValue as error:
        line = file.line_at(span.start) + text.count("\n", 0, start.end()) + error.row
        raise ValueError(f"line {line} {error.problem}") from None


def read_dump(source: Source) -> Frames:
    if b"DUMPATOM" in source.data[:32] or b"DUMPCUSTOM" in source.data[:32]:
        raise ValueError("it is a binary dump; convert it with LAMMPS's binary2txt")
    file = TextFile(source)
    if not (spans := file.sections(b"ITEM: TIMESTEP")):
        raise ValueError("it has no ITEM: TIMESTEP line, so it is not a LAMMPS dump")
    return Frames(len(spans), lambda frame: _frame(file, spans[frame]))
