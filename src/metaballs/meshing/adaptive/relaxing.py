"""A vertex that stays slides to even out its edges, and is lifted until its triangles lie as much
outside the surface as inside.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline
from metaballs.compute.simd import Lanes, bits, floats, iota, lane, least, total
from metaballs.formulas.ops import maximum, minimum, where
from metaballs.formulas.vectors import Vector, cross, dot, madd, scaled
from metaballs.meshing.adaptive.bricks import Brick, is_capped
from metaballs.meshing.adaptive.gauge import LEVER, surface_near
from metaballs.meshing.adaptive.journal import LIFT, MOVE, NORMAL, NOTHING, OFFSET
from metaballs.meshing.adaptive.rules import (
    FARTHEST,
    MOST_BOW,
    Work,
    doubtful,
    measure,
    smears,
    strays_at_crease,
    surroundings,
    too_long,
)
from metaballs.meshing.adaptive.stars import (
    AFTER,
    MIDDLE,
    OWN,
    Point,
    bow,
    drops,
    lanes_of,
    offset,
    one_of,
    shaped_normal,
)

_STILL = 0.1
"""In tolerances: a move that is not worth its checks."""
_FAR_RISE, _FAR_SLIDE = 0.3, 0.2
"""In tolerances and in shortest edges: after a move so far, the neighbours are looked at again."""


@inline
def _slid(work: Work, brick: Brick, ring: Array, stride: float) -> Point:
    """The vertex, moved along the surface toward its worst edges, if all round it is smooth."""
    middle, own, used = one_of(work.star, MIDDLE), lanes_of(work.star, OWN), iota() < len(ring)
    rough = bits(used & (dot(own.normal, middle.normal) < 0.8)) != 0
    for neighbor in ring:
        rough |= smears(work.rules.markings, work.vertex, neighbor)
    if rough:
        return middle
    weights = where(used, bow(middle, own) + 0.05, 0)
    x, y, z = scaled(own.place, weights * (np.float32(stride) / total(weights)))
    place = floats(total(x)), floats(total(y)), floats(total(z))
    place = madd(place, middle.normal, -dot(place, middle.normal))
    height, normal = surface_near(work.gauge.solid, brick, place)
    new = Point(madd(place, normal, middle.lift - height), normal, middle.lift, middle.tolerance)
    # A long edge may fit the surface and yet be shaded badly, if the normal at its end has turned.
    bowed = bow(new, own) > maximum(weights, 1.5 * MOST_BOW)
    good = (dot(normal, middle.normal) > 0.9) & (abs(height) < 2) & ~bowed
    return middle if bits(used & ~good) else new


@inline
def _best_rise(work: Work, brick: Brick, count: int, middle: Point) -> tuple[float, Lanes]:
    """Along its normal, to put its triangles as far outside as inside, or NaN if they cannot fit.
    With it comes the farthest that each one's samples may then be from the surface."""
    own, after, used = lanes_of(work.star, OWN), lanes_of(work.star, AFTER), iota() < count
    leeway = measure(work, brick, count, middle, own, after, -1)
    areas = where(used, dot(cross(offset(middle, own), offset(middle, after)), middle.normal), 0)
    means = where(used, 0.75 * leeway.centers + (own.lift + after.lift + middle.lift) / 12, 0)
    highest = least(where(used, minimum(leeway.up, FARTHEST - middle.lift), np.inf))
    lowest = -least(where(used, minimum(leeway.down, FARTHEST + middle.lift), np.inf))
    rise = -1.3 * total(means * areas) / total(areas)
    rise = minimum(maximum(rise, lowest), highest) if lowest <= highest else np.nan
    return rise, leeway.farthest + LEVER * abs(rise)


@inline
def _first(lanes: Vector) -> Vector:
    return lane(lanes[0], 0), lane(lanes[1], 0), lane(lanes[2], 0)


@inline
def relax(work: Work, ring: Array, stride: float, change: Array) -> tuple[int, bool]:
    """Note a better place for a vertex that is on no flat face: the action, and if it goes far."""
    old, own, after = (
        one_of(work.star, MIDDLE),
        lanes_of(work.star, OWN),
        lanes_of(work.star, AFTER),
    )
    used, solid = iota() < len(ring), work.gauge.solid
    if bits(used & (abs(drops(old, own)[0]) + abs(drops(old, after)[0]) < 1e-3)):
        return NOTHING, False
    brick = surroundings(work, len(ring))
    slid = _slid(work, brick, ring, stride)
    for attempt in range(1 + (bits(dot(slid.place, slid.place) > 0) != 0)):
        place, normal, lift, tolerance = middle = old if attempt else slid
        rise, heights = _best_rise(work, brick, len(ring), middle)
        new = Point(madd(place, normal, floats(rise)), normal, lift + rise, tolerance)
        if dot(_first(new.place), _first(new.place)) < _STILL * _STILL:
            return NOTHING, False
        there = madd(brick.origin, _first(new.place), brick.cell)
        if (
            bits(used & (~shaped_normal(new, own, after)[1] | too_long(work, offset(new, own))))
            or is_capped(solid, there, 0.0)
            or is_capped(solid, brick.origin, 1e-6 * brick.cell)
            or strays_at_crease(work, brick, doubtful(work, heights, len(ring)), new, own, after)
        ):
            continue
        step, facing = scaled(_first(new.place), brick.cell), _first(normal)
        for axis in range(3):
            change[OFFSET + axis], change[NORMAL + axis] = step[axis], facing[axis]
        change[LIFT] = lane(new.lift, 0) * brick.cell
        slide = dot(new.place, new.place) > _FAR_SLIDE * _FAR_SLIDE * dot(own.place, own.place)
        return MOVE, abs(rise) > _FAR_RISE or bits(used & slide) != 0
    return NOTHING, False
