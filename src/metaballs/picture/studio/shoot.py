"""A 3D field to pixels: one ray for each, and then more for those on an edge."""

import math
import threading
from functools import cache
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.grid import padded
from metaballs.colors import DEFAULT_COLOR, Color
from metaballs.compute.jit import kernel
from metaballs.compute.lanes import WIDTH, ints
from metaballs.compute.memory import load_some, store_some
from metaballs.compute.threads import share, spread
from metaballs.field.transforms import direction
from metaballs.formulas.shapes import Vector
from metaballs.formulas.studio import Material, Studio
from metaballs.picture.palettes import paint_of
from metaballs.picture.studio import stages
from metaballs.picture.studio.camera import Camera, Lens
from metaballs.picture.studio.occlusion import NO_HAZE, Haze, haze_of
from metaballs.picture.studio.staging import Subject
from metaballs.rays.packets import DISTANCE, RAY_ROWS
from metaballs.rays.space import space_of
from metaballs.rays.tracer import BATCH, ROOM, Tracer

_TILE = math.isqrt(BATCH)
_CONTRAST = 22
"""Neighbouring pixels that differ by this many levels are on an edge."""
_EXTRA_RAYS = 1.5
"""The most for each pixel of the picture, unless that leaves an edge pixel under 4."""
_WALLS = 0.85, 0.88, 0.92


class Look(NamedTuple):
    """What a style asks of the studio."""

    material: Material
    shadows: bool = False
    occlusion: bool = False
    floor: bool = False
    legs: int = 1
    """The most surfaces that one path meets."""
    light: float = -35.0
    color: Color = None


@cache
def _tile_order() -> Array:
    """(2, n): a tile's pixels, in squares of 4 by 4."""
    squares = np.indices((_TILE // 4, _TILE // 4, 4, 4), np.int32).reshape(4, -1)
    return np.array([4 * squares[1] + squares[3], 4 * squares[0] + squares[2]])


@cache
def _pattern(samples: int) -> Array:
    """(2, 16): places in a pixel, no two in one row or column."""
    n = np.arange(WIDTH) % samples
    columns = {1: 0 * n, 4: np.array([1, 3, 0, 2])[n % 4], 8: (3 * n + 1) % 8, 16: (7 * n + 3) % 16}
    return ((np.array([columns[samples], n]) + 0.5) / samples).astype(np.float32)


def _studio(light: float, background: Color) -> Studio:
    def toward(turn: float, lean: float) -> tuple[float, float, float]:
        turn, lean = math.radians(turn), math.radians(lean)
        return math.sin(turn) * math.sin(lean), math.cos(turn) * math.sin(lean), math.cos(lean)

    *color, alpha = paint_of(background or "transparent")
    red, green, blue = (
        wall + (own - wall) * 0.7 * alpha for wall, own in zip(_WALLS, color, strict=True)
    )
    return Studio(toward(light, 48), toward(light + 135, 75), (red, green, blue))


@kernel
def _mark_edges(start: int, stop: int, pixels: Array, edges: Array) -> None:
    height, width = pixels.shape
    for y in range(start, stop):
        for x in range(0, width, WIDTH):
            here, rough = load_some(pixels, y * width + x, width - x), ints(0)
            for dy, dx in ((-1, 0), (1, 0), (0, -1), (0, 1)):
                at = min(max((y + dy) * width + x + dx, 0), height * width - 1)
                there = load_some(pixels, at, min(width - x, height * width - at))
                for shift in range(0, 32, 8):
                    rough |= ints(abs((here >> shift & 255) - (there >> shift & 255)) > _CONTRAST)
            store_some(edges, y * width + x, rough, width - x)


class _Shoot(threading.local):
    """Follows batches of rays from the eye to their colours. Each thread has its own arrays."""

    def __init__(
        self,
        tracer: Tracer,
        look: Look,
        lens: Lens,
        haze: Haze,
        ground: tuple[Array, Vector] | None,
        background: Color,
    ) -> None:
        self.tracer, self.look, self.lens, self.haze = tracer, look, lens, haze
        self.studio, self.background = (
            _studio(look.light, background),
            paint_of(background or "transparent"),
        )
        self.paths = np.zeros((stages.PATH_ROWS, ROOM), np.float32)
        self.shadows = np.zeros((RAY_ROWS * look.shadows, ROOM))
        self.toward_lamp = tuple((np.array(self.studio.key) @ lens.frame).tolist())
        self.floor = None
        if ground:
            point, up = ground
            # A steeper lamp keeps the shadow close, and within the picture.
            x, y, z = direction(np.add(self.toward_lamp, np.multiply(up, 0.8)), 3).tolist()
            self.floor = stages.Floor(padded(point, 0), up, (x, y, z), 0.3 * look.shadows, 0.6)

    def draw(self, xs: Array, ys: Array, samples: int, pixels: Array, depth: Array | None) -> None:
        tracer, paths, count = self.tracer, self.paths, len(xs) * samples
        rays, hits = tracer.rays, tracer.hits
        aimed = self.lens, xs.repeat(samples), ys.repeat(samples)
        stages.aim(*aimed, _pattern(samples), rays, paths)
        tracer.trace(count)
        if depth is not None:
            depth[ys, xs] = rays[DISTANCE, :count]
        self._light(count)
        if self.floor:
            stages.shade_floor(*aimed, rays, self.floor, self.haze, paths)
        for leg in range(1, self.look.legs + 1):
            if not stages.scatter(
                self.look.material, self.studio, self.lens, rays, hits, count, paths
            ):
                break
            if leg < self.look.legs:
                tracer.trace(count)
            stages.escape(self.studio, self.lens, rays, count, paths)
        stages.develop(paths, count, samples)
        stages.place(paths, xs, ys, self.background, pixels)

    def _light(self, count: int) -> None:
        rays, hits = self.tracer.rays, self.tracer.hits
        if self.look.shadows:
            stages.aim_at_lamp(rays, hits, count, self.toward_lamp, self.shadows)
            self.tracer.block(self.shadows, count)
        haze = self.haze if self.look.occlusion else NO_HAZE
        stages.weigh_light(rays, hits, count, self.shadows, haze, self.paths)


def _tile(number: int, width: int, height: int) -> Array:
    row, column = divmod(number, -(-width // _TILE))
    order = _tile_order() + np.array([[column * _TILE], [row * _TILE]], np.int32)
    if (column + 1) * _TILE > width or (row + 1) * _TILE > height:
        return order.compress((order[0] < width) & (order[1] < height), axis=1)
    return order


def shoot(
    subject: Subject,
    look: Look,
    camera: Camera,
    background: Color,
    antialias: bool,
    pixels: Array,
    depth: Array | None,
) -> None:
    """Fill (height, width) int32 pixels, and their depths."""
    field, (height, width) = subject.field, pixels.shape
    space = space_of(field, subject.box, None if look.color else field.linear_colors)
    tracer = Tracer(field.curve, space, paint_of(look.color or DEFAULT_COLOR)[:3])
    bulk = subject.bulk if look.occlusion or look.floor else None
    haze = NO_HAZE if bulk is None else haze_of(bulk)
    ground = (subject.ground(camera.up), camera.up) if look.floor else None
    job = _Shoot(tracer, look, camera.lens(width, height), haze, ground, background)
    tiles = -(-width // _TILE) * -(-height // _TILE)

    def draw(number: int, _: int) -> None:
        xs, ys = _tile(number, width, height)
        job.draw(xs, ys, 1, pixels, depth)

    spread(draw, tiles, 1, "Tracing")
    if not antialias:
        return
    edges = np.empty_like(pixels)
    spread(lambda start, stop: _mark_edges(start, stop, pixels, edges), height, share(height, 32))
    affordable = _EXTRA_RAYS * max(edges.size, 2**17) / max(np.count_nonzero(edges), 1)
    samples = next((count for count in (16, 8) if count <= affordable), 4)

    def smooth(number: int, _: int) -> None:
        order = _tile(number, width, height)
        xs, ys = order.compress(edges.take(order[1].astype(np.intp) * width + order[0]), axis=1)
        for start in range(0, len(xs), step := BATCH // samples):
            job.draw(xs[start : start + step], ys[start : start + step], samples, pixels, None)

    spread(smooth, tiles, 1, "Smoothing edges")
