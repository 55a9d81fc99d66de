"""A batch of rays, from the eye to their pixels' colours."""

import threading
from functools import cache

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.lanes import WIDTH
from metaballs.formulas.studio import blurred
from metaballs.picture.studio import stages
from metaballs.picture.studio.occlusion import NO_HAZE
from metaballs.picture.studio.staging import Stage
from metaballs.rays.packets import DISTANCE, RAY_ROWS
from metaballs.rays.tracer import ROOM


@cache
def pattern_of(samples: int) -> Array:
    """(2, 16): places in a pixel, no two in one row or column."""
    n = np.arange(WIDTH) % samples
    columns = {1: 0 * n, 4: np.array([1, 3, 0, 2])[n % 4], 8: (3 * n + 1) % 8, 16: (7 * n + 3) % 16}
    return ((np.array([columns[samples], n]) + 0.5) / samples).astype(np.float32)


class Follower(threading.local):
    """Fills (height, width) int32 pixels. Each thread that uses it finds arrays of its own."""

    def __init__(self, stage: Stage, pixels: Array) -> None:
        self.stage, self.pixels = stage, pixels
        self.paths = np.zeros((stages.PATH_ROWS, ROOM), np.float32)
        self.feelers = np.zeros((RAY_ROWS, ROOM))

    def draw(self, xs: Array, ys: Array, samples: int = 1, depth: Array | None = None) -> None:
        stage, paths, count = self.stage, self.paths, len(xs) * samples
        aimed = (xs, ys) if samples == 1 else (xs.repeat(samples), ys.repeat(samples))
        stages.aim(stage.lens, *aimed, pattern_of(samples), stage.tracer.rays, paths)
        stage.tracer.trace(count, stage.look.legs > 1)
        distances = stage.tracer.rays[DISTANCE, :count]
        if depth is not None:
            depth[ys, xs] = distances
        if stage.floor:
            stages.shade_floor(
                stage.lens, *aimed, stage.tracer.rays, stage.floor, stage.haze, paths
            )
        if distances.min() < np.inf:
            self._light(count)
            self._follow(count)
        stages.develop(paths, count, samples)
        stages.place(paths, xs, ys, stage.background, self.pixels)

    def _light(self, count: int) -> None:
        """Feel about the first hits, for the lamp, for outlines and for hollows."""
        stage, feelers = self.stage, self.feelers
        tracer, look = stage.tracer, stage.look
        landed = tracer.rays, tracer.hits, count
        if look.shadows:
            stages.aim_at_lamp(*landed, stage.toward_lamp, feelers)
            tracer.block(feelers, count)
            stages.note_misses(feelers, count, stages.LIT, self.paths)
        if stage.outline:
            stages.aim_past_rim(*landed, stage.lens, stage.outline, feelers)
            tracer.block(feelers, count)
            stages.note_misses(feelers, count, stages.RIM, self.paths)
        if look.occlusion and stage.haze is not NO_HAZE:
            stages.weigh_room(*landed, stage.haze, self.paths)

    def _follow(self, count: int) -> None:
        tracer, look, lens, studio, *_ = self.stage
        for leg in range(look.legs):
            room, landed = blurred(studio, leg, look.legs), (tracer.rays, tracer.hits, count)
            if not stages.scatter(look.material, room, lens, *landed, self.paths):
                return
            if leg + 1 < look.legs:
                tracer.trace(count, leg + 2 < look.legs)
            stages.escape(room, lens, tracer.rays, count, self.paths)
