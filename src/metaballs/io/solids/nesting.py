"""Which closed shells are inside out, from their signed volumes and their winding numbers.

A shell that is not wholly within the solid of the larger ones must face outward. One that is
within it may be a cavity or an embedded body. It keeps the sense that the file gives it, relative
to the shell round it.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.data.windings import ray_crossing

_DIRECTIONS = np.array(
    [way for way in product((-1.0, 0.0, 1.0), repeat=3) if way.count(0) in (0, 2)]
)
"""A shell is tested at its farthest points along the axes and the diagonals."""
AS_GIVEN, CAVITY, BODY = 0, -1, 1
"""What a shell is, if it lies within the solid."""


class _Shells(NamedTuple):
    """From the largest volume down."""

    corners: Array
    """(F, 3, 3), shell by shell."""
    starts: Array
    boxes: Array
    """(S, 2, 3)."""
    signs: Array
    roles: Array


@inline
def _find_probes(corners: Array, probes: Array) -> None:
    """Each is a little way into a face, since a vertex may touch another shell."""
    for probe in range(len(probes)):
        x, y, z = _DIRECTIONS[probe, 0], _DIRECTIONS[probe, 1], _DIRECTIONS[probe, 2]
        farthest = -np.inf
        for face in range(len(corners)):
            for k in range(3):
                reach = corners[face, k, 0] * x + corners[face, k, 1] * y + corners[face, k, 2] * z
                if reach > farthest:
                    farthest = reach
                    for axis in range(3):
                        others = (
                            0.013 * corners[face, k - 1, axis] + 0.007 * corners[face, k - 2, axis]
                        )
                        probes[probe, axis] = 0.98 * corners[face, k, axis] + others


@inline
def _add_windings(corners: Array, box: Array, probes: Array, sense: int, windings: Array) -> int:
    """Returns how many of the probes, which lie in the box, this shell encloses."""
    enclosed = 0
    for face in range(len(corners)):
        near = True
        for axis in range(2):
            a, b, c = corners[face, 0, axis], corners[face, 1, axis], corners[face, 2, axis]
            near &= (min(a, b, c) <= box[1, axis]) & (max(a, b, c) >= box[0, axis])
        for probe in range(len(probes) if near else 0):
            origin = probes[probe, 0], probes[probe, 1], probes[probe, 2]
            turn = ray_crossing(corners[face], 0, 1, 2, origin)
            windings[probe] += sense * turn
            enclosed += turn
    return abs(enclosed)


@inline
def _overlap(boxes: Array, a: int, b: int) -> bool:
    for axis in range(3):
        if boxes[a, 0, axis] > boxes[b, 1, axis] or boxes[b, 0, axis] > boxes[a, 1, axis]:
            return False
    return True


@kernel
def _decide(shells: _Shells, probes: Array, windings: Array, senses: Array) -> None:
    """`senses` becomes -1 for each shell that must be turned over."""
    corners, starts, boxes, signs, roles = shells
    any_turned = False
    for shell in range(len(signs)):
        senses[shell] = signs[shell]
        if roles[shell] == CAVITY or (
            roles[shell] == AS_GIVEN and (signs[shell] < 0 or any_turned)
        ):
            _find_probes(corners[starts[shell] : starts[shell + 1]], probes)
            windings[:], parent, most = 0, 0, 1
            for other in range(shell):
                if _overlap(boxes, shell, other):
                    faces = corners[starts[other] : starts[other + 1]]
                    enclosed = _add_windings(faces, boxes[shell], probes, senses[other], windings)
                    if enclosed >= most:
                        parent, most = other, enclosed
            within = True
            for winding in windings:
                within &= winding > 0
            if within:
                senses[shell] = -signs[shell] if roles[shell] == CAVITY else senses[parent]
        any_turned |= senses[shell] < 0


def inside_out(vertices: Array, faces: Array, shells: Array, volumes: Array, roles: Array) -> Array:
    """A mask of the faces to turn over. `shells` gives each face's place in the last two."""
    present = np.flatnonzero(counts := np.bincount(shells))
    if volumes[present].min() > 0 and (roles[present] != CAVITY).all():
        return np.zeros(len(faces), bool)
    order = present[np.argsort(-abs(volumes[present]), kind="stable")]
    ranks = np.zeros(len(volumes), np.int32)
    ranks[order] = np.arange(len(order))
    corners = vertices.take(faces.take(ranks[shells].argsort(kind="stable"), axis=0), axis=0)
    starts, points = np.append(0, counts[order].cumsum()), corners.reshape(-1, 3)
    boxes = np.stack([end.reduceat(points, 3 * starts[:-1]) for end in (np.minimum, np.maximum)], 1)
    found = _Shells(corners, starts, boxes, np.where(volumes[order] < 0, -1, 1), roles[order])
    senses = np.empty(len(order), np.int64)
    _decide(found, np.empty_like(_DIRECTIONS), np.empty(len(_DIRECTIONS), np.int64), senses)
    return senses[ranks[shells]] < 0
