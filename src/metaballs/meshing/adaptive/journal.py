"""The changes made to a run of vertices, in order, so that a few can be taken back.

Each was checked on one vertex's star, and has that star's fingerprint. Replaying them is quick,
since it asks nothing of the field. Where one is left out, those that built on it find another
star, and are left out too.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel, subroutine
from metaballs.compute.memory import unsigned
from metaballs.compute.simd import WIDTH
from metaballs.formulas.vectors import dot
from metaballs.meshing.adaptive.rings import (
    Rings,
    can_collapse,
    can_flip,
    collapse,
    flip,
    is_free,
    ring_of,
)
from metaballs.meshing.adaptive.surfaces import Surface
from metaballs.meshing.cleanup.geometry import between

VERTEX, ACTION, FINGERPRINT, OFFSET, NORMAL, LIFT, COLUMNS = 0, 1, 2, 3, 6, 9, 10
"""The columns of a change. Its vertex is counted within the run. The last three are for a move."""
NOTHING, COLLAPSE, FLIP, MOVE = -1, 0, WIDTH, 2 * WIDTH
"""The actions. To a collapse or a flip is added the place of its edge in the ring."""

_UNEVEN = 0.5772, -0.8241, 0.3679
_SHUFFLE = -1.0472


class Journal(NamedTuple):
    changes: Array
    """(N, COLUMNS) float32."""
    touched: Array
    """For each of the run's vertices, whether its triangles may differ from those checked last."""


@inline
def fingerprint(surface: Surface, rings: Rings, vertex: int) -> float:
    found = 0.0
    for neighbor in ring_of(rings, vertex):
        found = _SHUFFLE * found + dot(between(surface.vertices, vertex, neighbor), _UNEVEN)
    return np.float32(found)  # type: ignore[return-value]


@inline
def touch(rings: Rings, vertex: int, touched: Array) -> None:
    touched[unsigned(vertex - rings.first)] = True
    for neighbor in ring_of(rings, vertex):
        touched[unsigned(neighbor - rings.first)] = True


@subroutine
def make(surface: Surface, rings: Rings, change: Array) -> None:
    vertex, action = rings.first + int(change[VERTEX]), int(change[ACTION])
    if action == MOVE:
        for axis in range(3):
            surface.vertices[vertex, axis] += change[OFFSET + axis]
            surface.normals[vertex, axis] = change[NORMAL + axis]
        surface.lifts[vertex] = change[LIFT]
    elif action >= FLIP:
        flip(rings, vertex, action - FLIP)
    else:
        target, tolerances = ring_of(rings, vertex)[action], surface.tolerances
        tolerances[target] = min(tolerances[target], tolerances[vertex])
        collapse(rings, vertex, action)


@inline
def _still_holds(surface: Surface, rings: Rings, frozen: Array, change: Array) -> bool:
    vertex, action = rings.first + int(change[VERTEX]), int(change[ACTION])
    if fingerprint(surface, rings, vertex) != change[FINGERPRINT]:
        return False
    if not is_free(rings, frozen, vertex):
        return False
    if action < FLIP:
        return can_collapse(rings, vertex, action)
    return action == MOVE or can_flip(rings, vertex, action - FLIP)


@kernel
def replay(surface: Surface, rings: Rings, journal: Journal, length: int, frozen: Array) -> int:
    """Less the changes round frozen vertices. Return how many are left."""
    changes, kept = journal.changes, 0
    for number in range(length):
        if _still_holds(surface, rings, frozen, changes[number]):
            for column in range(COLUMNS):
                changes[kept, column] = changes[number, column]
            make(surface, rings, changes[kept])
            kept += 1
        else:
            touch(rings, rings.first + int(changes[number, VERTEX]), journal.touched)
    return kept
