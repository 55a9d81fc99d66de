"""The signed distance to the excluded surface, exact within a cell of it, over blocks of samples.

It is the probe's radius less the distance to the nearest place where the probe's centre may be.
That place is straight out from the nearest atom, unless a cap hides it. Then it is on an arc.
"""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.grid import LAYER, SIDE, Grid, block_samples
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import append, load, stack, store, unsigned
from metaballs.compute.simd import WIDTH, floats, ints, iota
from metaballs.formulas.ops import maximum, minimum, sqrt, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.vectors import Vector, dot, minus
from metaballs.sources.solvent.arcs import BOUND, BOUND_RADIUS, CENTER, squared_distance, vector_in
from metaballs.sources.solvent.caps import is_hidden

_SAMPLES = SIDE * LAYER
_ROOM = _SAMPLES + WIDTH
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


class Blocks(NamedTuple):
    grid: Grid
    corners: Array
    band: float
    """How far from the surface distances are needed."""
    atoms: Lists
    arcs: Lists


@inline
def _near_rows(first: float, spacing: float, center: float, reach: float) -> tuple[int, int]:
    low, high = (center - reach - first) / spacing, (center + reach - first) / spacing
    return int(clamp(low + 1, 0.0, 16.0)), int(clamp(high + 1, 0.0, 16.0))


@inline
def _rows_in(grid: Grid, samples: Array, z: int, center: Vector, reach: float) -> tuple[int, int]:
    """Those of one layer that pass through a ball."""
    aside = max(samples[0] - center[0], center[0] - samples[SIDE - 1], 0.0)
    left = reach**2 - (samples[2 * SIDE + z] - center[2]) ** 2 - aside**2
    return _near_rows(samples[SIDE], grid.spacing[1], center[1], math.sqrt(max(left, 0.0)))


@inline
def _offsets(samples: Array, center: Vector, out: Array) -> None:
    """Taken in float64 and then narrowed, so a shared sample has the same bits in each block."""
    for axis in range(3):
        store(out, axis * SIDE, floats(load(samples, axis * SIDE) - center[axis]))


@inline
def _add_atom(
    model: Model, blocks: Blocks, samples: Array, atom: int, gaps: Array, owners: Array
) -> None:
    """`gaps` is how far each sample is from the nearest atom's own sphere, and `owners` which."""
    center, offsets = vector_in(model.centers[atom], 0), stack(48, np.float32)
    radius = np.float32(model.radii[atom])
    reach = model.radii[atom] + max(model.probe * 1.001, blocks.band)
    _offsets(samples, center, offsets)
    x = load(offsets, 0)
    for z in range(*_near_rows(samples[2 * SIDE], blocks.grid.spacing[2], center[2], reach)):
        for y in range(*_rows_in(blocks.grid, samples, z, center, reach)):
            offset = x, offsets[unsigned(SIDE + y)], offsets[unsigned(2 * SIDE + z)]
            gap, row = sqrt(dot(offset, offset)) - radius, z * LAYER + y * SIDE
            old = load(gaps, row)
            store(owners, row, where(gap < old, ints(atom), load(owners, row)))
            store(gaps, row, minimum(gap, old))


@inline
def narrowed(arc: Array, out: Array) -> None:
    store(out, 0, floats(load(arc, 0)))


@inline
def _add_arc(arc: Array, reach: float, grid: Grid, samples: Array, squares: Array) -> None:
    offsets, single = stack(48, np.float32), stack(WIDTH, np.float32)
    center, reach = vector_in(arc, BOUND), reach + arc[BOUND_RADIUS]
    _offsets(samples, vector_in(arc, CENTER), offsets)
    narrowed(arc, single)
    x = load(offsets, 0)
    for z in range(*_near_rows(samples[2 * SIDE], grid.spacing[2], center[2], reach)):
        for y in range(*_rows_in(grid, samples, z, center, reach)):
            offset = x, offsets[unsigned(SIDE + y)], offsets[unsigned(2 * SIDE + z)]
            row = z * LAYER + y * SIDE
            store(squares, row, minimum(squared_distance(single, offset), load(squares, row)))


@inline
def faces_probe(model: Model, atom: int, point: Vector) -> bool:
    """Whether the probe can touch an atom at the place that is nearest to a point."""
    first, last = model.spans[unsigned(atom), 0], model.spans[unsigned(atom), 1]
    if first < 0:
        return False
    offset = minus(point, vector_in(model.centers[unsigned(atom)], 0))
    return not is_hidden(model.tiles[first:last], offset, math.sqrt(dot(offset, offset)))


@kernel
def fill_distances(start: int, model: Model, blocks: Blocks, out: Array) -> None:
    gaps, owners = stack(_SAMPLES, np.float32), stack(_SAMPLES, np.int32)
    doubtful, samples = stack(_ROOM, np.int32), stack(48, np.float64)
    band, probe = blocks.band, model.probe
    for block in range(start, start + len(out)):
        values = out[block - start]
        for axis, lanes in enumerate(block_samples(blocks.grid, blocks.corners, block)):
            store(samples, axis * SIDE, lanes)
        for row in range(0, _SAMPLES, WIDTH):
            store(gaps, row, floats(_FAR))
            store(values, row, floats(_FAR))
        for at in range(blocks.atoms.spans[block, 0], blocks.atoms.spans[block, 1]):
            _add_atom(model, blocks, samples, blocks.atoms.members[at], gaps, owners)
        for at in range(blocks.arcs.spans[block, 0], blocks.arcs.spans[block, 1]):
            arc = model.arcs[blocks.arcs.members[at]]
            _add_arc(arc, probe + band, blocks.grid, samples, values)
        count = 0
        for row in range(0, _SAMPLES, WIDTH):
            gap = minimum(load(gaps, row), max(band, probe))
            value = where(gap >= probe, gap, probe - sqrt(maximum(load(values, row), 0)))
            value, gap = clamp(minimum(value, gap), -band, band), minimum(gap, band)
            count = append(doubtful, count, iota() + row, value < gap)
            store(values, row, value)
        for place in doubtful[:count]:
            x, y, z = unsigned(place & 15), unsigned(place >> 4 & 15), unsigned(place >> 8)
            point = samples[x], samples[unsigned(SIDE + y)], samples[unsigned(2 * SIDE + z)]
            if faces_probe(model, owners[unsigned(place)], point):
                values[unsigned(place)] = min(gaps[unsigned(place)], band)
