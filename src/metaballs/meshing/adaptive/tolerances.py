"""The tolerance that each ball is held to, and the lattice that suits them."""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE
from metaballs.field.extent import half_widths, lone_box, lone_radii, outer_box, visible_radii
from metaballs.field.field import Field

_RESOLVED = 2.0**-38
"""The least tolerance, for each unit of a coordinate, at which float64 keeps vertices apart."""
OFFSETS = (np.arange(1, 65)[:, None] * [0.3183099, 0.4342945, 0.2718282]) % 1
"""In cells. With samples at round numbers, the faces of boxes would pass through them."""


class Tolerances(NamedTuple):
    radii: Array
    """float32: how far from its core each ball shows, in its own scale. 0 adds nothing."""
    each: Array
    """float32: each ball's tolerance where it is thickest."""
    most: float


class Lattice(NamedTuple):
    origin: tuple[float, float, float]
    """Where the sample (0, 0, 0) of every level is."""
    cell: float
    """The octree's cells are this times a power of 2."""


def model_box(field: Field) -> Array:
    """A quick measure of size. Inverse balls together may show far beyond their own radii."""
    return outer_box(field) if field.balls.infinite_support else lone_box(field)


def tolerances_of(field: Field, most: float, share: float, box: Array) -> Tolerances:
    """Each ball is held to this `share` of half its least width. `box` holds the surface."""
    endless = field.balls.infinite_support
    radii = lone_radii(field) if endless else visible_radii(field)
    widths, farthest = half_widths(field, radii), abs(box).max()
    if (typical := np.median(widths[widths > 0])) < 10 * _RESOLVED * farthest:
        raise ValueError(
            f"parts {2 * typical:.3g} across are too small to mesh at {farthest:.3g} from the"
            " origin; move the field nearer, or give closer bounds"
        )
    each = np.maximum(share * widths, _RESOLVED * farthest)
    # Bounds make a part of their own, which may be a slice or a chip.
    thinnest, middle, _ = np.sort(box[1] - box[0])
    most = min(most, thinnest / 2, share * middle / 2, math.inf if endless else each.max())
    scaled = radii * field.balls.terms[:, SCALE]
    return Tolerances(scaled.astype(np.float32), each.astype(np.float32), float(most))


def lattice_for(field: Field, tolerances: Tolerances, bounds: Array) -> Lattice:
    """One level has the largest cell that the median ball's curvature allows, and the samples of
    all levels keep clear of the caps."""
    live = np.flatnonzero(tolerances.radii)[:: 1 + len(field) // 1000]
    radii = tolerances.radii[live] / field.balls.terms[live, SCALE]
    cell = 1.74 * math.sqrt(np.median(radii * np.minimum(tolerances.each[live], tolerances.most)))
    sides = np.where(np.isfinite(bounds), bounds, 0)
    places = (sides[:, None] / cell - OFFSETS) * 2.0 ** np.arange(-2, 7)[:, None, None, None]
    clearances = np.where(np.isfinite(bounds)[:, None], abs(places - places.round()), 1)
    x, y, z = (cell * OFFSETS[clearances.min(axis=(0, 1)).argmax(axis=0), range(3)]).tolist()
    return Lattice((x, y, z), cell)
