"""Filling the cavities that no probe can reach from outside.

A cavity's probes may overlap those outside, so its wall need not be a shell of its own. Its arcs
are therefore dropped before any sample is taken. What is left of it is then a closed shell.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.threads import parallel_for
from metaballs.compute.union_find import root_of
from metaballs.data.components import label_components
from metaballs.data.meshes import MeshData
from metaballs.formulas.vectors import Vector, dot, madd, scaled
from metaballs.meshing.cleanup.shells import measures, with_contents
from metaballs.sources.solvent.arcs import (
    COS,
    MIDDLE,
    SIDEWAYS,
    SIN,
    Boundary,
    point_on,
    vector_in,
)

_MIX = 0x1E3779B97F4A7C15
_RUN = 1 << 17
_AXES = (0.79, 0.53, 0.31), (-0.59, 0.77, 0.23), (-0.13, -0.37, 0.92)
"""They are askew, so that a crystal's arcs do not lie at right angles to them."""
_WAYS = 6
"""Up and down each axis."""


@kernel
def _name_ends(touching: Array, names: Array) -> None:
    """Three spheres meet in two corners. A corner's name is a hash of them and their handedness."""
    for end in range(len(names)):
        i, j, k = touching[end // 2, 0], touching[end // 2, 1], touching[end // 2, 2 + end % 2]
        low, high = min(i, k), max(j, k)
        name = (low * _MIX + (i + j + k)) * _MIX + high
        names[end] = 2 * name + (((k < i) + (k < j) + end) & 1)


@inline
def _end_of(arcs: Array, end: int) -> tuple[Vector, Vector]:
    """Where it is, and the way that its arc leaves it."""
    arc, sign = arcs[end // 2], 2 * (end % 2) - 1
    middle, side = vector_in(arc, MIDDLE), scaled(vector_in(arc, SIDEWAYS), sign)
    return point_on(arc, arc[COS], sign * arc[SIN]), madd(scaled(middle, arc[SIN]), side, -arc[COS])


@kernel
def _mark_sealed(
    arcs: Array, ends: Array, firsts: Array, parents: Array, farthest: Array, leaks: Array
) -> None:
    """Arcs joined at corners bound a cavity if, whichever way, none goes on from the last corner.

    `ends` is sorted by corner, and `firsts` has where each corner starts in it.
    """
    for corner in range(len(firsts) - 1):
        for end in ends[firsts[corner] + 1 : firsts[corner + 1]]:
            parents[root_of(parents, end // 2)] = root_of(parents, ends[firsts[corner]] // 2)
    for corner in range(len(firsts) - 1):
        group = root_of(parents, ends[firsts[corner]] // 2)
        point, onward = _end_of(arcs, ends[firsts[corner]])[0], 0
        for end in ends[firsts[corner] : firsts[corner + 1]]:
            tangent = _end_of(arcs, end)[1]
            for axis in range(3):
                onward |= 1 << 2 * axis + (dot(tangent, _AXES[axis]) < 0)
        for way in range(_WAYS):
            height = dot(point, _AXES[way // 2]) * (1 - 2 * (way % 2))
            if height > farthest[group, way]:
                farthest[group, way] = height
                leaks[group] = leaks[group] & ~(1 << way) | onward & 1 << way
        # A whole circle has no corner, and where four spheres meet the names do not match.
        leaks[group] |= (firsts[corner + 1] - firsts[corner] != 3) << _WAYS
    for arc in range(len(arcs)):
        leaks[arc] = leaks[root_of(parents, arc)]


def reached_from_outside(boundary: Boundary) -> Array:
    """A mask of the arcs that are not known to bound a cavity."""
    count = len(boundary.arcs)
    names, leaks = np.empty(2 * count, np.int64), np.zeros(count, np.uint8)
    _name_ends(boundary.touching, names)
    ends = names.argsort()
    firsts = np.append(np.flatnonzero(np.diff(names[ends], prepend=-1)), len(ends))
    farthest = np.full((count, _WAYS), -np.inf)
    _mark_sealed(boundary.arcs, ends, firsts, np.arange(count), farthest, leaks)
    return leaks != 0


@kernel
def _keep(stays: Array, numbers: Array, vertices: Array, faces: Array) -> tuple[int, int]:
    kept = written = 0
    for vertex in range(len(stays)):
        for axis in range(3):
            vertices[np.uint64(kept), axis] = vertices[vertex, axis]
        numbers[vertex] = kept
        kept += stays[vertex]
    for face in range(len(faces)):
        stay = stays[np.uint32(faces[face, 0])]
        for corner in range(3):
            faces[np.uint64(written), corner] = numbers[np.uint32(faces[face, corner])]
        written += stay
    return kept, written


def tidied(mesh: MeshData, speck: float, cavities: bool) -> MeshData:
    """Without pieces under this volume, and without its cavities unless they are wanted.

    The samples cut specks from the sharp ridges where probes overlap. It is done in place, and
    leaves the normals to be found afresh.
    """
    vertices, faces = mesh.vertices, mesh.faces
    shells = label_components(faces, len(vertices))
    if len(shells.firsts) < 2:
        return mesh
    runs = parallel_for(lambda a, b: measures(vertices, faces[a:b], shells)[0], len(faces), _RUN)
    volumes = np.sum(runs, axis=0)
    hollow = (volumes < 0) & (not cavities)
    gone = hollow | (volumes >= 0) & (volumes < speck)
    if hollow.any() and (~gone).sum() > 1:
        gone |= with_contents(vertices, faces, shells, hollow)
    if not gone.any():
        return mesh
    stays = ~gone[shells.labels]
    kept, written = _keep(stays, shells.labels, vertices, faces)
    return mesh._replace(
        vertices=vertices[:kept], faces=faces[:written], normals=mesh.normals[:kept]
    )
