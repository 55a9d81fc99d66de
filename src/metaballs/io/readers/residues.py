"""What the names of residues and atoms say about a molecule."""

from collections.abc import Mapping

import numpy as np

from metaballs.arrays import Array

type Atoms = Mapping[str, Array]
"""Attributes such as `atom` and `residue`, any of which may be missing."""

HEAVY_ATOMS = {
    name: count
    for count, names in {
        4: "GLY",
        5: "ALA UNK",
        6: "CYS CYX CYM SER",
        7: "PRO THR VAL",
        8: "ASN ASP ASH ILE LEU MET MSE",
        9: "GLN GLU GLH LYS LYN",
        10: "HIS HID HIE HIP HSD HSE HSP",
        11: "ARG PHE",
        12: "TYR",
        14: "TRP",
    }.items()
    for name in names.split()
}
"""Of each amino acid in a chain, under its own name and those that force fields give it."""

BEAD_WATERS = ("W", "WF", "WN", "PW", "SW", "TW")
_WATERS = """HOH DOD H2O WAT SOL TIP TIP3 TIP4 TIP5 TP3 TP4 TP5 T3P T4P T4E T5P SPC SPCE OPC OPC3
SWM4"""
_BACKBONE = ("CA", "BB", "BB1", "C4'")


def narrow_text(names: Array) -> Array:
    """No wider than the longest, as a mesh has a copy at every vertex."""
    return names.astype(f"U{np.strings.str_len(names).max(initial=1)}")


def among(atoms: Atoms, attribute: str, names: tuple[str, ...], count: int) -> Array:
    """A mask of those of `count` atoms whose attribute is one of these names."""
    if (values := atoms.get(attribute)) is None or values.shape != (count,):
        return np.zeros(count, bool)
    return np.isin(values, names) if values.dtype.kind in "UO" else np.zeros(count, bool)


def is_beads(atoms: Atoms) -> bool:
    return atoms.keys() >= {"bead", "residue", "atom"}


def is_water(atoms: Atoms, count: int) -> Array:
    """Among atoms, as opposed to beads, a residue called W is tungsten."""
    names = (*_WATERS.split(), *(BEAD_WATERS if is_beads(atoms) else ()))
    return among(atoms, "residue", names, count)


def is_backbone(atoms: Atoms, count: int) -> Array:
    """One atom or bead in each residue of a protein or a nucleic acid."""
    return among(atoms, "atom", _BACKBONE, count) & ~among(atoms, "element", ("Ca",), count)


def residue_indices(atoms: Atoms, count: int) -> Array:
    """From 0, in the file's order. The residues' own numbers repeat, and wrap round."""
    starts = np.zeros(count, bool)
    for name in atoms.keys() & {"residue_number", "residue", "chain", "segment"}:
        starts[1:] |= atoms[name][1:] != atoms[name][:-1]
    return np.cumsum(starts)
