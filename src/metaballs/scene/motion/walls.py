"""The room that moving balls have, which suits their size where nobody has set it."""

import math

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.checks import Bounds
from metaballs.field.extent import lone_radii
from metaballs.field.falloffs import InfiniteSupport
from metaballs.field.field import Field

_ROOM_FOR_EACH = 3.2
"""The side of the square or cube that each ball needs, in radii, to be seen apart at times."""
_TALLNESS = 1.6


def typical_radius(field: Field) -> float:
    """As it shows, which for a weak ball is less than its own."""
    # Under a falloff with no end, balls swell each other even from far away.
    power = field.falloff.power if isinstance(field.falloff, InfiniteSupport) else math.inf
    for radii in (lone_radii(field), field.radii):
        if radii.any():
            return float(np.median(radii[radii > 0]) * len(field) ** (0.5 / power**2))
    return 1.0


def walls_for(field: Field, walls: Bounds, view: Array, up: Array | None = None) -> Array:
    """Corners (2, N, dim) for each ball's centre. They give way to a ball that starts outside.

    Each side is that of `walls`, or else of `view`, or else is chosen here. With `up`, a chosen
    room is a tall one, and what it lacks in height is added on top.
    """
    if walls is not None and len(walls[0]) != field.dim:
        raise ValueError(f"walls are {len(walls[0])}D, but the field is {field.dim}D")
    given = checks.box(walls, field.dim)
    given = np.where(np.isfinite(given), given, view)
    radius = typical_radius(field)
    low, high = field.centers.min(axis=0), field.centers.max(axis=0)
    side = _ROOM_FOR_EACH * radius * max(len(field), 3) ** (1 / field.dim)
    upward = np.zeros(field.dim) if up is None else up
    shape = np.where(upward, _TALLNESS, 1)
    least = side * shape / shape.prod() ** (1 / field.dim)
    # A room that is long on one axis needs less on the others.
    spare = np.maximum((high - low) / least, 1).prod()
    lack = np.maximum(np.maximum(least / spare, 2 * radius * shape**3) - (high - low), 0)
    chosen = [low - lack * (1 - upward) / 2, high + lack * (1 + upward) / 2]
    low, high = np.where(np.isfinite(given), given, chosen)
    low, high = np.minimum(low, field.centers), np.maximum(high, field.centers)
    return np.array([low, np.where(high > low, high, low + radius)])
