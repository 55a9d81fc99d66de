"""The first pass of marching cubes: classifying cells, and finding the crossings of their edges.

A block's values live only on the stack. What is kept is four bytes for each crossed cell and
four for each vertex, which is enough to size the mesh exactly and then write it once. A block
owns the edges that start at the first corner of one of its cells.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls
from metaballs.blocks.grid import LAYER, SIDE, block_samples
from metaballs.blocks.proxies import Proxy
from metaballs.blocks.regions import Regions, corner_of, members_of
from metaballs.blocks.sums import sum_block
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import append, gather, load, load_some, stack, store, unsigned
from metaballs.compute.simd import WIDTH, Lanes, bits, ints, iota
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.field.narrow_band import CORNER_GAP, STEP, Domain
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.vectors import Vector
from metaballs.meshing.cases import AXIS_SHIFT, CASES
from metaballs.meshing.hiding import find_doubts
from metaballs.meshing.proxy_blocks import add_proxy
from metaballs.meshing.seams import defer_to_owners

PLACE = (1 << AXIS_SHIFT) - 1
"""The bits of a cell, or of a crossing, that give its first sample's place in the block."""
CASE_SHIFT = AXIS_SHIFT
"""A cell is its place, plus `case << CASE_SHIFT`."""
ALONG_SHIFT, ALONG_STEPS = AXIS_SHIFT + 2, 1 << 17
"""A crossing is its edge's slot, plus how far along the edge it is, in steps, `<< ALONG_SHIFT`."""
CELLS, VERTICES, FACES = range(3)

VALUES, MASKS = SIDE * LAYER, LAYER + WIDTH
RUN = 48
_PADDED = VALUES + 2 * WIDTH
_FLUSH = 1 - 5e-5
"""A flat face at round coordinates passes through samples, and rounding would scatter them on both
sides of it and fray its edges. So those that lie on the surface are inside."""
_CROWD = 64
"""The most balls in a block whose crossings are not worth sorting."""
_MOST_CROSSINGS, _CUBES = 3 * STEP**3, 512
_CURSORS = _CUBES + 1
_CUBE_OF = np.bitwise_or.reduce(
    [
        (np.arange(VALUES, dtype=np.int16) >> 4 * axis + bit + 1 & 1) << 3 * bit + axis
        for axis in range(3)
        for bit in range(3)
    ]
)
"""For each place, the Morton code of its cube of 2 cells a side."""


class CrossedCells(NamedTuple):
    cells: Array
    crossings: Array
    starts: Array
    """(B + 1, 3): where each block's cells, vertices and faces start, and last the totals."""


@inline
def find_inside(values: Array, domain: Domain, samples: Vector, level: float, masks: Array) -> None:
    """One number for each row of samples, with a bit for each that is over this level."""
    x, y, z = samples
    columns = bits((x >= domain.low[0]) & (x <= domain.high[0]))
    rows = (y >= domain.low[1]) & (y <= domain.high[1])
    layers = bits((z >= domain.low[2]) & (z <= domain.high[2]))
    for row in range(LAYER):
        masks[row] = bits(load(values, row * SIDE) > np.float32(level))
    for layer in range(SIDE):
        allowed = columns * (layers >> layer & 1)
        store(masks, layer * SIDE, where(rows, load(masks, layer * SIDE) & allowed, 0))


@inline
def _find_rows(masks: Array, rows: Array) -> int:
    """List the rows of cells whose corners are not all alike, 16 rows at a time."""
    count = 0
    for first in range(0, STEP * SIDE, SIDE):
        a, b = load(masks, first), load(masks, first + 1)
        c, d = load(masks, first + SIDE), load(masks, first + SIDE + 1)
        mixed = ((a | b | c | d) != 0) & ((a & b & c & d) != 0xFFFF)
        count = append(rows, count, iota() + first, mixed & (iota() < STEP))
    return count


@inline
def _corner_pairs(masks: Array, row: int) -> Lanes:
    return ints(masks[unsigned(row)]) >> iota() & 3


@inline
def _find_cells(masks: Array, rows: Array, cells: Array, count: int) -> int:
    for row in rows:
        case = (
            _corner_pairs(masks, row)
            | _corner_pairs(masks, row + 1) << 2
            | _corner_pairs(masks, row + SIDE) << 4
            | _corner_pairs(masks, row + SIDE + 1) << 6
        )
        crossed = (case != 0) & (case != 255) & (iota() < STEP)
        count = append(cells, count, case << CASE_SHIFT | iota() + row * SIDE, crossed)
    return count


@inline
def _find_edges(cells: Array, crossings: Array, count: int) -> int:
    for at in range(0, len(cells), WIDTH):
        cell = load_some(cells, at, len(cells) - at)
        case = cell >> CASE_SHIFT
        for axis in range(3):
            crossed = (case ^ case >> (1 << axis)) & 1 != 0
            count = append(crossings, count, cell & PLACE | axis << AXIS_SHIFT, crossed)
    return count


@inline
def _find_crossings(values: Array, crossings: Array) -> None:
    for at in range(0, len(crossings), WIDTH):
        slot = load_some(crossings, at, len(crossings) - at)
        place = slot & PLACE
        first = gather(values, place)
        second = gather(values, place + (1 << 4 * (slot >> AXIS_SHIFT)))
        along = clamp((first - 1) / (first - second), CORNER_GAP, 1 - CORNER_GAP)
        store(crossings, at, slot | ints(along * ALONG_STEPS + 0.5) << ALONG_SHIFT)


@inline
def find_crossed(
    values: Array,
    masks: Array,
    cells: Array,
    crossings: Array,
    ends: tuple[int, int],
    counts: Array,
) -> tuple[int, int]:
    """Add a block's cells and crossings to lists that end at `ends`, and return their new ends."""
    rows, (first_cell, first_crossing) = stack(MASKS, np.int32), ends
    cells_end = _find_cells(masks, rows[: _find_rows(masks, rows)], cells, first_cell)
    crossings_end = _find_edges(cells[first_cell:cells_end], crossings, first_crossing)
    _find_crossings(values, crossings[first_crossing:crossings_end])
    corners = 0
    for cell in cells[first_cell:cells_end]:
        corners += CASES[unsigned(cell >> CASE_SHIFT), WIDTH - 1]
    counts[CELLS], counts[VERTICES] = cells_end - first_cell, crossings_end - first_crossing
    counts[FACES] = corners // 3
    return cells_end, crossings_end


@inline
def _cluster(crossings: Array) -> None:
    """Sort them along a Z-order curve, so that fewer balls reach any 16 in a row."""
    cursors, copy = stack(_CURSORS, np.int32), stack(_MOST_CROSSINGS, np.int32)
    cursors[:] = 0
    for at in range(len(crossings)):
        copy[at] = crossings[at]
        cursors[unsigned(_CUBE_OF[unsigned(copy[at] & PLACE)] + 1)] += 1
    for cube in range(_CUBES):
        cursors[cube + 1] += cursors[cube]
    for crossing in copy[: len(crossings)]:
        cube = unsigned(_CUBE_OF[unsigned(crossing & PLACE)])
        crossings[unsigned(cursors[cube])] = crossing
        cursors[cube] += 1


@inline
def _exchange(masks: Array, kept: Array | None, block: int, pinned: bool) -> None:
    """Keep a block's masks, or if they are pinned, take those that were kept."""
    if kept is not None:
        for row in range(0, LAYER, WIDTH):
            if pinned:
                store(masks, row, load(kept[block], row))
            else:
                store(kept[block], row, load(masks, row))


@kernel
def _classify(
    start: int,
    curve: Curve,
    balls: Balls,
    domain: Domain,
    blocks: Regions,
    kept: Array | None,
    pinned: bool,
    doubts: Array | None,
    proxy: Proxy | None,
    cells: Array,
    crossings: Array,
    counts: Array,
) -> tuple[int, int]:
    values, masks, ends = stack(_PADDED, np.float32)[WIDTH:], stack(MASKS, np.int32), (0, 0)
    level = _FLUSH if doubts is None else 1.0  # A draft's signs must be the octree's.
    for n in range(len(counts)):
        block = start + n
        sum_block(curve, balls, domain.grid, blocks, block, SIDE, False, None, values)
        if proxy is not None and doubts is not None:
            add_proxy(proxy, curve, domain.grid, corner_of(blocks, block), values, doubts[block])
        find_inside(values, domain, block_samples(domain.grid, blocks.corners, block), level, masks)
        _exchange(masks, kept, block, pinned)
        if doubts is not None:
            find_doubts(values, doubts[block], proxy is None)
        ends = find_crossed(values, masks, cells, crossings, ends, counts[n])
        if len(members_of(blocks, block)) > _CROWD and not balls.infinite_support:
            _cluster(crossings[ends[1] - counts[n, VERTICES] : ends[1]])
    return ends


def classify_all(
    curve: Curve,
    balls: Balls,
    domain: Domain,
    blocks: Regions,
    kept: Array | None,
    pinned: bool,
    doubts: Array | None = None,
    proxy: Proxy | None = None,
) -> CrossedCells:
    """Any `doubts` get each block's masks from `hiding`. A `proxy` needs those, and is added."""
    starts = np.zeros((len(blocks.spans) + 1, 3), np.int64)
    job = curve, balls, domain, blocks, kept, pinned, doubts, proxy

    def work(start: int, stop: int) -> tuple[Array, Array]:
        room = (stop - start) * STEP**3 + WIDTH
        cells, crossings = np.empty(room, np.int32), np.empty(3 * room, np.int32)
        ends = _classify(start, *job, cells, crossings, starts[start + 1 : stop + 1])
        return cells[: ends[0]].copy(), crossings[: ends[1]].copy()

    count = len(blocks.spans)
    runs = parallel_for(work, count, min(grain_size(count, 8), RUN), "Finding the surface")
    cells, crossings = zip(*runs, strict=True)
    return CrossedCells(np.concatenate(cells), np.concatenate(crossings), starts.cumsum(axis=0))


def _spliced(whole: CrossedCells, changed: Array, part: CrossedCells) -> CrossedCells:
    def splice(old: Array, new: Array, column: int) -> Array:
        pieces = np.split(old, whole.starts[:, column][changed[:, None] + np.arange(2)].ravel())
        pieces[1::2] = np.split(new, part.starts[1:-1, column])
        return np.concatenate(pieces)

    counts = np.diff(whole.starts, axis=0, prepend=0)
    counts[changed + 1] = np.diff(part.starts, axis=0)
    cells, crossings = (
        splice(whole.cells, part.cells, CELLS),
        splice(whole.crossings, part.crossings, VERTICES),
    )
    return CrossedCells(cells, crossings, counts.cumsum(axis=0))


def classify_cells(curve: Curve, balls: Balls, domain: Domain, blocks: Regions) -> CrossedCells:
    """Direct sums give a shared sample the same bits in each block. Far sums do not, so the few
    blocks that then disagree with a sample's owner are classified again with its sign."""
    if blocks.far is None:
        return classify_all(curve, balls, domain, blocks, None, False)
    masks = np.empty((len(blocks.spans), LAYER), np.int32)
    found = classify_all(curve, balls, domain, blocks, masks, False)
    if not len(changed := defer_to_owners(blocks.corners, masks)):
        return found
    return _spliced(
        found,
        changed,
        classify_all(curve, balls, domain, blocks.select(changed), masks[changed], True),
    )
