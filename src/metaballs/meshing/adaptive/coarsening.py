"""Collapsing and flipping the edges within a run of vertices, while the tolerance allows.

It sweeps the run again and again under a rising limit on the error, which is nearly as good as a
priority queue. All that it changes lies within the run, so that runs can go side by side.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import clear, load, stack, store, unsigned
from metaballs.compute.simd import WIDTH, bits, floats, greatest, iota, least, lowest_bit, total
from metaballs.formulas.ops import maximum, minimum, where
from metaballs.formulas.vectors import cross, dot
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
    bow,
    drops,
    lanes_of,
    load_star,
    offset,
    one_of,
    shaped_normal,
)
from metaballs.meshing.adaptive.surfaces import Surface
from metaballs.meshing.cleanup.geometry import OneRings

_MOST = 1.1
"""In tolerances: how far the surface may bow from a triangle. `lift` then shares that out."""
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


class _Work(NamedTuple):
    surface: Surface
    rules: Rules
    rings: Rings
    star: Array
    longest: float
    """Squared, in the star's own scale."""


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
    rim, lengths = minimum(bow(own, after), _MOST), where(iota() < count, dot(own.place, own.place), 0)
    store(prices, 0, where(iota() < count, lengths * (_EVENNESS / total(lengths)), np.inf))
    spokes = stack(_TWO, np.float32)
    for place in range(count):
        target = one_of(work.star, OWN + place)
        steps = iota() - place
        steps = where(steps < 0, steps + count, steps)
        new = (steps > 1) & (steps < count - 1) & (iota() < count)
        errors = bow(target, own)
        edge = offset(target, own)
        errors = where(new, where(dot(edge, edge) > work.longest, 9, errors), minimum(errors, _MOST))
        store(spokes, 0, errors)
        middles = (errors + rim + where(iota() == count - 1, spokes[0], load(spokes, 1))) * (4 / 9)
        middles = where((steps > 0) & (steps < count - 1) & (iota() < count), middles, 0)
        prices[place] += greatest(maximum(where(new, errors, 0), middles))


@inline
def _keeps_shape(work: _Work, vertex: int, ring: Array, place: int) -> bool:
    """Whether a collapse makes good triangles, of which one passes near the vertex that goes."""
    own, after = lanes_of(work.star, OWN), lanes_of(work.star, AFTER)
    target, up = one_of(work.star, OWN + place), one_of(work.star, MIDDLE).normal
    new = (1 << len(ring)) - 1 & ~(1 << place | 1 << (place or len(ring)) - 1)
    normal, good = shaped_normal(target, own, after)
    aside, facing = cross(up, target.place), dot(normal, up)
    beneath = bits((dot(own.place, aside) >= 0) & (dot(after.place, aside) <= 0)) & new
    near = bits(abs(dot(normal, target.place)) < facing * 0.9)
    if new & ~bits(good & (facing > 0)) or not beneath or beneath & ~near:
        return False
    for steps in range(1, len(ring) - 1):
        end = vertex if steps == 1 else round_from(ring, place, steps)
        if _smears(work.rules.markings, ring[place], end):
            return False
    return True


@inline
def _best_collapse(work: _Work, vertex: int, ring: Array, limit: float) -> tuple[float, int]:
    """Its price, and its place in the ring if that is within the limit."""
    prices = stack(WIDTH, np.float32)
    _price(work, len(ring), prices)
    while True:
        price = least(load(prices, 0))
        if not price <= limit:
            return price, -1
        place = lowest_bit(bits(load(prices, 0) == price))
        if _keeps_shape(work, vertex, ring, place) and can_collapse(work.rings, vertex, place):
            return price, place
        prices[place] = np.inf


@inline
def _worth_flipping(work: _Work, count: int) -> int:
    """A mask of the vertex's edges that are farther from the surface than the ones across them."""
    before, own, after = lanes_of(work.star, BEFORE), lanes_of(work.star, OWN), lanes_of(work.star, AFTER)
    middle, across = one_of(work.star, MIDDLE), offset(before, after)
    old, new, length = bow(middle, own), bow(before, after), dot(across, across)
    better = new + _EVENNESS * length / dot(own.place, own.place) < 0.8 * (old + _EVENNESS)
    smooth = dot(before.normal, after.normal) > 0.75
    allowed = (new < _MOST) & (length < work.longest) & (iota() < count)
    if not bits(better & smooth & allowed):
        return 0
    (ours, good), (theirs, also) = shaped_normal(middle, before, after), shaped_normal(before, own, after)
    both, height = cross(own.place, across), dot(ours, own.place)
    near = height * height < (old + new + 0.05) * (old + new + 0.05) * dot(both, both)
    return bits(better & smooth & allowed & good & also & near & (dot(ours, theirs) > 0))


@inline
def _is_free(rings: Rings, frozen: Array, vertex: int) -> bool:
    ring = ring_of(rings, vertex)
    free = 0 < len(ring) <= WIDTH and not frozen[unsigned(vertex)]
    for neighbor in ring:
        free &= (unsigned(neighbor - rings.first) < len(rings.counts)) & ~frozen[unsigned(neighbor)]
    return free


@inline
def _flip_one(work: _Work, vertex: int, ring: Array, prices: Array) -> bool:
    chosen = _worth_flipping(work, len(ring))
    while chosen:
        place, chosen = lowest_bit(chosen), chosen & chosen - 1
        before, neighbor, after = round_from(ring, place, len(ring) - 1), ring[place], round_from(ring, place, 1)
        if not _smears(work.rules.markings, before, after) and flip(work.rings, vertex, before, neighbor, after):
            for changed in (before, neighbor, after):
                prices[changed - work.rings.first] = _UNKNOWN
            return True
    return False


@inline
def _sweep(surface: Surface, rules: Rules, rings: Rings, limit: float, prices: Array, homes: Array, rested: Array) -> int:
    """Return how many vertices have gone. Those beside one that goes wait for the next sweep."""
    star, gone = stack(STAR, np.float32), 0
    clear(star, 0, STAR)
    rested[:] = True
    for own in range(len(prices)):
        if prices[own] > limit or not rested[own]:
            continue
        vertex, changed, prices[own] = rings.first + own, prices[own] == _UNKNOWN, np.inf
        if not _is_free(rings, rules.frozen, vertex):
            continue
        ring = ring_of(rings, vertex)
        load_star(surface, vertex, ring, star)
        work = _Work(surface, rules, rings, star, (rules.longest / surface.tolerances[vertex]) ** 2)
        price, place = _best_collapse(work, vertex, ring, limit)
        if place < 0:
            flipped = changed and _flip_one(work, vertex, ring, prices)
            prices[own] = _UNKNOWN if flipped else price
            continue
        for neighbor in ring:
            prices[neighbor - rings.first], rested[neighbor - rings.first] = _UNKNOWN, False
        homes[vertex], gone = ring[place], gone + 1
        tolerances = surface.tolerances
        tolerances[ring[place]] = min(tolerances[ring[place]], tolerances[vertex])
        collapse(rings, vertex, place)
    return gone


@kernel
def coarsen(
    surface: Surface, rules: Rules, unordered: OneRings, rings: Rings, prices: Array, rested: Array, homes: Array, faces: Array
) -> int:
    """Return the count of the run's faces. `homes` gets the neighbour that each vertex went to."""
    fill_rings(unordered, rings)
    prices[:] = _UNKNOWN
    left, limit = len(prices), _MOST / 4
    while True:
        gone = _sweep(surface, rules, rings, limit, prices, homes, rested)
        left -= gone
        if limit == _MOST and gone <= 0.01 * left:
            return list_faces(rings, faces)
        if gone <= 0.12 * left:
            limit = min(1.6 * limit, _MOST)


@kernel
def find_lifts(surface: Surface, unordered: OneRings, rings: Rings, out: Array) -> None:
    """How far outside the surface each vertex must be, for its triangles to enclose the true volume.

    An edge counts as far as its ends agree on the curvature, so that sharp edges count little. A
    corner of a flat face stays where it is.
    """
    fill_rings(unordered, rings)
    star = stack(STAR, np.float32)
    clear(star, 0, STAR)
    for vertex in range(rings.first, rings.first + len(rings.counts)):
        ring, out[vertex] = ring_of(rings, vertex), surface.lifts[vertex]
        if len(ring) > WIDTH:
            continue
        load_star(surface, vertex, ring, star)
        middle, own, used = one_of(star, MIDDLE), lanes_of(star, OWN), iota() < len(ring)
        (ours, theirs), (following, _) = drops(middle, own), drops(middle, lanes_of(star, AFTER))
        if bits(used & (abs(ours) + abs(following) < 1e-3)):
            continue
        bows = where(used & (ours * theirs > 0), ours * theirs / (2 * (ours + theirs)), 0)
        weights = where(used, abs(bows) + 0.5, floats(0))
        lift = total(bows * weights) / total(weights)
        out[vertex] = min(max(lift, -0.85), 0.85) * surface.tolerances[vertex]
