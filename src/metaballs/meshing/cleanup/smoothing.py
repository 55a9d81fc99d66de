"""Laplacian smoothing that flattens bumps, keeps each shell's volume, and leaves the rest.

Each vertex moves toward the mean of its neighbours, as far as the surface round it is flat.
Droplets, threads and the rims of sheets, where normals point every way, stay as they are, and so
do caps. Each shell is then pushed out along its normals until it has its volume back. No vertex
moves farther than a stated distance, and a shell that cannot get its volume back within that is
smoothed less. A vertex stays where it was if its move would make triangles cross.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.memory import vector_of
from metaballs.compute.threads import parallel_for
from metaballs.data.components import Components
from metaballs.formulas.ranges import mix
from metaballs.formulas.vectors import dot
from metaballs.meshing.cleanup.geometry import (
    RUN,
    OneRings,
    between,
    find_caps,
    one_ring,
    one_rings_of,
)
from metaballs.meshing.cleanup.intersections import morton_ordered, untangle
from metaballs.meshing.cleanup.normals import lengths, normals_of
from metaballs.meshing.cleanup.shells import measures
from metaballs.progress import report

_STEP = 0.8
"""Short of 1, at which a zigzag would flip for ever and never fade."""

_CURVED, _FLAT = 0.55, 0.85
"""The lengths of the mean normal nearby at which a vertex starts to move, and moves freely."""

_BATCH = 10
"""The most iterations between two looks at the curvature and the volume."""

_VOLUME_ERROR = 1e-3
"""The share of its volume that a shell may gain or lose."""

_PUSHES = 4
_RETREATS = (0.5, 0.25)
"""The shares of its freedom that a shell keeps, each time that it fails to keep its volume."""


@kernel
def _relax(
    start: int, stop: int, rings: OneRings, freedom: Array, values: Array, out: Array
) -> None:
    for vertex in range(start, stop):
        sides, x, y, z = one_ring(rings, vertex), 0.0, 0.0, 0.0
        for side in range(len(sides)):
            offset = between(values, vertex, sides[side, 0])
            x, y, z = x + offset[0], y + offset[1], z + offset[2]
        step = _STEP * freedom[vertex] / len(sides)
        for axis, total in enumerate((x, y, z)):
            out[vertex, axis] = values[vertex, axis] + step * total


def _relaxed(rings: OneRings, freedom: Array, values: Array, iterations: int) -> Array:
    pair = [np.array(values, np.float64, order="C"), np.empty(values.shape)]
    for _ in range(iterations):
        parallel_for(
            lambda start, stop: _relax(start, stop, rings, freedom, *pair), len(values), RUN
        )
        pair.reverse()
    return pair[0]


@kernel
def _pace(rings: OneRings, vertices: Array, cell: float, out: Array, start: int, stop: int) -> None:
    """A step spreads as far as a vertex's edges reach, so long edges call for a short step."""
    for vertex in range(start, stop):
        sides, squares = one_ring(rings, vertex), 0.0
        for side in range(len(sides)):
            edge = between(vertices, vertex, sides[side, 0])
            squares += dot(edge, edge)
        out[vertex] = min(4 * cell * cell * len(sides) / squares, 1)


def _freedom(rings: OneRings, vertices: Array, capped: Array, iterations: int) -> Array:
    """How readily each vertex moves, from 0 to 1.

    It goes by the triangles' own normals. Round a cavity smaller than a cell, the field's gradient
    may point one way throughout, as if the cavity were flat.
    """
    outward = normals_of(rings, vertices)[0]
    flatness = lengths(_relaxed(rings, np.ones(len(vertices)), outward, iterations))
    freedom = ((flatness - _CURVED) / (_FLAT - _CURVED)).clip(0, 1)
    if capped.any():
        nearness = _relaxed(rings, 1.0 - capped, np.outer(capped, np.ones(3)), iterations + 2)[:, 0]
        freedom *= (1 - 4 * nearness).clip(0, 1)  # Or the rim would be pushed through the cap.
    return freedom


@kernel
def _tether(homes: Array, farthest: float, box: Array, moved: Array, start: int, stop: int) -> None:
    """Bring each vertex back to within `farthest` of its home, and within the box."""
    for vertex in range(start, stop):
        here, home = vector_of(moved, vertex), vector_of(homes, vertex)
        offset = here[0] - home[0], here[1] - home[1], here[2] - home[2]
        far = dot(offset, offset) > farthest * farthest
        excess = 1 - farthest / math.sqrt(dot(offset, offset)) if far else 0.0
        for axis in range(3):
            place = here[axis] - excess * offset[axis]
            moved[vertex, axis] = min(max(place, box[0, axis]), box[1, axis])


class _Constraints(NamedTuple):
    """What every batch of iterations keeps to."""

    faces: Array
    rings: OneRings
    shells: Components
    volumes: Array
    homes: Array
    farthest: float
    box: Array


def _volume_errors(kept: _Constraints, moved: Array) -> tuple[Array, Array]:
    """The volume that each shell has lost, and whether that is too much."""
    lost = kept.volumes - measures(moved, kept.faces, kept.shells)[0]
    return lost, abs(lost) > _VOLUME_ERROR * abs(kept.volumes)


def _restore(kept: _Constraints, freedom: Array, moved: Array) -> Array:
    """Push each shell back toward its volume, in place. Return a mask of those that miss it."""
    _, rings, shells, volumes, homes, farthest, box = kept
    for pushes in range(_PUSHES, -1, -1):
        parallel_for(partial(_tether, homes, farthest, box, moved), len(moved), RUN)
        lost, wrong = _volume_errors(kept, moved)
        if not pushes or (pushes < _PUSHES and not wrong.any()):
            break
        outward, areas = normals_of(rings, moved)
        rates = np.bincount(shells.labels, areas * freedom, len(volumes))
        push = np.divide(lost, rates, out=np.zeros(len(lost)), where=rates > 0)
        moved += outward * (push[shells.labels] * freedom)[:, None]
    return wrong


def _batch(kept: _Constraints, freedom: Array, vertices: Array, iterations: int) -> Array:
    """New vertices. `freedom` is lowered in place wherever that was needed."""
    moved = _relaxed(kept.rings, freedom, vertices, iterations)
    wrong = _restore(kept, freedom, moved)
    for share in _RETREATS:
        if wrong.any():
            freedom[wrong[kept.shells.labels]] *= share
            moved = _relaxed(kept.rings, freedom, vertices, iterations)
            wrong = _restore(kept, freedom, moved)
    while True:
        # A shell that is put back may cross a neighbour, whose volume then changes in turn.
        if wrong.any():
            going_back = wrong[kept.shells.labels]
            moved[going_back], freedom[going_back] = vertices[going_back], 0
        returned = untangle(vertices, moved, kept.faces, kept.rings)
        freedom[returned] = 0
        if not returned.any() or not (wrong := _volume_errors(kept, moved)[1]).any():
            return moved


def smooth(
    vertices: Array,
    faces: Array,
    normals: Array,
    shells: Components,
    iterations: int,
    farthest: float,
    pinned: Array | bool = False,
) -> tuple[Array, Array]:
    """New vertices, none of which has moved more than `farthest`, and their normals."""
    rings, (sides, box) = one_rings_of(faces, len(vertices)), find_caps(vertices, faces)
    capped = sides != 0
    capped |= pinned
    volumes, freest = measures(vertices, faces, shells)[0], np.zeros(len(vertices))
    kept = _Constraints(
        morton_ordered(vertices, faces), rings, shells, volumes, vertices, farthest, box
    )
    pace, cell = np.empty(len(vertices)), farthest / math.sqrt(iterations)
    parallel_for(partial(_pace, rings, vertices, cell, pace), len(vertices), RUN)
    for done in range(0, iterations, _BATCH):
        report("Smoothing", done, iterations)
        count = min(iterations - done, _BATCH)
        freedom = pace * _freedom(rings, vertices, capped, count)
        vertices = _batch(kept, freedom, vertices, count)
        np.maximum(freest, freedom, out=freest)
    turned = np.empty(normals.shape, np.float32)
    _turn(normals, normals_of(rings, vertices)[0], freest, turned)
    return vertices, turned


@kernel
def _turn(old: Array, new: Array, freedom: Array, out: Array) -> None:
    """Turn each normal as far as its vertex was free to move, unless the two would cancel."""
    for vertex in range(len(old)):
        share = min(4 * freedom[vertex], 1)
        (x, y, z), wanted = vector_of(old, vertex), vector_of(new, vertex)
        blend = mix(x, wanted[0], share), mix(y, wanted[1], share), mix(z, wanted[2], share)
        size = math.sqrt(dot(blend, blend))
        for axis in range(3):
            out[vertex, axis] = blend[axis] / size if size > 1e-3 else old[vertex, axis]
