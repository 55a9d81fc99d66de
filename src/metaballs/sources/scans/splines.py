"""A quadratic B-spline in sparse blocks, and the kernels that work on it.

A block has 16 coefficients a side. The inner 14 are its own, one at the centre of each cell, and
the outer layer is a halo of copies of its neighbours'. Lengths are in cells. A row of 16 is one
SIMD vector.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import add, clear, load, stack, store
from metaballs.compute.shuffle import pick
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, iota, total
from metaballs.formulas.ops import maximum, minimum, where
from metaballs.formulas.vectors import Vector

OWN = WIDTH - 2
_ROW, _SLAB, _BLOCK = WIDTH, WIDTH**2, WIDTH**3
_PAD = _SLAB + _ROW
"""Round a block's scratch space, so that a point near its side may spill."""
_PADDED = _BLOCK + 2 * _PAD


class Blocks(NamedTuple):
    corners: Array
    """(B, 3) int64: their numbers along x, y and z."""
    around: Array
    """(B, 27) int32: the blocks round each, by z, y and x, with -1 for those that are missing."""


class Bins(NamedTuple):
    """The points that reach each block's own coefficients."""

    points: Array
    """(N, 3) float32."""
    starts: Array
    rows: Array


class Taps(NamedTuple):
    """How each of 16 new values comes from three coefficients in a row, in one or more ways."""

    places: Array
    """(ways, 3, 16) int32."""
    weights: Array
    """(ways, 3, 16) float32."""


@kernel
def resample(
    start: int, stop: int, source: Array, parents: Array, ways: Array, taps: Taps, out: Array
) -> None:
    """A block from each of these parents, with a way of `taps` for each axis."""
    along_x, along_y = stack(_BLOCK, np.float32), stack(_BLOCK, np.float32)
    places, weights = taps
    for block in range(start, stop):
        at = 3 * WIDTH * ways[block, 0]
        for row in range(0, _BLOCK, _ROW):
            values, mixed = load(source, parents[block] * _BLOCK + row), floats(0)
            for tap in range(at, at + 3 * WIDTH, WIDTH):
                mixed += pick(values, load(places, tap)) * load(weights, tap)
            store(along_x, row, mixed)
        y, z = ways[block, 1], ways[block, 2]
        for new in range(WIDTH):
            for slab in range(0, _BLOCK, _SLAB):
                mixed = floats(0)
                for tap in range(3):
                    mixed += load(along_x, slab + _ROW * places[y, tap, new]) * weights[y, tap, new]
                store(along_y, slab + _ROW * new, mixed)
        for new in range(WIDTH):
            for row in range(0, _SLAB, _ROW):
                mixed = floats(0)
                for tap in range(3):
                    mixed += load(along_y, row + _SLAB * places[z, tap, new]) * weights[z, tap, new]
                store(out, block * _BLOCK + _SLAB * new + row, mixed)


@kernel
def mark_signs(start: int, stop: int, values: Array, out: Array) -> None:
    """For each octant of a block: 1 if it has negative coefficients, plus 2 if it has others."""
    for block in range(start, stop):
        for pair in range(4):
            low, high = floats(np.inf), floats(-np.inf)
            first = block * _BLOCK + OWN // 2 * (pair // 2 * _SLAB + pair % 2 * _ROW)
            for z in range(OWN // 2 + 2):
                for y in range(OWN // 2 + 2):
                    row = load(values, first + z * _SLAB + y * _ROW)
                    low, high = minimum(low, row), maximum(high, row)
            for x in range(2):
                half = 0xFF80 if x else 0x01FF
                inside, outside = bits(low < 0) & half, bits(high >= 0) & half
                out[block, 2 * pair + x] = (inside != 0) + 2 * (outside != 0)


@inline
def _side(place: int, depth: int) -> int:
    """0 or 2 within this depth of a block's two ends, and 1 between."""
    return (place >= depth) + (place >= WIDTH - depth)


@kernel
def fill_halos(start: int, stop: int, around: Array, values: Array) -> None:
    """Where a neighbour is missing, the halo keeps its values as the boundary condition."""
    flat = values.reshape(-1)
    for block in range(start, stop):
        for z in range(WIDTH):
            for y in range(WIDTH):
                side_z, side_y = _side(z, 1), _side(y, 1)
                here, middle = block * _BLOCK + z * _SLAB + y * _ROW, 9 * side_z + 3 * side_y + 1
                there = (z + OWN * (1 - side_z)) * _SLAB + (y + OWN * (1 - side_y)) * _ROW
                left, other = around[block, middle - 1], around[block, middle]
                right = around[block, middle + 1]
                if other >= 0 and other != block:
                    for x in range(1, OWN + 1):
                        flat[here + x] = flat[other * _BLOCK + there + x]
                if left >= 0:
                    flat[here] = flat[left * _BLOCK + there + OWN]
                if right >= 0:
                    flat[here + OWN + 1] = flat[right * _BLOCK + there + 1]


@inline
def _local(points: Array, row: int, corners: Array, block: int) -> tuple[float, float, float]:
    return (
        points[row, 0] - OWN * corners[block, 0],
        points[row, 1] - OWN * corners[block, 1],
        points[row, 2] - OWN * corners[block, 2],
    )


@inline
def _basis(place: float) -> tuple[int, Vector, Vector]:
    """The first of the three coefficients that reach a place, their weights, and their slopes."""
    first = int(place + 1) - 1
    t = np.float32(place - first)
    half, s = np.float32(0.5), np.float32(1) - t
    return first, (half * s * s, half + s * t, half * t * t), (-s, s - t, t)


@inline
def _row_of(first: int, three: Vector) -> Lanes:
    at = iota() - first
    return where(at == 0, three[0], where(at == 1, three[1], where(at == 2, three[2], floats(0))))


@kernel
def evaluate(start: int, stop: int, corners: Array, bins: Bins, values: Array, out: Array) -> None:
    """The spline at each point, by the block that it lies in."""
    for block in range(start, stop):
        for at in range(bins.starts[block], bins.starts[block + 1]):
            x, y, z = _local(bins.points, bins.rows[at], corners, block)
            if minimum(minimum(x, y), z) >= 0 and maximum(maximum(x, y), z) < OWN:
                (i, along_x, _), (j, along_y, _), (k, along_z, _) = _basis(x), _basis(y), _basis(z)
                first, mixed = block * _BLOCK + k * _SLAB + j * _ROW, floats(0)
                for c in range(3):
                    for b in range(3):
                        mixed += load(values, first + c * _SLAB + b * _ROW) * (
                            along_y[b] * along_z[c]
                        )
                out[bins.rows[at]] = total(mixed * _row_of(i, along_x))


@inline
def _splat(
    scratch: Array, corners: Array, block: int, bins: Bins, loads: Array, dipoles: Array, count: int
) -> None:
    """The transpose of `evaluate`, and for the first `count` points that of the gradient too."""
    clear(scratch, 0, _PADDED)
    for at in range(bins.starts[block], bins.starts[block + 1]):
        row = bins.rows[at]
        x, y, z = _local(bins.points, row, corners, block)
        (i, along_x, slopes_x), (j, along_y, slopes_y) = _basis(x), _basis(y)
        k, along_z, slopes_z = _basis(z)
        first, across = _PAD + k * _SLAB + j * _ROW, _row_of(i, along_x)
        amount = across * loads[row]
        if row < count:
            amount += _row_of(i, slopes_x) * dipoles[row, 0]
        for c in range(3):
            for b in range(3):
                share = amount * (along_y[b] * along_z[c])
                if row < count:
                    sideways = dipoles[row, 1] * slopes_y[b] * along_z[c]
                    share += across * (sideways + dipoles[row, 2] * along_y[b] * slopes_z[c])
                add(scratch, first + c * _SLAB + b * _ROW, share)


@kernel
def add_splats(
    start: int, stop: int, corners: Array, bins: Bins, loads: Array, dipoles: Array, out: Array
) -> None:
    """What lands in a halo is incomplete."""
    scratch = stack(_PADDED, np.float32)
    for block in range(start, stop):
        if bins.starts[block] < bins.starts[block + 1]:
            _splat(scratch, corners, block, bins, loads, dipoles, len(dipoles))
            for row in range(0, _BLOCK, _ROW):
                add(out, block * _BLOCK + row, load(scratch, _PAD + row))


@inline
def _free_lanes(around: Array, block: int, side_y: int, side_z: int) -> Lanes:
    """1 for a row's own coefficients that touch no missing block."""
    low, high = 1, OWN
    for z in range(min(side_z, 1), max(side_z, 1) + 1):
        for y in range(min(side_y, 1), max(side_y, 1) + 1):
            middle = 9 * z + 3 * y + 1
            low = max(low, 2 * (around[block, middle - 1] < 0))
            high = min(high, OWN - (around[block, middle + 1] < 0))
            high = 0 if around[block, middle] < 0 else high
    return floats((iota() >= low) & (iota() <= high))


@kernel
def relax(
    start: int,
    stop: int,
    blocks: Blocks,
    bins: Bins,
    forces: Array,
    sources: Array,
    stiffness: Array,
    step: float,
    values: Array,
) -> None:
    """One Jacobi sweep for -Δ values = sources + the points' forces.

    Coefficients beside a missing block stay as they are, so no surface can move into one.
    """
    scratch, free = stack(_PADDED, np.float32), stack(144, np.float32)
    for block in range(start, stop):
        _splat(scratch, blocks.corners, block, bins, forces, bins.points, 0)
        for side in range(9):
            store(free, side * WIDTH, step * _free_lanes(blocks.around, block, side % 3, side // 3))
        for z in range(1, OWN + 1):
            for y in range(1, OWN + 1):
                row = z * _SLAB + y * _ROW
                at = block * _BLOCK + row
                residual = load(scratch, _PAD + row) + load(sources, at) - 6 * load(values, at)
                for stride in (1, _ROW, _SLAB):
                    residual += load(values, at - stride) + load(values, at + stride)
                rate = load(free, WIDTH * (3 * _side(z, 2) + _side(y, 2)))
                store(scratch, _PAD + row, rate * residual / (12 + load(stiffness, at)))
        for z in range(1, OWN + 1):
            for row in range(z * _SLAB + _ROW, z * _SLAB + (OWN + 1) * _ROW, _ROW):
                add(values, block * _BLOCK + row, load(scratch, _PAD + row))
