"""A vertex that stays slides to even out its edges, and is lifted until its triangles lie as much
outside the surface as inside.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline
from metaballs.compute.simd import bits, iota, least, total
from metaballs.formulas.ops import maximum, minimum, where
from metaballs.formulas.vectors import cross, dot, madd, scaled
from metaballs.meshing.adaptive.gauge import surface_near
from metaballs.meshing.adaptive.rules import FARTHEST, MOST_BOW, Work, measure, smears, too_long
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
from metaballs.meshing.cleanup.geometry import row


@inline
def _slid(work: Work, ring: Array) -> Point:
    """The vertex, moved along the surface toward its worst edges, if all round it is smooth."""
    middle, own, used = one_of(work.star, MIDDLE), lanes_of(work.star, OWN), iota() < len(ring)
    rough = bits(used & (dot(own.normal, middle.normal) < 0.8)) != 0
    for neighbor in ring:
        rough |= smears(work.rules.markings, work.vertex, neighbor)
    if rough:
        return middle
    weights = where(used, bow(middle, own) + 0.05, 0)
    x, y, z = scaled(own.place, weights / total(weights))
    place = total(x), total(y), total(z)
    place = madd(place, middle.normal, -dot(place, middle.normal))
    here, tolerance = row(work.surface.vertices, work.vertex), work.surface.tolerances[work.vertex]
    height, normal = surface_near(work.gauge, here, float(tolerance), place)
    new = Point(madd(place, normal, middle.lift - height), normal, middle.lift, middle.tolerance)
    # A long edge may fit the surface and yet be shaded badly, if the normal at its end has turned.
    bowed = bits(used & (bow(new, own) > maximum(weights, 1.5 * MOST_BOW)))
    return new if dot(normal, middle.normal) > 0.9 and abs(height) < 2 and not bowed else middle


@inline
def _best_rise(work: Work, count: int, middle: Point) -> float:
    """Along its normal, to put its triangles as far outside as inside. NaN if they cannot fit."""
    own, after, used = lanes_of(work.star, OWN), lanes_of(work.star, AFTER), iota() < count
    leeway = measure(work, count, middle, own, after, -1)
    areas = where(used, dot(cross(offset(middle, own), offset(middle, after)), middle.normal), 0)
    means = where(used, 0.75 * leeway.centers + (own.lift + after.lift + middle.lift) / 12, 0)
    highest = least(where(used, minimum(leeway.up, FARTHEST - middle.lift), np.inf))
    lowest = -least(where(used, minimum(leeway.down, FARTHEST + middle.lift), np.inf))
    rise = -1.3 * total(means * areas) / total(areas)
    return min(max(rise, lowest), highest) if lowest <= highest else np.nan


@inline
def relax(work: Work, ring: Array) -> bool:
    """Move the vertex to a better place, unless it is on a flat face. Return if it went far."""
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
            used & (~shaped_normal(new, own, after)[1] | too_long(work, offset(new, own)))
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
