"""SPH density: the sum of the kernel at each particle of a fluid, its own term included.

Particles of one radius are sorted into rows along x, each one reach square. Any 16 in a row then
have all their neighbours in nine unbroken runs. Lengths in the kernels are in reaches.
"""

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load, unsigned
from metaballs.compute.simd import WIDTH, floats, lane
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.field.falloffs import Spline
from metaballs.field.field import Field
from metaballs.formulas.curves import Curve
from metaballs.formulas.vectors import Vector

# A key holds, from the top, a particle's cell in z and y, its place in x, and its number.
_CELL_BITS, _FINE_BITS, _NUMBER_BITS = 11, 2, 28
_X = 1 << _NUMBER_BITS + _FINE_BITS
_Y = _X << _CELL_BITS
_Z = _Y << _CELL_BITS
_NUMBER = (1 << _NUMBER_BITS) - 1
_WIDEST = (1 << _CELL_BITS) - 4
"""In reaches. It leaves an empty cell at each end, and is about what float32 holds well enough."""
_LAST_KEY = np.iinfo(np.int64).max
_GRAIN = 4096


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
        row = unsigned(keys[at] & _NUMBER)
        places[0, at], places[1, at], places[2, at] = _place(centers, row, low, scale)


@kernel
def _sum_rows(
    at: int, stop: int, curve: Curve, keys: Array, places: Array, cursors: Array, out: Array
) -> None:
    """`cursors` has, for each of the nine rows, a place at or before the first neighbour there."""
    while at < stop:
        count = 1
        while count < WIDTH and at + count < stop and keys[at + count] ^ keys[at] < _Y:
            count += 1
        first, last = (keys[at] & ~_NUMBER) - _X, (keys[at + count - 1] | _NUMBER) + _X
        x, y, z = load(places[0], at), load(places[1], at), load(places[2], at)
        total = floats(0)
        for row in range(9):
            shift, other = (row // 3 - 1) * _Z + (row % 3 - 1) * _Y, unsigned(cursors[row])
            while keys[other] < first + shift:
                other += unsigned(1)
            cursors[row] = other
            while keys[other] <= last + shift:
                dx, dy, dz = x - places[0, other], y - places[1, other], z - places[2, other]
                total += curve.value(dx * dx + dy * dy + dz * dz)
                other += unsigned(1)
        for n in range(count):
            out[unsigned(keys[at + n] & _NUMBER)] = lane(total, n)
        at += count


def sph_density(centers: Array, radii: Array, spline: Spline) -> Array:
    """What `Field(centers, radii, falloff=spline)` is at its own centres."""
    count, box = len(centers), bounding_box(centers)
    support = float(radii.max(initial=0)) * spline.reach
    alike = 0 < count <= _NUMBER and radii.min() == radii.max()
    if not (alike and (box[1] - box[0]).max() < _WIDEST * support):
        return Field(centers, radii, falloff=spline)(centers)

    placing = centers, box[0] - 1.5 * support, 1 / support
    keys, places = np.empty(count + 1, np.int64), np.zeros((3, count + WIDTH), np.float32)
    grain, out = grain_size(count, _GRAIN), np.empty(count)
    parallel_for(lambda start, stop: _fill_keys(start, stop, *placing, keys), count, grain)
    keys[-1] = _LAST_KEY
    keys.sort()
    parallel_for(
        lambda start, stop: _fill_places(start, stop, *placing, keys, places), count, grain
    )
    curve, _ = spline.fit(np.ones(1))
    shifts = np.add.outer([-_Z, 0, _Z], [-_Y, 0, _Y]).ravel() - 2 * _X

    def work(start: int, stop: int) -> None:
        cursors = keys.searchsorted(keys[start] + shifts)
        _sum_rows(start, stop, curve, keys, places, cursors, out)

    parallel_for(work, count, grain, "Weighing")
    out /= curve.value(1 / spline.reach**2)
    return out
