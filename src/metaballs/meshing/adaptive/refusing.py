"""The leaves whose triangles miss the tolerance, and how far each new vertex is off the surface."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import unsigned, vector_of
from metaballs.compute.simd import floats, lane
from metaballs.formulas.vectors import Vector, thrice
from metaballs.meshing.adaptive.bricks import Brick, Solid, height_at, is_capped
from metaballs.meshing.adaptive.edges import Vertices
from metaballs.meshing.adaptive.octree import Octree
from metaballs.meshing.adaptive.polygons import Filling
from metaballs.meshing.adaptive.straying import (
    CREASED,
    ROUNDED,
    SHARP,
    Corner,
    corners_stray,
    may_stray,
    tolerance_of,
)

_SURELY = 0.55
"""In tolerances. The surface crosses a leaf, so in one this small nothing is too far from it."""


@inline
def _corner(vertices: Vertices, run: Filling, vertex: int) -> Corner:
    if vertex >= 0:
        point, normal = vector_of(vertices.points, vertex), vector_of(vertices.normals, vertex)
        lift, nearby = vertices.lifts[unsigned(vertex)], unsigned(vertex)
    else:
        point, normal = vector_of(run.points, ~vertex), vector_of(run.normals, ~vertex)
        lift, nearby = run.lifts[~vertex], unsigned(run.keys[~vertex] >> 3)
    return Corner(point, normal, lift, vertices.tolerances[nearby])


@inline
def _brick_at(solid: Solid, tree: Octree, leaf: int, point: Vector, tolerance: float) -> Brick:
    start, stop = tree.spans[leaf >> 3, 0], tree.spans[leaf >> 3, 1]
    members = tree.members if solid.balls.infinite_support else tree.members[start:stop]
    return Brick(
        members, point, tolerance, is_capped(solid, point, 2 * tree.cells[leaf >> 3] + tolerance)
    )


@kernel
def _list_astray(solid: Solid, tree: Octree, vertices: Vertices, run: Filling, out: Array) -> int:
    for n in range(len(run.keys)):
        tolerance = np.float64(vertices.tolerances[run.keys[n] >> 3])
        brick = _brick_at(solid, tree, run.owners[n], vector_of(run.points, n), tolerance)
        run.lifts[n] = lane(height_at(solid, brick, thrice(floats(0))), 0) * tolerance
    plain = tree.coarsest < np.inf and not len(solid.balls.shapes)
    count, last, depth = 0, -1, ROUNDED if plain else CREASED
    for face in range(len(run.faces)):
        leaf, (i, j, k) = run.leaves[face], vector_of(run.faces, face)
        a, b, c = _corner(vertices, run, i), _corner(vertices, run, j), _corner(vertices, run, k)
        tolerance = np.float64(tolerance_of(a, b, c))
        if leaf == last or tree.cells[leaf >> 3] < _SURELY * tolerance:
            continue
        # A fan's apex may be off a sharp tip, where its lift is far less than its distance.
        doubtful = not plain and i < 0 and SHARP * abs(a.lift) > tolerance
        if not (doubtful or may_stray(a, b, c, depth)):
            continue
        if corners_stray(solid, _brick_at(solid, tree, leaf, a.point, tolerance), a, b, c, depth):
            out[count], count, last = leaf, count + 1, leaf
    return count


def refused_leaves(solid: Solid, tree: Octree, vertices: Vertices, run: Filling) -> Array:
    """Those that are astray or tangled. It fills in the run's lifts."""
    out = np.empty(len(run.faces), np.int64)
    astray = out[: _list_astray(solid, tree, vertices, run, out)]
    return np.union1d(astray, run.tangled) if len(run.tangled) else astray.copy()
