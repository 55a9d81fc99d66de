"""A field from a cloud of points: a ball for each."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks
from metaballs.arrays import Array
from metaballs.data.legends import Colormap
from metaballs.data.particles import Particles
from metaballs.field.falloffs import FALLOFFS, Falloff, InfiniteSupport
from metaballs.field.field import Field
from metaballs.io.readers.objects import as_particles
from metaballs.sources.coloring import Span, colored
from metaballs.sources.dense import dense_surface
from metaballs.sources.fluid import fluid
from metaballs.sources.periodic import cut_to, periodic_box, tiled, wrapped
from metaballs.sources.spacing import MANY, skin_radius


def guessed_radius(positions: Array, falloff: Falloff | str) -> float:
    """One that closes the points into a skin.

    Under an inverse falloff each ball swells all of the others, so it is as much less as keeps the
    surface about as near to them.
    """
    radius, falloff = skin_radius(positions), checks.named("falloff", falloff, FALLOFFS, Falloff)
    if not isinstance(falloff, InfiniteSupport) or len(positions) < 2:
        return radius
    some = positions[:: 1 + len(positions) // 500]
    steps = np.random.default_rng(0).normal(size=some.shape)
    beside = some + radius * steps / np.linalg.norm(steps, axis=1, keepdims=True)
    value = np.quantile(Field(positions, radius, falloff=falloff)(beside), 0.02)
    return float(f"{radius * value ** (-1 / falloff.power):.2g}")


def cloud(
    particles: Particles | ArrayLike,
    radius: ArrayLike | None = None,
    *,
    color_by: str | None = None,
    color_range: Span | None = None,
    colormap: Colormap = None,
    close_holes: bool = False,
    periodic: bool | None = None,
    **options: Any,
) -> Field:
    """A ball for each particle, with its colour and attributes.

    Args:
        particles: What `read` gives, a DataFrame with the same columns, an MDAnalysis `AtomGroup`,
            ASE's `Atoms`, or bare positions.
        radius: Left out, it is the particles' own, or else is chosen from their spacing. A
            dense solid or liquid then gets a smooth surface that holds its atoms' volume.
        color_by: An attribute, or "x", "y" or "z", to show in colour.
        color_range: The numbers at the two ends of its scale.
        colormap: A cmap name, a list of colours, or a mapping from categories to colours.
        close_holes: Give the solid that `scan` makes. With a radius or options that shape the
            balls, they are joined to it.
        periodic: Whether it continues across the sides of its box. Left out, the box says.
        options: Any other arguments of `Field`.
    """
    particles = as_particles(particles)
    box = periodic_box(particles, periodic)
    if close_holes and periodic:
        raise ValueError("close_holes makes a scan, which cannot be periodic; give one of them")
    if close_holes:
        from metaballs.sources.scan import scan

        paints = {name: options[name] for name in ("colors", "attributes") if name in options}
        solid = scan(
            particles, color_by=color_by, color_range=color_range, colormap=colormap, **paints
        )
        if radius is None and len(paints) == len(options):
            return solid
    if radius is None:
        radius = particles.radii
    plain = radius is None and options.keys() <= {"colors", "attributes"} and not close_holes
    if plain and (dense := dense_surface(particles, box)):
        options |= dict(color_by=color_by, color_range=color_range, colormap=colormap)
        return fluid(particles, *dense, periodic=periodic, **options)
    if guessed := radius is None:
        radius = guessed_radius(wrapped(particles.positions, box), options.get("falloff", "smooth"))
    own: dict[str, Any] = {
        **colored(particles, color_by, color_range, colormap, options),
        "attributes": particles.attributes,
        "kind": "scan" if guessed and len(particles) >= MANY else None,
    }
    field = Field(particles.positions, radius, **own | options)
    if not close_holes:
        return cut_to(tiled(field, box), box) if box else field
    alike = solid.replace(
        falloff=field.falloff, threshold=field.threshold, strengths=field.threshold
    )
    return (field | alike).replace(kind="scan")
