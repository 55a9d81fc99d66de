"""A linear BVH over a mesh's triangles, which it holds in Morton order.

The nodes are laid out as in `bvh`, for the GPU, and then gathered 16 at a time for the CPU.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load, prefetch, stack, store, unsigned
from metaballs.compute.morton import morton_keys
from metaballs.compute.simd import WIDTH, bits, floats, greatest, iota, lowest_bit
from metaballs.compute.threads import parallel_for
from metaballs.formulas.ops import where
from metaballs.rays.bvh import AXIS, DEPTH, LEAF, LINK
from metaballs.rays.triangle_scene import GRAIN, TriangleScene

STOP = 2
"""A third column of the links: a leaf has the triangles from its link up to this."""
_LEAF_SIZE = 6
_BEYOND = 8
"""An empty lane has a box that is inside out by so much."""
_AHEAD = 32


class TriangleBvh(NamedTuple):
    corners: Array
    """(F, 9) float32."""
    faces: Array
    """The number that each of those has in the scene."""
    boxes: Array
    links: Array
    wide_boxes: Array
    """(W, 6, 16): the same tree with up to 16 children to a node, one in each lane."""
    wide_links: Array
    """(W, 2, 16): a leaf's first triangle and its stop, or else a wide node's number and 0."""


@kernel
def _lay_out(start: int, stop: int, scene: TriangleScene, bvh: TriangleBvh) -> None:
    for at in range(start, stop):
        prefetch(scene.faces, 3 * unsigned(bvh.faces[min(at + _AHEAD, stop - 1)]))
        for n in range(3):
            vertex = unsigned(scene.faces[unsigned(bvh.faces[at]), n])
            for axis in range(3):
                bvh.corners[at, 3 * n + axis] = scene.points[vertex, axis]


@inline
def _split(keys: Array, start: int, stop: int) -> tuple[int, int]:
    """Where the highest bit that differs among some sorted keys changes, and its axis."""
    differing, bit = (keys[start] ^ keys[stop - 1]) >> 32, 0
    if not differing:
        return (start + stop) // 2, 0
    while differing >> bit > 1:
        bit += 1
    while stop - start > 1:
        middle = (start + stop) // 2
        start, stop = (start, middle) if keys[middle] >> 32 + bit & 1 else (middle, stop)
    return stop, bit % 3


@kernel
def _split_nodes(keys: Array, links: Array) -> int:
    """Return how many there are."""
    starts, stops, parents = stack(DEPTH, np.int64), stack(DEPTH, np.int64), stack(DEPTH, np.int64)
    starts[0], stops[0], parents[0], waiting, node = 0, len(keys), 0, 1, 0
    while waiting:
        waiting -= 1
        start, stop = starts[waiting], stops[waiting]
        links[parents[waiting], LINK] = node
        while stop - start > _LEAF_SIZE:
            middle, links[node, AXIS] = _split(keys, start, stop)
            starts[waiting], stops[waiting], parents[waiting] = middle, stop, node
            stop, waiting, node = middle, waiting + 1, node + 1
        links[node, AXIS], links[node, LINK], links[node, STOP] = LEAF, start, stop
        node += 1
    return node


@kernel
def _refit(corners: Array, links: Array, boxes: Array) -> None:
    for node in range(len(links) - 1, -1, -1):
        link = unsigned(links[node, LINK])
        for axis in range(3):
            if links[node, AXIS] == LEAF:
                low = high = corners[link, axis]
                for face in range(link, links[node, STOP]):
                    a, b, c = corners[face, axis], corners[face, 3 + axis], corners[face, 6 + axis]
                    low, high = min(low, a, b, c), max(high, a, b, c)
                boxes[node, axis], boxes[node, 3 + axis] = low - 4e-6, high + 4e-6
            else:
                boxes[node, axis] = min(boxes[node + 1, axis], boxes[link, axis])
                boxes[node, 3 + axis] = max(boxes[node + 1, 3 + axis], boxes[link, 3 + axis])


@inline
def _fan_out(links: Array, firsts: Array, sizes: Array) -> int:
    """Split the largest of some subtrees, from one up to 16. Return how many there are.

    One that can be a wide node by itself is left whole, so that the lowest nodes are well filled.
    """
    whole = 2 * WIDTH - 1 if sizes[0] > 2 * WIDTH - 1 else 1
    for count in range(1, WIDTH):
        own = where(iota() < count, load(sizes, 0), 0)
        if greatest(own) <= whole:
            return count
        n = lowest_bit(bits(own == greatest(own)))
        firsts[count] = links[unsigned(firsts[n]), LINK]
        sizes[count] = firsts[n] + sizes[n] - firsts[count]
        firsts[n], sizes[n] = firsts[n] + 1, sizes[n] - sizes[count] - 1
    return WIDTH


@kernel
def _widen(bvh: TriangleBvh, subtrees: Array) -> None:
    """Each wide node stands for a subtree: a root and a count."""
    firsts, sizes = stack(WIDTH, np.int32), stack(WIDTH, np.int32)
    subtrees[0, 0], subtrees[0, 1], wide, made = 0, len(bvh.links), 0, 1
    while wide < made:
        firsts[0], sizes[0] = subtrees[wide, 0], subtrees[wide, 1]
        boxes, links = bvh.wide_boxes[wide], bvh.wide_links[wide]
        for side in range(6):
            store(boxes, side * WIDTH, floats(_BEYOND if side < 3 else -_BEYOND))
        for n in range(_fan_out(bvh.links, firsts, sizes)):
            node = unsigned(firsts[n])
            for side in range(6):
                boxes[side, n] = bvh.boxes[node, side]
            links[0, n], links[1, n] = bvh.links[node, LINK], bvh.links[node, STOP]
            if sizes[n] > 1:
                subtrees[made, 0], subtrees[made, 1] = node, sizes[n]
                links[0, n], links[1, n], made = made, 0, made + 1
        wide += 1


def build_triangle_bvh(scene: TriangleScene) -> TriangleBvh:
    keys, count = morton_keys(scene.vertices, scene.faces[:, 0]), len(scene.faces)
    links = np.empty((2 * count, 3), np.int32)
    links = links[: _split_nodes(keys, links)]
    bvh = TriangleBvh(
        np.empty((count, 9), np.float32),
        keys.astype(np.int32),
        np.empty((len(links), 6), np.float32),
        links,
        np.empty((most := len(links) // 2 + 1, 6, WIDTH), np.float32),
        np.empty((most, 2, WIDTH), np.int32),
    )
    parallel_for(lambda start, stop: _lay_out(start, stop, scene, bvh), count, GRAIN)
    _refit(bvh.corners, links, bvh.boxes)
    _widen(bvh, np.empty((most, 2), np.int32))
    return bvh
