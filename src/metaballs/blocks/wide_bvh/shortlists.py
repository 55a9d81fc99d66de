"""The few faces that may be nearest anywhere in a box, found once for all the points in it."""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.wide_bvh.descent import (
    ROUNDING,
    SLACK,
    TWIGS,
    WAITING,
    descend,
    sort_twigs,
)
from metaballs.blocks.wide_bvh.layout import (
    ROW,
    TRUST,
    W,
    WideBvh,
    all_lanes,
    from_segment,
    one_lane,
    place_of,
    vector_in,
)
from metaballs.blocks.wide_bvh.nearest import (
    FEW_FACES,
    FEW_TWIGS,
    NO_FACE,
    PAIRS,
    by_faces,
    list_faces,
)
from metaballs.compute.jit import inline
from metaballs.compute.memory import append, load, stack, store
from metaballs.compute.simd import (
    WIDTH,
    Lanes,
    bits,
    floats,
    ints,
    iota,
    lane,
    least,
    lowest_bit,
)
from metaballs.formulas.ops import minimum, sqrt, where
from metaballs.formulas.vectors import Vector, dot

SHORTLIST = PAIRS
_OFFSETS = 2 * FEW_TWIGS * WIDTH


@inline
def _list_segments(
    tree: WideBvh, middle: Vector, half: Vector, limit: float, twigs: Array, faces: Array
) -> int:
    """Those within the limit that may be nearest somewhere in a box.

    A squared distance is convex, so it is above its tangent. That must somewhere be less than the
    squared distance to the point that is nearest to the middle.
    """
    offsets, best, near_x, near_y = (
        stack(_OFFSETS, np.float32),
        floats(np.inf),
        floats(0),
        floats(0),
    )
    sort_twigs(twigs)
    for n in range(len(twigs)):
        x, y = from_segment(all_lanes, tree.table, (twigs[n] - tree.skipped) * ROW, middle)
        store(offsets, 2 * n * WIDTH, x)
        store(offsets, (2 * n + 1) * WIDTH, y)
        nearer = x * x + y * y < best
        best = where(nearer, x * x + y * y, best)
        near_x, near_y = where(nearer, x, near_x), where(nearer, y, near_y)
    which, count = lowest_bit(bits(best == least(best)) | 1 << 15), 0
    room = np.float32(SLACK) * (least(best) + dot(half, half)) + ROUNDING * (
        sqrt(least(best)) + ROUNDING
    )
    for n in range(len(twigs)):
        x, y = load(offsets, 2 * n * WIDTH), load(offsets, (2 * n + 1) * WIDTH)
        tilt = abs(x - lane(near_x, which)) * half[0] + abs(y - lane(near_y, which)) * half[1]
        near = x * x + y * y < minimum(tilt + tilt + room, SLACK * limit * limit)
        count = append(faces, count, iota() + (twigs[n] - tree.skipped) * WIDTH, near)
    return count


@inline
def shortlist(
    tree: WideBvh, flat: bool, middle: Vector, half: Vector, band: float, faces: Array
) -> int:
    """List the faces that may be nearest to any point of a box, in `SHORTLIST` places.

    Return their count, or -1 if they are too many for `nearest_listed` to be the quicker way.
    """
    radius = sqrt(dot(half, half))
    if not radius < (tree.span if flat else tree.span / 4):
        return -1
    nodes, twigs = stack(WAITING, np.int32), stack(TWIGS, np.int32)
    nodes[0], spread = 0, radius + radius + ROUNDING
    count, waiting, limit = descend(tree, middle, band + radius, spread, nodes, 1, twigs)
    if waiting or count > FEW_TWIGS:
        return -1
    if flat:
        return _list_segments(tree, middle, half, limit, twigs[:count], faces)
    count = list_faces(tree, middle, spread, limit, twigs[:count], faces)[0]
    return count if count <= FEW_FACES else -1


@inline
def nearest_listed(tree: WideBvh, flat: bool, points: Vector, band: Lanes, faces: Array) -> Lanes:
    """As `nearest_faces`, from a shortlist."""
    best, nearest = by_faces(tree, flat, points, faces, band * band, ints(NO_FACE))
    return where(best < band * band, nearest - WIDTH * tree.nodes, -1)


@inline
def nearest_segments(
    tree: WideBvh, points: Vector, band: Lanes, faces: Array
) -> tuple[Vector, Lanes, Lanes]:
    """From a shortlist: the offsets from them, those squared, and their trusted heights above them.

    Keeping these as it goes is quicker than gathering them afterward.
    """
    best, away_x, away_y, height = band * band, floats(0), floats(0), floats(0)
    for face in faces:
        at = place_of(face)
        x, y = from_segment(one_lane, tree.table, at, points)
        (u, v, _), trust = (
            vector_in(one_lane, tree.table, at, W),
            one_lane(tree.table, at + TRUST * WIDTH),
        )
        found = x * x + y * y
        nearer, best = found < best, minimum(found, best)
        away_x, away_y = where(nearer, x, away_x), where(nearer, y, away_y)
        height = where(nearer, (x * u + y * v) * trust, height)
    return (away_x, away_y, floats(0)), best, height
