"""The kernels of the wavefront integrator, each a short SIMD loop over a batch of rays."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load, load_some, stack, store, unsigned
from metaballs.compute.shuffle import pick
from metaballs.compute.simd import WIDTH, Lanes, bits, doubles, floats, iota, lowest_bit
from metaballs.compute.unions import as_one_type
from metaballs.formulas.light import Paint
from metaballs.formulas.materials import AnyMaterial, Hit, Lighting, Material, tone_mapped
from metaballs.formulas.ops import where
from metaballs.formulas.paths import (
    Floor,
    Lens,
    backed,
    bounce,
    escaped,
    face_forward,
    floor_shade,
    past_rim,
    ray_through,
    to_camera,
    to_floor,
)
from metaballs.formulas.ranges import mix
from metaballs.formulas.vectors import Vector, choose, dot, madd, unit
from metaballs.rays.hits import CLEARANCE, COLOR, NORMAL
from metaballs.rays.packets import (
    DIRECTION,
    DISTANCE,
    INFINITY,
    ORIGIN,
    is_hit,
    load_row,
    load_vector,
    narrow,
    store_row,
    store_vector,
    update_row,
    update_vector,
    widen,
)
from metaballs.rendering.packing import RGBA, pack
from metaballs.rendering.raytrace.occlusion import OcclusionPyramid, ambient_visibility
from metaballs.rendering.raytrace.shadows import (
    ShadowVolume,
    lamp_visibility,
    sharp_reach,
    sharp_visibility,
)

as_one_type(AnyMaterial)

LIGHT, ALPHA, RIM, TINT, MEDIUM, LIT, OPEN, PATH_ROWS = 0, 3, 4, 5, 8, 11, 12, 13
"""Paths are (13, n) float32: the light gathered so far, its cover, whether it is on an outline, the
share of any more light that would get back to the eye, the colour of the surface that it last
entered, and how the first hit is lit."""


class Pixels(NamedTuple):
    xs: Array
    ys: Array
    samples: int
    """How many rays in a row each of them has: a power of two, up to 16."""


@inline
def _hit_point(rays: Array, hits: Array, at: int) -> tuple[Vector, Vector, Lanes]:
    """Where the rays hit, the normal on their own side, and which of them are inside."""
    direction, normal = load_vector(rays, DIRECTION, at), load_vector(hits, NORMAL, at)
    distance = where(is_hit(rays, at), load_row(rays, DISTANCE, at), 0)
    own, inside = face_forward(normal, narrow(direction))
    return madd(load_vector(rays, ORIGIN, at), direction, distance), own, inside


@inline
def met(lens: Lens, rays: Array, hits: Array, paths: Array, at: int) -> tuple[Vector, Vector, Hit]:
    """Where the rays hit, the normal on their own side, and all that a material asks."""
    point, normal, inside = _hit_point(rays, hits, at)
    here = Hit(
        to_camera(lens, normal),
        to_camera(lens, narrow(load_vector(rays, DIRECTION, at))),
        load_vector(hits, COLOR, at),
        load_vector(paths, MEDIUM, at),
        load_row(paths, LIT, at),
        load_row(paths, OPEN, at),
        load_row(paths, RIM, at),
        inside,
        floats(load_row(rays, DISTANCE, at)),
        load_vector(hits, NORMAL, at),
    )
    return point, normal, here


@inline
def _pixel_of(pixels: Pixels, at: int) -> tuple[Lanes, Lanes]:
    """That of each of a packet's rays."""
    xs, ys, samples = pixels
    first, nth = at >> lowest_bit(samples), iota() >> lowest_bit(samples)
    x, y = load_some(xs, first, len(xs) - first), load_some(ys, first, len(xs) - first)
    return floats(pick(x, nth)), floats(pick(y, nth))


@kernel
def camera_rays(lens: Lens, pixels: Pixels, pattern: Array, rays: Array, paths: Array) -> None:
    """Start their paths. `pattern` (2, 16) has each lane's place within its pixel."""
    count = len(pixels.xs) * pixels.samples
    for at in range(0, count, WIDTH):
        column, row = _pixel_of(pixels, at)
        x, y = doubles(column + load(pattern, 0)), doubles(row + load(pattern, WIDTH))
        origin, direction = ray_through(lens, x, y)
        store_vector(rays, ORIGIN, at, origin)
        store_vector(rays, DIRECTION, at, direction)
        store_row(rays, DISTANCE, at, where(iota() < count - at, doubles(INFINITY), -1))
    for part in range(len(paths)):
        for at in range(0, count, WIDTH):
            store_row(paths, part, at, floats(part >= TINT))


@inline
def _to_light(rays: Array, hits: Array, at: int, toward: Vector, length: Lanes, out: Array) -> None:
    turned = is_hit(rays, at)
    if bits(turned):
        point, normal, _ = _hit_point(rays, hits, at)
        turned &= dot(normal, toward) > 0
        clearance = doubles(load_row(hits, CLEARANCE, at))
        store_vector(out, ORIGIN, at, madd(point, widen(normal), clearance))
        store_vector(out, DIRECTION, at, widen(toward))
    store_row(out, DISTANCE, at, where(turned, length, -1))


@kernel
def shadow_rays_to_light(rays: Array, hits: Array, count: int, toward: Vector, out: Array) -> None:
    for at in range(0, count, WIDTH):
        _to_light(rays, hits, at, toward, doubles(INFINITY), out)


@kernel
def soft_shadows(
    rays: Array, hits: Array, count: int, shadows: ShadowVolume, out: Array, paths: Array
) -> None:
    """Read them, and aim short rays from the hits that they leave lit."""
    for at in range(0, count, WIDTH):
        lit = floats(0)
        if bits(is_hit(rays, at)):
            point, normal, _ = _hit_point(rays, hits, at)
            lit = lamp_visibility(shadows, point, normal)
        length = where(lit > 0, doubles(sharp_reach(shadows)), -1)
        _to_light(rays, hits, at, shadows.to_light, length, out)
        store_row(paths, LIT, at, lit)


@kernel
def sharp_shadows(rays: Array, count: int, shadows: ShadowVolume, paths: Array) -> None:
    """From how far those short rays went."""
    for at in range(0, count, WIDTH):
        sharp = sharp_visibility(shadows, load_row(rays, DISTANCE, at))
        store_row(paths, LIT, at, load_row(paths, LIT, at) * sharp)


@kernel
def outline_rays(
    rays: Array, hits: Array, count: int, lens: Lens, width: float, out: Array
) -> None:
    """Short rays beside the hits, `width` pixels outward. One that misses finds an outline."""
    for at in range(0, count, WIDTH):
        point, normal, _ = _hit_point(rays, hits, at)
        direction, hit = load_vector(rays, DIRECTION, at), is_hit(rays, at)
        distance = load_row(rays, DISTANCE, at)
        origin, length = past_rim(lens, width, point, widen(normal), direction, distance)
        store_vector(out, ORIGIN, at, choose(hit, origin, point))
        store_vector(out, DIRECTION, at, direction)
        store_row(out, DISTANCE, at, where(hit, length, -1))


@kernel
def note_misses(rays: Array, count: int, row: int, paths: Array) -> None:
    for at in range(0, count, WIDTH):
        distance = load_row(rays, DISTANCE, at)
        store_row(
            paths,
            row,
            at,
            where(
                distance < 0,
                floats(0) if row == LIT else load_row(paths, row, at),
                floats(distance == INFINITY),
            ),
        )


@kernel
def ambient_occlusion(
    rays: Array, hits: Array, count: int, pyramid: OcclusionPyramid, paths: Array
) -> None:
    for at in range(0, count, WIDTH):
        if bits(is_hit(rays, at)):
            point, normal, _ = _hit_point(rays, hits, at)
            seen = ambient_visibility(pyramid, point, normal)
            update_row(paths, OPEN, at, is_hit(rays, at), seen)


@kernel
def shade_floor(
    lens: Lens,
    pixels: Pixels,
    rays: Array,
    floor: Floor,
    pyramid: OcclusionPyramid,
    shadows: ShadowVolume,
    paths: Array,
) -> None:
    """The floor is under everything, so only the rays that hit nothing come to it."""
    for at in range(0, len(pixels.xs) * pixels.samples, WIDTH):
        origin, direction = load_vector(rays, ORIGIN, at), load_vector(rays, DIRECTION, at)
        distance = to_floor(floor, origin, direction)
        down = (load_row(rays, DISTANCE, at) == INFINITY) & (distance > 0)
        if bits(down):
            point = madd(origin, direction, where(down, distance, 0))
            room = ambient_visibility(pyramid, point, narrow(floor.up))
            lit = lamp_visibility(shadows, point, narrow(floor.up))
            x, y = _pixel_of(pixels, at)
            shade = floor_shade(lens, floor, x, y, room, lit)
            store_row(paths, ALPHA, at, mix(load_row(paths, ALPHA, at), 1, where(down, shade, 0)))


@kernel
def scatter(
    material: Material,
    lighting: Lighting,
    lens: Lens,
    rays: Array,
    hits: Array,
    count: int,
    paths: Array,
) -> int:
    """Gather the light at each hit, and send the rays on. Return how many packets go on."""
    going = 0
    for at in range(0, count, WIDTH):
        hit = is_hit(rays, at)
        if not bits(hit):
            store_row(rays, DISTANCE, at, doubles(-1))
            continue
        point, normal, here = met(lens, rays, hits, paths, at)
        before, tint = load_vector(paths, LIGHT, at), load_vector(paths, TINT, at)
        after = bounce(material, lighting, lens, here, before, tint)
        update_vector(paths, LIGHT, at, hit, after.light)
        update_row(paths, ALPHA, at, hit, 1)
        onward = hit & after.onward
        store_row(rays, DISTANCE, at, where(onward, doubles(INFINITY), -1))
        if bits(onward):
            clearance = doubles(load_row(hits, CLEARANCE, at) * after.side)
            store_vector(rays, ORIGIN, at, madd(point, widen(normal), clearance))
            store_vector(rays, DIRECTION, at, unit(widen(after.direction)))
            store_vector(paths, TINT, at, after.tint)
            store_vector(paths, MEDIUM, at, after.medium)
            going += 1
    return going


@kernel
def escape(lighting: Lighting, lens: Lens, rays: Array, count: int, paths: Array) -> None:
    """Gather the light of the environment, for the rays that were sent on and hit nothing."""
    for at in range(0, count, WIDTH):
        free = load_row(rays, DISTANCE, at) == INFINITY
        if bits(free):
            direction = narrow(load_vector(rays, DIRECTION, at))
            before, tint = load_vector(paths, LIGHT, at), load_vector(paths, TINT, at)
            after = escaped(lighting, lens, direction, before, tint)
            update_vector(paths, LIGHT, at, free, after)


@inline
def _means(lanes: Lanes, samples: int) -> Lanes:
    """Of each run of so many."""
    for halving in range(lowest_bit(samples)):
        lanes = (lanes + pick(lanes, iota() ^ 1 << halving)) * 0.5
    return lanes


@kernel
def develop(paths: Array, pixels: Pixels, background: Paint, image: Array) -> None:
    """Bring the light within range, and set each pixel to the mean of its paths."""
    (xs, ys, samples), colors = pixels, stack(WIDTH, np.int32)
    shift, blank = lowest_bit(samples), False
    for at in range(0, len(xs) * samples, WIDTH):
        cover, was_blank = load_row(paths, ALPHA, at), blank
        blank = not bits(cover > 0)
        if not (blank and was_blank):
            red, green, blue = tone_mapped(load_vector(paths, LIGHT, at))
            light = _means(red, samples), _means(green, samples), _means(blue, samples)
            store(colors, 0, pack(backed(light, _means(cover, samples), background), RGBA))
        for pixel in range(at >> shift, min(at + WIDTH >> shift, len(xs))):
            x, y = xs[unsigned(pixel)], ys[unsigned(pixel)]
            image[unsigned(y), unsigned(x)] = colors[unsigned((pixel << shift) - at)]
