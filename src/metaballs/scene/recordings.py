"""Particle files as a scene's fields: one cloud, or a cloud for each frame."""

import dataclasses
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from metaballs.data.particles import Particles
from metaballs.field.field import Field
from metaballs.io.output import PathLike
from metaballs.io.patterns import chosen
from metaballs.messages import collected_notes, say
from metaballs.rendering.camera import Camera
from metaballs.rendering.layered.layer import Layer
from metaballs.sources.recipes import BallRecipe, in_space

if TYPE_CHECKING:
    from metaballs.batch.file_frames import FileFrame
    from metaballs.scene.figures import Figure


def dim_of(particles: Particles, recipe: BallRecipe) -> int:
    """Points that all have a z of 0 are 2D, unless they are a scan or a molecule."""
    from metaballs.sources.molecule import is_molecule

    solid = recipe.scan or is_molecule(particles) or particles.positions[:, 2:].any()
    return 3 if solid else 2


def _in_dim(particles: Particles, dim: int) -> Particles:
    return replace(particles, positions=in_space(particles).positions[:, :dim])


def particle_field(particles: Particles, recipe: BallRecipe, dim: int) -> Field:
    """With this many coordinates, whatever the particles have."""
    return recipe.field(_in_dim(particles, dim))


@dataclass(frozen=True, eq=False)
class Recording:
    """Takes the place of a scene's motion. A file is read only when its frame is asked for."""

    frames: tuple[FileFrame, ...]
    digits: tuple[str, ...]
    """Each frame's number, as its file's name spells it."""
    recipe: BallRecipe
    dim: int
    figure: Figure | None = None
    said: set[str] = dataclasses.field(default_factory=set)
    """The readers' notes. A frame is read more than once, and each is said once."""

    @classmethod
    def of(
        cls,
        source: PathLike,
        recipe: BallRecipe,
        first: int | None,
        last: int | None,
        focus: str | None = None,
        camera: Camera | None = None,
    ) -> Recording:
        """All frames have a say in the settings, so that a part looks as it does in the whole."""
        from metaballs.batch.file_frames import frames_in, typical_first, with_color_range
        from metaballs.scene.figures import Figure

        every = frames_in(source, recipe)
        part, frames = chosen(every, first, last), list(every.values())
        typical = next(typical_first(frames, recipe), Particles(np.empty((0, 3))))
        # A sheet of points may start flat, and then fold.
        ends = typical_first(frames[::-1], recipe)
        dim = 3 if dim_of(typical, recipe) == 3 else dim_of(next(ends, typical), recipe)
        recipe = with_color_range(frames, recipe).settled(_in_dim(typical, dim))
        figure = Figure.of(typical, recipe, focus, camera)
        return cls(tuple(part.values()), tuple(part), recipe, dim, figure)

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def gives_layers(self) -> bool:
        """Ligands are drawn apart, but without a focus a frame is still one whole field."""
        return self.figure is not None and self.figure.focus is not None

    def _frame(self, share: float, figure: Figure | None) -> tuple[Layer, ...]:
        key = int(np.floor(share * len(self) + 1e-6)) % len(self), figure
        if (last := _last_read.get(self)) is None or last[0] != key:
            last = _last_read[self] = key, _read(self, *key)
        return last[1]

    def at(self, share: float) -> Field:
        """The frame that shows this share of the way through. After the last comes the first."""
        return self._frame(share, None)[0].field

    def layers(self, share: float) -> tuple[Layer, ...]:
        """That frame, as it is drawn."""
        return self._frame(share, self.figure)


_last_read: WeakKeyDictionary[Recording, tuple[object, tuple[Layer, ...]]] = WeakKeyDictionary()
"""A window asks for one frame many times."""


def _read(recording: Recording, place: int, figure: Figure | None) -> tuple[Layer, ...]:
    frame, recipe = recording.frames[place], recording.recipe
    with collected_notes() as notes:
        particles = frame.read(recipe)
    for note in notes:
        if note not in recording.said:
            recording.said.add(note)
            say(note)
    if recording.dim == 2 and particles.positions[:, 2:].any():
        raise ValueError(f"{frame} has 3D points, but the sequence starts and ends flat")
    try:
        if figure is not None:
            return figure.layers(particles)
        return (Layer(particle_field(particles, recipe, recording.dim)),)
    except ValueError as error:
        raise ValueError(f"{frame}: {error}") from None
