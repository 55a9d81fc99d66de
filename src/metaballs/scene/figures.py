"""A molecule as layers: its chains, what is bound to them, and a selection that is laid open."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.data.particles import Particles
from metaballs.io.readers.residues import is_water
from metaballs.io.readers.selections import Selection
from metaballs.meshing.mesh import mesh
from metaballs.rendering.camera import Camera, camera_or_default
from metaballs.rendering.layered.layer import Layer
from metaballs.sources.ligands import is_polymer
from metaballs.sources.molecule import is_molecule
from metaballs.sources.recipes import BallRecipe
from metaballs.sources.viewpoints import best_side, is_hidden

_FOV = 20.0
_CHAIN = "#4e79a7"
"""For a file that names no chains."""
_SMALL_PROBE = 0.3
_SMALL = 300
"""A focus of fewer atoms than this is drawn as a ligand is."""
_SURROUNDINGS = 10.0
"""In ångströms, how much of the picture's height lies above the selection, and how much below."""


def _is_molecular(atoms: Particles, recipe: BallRecipe) -> bool:
    return is_molecule(atoms) and not (recipe.fluid or recipe.scan)


def _drawn(atoms: Particles, recipe: BallRecipe) -> Array:
    return recipe.water | ~is_water(atoms.attributes, len(atoms))


def _atom_by_atom(recipe: BallRecipe, atoms: Particles) -> BallRecipe:
    """Water's probe would smooth a small molecule into a lump, and hide its rings."""
    usual = recipe.probe is None and recipe.surface_name(atoms) == "solvent-excluded"
    return replace(recipe, probe=_SMALL_PROBE) if usual else recipe


def _close_cell(atoms: int) -> float | None:
    """One that gives a few hundred thousand triangles, until the usual cell is finer."""
    return max(0.006 * math.sqrt(atoms), 0.12) if atoms < 8000 else None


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
        if not (marked := _marked(atoms, focus, recipe)).any():
            raise ValueError(f"the selection {focus!r} matches none of its atoms")
        chosen, others = atoms.positions[marked], atoms.positions[_drawn(atoms, recipe) & ~marked]
        if camera is None:
            back, up = best_side(chosen, others)
            right, front = (level := Camera(up=up, fov=_FOV, elevation=0)).level()
            camera = level.replace(azimuth=math.degrees(math.atan2(back @ right, back @ front)))
        camera = _aimed(camera_or_default(camera), chosen)
        back = camera.axes()[2]
        if recipe.color_by is None and recipe.color is None:  # The focus must stand out.
            named = "chain" in atoms.attributes
            recipe = replace(recipe, color_by="chain") if named else replace(recipe, color=_CHAIN)
        if recipe.surface_name(atoms) == "solvent-excluded":
            recipe = replace(recipe, cavities=True)  # A buried pocket is one.
        if recipe.color_by is not None and recipe.color_range is None:
            recipe = replace(recipe, color_range=recipe.color_span(atoms[_drawn(atoms, recipe)]))
        return cls(recipe, focus, camera, back if is_hidden(chosen, others, back) else None)

    @property
    def settings(self) -> dict[str, Any]:
        """For its scene. Highlights on every bump would draw the eye from a focus."""
        return {"camera": self.camera, "style": None if self.focus is None else "matte"}

    def layers(self, atoms: Particles) -> tuple[Layer, ...]:
        """The chains, the ligands and the focus, or those of them that have atoms."""
        marked = (
            np.zeros(len(atoms), bool)
            if self.focus is None
            else _marked(atoms, self.focus, self.recipe)
        )
        rest, apart = _drawn(atoms, self.recipe) & ~marked, self._apart(atoms, marked)
        subjects = self._surfaces(atoms, rest, apart)
        if marked.any() and self.cut is not None:
            from metaballs.scene.cutaway import cut_away

            middle = atoms.positions[marked].mean(axis=0)
            subjects = [(cut_away(each, middle, self.cut), legend) for each, legend in subjects]
        subjects += self._surfaces(atoms, marked, apart, marked.sum() < _SMALL)
        layers = tuple(Layer(each, legend=legend) for each, legend in subjects)
        return layers or (Layer(self.recipe.field(atoms)),)

    def _apart(self, atoms: Particles, marked: Array) -> Array:
        """Those that keep their elements' colours: ligands, and a focus on part of a chain."""
        if self.recipe.color is not None:
            return marked
        if self.recipe.color_by != "chain" or "chain" not in atoms.attributes:
            return np.zeros(len(atoms), bool)
        if not (polymer := is_polymer(atoms)).any():
            return marked
        chains = atoms.attributes["chain"]
        return ~polymer | (marked & np.isin(chains, chains[polymer & ~marked]))

    def _surfaces(
        self, atoms: Particles, chosen: Array, apart: Array, small: bool = False
    ) -> list[Any]:
        """Each with its legend: fields, or for the close view of a focus, finer meshes."""
        by_element = replace(
            self.recipe, color=None, color_by=None, color_range=None, colormap=None
        )
        chains = _atom_by_atom(self.recipe, atoms) if small else self.recipe
        groups = (chosen & ~apart, chains), (chosen & apart, _atom_by_atom(by_element, atoms))
        surfaces: list[Any] = []
        for group, recipe in groups:
            if count := int(group.sum()):
                field = replace(recipe, water=True).field(atoms[group])
                surface = field if self.focus is None else mesh(field, _close_cell(count))
                surfaces.append((surface, field.legend))
        return surfaces


def _marked(atoms: Particles, focus: str, recipe: BallRecipe) -> Array:
    """A chain's waters share its name, so they count only where there is nothing else."""
    marked = np.zeros(len(atoms), bool)
    marked[Selection(focus).rows(atoms)] = True
    return drawn if (drawn := marked & _drawn(atoms, recipe)).any() else marked
