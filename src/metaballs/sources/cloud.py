"""A field from a cloud of points, such as a scan."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks
from metaballs.arrays import Array
from metaballs.data.particles import Particles
from metaballs.field.falloffs import FALLOFFS, Falloff, InfiniteSupport
from metaballs.field.field import Field
from metaballs.field.selecting import selection
from metaballs.io.readers.objects import from_object
from metaballs.sources.coloring import Span, colors_of
from metaballs.sources.spacing import MANY, skin_radius, tree_of


def as_particles(particles: Any) -> Particles:
    known = from_object(particles)
    return Particles(checks.points("positions", particles)) if known is None else known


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


def _lined(field: Field) -> Field:
    """Each new ball is like the nearest of the field's own."""
    from metaballs.sources.holes import lining

    if field.dim != 3 or not field.radii.any():
        raise ValueError(f"close_holes (--close-holes) needs a surface in 3D, not {field!r}")
    centers, radius = lining(field.centers, float(np.median(field.radii[field.radii > 0])))
    rows = np.append(np.arange(len(field)), tree_of(field.centers).query(centers)[1])
    radii = np.append(field.radii, np.full(len(centers), radius))
    return selection(field, rows).replace(centers=np.vstack([field.centers, centers]), radii=radii)


def cloud(
    particles: Particles | ArrayLike,
    radius: ArrayLike | None = None,
    *,
    color_by: str | None = None,
    color_range: Span | None = None,
    close_holes: bool = False,
    **options: Any,
) -> Field:
    """A ball for each particle, with its colour and attributes.

    Args:
        particles: What `read` gives, a DataFrame with the same columns, an MDAnalysis `AtomGroup`,
            ASE's `Atoms`, or bare positions.
        radius: Left out, it is the particles' own, or else is chosen from their spacing.
        color_by: An attribute to show in colour.
        color_range: The numbers at the two ends of its scale.
        close_holes: Line a scan from within, so that its mesh can be `filled()`.
        options: Any other arguments of `Field`.
    """
    particles = as_particles(particles)
    if radius is None:
        radius = particles.radii
    if guessed := radius is None:
        radius = guessed_radius(particles.positions, options.get("falloff", "smooth"))
    own: dict[str, Any] = {
        "colors": colors_of(particles, color_by, color_range),
        "attributes": particles.attributes,
        "kind": "scan" if guessed and len(particles) >= MANY else None,
    }
    field = Field(particles.positions, radius, **own | options)
    return _lined(field) if close_holes else field
