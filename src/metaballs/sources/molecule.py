"""A molecule's Gaussian surface. Lengths are in ångströms."""

from dataclasses import replace
from typing import Any

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.data.particles import Particles
from metaballs.extras import require
from metaballs.field.field import Field
from metaballs.io.readers.elements import element_symbols, is_elements
from metaballs.sources.coloring import Span, colors_of
from metaballs.sources.electrostatics import USUAL_RANGE, surface_potentials

_WATERS = ("HOH", "DOD", "H2O", "WAT", "SOL", "TIP", "TIP3", "TIP4", "TIP5", "TP3", "SPC", "T3P")
_HYDROGENS = ("H", "D")


def is_molecule(particles: Particles) -> bool:
    """Whether these are atoms: in 3D, each with the symbol of an element."""
    elements = particles.attributes.get("element")
    if elements is None or elements.dtype.kind != "U" or particles.positions.shape[1] != 3:
        return False
    return is_elements(elements)


def is_electrostatic(atoms: Particles, color_by: str | None) -> bool:
    """Whether a molecule's colours are to show its potential."""
    charges = atoms.attributes.get("charge") if color_by == "charge" else None
    return charges is not None and charges.ndim == 1 and charges.dtype.kind in "iuf"


def _van_der_waals(elements: Array) -> Array:
    gemmi = require("gemmi", "molecules", "finding the radii of atoms")
    kinds, which = np.unique(elements, return_inverse=True)
    return np.array([round(gemmi.Element(kind).vdw_r, 2) for kind in kinds.tolist()])[which]


def molecule(
    particles: Particles,
    color_by: str | None = "element",
    water: bool = False,
    hydrogens: bool = True,
    *,
    color_range: Span | None = None,
    **options: Any,
) -> Field:
    """A Gaussian ball for each atom, of its van der Waals radius unless the file gives one.

    Args:
        particles: What `read` gives, or some of it.
        color_by: "element", "chain", "residue", "b_factor" or any other attribute. None leaves
            the particles' own colours. "charge" gives an electrostatic map.
        water: Whether to keep the residues that are water.
        hydrogens: Whether to keep the hydrogens that the file has.
        color_range: The numbers at the two ends of the scale, where `color_by` names numbers.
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
    charged = kept.copy()  # A hydrogen that is not shown still has its charge.
    if not hydrogens and elements is not None:
        kept &= ~np.isin(elements, _HYDROGENS)
    atoms = Particles(particles.positions, particles.radii, particles.colors, attributes)[kept]
    if not len(atoms):
        raise ValueError("there are no atoms to make a molecule of")

    own: dict[str, Any] = dict(falloff="gaussian", attributes=atoms.attributes, kind="molecule")
    if "radii" not in options:
        own["radii"] = (
            _van_der_waals(atoms.attributes["element"]) if atoms.radii is None else atoms.radii
        )
    if is_electrostatic(atoms, color_by):
        color_range = USUAL_RANGE if color_range is None else color_range
        limit = abs(checks.numbers("color_range", color_range)).max()
        sources = particles.positions[charged], attributes["charge"][charged]
        potentials = surface_potentials(Field(atoms.positions, **own | options), *sources, limit)
        atoms = replace(atoms, attributes={"charge": potentials})
    own["colors"] = colors_of(atoms, color_by, color_range)
    return Field(atoms.positions, **own | options)
