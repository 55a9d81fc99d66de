"""The settings that take a particle file to a field.

A recipe is plain data, so it can be sent to a worker and compared with that of an earlier run.
The command takes its options and their help from here, so the engine loads only when it is used.
"""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from metaballs.io.patterns import require_one_file

if TYPE_CHECKING:
    from metaballs.data.particles import Particles, SimulationBox
    from metaballs.field.field import Field
    from metaballs.io.output import PathLike
    from metaballs.io.readers.formats import ParticleFile
    from metaballs.io.readers.source import Reading
    from metaballs.sources.dense import Dense


_FILES = ("cloud", "fluid", "molecule", "scan"), "it is for particle files"
_BALLS = ("cloud", "molecule", "scene"), "set its smoothing length"
_MOLECULES = ("molecule",), "it is for molecules"
_ONLY_FOR: dict[str, tuple[tuple[str, ...], str]] = {
    **dict.fromkeys(["scan", "frame", "columns", "color_by", "color_range", "colormap"], _FILES),
    **dict.fromkeys(["topology", "assembly", "select", "align", "whole"], _FILES),
    "fluid": (("fluid",), "it is for particle files"),
    **dict(falloff=_BALLS, reach=_BALLS, water=_MOLECULES, hydrogens=_MOLECULES),
    "smoothing_length": (("fluid",), "it is for fluids, so add --fluid"),
    "surface": (("fluid", "molecule"), "it is for molecules, or for fluids with --fluid"),
    **dict(probe=_MOLECULES, cavities=_MOLECULES),
    "periodic": (("cloud", "fluid", "molecule"), "it is for particles in a box"),
    "close_holes": (("cloud", "scan"), "it is for scans"),
}
"""The kinds of field that a setting applies to, and what to tell those who give it to another."""
_MOLECULAR_SURFACES = dict(
    excluded="solvent-excluded", accessible="solvent-accessible", gaussian="Gaussian"
)


def _given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def in_space(particles: Particles) -> Particles:
    """Points in a plane are given a z of 0."""
    import numpy as np

    if particles.positions.shape[1] == 3:
        return particles
    return replace(particles, positions=np.pad(particles.positions, [(0, 0), (0, 1)]))


@dataclass(frozen=True, kw_only=True)
class BallRecipe:
    """Particles are a fluid if that is asked for, a molecule if they are atoms, or else a cloud.

    They are a scan only if that is asked for, so that a sequence never switches between frames.
    """

    radius: float | None = None
    """For every ball. Left out, it is the file's own, or is chosen from the points' spacing."""
    falloff: str | None = None
    """smooth (the default), wyvill, spline, cone, gaussian, inverse or inverse-square."""
    reach: float | None = None
    """How many radii away a ball's effect ends. More makes balls merge more readily."""
    threshold: float | None = None
    """The value at the surface: 1, or 0.6 for splashsurf's. Less makes the balls swell."""
    color: str | None = None
    """For every ball: a CSS name or hex."""
    color_by: str | None = None
    """An attribute to show in colour, such as velocity, or x, y or z. For a molecule: element
    (the default), chain, residue, b_factor, or charge for an electrostatic map."""
    color_range: tuple[float, float] | None = None
    """The numbers at the two ends of that scale. Left out, they come from the particles."""
    colormap: Any = None
    """A name from the cmap catalogue, a list of colours, or categories with their colours."""
    scan: bool | None = None
    """Make one solid whose surface passes through the points, and not a ball for each."""
    close_holes: bool = False
    """The same as --scan. With --radius, balls of that size are joined to the solid."""
    fluid: bool = False
    """Take the points as the particles of an SPH fluid, with the solver's particle radius."""
    smoothing_length: float | None = None
    """Of splashsurf's surface, in particle radii. The default is 2, and more is smoother."""
    surface: str | None = None
    """Of a fluid: smooth (the default) or splashsurf. Of a molecule: excluded (the default),
    accessible or gaussian."""
    probe: float | None = None
    """The radius of the solvent that rolls over a molecule. The default is water's 1.4."""
    cavities: bool = False
    """Keep the cavities in a molecule that the solvent fits in but cannot reach."""
    water: bool = False
    """Keep a molecule's waters."""
    hydrogens: bool = True
    """Keep a molecule's hydrogens."""
    frame: int | None = None
    """Which of a file's models or frames, counted from 0. The last is -1."""
    columns: str | None = None
    """Names for a table's columns, such as id,x,y,z,radius."""
    topology: Path | None = None
    """The file that names the atoms of an XTC, TRR or DCD: a GRO, PDB, PSF, TPR or PRMTOP."""
    assembly: str | None = None
    """The biological assembly to build from a PDB or mmCIF entry, such as 1."""
    select: str | None = None
    """The atoms to keep, in MDAnalysis's language, such as "protein or resname LIG"."""
    align: bool = False
    """Move and turn each frame to fit the first, so that a molecule holds still."""
    whole: bool = True
    """Join up the molecules that the sides of a simulation's box split."""
    periodic: bool | None = None
    """Continue the surface across the sides of the box, and cap it there. Left out, that is done
    on the sides that the file calls periodic."""

    def reading(self) -> Reading:
        from metaballs.io.readers.source import Reading

        return Reading(
            self.columns,
            self.topology,
            self.assembly,
            self.select,
            self.align,
            self.whole,
            radius_given=self.radius is not None,
            needs_water=self.water or self.fluid or self.select is not None,
        )

    def open(self, path: PathLike) -> ParticleFile:
        from metaballs.io.readers.formats import ParticleFile

        require_one_file(path)
        return ParticleFile(path, self.reading())

    def field(self, particles: Particles, *, attributes: bool = False) -> Field:
        """Attributes cost time, so they are left out unless asked for."""
        from metaballs.field.field import Field

        if not len(particles):
            return Field(particles.positions)
        kind = self._kind(particles)
        self._require_kind(kind)
        options = self._changes() | _given(color_by=self.color_by, color_range=self.color_range)
        options |= _given(surface=self.surface, probe=self.probe, cavities=self.cavities or None)
        options |= _given(colormap=self.colormap, periodic=self.periodic)
        options |= {} if attributes else {"attributes": None}
        if kind == "molecule":
            from metaballs.sources.molecule import molecule

            return molecule(particles, water=self.water, hydrogens=self.hydrogens, **options)
        if kind == "scan":
            from metaballs.sources.scan import scan

            return scan(particles, **options)
        radius = options.pop("radii", None)
        if kind == "fluid":
            from metaballs.sources.fluid import fluid

            return fluid(
                particles, radius, **_given(smoothing_length=self.smoothing_length), **options
            )
        from metaballs.sources.cloud import cloud

        if self._dense_surface(particles):
            options |= _given(color_by=self._by_element(particles))
        if self.close_holes and radius is None:
            radius = self.settled(particles).radius or particles.radii
        return cloud(particles, radius, close_holes=self.close_holes, **options)

    def surface_name(self, particles: Particles) -> str | None:
        """Which surface a molecule gets, since their areas differ by half."""
        if self._kind(particles) != "molecule":
            return None
        implied = "gaussian" if self._shapes_balls() else "excluded"
        return _MOLECULAR_SURFACES.get(self.surface or implied)

    def adjusted(self, field: Field) -> Field:
        """A field that was not made from particles, such as a scene's, under these settings."""
        self._require_kind("scene")
        # Each ball's own reach belongs to the old falloff.
        changes = ({} if self.falloff is None else {"reach": None}) | self._changes()
        return field.replace(**changes) if changes else field

    def color_span(self, particles: Particles) -> tuple[Any, ...]:
        """The `color_range` that these particles would get."""
        from metaballs.sources.coloring import span_of
        from metaballs.sources.electrostatics import USUAL_RANGE
        from metaballs.sources.molecule import is_electrostatic, shown_atoms

        if self._kind(particles) == "molecule":
            if is_electrostatic(particles, self.color_by):
                return USUAL_RANGE
            particles = shown_atoms(particles, self.water, self.hydrogens)
        return span_of(particles, self.color_by or "", self.colormap)

    def guesses_radius(self, particles: Particles) -> bool:
        """Whether the radius would come from the spacing, which differs from frame to frame."""
        unknown = self.radius is None and particles.radii is None
        return unknown and len(particles) > 0 and self._kind(particles) in ("cloud", "fluid")

    def suggests_scan(self, particles: Particles) -> bool:
        """Whether nothing says that these are balls, and they lie on a surface."""
        if self.scan is not None or self.fluid or self._shapes_balls():
            return False
        from metaballs.sources.scan import lies_on_surface

        if self.periodic is not None or self._box(particles):
            return False
        # A shallow splash is as flat as a coarse scan, but a scan's points have no velocity.
        moving = "velocity" in map(str.lower, particles.attributes)
        return (
            not moving and self.guesses_radius(particles) and lies_on_surface(particles.positions)
        )

    def settled(self, particles: Particles) -> Self:
        """With the radius that these particles get, to hold it for the rest of a sequence."""
        if not self.guesses_radius(particles):
            return self
        from metaballs.sources.cloud import guessed_radius
        from metaballs.sources.fluid_radius import particle_radius_of
        from metaballs.sources.periodic import wrapped

        box = self._box(particles)
        if self.fluid:
            return replace(self, radius=particle_radius_of(wrapped(particles.positions, box)))
        if dense := self._dense_surface(particles):
            color_by = self._by_element(particles)
            return replace(self, fluid=True, color_by=color_by, **dense._asdict())
        falloff = self._changes().get("falloff", "smooth")
        return replace(self, radius=guessed_radius(wrapped(particles.positions, box), falloff))

    def _box(self, particles: Particles) -> SimulationBox | None:
        from metaballs.sources.periodic import periodic_box

        return periodic_box(particles, self.periodic)

    def _dense_surface(self, particles: Particles) -> Dense | None:
        """Of a cloud that is a dense solid or liquid, and so gets a fluid's surface."""
        from metaballs.sources.dense import dense_surface

        balls = self.radius is not None or particles.radii is not None or self._shapes_balls()
        return None if balls or self.close_holes else dense_surface(particles, self._box(particles))

    def _by_element(self, particles: Particles) -> str | None:
        """`color_by`, where atoms that are not a molecule keep their usual colours."""
        from metaballs.sources.molecule import is_molecule

        usual = self.color is None and is_molecule(particles)
        return self.color_by or ("element" if usual else None)

    def _kind(self, particles: Particles) -> str:
        if self.fluid or self.scan:
            return "fluid" if self.fluid else "scan"
        from metaballs.sources.dense import is_material
        from metaballs.sources.molecule import is_molecule

        if is_molecule(particles):
            asked = self.surface or self.probe is not None or self.water or not self.hydrogens
            plain = not (asked or self.cavities or self.radius is not None or self._shapes_balls())
            return "cloud" if plain and is_material(particles, self._box(particles)) else "molecule"
        balls = self.scan is False or self.radius is not None or self._shapes_balls()
        return "scan" if self.close_holes and not balls else "cloud"

    def _shapes_balls(self) -> bool:
        return bool(_given(falloff=self.falloff, reach=self.reach, threshold=self.threshold))

    def _changes(self) -> dict[str, Any]:
        return _given(
            radii=self.radius,
            falloff=self.falloff,
            reach=self.reach,
            threshold=self.threshold,
            colors=self.color,
        )

    def _require_kind(self, kind: str) -> None:
        """A setting that would do nothing is a mistake, and is not passed over."""
        if (
            self.scan
            and kind != "scene"
            and (self.fluid or self.radius is not None or self._shapes_balls())
        ):
            raise ValueError(
                "a scan (--scan) has no balls; give no fluid, radius, falloff, reach or threshold"
            )
        for name, (kinds, advice) in _ONLY_FOR.items():
            if kind not in kinds and getattr(self, name) != getattr(BallRecipe, name):
                option = "no-" * (getattr(self, name) is False) + name.replace("_", "-")
                raise ValueError(f"{name} (--{option}) does not apply to a {kind}; {advice}")
        for name in _given(color_by=self.color_by, colormap=self.colormap):
            if self.color is not None:
                option = name.replace("_", "-")
                raise ValueError(
                    f"color (--color) would hide {name} (--{option}); give one of them"
                )

    def sized_as(self, settled: Self) -> str:
        """The options that give the radius which was chosen, and a dense solid's surface."""
        surface = f"--smoothing-length {settled.smoothing_length} --threshold {settled.threshold}"
        dense = f"--fluid {surface} " * (settled.fluid != self.fluid)
        return f"{dense}--radius {settled.radius:g}"

    def chosen_in(self, settled: Self) -> list[str]:
        """Notes of what was left open here, and has been fixed there for all frames."""
        notes = []
        if settled.radius != self.radius:
            notes += [f"The files have no radii. Using {self.sized_as(settled)}, from the spacing."]
        span = settled.color_range if self.color_range is None else None
        if span and not isinstance(span[0], str):
            shared = math.log10(max(map(abs, span)) / (span[1] - span[0] or math.inf) + 1)
            low, high = (f"{end:.{max(6, int(shared) + 4)}g}" for end in span)
            notes += [f"Using --color-range {low} {high}."]
        return notes
