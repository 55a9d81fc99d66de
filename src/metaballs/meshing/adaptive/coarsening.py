"""Simplifying a run of vertices. All that changes lies within it, so runs can go side by side.

It sweeps the run again and again under a rising limit on the error, which is nearly as good as a
priority queue. At the last limit the vertices are *annealed*: each slides well past its best place,
so that its star keeps changing, until few find a collapse. One more sweep lets them settle.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.culling import enter_region
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import clear, stack
from metaballs.formulas.ops import minimum
from metaballs.meshing.adaptive.gauge import Gauge
from metaballs.meshing.adaptive.journal import (
    ACTION,
    FINGERPRINT,
    FLIP,
    NOTHING,
    VERTEX,
    Journal,
    fingerprint,
    make,
    touch,
)
from metaballs.meshing.adaptive.relaxing import relax
from metaballs.meshing.adaptive.rewiring import best_collapse, best_flip
from metaballs.meshing.adaptive.rings import Rings, is_free, ring_of
from metaballs.meshing.adaptive.rules import MOST_BOW, Rules, Work
from metaballs.meshing.adaptive.stars import STAR, load_star
from metaballs.meshing.adaptive.surfaces import Surface

_UNKNOWN = -1.0
_HOT, _SETTLING = 1.35, 0.55
"""How far a vertex slides toward the middle of its star. Half way evens out its edges."""
_BRISK, _SPENT = 0.4, 0.04
"""Of the vertices that a sweep tries, the share that must go for the limit to stay as it is, and
for annealing to go on."""


class Notes(NamedTuple):
    prices: Array
    """Of each of the run's vertices: its cheapest collapse."""
    rested: Array
    """Whether none of its neighbours has gone in this sweep."""
    unsettled: Array
    """Whether a change there may yet help."""


@inline
def _sweep(
    work: Work, limit: float, stride: float, notes: Notes, journal: Journal, length: int
) -> tuple[float, int]:
    """Return the share of the vertices tried that have gone, and the journal's new length.

    Those beside one that goes wait for the next sweep.
    """
    surface, rules, rings, gauge, star, _ = work
    (prices, rested, unsettled), tried, gone = notes, 0, 0
    for own in range(len(prices)):
        rested[own] = True
    for own in range(len(prices)):
        if prices[own] > limit or not rested[own] or length == len(journal.changes):
            continue
        vertex, changed, prices[own] = rings.first + own, prices[own] == _UNKNOWN, np.inf
        unsettled[own] = not is_free(rings, rules.frozen, vertex)
        if unsettled[own]:
            continue
        ring, work = ring_of(rings, vertex), Work(surface, rules, rings, gauge, star, vertex)
        load_star(surface, vertex, ring, star)
        prices[own], action = best_collapse(work, ring, limit)
        change, stirs, tried = journal.changes[length], True, tried + 1
        if action == NOTHING and changed:
            action = best_flip(work, ring)
            if action == NOTHING and limit == MOST_BOW:
                action, stirs = relax(work, ring, stride, change)
        if action == NOTHING:
            continue
        if stirs:
            prices[own] = _UNKNOWN
            for neighbor in ring:
                prices[neighbor - rings.first] = _UNKNOWN
                rested[neighbor - rings.first] &= action >= FLIP
        change[VERTEX], change[ACTION] = own, action
        change[FINGERPRINT] = fingerprint(surface, rings, vertex)
        touch(rings, vertex, journal.touched)
        make(surface, rings, change)
        gone, length = gone + (action < FLIP), length + 1
    return gone / max(tried, 1), length


@kernel
def coarsen(
    surface: Surface,
    rules: Rules,
    rings: Rings,
    gauge: Gauge,
    notes: Notes,
    journal: Journal,
    length: int,
) -> int:
    """Go on from a journal of this length, and return its new length."""
    enter_region(gauge.solid.balls, gauge.members, gauge.origin, gauge.scratch)
    star = stack(STAR, np.float32)
    clear(star, 0, STAR)
    for own in range(len(notes.prices)):
        notes.prices[own] = _UNKNOWN if notes.unsettled[own] | journal.touched[own] else np.inf
    work, limit, stride = Work(surface, rules, rings, gauge, star, rings.first), MOST_BOW / 2, _HOT
    while True:
        share, length = _sweep(work, limit, stride, notes, journal, length)
        if stride == _SETTLING:
            return length
        if limit == MOST_BOW and share < _SPENT:
            stride = _SETTLING
        if share < _BRISK:
            limit = minimum(1.45 * limit, MOST_BOW)
