"""A field from the particles of a fluid simulation, with one of two surfaces."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks
from metaballs.arrays import Array, frozen
from metaballs.compute.compiling import expect
from metaballs.data.legends import Colormap
from metaballs.data.particles import Particles
from metaballs.field.falloffs import LEAST_REACH, Spline
from metaballs.field.field import Field
from metaballs.field.selecting import selection
from metaballs.io.readers.objects import as_particles
from metaballs.sources.coloring import Span, colored
from metaballs.sources.fluid_radius import particle_radius_of
from metaballs.sources.periodic import cut_to, periodic_box, tiled, wrapped
from metaballs.sources.smooth_fluid import smooth_balls
from metaballs.sources.sph_density import sph_density

SURFACES = "smooth", "splashsurf"
_INFLUENCE = 18
"""In particle radii: how far off a particle can still move the smooth surface."""


def _splashsurf(
    centers: Array, radii: Array, smoothing_length: float | None, threshold: float | None
) -> dict[str, Any]:
    """Each particle is weighted by the inverse of its SPH density, so the field is close to 1
    throughout the fluid however it is compressed, and a lone droplet still shows."""
    length = 2.0 if smoothing_length is None else smoothing_length
    spline = Spline(2 * checks.number("smoothing_length", length, LEAST_REACH / 2))
    strengths = sph_density(centers, radii, spline)
    np.divide(1, strengths, out=strengths, where=strengths > 0)
    threshold = 0.6 if threshold is None else threshold
    return {"strengths": frozen(strengths), "falloff": spline, "threshold": threshold}


def fluid(
    particles: Particles | ArrayLike,
    particle_radius: float | None = None,
    smoothing_length: float | None = None,
    threshold: float | None = None,
    *,
    surface: Literal["smooth", "splashsurf"] | None = None,
    color_by: str | None = None,
    color_range: Span | None = None,
    colormap: Colormap = None,
    periodic: bool | None = None,
    **options: Any,
) -> Field:
    """The field of a particle fluid in 2D or 3D, with its colours and attributes.

    Args:
        particles: Anything that `cloud` takes.
        particle_radius: The solver's, which is half the spacing at rest. Left out, it is the
            particles' own, or else is estimated from their spacing.
        smoothing_length: Of splashsurf's surface, in particle radii. The default is 2. More is
            smoother, and time grows with its cube.
        threshold: Of splashsurf's surface. The default is 0.6, and less makes the fluid swell.
        surface: `"smooth"`, unless one of those two is given, which imply `"splashsurf"`.
        color_by: An attribute to show in colour, such as "velocity".
        color_range: The numbers at the two ends of its scale.
        colormap: A cmap name, a list of colours, or a mapping from categories to colours.
        periodic: Whether it continues across the sides of its box. Left out, the box says.
        options: `colors` or `attributes`, in place of the particles' own.
    """
    if others := options.keys() - {"colors", "attributes"}:
        raise TypeError(f"fluid takes no {min(others)}; make the fluid, and then use its replace")
    if surface is not None and surface not in SURFACES:
        raise ValueError(
            f"a fluid has no surface {checks.quoted(surface)}; choose from {', '.join(SURFACES)}"
        )
    tuned = smoothing_length is not None or threshold is not None
    if tuned and surface == "smooth":
        name = "threshold" if smoothing_length is None else "smoothing_length"
        raise ValueError(f"{name} is for the surface 'splashsurf'; 'smooth' has none to set")
    particles = as_particles(particles)
    box = periodic_box(particles, periodic)
    if particle_radius is not None:
        radii: ArrayLike = checks.positive("particle_radius", particle_radius)
    else:
        radii = (
            particle_radius_of(wrapped(particles.positions, box))
            if particles.radii is None
            else particles.radii
        )
    colors = colored(particles, color_by, color_range, colormap, options)
    own = {**colors, "attributes": particles.attributes, "kind": "fluid"} | options
    centers, radii = (
        checks.points("positions", particles.positions),
        checks.numbers("radii", radii, 0),
    )
    expect("grid" if centers.shape[1] == 3 else "")
    if box:
        splashsurf = tuned or surface == "splashsurf"
        reach = 2 * checks.numbers("smoothing_length", smoothing_length or 2).item()
        balls = tiled(Field(centers, radii, **own), box, 2 * reach if splashsurf else _INFLUENCE)
        if splashsurf:
            shape = _splashsurf(balls.centers, balls.radii, smoothing_length, threshold)
            return cut_to(balls.replace(**shape), box)
        reaches, strengths = smooth_balls(balls.centers, balls.radii)
        live = np.flatnonzero(strengths)
        shape = {"reach": reaches[live], "strengths": strengths[live], "legend": balls.legend}
        return cut_to(selection(balls, live).replace(**shape), box)
    if tuned or surface == "splashsurf":
        return Field(
            centers, radii, **_splashsurf(centers, radii, smoothing_length, threshold) | own
        )
    reach, strengths = smooth_balls(centers, radii)
    return Field(centers, radii, reach=reach, strengths=strengths, is_particle=True, **own)
