"""Shading for layers. Each kernel takes the rays of one layer, and sends them on in `rays`."""

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.simd import WIDTH, Lanes, bits, doubles, floats
from metaballs.formulas.floors import Tiles, floor_light
from metaballs.formulas.materials import (
    Lighting,
    Material,
    back_light,
    environment_light,
    reflected,
    refracted,
    seen_opacity,
    spray_light,
    transmitted,
)
from metaballs.formulas.ops import maximum, sqrt, where
from metaballs.formulas.paths import Floor, Lens, bounce, escaped, to_world
from metaballs.formulas.ranges import clamp, ease, mix
from metaballs.formulas.vectors import Vector, dot, madd, scaled, thrice, tinted, unit
from metaballs.rays.hits import CLEARANCE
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
from metaballs.rendering.layered.contest import (
    ABSORBED,
    AFTER,
    BEFORE,
    ENTERED,
    FLOOR,
    NOBODY,
    OWNER,
    STRAIGHT,
    TIED,
    VEILED,
)
from metaballs.rendering.raytrace.kernels import ALPHA, LIGHT, MEDIUM, TINT, met
from metaballs.rendering.raytrace.occlusion import OcclusionPyramid, ambient_visibility, fullness
from metaballs.rendering.raytrace.shadows import ShadowVolume, lamp_visibility

_FAINT = 0.01
"""A path that would pass back less than this, over its three channels, ends."""
_SPRAY, _WET = 0.7, 0.78
"""The opacity of a lone drop, and the brightness of a floor under water."""
_AGAIN = 0.25
"""How much a translucent layer counts behind itself. In full, its folds would be a tangle."""


@inline
def _strength(tint: Vector) -> Lanes:
    return tint[0] + tint[1] + tint[2]


@inline
def _veil(paths: Array, at: int, light: Vector, opacity: Lanes) -> None:
    """A surface hides this share of what is behind it, and sends its own light instead."""
    tint, before = load_vector(paths, TINT, at), load_vector(paths, LIGHT, at)
    update_vector(paths, LIGHT, at, opacity > 0, madd(before, tinted(light, tint), opacity))
    store_vector(paths, TINT, at, scaled(tint, 1 - opacity))
    store_row(paths, ALPHA, at, mix(load_row(paths, ALPHA, at), 1, opacity))


@inline
def _send(
    rays: Array, at: int, chosen: Lanes, origin: Vector, direction: Vector, tint: Vector
) -> None:
    update_vector(rays, ORIGIN, at, chosen, origin)
    update_vector(rays, DIRECTION, at, chosen, unit(widen(direction)))
    onward = where(_strength(tint) > _FAINT, doubles(INFINITY), -1)
    update_row(rays, DISTANCE, at, chosen, onward)


@inline
def _bend(paths: Array, at: int, chosen: Lanes, tint: Vector) -> None:
    """The path no longer shows what is behind the picture."""
    update_vector(paths, TINT, at, chosen, tint)
    update_row(paths, ALPHA, at, chosen, 1)
    update_row(paths, STRAIGHT, at, chosen, 0)


@kernel
def absorb(rays: Array, count: int, paths: Array) -> None:
    """Take from each path what the glass and water on its ray absorb."""
    for at in range(0, count, WIDTH):
        rates, hit = load_vector(paths, ABSORBED, at), is_hit(rays, at)
        if bits(hit & (_strength(rates) != 0)):
            length = where(hit, floats(load_row(rays, DISTANCE, at)), 0)
            kept, glow = transmitted(rates, length)
            tint = load_vector(paths, TINT, at)
            store_vector(
                paths, LIGHT, at, madd(load_vector(paths, LIGHT, at), tinted(glow, tint), 1)
            )
            store_vector(paths, TINT, at, tinted(tint, kept))


@kernel
def scatter_solid(
    layer: int,
    material: Material,
    opacity: float,
    lighting: Lighting,
    lens: Lens,
    own: Array,
    hits: Array,
    count: int,
    rays: Array,
    paths: Array,
) -> None:
    """A translucent layer counts where a ray enters it, and mirrors only the environment."""
    for at in range(0, count, WIDTH):
        chosen = is_hit(own, at)
        if not bits(chosen):
            continue
        point, normal, here = met(lens, own, hits, paths, at)
        after = bounce(material, lighting, lens, here, thrice(floats(0)), thrice(floats(1)))
        clearance, before = doubles(load_row(hits, CLEARANCE, at)), load_vector(paths, TINT, at)
        if opacity < 1:
            light = escaped(lighting, lens, after.direction, after.light, after.tint)
            enters, again = chosen & ~here.inside, load_row(paths, VEILED, at) == -layer
            share = seen_opacity(opacity, here) * where(
                again, mix(_AGAIN, 1.0, opacity**4), floats(1)
            )
            _veil(paths, at, light, where(enters, share, 0))
            update_row(paths, VEILED, at, enters, -layer)
            origin, direction = (
                madd(point, widen(normal), -clearance),
                load_vector(own, DIRECTION, at),
            )
            _send(rays, at, chosen, origin, narrow(direction), load_vector(paths, TINT, at))
        else:
            _veil(paths, at, after.light, floats(chosen))
            tint = tinted(before, after.tint)
            _bend(paths, at, chosen, tint)
            update_row(rays, DISTANCE, at, chosen, -1)
            if bits(chosen & after.onward):
                _send(
                    rays, at, chosen, madd(point, widen(normal), clearance), after.direction, tint
                )


@kernel
def add_spray(
    pyramid: OcclusionPyramid,
    lighting: Lighting,
    lens: Lens,
    own: Array,
    hits: Array,
    count: int,
    paths: Array,
) -> None:
    """Drops with little water round them scatter light, as they would be too clear to see."""
    for at in range(0, count, WIDTH):
        if bits(is_hit(own, at)):
            point, _, here = met(lens, own, hits, paths, at)
            share = _SPRAY * (1 - ease(clamp(4 * fullness(pyramid, point) - 0.1, 0, 1)))
            _veil(
                paths,
                at,
                spray_light(lighting, here),
                where(is_hit(own, at) & ~here.inside, share, 0),
            )


@inline
def _offer(
    branches: tuple[Array, Array],
    at: int,
    chosen: Lanes,
    ray: tuple[Vector, Vector],
    tint: Vector,
    seen: Vector,
) -> None:
    """Each path may have its strongest reflection traced. It starts by owing the light guessed."""
    rays, paths = branches
    chosen &= _strength(tint) > where(
        load_row(rays, DISTANCE, at) < 0, 0, _strength(load_vector(paths, TINT, at))
    )
    update_vector(paths, LIGHT, at, chosen & (_strength(tint) > _FAINT), scaled(seen, -1))
    update_vector(paths, TINT, at, chosen, tint)
    _send(rays, at, chosen, ray[0], ray[1], tint)


@kernel
def scatter_clear(
    layer: int,
    slack: float,
    lighting: Lighting,
    lens: Lens,
    own: Array,
    hits: Array,
    count: int,
    rays: Array,
    paths: Array,
    branches: tuple[Array, Array],
    branching: bool,
) -> None:
    for at in range(0, count, WIDTH):
        chosen = is_hit(own, at)
        if not bits(chosen):
            continue
        point, normal, here = met(lens, own, hits, paths, at)
        ratio, tint = (
            load_row(paths, BEFORE, at) / load_row(paths, AFTER, at),
            load_vector(paths, TINT, at),
        )
        share, direction = refracted(here, ratio)
        weight = scaled(tint, where(ratio == 1, 0, share))
        seen = tinted(
            environment_light(lighting, reflected(here), where(here.inside, 0.3, 1.0)), weight
        )
        sheen = where(here.inside, 0, back_light(lighting, reflected(here)))
        light = madd(madd(load_vector(paths, LIGHT, at), seen, 1), weight, sheen)
        update_vector(paths, LIGHT, at, chosen, light)
        clearance = doubles(
            maximum(load_row(hits, CLEARANCE, at), load_row(paths, TIED, at) * (2 * slack))
        )
        if branching:
            ray = madd(point, widen(normal), clearance), to_world(lens, reflected(here))
            _offer(branches, at, chosen & (ratio < 1), ray, weight, seen)
        tint = madd(tint, weight, -1)
        _bend(paths, at, chosen, tint)
        update_vector(paths, MEDIUM, at, chosen & ~here.inside, here.color)
        update_row(paths, ENTERED, at, chosen & ~here.inside, -layer)
        clearance = where(dot(direction, here.normal) < 0, -clearance, clearance)
        _send(
            rays, at, chosen, madd(point, widen(normal), clearance), to_world(lens, direction), tint
        )


@kernel
def scatter_floor(
    floor: Floor,
    tiles: Tiles,
    pyramid: OcclusionPyramid,
    shadows: ShadowVolume,
    lens: Lens,
    rays: Array,
    count: int,
    paths: Array,
) -> None:
    """What passes the floor, where it fades out, meets nothing more."""
    pixel = sqrt(dot(lens.across, lens.across))
    for at in range(0, count, WIDTH):
        chosen = load_row(paths, OWNER, at) == FLOOR
        if not bits(chosen):
            continue
        distance, direction = (
            where(chosen, load_row(rays, DISTANCE, at), 0),
            load_vector(rays, DIRECTION, at),
        )
        point, up = madd(load_vector(rays, ORIGIN, at), direction, distance), narrow(floor.up)
        offset = madd(point, lens.eye, -1.0)
        away = doubles(1) if lens.orthographic else sqrt(dot(offset, offset))
        footprint = away * pixel / maximum(abs(dot(direction, floor.up)), 1e-3)
        room, lit = ambient_visibility(pyramid, point, up), lamp_visibility(shadows, point, up)
        light, opacity = floor_light(tiles, point, footprint, doubles(room), doubles(lit))
        wet = where(load_row(paths, BEFORE, at) > 1, _WET, floats(1))
        _veil(paths, at, scaled(narrow(light), wet), where(chosen, floats(opacity), 0))
        update_row(paths, OWNER, at, chosen, NOBODY)


@kernel
def finish(
    lighting: Lighting, lens: Lens, rays: Array, count: int, last: bool, paths: Array
) -> int:
    """End the paths that met nothing, or all if this is the `last` step. Return if any goes on."""
    going = 0
    for at in range(0, count, WIDTH):
        alive = load_row(rays, DISTANCE, at) >= 0
        ends = alive if last else alive & (load_row(paths, OWNER, at) == NOBODY)
        if bits(ends):
            direction, tint = narrow(load_vector(rays, DIRECTION, at)), load_vector(paths, TINT, at)
            light = escaped(lighting, lens, direction, load_vector(paths, LIGHT, at), tint)
            update_vector(paths, LIGHT, at, ends & (load_row(paths, STRAIGHT, at) == 0), light)
            update_row(rays, DISTANCE, at, ends, -1)
        going |= bits(alive & ~ends)
    return going
