"""Which points are near a sharp edge, or near both sides of a wall."""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.wide_bvh.descent import (
    TWIGS,
    WAITING,
    descend,
    next_sphere,
)
from metaballs.blocks.wide_bvh.layout import (
    ROW,
    W,
    WideBvh,
    all_lanes,
    from_face,
    from_twig,
    point_in,
    vector_in,
)
from metaballs.compute.jit import inline
from metaballs.compute.memory import load, stack, store
from metaballs.compute.simd import (
    WIDTH,
    Lanes,
    bits,
    floats,
    greatest,
    lane,
    lowest_bit,
)
from metaballs.formulas.ops import where
from metaballs.formulas.vectors import Vector, dot

_ALIKE = 0.8
"""The least cosine between the faces of one smooth sheet."""
_FIRSTS = 3 * WIDTH


@inline
def _bends(
    tree: WideBvh, row: int, point: Vector, squared: float, first: Array, walls: bool
) -> bool:
    """Whether a twig has a face within reach that is at an angle to the first that was found."""
    near = from_face(all_lanes, tree.table, row * ROW, point) < squared
    if bits(near) and not dot(point_in(first, 0), point_in(first, 0)):
        for axis in range(3):
            first[axis * WIDTH] = tree.table[
                row * ROW + (W + axis) * WIDTH + lowest_bit(bits(near))
            ]
    cosines = dot(vector_in(all_lanes, tree.table, row * ROW, W), point_in(first, 0))
    return bits(near & ((cosines if walls else abs(cosines)) < _ALIKE)) != 0


@inline
def rough_points(tree: WideBvh, points: Array, left: Lanes, radii: Lanes, walls: bool) -> int:
    """A mask of the chosen points that have faces at an angle within their radii.

    With `walls`, so are those that face opposite ways.
    """
    nodes, twigs = stack(WAITING, np.int32), stack(TWIGS, np.int32)
    firsts, rough = stack(_FIRSTS, np.float32), 0
    lanes = load(points, 0), load(points, WIDTH), load(points, 2 * WIDTH)
    for at in range(0, 3 * WIDTH, WIDTH):
        store(firsts, at, floats(0))
    while bits(left):
        middle, radius, holds = next_sphere(tree, lanes, left)
        left &= ~holds
        limit, nodes[0], waiting = greatest(where(holds, radii, 0)) + radius, 0, 1
        while waiting and bits(holds) & ~rough:
            count, waiting, _ = descend(tree, middle, limit, limit, nodes, waiting, twigs)
            for slot in twigs[:count]:
                near = bits(holds & (from_twig(tree, slot, lanes) < radii * radii)) & ~rough
                while near:
                    n, near = lowest_bit(near), near & near - 1
                    point, squared = point_in(points, n), lane(radii * radii, n)
                    rough |= (
                        _bends(tree, slot - tree.skipped, point, squared, firsts[n:], walls) << n
                    )
    return rough
