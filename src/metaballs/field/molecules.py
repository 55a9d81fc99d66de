"""A molecule's Gaussian surface. Lengths are in ångströms."""

from typing import Any

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.colors import opaque_colors
from metaballs.extras import require
from metaballs.field.field import Field
from metaballs.files.readers.elements import element_symbols, is_elements
from metaballs.files.readers.particles import Particles

_WATERS = ("HOH", "DOD", "H2O", "WAT", "SOL", "TIP", "TIP3", "TIP4", "TIP5", "TP3", "SPC", "T3P")
_HYDROGENS = ("H", "D")
_ELEMENT_COLORS = {
    **dict(H="#ffffff", D="#ffffc0", C="#909090", N="#3050f8", O="#ff0d0d", P="#ff8000"),
    **dict(S="#ffff30", Se="#ffa100", B="#ffb5b5", Si="#f0c8a0", F="#90e050", Cl="#1ff01f"),
    **dict(Br="#a62929", I="#940094", Li="#cc80ff", Na="#ab5cf2", K="#8f40d4", Mg="#8aff00"),
    **dict(Ca="#3dff00", Al="#bfa6a6", Ti="#bfc2c7", Mn="#9c7ac7", Fe="#e06633", Co="#f090a0"),
    **dict(Ni="#50d050", Cu="#c88033", Zn="#7d80b0", Ag="#c0c0c0", Pt="#d0d0e0", Au="#ffd123"),
}
"""Jmol's, which most viewers share."""
_RESIDUE_COLORS = {
    name: color
    for color, names in {
        "#e6dfcf": "ALA GLY ILE LEU MET MSE PRO VAL",
        "#b48ad9": "PHE TRP TYR",
        "#5fc08b": "ASN GLN SER THR",
        "#f2d03b": "CYS CYX",
        "#e5484d": "ASP GLU",
        "#3e6fe0": "ARG LYS",
        "#8fb4f2": "HIS HID HIE HIP HSD HSE HSP",
        "#f28e5c": "A DA",
        "#f2c94c": "C DC",
        "#6fcf7f": "G DG",
        "#56b4e9": "T U DT",
    }.items()
    for name in names.split()
}
"""Greasy, aromatic, polar, sulphur, acid, base and histidine; then the bases of DNA and RNA."""
_OTHER_COLOR = "#ff69b4"
_NAMED_COLORS = {"element": _ELEMENT_COLORS, "residue": _RESIDUE_COLORS}


def is_molecule(particles: Particles) -> bool:
    """Whether these are atoms: in 3D, each with the symbol of an element."""
    elements = particles.attributes.get("element")
    if elements is None or elements.dtype.kind != "U" or particles.positions.shape[1] != 3:
        return False
    return is_elements(elements)


def _van_der_waals(elements: Array) -> Array:
    gemmi = require("gemmi", "molecules", "finding the radii of atoms")
    kinds, which = np.unique(elements, return_inverse=True)
    return np.array([round(gemmi.Element(kind).vdw_r, 2) for kind in kinds.tolist()])[which]


def _scale_colors(values: Array, about_zero: bool) -> Array:
    """Blue through white to red. A few wild values do not wash out the rest."""
    from cmap import Colormap

    low, high = np.percentile(values, [2, 98])
    if about_zero:  # Chemists show a positive charge in blue.
        low = max(-low, high)
        high = -low
    shares = (values - low) / (high - low) if high != low else np.full(len(values), 0.5)
    return Colormap("matplotlib:coolwarm")(shares.clip(0, 1))[:, :3]


def _colors(attributes: dict[str, Array], color_by: str) -> Array:
    values = checks.named("color_by", color_by, attributes, np.ndarray)
    if values.ndim != 1:
        raise ValueError(f"color_by needs one value for each atom, and {color_by!r} has several")
    if values.dtype.kind != "U":
        return _scale_colors(values.astype(np.float64), about_zero=color_by == "charge")
    kinds, which = np.unique(values, return_inverse=True)
    if color_by in _NAMED_COLORS:
        named = _NAMED_COLORS[color_by]
        return opaque_colors([named.get(kind, _OTHER_COLOR) for kind in kinds.tolist()])[which]
    from cmap import Colormap

    palette = Colormap("seaborn:tab10_new").color_stops.color_array[:, :3]
    return palette[which % len(palette)]


def molecule(
    particles: Particles,
    color_by: str | None = "element",
    water: bool = False,
    hydrogens: bool = True,
    **options: Any,
) -> Field:
    """A Gaussian ball for each atom, of its van der Waals radius unless the file gives one.

    Args:
        particles: What `read` gives, or some of it.
        color_by: "element", "chain", "residue", "b_factor" or any other attribute. None leaves
            the particles' own colours.
        water: Whether to keep the residues that are water.
        hydrogens: Whether to keep the hydrogens that the file has.
        options: Any other arguments of `Field`, such as `falloff=mb.Gaussian(sharpness=1)`.
    """
    if not isinstance(particles, Particles):
        raise TypeError(f"molecule needs what mb.read gives, not {checks.quoted(particles)}")
    attributes = dict(particles.attributes)
    elements = element_symbols(attributes["element"]) if "element" in attributes else None
    if elements is not None:
        attributes["element"] = elements
    elif particles.radii is None and "radii" not in options:
        raise ValueError(f"{particles!r} has neither elements nor radii; use mb.cloud for these")
    elif color_by == "element":
        color_by = None

    kept = np.ones(len(particles), bool)
    if not water and "residue" in attributes:
        kept &= ~np.isin(attributes["residue"], _WATERS)
        if len(kept) and not kept.any():
            raise ValueError("every atom is in a water; keep those with water=True (--water)")
    if not hydrogens and elements is not None:
        kept &= ~np.isin(elements, _HYDROGENS)
    atoms = Particles(particles.positions, particles.radii, particles.colors, attributes)[kept]
    if not len(atoms):
        raise ValueError("there are no atoms to make a molecule of")

    own: dict[str, Any] = dict(falloff="gaussian", attributes=atoms.attributes)
    if "radii" not in options:
        own["radii"] = (
            _van_der_waals(atoms.attributes["element"]) if atoms.radii is None else atoms.radii
        )
    own["colors"] = atoms.colors if color_by is None else _colors(atoms.attributes, color_by)
    return Field(atoms.positions, **own | options)
