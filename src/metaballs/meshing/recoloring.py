"""Colours that change within a triangle. Edges are split until the vertices can hold them."""

from collections.abc import Callable

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.data.meshes import MeshData
from metaballs.meshing.cleanup.normals import lengths
from metaballs.meshing.cleanup.slivers import least_height
from metaballs.meshing.edge_splits import ROOM, Pieces, ends_of, inner_edges, split
from metaballs.meshing.resampling import sources_on

_CONTRAST = 0.04
"""The most by which the middle of an edge may differ from the mean of its ends, in any channel."""
_LONGEST, _SHORTEST = 1 / 16, 1 / 160
"""As shares of the mesh's size: a longer edge may pass a patch by, and a shorter one is crisp."""
_ROUNDS = 12


def recolored(mesh: MeshData, colors_at: Callable[[Array], Array]) -> MeshData:
    """Of a mesh whose own vertices have these colours already. No point of its surface moves."""
    assert mesh.colors is not None
    box, colors, settled = bounding_box(mesh.vertices), mesh.colors, 0
    size, height = np.ptp(box, axis=0).max(), least_height(box, np.inf)
    pieces = Pieces(mesh.vertices, mesh.faces, np.arange(len(mesh.faces)))
    for _ in range(_ROUNDS):
        vertices, faces, _ = pieces
        edges, heights = inner_edges(vertices, faces[(faces >= settled).any(axis=1)])
        a, b = ends_of(edges)
        spans = lengths(vertices[a] - vertices[b]) / size
        rows = np.flatnonzero((b >= settled) & (spans > _SHORTEST) & (heights > 4 * ROOM * height))
        middles = colors_at((vertices[a[rows]] + vertices[b[rows]]) / 2)
        errors = abs(middles - (colors[a[rows]] + colors[b[rows]]) / 2).max(axis=1)
        if not (wrong := (errors > _CONTRAST) | (spans[rows] > _LONGEST)).any():
            break
        pieces, settled = split(pieces, edges[rows[wrong]], 0.5), len(vertices)
        colors = np.vstack([colors, middles[wrong]], dtype=np.float32)
    if not settled:
        return mesh
    sources = sources_on(mesh, *pieces)
    normals = sources.read(mesh.normals)
    normals = (normals / lengths(normals)[:, None]).astype(np.float32)
    attributes = {name: sources.read(v).astype(v.dtype) for name, v in mesh.attributes.items()}
    return MeshData(pieces.vertices, pieces.faces, normals, colors, attributes, mesh.cell)
