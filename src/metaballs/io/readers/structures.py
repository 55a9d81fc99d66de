"""Molecules in PDB, mmCIF and PQR. Lengths are in ångströms, and an atom has one location.

gemmi reads the first two. PQR, whose columns are split by spaces, is beyond it.
"""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.data.particles import Particles, SimulationBox
from metaballs.extras import require
from metaballs.io.readers.assemblies import assembled
from metaballs.io.readers.beads import with_beads
from metaballs.io.readers.boxes import box_of_cell
from metaballs.io.readers.columns import from_columns
from metaballs.io.readers.elements import SYMBOLS, element_of_atom
from metaballs.io.readers.residues import narrow_text
from metaballs.io.readers.source import Frames, Source, blamed_on_file, decoded, require_last_digits
from metaballs.io.readers.systems import mended

_ATOM = re.compile(r"^[ \t]*((?:ATOM(?![A-Za-z])|HETATM).*)", re.MULTILINE)
_BETWEEN_MODELS = re.compile(r"\n(?:MODEL|ENDMDL|END)\b")
_CELL = re.compile(r"\nCRYST1(.{48})")
_ASSEMBLY = re.compile(r"\nREMARK 350.*")
_NUMBER = r"(?:\s+|(?=-))([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|inf)))"
_PQR_ATOM = re.compile(
    # A full column touches the one before it, as in "HETATM12345", "A1001" and "-100.0-200.0".
    r"(?:ATOM|HETATM)\s*\S+\s+(\S{1,4}|\S+)\s*(\S+)\s+(\S+\s+|[A-Za-z]?)(-?\d{1,9})[A-Za-z]?"
    rf"{_NUMBER * 5}(?:\s+([A-Za-z]+)\S*)?\s*"
)


def _gemmi() -> Any:
    return require("gemmi", "molecules", "reading PDB and mmCIF files")


def _has(record: str, text: str) -> bool:
    return text.startswith(record) or f"\n{record}" in text


def _models(text: str) -> list[str]:
    """Those of a PDB or PQR file."""
    last = text[text.rfind("\n") + 1 :]
    if _has("ENDMDL", text) and text.rfind("\nMODEL") > text.rfind("\nEND"):
        raise ValueError("it is cut off within its last model")
    # Other programs may leave END out, but the Protein Data Bank never does.
    if _has("HEADER", text) and _has("SEQRES", text) and not _has("END", text):
        raise ValueError("it is cut off: it has the header of a whole entry, and no END line")
    if last and ("ATOM".startswith(last) or "HETATM".startswith(last)):
        raise ValueError("it is cut off within its last atom")
    models = [part for part in _BETWEEN_MODELS.split(text) if _ATOM.search(part)]
    if not models:
        raise ValueError("it has no ATOM or HETATM lines")
    return models


def _one_location(flat: Any, atoms: dict[str, Array]) -> Array:
    """A mask that keeps, in each residue, the most occupied of its alternate locations.

    gemmi's own way would also drop a ligand's atoms that merely share a name.
    """
    kept = flat.altlocs == 0
    residues = defaultdict(list)
    chains, numbers, codes = atoms["chain"], atoms["residue_number"], flat.icodes
    for row in np.flatnonzero(np.isin(numbers, numbers[~kept])):
        residues[chains[row], numbers[row], codes[row]].append(row)
    letters, shares = flat.altlocs, flat.occ
    for rows in map(np.array, residues.values()):
        names = set(atoms["atom"][rows[kept[rows]]])
        choices = [rows[letters[rows] == letter] for letter in np.unique(letters[rows]) if letter]
        choices.sort(key=lambda choice: -round(float(shares[choice].mean()), 3))
        for choice in choices:
            if atoms["residue"][choice[0]] == atoms["residue"][choices[0][0]]:
                kept[choice] = [name not in names for name in atoms["atom"][choice]]
                names.update(atoms["atom"][choice])
    return kept


def _from_model(
    model: Any, assemblies: Any, box: SimulationBox | None, source: Source
) -> Particles:
    gemmi, assembly = _gemmi(), source.reading.assembly
    structure = gemmi.Structure()
    structure.add_model(assembled(gemmi, model, assemblies, assembly))
    with blamed_on_file("it is damaged"):
        flat = gemmi.FlatStructure(structure)
    flat.strings_as_numbers = False
    atoms = {
        "element": narrow_text(flat.element_names),
        "chain": narrow_text(flat.chain_ids),
        "residue": narrow_text(flat.residue_names),
        "b_factor": flat.b_iso.astype(np.float64).round(4),
        "residue_number": flat.resnums.copy(),
        "atom": narrow_text(flat.atom_names),
    }
    kept = _one_location(flat, atoms)
    columns = with_beads({name: values[kept] for name, values in atoms.items()})
    particles = replace(
        from_columns(columns, flat.pos[kept]), box=box if assembly is None else None
    )
    return mended(particles) if source.reading.whole else particles


@cache
def _element_by_column(name: str, residue: str) -> str | None:
    """The format starts a symbol of two letters in column 13, and one of one letter in 14."""
    if name[0] == "H" and name[1] != "G":  # HO2 and HE1 are hydrogens far more often.
        return None
    known = _gemmi().find_tabulated_residue(residue)
    polymer = known is not None and (known.is_amino_acid() or known.is_nucleic_acid())
    return (
        name[:2].title() if name[:2].title() in SYMBOLS and name[3] == " " and not polymer else None
    )


def _keeps_to_columns(lines: list[str]) -> bool:
    """Some programs start every name in column 13, where CA and HG then say nothing."""
    names = {line[12:16] for line in lines}
    return all(n[:2].title() in SYMBOLS for n in names if n[:1].isalpha() and n.endswith(" "))


def _pdb_line(line: str, aligned: bool, place: int) -> str:
    """An atom's line with its element, and without what old files keep in the last columns.

    Its residue's place in the file goes in as a segment. Otherwise gemmi gathers the residues that
    share a number, as in a dimer with no chains, and the atoms lose their order.
    """
    try:
        float(line[30:38]), float(line[38:46]), float(line[46:53] + line[53])
    except ValueError, IndexError:
        raise ValueError(f"this atom is cut off, or is not in PDB's columns: {line!r}") from None
    element = line[76:78].strip().title()
    if element not in SYMBOLS:
        name, residue = line[12:16], line[17:21].strip()
        by_column = _element_by_column(name, residue) if aligned else None
        element = by_column or element_of_atom(name.strip(), residue)
    return f"{line[:66]:72}{place % 2**16:04X}{element:>2}"


def _parsed_pdb(text: str) -> Any:
    gemmi = _gemmi()
    with blamed_on_file("it is damaged"):
        return gemmi.read_pdb_string(text)


def _pdb_frames(text: str, source: Source) -> Frames:
    models, cells = _models(text), _CELL.findall(f"\n{text}")
    header = _parsed_pdb("REMARK" + "".join(_ASSEMBLY.findall(f"\n{text}")))

    def at(frame: int) -> Particles:
        aligned = _keeps_to_columns(lines := _ATOM.findall(models[frame]))
        residues = enumerate(groupby(lines, lambda line: line[17:27]))
        rows = (_pdb_line(line, aligned, place) for place, (_, own) in residues for line in own)
        structure = _parsed_pdb("\n".join(rows))
        box = None
        with suppress(IndexError, ValueError):  # A simulation has a cell for each model.
            box = box_of_cell(cells[frame if len(cells) == len(models) else 0].split())
        return _from_model(structure[0], header.assemblies, box, source)

    return Frames(len(models), at)


def read_pdb(source: Source) -> Frames:
    source = source.in_utf8()
    *above, last = source.last_lines().split("\n")
    lengths = [len(line) for line in above[1:] if _ATOM.match(line)]
    if _ATOM.match(last) and len(last) < min(lengths, default=0):
        raise ValueError("it is cut off within its last atom")
    return _pdb_frames(decoded(source.data), source)


def read_mmcif(source: Source) -> Frames:
    gemmi, text = _gemmi(), decoded(source.in_utf8().data)
    # The Protein Data Bank closes every table with a line of "#".
    last = text.rstrip().rpartition("\n")[2]
    if _ATOM.match(last) and _has("_pdbx_database_status", text) and _has("# \nloop_", text):
        raise ValueError("it is cut off within its atoms")
    try:
        structures = list(map(gemmi.make_structure_from_block, gemmi.cif.read_string(text)))
    except (RuntimeError, ValueError) as error:
        raise ValueError(f"it is cut off, or is not mmCIF: {error}") from None
    structure = next((found for found in structures if len(found)), None)
    if structure is None:
        raise ValueError("it has no whole table of atoms, _atom_site, with Cartesian coordinates")
    box = box_of_cell(structure.cell.parameters)
    return Frames(
        len(structure),
        lambda frame: _from_model(structure[frame], structure.assemblies, box, source),
    )


def _pqr_element(name: str, residue: str, given: str) -> str:
    return given.title() if given.title() in SYMBOLS[1:] else element_of_atom(name, residue)


def _from_pqr(lines: list[str]) -> Particles:
    words: list[str] = []
    for line in lines:
        if not (atom := _PQR_ATOM.fullmatch(line)):
            raise ValueError(f"this atom is cut off, or lacks a charge or a radius: {line!r}")
        words += atom.groups("")
    names, residues, chains, numbers, *reals, elements = (
        words[n :: _PQR_ATOM.groups] for n in range(_PQR_ATOM.groups)
    )
    columns = {
        "element": np.array([*map(cache(_pqr_element), names, residues, elements, strict=True)]),
        "chain": np.strings.strip(chains),
        "residue": np.array(residues),
        "atom": np.array(names),
        "residue_number": np.array(numbers, np.int64),
    }
    reals_named = zip((*"xyz", "charge", "radius"), np.array(reals, float), strict=True)
    return from_columns(with_beads(columns | dict(reals_named)))


def read_pqr(source: Source) -> Frames:
    require_last_digits(source := source.in_utf8())
    models = _models(decoded(source.data))
    return Frames(len(models), lambda frame: _from_pqr(_ATOM.findall(models[frame])))
