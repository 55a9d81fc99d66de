"""Which of a vertex's edges to collapse or flip. The normals give each change a price, and the
field has the last word.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline
from metaballs.compute.memory import load, stack, store
from metaballs.compute.simd import WIDTH, bits, greatest, iota, least, lowest_bit, total
from metaballs.formulas.ops import maximum, minimum, where
from metaballs.formulas.vectors import cross, dot
from metaballs.meshing.adaptive.rings import (
    can_collapse,
    flip,
    round_from,
)
from metaballs.meshing.adaptive.rules import (
    FARTHEST,
    MOST_BOW,
    Work,
    measure,
    smears,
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
_TWO = 2 * WIDTH


@inline
def _price(work: Work, count: int, prices: Array) -> None:
    """The error of collapsing the vertex onto each neighbour."""
    own, after = lanes_of(work.star, OWN), lanes_of(work.star, AFTER)
    rim, lengths = (
        minimum(bow(own, after), MOST_BOW),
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
            new, where(too_long(work, offset(target, own)), 9, errors), minimum(errors, MOST_BOW)
        )
        store(spokes, 0, errors)
        middles = (errors + rim + where(iota() == count - 1, spokes[0], load(spokes, 1))) * (4 / 9)
        middles = where((steps > 0) & (steps < count - 1) & (iota() < count), middles, 0)
        prices[place] += greatest(maximum(where(new, errors, 0), middles))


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
    return not too_far(measure(work, len(ring), target, own, after, (place + 1) % len(ring))) & new


@inline
def best_collapse(work: Work, ring: Array, limit: float) -> tuple[float, int]:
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
def _worth_flipping(work: Work, count: int) -> int:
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
    allowed = (new < MOST_BOW) & ~too_long(work, across) & (iota() < count)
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
    return chosen & ~too_far(measure(work, count, before, after, own, -1))


@inline
def flip_one(work: Work, ring: Array) -> bool:
    chosen = _worth_flipping(work, len(ring))
    while chosen:
        place, chosen = lowest_bit(chosen), chosen & chosen - 1
        before, after = round_from(ring, place, len(ring) - 1), round_from(ring, place, 1)
        if not smears(work.rules.markings, before, after) and flip(
            work.rings, work.vertex, before, ring[place], after
        ):
            return True
    return False
