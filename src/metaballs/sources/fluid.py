"""The surface of an SPH fluid, as splashsurf defines it.

Each particle is weighted by the inverse of its SPH density, so the field is close to 1 throughout
the fluid however it is compressed, and a lone droplet still shows.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks
from metaballs.data.particles import Particles
from metaballs.field.falloffs import LEAST_REACH, Spline
from metaballs.field.field import Field
from metaballs.sources.cloud import as_particles
from metaballs.sources.coloring import Span, colors_of
from metaballs.sources.spacing import particle_radius_of
from metaballs.sources.sph_density import sph_density


def fluid(
    particles: Particles | ArrayLike,
    particle_radius: float | None = None,
    smoothing_length: float = 2.0,
    threshold: float = 0.6,
    *,
    color_by: str | None = None,
    color_range: Span | None = None,
    **options: Any,
) -> Field:
    """The field of a particle fluid, with its colours and attributes.

    Args:
        particles: Anything that `cloud` takes.
        particle_radius: The solver's, which is half the spacing at rest. Left out, it is the
            particles' own, or else is estimated from their spacing.
        smoothing_length: In particle radii. More is smoother, and time grows with its cube.
        threshold: Less makes the fluid swell.
        color_by: An attribute to show in colour, such as "velocity".
        color_range: The numbers at the two ends of its scale.
        options: `colors` or `attributes`, in place of the particles' own.
    """
    if others := options.keys() - {"colors", "attributes"}:
        raise TypeError(f"fluid takes no {min(others)}; make the fluid, and then use its replace")
    particles = as_particles(particles)
    if particle_radius is not None:
        radii: ArrayLike = checks.positive("particle_radius", particle_radius)
    else:
        radii = (
            particle_radius_of(particles.positions) if particles.radii is None else particles.radii
        )
    colors = colors_of(particles, color_by, color_range)
    own: dict[str, Any] = {"colors": colors, "attributes": particles.attributes, "kind": "fluid"}
    spline = Spline(2 * checks.number("smoothing_length", smoothing_length, LEAST_REACH / 2))
    centers = checks.points("positions", particles.positions)
    strengths = sph_density(centers, radii := checks.numbers("radii", radii, 0), spline)
    np.divide(1, strengths, out=strengths, where=strengths > 0)
    return Field(
        centers, radii, strengths=strengths, falloff=spline, threshold=threshold, **own | options
    )
