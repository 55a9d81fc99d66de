"""Rays against a field, from Python."""

import threading

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks
from metaballs.arrays import Array
from metaballs.blocks.probes import NO_PAINTS
from metaballs.compute.lanes import WIDTH
from metaballs.compute.threads import spread
from metaballs.field.field import Field, require_field
from metaballs.formulas.curves import Curve
from metaballs.formulas.vectors import Vector
from metaballs.rays.casting import cast
from metaballs.rays.hits import HIT_ROWS, inspect
from metaballs.rays.packets import DIRECTION, DISTANCE, ORIGIN, RAY_ROWS, Workspace
from metaballs.rays.space import Space, curve_for_rays, space_of

BATCH = 4096
"""Rays that go through each stage together, and stay in the cache between stages."""
ROOM = BATCH + WIDTH
"""The length of a row. Were it a power of two, all rows would fight for the same cache lines."""


class Tracer(threading.local):
    """Traces a batch at a time. Each thread that uses it finds arrays of its own."""

    def __init__(self, curve: Curve, space: Space, usual: Vector = (0.0, 0.0, 0.0)) -> None:
        self.curve, self.space, self.usual = curve, space, usual
        self.rays, self.hits = np.zeros((RAY_ROWS, ROOM)), np.zeros((HIT_ROWS, ROOM), np.float32)
        self._blocks, self._work = np.empty(ROOM, np.int32), Workspace.of(space)
        self._paints = NO_PAINTS._replace(channels=space.colors)

    def trace(self, count: int, finely: bool = False) -> None:
        """Fill in the distances of the first `count` of `rays`, and their `hits`.

        `finely` looks again after the Newton step, as bounces magnify an error in a normal.
        """
        cast(self.curve, self.space, self.rays, count, False, self._blocks, self._work)
        found = self._blocks, self._paints, self.usual, self.hits
        for _ in range(1 + finely):
            inspect(self.curve, self.space, self.rays, count, *found, self._work)

    def block(self, rays: Array, count: int) -> None:
        """Give a finite distance to each of these rays that meets anything."""
        cast(self.curve, self.space, rays, count, True, self._blocks, self._work)


def raycast(field: Field, origins: ArrayLike, directions: ArrayLike) -> Array:
    """The distance along each ray to where it first crosses the surface, or infinity.

    A ray that starts inside crosses where it leaves. Rays that are next to each other in the
    arrays are traced together, so it is quickest if they are alike.

    Args:
        origins: (M, dim), or one for all.
        directions: (M, dim), or one for all. Their length does not matter.
    """
    require_field("raycast", field)
    starts, headings = checks.numbers("origins", origins), checks.numbers("directions", directions)
    for name, array in (("origins", starts), ("directions", headings)):
        if array.shape[-1:] != (field.dim,):
            raise ValueError(f"{name} must have the shape (M, {field.dim}), not {array.shape}")
    try:
        shape = np.broadcast_shapes(starts.shape, headings.shape)
    except ValueError:
        raise ValueError(
            f"origins {starts.shape} and directions {headings.shape} do not pair up"
        ) from None
    lengths = np.sqrt(np.einsum("...i,...i", headings, headings))[..., None]
    if not lengths.all():
        raise ValueError(
            f"directions{np.argwhere(lengths == 0)[0, :-1].tolist() or ''} has no length"
        )
    starts, headings = (
        np.broadcast_to(a, shape).reshape(-1, field.dim) for a in (starts, headings / lengths)
    )
    tracer = Tracer(curve_for_rays(field), space_of(field, checks.box(None, field.dim)))
    distances = np.empty(len(starts))

    def work(start: int, stop: int) -> None:
        rays, count = tracer.rays, stop - start
        rays[ORIGIN : ORIGIN + field.dim, :count] = starts[start:stop].T
        rays[DIRECTION : DIRECTION + field.dim, :count] = headings[start:stop].T
        rays[DISTANCE, :count], rays[DISTANCE, count:] = np.inf, -1
        tracer.trace(count)
        distances[start:stop] = rays[DISTANCE, :count]

    spread(work, len(distances), BATCH, "Casting rays")
    return distances.reshape(shape[:-1])
