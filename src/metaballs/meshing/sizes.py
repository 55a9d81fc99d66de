"""The feature sizes of a surface, and so what cell they need."""

import math

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE
from metaballs.field.extent import lone_radii
from metaballs.field.falloffs import InfiniteSupport
from metaballs.field.field import Field

FLUID_CELL = 0.75
"""In particle radii, whatever the budget: no detail of a fluid is finer, and none may be lost."""
_CELLS_PER_RADIUS: dict[str | None, float] = {"molecule": 3, "scan": 2}
"""Their balls stand for a surface, so the shape of each needs no fine cell."""


def cells_per_radius(field: Field) -> float:
    """At 32 a circle is true to a 2,000th of its radius, and at 6 a sphere to a 100th."""
    return 32 if field.dim == 2 else _CELLS_PER_RADIUS.get(field.kind, 6)


def _narrowing(field: Field, chosen: Array | slice = slice(None)) -> Array:
    """Each ball's least width, for each unit of its width before it was stretched or tapered."""
    shares = np.ones(len(field)) if field.tapers is None else (1 + field.tapers) / 2
    stretches = 1 if field.axes is None else np.linalg.norm(field.axes[chosen], -2, (1, 2))
    return shares[chosen] * stretches


def visible_sizes(field: Field) -> Array:
    """Each ball's least radius, as given or as it shows alone if that is less. 0 adds nothing.

    Under an inverse falloff a ball may lie deep in a blob, and then shows as large as its depth.
    """
    lone = lone_radii(field)
    # The table behind `lone` is rough, and must not move a cell off a round number.
    sizes = np.where((lone > 0) & (lone < 0.99 * field.radii), lone, field.radii)
    sizes = np.where(field.strengths != 0, sizes * _narrowing(field), 0)
    return np.where(sizes > 0, np.maximum(sizes, _depths(field, sizes)), 0)


def thicknesses(field: Field, sizes: Array) -> Array:
    """Half of each ball's least width, which for a box is more than the radius of its edges."""
    if field.extents is None:
        return sizes
    cores = field.extents.min(axis=1)
    cores[cores > 0] *= _narrowing(field, cores > 0)
    return sizes + cores


def _depths(field: Field, sizes: Array) -> Array | float:
    """At least how far each centre is from the surface of a sum of positive inverse balls.

    Their falloff is convex in the squared distance. So the sum is no less than if all of them
    were at their mean squared distance, which passes the threshold within a sphere.
    """
    plain_sum = field.balls.tree is None and (field.strengths >= 0).all()
    if not (isinstance(field.falloff, InfiniteSupport) and plain_sum and sizes.any()):
        return 0
    weights = sizes**field.falloff.power
    squares = np.square(field.centers - np.average(field.centers, 0, weights)).sum(axis=1)
    radius_squared = weights.sum() ** (2 / field.falloff.power) - np.average(squares, 0, weights)
    return max(radius_squared, 0) ** 0.5 - squares**0.5


def least_rim(field: Field) -> float:
    """The least distance from a lone ball's surface to the end of its reach."""
    if field.balls.infinite_support:
        return math.inf
    lone = lone_radii(field)
    live = lone > 0
    rims = 1 / field.balls.terms[live, SCALE] - lone[live]
    return float((rims * _narrowing(field, live)).min(initial=math.inf))


def typical_size(field: Field, sizes: Array) -> float:
    """The size below which the balls have half of all their surface."""
    sizes = np.sort(sizes)
    totals = (sizes ** (field.dim - 1)).cumsum()
    return float(sizes[totals.searchsorted(totals[-1] / 2)])


def usual_cell(field: Field, sizes: Array) -> float:
    """Small beside the median ball, and beside the rim over which a short reach fades out."""
    live = sizes > 0
    if not live.any():
        return 1 / cells_per_radius(field)
    lone, outer = lone_radii(field, 1, live), lone_radii(field, 1 / 8, live)
    rim = np.median(np.divide(outer, lone, out=np.full(len(lone), 2.0), where=lone > 0)) - 1
    return float(np.median(sizes[live]) * min(1, 3 * rim) / cells_per_radius(field))
