"""A molecule as layers: its chains, what is bound to them, and a selection that is laid open."""

import math
from dataclasses import dataclass, replace

import numpy as np

from metaballs.arrays import Array
from metaballs.data.particles import Particles
from metaballs.field.field import Field
from metaballs.field.shapes import cylinder
from metaballs.io.readers.residues import is_water
from metaballs.io.readers.selections import Selection
from metaballs.rendering.camera import Camera, camera_or_default
from metaballs.rendering.layered.layer import Layer
from metaballs.sources.ligands import is_polymer
from metaballs.sources.molecule import is_molecule
from metaballs.sources.recipes import BallRecipe
from metaballs.sources.viewpoints import best_side, is_hidden

_FOV = 20.0
_SURROUNDINGS = 7.0
"""In ångströms, how much of the picture's height lies above the selection, and how much below."""


def _is_molecular(atoms: Particles, recipe: BallRecipe) -> bool:
    return is_molecule(atoms) and not (recipe.fluid or recipe.scan)


def _drawn(atoms: Particles, recipe: BallRecipe) -> Array:
    return recipe.water | ~is_water(atoms.attributes, len(atoms))


def _aimed(camera: Camera, chosen: Array) -> Camera:
    """From the camera's side, near enough for these atoms to fill much of a 4:3 picture."""
    camera = camera.replace(target=camera.target or chosen.mean(axis=0))
    if camera.position is not None:
        return camera
    right, up, back = camera.axes()
    offsets = chosen - camera.target
    half = max(abs(offsets @ up).max(), 0.75 * abs(offsets @ right).max()) + _SURROUNDINGS
    distance = half / math.tan(math.radians(camera.fov) / 2)
    return camera.replace(position=camera.target + distance * back)


@dataclass(frozen=True, eq=False)
class Figure:
    """What is chosen from one frame and holds for all, so that a film keeps still."""

    recipe: BallRecipe
    focus: str | None = None
    camera: Camera | None = None
    cut: Array | None = None
    """The normal of a plane through the focus. All that lies in front of it is cut away."""

    @classmethod
    def of(
        cls, atoms: Particles, recipe: BallRecipe, focus: str | None, camera: Camera | None
    ) -> Figure | None:
        """None where one field shows all that is asked for."""
        if focus is None:
            by_chain = recipe.color_by == "chain" and _is_molecular(atoms, recipe)
            return cls(recipe, camera=camera) if by_chain else None
        if not _is_molecular(atoms, recipe):
            raise ValueError("focus (--focus) is for molecules; aim at a point with --target")
        if not (marked := _marked(atoms, focus)).any():
            raise ValueError(f"the selection {focus!r} matches none of its atoms")
        chosen, others = atoms.positions[marked], atoms.positions[_drawn(atoms, recipe) & ~marked]
        if camera is None:
            back, up = best_side(chosen, others)
            right, front = (level := Camera(up=up, fov=_FOV, elevation=0)).level()
            camera = level.replace(azimuth=math.degrees(math.atan2(back @ right, back @ front)))
        camera = _aimed(camera_or_default(camera), chosen)
        back = camera.axes()[2]
        if recipe.color_by is not None and recipe.color_range is None:
            recipe = replace(recipe, color_range=recipe.color_span(atoms[_drawn(atoms, recipe)]))
        return cls(recipe, focus, camera, back if is_hidden(chosen, others, back) else None)

    def layers(self, atoms: Particles) -> tuple[Layer, ...]:
        """The chains, the ligands and the focus, or those of them that have atoms."""
        marked = np.zeros(len(atoms), bool) if self.focus is None else _marked(atoms, self.focus)
        rest, apart = _drawn(atoms, self.recipe) & ~marked, self._apart(atoms, marked)
        groups = [(rest & ~apart, False), (rest & apart, True)]
        subjects = [self._field(atoms[g], own) for g, own in groups if g.any()]
        if marked.any():
            if self.cut is not None:
                cutter = _cutter(atoms, atoms.positions[marked].mean(axis=0), self.cut)
                subjects = [each - cutter for each in subjects]
            groups = [(marked & ~apart, False), (marked & apart, True)]
            subjects += [self._field(atoms[g], own) for g, own in groups if g.any()]
        return tuple(map(Layer, subjects or [self.recipe.field(atoms)]))

    def _apart(self, atoms: Particles, marked: Array) -> Array:
        """Those that keep their elements' colours: ligands, and a focus on part of a chain."""
        if self.recipe.color_by != "chain" or "chain" not in atoms.attributes:
            return np.zeros(len(atoms), bool)
        if not (polymer := is_polymer(atoms)).any():
            return marked
        chains = atoms.attributes["chain"]
        return ~polymer | (marked & np.isin(chains, chains[polymer & ~marked]))

    def _field(self, atoms: Particles, by_element: bool) -> Field:
        plain = replace(self.recipe, color_by=None, color_range=None) if by_element else self.recipe
        return replace(plain, water=True).field(atoms)


def _marked(atoms: Particles, focus: str) -> Array:
    marked = np.zeros(len(atoms), bool)
    marked[Selection(focus).rows(atoms)] = True
    return marked


def _cutter(atoms: Particles, point: Array, normal: Array) -> Field:
    """A cylinder that covers all that lies in front of a plane."""
    reach = np.linalg.norm(atoms.positions - point, axis=1).max() + _SURROUNDINGS
    return cylinder(point, point + reach * normal, reach)
