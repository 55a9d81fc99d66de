"""A molecule's excluded, accessible or Gaussian surface. Lengths are in ångströms."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.compute.compiling import expect
from metaballs.data.legends import Colormap
from metaballs.data.particles import Particles, SimulationBox
from metaballs.extras import require
from metaballs.field.field import Field
from metaballs.field.shapes import skin
from metaballs.io.readers.beads import with_traces
from metaballs.io.readers.elements import element_symbols, is_elements
from metaballs.io.readers.objects import from_object
from metaballs.io.readers.residues import is_beads, is_water
from metaballs.sources.coloring import Span, colored
from metaballs.sources.electrostatics import (
    WATER,
    PotentialMap,
    coulomb_field,
    potential_bar,
    surface_potentials,
)
from metaballs.sources.periodic import cut_to, images, periodic_box, tiled, wrapped
from metaballs.sources.solvent.surface import SolventSurface, remeshable, usual_radius

SURFACES = "excluded", "accessible", "gaussian"

_HYDROGENS = ("H", "D")
_OF_ATOMS = "radii", "colors", "attributes", "kind"
"""The arguments of `Field` that suit any surface. The rest shape a sum of balls."""
_UNITS = dict(x="Å", y="Å", z="Å", b_factor="Å²")
_TRACE_SWELLING = 1.1
"""Gaussian balls swell where they overlap. Alpha carbons need to be larger to fill as much."""
_CHARGES = 20
"""How far beyond a periodic box the images of charges count."""
_LARGEST_PROBE = 12
"""In usual radii. The count of each atom's neighbours grows with its cube."""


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


def _elements(atoms: Particles) -> Array | None:
    return element_symbols(atoms.attributes["element"]) if "element" in atoms.attributes else None


def shown_atoms(atoms: Particles, water: bool, hydrogens: bool) -> Particles:
    """Those that `molecule` keeps, with their elements spelt as it spells them."""
    attributes = dict(atoms.attributes)
    kept = np.ones(len(atoms), bool) if water else ~is_water(attributes, len(atoms))
    if (elements := _elements(atoms)) is not None:
        attributes["element"] = elements
        kept &= hydrogens or ~np.isin(elements, _HYDROGENS)
    atoms = Particles(atoms.positions, atoms.radii, atoms.colors, attributes)
    return atoms if kept.all() else atoms[kept]


def _van_der_waals(elements: Array) -> Array:
    gemmi = require("gemmi", "molecules", "finding the radii of atoms")
    kinds, which = np.unique(elements, return_inverse=True)
    return np.array([round(gemmi.Element(kind).vdw_r, 2) for kind in kinds.tolist()])[which]


def _radii(atoms: Particles, surface: str) -> Array:
    if atoms.radii is not None:
        return atoms.radii
    swelling = 1 if surface == "gaussian" else _TRACE_SWELLING
    return with_traces(atoms.attributes, _van_der_waals(atoms.attributes["element"]), swelling)


def surface_name(surface: str | None, options: Iterable[str]) -> str:
    """The one that `molecule` makes when it is given these other arguments of `Field`."""
    shaping = [name for name in options if name not in _OF_ATOMS]
    if surface is None:
        return "gaussian" if shaping else "excluded"
    if surface not in SURFACES:
        raise ValueError(
            f"unknown surface {checks.quoted(surface)}; choose from {', '.join(SURFACES)}"
        )
    if shaping and surface != "gaussian":
        raise ValueError(
            f"{shaping[0]} shapes the gaussian surface, and does not apply to the {surface} one"
        )
    return surface


def _solvent(
    balls: Field,
    surface: str,
    probe: float,
    cavities: bool | None,
    tint: PotentialMap | None,
    box: SimulationBox | None,
) -> Field:
    if not balls.radii.any():
        raise ValueError("every atom has a radius of 0, so there is no surface; give radii")
    radius, grown = usual_radius(balls.radii), surface == "accessible"
    if probe > _LARGEST_PROBE * radius:
        raise ValueError(
            f"a probe of {probe:g} is too large for atoms of radius {radius:g}, and the limit is"
            f" {_LARGEST_PROBE * radius:.3g}; lengths are in ångströms"
        )
    cavities = grown or bool(box) if cavities is None else checks.switch("cavities", cavities)
    if box:
        balls = tiled(balls, box, (balls.radii.max() + 2 * probe) / balls.radii.max() + 1)
    if grown:
        balls = balls.replace(radii=np.where(balls.radii > 0, balls.radii + probe, 0))
        tint = None if tint is None else tint._replace(height=max(WATER - probe, 0.0))
    made = SolventSurface(
        balls, 0.0 if grown else probe, cavities or bool(box), None if tint is None else tint.colors
    )
    solid = skin(remeshable(made, radius), radius, kind=balls.kind, legend=balls.legend)
    return cut_to(solid, box, fill=not cavities) if box else solid


def molecule(
    particles: Any,
    color_by: str | None = "element",
    water: bool = False,
    hydrogens: bool = True,
    *,
    surface: str | None = None,
    probe: float | None = None,
    cavities: bool | None = None,
    color_range: Span | None = None,
    colormap: Colormap = None,
    periodic: bool | None = None,
    **options: Any,
) -> Field:
    """The surface of atoms, each of its van der Waals radius unless the file gives one.

    A coarse-grained bead, or an alpha carbon that stands for its residue, has a size to match.

    Args:
        particles: What `read` gives or some of it, an MDAnalysis `AtomGroup`, ASE's `Atoms`, or a
            DataFrame.
        color_by: "element", "chain", "residue", "b_factor" or any other attribute. None leaves
            the particles' own colours. "charge" gives an electrostatic map.
        water: Whether to keep the residues that are water.
        hydrogens: Whether to keep the hydrogens that the file has.
        surface: "excluded", the default, bounds what a probe cannot enter as it rolls over the
            atoms. "accessible" is where the probe's centre goes. "gaussian" is a ball for each.
        probe: Its radius. The default is water's, 1.4.
        cavities: Whether to keep those that the probe fits in but cannot reach. Left out, the
            accessible surface does and the excluded one does not, unless it is periodic.
        color_range: The numbers at the two ends of the scale, where `color_by` names numbers.
        colormap: A cmap name, a list of colours, or a mapping from categories to colours.
        periodic: Whether it continues across the sides of its box. Left out, the box says.
        options: Any other arguments of `Field`. All but `radii`, `colors` and `attributes` imply
            the Gaussian surface, as `falloff=mb.Gaussian(sharpness=1)` does.
    """
    surface = surface_name(surface, options)
    if surface == "gaussian" and (probe, cavities) != (None, None):
        name = "cavities" if probe is None else "probe"
        raise ValueError(f"{name} is for the excluded and accessible surfaces, not the gaussian")
    probe = WATER if probe is None else checks.number("probe", probe, 0)
    given, particles = particles, from_object(particles)
    if particles is None:
        raise TypeError(
            "molecule needs what mb.read gives, an AtomGroup, ASE's Atoms or a DataFrame, not"
            f" {checks.quoted(given)}"
        )
    box = periodic_box(particles, periodic)
    if not water and (wet := is_water(particles.attributes, len(particles))).any():
        if wet.all():
            raise ValueError("every atom is in a water; keep those with water=True (--water)")
        particles = particles[~wet]
    atoms, attributes = shown_atoms(particles, True, hydrogens), particles.attributes
    if _elements(particles) is None:
        if particles.radii is None and "radii" not in options:
            raise ValueError(
                f"{particles!r} has neither elements nor radii; use mb.cloud for these"
            )
        if color_by == "element":
            color_by = "residue" if is_beads(attributes) else None
    if not len(atoms):
        raise ValueError("there are no atoms to make a molecule of")

    own: dict[str, Any] = dict(falloff="gaussian", attributes=atoms.attributes, kind="molecule")
    if "radii" not in options:
        own["radii"] = _radii(atoms, surface)
    tint = None
    if is_electrostatic(atoms, color_by):
        bar = potential_bar(color_range, colormap)
        # A hydrogen that is not shown still has its charge.
        rows, places = np.arange(len(particles)), particles.positions
        if box:
            rows, places = images(places, box, _CHARGES)
            atoms = replace(atoms, positions=wrapped(atoms.positions, box))
        coulomb = coulomb_field(places, attributes["charge"][rows])
        if surface == "gaussian":
            limit = max(map(abs, bar.range or ()))
            potentials = surface_potentials(Field(atoms.positions, **own | options), coulomb, limit)
            own["colors"] = bar.colors(potentials)
        elif "colors" not in options:
            tint = PotentialMap(coulomb, bar, WATER)
            own["colors"] = bar.colors(atoms.attributes["charge"])
        own["legend"] = None if "colors" in options else bar
    else:
        own |= colored(atoms, color_by, color_range, colormap, options, _UNITS)
    balls = Field(atoms.positions, **own | options)
    if surface != "gaussian":
        expect("molecule")
        return _solvent(balls, surface, probe, cavities, tint, box)
    return cut_to(tiled(balls, box), box) if box else balls
