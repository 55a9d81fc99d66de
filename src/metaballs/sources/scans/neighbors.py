"""Exact k nearest neighbours, through a linear BVH that packets of 16 queries traverse together."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import gather_vector, load, stack, store
from metaballs.compute.morton import morton_sorted
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, ints, iota, least
from metaballs.compute.threads import grain_size, parallel_for, thread_count
from metaballs.formulas.ops import maximum, minimum, where
from metaballs.formulas.vectors import Vector, dot, minus

START, STOP, CHILD = range(3)
_MOST = 16
"""Neighbours that one search can keep."""
_ROOM = (1 + _MOST) * WIDTH


class Tree(NamedTuple):
    points: Array
    """(N, 3) float32, in Morton order."""
    nodes: Array
    """(M, 3) int32: a run of the points, and the first of two children, or 0 for a leaf."""
    boxes: Array
    """(M, 6) float32."""


class Neighbors(NamedTuple):
    """A row for each query, with the nearest first."""

    rows: Array
    """(Q, k) int32."""
    squares: Array
    """(Q, k) float32: the squared distances."""


@kernel
def _build(keys: Array, points: Array, nodes: Array, boxes: Array) -> int:
    """Split each run where the highest bit of its keys changes. Return the count of nodes."""
    nodes[0, START], nodes[0, STOP] = 0, len(keys)
    node, count = 0, 1
    while node < count:
        start, stop = nodes[node, START], nodes[node, STOP]
        nodes[node, CHILD] = count if stop - start > WIDTH else 0
        if stop - start > WIDTH:
            first, last = keys[start], keys[stop - 1]
            low, high = start, stop - 1 if first < last else start + WIDTH
            while first < last and high - low > 1:
                middle = (low + high) // 2
                if keys[middle] ^ first < keys[middle] ^ last:
                    low = middle
                else:
                    high = middle
            split = high if first < last else (start + stop) // 2
            nodes[count, START], nodes[count, STOP] = start, split
            nodes[count + 1, START], nodes[count + 1, STOP] = split, stop
            count += 2
        node += 1
    for node in range(count - 1, -1, -1):
        child = nodes[node, CHILD]
        for axis in range(3):
            if child:
                near = minimum(boxes[child, axis], boxes[child + 1, axis])
                far = maximum(boxes[child, 3 + axis], boxes[child + 1, 3 + axis])
            else:
                near = far = points[nodes[node, START], axis]
                for point in range(nodes[node, START], nodes[node, STOP]):
                    near, far = (
                        minimum(near, points[point, axis]),
                        maximum(far, points[point, axis]),
                    )
            boxes[node, axis], boxes[node, 3 + axis] = near, far
    return count


def tree_of(points: Array, keys: Array) -> Tree:
    """Of float32 points that are in the order of these keys from `morton_sorted`."""
    nodes, boxes = (
        np.empty((2 * len(points), 3), np.int32),
        np.empty((2 * len(points), 6), np.float32),
    )
    count = _build(keys, points, nodes, boxes)
    return Tree(points, nodes[:count], boxes[:count])


@inline
def vectors_at(vectors: Array, rows: Lanes) -> Vector:
    return gather_vector(vectors, 3 * rows)


@inline
def _to_box(query: Vector, boxes: Array, node: int) -> Lanes:
    """The squared distance."""
    x = maximum(maximum(boxes[node, 0] - query[0], query[0] - boxes[node, 3]), 0)
    y = maximum(maximum(boxes[node, 1] - query[1], query[1] - boxes[node, 4]), 0)
    z = maximum(maximum(boxes[node, 2] - query[2], query[2] - boxes[node, 5]), 0)
    return dot((x, y, z), (x, y, z))


@inline
def _insert(squares: Array, rows: Array, count: int, square: Lanes, row: Lanes) -> None:
    """An insertion sort in each lane, which drops the farthest. A sentinel heads the list."""
    at = count * WIDTH
    held, held_row = load(squares, at), load(rows, at)
    while bits(square < held):
        before, before_row = load(squares, at - WIDTH), load(rows, at - WIDTH)
        store(squares, at, minimum(held, maximum(before, square)))
        store(rows, at, where(square < before, before_row, where(square < held, row, held_row)))
        held, held_row, at = before, before_row, at - WIDTH


@kernel
def _search(
    start: int, stop: int, tree: Tree, queries: Array, packets: Array, skip: int, out: Neighbors
) -> None:
    points, nodes, boxes = tree
    squares, rows = stack(_ROOM, np.float32), stack(_ROOM, np.int32)
    waiting = stack(128, np.int32)
    count = out.rows.shape[1] + skip
    last = count * WIDTH
    store(squares, 0, floats(-1))
    for packet in range(start, stop):
        first, after = packets[packet], packets[packet + 1]
        query = vectors_at(queries, minimum(iota() + first, after - 1))
        for at in range(WIDTH, last + 1, WIDTH):
            store(squares, at, floats(np.inf))
        waiting[0], depth = 0, 1
        while depth:
            depth -= 1
            node = waiting[depth]
            if not bits(_to_box(query, boxes, node) < load(squares, last)):
                continue
            child = nodes[node, CHILD]
            if child:
                left, right = _to_box(query, boxes, child), _to_box(query, boxes, child + 1)
                swap = least(right) < least(left)
                waiting[depth], waiting[depth + 1] = child + 1 - swap, child + swap
                depth += 2
                continue
            for row in range(nodes[node, START], nodes[node, STOP]):
                offset = minus(query, (points[row, 0], points[row, 1], points[row, 2]))
                _insert(squares, rows, count, dot(offset, offset), ints(row))
        for lane in range(after - first):
            for rank in range(count - skip):
                out.rows[first + lane, rank] = rows[(1 + rank + skip) * WIDTH + lane]
                out.squares[first + lane, rank] = squares[(1 + rank + skip) * WIDTH + lane]


def _found(tree: Tree, queries: Tree, count: int, skip: int) -> Neighbors:
    """The leaves of the queries' own tree are the packets."""
    starts = np.sort(queries.nodes[queries.nodes[:, CHILD] == 0, START])
    packets, shape = np.append(starts, len(queries.points)), (len(queries.points), count)
    out = Neighbors(np.empty(shape, np.int32), np.empty(shape, np.float32))
    parallel_for(
        lambda start, stop: _search(start, stop, tree, queries.points, packets, skip, out),
        len(starts),
        grain_size(len(starts), 128),
    )
    return out


def neighbors_in(tree: Tree, count: int) -> Neighbors:
    """Of each of the tree's own points, which is not its own neighbour."""
    return _found(tree, tree, count, 1)


def nearest_to(tree: Tree, points: Array, count: int) -> Neighbors:
    """Of any float32 points."""
    order, keys = morton_sorted(points)
    found = _found(tree, tree_of(points.take(order, axis=0), keys), count, 0)
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return Neighbors(found.rows.take(places, axis=0), found.squares.take(places, axis=0))


def many_nearest(among: Array, queries: Array, count: int) -> tuple[Array, Array]:
    """The distances and the rows, for more neighbours than a `Tree` can keep."""
    from scipy.spatial import KDTree

    ranks = [*range(1, 1 + min(count, len(among)))]
    return KDTree(among).query(queries, ranks, workers=thread_count())
