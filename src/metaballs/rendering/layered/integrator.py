"""The wavefront integrator for layers, which hide, shadow, reflect and refract one another."""

import threading

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.simd import WIDTH
from metaballs.formulas.materials import Lighting, Refractor, blurred
from metaballs.rays.hits import HIT_ROWS
from metaballs.rays.packets import DISTANCE, RAY_ROWS
from metaballs.rays.tracers import ROW_PITCH
from metaballs.rendering.layered import contest, shading
from metaballs.rendering.layered.setup import LayeredSetup, Surface
from metaballs.rendering.raytrace import kernels
from metaballs.rendering.raytrace.integrator import sample_pattern

_STEPS, _BRANCH_STEPS = 12, 5
"""The most surfaces that a path meets, and that its traced reflection does."""
_SLACK, _GAP = 0.03, 1.5
"""In cells of the occupancy grid: how near two surfaces are to be one, and water to the floor."""


class LayeredIntegrator(threading.local):
    """As `Integrator`."""

    def __init__(self, setup: LayeredSetup, pixels: Array) -> None:
        self.setup, self.pixels, self.slack = setup, pixels, _SLACK * setup.cell
        self.rays, self.branch_rays, self.lit, self.shadow_rays, self.spare = np.zeros(
            (5, RAY_ROWS, ROW_PITCH)
        )
        self.paths, self.branch_paths = np.zeros((2, contest.LAYERED_ROWS, ROW_PITCH), np.float32)
        self.hits = np.zeros((HIT_ROWS, ROW_PITCH), np.float32)
        self.window = 0, 0, *setup.lens.size
        self.media = [surface for surface in setup.surfaces if surface.refracts]

    def draw(self, xs: Array, ys: Array, samples: int = 1, depth: Array | None = None) -> None:
        setup, rays, paths, count = self.setup, self.rays, self.paths, len(xs) * samples
        pixels = kernels.Pixels(xs, ys, samples)
        kernels.camera_rays(setup.lens, pixels, sample_pattern(samples), rays, paths)
        used = slice(count + WIDTH)
        if self.media:
            self.branch_rays[DISTANCE, used], self.branch_paths[:, used] = -1, 0
        self._contest(rays, paths, count)
        if depth is not None:
            owned = paths[contest.OWNER, :count] >= 0
            depth[ys, xs] = np.where(owned, rays[DISTANCE, :count], np.inf)
        if rays[DISTANCE, :count].min() < np.inf:
            self._follow(rays, paths, count, _STEPS)
        if self.media and self.branch_rays[DISTANCE, used].max() > 0:
            self._contest(self.branch_rays, self.branch_paths, count)
            self._follow(self.branch_rays, self.branch_paths, count, _BRANCH_STEPS)
            light = paths[: kernels.ALPHA, used]
            np.maximum(light + self.branch_paths[: kernels.ALPHA, used], 0, out=light)
        if setup.floor and setup.floor_shadows and not setup.tiles:
            rays[DISTANCE, used] = np.where(paths[contest.STRAIGHT, used], np.inf, -1)
            shade = setup.floor, setup.pyramid, setup.floor_shadows
            kernels.shade_floor(setup.lens, pixels, rays, *shade, paths)
        kernels.develop(paths, pixels, setup.background, self.pixels)

    def _contest(self, rays: Array, paths: Array, count: int) -> None:
        """Find the layer that each ray meets first, and how far off that is."""
        setup = self.setup
        contest.open_contest(count, paths)
        for number, surface in enumerate(setup.surfaces):
            tracer, slack = surface.tracer, 0.0 if surface.is_opaque else self.slack
            contest.enter(rays, count, paths, not surface.refracts, tracer.rays)
            tracer.intersect(tracer.rays, count, False)
            if surface.refracts:
                tracer.resolve(count, True)
            contest.claim(tracer.rays, count, number, slack, rays, paths)
        for number, (tracer, look, opacity, *_) in enumerate(self.media):
            assert isinstance(look.material, Refractor)
            index, density = look.material
            medium = 1 + (index - 1) * opacity, density * opacity, self.slack
            contest.note_medium(tracer.rays, tracer.hits, count, number, medium, rays, paths)
        if setup.floor and setup.tiles:
            gap = _GAP * setup.cell
            contest.claim_for_floor(rays, count, setup.floor, gap, len(self.media), paths)

    def _follow(self, rays: Array, paths: Array, count: int, steps: int) -> None:
        """From the first contest to the end of every path."""
        setup, main = self.setup, rays is self.rays
        for step in range(steps):
            lighting = blurred(setup.lighting, min(step, 4), 6)
            if step:
                self._contest(rays, paths, count)
            if self.media:
                shading.absorb(rays, count, paths)
            if setup.floor and setup.tiles and setup.floor_shadows:
                floor = setup.floor, setup.tiles, setup.pyramid, setup.floor_shadows
                shading.scatter_floor(*floor, setup.lens, rays, count, paths)
            met = [
                (number, surface)
                for number, surface in enumerate(setup.surfaces)
                if contest.keep_own(surface.tracer.rays, count, number, paths)
            ]
            self._light([surface for _, surface in met if not surface.refracts], paths, count)
            for number, surface in met:
                self._scatter(number, surface, lighting, rays, paths, count, main)
            if not shading.finish(lighting, setup.lens, rays, count, step + 1 == steps, paths):
                return

    def _light(self, solids: list[Surface], paths: Array, count: int) -> None:
        """Resolve their hits, and find how the lamp and the environment reach those."""
        setup, lit, shadow_rays = self.setup, self.lit, self.shadow_rays
        if not solids or setup.shadows is None:
            return
        used = slice(count + WIDTH)
        lit[DISTANCE, used], paths[kernels.OPEN, used], paths[kernels.RIM, used] = -1, 1, 0
        shared = all(each.look.occlusion and each.is_opaque for each in solids)
        for tracer, look, _, pyramid, outline, _ in solids:
            tracer.resolve(count, look.max_bounces > 1)
            hits = tracer.rays, tracer.hits, count
            contest.gather_hits(*hits, lit, self.hits)
            if look.occlusion and not shared:
                kernels.ambient_occlusion(*hits, pyramid, paths)
            if outline:
                kernels.outline_rays(*hits, setup.lens, outline, shadow_rays)
                tracer.occluded(shadow_rays, count)
                kernels.note_misses(shadow_rays, count, kernels.RIM, paths)
        if shared:
            kernels.ambient_occlusion(lit, self.hits, count, setup.pyramid, paths)
        kernels.soft_shadows(lit, self.hits, count, setup.shadows, shadow_rays, paths)
        for surface in setup.surfaces:
            if surface.is_opaque and surface.look.shadows:
                contest.enter(shadow_rays, count, paths, True, self.spare)
                surface.tracer.intersect(self.spare, count, False)
                kernels.sharp_shadows(self.spare, count, setup.shadows, paths)

    def _scatter(
        self,
        number: int,
        surface: Surface,
        lighting: Lighting,
        rays: Array,
        paths: Array,
        count: int,
        main: bool,
    ) -> None:
        tracer, look, opacity, pyramid, *_ = surface
        hits = lighting, self.setup.lens, tracer.rays, tracer.hits, count
        if not surface.refracts:
            shading.scatter_solid(number, look.material, opacity, *hits, rays, paths)
            return
        if look.spray:
            shading.add_spray(pyramid, *hits, paths)
        branches = self.branch_rays, self.branch_paths
        shading.scatter_clear(number, self.slack, *hits, rays, paths, branches, main)
