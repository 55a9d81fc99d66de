"""The steps between a pixel and its colour, each a short loop over a batch of rays."""

from typing import NamedTuple

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.lanes import WIDTH, Lanes, bits, doubles, floats, iota, lane
from metaballs.compute.memory import load, load_some
from metaballs.formulas.light import Paint, over
from metaballs.formulas.ops import maximum, minimum, reciprocal, sqrt, where
from metaballs.formulas.ranges import ease
from metaballs.formulas.shapes import Vector, ahead, choose, dot
from metaballs.formulas.studio import Hit, Material, Studio, developed, scaled, surroundings, tinted
from metaballs.picture.packing import RGBA, pack
from metaballs.picture.studio.camera import Lens
from metaballs.picture.studio.occlusion import Haze, daylight, openness
from metaballs.rays.hits import CLEARANCE, COLOR, NORMAL
from metaballs.rays.marching import INFINITY
from metaballs.rays.packets import (
    DIRECTION,
    DISTANCE,
    ORIGIN,
    load_row,
    load_vector,
    store_row,
    store_vector,
)

LIGHT, ALPHA, RIM, TINT, MEDIUM, LIT, OPEN, PATH_ROWS = 0, 3, 4, 5, 8, 11, 12, 13
"""Paths are (13, n) float32: the light gathered so far, its cover, whether it is on an outline, the
share of any more light that would get back to the eye, the colour of the surface that it last
entered, and how the first hit is lit."""


class Floor(NamedTuple):
    """A level plane that shows only the shade that falls on it."""

    point: Vector
    up: Vector
    toward_lamp: Vector
    shadow: float
    occlusion: float


@inline
def _narrow(vector: Vector) -> Vector:
    return floats(vector[0]), floats(vector[1]), floats(vector[2])


@inline
def _widen(vector: Vector) -> Vector:
    return doubles(vector[0]), doubles(vector[1]), doubles(vector[2])


@inline
def _unit(vector: Vector) -> Vector:
    return scaled(vector, 1 / sqrt(dot(vector, vector)))


@inline
def _to_camera(lens: Lens, vector: Vector) -> Vector:
    return dot(vector, lens.frame[0]), dot(vector, lens.frame[1]), dot(vector, lens.frame[2])


@inline
def _hit(rays: Array, at: int) -> Lanes:
    distance = load_row(rays, DISTANCE, at)
    return (distance >= 0) & (distance < INFINITY)


@inline
def _landing(rays: Array, hits: Array, at: int) -> tuple[Vector, Vector, Lanes]:
    """Where the rays hit, the normal on their own side, and which of them are inside."""
    direction, normal = load_vector(rays, DIRECTION, at), load_vector(hits, NORMAL, at)
    distance = where(_hit(rays, at), load_row(rays, DISTANCE, at), 0)
    # At a grazed edge, rounding can turn a normal a little away from the ray.
    inside = dot(normal, _narrow(direction)) > 0.06
    point = ahead(load_vector(rays, ORIGIN, at), direction, distance)
    return point, scaled(normal, where(inside, -1, 1)), inside


@kernel
def aim(lens: Lens, xs: Array, ys: Array, pattern: Array, rays: Array, paths: Array) -> None:
    """A ray for each of these pixels. `pattern` (2, 16) has each lane's place within its pixel."""
    for at in range(0, len(xs), WIDTH):
        x = doubles(floats(load_some(xs, at, len(xs) - at)) + load(pattern, 0))
        y = doubles(floats(load_some(ys, at, len(xs) - at)) + load(pattern, WIDTH))
        offset = ahead(ahead(lens.corner, lens.across, x), lens.down, y)
        if lens.orthographic:
            origin, direction = ahead(lens.eye, offset, 1.0), _widen(scaled(lens.frame[2], -1.0))
        else:
            origin, direction = _widen(lens.eye), _unit(offset)
        store_vector(rays, ORIGIN, at, origin)
        store_vector(rays, DIRECTION, at, direction)
        store_row(rays, DISTANCE, at, where(iota() < len(xs) - at, doubles(INFINITY), -1))
        for row in range(PATH_ROWS):
            store_row(paths, row, at, floats(row >= TINT))


@kernel
def aim_at_lamp(rays: Array, hits: Array, count: int, toward: Vector, out: Array) -> None:
    for at in range(0, count, WIDTH):
        facing = _hit(rays, at)
        if bits(facing):
            point, normal, _ = _landing(rays, hits, at)
            facing &= dot(normal, toward) > 0
            clearance = doubles(load_row(hits, CLEARANCE, at))
            store_vector(out, ORIGIN, at, ahead(point, _widen(normal), clearance))
            store_vector(out, DIRECTION, at, _widen(toward))
        store_row(out, DISTANCE, at, where(facing, doubles(INFINITY), -1))


@kernel
def aim_past_rim(
    rays: Array, hits: Array, count: int, lens: Lens, width: float, out: Array
) -> None:
    """Short rays beside the hits, `width` pixels outward. One that misses finds an outline."""
    pixel = width * sqrt(dot(lens.across, lens.across))
    for at in range(0, count, WIDTH):
        point, normal, _ = _landing(rays, hits, at)
        heading = load_vector(rays, DIRECTION, at)
        facing = dot(_widen(normal), heading)
        outward = _unit(ahead(_widen(normal), heading, -facing))
        step = doubles(pixel) if lens.orthographic else load_row(rays, DISTANCE, at) * pixel
        steep = _hit(rays, at) & (facing > -0.7)
        store_vector(out, ORIGIN, at, choose(steep, ahead(point, outward, step), point))
        store_vector(out, DIRECTION, at, heading)
        # Long enough to come down on a plain slope, however grazing.
        length = step * (6 + 1.3 / maximum(-facing, 0.02))
        store_row(out, DISTANCE, at, where(steep, length, -1))


@kernel
def note_misses(rays: Array, count: int, row: int, paths: Array) -> None:
    for at in range(0, count, WIDTH):
        store_row(paths, row, at, floats(load_row(rays, DISTANCE, at) == INFINITY))


@kernel
def weigh_room(rays: Array, hits: Array, count: int, haze: Haze, paths: Array) -> None:
    for at in range(0, count, WIDTH):
        if bits(_hit(rays, at)):
            point, normal, _ = _landing(rays, hits, at)
            store_row(paths, OPEN, at, openness(haze, point, normal))


@kernel
def shade_floor(
    lens: Lens, xs: Array, ys: Array, rays: Array, floor: Floor, haze: Haze, paths: Array
) -> None:
    """The floor is under everything, so only the rays that hit nothing come to it.

    Its shade fades out toward the picture's sides, which on a page would cut it off.
    """
    width, height = lens.size
    for at in range(0, len(xs), WIDTH):
        origin, direction = load_vector(rays, ORIGIN, at), load_vector(rays, DIRECTION, at)
        distance = dot(ahead(origin, floor.point, -1.0), floor.up) / -dot(direction, floor.up)
        down = (
            (load_row(rays, DISTANCE, at) == INFINITY)
            & (distance > 0)
            & (dot(direction, floor.up) < 0)
        )
        if bits(down):
            point = ahead(origin, direction, where(down, distance, 0))
            seen = 1 - floor.occlusion * (1 - openness(haze, point, _narrow(floor.up)))
            if floor.shadow:
                seen *= 1 - floor.shadow * (1 - daylight(haze, point, _narrow(floor.toward_lamp)))
            x, y = load_some(xs, at, len(xs) - at), load_some(ys, at, len(xs) - at)
            inset = floats(minimum(minimum(x, width - 1 - x), minimum(y, height - 1 - y)))
            fade = ease(minimum(inset * (10 / min(width, height)), 1))
            store_row(paths, ALPHA, at, where(down, (1 - seen) * fade, 0))


@kernel
def scatter(
    material: Material,
    studio: Studio,
    lens: Lens,
    rays: Array,
    hits: Array,
    count: int,
    paths: Array,
) -> int:
    """Gather the light at each hit, and send the rays on. Return how many packets go on."""
    going = 0
    for at in range(0, count, WIDTH):
        hit = _hit(rays, at)
        if not bits(hit):
            store_row(rays, DISTANCE, at, doubles(-1))
            continue
        point, normal, inside = _landing(rays, hits, at)
        here = Hit(
            _to_camera(lens, normal),
            _to_camera(lens, _narrow(load_vector(rays, DIRECTION, at))),
            load_vector(hits, COLOR, at),
            load_vector(paths, MEDIUM, at),
            load_row(paths, LIT, at),
            load_row(paths, OPEN, at),
            load_row(paths, RIM, at),
            inside,
            floats(load_row(rays, DISTANCE, at)),
            load_vector(hits, NORMAL, at),
        )
        light, passed, (x, y, z) = material.scatter(studio, here)
        before, tint = load_vector(paths, LIGHT, at), load_vector(paths, TINT, at)
        store_vector(paths, LIGHT, at, choose(hit, ahead(before, tinted(light, tint), 1), before))
        store_row(paths, ALPHA, at, where(hit, 1, load_row(paths, ALPHA, at)))
        tint = tinted(tint, passed)
        onward = hit & (tint[0] + tint[1] + tint[2] > 0.01)
        store_row(rays, DISTANCE, at, where(onward, doubles(INFINITY), -1))
        if bits(onward):
            heading = ahead(ahead(scaled(lens.frame[0], x), lens.frame[1], y), lens.frame[2], z)
            clearance = load_row(hits, CLEARANCE, at) * where(dot(heading, normal) < 0, -1, 1)
            store_vector(rays, ORIGIN, at, ahead(point, _widen(normal), doubles(clearance)))
            store_vector(rays, DIRECTION, at, _unit(_widen(heading)))
            store_vector(paths, TINT, at, tint)
            store_vector(paths, MEDIUM, at, choose(inside, here.medium, here.color))
            going += 1
    return going


@kernel
def escape(studio: Studio, lens: Lens, rays: Array, count: int, paths: Array) -> None:
    """Gather the light of the room, for the rays that were sent on and hit nothing."""
    for at in range(0, count, WIDTH):
        free = load_row(rays, DISTANCE, at) == INFINITY
        if bits(free):
            heading = _to_camera(lens, _narrow(load_vector(rays, DIRECTION, at)))
            seen = tinted(surroundings(studio, heading, floats(1)), load_vector(paths, TINT, at))
            before = load_vector(paths, LIGHT, at)
            store_vector(paths, LIGHT, at, choose(free, ahead(before, seen, 1), before))


@kernel
def develop(paths: Array, count: int, samples: int) -> None:
    """Bring the light within range, and then leave the mean of each run of samples, in order."""
    for at in range(0, count, WIDTH):
        store_vector(paths, LIGHT, at, developed(load_vector(paths, LIGHT, at)))
    for row in range(ALPHA + 1 if samples > 1 else 0):
        for pixel in range(count // samples):
            paths[row, pixel] = paths[row, pixel * samples : (pixel + 1) * samples].sum() / samples


@kernel
def place(paths: Array, xs: Array, ys: Array, background: Paint, pixels: Array) -> None:
    for at in range(0, len(xs), WIDTH):
        alpha = load_row(paths, ALPHA, at)
        red, green, blue = scaled(load_vector(paths, LIGHT, at), reciprocal(maximum(alpha, 1e-9)))
        packed = pack(over((red, green, blue, alpha), background), RGBA)
        for n in range(min(WIDTH, len(xs) - at)):
            pixels[ys[at + n], xs[at + n]] = lane(packed, n)
