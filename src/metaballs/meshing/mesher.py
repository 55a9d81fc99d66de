"""A field to a mesh, by sparse marching cubes.

The stages are: choose the cell, find the narrow band of blocks, classify their cells, and write the
vertices and faces straight into arrays of their final size.
"""

from collections.abc import Sequence

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.probes import Scratch
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.data.meshes import MeshData
from metaballs.field.field import Field
from metaballs.meshing import attributes
from metaballs.meshing.classify import FACES, VERTICES, CrossedCells, classify_cells
from metaballs.meshing.cleanup.normals import mend_normals
from metaballs.meshing.faces import fill_faces
from metaballs.meshing.patches import Patch
from metaballs.meshing.resolution import patches_for
from metaballs.meshing.seams import neighbors_of
from metaballs.meshing.sizes import least_rim
from metaballs.meshing.vertices import fill_vertices


def extract_mesh(field: Field, cell: float | None, box: Array) -> MeshData:
    patches = patches_for(field, cell, box)
    crossings = [classify_cells(p.field.curve, p.field.balls, p.domain, p.blocks) for p in patches]
    result = _assemble(field, patches[0].cell, patches, crossings)
    if field.kind != "fluid" and result.cell > least_rim(field):
        mend_normals(result.vertices, result.faces, result.normals, box[1, 2])
    return result


def _allocate(vertices: int, faces: int) -> tuple[Array, Array, Array]:
    """As one piece of memory, which gets large pages. Small ones take longer than the mesh."""
    rows = np.empty((3 * vertices + faces, 3), np.int32)
    return (
        rows[: 2 * vertices].reshape(-1).view(np.float64).reshape(-1, 3),
        rows[2 * vertices : 3 * vertices].view(np.float32),
        rows[3 * vertices :],
    )


def _assemble(
    field: Field, cell: float, patches: Sequence[Patch], crossings: Sequence[CrossedCells]
) -> MeshData:
    totals = np.cumsum([(0, 0, 0), *(found.starts[-1] for found in crossings)], axis=0)
    count = totals[-1, VERTICES]
    vertices, normals, faces = _allocate(count, totals[-1, FACES])
    paints = attributes.pack(field, count)

    def fill(patch: Patch, found: CrossedCells, before: Array) -> None:
        own, blocks = slice(before[VERTICES], None), patch.blocks
        own_faces = faces[before[FACES] :][: found.starts[-1, FACES]].reshape(-1)
        own_paints = paints._replace(blends=paints.blends[own], strongest=paints.strongest[own])
        job = patch.field.curve, patch.field.balls, patch.domain, blocks, found, own_paints
        neighbors = neighbors_of(blocks.corners)
        longest = int(blocks.counts.max(initial=0))

        def work(start: int, stop: int) -> None:
            scratch = Scratch.sized(longest, paints)
            fill_vertices(start, stop, *job, scratch, vertices[own], normals[own])
            fill_faces(start, stop, found, neighbors, own_faces)

        parallel_for(
            work, len(neighbors), min(grain_size(len(neighbors), 32), 2048), "Building the mesh"
        )
        if before[VERTICES]:
            own_faces += before[VERTICES]

    for job in zip(patches, crossings, totals[:-1], strict=True):
        fill(*job)
    return MeshData(vertices, faces, normals, *attributes.unpack(field, paints), cell)
