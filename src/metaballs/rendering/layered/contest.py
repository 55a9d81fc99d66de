"""Which layer each ray meets first, and what it goes through on the way.

Glass and water are nested dielectrics. A ray is inside one if its next hit on that layer leaves it,
so no path keeps a list of them. Where they overlap, the greatest index holds. Surfaces that lie
within a `slack` of each other are one interface, and an opaque one among them wins.
"""

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.simd import WIDTH, bits, doubles, floats
from metaballs.formulas.materials import absorption
from metaballs.formulas.ops import maximum, minimum, where
from metaballs.formulas.paths import Floor, face_forward, to_floor
from metaballs.formulas.vectors import choose, dot, madd
from metaballs.rays.hits import COLOR, HIT_ROWS, NORMAL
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
    update_row,
    update_vector,
)
from metaballs.rendering.raytrace.kernels import MEDIUM, PATH_ROWS

STRAIGHT, ENTERED, VEILED = range(PATH_ROWS, PATH_ROWS + 3)
OWNER, SLACK, BEFORE, AFTER, TIED, ABSORBED = range(VEILED + 1, VEILED + 7)
LAYERED_ROWS = ABSORBED + 3
"""More rows of a path: whether it has never been bent; and minus the number of the layer whose
colour is its medium, and of the last translucent one that it entered. Then, for its present ray:
the layer that it meets; how far behind that an opaque one still wins; the index of refraction
before and after; whether several meet there; and the absorption."""
NOBODY, FLOOR = -1, -2
"""Owners that are not layers."""


@kernel
def open_contest(count: int, paths: Array) -> None:
    for at in range(0, count, WIDTH):
        for row in range(OWNER, LAYERED_ROWS):
            usual = NOBODY if row == OWNER else int(BEFORE <= row <= AFTER)
            store_row(paths, row, at, floats(usual))


@kernel
def enter(rays: Array, count: int, paths: Array, limited: bool, own: Array) -> None:
    """Give one layer its copy of the rays. If `limited`, they go no farther than the leader's."""
    for at in range(0, count, WIDTH):
        distance = load_row(rays, DISTANCE, at)
        if bits(distance >= 0):
            for row in range(DISTANCE):
                store_row(own, row, at, load_row(rays, row, at))
        limit = distance + doubles(load_row(paths, SLACK, at)) if limited else doubles(INFINITY)
        store_row(own, DISTANCE, at, where(distance >= 0, limit, -1))


@kernel
def claim(own: Array, count: int, layer: int, slack: float, rays: Array, paths: Array) -> None:
    """The layer takes the rays that it is nearest to. Only an opaque one has no slack."""
    for at in range(0, count, WIDTH):
        distance, best = load_row(own, DISTANCE, at), load_row(rays, DISTANCE, at)
        lead = floats(0) if slack else load_row(paths, SLACK, at)
        wins = (distance >= 0) & (distance < best + doubles(lead))
        update_row(rays, DISTANCE, at, wins, distance)
        update_row(paths, OWNER, at, wins, layer)
        update_row(paths, SLACK, at, wins, slack)


@kernel
def claim_for_floor(
    rays: Array, count: int, floor: Floor, gap: float, media: int, paths: Array
) -> None:
    """Glass or water that comes within `gap` of the floor touches it, or it would be a mirror."""
    for at in range(0, count, WIDTH):
        origin, direction = load_vector(rays, ORIGIN, at), load_vector(rays, DIRECTION, at)
        distance, best = to_floor(floor, origin, direction), load_row(rays, DISTANCE, at)
        owner, height = load_row(paths, OWNER, at), (best - distance) * dot(direction, floor.up)
        touches = (
            (owner >= 0) & (owner < media) & (load_row(paths, BEFORE, at) > 1) & (height < gap)
        )
        wins = (best >= 0) & (distance > 0) & ((distance < best) | touches)
        update_row(rays, DISTANCE, at, wins, distance)
        update_row(paths, OWNER, at, wins, FLOOR)


@kernel
def note_medium(
    own: Array,
    hits: Array,
    count: int,
    layer: int,
    medium: tuple[float, float, float],
    rays: Array,
    paths: Array,
) -> None:
    """`medium` is a refracting layer's index, its density and the slack."""
    index, density, slack = medium
    for at in range(0, count, WIDTH):
        if not bits(is_hit(own, at)):
            continue
        direction, normal = narrow(load_vector(rays, DIRECTION, at)), load_vector(hits, NORMAL, at)
        inside = is_hit(own, at) & face_forward(normal, direction)[1]
        behind = floats(load_row(own, DISTANCE, at) - load_row(rays, DISTANCE, at))
        crosses = is_hit(own, at) & (behind * maximum(abs(dot(normal, direction)), 0.2) < slack)
        for row, within in ((BEFORE, inside), (AFTER, inside ^ crosses)):
            store_row(
                paths, row, at, maximum(load_row(paths, row, at), where(within, index, floats(1)))
            )
        tied = crosses & (load_row(paths, OWNER, at) != layer)
        update_row(paths, TIED, at, tied, 1)
        entered = load_row(paths, ENTERED, at) == -layer
        color = choose(entered, load_vector(paths, MEDIUM, at), load_vector(hits, COLOR, at))
        color = minimum(color[0], 1), minimum(color[1], 1), minimum(color[2], 1)
        before = load_vector(paths, ABSORBED, at)
        update_vector(paths, ABSORBED, at, inside, madd(before, absorption(color), density))


@kernel
def keep_own(own: Array, count: int, layer: int, paths: Array) -> int:
    """Put the rays that a layer has lost out of use. Return whether it has any left."""
    kept = 0
    for at in range(0, count, WIDTH):
        wins = load_row(paths, OWNER, at) == layer
        store_row(own, DISTANCE, at, where(wins, load_row(own, DISTANCE, at), -1))
        kept |= bits(wins)
    return kept


@kernel
def gather_hits(own: Array, found: Array, count: int, rays: Array, hits: Array) -> None:
    """Put a layer's hits among those of the others."""
    for at in range(0, count, WIDTH):
        wins = is_hit(own, at)
        if bits(wins):
            for row in range(DISTANCE):
                store_row(rays, row, at, load_row(own, row, at))
            update_row(rays, DISTANCE, at, wins, load_row(own, DISTANCE, at))
            for row in range(HIT_ROWS):
                update_row(hits, row, at, wins, load_row(found, row, at))
