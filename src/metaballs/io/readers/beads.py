"""Coarse-grained models, in which a bead stands for several atoms. Radii are in ångströms."""

import numpy as np

from metaballs.arrays import Array
from metaballs.io.readers.residues import BEAD_WATERS, HEAVY_ATOMS, Atoms, among
from metaballs.messages import say

_RADII = {"regular": 2.5, "small": 2.2, "tiny": 1.8, "virtual": 0.0}
"""For Martini 3's three sizes: about midway between sigma / 2 and where two beads rest."""
_SIZES = {
    (residue, bead): size
    for size, beads, residues in [
        ("small", "BB", "ALA GLY PRO VAL"),
        ("small", "SC1 SC2", "ARG ASN ASP ILE LEU LYS PRO THR VAL"),
        ("small", "SC1", "PHE"),
        ("tiny", "SC2 SC3", "PHE"),
        ("tiny", "SC1 SC2 SC3 SC4 SC5", "ALA CYS SER HIS HID HIE HIP HSD HSE HSP TRP TYR"),
        ("tiny", "SC1 SC2 SC3 SC4", "A C G T U DA DC DG DT"),
        ("virtual", "CA", " ".join(HEAVY_ATOMS)),  # A Gō model's site, which lies on BB.
        ("small", "SW", "SW"),
        ("tiny", "TW", "TW"),
    ]
    for residue in residues.split()
    for bead in beads.split()
}
"""All others are regular."""
_TELLTALES = (("PO4",), ("GL1", "GL2"), ("AM1", "AM2"), ("BB1", "BB2"), ("ROH", "R1"))
"""Beads of Martini's phospholipids, glycerides, sphingolipids, nucleic acids and sterols."""
_FEWEST_WATERS = 20
_ALPHA_CARBON = 1.55
"""Times the cube root of its residue's heavy atoms, it gives a protein its all-atom volume."""


def _is_martini(atoms: Atoms) -> bool:
    names, residues = atoms["atom"], atoms["residue"]
    if np.isin(residues[names == "BB"], list(HEAVY_ATOMS)).any():
        return True
    if (names == "O").any():  # It has atoms, among which any name may turn up.
        return False
    if any(all((names == name).any() for name in beads) for beads in _TELLTALES):
        return True
    if np.isin(residues[names == "W"], BEAD_WATERS).sum() < _FEWEST_WATERS:
        return False
    say("its residues called W are taken for Martini's water, and not for tungsten")
    return True


def with_beads(atoms: dict[str, Array]) -> dict[str, Array]:
    """A Martini model's columns get a `bead` size and a `radius`, and lose their `element`."""
    if not atoms.keys() >= {"atom", "residue"} or not _is_martini(atoms):
        return atoms
    pairs = zip(atoms["residue"].tolist(), atoms["atom"].tolist(), strict=True)
    sizes = [_SIZES.get(pair, "regular") for pair in pairs]
    beads = {"bead": np.array(sizes), "radius": np.array([_RADII[size] for size in sizes])}
    return beads | {name: values for name, values in atoms.items() if name != "element"}


def with_traces(atoms: Atoms, radii: Array, swelling: float) -> Array:
    """These radii, but that an alpha carbon listed beside another stands for its whole residue."""
    alpha = among(atoms, "atom", ("CA",), len(radii))
    if not (alpha[1:] & alpha[:-1]).any():
        return radii
    alpha[alpha] = among(atoms, "residue", tuple(HEAVY_ATOMS), len(radii))[alpha]
    beside = np.pad(alpha, 1)
    if not (alone := alpha & (beside[2:] | beside[:-2])).any():
        return radii
    counts = [HEAVY_ATOMS[name] for name in atoms["residue"][alone].tolist()]
    radii = radii.copy()
    radii[alone] = (swelling * _ALPHA_CARBON * np.cbrt(counts)).round(2)
    return radii
