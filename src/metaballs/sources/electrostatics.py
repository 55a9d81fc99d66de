"""The Coulomb potential just outside a molecule, with a distance-dependent dielectric of 4r.

That makes each charge's potential `332 q / (4 r²)`, in kcal/mol for a unit charge with r in
ångströms: a field of inverse squares, which the engine sums in linear time.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.blocks.points import blend
from metaballs.data.legends import Colormap, Legend
from metaballs.field.field import Field
from metaballs.sources.coloring import Span, color_bar

USUAL_RANGE = -10.0, 10.0
"""Of a map, in kcal/mol. It is fixed, so that the maps of two molecules can be compared."""

WATER = 1.4
"""The radius of a water molecule."""

_COULOMB = 332.06
_DIELECTRIC = 4
_SHARPENINGS = 2
_GOLDEN = (1 + 5**0.5) / 2
_ICOSAHEDRON = np.array(
    [np.roll((0, a, b * _GOLDEN), turn) for a in (-1, 1) for b in (-1, 1) for turn in range(3)]
) / np.hypot(1, _GOLDEN)


def _normals(field: Field, points: Array) -> tuple[Array, Array]:
    """Outward, and how steeply the field falls along them."""
    gradients = field.gradient(points)
    steepness = np.linalg.norm(gradients, axis=1, keepdims=True) + 1e-9
    return -gradients / steepness, steepness


def _surface_samples(field: Field) -> Array:
    """Twelve round each atom, after one Newton step toward the surface. Buried ones stay so."""
    spokes = 1.1 * field.radii[:, None, None] * _ICOSAHEDRON
    points = (field.centers[:, None] + spokes).reshape(-1, 3)
    values, (normals, steepness) = field(points)[:, None] + 1e-9, _normals(field, points)
    steps = np.log(values / field.threshold) * values / steepness
    return frozen(points + normals * steps.clip(-WATER, WATER))


def coulomb_field(positions: Array, charges: Array) -> Field:
    return Field(positions, strengths=_COULOMB / _DIELECTRIC * charges, falloff="inverse-square")


def potential_bar(span: Span | None, colormap: Colormap) -> Legend:
    span = USUAL_RANGE if span is None else span
    return color_bar("charge", "potential (kcal/mol/e)", span, colormap)


class PotentialMap(NamedTuple):
    """Colours for a solvent surface's vertices."""

    coulomb: Field
    legend: Legend
    height: float
    """How far off the surface the potential is taken."""

    def colors(self, vertices: Array, normals: Array) -> Array:
        potentials = self.coulomb(vertices + self.height * normals)
        return self.legend.colors(potentials)


def surface_potentials(surface: Field, coulomb: Field, limit: float) -> Array:
    """A value for each ball, such that their blend on the surface is the potential 1.4 Å off it.

    A probe in a crevice may fall on a charge, so no sample counts for more than `limit`.
    """
    samples, each = _surface_samples(surface), (len(surface), len(_ICOSAHEDRON))
    wanted = coulomb(samples + WATER * _normals(surface, samples)[0]).clip(-limit, limit)
    exposure = np.maximum(surface(samples) / surface.threshold, 1).reshape(each) ** -4
    values = np.average(wanted.reshape(each), axis=1, weights=exposure)
    for _ in range(_SHARPENINGS):  # Blending blurs the atoms' values, and this makes up for it.
        shown = blend(surface.curve, surface.balls, samples, values[:, None])[:, 0]
        values += np.average((wanted - shown).reshape(each), axis=1, weights=exposure)
    return values
