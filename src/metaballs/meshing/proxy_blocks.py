"""A part's term over a block of a draft, from its proxy, and the cells that need an octree."""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import ORIGIN, SCALE, offset_to
from metaballs.blocks.grid import LAYER, SIDE, Grid
from metaballs.blocks.parts import rough_cubes
from metaballs.blocks.proxies import (
    STRIDE,
    VOXELS,
    Proxy,
    along_x,
    bowed,
    exactly,
    steps_of,
    term_at,
)
from metaballs.compute.jit import inline
from metaballs.compute.memory import add, append, gather, load, stack, store, unsigned
from metaballs.compute.simd import WIDTH, Lanes, bits, doubles, floats, ints, iota, lane, lowest_bit
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import where
from metaballs.formulas.ranges import mix
from metaballs.formulas.vectors import Vector, madd, minus, thrice

_NODES = VOXELS + 1
_ROWS, _SHEETS, _ROOM = 3 * _NODES * SIDE, 2 * _NODES * LAYER, SIDE * LAYER + WIDTH
_VOXEL_OF = np.arange(SIDE, dtype=np.int32) // STRIDE
_SHARES = (np.arange(SIDE) % STRIDE / STRIDE).astype(np.float32)
_CORNER = 0.87
"""In cells: no point is farther from a sample."""
_DOUBT = 1.5
"""How many times its estimated error a root may be out."""

type Corner = tuple[int, int, int]


@inline
def _spread(source: Array, at: int, step: int, slope: int, sample: int) -> Lanes:
    """Between nodes that are a `step` apart, whose slopes lie `slope` after their roots."""
    at += _VOXEL_OF[sample] * step
    to = at + step * (sample < SIDE - 1)
    slopes = load(source, at + slope), load(source, to + slope)
    return bowed(load(source, at), load(source, to), slopes, floats(_SHARES[sample]))


@inline
def _voxels(proxy: Proxy, block: Corner, y: int, z: int) -> Lanes:
    """Of a row of a block's samples, which is y and z voxels into it."""
    (i, j, k), (down, deep) = minus(block, proxy.first), steps_of(proxy)
    return load(_VOXEL_OF, 0) + (VOXELS * i + (VOXELS * j + y) * down + (VOXELS * k + z) * deep)


@inline
def _interpolate(proxy: Proxy, curve: Curve, block: Corner, roots: Array, values: Array) -> None:
    """One axis at a time."""
    rows, sheets = stack(_ROWS, np.float32), stack(_SHEETS, np.float32)
    for z in range(_NODES):
        for y in range(_NODES):
            root, (_, up, on) = along_x(proxy, _voxels(proxy, block, y, z), load(_SHARES, 0))
            for column, lanes in enumerate((root, up, on)):
                store(rows, (3 * y + column) * SIDE, lanes)
        for y in range(SIDE):
            at = (3 * _VOXEL_OF[y] + 2) * SIDE
            on = mix(load(rows, at), load(rows, at + 3 * SIDE * (y < SIDE - 1)), _SHARES[y])
            store(sheets, 2 * z * LAYER + y * SIDE, _spread(rows, 0, 3 * SIDE, SIDE, y))
            store(sheets, (2 * z + 1) * LAYER + y * SIDE, on)
    for z in range(SIDE):
        for at in range(0, LAYER, SIDE):
            root = _spread(sheets, at, 2 * LAYER, LAYER, z)
            store(roots, z * LAYER + at, root)
            add(values, z * LAYER + at, term_at(proxy, curve, root))


@inline
def _may_cross(proxy: Proxy, curve: Curve, root: Lanes, value: Lanes, slack: Lanes) -> Lanes:
    """Whether a change of so much in the root would take the value across the threshold."""
    changed = root + where(value > 1, slack, -slack)
    return (value > 1) ^ (value - term_at(proxy, curve, root) + term_at(proxy, curve, changed) > 1)


@inline
def _list_unsure(
    proxy: Proxy, curve: Curve, block: Corner, roots: Array, values: Array, out: Array
) -> int:
    """The samples of poor voxels that the surface may be near. All blocks choose alike."""
    count = 0
    for z in range(_NODES):
        for y in range(_NODES):
            errors = gather(proxy.errors, _voxels(proxy, block, y, z))
            poor, slack = errors > proxy.leeway, _DOUBT * errors + proxy.rise
            for k in range(STRIDE * z, min(STRIDE * (z + 1), SIDE) if bits(poor) else 0):
                for j in range(STRIDE * y, min(STRIDE * (y + 1), SIDE)):
                    at = k * LAYER + j * SIDE
                    near = _may_cross(proxy, curve, load(roots, at), load(values, at), slack)
                    count = append(out, count, iota() + at, poor & near)
    store(out, count, ints(0))
    return count


@inline
def _points(grid: Grid, block: Corner, places: Lanes, past: float) -> Vector:
    x, y, z = doubles(places & 15), doubles(places >> 4 & 15), doubles(places >> 8)
    i, j, k = block[0] * grid.step, block[1] * grid.step, block[2] * grid.step
    return madd(grid.origin, (x + (i + past), y + (j + past), z + (k + past)), grid.spacing[0])


@inline
def _correct(
    proxy: Proxy,
    curve: Curve,
    grid: Grid,
    block: Corner,
    places: Array,
    roots: Array,
    values: Array,
) -> None:
    for at in range(0, len(places), WIDTH):
        some = load(places, at)
        root = exactly(proxy, _points(grid, block, some, 0.0), ORIGIN, iota() < len(places) - at)[0]
        change = term_at(proxy, curve, root) - term_at(proxy, curve, gather(roots, some))
        for n in range(min(WIDTH, len(places) - at)):
            roots[unsigned(places[at + n])] = lane(root, n)
            values[unsigned(places[at + n])] += lane(change, n)


@inline
def _list_touching(
    proxy: Proxy, curve: Curve, block: Corner, roots: Array, values: Array, out: Array
) -> int:
    """The cells of poor voxels that both the part's faces and the surface may enter."""
    count, surface, reach = 0, proxy.surface, floats(_CORNER * proxy.rise)
    for z in range(VOXELS):
        for y in range(VOXELS):
            errors = gather(proxy.errors, _voxels(proxy, block, y, z))
            poor = (errors > proxy.leeway) & (iota() < SIDE - 1)
            for n in range(STRIDE * STRIDE if bits(poor) else 0):
                first = (STRIDE * z + n // STRIDE) * LAYER + (STRIDE * y + n % STRIDE) * SIDE
                touching, crossing, inside = iota() < 0, iota() < 0, load(values, first) > 1
                for corner in range(8):
                    at = first + (corner & 1) + (corner >> 1 & 1) * SIDE + (corner >> 2) * LAYER
                    root, value = load(roots, at), load(values, at)
                    touching |= abs(root - surface) < reach
                    crossing |= inside ^ (value > 1) | _may_cross(proxy, curve, root, value, reach)
                count = append(out, count, iota() + first, poor & touching & crossing)
    return count


@inline
def add_proxy(
    proxy: Proxy, curve: Curve, grid: Grid, block: Corner, values: Array, doubts: Array
) -> None:
    """A cell is in doubt, as in `hiding`, if it has a sharp edge or both sides of a wall."""
    roots, places = stack(_ROOM, np.float32), stack(_ROOM, np.int32)
    _interpolate(proxy, curve, block, roots, values)
    count = _list_unsure(proxy, curve, block, roots, values, places)
    if not count:
        return
    _correct(proxy, curve, grid, block, places[:count], roots, values)
    count = _list_touching(proxy, curve, block, roots, values, places)
    balls, ball = proxy.balls, unsigned(proxy.ball)
    half = thrice(floats(0.50001 * grid.spacing[0] * balls.terms[ball, SCALE]))
    for at in range(0, count, WIDTH):
        some = where(iota() < count - at, load(places, at), places[at])
        middles = offset_to(balls, ball, _points(grid, block, some, 0.5))
        rough = rough_cubes(balls.sdfs, balls, ball, middles, half)  # type: ignore[arg-type]
        while rough:
            place, rough = lane(some, lowest_bit(rough)), rough & rough - 1
            doubts[unsigned(place >> 4)] |= 1 << (place & 15)
