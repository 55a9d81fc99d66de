"""Douglas-Peucker simplification that keeps the topology, and is gentle with thin parts.

A chord replaces a run of points only if no other point lies between the two, so loops neither
cross nor change sides. It must also stray by no more than a share of the thickness there, which
is the distance along its normal to the next line on either side. A BVH of the segments, 16 to
a node, answers both questions in one search.
"""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load, stack
from metaballs.compute.simd import WIDTH, Lanes, bits, lane, lowest_bit
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.data.loops import Loops

_NODE = 5 * WIDTH
_PENDING = 8 * WIDTH


class _Bvh(NamedTuple):
    nodes: Array
    """(N, 5, 16), with the root last. A leaf has the x and y of both ends of its segments, and
    their numbers. Any other has the middles and half sizes of its children, and their numbers."""
    leaves: int


class _Chord(NamedTuple):
    """In its own frame it runs from (0, 0) to (length, 0)."""

    x: float
    y: float
    cos: float
    sin: float
    length: float


def _morton_codes(points: Array) -> Array:
    x, y = points.T - points[0][:, None]
    scale, codes = 0.999 * 2**30 / max(abs(x).max(), abs(y).max()), []
    for axis in (x, y):
        code = (axis * scale + 2**30).astype(np.int64)
        for shift in (16, 8, 4, 2, 1):
            code = (code | code << shift) & (2**64 - 1) // (2**shift + 1)
        codes.append(code)
    return codes[0] | codes[1] << 1


def _nodes_of(rows: Array) -> Array:
    """From (5, n) to (n / 16, 5, 16). The spare lanes are NaN, and so pass no test."""
    rows = np.pad(rows, [(0, 0), (0, -rows.shape[1] % WIDTH)], constant_values=np.nan)
    return rows.reshape(5, -1, WIDTH).swapaxes(0, 1)


def _bvh_of(loops: Loops) -> _Bvh:
    points, nexts = loops.points, loops.followers()
    order = _morton_codes(points).argsort()
    first, last = points.take(order, axis=0).T, points.take(nexts[order], axis=0).T
    levels, done = [_nodes_of(np.vstack([first, last, order]))], 0
    low, high = np.minimum(first, last), np.maximum(first, last)
    while len(levels[-1]) > 1:
        groups = np.arange(0, low.shape[1], WIDTH)
        low, high = np.minimum.reduceat(low, groups, 1), np.maximum.reduceat(high, groups, 1)
        half = (high - low) / 2 + 4 * np.spacing(abs(high))
        levels.append(_nodes_of(np.vstack([(low + high) / 2, half, done + np.arange(len(groups))])))
        done += len(groups)
    return _Bvh(np.ascontiguousarray(np.concatenate(levels)), len(levels[0]))


@inline
def _in_frame(chord: _Chord, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    x, y = x - chord.x, y - chord.y
    return x * chord.cos + y * chord.sin, y * chord.cos - x * chord.sin


@inline
def _encloses(chord: _Chord, run: Array, u: float, v: float) -> bool:
    """Whether a point lies between a run and its chord."""
    odd, last_u, last_v = False, chord.length, 0.0
    for n in range(len(run)):
        next_u, next_v = _in_frame(chord, run[n, 0], run[n, 1])
        if (last_u > u) != (next_u > u):
            odd ^= last_v + (next_v - last_v) * (u - last_u) / (next_u - last_u) > v
        last_u, last_v = next_u, next_v
    return odd


@inline
def _is_clear(
    bvh: _Bvh, chord: _Chord, run: Array, numbers: tuple[int, int, int], error: float, room: float
) -> bool:
    """`numbers` are those of the run's first point, of the next after its last segment's, and of
    its last point. Its middle must have `room` on both sides."""
    first, stop, last = numbers
    pending, count, middle = stack(_PENDING, np.int64), 1, chord.length / 2
    pending[0], cos, sin = len(bvh.nodes) - 1, abs(chord.cos), abs(chord.sin)
    while count:
        count -= 1
        at = pending[count] * _NODE
        u, v = _in_frame(chord, load(bvh.nodes, at), load(bvh.nodes, at + WIDTH))
        x, y = load(bvh.nodes, at + 2 * WIDTH), load(bvh.nodes, at + 3 * WIDTH)
        number = load(bvh.nodes, at + 4 * WIDTH)
        if pending[count] >= bvh.leaves:
            along, aside = abs(u - middle) - (x * cos + y * sin), abs(v) - (x * sin + y * cos)
            met = bits((along <= middle + error) & (aside <= error) | (along <= 0) & (aside < room))
            while met:
                pending[count], count = lane(number, lowest_bit(met)), count + 1
                met &= met - 1
            continue
        foreign, (next_u, next_v) = (number < first) | (number >= stop), _in_frame(chord, x, y)
        height = v + (next_v - v) * (middle - u) / (next_u - u)
        if bits(foreign & ((u - middle) * (next_u - middle) <= 0) & (abs(height) < room)):
            return False
        near = (abs(u - middle) <= middle + error) & (abs(v) <= error)
        met = bits(foreign & near & (number != last))
        while met:
            if _encloses(chord, run, lane(u, lowest_bit(met)), lane(v, lowest_bit(met))):
                return False
            met &= met - 1
    return True


@inline
def _chord_of(points: Array, first: int, last: int) -> _Chord:
    x, y = points[first, 0], points[first, 1]
    wide, tall = points[last, 0] - x, points[last, 1] - y
    length = math.sqrt(wide * wide + tall * tall)
    return _Chord(x, y, wide / length if length else 1.0, tall / length if length else 0.0, length)


@inline
def _farthest(chord: _Chord, run: Array) -> tuple[int, float]:
    """Along a side that is parallel to the chord, it is the first point, which is a corner."""
    best, most, error = 1, 0.0, 0.0
    for n in range(1, len(run)):
        u, v = _in_frame(chord, run[n, 0], run[n, 1])
        squared = max(-u, u - chord.length, 0.0) ** 2 + v * v
        error = max(error, squared)
        if squared > 1.00001 * most:
            best, most = n, squared
    return best, math.sqrt(error)


@kernel
def _simplify(
    start: int, stop: int, loops: Loops, bvh: _Bvh, tolerance: float, share: float, kept: Array
) -> None:
    for loop in range(start, stop):
        first, end = loops.starts[loop], loops.starts[loop + 1]
        kept[first] = True
        while first < end:
            after = first + 1
            while after < end and not kept[after]:
                after += 1
            last = after if after < end else loops.starts[loop]
            chord, run = _chord_of(loops.points, first, last), loops.points[first:after]
            farthest, error = _farthest(chord, run)
            if len(run) == 1 or (
                error <= tolerance
                and first != last
                and _is_clear(bvh, chord, run, (first, after, last), error, error / share)
            ):
                first = after
            else:
                kept[first + farthest] = True


def _from_extremes(loops: Loops) -> Loops:
    """Each starting from its farthest point in an odd direction, which is a corner if any is."""
    points, starts, _ = loops
    lengths, heights = np.diff(starts), points[:, 0] + 0.7368 * points[:, 1]
    lowest = np.flatnonzero(heights == np.minimum.reduceat(heights, starts[:-1]).repeat(lengths))
    shifts = lowest[lowest.searchsorted(starts[:-1])] - starts[:-1]
    places = np.arange(len(points)) + shifts.repeat(lengths)
    places -= (places >= starts[1:].repeat(lengths)) * lengths.repeat(lengths)
    return loops._replace(points=points.take(places, axis=0))


def simplified(loops: Loops, tolerance: float, share: float, page: Array) -> Loops:
    """Within `tolerance` of the loops, and within this share of the thickness at each place.

    The points on the sides of `page` stay.
    """
    if not (count := len(loops.parents)):
        return loops
    loops = _from_extremes(loops)
    bvh, kept = _bvh_of(loops), loops.sides(page) != 0
    parallel_for(
        lambda start, stop: _simplify(start, stop, loops, bvh, tolerance, share, kept),
        count,
        grain_size(count, 4096 * count // len(kept)),
    )
    starts = np.append(0, kept.cumsum())[loops.starts]
    return loops._replace(points=loops.points.compress(kept, axis=0), starts=starts)
