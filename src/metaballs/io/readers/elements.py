"""Chemical elements, from the ways in which files label an atom. A symbol is spelt as in "Fe"."""

import re
from functools import lru_cache

import numpy as np

from metaballs.arrays import Array

UNKNOWN = "X"
_BY_NUMBER = """X H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga
Ge As Se Br Kr Rb Sr Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb
Dy Ho Er Tm Yb Lu Hf Ta W Re Os Ir Pt Au Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es
Fm Md No Lr"""
SYMBOLS = (*_BY_NUMBER.split(), "D")
_CHARMM_IONS = {"SOD": "Na", "POT": "K", "CLA": "Cl", "CAL": "Ca", "CES": "Cs", "LIT": "Li"}
_NEVER_ORGANIC = {
    "Ag",
    "Al",
    "Au",
    "Br",
    "Cl",
    "Cu",
    "Fe",
    "Li",
    "Mg",
    "Mn",
    "Se",
    "Si",
    "Ti",
    "Zn",
}
"""Names that, unlike CA or HG, are not also a place in an amino acid."""


def _letters(label: str) -> str:
    return re.sub(r"^\d*([A-Za-z]*).*", r"\1", label)


@lru_cache(maxsize=4096)
def element_of_atom(name: str, residue: str) -> str:
    """From an atom's name in a force field: CA is carbon, unless it is a residue by itself."""
    letters = _letters(name).upper()
    symbol = letters.title()
    if letters == _letters(residue).upper() and (symbol in SYMBOLS or letters in _CHARMM_IONS):
        return _CHARMM_IONS.get(letters, symbol)
    if symbol in _NEVER_ORGANIC:
        return symbol
    return letters[:1] if letters[:1] in SYMBOLS else UNKNOWN


def is_elements(labels: Array) -> bool:
    """Whether all of these words are symbols, and not all that of an unknown element."""
    kinds = {kind.title() for kind in np.unique(labels).tolist()}
    return kinds <= set(SYMBOLS) and bool(kinds - {UNKNOWN})


def _element_of_label(label: str | float, force_field: bool) -> str:
    if not isinstance(label, str):
        return SYMBOLS[int(label)] if label in range(SYMBOLS.index("D")) else UNKNOWN
    symbol = _letters(label).title()
    if symbol not in SYMBOLS or (force_field and label.isupper()):
        return element_of_atom(label, "")
    return symbol


def element_symbols(labels: Array) -> Array | None:
    """From atomic numbers, or labels such as "FE" and "C12". None unless they are mostly that."""
    kinds, which = np.unique(labels, return_inverse=True)
    others = {_letters(kind).title() for kind in kinds.tolist() if isinstance(kind, str)}
    others -= set(SYMBOLS)  # Beside a name such as CB, which is no element, CA is not calcium.
    symbols = np.array([_element_of_label(kind, bool(others)) for kind in kinds.tolist()], "U2")
    if any(len(other) > 3 for other in others) or 2 * (symbols == UNKNOWN).sum() > len(kinds):
        return None
    return symbols[which]
