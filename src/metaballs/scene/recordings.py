"""Particle files as a scene's fields: one file, or a numbered file for each frame."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from metaballs.field.field import Field
from metaballs.field.molecules import is_molecule
from metaballs.files.output import PathLike
from metaballs.files.readers.particles import Particles
from metaballs.scene.patterns import Pattern
from metaballs.scene.recipes import BallRecipe, in_space


def dim_of(particles: Particles, recipe: BallRecipe) -> int:
    """Plain points that all have a z of 0 are 2D."""
    solid = recipe.fluid or is_molecule(particles) or particles.positions[:, 2:].any()
    return 3 if solid else 2


def field_of(particles: Particles, recipe: BallRecipe, dim: int) -> Field:
    particles = in_space(particles)
    return recipe.field(replace(particles, positions=particles.positions[:, :dim]))


@dataclass(frozen=True, eq=False)
class Recording:
    """Takes the place of a scene's motion. A file is read only when its frame is asked for."""

    paths: tuple[Path, ...]
    recipe: BallRecipe
    dim: int

    @classmethod
    def of(
        cls, pattern: PathLike, recipe: BallRecipe, first: int | None, last: int | None
    ) -> "Recording":
        paths = tuple(Pattern(pattern).frames(first, last).values())
        # The first few particles from a nozzle say little about the spacing.
        typical = recipe.read(max(paths, key=lambda path: path.stat().st_size))
        dim = dim_of(typical, recipe)
        in_dim = replace(typical, positions=in_space(typical).positions[:, :dim])
        return cls(paths, recipe.settled(in_dim), dim)

    def at(self, share: float) -> Field:
        """The frame that shows this share of the way through. After the last comes the first."""
        return _read(self, int(np.floor(share * len(self.paths) + 1e-6)) % len(self.paths))


@lru_cache(maxsize=1)
def _read(recording: Recording, frame: int) -> Field:
    path, recipe = recording.paths[frame], recording.recipe
    particles = recipe.read(path)
    if recording.dim == 2 and particles.positions[:, 2:].any():
        raise ValueError(f"{str(path)!r} has 3D points, but the sequence's largest file is flat")
    try:
        return field_of(particles, recipe, recording.dim)
    except ValueError as error:
        raise ValueError(f"{str(path)!r}: {error}") from None
