"""The nearest face to each of 16 points.

Each twig that is left is tested against all the points, and each pair that passes against all its
faces. The steps are short loops over lists, so that few branches wait for a long calculation.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.wide_bvh.descent import (
    ROUNDING,
    SLACK,
    TWIGS,
    WAITING,
    descend,
    next_sphere,
    sort_twigs,
)
from metaballs.blocks.wide_bvh.layout import (
    ROW,
    WideBvh,
    all_lanes,
    from_face,
    from_segment,
    from_twig,
    from_upright,
    in_frame,
    one_lane,
    place_of,
    point_in,
)
from metaballs.compute.jit import inline
from metaballs.compute.memory import append, load, stack, store, unsigned, vector_at
from metaballs.compute.simd import (
    WIDTH,
    Lanes,
    bits,
    floats,
    greatest,
    ints,
    iota,
    least,
    lowest_bit,
)
from metaballs.formulas.ops import minimum, sqrt, where
from metaballs.formulas.vectors import Vector

PAIRS = (TWIGS + 1) * WIDTH
FEW_TWIGS, FEW_FACES = 14, 40
"""Points that may need no more than these try each face together."""
NO_FACE = 0x7FFFFFFF
_NOTES = 3 * WIDTH * WIDTH


@inline
def _key(squared: float, face: int) -> int:
    return np.int64(np.float32(squared).view(np.int32)) << 32 | face  # type: ignore[return-value]


@inline
def _test_pairs(
    tree: WideBvh, points: Array, pairs: Array, count: int, squares: Array, keys: Array
) -> None:
    """A pair is a twig's row and then a point's lane. A key is a squared distance and then a face,
    so that a tie goes the same way whatever the other points are."""
    notes = stack(_NOTES, np.float32)
    for first in range(0, count, WIDTH):
        some = pairs[first : min(first + WIDTH, count)]
        for n in range(len(some)):
            local = in_frame(
                all_lanes, tree.table, (some[n] >> 4) * ROW, point_in(points, some[n] & 15)
            )
            for axis in range(3):
                store(notes, (3 * n + axis) * WIDTH, local[axis])
        for n in range(len(some)):
            local = vector_at(notes, 3 * n * WIDTH, WIDTH)
            store(
                notes,
                3 * n * WIDTH,
                from_upright(all_lanes, tree.table, (some[n] >> 4) * ROW, local),
            )
        for n in range(len(some)):
            found, point = load(notes, 3 * n * WIDTH), unsigned(some[n] & 15)
            best = least(found)
            face = some[n] & -WIDTH | lowest_bit(bits(found == best) | 1 << 15)
            keys[point] = min(keys[point], _key(best, face))
            squares[point] = min(squares[point], best)


@inline
def _by_pairs(
    tree: WideBvh, points: Array, wanted: Lanes, twigs: Array, squares: Array, keys: Array
) -> None:
    """Each point tries the twig whose box is nearest, and then those that may yet be nearer."""
    gaps, pairs = stack(PAIRS, np.float32), stack(PAIRS, np.int32)
    lanes = load(points, 0), load(points, WIDTH), load(points, 2 * WIDTH)
    nearest, likeliest = where(wanted, load(squares, 0), -1), ints(-1)
    for n in range(len(twigs)):
        gap = from_twig(tree, twigs[n], lanes)
        store(gaps, n * WIDTH, gap)
        likeliest = where(gap < nearest, ints(twigs[n] - tree.skipped), likeliest)
        nearest = minimum(gap, nearest)
    count = append(pairs, 0, likeliest << 4 | iota(), likeliest >= 0)
    _test_pairs(tree, points, pairs, count, squares, keys)
    limit, count = where(wanted, load(squares, 0) * SLACK, -1), 0
    for n in range(len(twigs)):
        row = twigs[n] - tree.skipped
        near = (load(gaps, n * WIDTH) <= limit) & (likeliest != row)
        count = append(pairs, count, iota() + row * WIDTH, near)
    _test_pairs(tree, points, pairs, count, squares, keys)


@inline
def list_faces(
    tree: WideBvh, middle: Vector, spread: float, limit: float, twigs: Array, faces: Array
) -> tuple[int, float]:
    """Those within the limit, and within `spread` of being nearest. Return the count and limit."""
    gaps, nearest, count = stack(PAIRS, np.float32), floats(np.inf), 0
    sort_twigs(twigs)
    for n in range(len(twigs)):
        gap = from_face(all_lanes, tree.table, (twigs[n] - tree.skipped) * ROW, middle)
        store(gaps, n * WIDTH, gap)
        nearest = minimum(gap, nearest)
    limit = min(limit, sqrt(least(nearest)) + spread)
    for n in range(len(twigs)):
        near = load(gaps, n * WIDTH) < SLACK * limit * limit
        count = append(faces, count, iota() + (twigs[n] - tree.skipped) * WIDTH, near)
    return count, limit


@inline
def by_faces(
    tree: WideBvh, flat: bool, points: Vector, faces: Array, best: Lanes, nearest: Lanes
) -> tuple[Lanes, Lanes]:
    """With a point in each lane, which is quicker where they share a few faces."""
    if flat:
        for face in faces:
            x, y = from_segment(one_lane, tree.table, place_of(face), points)
            found = x * x + y * y
            best, nearest = minimum(found, best), where(found < best, ints(face), nearest)
        return best, nearest
    for face in faces:
        found = from_face(one_lane, tree.table, place_of(face), points)
        best, nearest = minimum(found, best), where(found < best, ints(face), nearest)
    return best, nearest


@inline
def nearest_faces(tree: WideBvh, flat: bool, points: Array, left: Lanes, band: Lanes) -> Lanes:
    """For the chosen points, the nearest face within the band, or -1.

    A face is given as 16 times its twig's number, and then its lane. `flat` faces are segments.
    """
    nodes, twigs = stack(WAITING, np.int32), stack(TWIGS, np.int32)
    squares, keys, faces = stack(WIDTH, np.float32), stack(WIDTH, np.int64), stack(PAIRS, np.int32)
    lanes, nearest = (load(points, 0), load(points, WIDTH), load(points, 2 * WIDTH)), ints(NO_FACE)
    store(squares, 0, band * band)
    while bits(left):
        sphere = next_sphere(tree, lanes, left)
        left &= ~sphere.holds
        limit = greatest(where(sphere.holds, band, 0)) + sphere.radius
        nodes[0], waiting = 0, 1
        while waiting:
            spread = sphere.radius + sphere.radius + ROUNDING
            count, waiting, limit = descend(
                tree, sphere.middle, limit, spread, nodes, waiting, twigs
            )
            listed = PAIRS
            if flat or count <= FEW_TWIGS:
                listed, limit = list_faces(tree, sphere.middle, spread, limit, twigs[:count], faces)
            if flat or listed <= FEW_FACES:
                best = where(sphere.holds, load(squares, 0), -1)
                best, nearest = by_faces(tree, flat, lanes, faces[:listed], best, nearest)
                store(squares, 0, where(sphere.holds, best, load(squares, 0)))
                continue
            store(faces, 0, nearest)
            for n in range(WIDTH):
                keys[n] = _key(squares[n], faces[n])
            _by_pairs(tree, points, sphere.holds, twigs[:count], squares, keys)
            for n in range(WIDTH):
                faces[n] = keys[n]
            nearest = load(faces, 0)
    return where(load(squares, 0) < band * band, nearest - WIDTH * tree.nodes, -1)
