"""Marching cubes on blocks of given signed distances, for surfaces that are not sums of balls."""

from collections.abc import Callable

import numpy as np

from metaballs import limits
from metaballs.arrays import Array
from metaballs.blocks.grid import LAYER, SIDE, block_samples
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import gather, load, load_some, stack, store
from metaballs.compute.simd import WIDTH, Lanes, floats
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.data.meshes import MeshData
from metaballs.field.narrow_band import STEP, Domain
from metaballs.formulas.ops import maximum, where
from metaballs.formulas.ranges import clamp, mix
from metaballs.memory import require_memory
from metaballs.meshing.cases import AXIS_SHIFT
from metaballs.meshing.classify import (
    ALONG_SHIFT,
    ALONG_STEPS,
    FACES,
    MASKS,
    PLACE,
    RUN,
    VALUES,
    CrossedCells,
    find_crossed,
    find_inside,
)
from metaballs.meshing.faces import fill_faces
from metaballs.meshing.seams import neighbors_of
from metaballs.meshing.vertices import coordinate, normal_of, store_rows

_USUAL_TRIANGLES, _BYTES = 250, 70
"""In a block, and for each triangle while it is made."""


@inline
def _slope(values: Array, place: Lanes, axis: int) -> Lanes:
    """Of the parabola through three samples, so it is as good at a block's side as within."""
    step, index = 1 << 4 * axis, place >> 4 * axis & STEP
    aside = index - clamp(index, 1, STEP - 1)
    middle = place - aside * step
    before, after = gather(values, middle - step), gather(values, middle + step)
    return (after - before) * 0.5 + floats(aside) * (after + before - 2 * gather(values, middle))


@inline
def _gradient(values: Array, crossing: Lanes, axis: int) -> Lanes:
    first, along = crossing & PLACE, floats(crossing >> ALONG_SHIFT) * (1 / ALONG_STEPS)
    second = first + (1 << 4 * (crossing >> AXIS_SHIFT & 3))
    return mix(_slope(values, first, axis), _slope(values, second, axis), along)


@kernel
def _contour(
    domain: Domain,
    corners: Array,
    distances: Array,
    found: CrossedCells,
    vertices: Array,
    normals: Array,
    shaded: bool,
) -> tuple[int, int]:
    """`found.starts` gets each block's own counts."""
    values, masks = stack(VALUES, np.float32), stack(MASKS, np.int32)
    scale, ends = -1 / domain.grid.spacing[0], (0, 0)
    for block in range(len(corners)):
        for at in range(0, SIDE * LAYER, WIDTH):
            depth = load(distances[block], at) * scale
            store(values, at, 1 + where(depth > 0, maximum(depth, 1e-6), depth))
        find_inside(values, domain, block_samples(domain.grid, corners, block), 1.0, masks)
        first = ends[1]
        ends = find_crossed(values, masks, found.cells, found.crossings, ends, found.starts[block])
        for at in range(first, ends[1], WIDTH):
            crossing = load_some(found.crossings, at, ends[1] - at)
            x, cap_x = coordinate(domain, corners[block, 0], crossing, 0)
            y, cap_y = coordinate(domain, corners[block, 1], crossing, 1)
            z, cap_z = coordinate(domain, corners[block, 2], crossing, 2)
            store_rows(vertices, at, (x, y, z), ends[1] - at)
            if not shaded:
                continue
            gradient = (
                _gradient(values, crossing, 0) * (1 / domain.grid.spacing[0]),
                _gradient(values, crossing, 1) * (1 / domain.grid.spacing[1]),
                _gradient(values, crossing, 2) * (1 / domain.grid.spacing[2]),
            )
            store_rows(normals, at, normal_of(gradient, (cap_x, cap_y, cap_z)), ends[1] - at)
    return ends


def contour(
    domain: Domain,
    corners: Array,
    fill: Callable[[int, int], Array],
    cell: float,
    shaded: bool = True,
) -> MeshData:
    """The closed surface on which the samples are 0, capped at the domain's bounds.

    Args:
        corners: (B, 3) int64, sorted by z, y and x: all the blocks that the surface or a cap
            crosses.
        fill: Gives the samples of a run of blocks, as float32 [block, z, y, x], negative inside.
            One that blocks share must have the same sign in each. It is called on all cores.
        shaded: Whether to find the normals. If not, they are the caller's to fill in.
    """
    count, corners = len(corners), np.ascontiguousarray(corners)
    what = f"the surface at a cell of {cell:g}"
    limits.TRIANGLES.check(what, count * _USUAL_TRIANGLES)
    require_memory(count * _USUAL_TRIANGLES * _BYTES, what, limits.TRIANGLES.remedy)
    starts = np.zeros((count + 1, 3), np.int64)

    def find(start: int, stop: int) -> tuple[Array, ...]:
        room = (stop - start) * STEP**3 + WIDTH
        cells, crossings = np.empty(room, np.int32), np.empty(3 * room, np.int32)
        vertices, normals = np.empty((3 * room, 3)), np.empty((3 * room, 3), np.float32)
        ends = 0, 0
        if stop > start:
            found = CrossedCells(cells, crossings, starts[start + 1 : stop + 1])
            samples = np.ascontiguousarray(fill(start, stop), np.float32)
            ends = _contour(domain, corners[start:stop], samples, found, vertices, normals, shaded)
        kept = crossings[: ends[1]], vertices[: ends[1]], normals[: ends[1] * shaded]
        return cells[: ends[0]].copy(), kept[0].copy(), kept[1].copy(), kept[2].copy()

    runs = parallel_for(find, count, min(grain_size(count, 4), RUN // 3), "Finding the surface")
    cells, crossings, vertices, normals = map(np.concatenate, zip(*runs, strict=True))
    normals = normals if shaded else np.empty(vertices.shape, np.float32)
    found, neighbors = CrossedCells(cells, crossings, starts.cumsum(axis=0)), neighbors_of(corners)
    faces = np.empty((found.starts[-1, FACES], 3), np.int32)
    parallel_for(
        lambda start, stop: fill_faces(start, stop, found, neighbors, faces.reshape(-1)),
        count,
        grain_size(count, 32),
    )
    return MeshData(vertices, faces, normals, None, {}, cell)
