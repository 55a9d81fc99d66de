"""Crisp borders between colours. A vertex's colour would spread over any large face that it is in.

Edges are split until the colour changes only within narrow triangles.
"""

import numpy as np

from metaballs.arrays import Array, bounding_box, frozen
from metaballs.blocks.points import paint
from metaballs.data.meshes import MeshData
from metaballs.field.shapes import skin
from metaballs.meshing.attributes import pack, unpack
from metaballs.meshing.cleanup.normals import lengths
from metaballs.meshing.cleanup.slivers import least_height
from metaballs.meshing.edge_splits import ROOM, Pieces, ends_of, inner_edges, split
from metaballs.meshing.resampling import painted, sources_on

_SHARE = 1 / 64
"""How far along an edge a strip ends, where its triangles are high enough."""
_CONTRAST = 0.1
"""An edge whose ends differ by more than this in any channel crosses a border."""
_WIDEST = 1 / 64
"""The longest that such an edge should be, as a share of the mesh's size."""
_ROUNDS = 8


def _rim_edges(pieces: Pieces, first: int, rim: Array, height: float) -> tuple[Array, Array]:
    """Those of the side that touch the rim, and the least share of each that may be cut off."""
    faces = pieces.faces[(pieces.parents >= first) & np.isin(pieces.faces, rim).any(axis=1)]
    edges, heights = inner_edges(pieces.vertices, faces)
    kept = (heights > 2 * ROOM * height) & np.isin(ends_of(edges), rim).any(axis=0)
    return edges[kept], np.maximum(ROOM * height / heights[kept], _SHARE)


def bordered(pieces: Pieces, first: int, rim: Array, height: float) -> Pieces:
    """With a strip beside the vertices in `rim`, on the faces whose parents are `first` or later.

    An edge that runs from the rim to the rim is halved first. Slivers are left as they are.
    """
    edges, _ = _rim_edges(pieces, first, rim, height)
    pieces = split(pieces, edges[np.isin(ends_of(edges), rim).all(axis=0)], 0.5)
    edges, shares = _rim_edges(pieces, first, rim, height)
    return split(pieces, edges, np.where(np.isin(ends_of(edges)[0], rim), shares, 1 - shares))


def repainted(mesh: MeshData, target: MeshData, distance: float = 0) -> MeshData:
    """`target`, which lies up to this far outside the mesh, in the colours of its nearest points.

    It takes the attributes of the nearest vertices.
    """
    if mesh.colors is None or np.ptp(mesh.colors, axis=0).max() <= _CONTRAST:
        return painted(mesh, target)
    box = bounding_box(target.vertices)
    widest, height = _WIDEST * np.ptp(box, axis=0).max(), least_height(box, np.inf)
    # It must reach a cap through the middle, and not only what lies near the surface.
    source = skin(mesh._replace(attributes={}), 2 * distance + np.ptp(mesh.vertices, axis=0).max())

    def colors_at(points: Array) -> Array:
        paints = pack(source, len(points))
        paint(source.curve, source.balls, frozen(points.copy()), paints)
        return np.asarray(unpack(source, paints)[0])

    pieces = Pieces(target.vertices, target.faces, np.arange(len(target.faces)))
    colors = colors_at(pieces.vertices)
    for _ in range(_ROUNDS):
        mixed = np.ptp(colors[pieces.faces], axis=1).max(axis=1) > _CONTRAST
        edges, heights = inner_edges(pieces.vertices, pieces.faces[mixed])
        a, b = ends_of(edges)
        wide = lengths(pieces.vertices[a] - pieces.vertices[b]) > widest
        wide &= (abs(colors[a] - colors[b]).max(axis=1) > _CONTRAST) & (heights > 4 * ROOM * height)
        if not wide.any():
            break
        pieces = split(pieces, edges[wide], 0.5)
        colors = np.vstack([colors, colors_at(pieces.vertices[len(colors) :])])
    normals = sources_on(target, *pieces).read(target.normals)
    normals = (normals / lengths(normals)[:, None]).astype(np.float32)
    finer = MeshData(pieces.vertices, pieces.faces, normals, None, {}, target.cell)
    return painted(mesh._replace(colors=None), finer)._replace(colors=colors)
