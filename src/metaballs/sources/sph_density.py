"""SPH density: the sum of the kernel at each particle of a fluid, its own term included.

Particles of one radius are sorted into rows along x, each one reach square. Any 16 in a row then
have all their neighbours in nine unbroken runs. Lengths in the kernels are in reaches.
"""

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import append, prefetch, stack, store, unsigned, vector_at
from metaballs.compute.simd import HALF, WIDTH, floats, greatest, iota, least
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.field.falloffs import Spline
from metaballs.field.field import Field
from metaballs.formulas.curves import Curve
from metaballs.formulas.distances import from_box
from metaballs.formulas.vectors import Vector, choose

# A key holds, from the top, a particle's cell in z and y, its place in x, and its number.
_CELL_BITS, _FINE_BITS, _NUMBER_BITS = 11, 2, 28
_X = 1 << _NUMBER_BITS + _FINE_BITS
_Y = _X << _CELL_BITS
_Z = _Y << _CELL_BITS
_NUMBER = (1 << _NUMBER_BITS) - 1
_WIDEST = (1 << _CELL_BITS) - 4
"""In reaches. It leaves an empty cell at each end, and is about what float32 holds well enough."""
_LAST_KEY = np.iinfo(np.int64).max
_SPARE = 2 * WIDTH
"""How many of that end the keys, so that kernels may read ahead."""
_LEAD = 8 * WIDTH
_GRAIN, _CACHED = 4096, 1 << 15


@inline
def _place(centers: Array, row: int, low: Array, scale: float) -> Vector:
    z = (centers[row, 2] - low[2]) * scale if centers.shape[1] > 2 else 1.0
    return (centers[row, 0] - low[0]) * scale, (centers[row, 1] - low[1]) * scale, z


@kernel
def _fill_keys(
    start: int, stop: int, centers: Array, low: Array, scale: float, keys: Array
) -> None:
    for row in range(start, stop):
        x, y, z = _place(centers, unsigned(row), low, scale)
        keys[row] = int(z) * _Z + int(y) * _Y + (int(x * _X) & ~_NUMBER) + row


@kernel
def _fill_places(
    start: int, stop: int, centers: Array, low: Array, scale: float, keys: Array, places: Array
) -> None:
    for at in range(start, stop):
        prefetch(centers, (keys[at + _SPARE] & _NUMBER) * centers.shape[1])
        row = unsigned(keys[at] & _NUMBER)
        places[0, at], places[1, at], places[2, at] = _place(centers, row, low, scale)


@inline
def _list_near(
    keys: Array, places: Array, own: Vector, ends: tuple[int, int], cursors: Array, near: Array
) -> int:
    """The particles within reach of the box round `own`, whose keys run between these `ends`."""
    low = least(own[0]), least(own[1]), least(own[2])
    high = greatest(own[0]), greatest(own[1]), greatest(own[2])
    first, last = (ends[0] & ~_NUMBER) - _X, (ends[1] | _NUMBER) + _X
    found, other = 0, 0
    for row in range(9):
        shift = (row // 3 - 1) * _Z + (row % 3 - 1) * _Y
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


@kernel
def _sum_rows(
    at: int,
    stop: int,
    curve: Curve,
    keys: Array,
    places: Array,
    cursors: Array,
    near: Array,
    out: Array,
) -> None:
    """`cursors` has, for each of the nine rows, a place at or before the first neighbour there."""
    while at < stop:
        count = min(WIDTH, stop - at)
        while keys[at + count - 1] ^ keys[at] >= _Y:
            count -= 1
        own = vector_at(places, at, places.shape[1])
        x, y, z = choose(iota() < count, own, (places[0, at], places[1, at], places[2, at]))
        for key in keys[at : at + count]:
            prefetch(out, key & _NUMBER)
        total, ends = floats(0), (keys[at], keys[at + count - 1])
        for listed in near[: _list_near(keys, places, (x, y, z), ends, cursors, near)]:
            other = unsigned(listed)
            dx, dy, dz = x - places[0, other], y - places[1, other], z - places[2, other]
            total += curve.value(dx * dx + dy * dy + dz * dz)
        totals = stack(WIDTH, np.float32)
        store(totals, 0, total)
        for n in range(count):
            out[unsigned(keys[at + n] & _NUMBER)] = totals[n]
        at += count


def sph_density(centers: Array, radii: Array, spline: Spline) -> Array:
    """What `Field(centers, radii, falloff=spline)` is at its own centres."""
    count = len(centers)
    boxes = parallel_for(lambda start, stop: bounding_box(centers[start:stop]), count, _CACHED)
    box = bounding_box(np.concatenate(boxes))
    support = float(radii.max(initial=0)) * spline.reach
    alike = 0 < count <= _NUMBER and radii.min() == radii.max()
    if not (alike and (box[1] - box[0]).max() < _WIDEST * support):
        return Field(centers, radii, falloff=spline)(centers)

    placing = centers, box[0] - 1.5 * support, 1 / support
    keys, places = np.empty(count + _SPARE, np.int64), np.zeros((3, count + WIDTH), np.float32)
    grain, out = grain_size(count, _GRAIN), np.empty(count)
    parallel_for(lambda start, stop: _fill_keys(start, stop, *placing, keys), count, grain)
    keys[count:] = _LAST_KEY
    keys.sort()
    parallel_for(
        lambda start, stop: _fill_places(start, stop, *placing, keys, places), count, grain
    )
    curve, _ = spline.fit(np.ones(1))
    shifts = np.add.outer([-_Z, 0, _Z], [-_Y, 0, _Y]).ravel() - 2 * _X

    def work(start: int, stop: int) -> None:
        cursors = keys.searchsorted(keys[start] + shifts)
        room = keys.searchsorted(keys[stop - 1] + shifts[-1] + 4 * _X) - cursors[0] + _SPARE
        _sum_rows(start, stop, curve, keys, places, cursors, np.empty(room, np.int32), out)

    parallel_for(work, count, grain, "Weighing")
    out /= curve.value(1 / spline.reach**2)
    return out
