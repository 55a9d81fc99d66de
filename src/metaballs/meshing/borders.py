"""Crisp borders between colours. A vertex's colour would spread over any large face that it is in.

So the rim of a cut or a join gets a strip of narrow triangles.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.meshing.edge_splits import ROOM, Pieces, ends_of, inner_edges, split

_SHARE = 1 / 64
"""How far along an edge a strip ends, where its triangles are high enough."""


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
