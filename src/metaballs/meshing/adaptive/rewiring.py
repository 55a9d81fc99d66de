"""Which of a vertex's edges to collapse or flip. The normals give each change a price, and the
field has the last word.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline
from metaballs.compute.memory import load, stack, store
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, iota, least, lowest_bit, total
from metaballs.formulas.ops import maximum, minimum, where
from metaballs.formulas.vectors import cross, dot
from metaballs.meshing.adaptive.journal import COLLAPSE, FLIP, NOTHING
from metaballs.meshing.adaptive.rings import across, can_collapse, can_flip, round_from
from metaballs.meshing.adaptive.rules import (
    FARTHEST,
    MOST_BOW,
    Work,
    doubtful,
    measure,
    smears,
    strays_at_crease,
    surroundings,
    too_far,
    too_long,
)
from metaballs.meshing.adaptive.stars import (
    AFTER,
    BEFORE,
    MIDDLE,
    OWN,
    bow,
    lanes_of,
    offset,
    one_of,
    shaped_normal,
)

_EVENNESS = 0.02
"""What an edge's length costs, which decides where the surface is flat."""
_FLAT = 0.04
"""In tolerances: a change that moves the surface no farther is not measured."""
_TWO = 2 * WIDTH


@inline
def _prices(work: Work, count: int) -> Lanes:
    """The error of collapsing the vertex onto each neighbour."""
    own, used, rims = lanes_of(work.star, OWN), iota() < count, stack(_TWO, np.float32)
    last = minimum(bow(own, lanes_of(work.star, AFTER)), MOST_BOW)
    store(rims, 0, last)
    store(rims, count, last)
    worst = floats(0)
    for steps in range(2, count):
        other = lanes_of(work.star, OWN + steps)
        error = bow(own, other)
        if steps < count - 1:
            error = where(too_long(work, offset(own, other)), 9, error)
            worst = maximum(error, worst)
        else:
            error = minimum(error, MOST_BOW)
        worst, last = maximum((last + error + load(rims, steps - 1)) * (4 / 9), worst), error
    lengths = where(used, dot(own.place, own.place), 0)
    return where(used, worst + lengths * (_EVENNESS / total(lengths)), np.inf)


@inline
def _keeps_shape(work: Work, ring: Array, place: int) -> bool:
    """Whether a collapse makes good triangles, of which one passes near the vertex that goes."""
    own, after = lanes_of(work.star, OWN), lanes_of(work.star, AFTER)
    target, up = one_of(work.star, OWN + place), one_of(work.star, MIDDLE).normal
    new = (1 << len(ring)) - 1 & ~(1 << place | 1 << (place or len(ring)) - 1)
    normal, good = shaped_normal(target, own, after)
    aside, facing = cross(up, target.place), dot(normal, up)
    beneath = bits((dot(own.place, aside) >= 0) & (dot(after.place, aside) <= 0)) & new
    near = bits(abs(dot(normal, target.place)) < facing * FARTHEST * 1.25)
    if new & ~bits(good & (facing > 0)) or not beneath or beneath & ~near:
        return False
    for steps in range(1, len(ring) - 1):
        end = work.vertex if steps == 1 else round_from(ring, place, steps)
        if smears(work.rules.markings, ring[place], end):
            return False
    # A flat star stays the surface that it was, whichever way it is cut into triangles.
    if not new & bits(abs(dot(normal, target.place)) > _FLAT * facing):
        return True
    brick, old = surroundings(work, len(ring)), (place + 1) % len(ring)
    leeway = measure(work, brick, len(ring), target, own, after, old)
    if too_far(leeway) & new:
        return False
    doubts = doubtful(work, leeway.farthest, len(ring)) & new
    return not strays_at_crease(work, brick, doubts, target, own, after)


@inline
def best_collapse(work: Work, ring: Array, limit: float) -> tuple[float, int]:
    """Its price, and its action if that is within the limit."""
    prices = _prices(work, len(ring))
    while True:
        price = least(prices)
        if not price <= limit:
            return price, NOTHING
        place = lowest_bit(bits(prices == price))
        if can_collapse(work.rings, work.vertex, place) and _keeps_shape(work, ring, place):
            return price, COLLAPSE + place
        prices = where(iota() == place, np.inf, prices)


@inline
def _worth_flipping(work: Work, count: int) -> int:
    """A bit for an edge of the vertex that is farther from the surface than the one across it."""
    before, own, after = (
        lanes_of(work.star, BEFORE),
        lanes_of(work.star, OWN),
        lanes_of(work.star, AFTER),
    )
    middle, diagonal = one_of(work.star, MIDDLE), offset(before, after)
    old, new, length = bow(middle, own), bow(before, after), dot(diagonal, diagonal)
    better = new + _EVENNESS * length / dot(own.place, own.place) < 0.8 * (old + _EVENNESS)
    smooth = dot(before.normal, after.normal) > 0.75
    allowed = (new < MOST_BOW) & ~too_long(work, diagonal) & (iota() < count)
    if not bits(better & smooth & allowed):
        return 0
    (ours, good), (theirs, also) = (
        shaped_normal(middle, before, after),
        shaped_normal(before, own, after),
    )
    both, height = cross(own.place, diagonal), dot(ours, own.place)
    near = height * height < (old + new + 0.05) * (old + new + 0.05) * dot(both, both)
    chosen = bits(better & smooth & allowed & good & also & near & (dot(ours, theirs) > 0))
    if not chosen:
        return 0
    flat = chosen & bits(height * height < _FLAT * _FLAT * dot(both, both))
    if flat:
        return flat & -flat
    brick = surroundings(work, count)
    chosen &= ~too_far(measure(work, brick, count, before, after, own, -1))
    chosen &= -chosen
    for corner in (own, middle):
        if strays_at_crease(work, brick, chosen, after, before, corner):
            return 0
    return chosen


@inline
def best_flip(work: Work, ring: Array) -> int:
    chosen = _worth_flipping(work, len(ring))
    if not chosen:
        return NOTHING
    place = lowest_bit(chosen)
    before, after = across(ring, place)
    if smears(work.rules.markings, before, after) or not can_flip(work.rings, work.vertex, place):
        return NOTHING
    return FLIP + place
