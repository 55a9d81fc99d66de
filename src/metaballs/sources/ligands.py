"""Which atoms belong to a chain of a protein or a nucleic acid, and which are bound to one.

Record types cannot tell: a modified residue is HETATM too, and most formats have none.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.data.particles import Particles
from metaballs.io.readers.residues import HEAVY_ATOMS, among, is_beads, residue_indices

_STANDARD = (*HEAVY_ATOMS, "A", "C", "G", "U", "DA", "DC", "DG", "DT")
_LINKS = (("C",), ("N",)), (("O3'", "O3*"), ("P",))
"""The atoms of one residue and of the next that a backbone's bond joins."""
_LONGEST_BOND = 2.0


def _places(atoms: Particles, residues: Array, names: tuple[str, ...]) -> Array:
    """Where each residue's atom of this name is, or NaN."""
    places = np.full((residues[-1] + 1, 3), np.nan)
    named = among(atoms.attributes, "atom", names, len(atoms))
    places[residues[named]] = atoms.positions[named]
    return places


def is_polymer(atoms: Particles) -> Array:
    """A mask of the standard residues, and of all others that a backbone runs through.

    An amino acid that is free, with its own OXT and no neighbour, is a ligand.
    """
    columns, count = atoms.attributes, len(atoms)
    if not count or is_beads(columns) or not columns.keys() >= {"residue", "atom"}:
        return np.ones(count, bool)
    residues = residue_indices(columns, count)
    linked = np.zeros(residues[-1] + 1, bool)
    for end, start in _LINKS:
        bonds = _places(atoms, residues, start)[1:] - _places(atoms, residues, end)[:-1]
        joined = np.linalg.norm(bonds, axis=1) < _LONGEST_BOND
        linked[1:] |= joined
        linked[:-1] |= joined
    is_open = np.isnan(_places(atoms, residues, ("OXT",))[:, 0])
    return linked[residues] | (among(columns, "residue", _STANDARD, count) & is_open[residues])
