"""A coarse look at where a field is solid, for framing it and for its soft shading."""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks import dense
from metaballs.field.extent import lone_radii, outer_box, surface_box
from metaballs.field.field import Field

_CELLS = 72
_CROWD = 5000
"""So many balls cover their own outline closely enough to frame it."""


class Bulk(NamedTuple):
    fullness: Array
    """[x, y, z] float32, from 0 outside to 1 inside."""
    origin: Array
    cell: float


def bulk_of(field: Field, bounds: Array) -> Bulk | None:
    """None where there is no surface. The grid moves in whole steps, so a film does not shimmer."""
    box = surface_box(field) if field.balls.endless else outer_box(field)
    if box is None or not ((box := box.clip(*bounds))[0] < box[1]).all():
        return None
    size = box[1] - box[0]
    cell = 2 ** (round(2 * math.log2(max(size.max() / 2, size.prod() ** (1 / 3)) / _CELLS)) / 2)
    first, last = np.floor(box[0] / cell / 8) * 8, np.ceil(box[1] / cell / 8) * 8
    counts = (last - first).astype(int)
    box = np.array([first + 0.5, last - 0.5]) * cell
    fullness = dense.sample(field.curve, field.balls, box, counts)
    fullness -= 0.75
    fullness *= 2
    fullness.clip(0, 1, out=fullness)
    for axis, (low, high) in enumerate(bounds.T):
        places = box[0, axis] + cell * np.arange(counts[axis])
        np.moveaxis(fullness, axis, 0)[(places < low) | (places > high)] = 0
    return Bulk(fullness, box[0], cell)


def silhouette(field: Field, bulk: Bulk | None, bounds: Array) -> tuple[Array, Array]:
    """Spheres, as centres and radii, that reach as far as the surface in each direction."""
    if bulk is None:
        return np.zeros((1, 3)), np.ones(1)
    inside = bulk.fullness > 0.5
    y, z = np.nonzero(inside.any(axis=0))
    ends = inside.argmax(axis=0)[y, z], len(inside) - 1 - inside[::-1].argmax(axis=0)[y, z]
    merged = np.vstack([np.column_stack([x, y, z]) for x in ends]) * bulk.cell + bulk.origin
    centers, radii = _lone_spheres(field, bulk, inside)
    within = ((centers >= bounds[0]) & (centers <= bounds[1])).all(axis=1)
    if np.isfinite(bounds).any():  # A ball may be cut down to far less than its radius.
        within &= radii < 2 * bulk.cell
    if not len(merged) and not within.any():
        return np.zeros((1, 3)), np.ones(1)
    radii = np.concatenate([np.full(len(merged), bulk.cell / 2), radii[within]])
    return np.vstack([merged, centers[within]]), radii


def _lone_spheres(field: Field, bulk: Bulk, inside: Array) -> tuple[Array, Array]:
    """For what the grid is too coarse to see: each ball alone, or its ends if it is long."""
    chosen = field.strengths > 0
    if len(field) > _CROWD:
        cells = ((field.centers - bulk.origin) * (1 / bulk.cell) + 0.5).astype(np.intp)
        chosen &= ~inside.ravel("F")[np.ravel_multi_index(cells.T, inside.shape, "clip", "F")]
    centers, radii = field.centers[chosen], lone_radii(field, chosen=chosen)
    if field.axes is None or field.extents is None:
        return centers[radii > 0], radii[radii > 0]
    axes, extents = field.axes[chosen], field.extents[chosen]
    stretches = np.linalg.norm(axes, axis=1)
    radii, lengths = (
        radii * stretches.min(axis=1),
        extents + radii[:, None] * (1 - stretches.min(axis=1)[:, None] / stretches),
    )
    corners = (np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1)[:, None] * extents
    tips = np.vstack([np.eye(3), -np.eye(3)])[:, None] * lengths
    points = centers + np.einsum("nij,knj->kni", axes, np.vstack([corners, tips]))
    return points[:, radii > 0].reshape(-1, 3), np.tile(radii[radii > 0], len(points))
