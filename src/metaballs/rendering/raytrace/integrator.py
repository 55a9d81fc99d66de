"""The wavefront integrator: a batch of camera rays to their pixels' colours."""

import threading
from functools import cache

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.simd import WIDTH
from metaballs.compute.threads import concurrently
from metaballs.formulas.materials import blurred
from metaballs.rays.packets import DISTANCE, RAY_ROWS
from metaballs.rays.tracers import ROW_PITCH
from metaballs.rendering.raytrace import kernels
from metaballs.rendering.raytrace.occlusion import NO_PYRAMID
from metaballs.rendering.raytrace.setup import RenderSetup
from metaballs.rendering.raytrace.subpixel import window_on


@cache
def sample_pattern(samples: int) -> Array:
    """(2, 16): places in a pixel, no two in one row or column."""
    n = np.arange(WIDTH) % samples
    columns = {1: 0 * n, 4: np.array([1, 3, 0, 2])[n % 4], 8: (3 * n + 1) % 8, 16: (7 * n + 3) % 16}
    return ((np.array([columns[samples], n]) + 0.5) / samples).astype(np.float32)


class _Batch(threading.local):
    """Each thread finds arrays of its own in it."""

    def __init__(self) -> None:
        self.paths = np.zeros((kernels.PATH_ROWS, ROW_PITCH), np.float32)
        self.shadow_rays = np.zeros((RAY_ROWS, ROW_PITCH))


class Integrator:
    """Fills (height, width) int32 pixels, from any number of threads."""

    def __init__(self, setup: RenderSetup, pixels: Array) -> None:
        self.setup, self.pixels, self._batch, tracer = setup, pixels, _Batch(), setup.tracer
        self.window = window_on(None if setup.floor else tracer.box, setup.lens)
        self._from_eye, self._to_light = concurrently(
            lambda: tracer.from_eye(setup.lens),
            lambda: tracer.toward(setup.to_light) if setup.look.shadows else None,
        )

    def draw(self, xs: Array, ys: Array, samples: int = 1, depth: Array | None = None) -> None:
        setup, paths, count = self.setup, self._batch.paths, len(xs) * samples
        pixels = kernels.Pixels(xs, ys, samples)
        kernels.camera_rays(setup.lens, pixels, sample_pattern(samples), setup.tracer.rays, paths)
        self._from_eye(setup.tracer.rays, count, False)
        distances = setup.tracer.rays[DISTANCE, :count]
        if depth is not None:
            depth[ys, xs] = distances
        if setup.floor and setup.floor_shadows:
            kernels.shade_floor(
                setup.lens,
                pixels,
                setup.tracer.rays,
                setup.floor,
                setup.pyramid,
                setup.floor_shadows,
                paths,
            )
        if distances.min() < np.inf:
            setup.tracer.resolve(count, setup.look.max_bounces > 1)
            self._light(count)
            self._trace_bounces(count)
        kernels.develop(paths, pixels, setup.background, self.pixels)

    def _light(self, count: int) -> None:
        """Trace shadow and outline rays from the primary hits, and add ambient occlusion."""
        setup, paths, shadow_rays = self.setup, self._batch.paths, self._batch.shadow_rays
        tracer, look = setup.tracer, setup.look
        hits = tracer.rays, tracer.hits, count
        if setup.shadows:
            kernels.soft_shadows(*hits, setup.shadows, shadow_rays, paths)
            self._to_light(shadow_rays, count, False)
            kernels.sharp_shadows(shadow_rays, count, setup.shadows, paths)
        elif look.shadows:
            kernels.shadow_rays_to_light(*hits, setup.to_light, shadow_rays)
            self._to_light(shadow_rays, count, True)
            kernels.note_misses(shadow_rays, count, kernels.LIT, paths)
        if setup.outline:
            kernels.outline_rays(*hits, setup.lens, setup.outline, shadow_rays)
            tracer.occluded(shadow_rays, count)
            kernels.note_misses(shadow_rays, count, kernels.RIM, paths)
        if look.occlusion and setup.pyramid is not NO_PYRAMID:
            kernels.ambient_occlusion(*hits, setup.pyramid, paths)

    def _trace_bounces(self, count: int) -> None:
        tracer, look, lens, lighting, *_ = self.setup
        paths = self._batch.paths
        for bounce_number in range(look.max_bounces):
            environment, hits = (
                blurred(lighting, bounce_number, look.max_bounces),
                (tracer.rays, tracer.hits, count),
            )
            if not kernels.scatter(look.material, environment, lens, *hits, paths):
                return
            if bounce_number + 1 < look.max_bounces:
                tracer.trace(count, bounce_number + 2 < look.max_bounces)
            kernels.escape(environment, lens, tracer.rays, count, paths)
