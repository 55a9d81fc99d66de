"""The field of each frame of a sequence, and the radius and cell that they all share.

A frame's balls are read or made only where it is meshed.
"""

import hashlib
import pickle
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, TypeAlias

from metaballs import checks
from metaballs.field.field import Field
from metaballs.scene.recipes import Recipe, in_space
from metaballs.scene.scene import Scene
from metaballs.scene.sequences.file_frames import FileFrame, typical_first, with_color_range
from metaballs.surface.resolution import steady_cell

_INSTANT = 1e-3
"""In frames: the step over which a ball's velocity is taken."""
_TRIES = 3
"""Once this many frames have been read and could not be meshed, the settings are to blame."""


class SceneFrame(NamedTuple):
    scene: Scene
    time: float

    def fingerprint(self) -> str:
        return hashlib.sha256(pickle.dumps(self.field(True))).hexdigest()[:20]

    def field(self, attributes: bool) -> Field:
        """Its balls carry their velocity, for motion blur."""
        now, step = self.scene.at(self.time), _INSTANT / self.scene.fps
        if not attributes:
            return now.replace(attributes=None)
        velocity = (self.scene.at(self.time + step).centers - now.centers) / step
        return now.replace(attributes={"velocity": velocity, **now.attributes})


Frame: TypeAlias = FileFrame | SceneFrame


def field_of(frame: Frame, recipe: Recipe, attributes: bool) -> Field:
    if isinstance(frame, SceneFrame):
        return recipe.adjusted(frame.field(attributes))
    return recipe.field(in_space(frame.read(recipe)), attributes=attributes)


def _with_cell(recipe: Recipe, field: Field) -> Recipe:
    """The field is meshed, so that bad settings are refused once and before any file is touched."""
    if recipe.cell is None:
        recipe = replace(recipe, cell=steady_cell(field, checks.box(recipe.bounds, 3)))
    recipe.mesh(field)
    return recipe


def settle(frames: Sequence[Frame], recipe: Recipe) -> Recipe:
    """The recipe with all that it left open fixed, from a typical frame."""
    files = [frame for frame in frames if isinstance(frame, FileFrame)]
    if not files:
        fields = (field_of(frame, recipe, False) for frame in frames)
        return next((_with_cell(recipe, field) for field in fields if field.radii.any()), recipe)
    recipe, errors = with_color_range(files, recipe), []
    shown = (
        p for p in typical_first(files, recipe) if recipe.radius or p.radii is None or p.radii.any()
    )
    for particles in map(in_space, islice(shown, _TRIES)):
        try:
            settled = recipe.settled(particles)
            return _with_cell(settled, settled.field(particles))
        except ValueError as error:
            errors.append(error)
    if errors:
        raise errors[0]
    return recipe
