"""The soft bodies' state: a ring of particles for each texel, with one blob to a SIMD lane.

A transparent texel has a ghost, which moves like a blob but touches nothing and is never drawn.
So the displacement is smooth across a sprite's outline.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.simd import WIDTH

PARTICLES = 16
RING = 2 * PARTICLES * WIDTH
"""How many numbers hold the rings of one vector of blobs."""
WIDEST = 0.55
"""No particle is ever further than this from its blob's centre, along either axis."""
FURTHEST = 0.5
"""No blob's centre is ever further than this from its texel's, so a melted image cannot fold."""

_HALF_WIDTH, _SQUARENESS = 0.43, 2.7
_ANGLES = (np.arange(PARTICLES) + 0.5) * (2 * np.pi / PARTICLES)
RAYS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1).astype(np.float32)
REST = RAYS * np.float32(_HALF_WIDTH) / np.linalg.norm(RAYS, _SQUARENESS, 1, keepdims=True)
"""(particle, axis): a superellipse, between a circle and its texel."""

OUTSIDE, GHOST, BLOB = 0, 1, 2
NO_CONTACT = 10.0


class Bodies(NamedTuple):
    """All is float32. A chart is (height + 2, groups * 16 + 2): the grid with a border."""

    now: Array
    before: Array
    """(height, groups, particle, axis, lane): where a particle is from its texel's centre, and
    where it was a tick ago."""
    kinds: Array
    """A chart of `OUTSIDE`, `GHOST` or `BLOB`."""
    shifts: Array
    """Two charts: each blob's displacement."""
    leads: Array
    """Two charts: the displacement that it is heading for, which its neighbours follow."""
    extents: Array
    """Eight charts: how far it reaches toward each neighbour."""
    width: int


def at_rest(present: Array) -> Bodies:
    """`present` is (height, width) bool: which texels have a blob."""
    height, width = present.shape
    groups = -(-width // WIDTH)
    now = np.empty((height, groups, PARTICLES, 2, WIDTH), np.float32)
    now[:] = REST[..., None]
    kinds = np.full((height + 2, groups * WIDTH + 2), OUTSIDE, np.float32)
    kinds[1:-1, 1 : width + 1] = np.where(present, BLOB, GHOST)
    shifts = np.zeros((2, *kinds.shape), np.float32)
    extents = np.full((8, *kinds.shape), -NO_CONTACT, np.float32)
    return Bodies(now, now.copy(), kinds, shifts, shifts.copy(), extents, width)


def settle(bodies: Bodies) -> None:
    bodies.now[:] = bodies.before[:] = REST[..., None]
    bodies.shifts[:] = bodies.leads[:] = 0


def rings_of(bodies: Bodies) -> Array:
    """(height, width, particle, axis) float64, with ghosts."""
    height, width = len(bodies.now), bodies.width
    offsets = np.moveaxis(bodies.now, 4, 2).reshape(height, -1, PARTICLES, 2)[:, :width]
    return offsets + np.dstack(np.meshgrid(range(width), range(height)))[:, :, None] + 0.5
