"""Settings that take a particle file to a field, and a field to a cleaned mesh.

A recipe is plain data, so it can be sent to a worker and compared with that of an earlier run.
The commands take their options and their help from it, and so it loads the engine only when used.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import metaballs as mb

if TYPE_CHECKING:
    from metaballs.checks import Bounds
    from metaballs.files.output import PathLike


def _given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def in_space(particles: "mb.Particles") -> "mb.Particles":
    """Points in a plane are given a z of 0."""
    import numpy as np

    if particles.positions.shape[1] == 3:
        return particles
    return replace(particles, positions=np.pad(particles.positions, [(0, 0), (0, 1)]))


def _refuse(why: str, **settings: Any) -> None:
    """A setting that would do nothing is a mistake, and is not passed over."""
    for name in _given(**settings):
        raise ValueError(f"{name} (--{name.replace('_', '-')}) {why}")


@dataclass(frozen=True, kw_only=True)
class BallRecipe:
    """Particles are a fluid if that is asked for, a molecule if they are atoms, or else a cloud."""

    radius: float | None = None
    """For every ball. Left out, it is the file's own, or is chosen from the points' spacing."""
    falloff: str | None = None
    """smooth (the default), wyvill, spline, cone, gaussian, inverse or inverse-square."""
    reach: float | None = None
    """How many radii away a ball's effect ends. More makes balls merge more readily."""
    threshold: float | None = None
    """The value at the surface: 1, or 0.6 for a fluid. Less makes the balls swell."""
    color: str | None = None
    """For every ball: a CSS name or hex."""
    fluid: bool = False
    """Take the points as the particles of an SPH fluid, with the solver's particle radius."""
    smoothing_length: float | None = None
    """Of a fluid, in particle radii. The default is 2, and more is smoother."""
    color_by: str | None = None
    """Of a molecule: element (the default), chain, residue, b_factor or another attribute."""
    water: bool = False
    """Keep a molecule's waters."""
    hydrogens: bool = True
    """Keep a molecule's hydrogens."""
    frame: int = 0
    """Which of a file's models or frames, counted from 0."""
    columns: str | None = None
    """Names for a table's columns, such as 'id,x,y,z,radius'."""

    def read(self, path: "PathLike") -> "mb.Particles":
        return mb.read(path, self.frame, self.columns)

    def field(self, particles: "mb.Particles", *, attributes: bool = False) -> "mb.Field":
        """Attributes cost time, so they are left out unless asked for."""
        options: dict[str, Any] = {} if attributes else {"attributes": None}
        if not len(particles):
            return mb.Field(particles.positions)
        if self._takes_as_molecule(particles):
            self._require_kind("molecule")
            color_by = self.color_by or "element"
            options |= self._changes()
            return mb.molecule(particles, color_by, self.water, self.hydrogens, **options)
        if self.fluid:
            self._require_kind("fluid")
            options |= _given(
                smoothing_length=self.smoothing_length, threshold=self.threshold, colors=self.color
            )
            return mb.fluid(particles, self.radius, **options)
        self._require_kind("cloud")
        options |= self._changes()
        return mb.cloud(particles, options.pop("radii", None), **options)

    def adjusted(self, field: "mb.Field") -> "mb.Field":
        """A field that was not made from particles, such as a scene's, under these settings."""
        self._require_kind("scene")
        return field.replace(**changes) if (changes := self._changes()) else field

    def guesses_radius(self, particles: "mb.Particles") -> bool:
        """Whether the radius would come from the spacing, which differs from frame to frame."""
        unknown = self.radius is None and particles.radii is None
        return unknown and len(particles) > 0 and not self._takes_as_molecule(particles)

    def settled(self, particles: "mb.Particles") -> Self:
        """With the radius that these particles get, to hold it for the rest of a sequence."""
        if not self.guesses_radius(particles):
            return self
        from metaballs.field.clouds import radius_from_spacing
        from metaballs.field.fluids import particle_radius_of

        guess = particle_radius_of if self.fluid else radius_from_spacing
        return replace(self, radius=guess(particles.positions))

    def _takes_as_molecule(self, particles: "mb.Particles") -> bool:
        from metaballs.field.molecules import is_molecule

        return not self.fluid and is_molecule(particles)

    def _changes(self) -> dict[str, Any]:
        return _given(
            radii=self.radius,
            falloff=self.falloff,
            reach=self.reach,
            threshold=self.threshold,
            colors=self.color,
        )

    def _require_kind(self, kind: str) -> None:
        if kind == "scene":
            _refuse(
                "is for particle files, and this is a scene",
                fluid=self.fluid or None,
                frame=self.frame or None,
                columns=self.columns,
            )
        if kind == "fluid":
            why = "does not apply to a fluid; set its smoothing length"
            _refuse(why, falloff=self.falloff, reach=self.reach)
        else:
            _refuse("is for fluids; add --fluid", smoothing_length=self.smoothing_length)
        if kind != "molecule":
            _refuse(
                f"is for molecules, and this is a {kind}",
                color_by=self.color_by,
                water=self.water or None,
                no_hydrogens=not self.hydrogens or None,
            )


@dataclass(frozen=True, kw_only=True)
class CleanUp:
    """The steps are taken in this order, and each keeps the mesh watertight."""

    fill: bool = False
    """Fill cavities."""
    min_droplet: float | None = None
    """Drop the pieces that are smaller than a ball of this radius."""
    smooth: int = 0
    """Rounds of smoothing, which keeps the volume. 10 flattens the bumps of a fluid."""
    triangles: int | None = None
    """Decimate to at most this many triangles."""
    max_error: float | None = None
    """Decimate, moving the surface by no more than this distance."""

    def cleaned(self, mesh: "mb.Mesh") -> "mb.Mesh":
        if self.fill:
            mesh = mesh.filled()
        if self.min_droplet is not None:
            mesh = mesh.without_droplets(self.min_droplet)
        mesh = mesh.smoothed(self.smooth)
        if self.triangles is not None or self.max_error is not None:
            mesh = mesh.decimated(self.triangles, self.max_error)
        return mesh


@dataclass(frozen=True, kw_only=True)
class Recipe(BallRecipe, CleanUp):
    """All the settings between a particle file and its mesh."""

    cell: float | None = None
    bounds: "Bounds" = None

    def read(self, path: "PathLike") -> "mb.Particles":
        return in_space(super().read(path))

    def mesh(self, field: "mb.Field") -> "mb.Mesh":
        return self.cleaned(mb.mesh(field, self.cell, self.bounds))
