"""The signed distance to the excluded surface, exact within a cell of it, over blocks of samples.

It is the probe's radius less the distance to the nearest place where the probe's centre may be.
That place is straight out from the nearest atom, unless a cap hides it. Then it is on an arc.

While it is filled, a block is 16 columns along z, and a vector is a tile of 4 by 4 samples in one.
A ball fills more of a tile's lanes than of a row's.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.grid import LAYER, SIDE, Grid, block_samples
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import append, load, load_to_replace, stack, store, unsigned
from metaballs.compute.shuffle import pick
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, ints, iota, lowest_bit
from metaballs.formulas.ops import maximum, minimum, sqrt, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.vectors import Vector, minus
from metaballs.sources.solvent.arcs import BOUND, BOUND_RADIUS, CENTER, squared_distance, vector_in
from metaballs.sources.solvent.caps import is_hidden

_SAMPLES = SIDE * LAYER
_ROOM = _SAMPLES + WIDTH
_TWO_ROWS = 2 * WIDTH
_SCALES, _PLACE = 3 * SIDE, 3 * SIDE + 3
"""A block's place is its samples' x, y and z, and then the samples to a length on each axis."""
_FAR = 1e18


class Model(NamedTuple):
    centers: Array
    radii: Array
    """The atoms' own."""
    probe: float
    arcs: Array
    tiles: Array
    spans: Array
    """As in `Boundary`, but -1 for an atom that the probe cannot touch."""


class Lists(NamedTuple):
    """The atoms, or the arcs, that reach each block."""

    members: Array
    spans: Array
    longest: int


class Blocks(NamedTuple):
    grid: Grid
    corners: Array
    band: float
    """How far from the surface distances are needed."""
    atoms: Lists
    arcs: Lists


@inline
def _columns(place: Array, center: Vector, reach: float, layers: Array) -> int:
    """A bit for each column that meets a ball. `layers` gets where each enters and leaves it."""
    x, y = _aside(place, 0, iota() & 3, center[0]), _aside(place, 1, iota() >> 2, center[1])
    left = reach * reach - x * x - y * y
    middle = (center[2] - place[2 * SIDE]) * place[_SCALES + 2] + 1
    width = sqrt(maximum(left, 0)) * place[_SCALES + 2]
    first, last = ints(clamp(middle - width, 0, 16)), ints(clamp(middle + width, 0, 16))
    store(layers, 0, first)
    store(layers, WIDTH, last)
    return bits(first < last)


@inline
def _aside(place: Array, axis: int, columns: Lanes, center: float) -> Lanes:
    """How far each column is from a centre, along x or y."""
    low, spacing = place[axis * SIDE] - center, 1 / place[_SCALES + axis]
    return maximum(abs((floats(columns) * 4 + 1.5) * spacing + low) - 1.5 * spacing, 0)


@inline
def _offsets(place: Array, axis: int, center: Vector) -> Lanes:
    """Taken in float64 and then narrowed, so a shared sample has the same bits in each block."""
    return floats(load(place, axis * SIDE) - center[axis])


@inline
def _in_column(x: Lanes, y: Lanes, column: int) -> tuple[Lanes, Lanes]:
    return pick(x, (iota() & 3) + 4 * (column & 3)), pick(y, (iota() >> 2) + (column & 12))


@inline
def _add_atom(
    model: Model, atom: int, reach: float, place: Array, gaps: Array, owners: Array
) -> None:
    """`gaps` is how far each sample is from the nearest atom's own sphere, and `owners` which."""
    center, radius = vector_in(model.centers[atom], 0), np.float32(model.radii[atom])
    heights, layers = stack(SIDE, np.float32), stack(_TWO_ROWS, np.int32)
    xs, ys, zs = _offsets(place, 0, center), _offsets(place, 1, center), _offsets(place, 2, center)
    store(heights, 0, zs * zs)
    columns = _columns(place, center, model.radii[atom] + reach, layers)
    while columns:
        column = lowest_bit(columns)
        x, y = _in_column(xs, ys, column)
        flat = x * x + y * y
        for z in range(layers[unsigned(column)], layers[unsigned(WIDTH + column)]):
            gap, tile = sqrt(flat + heights[unsigned(z)]) - radius, column * LAYER + z * WIDTH
            old, owner = load_to_replace(gaps, tile), load_to_replace(owners, tile)
            store(owners, tile, where(gap < old, ints(atom), owner))
            store(gaps, tile, minimum(gap, old))
        columns &= columns - 1


@inline
def narrowed(arc: Array, out: Array) -> None:
    store(out, 0, floats(load(arc, 0)))


@inline
def _add_arc(arc: Array, reach: float, place: Array, squares: Array) -> None:
    center, single = vector_in(arc, CENTER), stack(WIDTH, np.float32)
    heights, layers = stack(SIDE, np.float32), stack(_TWO_ROWS, np.int32)
    xs, ys = _offsets(place, 0, center), _offsets(place, 1, center)
    store(heights, 0, _offsets(place, 2, center))
    narrowed(arc, single)
    columns = _columns(place, vector_in(arc, BOUND), arc[BOUND_RADIUS] + reach, layers)
    while columns:
        column = lowest_bit(columns)
        x, y = _in_column(xs, ys, column)
        for z in range(layers[unsigned(column)], layers[unsigned(WIDTH + column)]):
            square = squared_distance(single, (x, y, heights[unsigned(z)]))
            tile = column * LAYER + z * WIDTH
            store(squares, tile, minimum(square, load_to_replace(squares, tile)))
        columns &= columns - 1


@inline
def faces_probe(model: Model, atom: int, point: Vector, gap: float) -> bool:
    """Whether the probe can touch an atom at the place nearest to a point, which is `gap` away."""
    first, last = model.spans[unsigned(atom), 0], model.spans[unsigned(atom), 1]
    if first < 0:
        return False
    offset = minus(point, vector_in(model.centers[unsigned(atom)], 0))
    return not is_hidden(model.tiles, first, last, offset, gap + model.radii[unsigned(atom)])


@inline
def _settle(
    model: Model, band: float, place: Array, gaps: Array, owners: Array, values: Array
) -> None:
    """`values` comes in as the squared distances to the arcs."""
    doubtful, count, probe = stack(_ROOM, np.int32), 0, model.probe
    for tile in range(0, _SAMPLES, WIDTH):
        gap = minimum(load(gaps, tile), max(band, probe))
        value = where(gap >= probe, gap, probe - sqrt(maximum(load(values, tile), 0)))
        value = clamp(minimum(value, gap), -band, band)
        count = append(doubtful, count, iota() + tile, value < minimum(gap, band))
        store(values, tile, value)
    for entry in doubtful[:count]:
        at = unsigned(entry)
        x, y, z = at >> 6 & 12 | at & 3, at >> 8 & 12 | at >> 2 & 3, at >> 4 & 15
        point = place[unsigned(x)], place[unsigned(SIDE + y)], place[unsigned(2 * SIDE + z)]
        faces = faces_probe(model, owners[at], point, gaps[at])
        values[at] = where(faces, minimum(gaps[at], np.float32(band)), values[at])


@inline
def _to_rows(tiles: Array, out: Array) -> None:
    for z in range(SIDE):
        for y in range(SIDE):
            first = (y & 12) * LAYER + z * WIDTH + (y & 3) * 4
            row = load(tiles, first)
            for part in range(1, 4):
                row = where(iota() < 4 * part, row, load(tiles, first + part * (LAYER - 4)))
            store(out, z * LAYER + y * SIDE, row)


@kernel
def fill_distances(start: int, model: Model, blocks: Blocks, out: Array) -> None:
    gaps, values = stack(_SAMPLES, np.float32), stack(_ROOM, np.float32)
    owners, place = stack(_SAMPLES, np.int32), stack(_PLACE, np.float64)
    band, probe = blocks.band, model.probe
    for block in range(start, start + len(out)):
        for axis, lanes in enumerate(block_samples(blocks.grid, blocks.corners, block)):
            store(place, axis * SIDE, lanes)
            place[_SCALES + axis] = 1 / blocks.grid.spacing[axis]
        for tile in range(0, _SAMPLES, WIDTH):
            store(gaps, tile, floats(_FAR))
            store(values, tile, floats(_FAR))
        for at in range(blocks.atoms.spans[block, 0], blocks.atoms.spans[block, 1]):
            _add_atom(model, blocks.atoms.members[at], max(1.01 * probe, band), place, gaps, owners)
        for at in range(blocks.arcs.spans[block, 0], blocks.arcs.spans[block, 1]):
            _add_arc(model.arcs[blocks.arcs.members[at]], probe + band, place, values)
        _settle(model, band, place, gaps, owners, values)
        _to_rows(values, out[block - start])
