"""A field from a cloud of points, such as a scan."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks
from metaballs.arrays import Array
from metaballs.field.coloring import Span, colors_of
from metaballs.field.field import Field
from metaballs.files.readers.particles import Particles

_SAMPLE = 2000
_MANY = 1000
_RANDOM = 2.3
"""How many times farther the fourth neighbour is than the first, on a randomly strewn surface."""


class Scan(Field):
    """Many bare points. They stand for a surface, so the shape of each ball needs no fine cell."""

    cells_per_radius = 2


def as_particles(particles: Particles | ArrayLike) -> Particles:
    if isinstance(particles, Particles):
        return particles
    return Particles(checks.points("positions", particles))


def _tree(positions: Array) -> Any:
    """For few queries, so one that is quick to build."""
    from scipy.spatial import KDTree

    return KDTree(positions, leafsize=128, balanced_tree=False, compact_nodes=False)


def neighbor_distances(positions: Array, ranks: list[int]) -> Array:
    """From a sample of the points, a column for each rank. The nearest other point has rank 1."""
    sample = positions[:: 1 + len(positions) // _SAMPLE]
    return _tree(positions).query(sample, np.add(ranks, 1))[0]


def radius_from_spacing(positions: Array) -> float:
    """A radius, to two digits, at which the balls of a scanned surface close up into a skin."""
    for _ in range(2):
        if len(positions) < 2:
            break
        # The fourth neighbour sees across to the next scan line, where the first may not.
        distances = neighbor_distances(positions, [1, min(4, 1 + len(positions) // 8), 16])
        if distances[:, 0].all():
            first, fourth, sixteenth = np.median(distances, axis=0)
            # Four times the neighbours lie twice as far out on a surface, and 1.6 times in a crowd.
            surface = (
                positions.shape[1] == 3 and len(positions) >= _MANY and sixteenth > 1.8 * fourth
            )
            unevenness = min(fourth / first, _RANDOM) if surface else 1
            return float(f"{0.6 * fourth * unevenness:.2g}")
        positions = np.unique(positions, axis=0)
    return 1.0


def _lined(field: Field) -> Field:
    """Each new ball is like the nearest of the field's own."""
    from metaballs.field.linings import lining

    if field.dim != 3 or not field.radii.any():
        raise ValueError(f"close_holes (--close-holes) needs a surface in 3D, not {field!r}")
    centers, radius = lining(field.centers, float(np.median(field.radii[field.radii > 0])))
    rows = np.append(np.arange(len(field)), _tree(field.centers).query(centers)[1])
    parts = {name: a[rows] for name, a in field.parts().items() if isinstance(a, np.ndarray)}
    parts["centers"][len(field) :], parts["radii"][len(field) :] = centers, radius
    return field.replace(**parts, attributes={n: a[rows] for n, a in field.attributes.items()})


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
        particles: What `read` gives, or bare positions.
        radius: Left out, it is the particles' own, or else is chosen from their spacing.
        color_by: An attribute to show in colour.
        color_range: The numbers at the two ends of its scale.
        close_holes: Line a scan from within, so that its mesh can be `filled()`.
        options: Any other arguments of `Field`.
    """
    particles = as_particles(particles)
    if radius is None:
        radius = particles.radii
    if radius is None:
        radius = radius_from_spacing(particles.positions)
    own: dict[str, Any] = {
        "colors": colors_of(particles, color_by, color_range),
        "attributes": particles.attributes,
    }
    kind = Scan if particles.radii is None and len(particles) >= _MANY else Field
    field = kind(particles.positions, radius, **own | options)
    return _lined(field) if close_holes else field
