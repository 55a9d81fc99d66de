"""The settings that all frames of a sequence share, such as the radius and the cell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Protocol

from metaballs.batch.file_frames import FileFrame, typical_first, with_color_range
from metaballs.checks import Bounds
from metaballs.field.field import Field
from metaballs.field.skins import is_lone_skin
from metaballs.meshing.cleanup_steps import CleanUp
from metaballs.meshing.mesh import Mesh, meshed
from metaballs.meshing.resolution import grid_cell
from metaballs.sources.recipes import BallRecipe, in_space

_TRIES = 3
"""Once this many frames have been read and could not be meshed, the settings are to blame."""


@dataclass(frozen=True, kw_only=True)
class Recipe(BallRecipe, CleanUp):
    """All the settings between a frame and its mesh."""

    cell: float | None = None
    tolerance: float | None = None
    bounds: Bounds = None

    def mesh(self, field: Field) -> Mesh:
        return self.cleaned(meshed(field, self.cell, self.bounds, self.tolerance, steady=True))


class Frame(Protocol):
    """It is small and can be pickled. Its balls are read or made only where it is meshed."""

    def fingerprint(self) -> str:
        """Text that changes whenever its field may have."""

    def field(self, recipe: BallRecipe, attributes: bool) -> Field: ...


def _with_cell(recipe: Recipe, field: Field) -> Recipe:
    """The field is meshed, so that bad settings are refused once and before any file is touched."""
    made = recipe.mesh(field)
    if recipe.cell is not None or recipe.tolerance is not None:
        return recipe
    return replace(recipe, cell=made.cell if is_lone_skin(field) else grid_cell(field))


def settle(frames: Sequence[Frame], recipe: Recipe) -> Recipe:
    """The recipe with all that it left open fixed, from a typical frame."""
    files = [frame for frame in frames if isinstance(frame, FileFrame)]
    if not files:
        fields = (frame.field(recipe, False) for frame in frames)
        return next((_with_cell(recipe, field) for field in fields if field.radii.any()), recipe)
    recipe, errors = with_color_range(files, recipe), []
    shown = (
        p for p in typical_first(files, recipe) if recipe.radius or p.radii is None or p.radii.any()
    )
    for particles in map(in_space, islice(shown, _TRIES)):
        try:
            return _with_cell(recipe.settled(particles), recipe.field(particles))
        except ValueError as error:
            errors.append(error)
    if errors:
        raise errors[0]
    return recipe
