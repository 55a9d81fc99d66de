"""Ray casting from Python, in batches."""

import threading

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks
from metaballs.arrays import Array
from metaballs.blocks.probes import NO_ATTRIBUTES
from metaballs.compute.simd import WIDTH
from metaballs.compute.threads import parallel_for
from metaballs.field.field import Field, require_field
from metaballs.formulas.curves import Curve
from metaballs.formulas.vectors import Vector
from metaballs.rays.hits import HIT_ROWS, resolve_hits
from metaballs.rays.packets import DIRECTION, DISTANCE, ORIGIN, RAY_ROWS, Workspace
from metaballs.rays.scene import RayScene, build_scene, curve_for_rays
from metaballs.rays.traversal import intersect

BATCH = 4096
"""Rays that go through each stage together, and stay in the cache between stages."""
ROW_PITCH = BATCH + WIDTH
"""The length of a row. Were it a power of two, all rows would fight for the same cache lines."""


class Tracer(threading.local):
    """Traces a batch at a time. Each thread that uses it finds arrays of its own."""

    def __init__(self, curve: Curve, scene: RayScene, usual: Vector = (0.0, 0.0, 0.0)) -> None:
        self.curve, self.scene, self.usual = curve, scene, usual
        self.rays, self.hits = (
            np.zeros((RAY_ROWS, ROW_PITCH)),
            np.zeros((HIT_ROWS, ROW_PITCH), np.float32),
        )
        self._blocks, self._work = np.empty(ROW_PITCH, np.int32), Workspace.of(scene)
        self._paints = NO_ATTRIBUTES._replace(channels=scene.colors)

    def trace(self, count: int, finely: bool = False) -> None:
        """Fill in the distances of the first `count` of `rays`, and their `hits`.

        `finely` looks again after the Newton step, as bounces magnify an error in a normal.
        """
        intersect(self.curve, self.scene, self.rays, count, False, self._blocks, self._work)
        found = self._blocks, self._paints, self.usual, self.hits
        for _ in range(1 + finely):
            resolve_hits(self.curve, self.scene, self.rays, count, *found, self._work)

    def occluded(self, rays: Array, count: int) -> None:
        """Give a finite distance to each of these rays that meets anything."""
        intersect(self.curve, self.scene, rays, count, True, self._blocks, self._work)


def raycast(field: Field, origins: ArrayLike, directions: ArrayLike) -> Array:
    """The distance along each ray to where it first crosses the surface, or infinity.

    A ray that starts inside crosses where it leaves. Rays that are next to each other in the
    arrays are traced together, so it is quickest if they are alike.

    Args:
        origins: (M, dim), or one for all.
        directions: (M, dim), or one for all. Their length does not matter.
    """
    require_field("raycast", field)
    starts, vectors = checks.numbers("origins", origins), checks.numbers("directions", directions)
    for name, array in (("origins", starts), ("directions", vectors)):
        if array.shape[-1:] != (field.dim,):
            raise ValueError(f"{name} must have the shape (M, {field.dim}), not {array.shape}")
    try:
        shape = np.broadcast_shapes(starts.shape, vectors.shape)
    except ValueError:
        raise ValueError(
            f"origins {starts.shape} and directions {vectors.shape} do not pair up"
        ) from None
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    if not lengths.all():
        raise ValueError(
            f"directions{np.argwhere(lengths == 0)[0, :-1].tolist() or ''} has no length"
        )
    starts, vectors = (
        np.broadcast_to(a, shape).reshape(-1, field.dim) for a in (starts, vectors / lengths)
    )
    tracer = Tracer(curve_for_rays(field), build_scene(field, checks.box(None, field.dim)))
    distances = np.empty(len(starts))

    def work(start: int, stop: int) -> None:
        rays, count = tracer.rays, stop - start
        rays[ORIGIN : ORIGIN + field.dim, :count] = starts[start:stop].T
        rays[DIRECTION : DIRECTION + field.dim, :count] = vectors[start:stop].T
        rays[DISTANCE, :count], rays[DISTANCE, count:] = np.inf, -1
        tracer.trace(count)
        distances[start:stop] = rays[DISTANCE, :count]

    parallel_for(work, len(distances), BATCH, "Casting rays")
    return distances.reshape(shape[:-1])
