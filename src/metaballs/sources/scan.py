"""A solid whose surface passes through the points of a scan."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks, limits
from metaballs.arrays import Array
from metaballs.colors import opaque_colors
from metaballs.compute.compiling import expect
from metaballs.data.legends import Colormap
from metaballs.data.particles import Particles
from metaballs.field.arguments import checked_attributes
from metaballs.field.field import Field
from metaballs.field.sdf import Remeshable
from metaballs.field.shapes import skin
from metaballs.io.readers.objects import as_particles
from metaballs.memory import require_memory
from metaballs.messages import counted, say
from metaballs.sources.coloring import Span, colored
from metaballs.sources.scans.bodies import Bodies, Points, surfaces_of
from metaballs.sources.scans.survey import cloud_of, frame_of, texture_of, typical
from metaballs.sources.scans.thin_walls import thin_walls_in
from metaballs.sources.spacing import representative

_BLEND = 0.05
"""The default radius, as a share of the scan's width."""
_FEWEST_TO_TELL = 100
_BYTES = 500
"""For each point, while the normals are found."""


def lies_on_surface(positions: Array) -> bool:
    """Whether points plainly do. Those in one plane are a drawing.

    It allows less noise than `scan` does, since a shallow pool looks like a very noisy sheet.
    """
    if positions.shape[1] != 3 or len(positions) < _FEWEST_TO_TELL:
        return False
    center, width = frame_of(positions)
    cloud = cloud_of((representative(positions) - center) / width, None)
    some = cloud.points[:: 1 + len(cloud.points) // 5000]
    if len(some) < _FEWEST_TO_TELL or np.linalg.matrix_rank(some - some[0], rtol=1e-5) < 3:
        return False
    if thin_walls_in(cloud, plates=False):
        return True
    survey = texture_of(cloud, most_thinned=9).survey
    planes, thin_walled = survey.planes, survey.roughness < 0.02
    smooth = thin_walled or (survey.roughness < 0.07 and typical(planes.roughness) < 0.125)
    # A few points in clumps show no surface, however flat each clump is.
    even = typical(planes.areas, 0.9) < typical(planes.areas, 0.1) * len(planes.areas) / 10
    return bool(smooth and even and typical(planes.scatter) < 0.06)


def _normals_of(particles: Particles, normals: ArrayLike | None) -> Array | None:
    if normals is None:
        named = (v for k, v in particles.attributes.items() if k.lower() in ("normal", "normals"))
        return next((v for v in named if v.shape[1:] == (3,) and v.dtype.kind in "iuf"), None)
    if (normals := checks.numbers("normals", normals)).shape != particles.positions.shape:
        raise ValueError(
            f"normals must have the shape {particles.positions.shape}, not {normals.shape}"
        )
    return normals


def scan(
    particles: Particles | ArrayLike,
    radius: float | None = None,
    *,
    normals: ArrayLike | None = None,
    color_by: str | None = None,
    color_range: Span | None = None,
    colormap: Colormap = None,
    **options: Any,
) -> Field:
    """One solid through the points, with their colours and attributes.

    Holes are closed, noise and strays are ignored, and a terrain gets walls and a base.

    Args:
        particles: What `read` gives, a DataFrame with the same columns, or bare positions.
        radius: It blends with other fields as far as a ball of this radius would. The default is
            a twentieth of its width.
        normals: Left out, they are the particles' own, or else are estimated, as are any that
            are 0. They may all point inward.
        color_by: An attribute, or "x", "y" or "z", to show in colour.
        color_range: The numbers at the two ends of its scale.
        colormap: A cmap name, a list of colours, or a mapping from categories to colours.
        options: `colors` and `attributes` for the points, and the rest as `part` takes them.
    """
    particles = as_particles(particles)
    positions = checks.points("positions", particles.positions)
    if positions.shape[1] != 3:
        raise ValueError("a scan needs points in 3D, and these have no z; use mb.cloud")
    limits.SCAN_POINTS.check("the scan", count := len(positions))
    require_memory(_BYTES * count, f"a scan of {count:,} points", limits.SCAN_POINTS.remedy)
    options |= colored(particles, color_by, color_range, colormap, options)
    colors = options.pop("colors")
    if colors is not None:
        colors = checks.for_each("colors", opaque_colors(colors), count, (3,))
    attributes = checked_attributes(options.pop("attributes", particles.attributes) or {}, count)

    expect("scan")
    surfaces, lost = surfaces_of(
        Points(positions, _normals_of(particles, normals), np.arange(count))
    )
    if lost:
        why = "float over the ground or " if len(surfaces[0].prism) else ""
        say(f"The scan leaves out {counted(lost, 'stray point')}, which {why}enclose nothing.")
    bodies = Bodies(surfaces, colors, dict(attributes))
    radius = _BLEND * surfaces[0].width if radius is None else checks.positive("radius", radius)
    return skin(Remeshable(bodies.mesh, bodies.box, bodies.cell), radius, **options)
