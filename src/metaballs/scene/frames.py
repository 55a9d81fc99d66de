"""Where the frames of a sequence come from, and the radius and cell that they all share.

A frame is small and can be pickled. Its balls are read or made only where it is meshed.
"""

import hashlib
import pickle
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

from metaballs.field.field import Field
from metaballs.scene.ledger import stamp
from metaballs.scene.recipes import Recipe
from metaballs.scene.scene import Scene

_INSTANT = 1e-3
"""In frames: the step over which a ball's velocity is taken."""
_TRIES = 3
"""Once this many frames have been read and could not be meshed, the settings are to blame."""


class FileFrame(NamedTuple):
    path: Path

    def fingerprint(self) -> str:
        return f"{self.path.name} {stamp(self.path)}"

    def field(self, recipe: Recipe, attributes: bool) -> Field:
        return recipe.field(recipe.read(self.path), attributes=attributes)


class SceneFrame(NamedTuple):
    scene: Scene
    time: float

    def fingerprint(self) -> str:
        return hashlib.sha256(pickle.dumps(self.field(Recipe(), True))).hexdigest()[:20]

    def field(self, recipe: Recipe, attributes: bool) -> Field:
        """Its balls carry their velocity, for motion blur."""
        now, step = self.scene.at(self.time), _INSTANT / self.scene.fps
        if not attributes:
            return recipe.adjusted(now.replace(attributes=None))
        velocity = (self.scene.at(self.time + step).centers - now.centers) / step
        return recipe.adjusted(now.replace(attributes={"velocity": velocity, **now.attributes}))


Frame: TypeAlias = FileFrame | SceneFrame


def _typical_first(frames: Sequence[Frame]) -> list[Frame]:
    """Small files go last: the first few particles from a nozzle say little about the spacing."""
    sizes = [0] * len(frames)
    for place, frame in enumerate(frames):
        if isinstance(frame, FileFrame):
            with suppress(OSError):
                sizes[place] = frame.path.stat().st_size
    half = max(sizes) / 2
    return [frames[n] for n in sorted(range(len(frames)), key=lambda n: max(half - sizes[n], 0))]


def settle(frames: Sequence[Frame], recipe: Recipe, attributes: bool) -> Recipe:
    """The recipe with its radius and cell fixed, by meshing one typical frame.

    That also refuses bad settings once and not for each frame, and compiles the kernels.
    """
    unread: list[Exception] = []
    unmeshed: list[Exception] = []
    empty = False
    for frame in _typical_first(frames):
        try:
            particles = recipe.read(frame.path) if isinstance(frame, FileFrame) else None
        except (ValueError, OSError) as error:
            unread.append(error.with_traceback(None))
            continue
        try:
            if particles is None:
                settled, field = recipe, frame.field(recipe, attributes)
            else:
                settled = recipe.settled(particles)
                field = settled.field(particles, attributes=attributes)
            if field.radii.any():
                return replace(settled, cell=settled.mesh(field).cell)
            empty = True
        except ValueError as error:
            unmeshed.append(error)
            if len(unmeshed) == _TRIES:
                break
    if unmeshed or not empty:
        raise (unmeshed + unread)[0]
    return recipe
