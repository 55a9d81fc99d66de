"""The atoms of a simulation, from MDAnalysis: their names, residues, elements and bonds."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.extras import require
from metaballs.io.readers.beads import with_beads
from metaballs.io.readers.elements import SYMBOLS, element_of_atom
from metaballs.io.readers.residues import narrow_text
from metaballs.io.readers.source import blamed_on_file, unpacked_name
from metaballs.io.stamps import stamp

MDANALYSIS_NAMES = {
    "atom": "names",
    "residue": "resnames",
    "residue_number": "resids",
    "chain": "chainIDs",
    "segment": "segids",
    "type": "types",
    "element": "elements",
    "charge": "charges",
    "b_factor": "tempfactors",
    "radius": "radii",
}
"""Of our attributes."""
TOPOLOGIES = ".gro .pdb .pqr .mol2 .xyz .tpr .psf .prmtop .parm7 .data"

_IN_USE = threading.RLock()


@contextmanager
def mdanalysis(purpose: str) -> Iterator[Any]:
    """The library, for one thread at a time, without its warnings of what a file leaves out."""
    with _IN_USE:
        library = require("MDAnalysis", "trajectories", purpose)
        with warnings.catch_warnings(action="ignore"):
            yield library


class Topology(NamedTuple):
    length: int
    columns: dict[str, Array]
    bonds: Array
    """(B, 2) rows. A file may list only some of its bonds, or none."""


def _column(values: Array) -> Array:
    if values.dtype.kind == "f":  # Charges and the like have few decimals, and came as float32.
        return values.astype(np.float64).round(6)
    return narrow_text(values.astype(str)) if values.dtype.kind in "OU" else values


def _elements(columns: dict[str, Array]) -> Array:
    """Those that the file gives, and the rest from the atoms' names."""
    blank = np.full(len(columns["atom"]), "")
    labels = (columns.get(name, blank).tolist() for name in ("element", "atom", "residue"))
    known = {symbol.upper(): symbol for symbol in SYMBOLS[1:]}
    return np.array(
        [
            known.get(given.upper()) or element_of_atom(name, residue)
            for given, name, residue in zip(*labels, strict=True)
        ],
        "U2",
    )


def topology_of(atoms: Any) -> Topology:
    """Of an `AtomGroup`."""
    columns = {
        ours: _column(values)
        for ours, theirs in MDANALYSIS_NAMES.items()
        if (values := getattr(atoms, theirs, None)) is not None
    }
    for name in columns.keys() & {"chain", "segment", "type"}:
        if columns[name].dtype.kind == "U" and np.isin(columns[name], ["", "SYSTEM"]).all():
            del columns[name]
    if "atom" in columns:
        columns["element"] = _elements(columns)
    if "segment" in columns:  # CHARMM and GROMACS have these in place of chains.
        columns.setdefault("chain", columns["segment"])
    bonds = np.empty((0, 2), np.int64)
    if listed := getattr(atoms.universe, "bonds", None):
        rows = np.full(len(atoms.universe.atoms), -1)
        rows[atoms.ix] = np.arange(len(atoms))
        bonds = rows[listed.indices]
    return Topology(len(atoms), with_beads(columns), bonds[(bonds >= 0).all(axis=1)])


def parsed_topology(library: Any, file: Any, kind: str) -> Topology:
    """Only the parser runs, so no coordinates are read."""
    with library.topology.core.get_parser_for(file, format=kind)(file) as parser:
        return topology_of(library.Universe(parser.parse(), to_guess=()).atoms)


@lru_cache(maxsize=1)
def _read_topology(path: Path, _stamp: str) -> Topology:
    """Numbered files share one. The stamp is only a key, so that a change is seen."""
    ending, subject = unpacked_name(path).suffix.lower(), f"its topology {str(path)!r}"
    if ending not in TOPOLOGIES.split():
        raise ValueError(f"{subject} must end in one of {TOPOLOGIES.replace(' ', ', ')}")
    path.open("rb").close()  # A missing file is not a damaged one.
    with (
        mdanalysis("reading a topology") as library,
        blamed_on_file(f"{subject} is cut off, or is not {ending[1:].upper()}"),
    ):
        return parsed_topology(library, str(path), ending[1:])


forget_topology = _read_topology.cache_clear


def read_topology(path: Path) -> Topology:
    return _read_topology(path, stamp(path))
