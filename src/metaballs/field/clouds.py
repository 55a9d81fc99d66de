"""A field from a cloud of points, such as a scan."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks
from metaballs.arrays import Array
from metaballs.field.field import Field
from metaballs.files.readers.particles import Particles

_SAMPLE = 2000


def as_particles(particles: Particles | ArrayLike) -> Particles:
    return (
        particles
        if isinstance(particles, Particles)
        else Particles(checks.points("positions", particles))
    )


def radius_from_spacing(positions: Array) -> float:
    """A radius, to two digits, at which the balls of a scanned surface close up into a skin."""
    from scipy.spatial import KDTree

    for _ in range(2):
        sample = positions[:: 1 + len(positions) // _SAMPLE]
        tree = KDTree(positions, balanced_tree=False, compact_nodes=False)
        if len(positions) < 2:
            break
        # The fourth neighbour sees across to the next scan line, where the first may not.
        distances, _ = tree.query(sample, [2, min(5, 2 + len(positions) // 8)])
        if distances[:, 0].all():
            return float(f"{0.6 * np.median(distances[:, 1]):.2g}")
        positions = np.unique(positions, axis=0)
    return 1.0


def cloud(
    particles: Particles | ArrayLike, radius: ArrayLike | None = None, **options: Any
) -> Field:
    """A ball for each particle, with its colour and attributes.

    Args:
        particles: What `read` gives, or bare positions.
        radius: Left out, it is the particles' own, or else is chosen from their spacing.
        options: Any other arguments of `Field`.
    """
    particles = as_particles(particles)
    if radius is None:
        radius = (
            radius_from_spacing(particles.positions) if particles.radii is None else particles.radii
        )
    own: dict[str, Any] = {"colors": particles.colors, "attributes": particles.attributes}
    return Field(particles.positions, radius, **own | options)
