"""Collapsing and flipping the edges within a run of vertices, while the tolerance allows.

It sweeps the run again and again under a rising limit on the error, which is nearly as good as a
priority queue. The normals give each change a price, and the field has the last word. A vertex that
stays slides to even out its edges, and is lifted until its triangles lie as much outside the surface as inside. All that changes lies
within the run, so runs can go side by side.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.culling import enter_region
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import clear, load, stack, store, unsigned
from metaballs.compute.simd import WIDTH, Lanes, bits, greatest, iota, least, lowest_bit, total
from metaballs.formulas.ops import maximum, minimum, where
from metaballs.formulas.vectors import Vector, cross, dot, madd, scaled
from metaballs.meshing.adaptive.gauge import Gauge, Heights, heights_of, surface_near
from metaballs.meshing.adaptive.rings import (
    Rings,
    can_collapse,
    collapse,
    fill_rings,
    flip,
    list_faces,
    ring_of,
    round_from,
)
from metaballs.meshing.adaptive.stars import (
    AFTER,
    BEFORE,
    MIDDLE,
    OWN,
    STAR,
    Point,
    bow,
    drops,
    lanes_of,
    load_star,
    offset,
    one_of,
    shaped_normal,
)
from metaballs.meshing.adaptive.surfaces import Surface
from metaballs.meshing.cleanup.geometry import OneRings, row

_MOST = 1.4
"""In tolerances: how far the surface may bow from a triangle. Lifting shares that out."""
_FARTHEST = 0.8
"""And how far a sample may be from the surface. The rest is for what lies between the samples."""
_SMEAR = 0.01
"""The greatest squared difference between the markings at the ends of a new edge."""
_EVENNESS = 0.02
"""What an edge's length costs, which decides where the surface is flat."""
_UNKNOWN = -1.0
_TWO = 2 * WIDTH


class Rules(NamedTuple):
    markings: Array
    """(V, K) float32: colours and attributes, whose outlines should stay where they are."""
    frozen: Array
    """The vertices whose triangles must stay."""
    longest: float
    """Of a new edge."""


class Notes(NamedTuple):
    prices: Array
    """Of each of the run's vertices: its cheapest collapse."""
    rested: Array
    """Whether none of its neighbours has gone in this sweep."""
    homes: Array
    """Of all vertices: the neighbour that each was collapsed onto."""


class _Work(NamedTuple):
    surface: Surface
    rules: Rules
    rings: Rings
    gauge: Gauge
    star: Array
    vertex: int
    """Whose star it is."""


@inline
def _too_long(work: _Work, edge: Vector) -> Lanes:
    return dot(edge, edge) > (work.rules.longest / work.surface.tolerances[work.vertex]) ** 2


@inline
def _measure(work: _Work, count: int, apex: Vector, b: Vector, c: Vector) -> Heights:
    """The triangles of a fan, where the first `count` lanes of `b` are the star's rim."""
    middle, tolerance = (
        row(work.surface.vertices, work.vertex),
        work.surface.tolerances[work.vertex],
    )
    return heights_of(work.gauge, middle, float(tolerance), (apex, b, c), iota() < count)


@inline
def _too_far(heights: Heights, tolerances: Lanes) -> tuple[int, int]:
    """Masks of the first edges, and of the triangles."""
    farthest = _FARTHEST * tolerances
    return bits(maximum(-heights.lowest, heights.highest) > farthest), bits(
        abs(heights.centers) > farthest
    )


@inline
def _smears(markings: Array, a: int, b: int) -> bool:
    contrast = 0.0
    for column in range(markings.shape[1]):
        contrast += (markings[unsigned(a), column] - markings[unsigned(b), column]) ** 2
    return contrast > _SMEAR


@inline
def _price(work: _Work, count: int, prices: Array) -> None:
    """The error of collapsing the vertex onto each neighbour."""
    own, after = lanes_of(work.star, OWN), lanes_of(work.star, AFTER)
    rim, lengths = (
        minimum(bow(own, after), _MOST),
        where(iota() < count, dot(own.place, own.place), 0),
    )
    store(prices, 0, where(iota() < count, lengths * (_EVENNESS / total(lengths)), np.inf))
    spokes = stack(_TWO, np.float32)
    for place in range(count):
        target = one_of(work.star, OWN + place)
        steps = iota() - place
        steps = where(steps < 0, steps + count, steps)
        new = (steps > 1) & (steps < count - 1) & (iota() < count)
        errors = bow(target, own)
        errors = where(
            new, where(_too_long(work, offset(target, own)), 9, errors), minimum(errors, _MOST)
        )
        store(spokes, 0, errors)
        middles = (errors + rim + where(iota() == count - 1, spokes[0], load(spokes, 1))) * (4 / 9)
        middles = where((steps > 0) & (steps < count - 1) & (iota() < count), middles, 0)
        prices[place] += greatest(maximum(where(new, errors, 0), middles))


@inline
def _keeps_shape(work: _Work, ring: Array, place: int) -> bool:
    """Whether a collapse makes good triangles, of which one passes near the vertex that goes."""
    own, after = lanes_of(work.star, OWN), lanes_of(work.star, AFTER)
    target, up = one_of(work.star, OWN + place), one_of(work.star, MIDDLE).normal
    new = (1 << len(ring)) - 1 & ~(1 << place | 1 << (place or len(ring)) - 1)
    normal, good = shaped_normal(target, own, after)
    aside, facing = cross(up, target.place), dot(normal, up)
    beneath = bits((dot(own.place, aside) >= 0) & (dot(after.place, aside) <= 0)) & new
    near = bits(abs(dot(normal, target.place)) < facing * _FARTHEST * 1.25)
    if new & ~bits(good & (facing > 0)) or not beneath or beneath & ~near:
        return False
    for steps in range(1, len(ring) - 1):
        end = work.vertex if steps == 1 else round_from(ring, place, steps)
        if _smears(work.rules.markings, ring[place], end):
            return False
    heights = _measure(work, len(ring), target.place, own.place, after.place)
    edges, triangles = _too_far(heights, minimum(own.tolerance, target.tolerance))
    return not (edges & ~(1 << (place + 1) % len(ring)) | triangles) & new


@inline
def _best_collapse(work: _Work, ring: Array, limit: float) -> tuple[float, int]:
    """Its price, and its place in the ring if that is within the limit."""
    prices = stack(WIDTH, np.float32)
    _price(work, len(ring), prices)
    while True:
        price = least(load(prices, 0))
        if not price <= limit:
            return price, -1
        place = lowest_bit(bits(load(prices, 0) == price))
        if can_collapse(work.rings, work.vertex, place) and _keeps_shape(work, ring, place):
            return price, place
        prices[place] = np.inf


@inline
def _worth_flipping(work: _Work, count: int) -> int:
    """A mask of the vertex's edges that are farther from the surface than the ones across them."""
    before, own, after = (
        lanes_of(work.star, BEFORE),
        lanes_of(work.star, OWN),
        lanes_of(work.star, AFTER),
    )
    middle, across = one_of(work.star, MIDDLE), offset(before, after)
    old, new, length = bow(middle, own), bow(before, after), dot(across, across)
    better = new + _EVENNESS * length / dot(own.place, own.place) < 0.8 * (old + _EVENNESS)
    smooth = dot(before.normal, after.normal) > 0.75
    allowed = (new < _MOST) & ~_too_long(work, across) & (iota() < count)
    if not bits(better & smooth & allowed):
        return 0
    (ours, good), (theirs, also) = (
        shaped_normal(middle, before, after),
        shaped_normal(before, own, after),
    )
    both, height = cross(own.place, across), dot(ours, own.place)
    near = height * height < (old + new + 0.05) * (old + new + 0.05) * dot(both, both)
    chosen = bits(better & smooth & allowed & good & also & near & (dot(ours, theirs) > 0))
    if not chosen:
        return 0
    heights = _measure(work, count, before.place, after.place, own.place)
    edges, triangles = _too_far(heights, minimum(before.tolerance, after.tolerance))
    return chosen & ~(edges | triangles)


@inline
def _is_free(rings: Rings, frozen: Array, vertex: int) -> bool:
    ring = ring_of(rings, vertex)
    free = 0 < len(ring) <= WIDTH and not frozen[unsigned(vertex)]
    for neighbor in ring:
        free &= (unsigned(neighbor - rings.first) < len(rings.counts)) & ~frozen[unsigned(neighbor)]
    return free


@inline
def _flip_one(work: _Work, ring: Array) -> bool:
    chosen = _worth_flipping(work, len(ring))
    while chosen:
        place, chosen = lowest_bit(chosen), chosen & chosen - 1
        before, after = round_from(ring, place, len(ring) - 1), round_from(ring, place, 1)
        if not _smears(work.rules.markings, before, after) and flip(
            work.rings, work.vertex, before, ring[place], after
        ):
            return True
    return False


@inline
def _slid(work: _Work, ring: Array) -> Point:
    """The vertex, moved along the surface toward its worst edges, if all round it is smooth."""
    middle, own, used = one_of(work.star, MIDDLE), lanes_of(work.star, OWN), iota() < len(ring)
    rough = bits(used & (dot(own.normal, middle.normal) < 0.8)) != 0
    for neighbor in ring:
        rough |= _smears(work.rules.markings, work.vertex, neighbor)
    if rough:
        return middle
    weights = where(used, bow(middle, own) + 0.05, 0)
    x, y, z = scaled(own.place, weights / total(weights))
    place = total(x), total(y), total(z)
    place = madd(place, middle.normal, -dot(place, middle.normal))
    here, tolerance = row(work.surface.vertices, work.vertex), work.surface.tolerances[work.vertex]
    height, normal = surface_near(work.gauge, here, float(tolerance), place)
    if not (dot(normal, middle.normal) > 0.9 and abs(height) < 2):
        return middle
    return Point(madd(place, normal, middle.lift - height), normal, middle.lift, middle.tolerance)


@inline
def _best_rise(work: _Work, count: int, middle: Point) -> float:
    """Along its normal, to put its triangles as far outside as inside. NaN if they cannot fit."""
    own, after, used = lanes_of(work.star, OWN), lanes_of(work.star, AFTER), iota() < count
    heights = _measure(work, count, middle.place, own.place, after.place)
    areas = where(used, dot(cross(offset(middle, own), offset(middle, after)), middle.normal), 0)
    means = where(used, 0.75 * heights.centers + (own.lift + after.lift + middle.lift) / 12, 0)
    # A sample moves by its share of the rise, and the vertex by all of it.
    room = _FARTHEST * own.tolerance
    above = minimum((room - heights.highest) * 1.6, (room - heights.centers) * 3)
    below = minimum((room + heights.lowest) * 1.6, (room + heights.centers) * 3)
    highest = least(where(used, minimum(above, _FARTHEST - middle.lift), np.inf))
    lowest = -least(where(used, minimum(below, _FARTHEST + middle.lift), np.inf))
    rise = -1.3 * total(means * areas) / total(areas)
    return min(max(rise, lowest), highest) if lowest <= highest else np.nan


@inline
def _relax(work: _Work, ring: Array) -> bool:
    """Move the vertex to a better place, unless it is on a flat face. Return whether it went far."""
    old, own, after = (
        one_of(work.star, MIDDLE),
        lanes_of(work.star, OWN),
        lanes_of(work.star, AFTER),
    )
    surface, vertex, used = work.surface, work.vertex, iota() < len(ring)
    if bits(used & (abs(drops(old, own)[0]) + abs(drops(old, after)[0]) < 1e-3)):
        return False
    here, tolerance, solid = (
        row(surface.vertices, vertex),
        surface.tolerances[vertex],
        work.gauge.solid,
    )
    for middle in (_slid(work, ring), old):
        rise = np.float32(_best_rise(work, len(ring), middle))
        new = Point(
            madd(middle.place, middle.normal, rise),
            middle.normal,
            middle.lift + rise,
            old.tolerance,
        )
        there = madd(here, new.place, tolerance)
        good = not bits(
            used & (~shaped_normal(new, own, after)[1] | _too_long(work, offset(new, own)))
        )
        for axis in range(3):
            good &= (
                solid.low[axis] < min(here[axis], there[axis])
                and max(here[axis], there[axis]) < solid.high[axis]
            )
        if good:
            for axis in range(3):
                surface.vertices[vertex, axis], surface.normals[vertex, axis] = (
                    there[axis],
                    new.normal[axis],
                )
            surface.lifts[vertex] = new.lift * tolerance
            return bool(
                abs(rise) > 0.1
                or dot(new.place, new.place)
                > 0.01 * least(where(used, dot(own.place, own.place), np.inf))
            )
    return False


@inline
def _sweep(work: _Work, limit: float, notes: Notes) -> int:
    """Return how many vertices have gone. Those beside one that goes wait for the next sweep."""
    surface, rules, rings, gauge, star, _ = work
    (prices, rested, homes), gone = notes, 0
    rested[:] = True
    for own in range(len(prices)):
        if prices[own] > limit or not rested[own]:
            continue
        vertex, changed, prices[own] = rings.first + own, prices[own] == _UNKNOWN, np.inf
        if not _is_free(rings, rules.frozen, vertex):
            continue
        ring, work = ring_of(rings, vertex), _Work(surface, rules, rings, gauge, star, vertex)
        load_star(surface, vertex, ring, star)
        prices[own], place = _best_collapse(work, ring, limit)
        if place < 0 and not (
            changed and (_flip_one(work, ring) or (limit > _MOST / 2 and _relax(work, ring)))
        ):
            continue
        prices[own] = _UNKNOWN
        for neighbor in ring:
            prices[neighbor - rings.first] = _UNKNOWN
            rested[neighbor - rings.first] &= place < 0
        if place >= 0:
            homes[vertex], gone, tolerances = ring[place], gone + 1, surface.tolerances
            tolerances[ring[place]] = min(tolerances[ring[place]], tolerances[vertex])
            collapse(rings, vertex, place)
    return gone


@kernel
def coarsen(
    surface: Surface,
    rules: Rules,
    unordered: OneRings,
    rings: Rings,
    gauge: Gauge,
    notes: Notes,
    faces: Array,
) -> int:
    """Return the count of the run's faces."""
    fill_rings(unordered, rings)
    enter_region(gauge.solid.balls, gauge.members, gauge.origin, gauge.scratch)
    star = stack(STAR, np.float32)
    clear(star, 0, STAR)
    notes.prices[:] = _UNKNOWN
    left, limit, calm = len(notes.prices), _MOST / 4, 0
    while calm < 2:
        gone = _sweep(_Work(surface, rules, rings, gauge, star, rings.first), limit, notes)
        left, calm = left - gone, calm + (limit == _MOST and gone <= 0.01 * left)
        if gone <= 0.12 * left:
            limit = min(1.45 * limit, _MOST)
    return list_faces(rings, faces)
