"""Marching cubes triangles, welded across blocks: the owner of an edge numbers its vertex."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import append, load, load_some, stack, store, unsigned
from metaballs.compute.simd import WIDTH, iota
from metaballs.meshing.cases import AXIS_SHIFT, CASES
from metaballs.meshing.classify import (
    ALONG_SHIFT,
    CASE_SHIFT,
    CELLS,
    FACES,
    PLACE,
    VERTICES,
    CrossedCells,
)

_SLOTS = 3 << AXIS_SHIFT
_SLOT = (1 << ALONG_SHIFT) - 1
_BATCH = 64
_ROOM = (_BATCH + 1) * WIDTH


@inline
def _number_edges(classify_cells: CrossedCells, owner: int, offset: int, numbers: Array) -> None:
    """Note the vertices that a block shares with the one at this offset, which may be itself."""
    # The owner's first layer of samples on an axis is this block's last: 0 there and 15 here.
    shift = (offset & 1) * 0x00F | (offset >> 1 & 1) * 0x0F0 | (offset >> 2) * 0xF00
    shared = stack(_ROOM, np.int32)
    first, last = classify_cells.starts[owner, VERTICES], classify_cells.starts[owner + 1, VERTICES]
    for start in range(first, last, _BATCH * WIDTH):
        count = 0
        for at in range(start, min(start + _BATCH * WIDTH, last), WIDTH):
            slot = load_some(classify_cells.crossings, at, last - at) & _SLOT
            chosen = (slot & shift == 0) & (iota() < last - at)
            count = append(
                shared, count, slot | shift | iota() + (at - start) << ALONG_SHIFT, chosen
            )
        for entry in shared[:count]:
            numbers[unsigned(entry & _SLOT)] = start + (entry >> ALONG_SHIFT)


@kernel
def fill_faces(
    start: int, stop: int, classify_cells: CrossedCells, neighbors: Array, faces: Array
) -> None:
    """Write these blocks' triangles into a flat array, three vertex numbers each."""
    numbers, slots = stack(_SLOTS, np.int32), stack(_ROOM, np.int32)
    for block in range(start, stop):
        cells = classify_cells.cells[
            classify_cells.starts[block, CELLS] : classify_cells.starts[block + 1, CELLS]
        ]
        if not len(cells):
            continue
        for offset in range(7):
            if neighbors[block, offset] >= 0:
                _number_edges(classify_cells, neighbors[block, offset], offset, numbers)
        written = 3 * classify_cells.starts[block, FACES]
        for at in range(0, len(cells), _BATCH):
            # Each cell writes five triangles and keeps its own, so there is no branch to guess.
            count = 0
            for cell in cells[at : at + _BATCH]:
                case = unsigned(cell >> CASE_SHIFT)
                store(slots, count, load(CASES, case * WIDTH) + (cell & PLACE))
                count += CASES[case, WIDTH - 1]
            for i in range(count):
                faces[np.uint64(written + i)] = numbers[unsigned(slots[i])]
            written += count
