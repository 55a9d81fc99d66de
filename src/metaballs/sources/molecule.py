"""A molecule's Gaussian surface. Lengths are in ångströms."""

from dataclasses import replace
from typing import Any

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.data.particles import Particles
from metaballs.extras import require
from metaballs.field.field import Field
from metaballs.io.readers.beads import with_traces
from metaballs.io.readers.elements import element_symbols, is_elements
from metaballs.io.readers.objects import from_object
from metaballs.io.readers.residues import is_beads, is_water
from metaballs.sources.coloring import Span, colors_of
from metaballs.sources.electrostatics import USUAL_RANGE, surface_potentials

_HYDROGENS = ("H", "D")


def is_molecule(particles: Particles) -> bool:
    """Whether these are atoms: in 3D, each with the symbol of an element, or the size of a bead."""
    if is_beads(particles.attributes):
        return True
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


def _radii(atoms: Particles) -> Array:
    if atoms.radii is not None:
        return atoms.radii
    return with_traces(atoms.attributes, _van_der_waals(atoms.attributes["element"]))


def molecule(
    particles: Any,
    color_by: str | None = "element",
    water: bool = False,
    hydrogens: bool = True,
    *,
    color_range: Span | None = None,
    **options: Any,
) -> Field:
    """A Gaussian ball for each atom, of its van der Waals radius unless the file gives one.

    A coarse-grained bead, or an alpha carbon that stands for its residue, has a size to match.

    Args:
        particles: What `read` gives or some of it, an MDAnalysis `AtomGroup`, ASE's `Atoms`, or a
            DataFrame.
        color_by: "element", "chain", "residue", "b_factor" or any other attribute. None leaves
            the particles' own colours. "charge" gives an electrostatic map.
        water: Whether to keep the residues that are water.
        hydrogens: Whether to keep the hydrogens that the file has.
        color_range: The numbers at the two ends of the scale, where `color_by` names numbers.
        options: Any other arguments of `Field`, such as `falloff=mb.Gaussian(sharpness=1)`.
    """
    given, particles = particles, from_object(particles)
    if particles is None:
        raise TypeError(
            "molecule needs what mb.read gives, an AtomGroup, ASE's Atoms or a DataFrame, not"
            f" {checks.quoted(given)}"
        )
    if not water and (wet := is_water(particles.attributes, len(particles))).any():
        if wet.all():
            raise ValueError("every atom is in a water; keep those with water=True (--water)")
        particles = particles[~wet]
    attributes = dict(particles.attributes)
    elements = element_symbols(attributes["element"]) if "element" in attributes else None
    if elements is not None:
        attributes["element"] = elements
    elif particles.radii is None and "radii" not in options:
        raise ValueError(f"{particles!r} has neither elements nor radii; use mb.cloud for these")
    elif color_by == "element":
        color_by = "residue" if is_beads(attributes) else None

    kept = np.ones(len(particles), bool)
    if not hydrogens and elements is not None:
        kept &= ~np.isin(elements, _HYDROGENS)
    atoms = Particles(particles.positions, particles.radii, particles.colors, attributes)[kept]
    if not len(atoms):
        raise ValueError("there are no atoms to make a molecule of")

    own: dict[str, Any] = dict(falloff="gaussian", attributes=atoms.attributes, kind="molecule")
    if "radii" not in options:
        own["radii"] = _radii(atoms)
    if is_electrostatic(atoms, color_by):
        color_range = USUAL_RANGE if color_range is None else color_range
        limit = float(abs(checks.numbers("color_range", color_range)).max())
        # A hydrogen that is not shown still has its charge.
        sources = particles.positions, attributes["charge"]
        potentials = surface_potentials(Field(atoms.positions, **own | options), *sources, limit)
        atoms = replace(atoms, attributes={"charge": potentials})
    own["colors"] = colors_of(atoms, color_by, color_range)
    return Field(atoms.positions, **own | options)
