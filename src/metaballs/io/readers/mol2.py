"""Tripos MOL2. Each molecule in a file is a frame.

Its atoms are a plain table. MDAnalysis refuses a library of molecules that differ in size, and a
column of charges under NO_CHARGES, both of which are common.
"""

import re
from dataclasses import replace

import numpy as np

from metaballs.data.particles import Particles
from metaballs.io.readers.boxes import box_of_cell
from metaballs.io.readers.columns import as_floats, from_columns, narrowed
from metaballs.io.readers.elements import SYMBOLS, element_of_atom
from metaballs.io.readers.source import (
    Frames,
    Source,
    decoded,
    require_count,
    require_last_digits,
)
from metaballs.io.readers.streams import TextFile

_COLUMNS = ("id", "atom", "x", "y", "z", "type", "residue_number", "residue", "charge")
_REQUIRED = 6
_NUMBERED_RESIDUE = re.compile(r"^([A-Z]{3})\d+$")


def _rows(section: str) -> list[list[str]]:
    return [words for line in section.split("\n") if (words := line.split()) and words[0][0] != "#"]


def _element(kind: str, name: str, residue: str) -> str:
    """SYBYL's types start with the element, as in C.ar. Amber's and GAFF's do not."""
    symbol = kind.partition(".")[0]
    return symbol if symbol in SYMBOLS else element_of_atom(name, residue)


def _atoms(rows: list[list[str]]) -> Particles:
    width = min(max(_REQUIRED, *map(len, rows)), len(_COLUMNS))
    if short := next((words for words in rows if len(words) < width), None):
        raise ValueError(f"this atom is cut off or damaged: {' '.join(short)!r}")
    columns = dict(zip(_COLUMNS, map(np.array, zip(*rows, strict=False)), strict=False))
    del columns["id"]
    if "residue_number" in columns:
        numbers = as_floats("its residue's number", columns["residue_number"])
        columns["residue_number"] = narrowed(numbers, np.dtype(np.int64))
    if "charge" in columns:
        columns["charge"] = as_floats("its charge", columns["charge"])
    residues = [_NUMBERED_RESIDUE.sub(r"\1", words[7]) if width > 7 else "" for words in rows]
    if "residue" in columns:
        columns["residue"] = np.array(residues)
    labels = columns["type"].tolist(), columns["atom"].tolist(), residues
    return from_columns({"element": np.array([*map(_element, *labels, strict=True)])} | columns)


def _molecule(source: Source) -> Particles:
    _, *parts = re.split(r"@<TRIPOS>(\w+).*\n?", decoded(source.data))
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    counts = _rows(sections.get("MOLECULE", "").partition("\n")[2])  # After the name, if any.
    if not counts or not counts[0][0].isdecimal():
        raise ValueError("it is cut off or damaged: a molecule has no count of atoms")
    promised, rows = int(counts[0][0]), _rows(sections.get("ATOM", ""))
    require_count(promised, len(rows), "atoms")
    if parts[-2] == "ATOM":
        require_last_digits(source)
    cell = next(iter(_rows(sections.get("CRYSIN", ""))), [])[:6]
    box = box_of_cell(as_floats("its cell", np.array(cell))) if len(cell) == 6 else None
    return replace(_atoms(rows) if rows else Particles(np.empty((0, 3))), box=box)


def read_mol2(source: Source) -> Frames:
    text = TextFile(source)
    if not (spans := text.sections(b"@<TRIPOS>MOLECULE")):
        raise ValueError("it has no @<TRIPOS>MOLECULE line, so it is not MOL2")
    return Frames(len(spans), lambda frame: _molecule(text.part(spans[frame])))
