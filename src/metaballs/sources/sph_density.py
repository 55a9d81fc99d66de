"""SPH density: the sum of the kernel at each particle of a fluid, its own term included.

Particles of one radius are sorted into rows along x, each one reach square. Any 16 in a row then
have all their later neighbours in five unbroken runs, and each pair's term goes to both. Lengths in
the kernels are in reaches, and their z is the longest side, so that a layer of rows is small.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.blocks.grid import padded
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import (
    append,
    load,
    load_to_replace,
    prefetch,
    stack,
    store,
    unsigned,
    vector_at,
)
from metaballs.compute.simd import HALF, WIDTH, Lanes, floats, greatest, iota, least, total
from metaballs.compute.threads import grain_size, parallel_for, thread_count
from metaballs.field.falloffs import Spline
from metaballs.field.field import Field
from metaballs.formulas.curves import Curve
from metaballs.formulas.distances import from_box
from metaballs.formulas.ops import where
from metaballs.formulas.vectors import Vector, choose, dot, minus

# A key holds, from the top, a particle's cell in z and y, its place in x, and its number.
_CELL_BITS, _FINE_BITS, _NUMBER_BITS = 11, 2, 28
_X = 1 << _NUMBER_BITS + _FINE_BITS
_Y = _X << _CELL_BITS
_Z = _Y << _CELL_BITS
_NUMBER = (1 << _NUMBER_BITS) - 1
_SHIFTS = 0, _Y, _Z - _Y, _Z, _Z + _Y
"""From a row to itself, and to the later ones beside it."""
_WIDEST = (1 << _CELL_BITS) - 4
"""In reaches. It leaves an empty cell at each end, and is about what float32 holds well enough."""
_LAST_KEY = np.iinfo(np.int64).max
_SPARE = 2 * WIDTH
"""How many of that end the keys, so that kernels may read ahead."""
_LEAD = 8 * WIDTH
_BATCH = 192
_NOTES = _BATCH * WIDTH
_LONG = 1 << 15
_GRAIN, _RUNS = 2048, 64
"""Runs go by the count alone, so that sums round alike on any number of threads."""


class _Placing(NamedTuple):
    centers: Array
    axes: tuple[int, int, int]
    """The columns that are x, y and z."""
    low: Array
    scale: float


@inline
def _place(placing: _Placing, row: int) -> Vector:
    centers, (i, j, k), low, scale = placing
    x, y = centers[row, unsigned(i)] - low[0], centers[row, unsigned(j)] - low[1]
    z = (centers[row, unsigned(k)] - low[2]) * scale if len(low) > 2 else 1.0
    return x * scale, y * scale, z


@kernel
def _fill_keys(start: int, stop: int, placing: _Placing, keys: Array) -> None:
    for row in range(start, stop):
        x, y, z = _place(placing, unsigned(row))
        keys[row] = int(z) * _Z + int(y) * _Y + (int(x * _X) & ~_NUMBER) + row


@kernel
def _fill_places(start: int, stop: int, placing: _Placing, keys: Array, places: Array) -> None:
    for at in range(start, stop):
        prefetch(placing.centers, (keys[at + _SPARE] & _NUMBER) * len(placing.low))
        places[0, at], places[1, at], places[2, at] = _place(placing, unsigned(keys[at] & _NUMBER))


@inline
def _list_near(
    keys: Array, places: Array, own: Vector, ends: tuple[int, int], cursors: Array, near: Array
) -> int:
    """The later particles in reach of the box round `own`, whose keys run between these `ends`."""
    low = least(own[0]), least(own[1]), least(own[2])
    high = greatest(own[0]), greatest(own[1]), greatest(own[2])
    first, last = (ends[0] & ~_NUMBER) - _X, (ends[1] | _NUMBER) + _X
    found, other = 0, 0
    for row in range(len(_SHIFTS)):
        shift = _SHIFTS[row]
        while keys[unsigned(cursors[row] + HALF)] < first + shift:
            cursors[row] += HALF
        other = max(other, cursors[row])  # The last row's lanes may have run on into this one.
        while keys[unsigned(other)] <= last + shift:
            gap = from_box(vector_at(places, other, places.shape[1]), low, high)
            found = append(near, found, iota() + other, gap < 1.0001)
            other += WIDTH
    for ahead in range(other + _LEAD, other + _LEAD + WIDTH, HALF):  # The others are in the cache.
        prefetch(keys, ahead)
        for axis in range(3):
            prefetch(places[axis], ahead)
    return found


@inline
def _sum_pairs(
    curve: Curve, places: Array, own: Vector, others: Array, start: int, sums: Array
) -> Lanes:
    """Give the others their terms, and return the total of each of `own`.

    As one loop, this would be a longer chain of steps than a processor can overlap with the next.
    """
    notes, totals = stack(_NOTES, np.float32), floats(0)
    for n in range(len(others)):
        other = unsigned(others[n])
        away = minus(own, (places[0, other], places[1, other], places[2, other]))
        store(notes, n * WIDTH, dot(away, away))
    for at in range(0, len(others) * WIDTH, WIDTH):
        store(notes, at, curve.value(load(notes, at)))
    for n in range(len(others)):
        totals += load(notes, n * WIDTH)
        sums[unsigned(others[n] - start)] += total(load(notes, n * WIDTH))
    return totals


@kernel
def _sum_rows(
    start: int,
    stop: int,
    curve: Curve,
    keys: Array,
    places: Array,
    cursors: Array,
    near: Array,
    sums: Array,
) -> None:
    """`cursors` has, for each of the five rows, a place at or before the first neighbour there.

    `sums` is for the particles from `start` on, as far as any of those neighbours.
    """
    at = start
    while at < stop:
        count = min(WIDTH, stop - at)
        while keys[at + count - 1] ^ keys[at] >= _Y:
            count -= 1
        own, ours = vector_at(places, at, places.shape[1]), iota() < count
        x, y, z = choose(ours, own, (places[0, at], places[1, at], places[2, at]))
        cursors[0], ends = at, (keys[at], keys[at + count - 1])
        found = _list_near(keys, places, (x, y, z), ends, cursors, near)
        x, totals = where(ours, x, -1), load(sums, at - start)
        for first in range(0, found, _BATCH):
            others = near[first : min(first + _BATCH, found)]
            totals += _sum_pairs(curve, places, (x, y, z), others, start, sums)
        # This replaces what they gave one another, which would count twice.
        store(sums, at - start, where(ours, totals, load_to_replace(sums, at - start)))
        at += count


def _sort(keys: Array, threads: int) -> None:
    """In place. Parting the low half from the high takes an eighth of the time."""
    if threads < 2 or len(keys) < _LONG:
        keys.sort()
        return
    keys.partition(middle := len(keys) // 2)
    halves = keys[:middle], keys[middle:]
    parallel_for(lambda half, _: _sort(halves[half], (threads + 1) // 2), 2, 1)


def _sorted(centers: Array, box: Array, support: float) -> tuple[Array, Array]:
    """Their keys, and their places (3, n) in that order."""
    count, axes = len(centers), (box[1] - box[0]).argsort()
    axes[:2] = axes[1], axes[0]
    placing = _Placing(centers, padded(axes, 0), box[0, axes] - 1.5 * support, 1 / support)
    keys, places = np.empty(count + _SPARE, np.int64), np.zeros((3, count + WIDTH), np.float32)
    grain = grain_size(count, _LONG)
    parallel_for(lambda start, stop: _fill_keys(start, stop, placing, keys), count, grain)
    keys[count:] = _LAST_KEY
    _sort(keys, thread_count())
    parallel_for(lambda start, stop: _fill_places(start, stop, placing, keys, places), count, grain)
    return keys, places


def sph_density(centers: Array, radii: Array, spline: Spline) -> Array:
    """What `Field(centers, radii, falloff=spline)` is at its own centres."""
    count, box = len(centers), bounding_box(centers)
    support = float(radii.max(initial=0)) * spline.reach
    alike = 0 < count <= _NUMBER and radii.min() == radii.max()
    if not (alike and (box[1] - box[0]).max() < _WIDEST * support):
        return Field(centers, radii, falloff=spline)(centers)
    (keys, places), (curve, _) = _sorted(centers, box, support), spline.fit(np.ones(1))

    def work(start: int, stop: int) -> tuple[int, Array]:
        cursors = keys.searchsorted(np.add(_SHIFTS, keys[start] - 2 * _X))
        room = keys.searchsorted(keys[stop - 1] + _SHIFTS[-1] + 2 * _X) - start + _SPARE
        some = np.zeros(room, np.float32)
        _sum_rows(start, stop, curve, keys, places, cursors, np.empty(room, np.int32), some)
        return start, some

    sums, out = np.zeros(count + _SPARE, np.float32), np.empty(count)
    for start, some in parallel_for(work, count, max(count // _RUNS, _GRAIN), "Weighing"):
        sums[start : start + len(some)] += some
    scale = np.float64(1 / curve.value(1 / spline.reach**2))

    def put_back(start: int, stop: int) -> None:
        out[keys[start:stop] & _NUMBER] = sums[start:stop] * scale

    parallel_for(put_back, count, _LONG)
    return out
