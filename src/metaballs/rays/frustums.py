"""Rays of one octant against the boxes of a 16-wide BVH.

A packet's frustum meets all of a node's children at once. The rays themselves then try each child
that it met, so a packet that spreads apart visits no more nodes than its rays do. A child's number
is 16 times its parent's, plus its lane.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline
from metaballs.compute.memory import load, prefetch, unsigned, wide
from metaballs.compute.simd import (
    WIDTH,
    Lanes,
    bits,
    count_bits,
    greatest,
    ints,
    iota,
    lane,
    least,
    lowest_bit,
)
from metaballs.formulas.ops import Real, maximum, minimum, where
from metaballs.formulas.vectors import Vector
from metaballs.rays.triangle_bvh import TriangleBvh

type Slabs = tuple[Vector, Vector]
"""On each axis, what a side's place is multiplied by, and then added to, to give a distance."""

_FINENESS = 1 << 24
"""Children are ordered by distances in so many steps to a half size."""


@inline
def _rows_for(octant: int) -> tuple[int, int, int]:
    """Where a wide node has the three sides by which an octant's rays enter its boxes."""
    x, y, z = octant & 1, octant >> 1 & 1, octant >> 2 & 1
    return 3 * x * WIDTH, (1 + 3 * y) * WIDTH, (2 + 3 * z) * WIDTH


@inline
def _reach(sides: Vector, slabs: Slabs) -> Vector:
    (x, y, z), shift = slabs
    return x * sides[0] + shift[0], y * sides[1] + shift[1], z * sides[2] + shift[2]


@inline
def _entry(near: Vector, far: Vector, stop: Real) -> tuple[Lanes, Lanes]:
    """Where rays enter boxes, and whether they do, from how far they go to each side."""
    enter = maximum(maximum(near[0], near[1]), maximum(near[2], 0))
    return enter, enter <= minimum(minimum(far[0], far[1]), minimum(far[2], stop))


@inline
def _extremes(origin: Lanes, inverse: Lanes, chosen: Lanes, backward: int) -> tuple[Real, ...]:
    """On one axis, the slab that is reached no later than by any ray, and then no sooner."""
    sign = np.float32(1 - 2 * backward)
    places, rates = origin * sign, abs(inverse)
    quick, slow = least(where(chosen, rates, 1e38)), greatest(where(chosen, rates, 0))
    ahead, behind = greatest(where(chosen, places, -1e38)), least(where(chosen, places, 1e38))
    return quick * sign, -ahead * quick, slow * sign, -behind * slow


@inline
def frustum_of(origin: Vector, inverse: Vector, chosen: Lanes, octant: int) -> tuple[Slabs, Slabs]:
    x = _extremes(origin[0], inverse[0], chosen, octant & 1)
    y = _extremes(origin[1], inverse[1], chosen, octant >> 1 & 1)
    z = _extremes(origin[2], inverse[2], chosen, octant >> 2)
    return ((x[0], y[0], z[0]), (x[1], y[1], z[1])), ((x[2], y[2], z[2]), (x[3], y[3], z[3]))


@inline
def _all_sides(boxes: Array, node: int, octant: int) -> Vector:
    at, (x, y, z) = 6 * WIDTH * node, _rows_for(octant)
    return load(boxes, at + x), load(boxes, at + y), load(boxes, at + z)


@inline
def _own_sides(boxes: Array, child: int, octant: int) -> Vector:
    at, (x, y, z) = 6 * WIDTH * (child >> 4) + (child & 15), _rows_for(octant)
    return (
        boxes.flat[np.uint64(at + x)],
        boxes.flat[np.uint64(at + y)],
        boxes.flat[np.uint64(at + z)],
    )


@inline
def links_of(bvh: TriangleBvh, child: int) -> tuple[int, int]:
    links = bvh.wide_links[unsigned(child >> 4)]
    return wide(links[0, child & 15]), wide(links[1, child & 15])


@inline
def _fetch(bvh: TriangleBvh, child: int) -> None:
    """Start to fetch what is below it, since a large mesh is not in the cache."""
    link, last = links_of(bvh, child)
    if last:
        for line in range(3):
            prefetch(bvh.corners, 9 * link + WIDTH * line)
    else:
        for side in range(6):
            prefetch(bvh.wide_boxes, (6 * link + side) * WIDTH)
        prefetch(bvh.wide_links, 2 * link * WIDTH)
        prefetch(bvh.wide_links, (2 * link + 1) * WIDTH)


@inline
def is_entered(bvh: TriangleBvh, child: int, octant: int, rays: Slabs, stop: Lanes) -> bool:
    """Whether any of the rays comes into a child's box."""
    near = _reach(_own_sides(bvh.wide_boxes, child, octant), rays)
    far = _reach(_own_sides(bvh.wide_boxes, child, ~octant), rays)
    return bits(_entry(near, far, stop)[1]) != 0


@inline
def push_children(
    bvh: TriangleBvh,
    node: int,
    octant: int,
    frustum: tuple[Slabs, Slabs],
    stop: Lanes,
    children: Array,
    waiting: int,
) -> int:
    """Those that the frustum meets, with the nearest on top. Return how many are now waiting."""
    near = _reach(_all_sides(bvh.wide_boxes, node, octant), frustum[0])
    far = _reach(_all_sides(bvh.wide_boxes, node, ~octant), frustum[1])
    enter, entered = _entry(near, far, greatest(stop))
    keys = where(entered, ints(enter * _FINENESS) << 4 | iota(), -1)
    left = bits(entered)
    top = waiting + count_bits(left)
    while left:
        n = lowest_bit(left)
        left &= left - 1
        children[unsigned(waiting + count_bits(bits(keys > lane(keys, n))))] = node * WIDTH + n
        _fetch(bvh, node * WIDTH + n)
    return top
