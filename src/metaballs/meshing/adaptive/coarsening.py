"""Simplifying a run of vertices. All that changes lies within it, so runs can go side by side.

It sweeps the run again and again under a rising limit on the error, which is nearly as good as a
priority queue.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.culling import enter_region
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import clear, stack, unsigned
from metaballs.compute.simd import WIDTH
from metaballs.formulas.ops import minimum
from metaballs.meshing.adaptive.gauge import Gauge
from metaballs.meshing.adaptive.relaxing import relax
from metaballs.meshing.adaptive.rewiring import best_collapse, flip_one
from metaballs.meshing.adaptive.rings import (
    Rings,
    collapse,
    fill_rings,
    list_faces,
    ring_of,
)
from metaballs.meshing.adaptive.rules import (
    MOST_BOW,
    Rules,
    Work,
)
from metaballs.meshing.adaptive.stars import (
    STAR,
    load_star,
)
from metaballs.meshing.adaptive.surfaces import Surface
from metaballs.meshing.cleanup.geometry import OneRings

_UNKNOWN = -1.0


class Notes(NamedTuple):
    prices: Array
    """Of each of the run's vertices: its cheapest collapse."""
    rested: Array
    """Whether none of its neighbours has gone in this sweep."""
    touched: Array
    """Whether its triangles may have changed."""
    unsettled: Array
    """Of all vertices: whether a change there may yet help. This run's are brought up to date."""
    homes: Array
    """Of all vertices: the neighbour that each was collapsed onto."""


@inline
def _is_free(rings: Rings, frozen: Array, vertex: int) -> bool:
    ring = ring_of(rings, vertex)
    free = 0 < len(ring) <= WIDTH and not frozen[unsigned(vertex)]
    for neighbor in ring:
        free &= (unsigned(neighbor - rings.first) < len(rings.counts)) & ~frozen[unsigned(neighbor)]
    return free


@inline
def _sweep(work: Work, limit: float, notes: Notes) -> int:
    """Return how many vertices have gone. Those beside one that goes wait for the next sweep."""
    surface, rules, rings, gauge, star, _ = work
    (prices, rested, touched, unsettled, homes), gone = notes, 0
    for own in range(len(prices)):
        rested[own] = True
    for own in range(len(prices)):
        if prices[own] > limit or not rested[own]:
            continue
        vertex, changed, prices[own] = rings.first + own, prices[own] == _UNKNOWN, np.inf
        unsettled[vertex] = not _is_free(rings, rules.frozen, vertex)
        if unsettled[vertex]:
            continue
        touched[own] = True
        ring, work = ring_of(rings, vertex), Work(surface, rules, rings, gauge, star, vertex)
        load_star(surface, vertex, ring, star)
        prices[own], place = best_collapse(work, ring, limit)
        if place < 0 and not (
            changed and (flip_one(work, ring) or (limit > 0.7 * MOST_BOW and relax(work, ring)))
        ):
            continue
        prices[own] = _UNKNOWN
        for neighbor in ring:
            prices[neighbor - rings.first], touched[neighbor - rings.first] = _UNKNOWN, True
            rested[neighbor - rings.first] &= place < 0
        if place >= 0:
            homes[vertex], gone, tolerances = ring[place], gone + 1, surface.tolerances
            tolerances[ring[place]] = minimum(tolerances[ring[place]], tolerances[vertex])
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
    for own in range(len(notes.prices)):
        notes.prices[own] = _UNKNOWN if notes.unsettled[rings.first + own] else np.inf
    left, limit, calm = len(notes.prices), MOST_BOW / 2, 0
    while calm < 2:
        gone = _sweep(Work(surface, rules, rings, gauge, star, rings.first), limit, notes)
        left, calm = left - gone, calm + (limit == MOST_BOW and gone <= 0.008 * left)
        if gone <= 0.2 * left:
            limit = minimum(1.45 * limit, MOST_BOW)
    return list_faces(rings, faces)
