"""A field to a mesh on a uniform grid, by sparse marching cubes.

The stages are: find the narrow band of blocks, classify their cells, and write the vertices and
faces straight into arrays of their final size.
"""

import math

import numpy as np

from metaballs import limits
from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE
from metaballs.blocks.interpolants import NO_CHANNELS
from metaballs.blocks.probes import Scratch
from metaballs.blocks.regions import Regions
from metaballs.compute.compiling import expect
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.data.meshes import MeshData
from metaballs.field.extent import half_widths, lone_radii, outer_box
from metaballs.field.field import Field
from metaballs.field.narrow_band import (
    STEP,
    Domain,
    against_bounds,
    domain_of,
    random_few,
    sampled_blocks,
    surface_blocks,
)
from metaballs.memory import fits, require_memory
from metaballs.meshing import attributes
from metaballs.meshing.classify import FACES, VERTICES, classify_cells
from metaballs.meshing.cleanup.normals import mend_normals
from metaballs.meshing.faces import fill_faces
from metaballs.meshing.interior import full_blocks
from metaballs.meshing.seams import neighbors_of
from metaballs.meshing.vertices import fill_vertices

_BYTES = 40
"""For each triangle, while it is made."""
_PER_BLOCK = 5 * STEP**3
"""The most triangles that it can have."""


def _ceiling(field: Field, cell: float, box: Array) -> float:
    """A count of triangles that no real surface passes: that of all that the balls affect."""
    squares, count, extra = field.survey.squared_supports, field.survey.live, 0.0
    if field.balls.infinite_support:
        # They have no end. So take twice each one's own size, and one blob as large as can be.
        low, high = outer_box(field).clip(*box)
        squares = np.square(2 * lone_radii(field)).sum()
        extra = (max((high - low).max(), 0) / cell) ** 2
    return 40 * (squares / cell**2 + count + extra)


def _blocks_with_room(field: Field, domain: Domain, cell: float, box: Array) -> Regions:
    """The surface's blocks. Refuse one that could not be held, going by a random few of them."""
    each, limit = _BYTES + attributes.bytes_per_vertex(field) / 2, limits.TRIANGLES
    carried = attributes.channels_of(field) if field.balls.infinite_support else NO_CHANNELS

    def has_room(count: float) -> bool:
        return count <= limit.most and fits(count * each)

    low, high = outer_box(field).clip(*box)
    blocks_in_box = math.prod(((high - low).clip(0) / (cell * STEP) + 2).tolist())
    if has_room(min(_ceiling(field, cell, box), blocks_in_box * _PER_BLOCK)):
        return surface_blocks(field, domain, carried=carried)
    blocks, factor = sampled_blocks(field, domain, carried)
    if not has_room(factor * len(blocks.spans) * _PER_BLOCK):
        few, stride = random_few(blocks)
        found = classify_cells(field.curve, field.balls, domain, few).starts[-1, FACES]
        # At an absurd cell the sample may miss the surface, but the blocks take room all the same.
        count = factor * stride * float(max(found, 4 * len(few.spans)))
        limit.check(f"the surface at a cell of {cell:g}", count)
        what = f"a cell of {cell:g} gives {count:,.0f} {limit.unit}, which"
        require_memory(count * each, what, limit.remedy)
    return blocks if factor == 1 else surface_blocks(field, domain, carried=carried)


def _least_rim(field: Field) -> float:
    """The least distance from a lone ball's surface to the end of its reach."""
    if field.balls.infinite_support:
        return np.inf
    live = (lone := lone_radii(field)) > 0
    reaches = np.divide(1, field.balls.terms[:, SCALE], out=np.zeros(len(lone)), where=live)
    rims = half_widths(field, reaches) - half_widths(field, lone)
    return float(rims[live].min(initial=np.inf))


def allocate(vertices: int, faces: int) -> tuple[Array, Array, Array]:
    """As one piece of memory, which gets large pages. Small ones take longer than the mesh."""
    rows = np.empty((3 * vertices + faces, 3), np.int32)
    return (
        rows[: 2 * vertices].reshape(-1).view(np.float64).reshape(-1, 3),
        rows[2 * vertices : 3 * vertices].view(np.float32),
        rows[3 * vertices :],
    )


def uniform_mesh(field: Field, cell: float, box: Array) -> MeshData:
    expect("grid")
    domain = domain_of(cell, box)
    blocks = _blocks_with_room(field, domain, cell, box)
    if (full := full_blocks(field, domain.grid, blocks)).any():
        blocks = blocks.select(~full | against_bounds(domain, blocks, 3)[1])
    found = classify_cells(field.curve, field.balls, domain, blocks)
    vertices, normals, faces = allocate(found.starts[-1, VERTICES], found.starts[-1, FACES])
    paints, neighbors = attributes.pack(field, len(vertices)), neighbors_of(blocks.corners)
    job = field.curve, field.balls, domain, blocks, found, paints
    longest = int(blocks.counts.max(initial=0))

    def work(start: int, stop: int) -> None:
        fill_vertices(start, stop, *job, Scratch.sized(longest, paints), vertices, normals)
        fill_faces(start, stop, found, neighbors, faces.reshape(-1))

    count = len(neighbors)
    parallel_for(work, count, min(grain_size(count, 32), 2048), "Building the mesh")
    if field.kind != "fluid" and cell > _least_rim(field):
        mend_normals(vertices, faces, normals, box[1, 2])
    return MeshData(vertices, faces, normals, *attributes.unpack(field, paints, vertices), cell)
