"""Taking pieces and cavities out of a periodic mesh. Where a cavity met a side, it is patched."""

import itertools

import numpy as np

from metaballs.arrays import Array
from metaballs.data.components import Components
from metaballs.data.meshes import MeshData
from metaballs.data.periods import RIM, Period
from metaballs.data.windings import winding_numbers
from metaballs.meshing.cleanup.intersections import has_crossings
from metaballs.meshing.cleanup.periodic import Bodies
from metaballs.meshing.cleanup.shells import with_contents

_FAR = 1e3
"""In edges: beyond any surface, along an edge that does not repeat."""


def _within(mesh: MeshData, period: Period, bodies: Bodies, walls: Array, points: Array) -> Array:
    """Which points have an image inside these cavities' walls, which are a mask of vertices."""
    faces = mesh.faces[walls[mesh.faces[:, 0]] & (bodies.seams.caps == 0)]
    shares, inside = period.shares(bodies.unwrapped[walls]), np.zeros(len(points), bool)
    low, high = (
        np.floor(end).astype(int) * period.repeats for end in (shares.min(0), shares.max(0))
    )
    for step in itertools.product(*map(range, low, high + 1, strict=True)):
        inside |= winding_numbers(bodies.unwrapped, faces, points + step @ period.vectors) != 0
    return inside


def _patch(shares: Array, rim: Array, ends: Array, side: int, mirrored: bool) -> Array:
    """(T, 3, 3): outward triangles on one side, to the left of the directed edges in `rim`.

    `ends` has the shares at which the rims lie, for both ends of each edge of the box.
    """
    import shapely

    edge, far = divmod(side, 2)
    across = [(edge + 1) % 3, (edge + 2) % 3][:: 1 if far != mirrored else -1]
    lines, frame = shares[rim][..., across], shapely.box(*ends[across].T.ravel()).boundary
    noded = shapely.union_all([frame, *np.ravel(shapely.linestrings(lines))])
    wanted, patches = set(map(tuple, lines.reshape(-1, 4).tolist())), [np.empty((0, 3, 2))]
    for area in shapely.orient_polygons(shapely.get_parts(shapely.polygonize([noded]))):
        rings = map(shapely.get_coordinates, shapely.get_rings(area))
        steps = np.vstack([np.hstack([ring[:-1], ring[1:]]) for ring in rings])
        if not wanted.isdisjoint(map(tuple, steps.tolist())):
            triangles = shapely.orient_polygons(shapely.constrained_delaunay_triangles(area))
            patches.append(shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3])
    corners = np.full((sum(map(len, patches)), 3, 3), ends[edge, far])
    corners[..., across] = np.concatenate(patches)
    return corners


def _patched(mesh: MeshData, period: Period, sides: Array, going: Array) -> MeshData:
    """Without these faces, and with flat patches over the holes that they leave in the caps."""
    from scipy.spatial import KDTree

    def edges(faces: Array) -> Array:
        pairs = np.stack([faces, np.roll(faces, -1, axis=1)], axis=2).reshape(-1, 2)
        return pairs[sides[pairs[:, 0]] & sides[pairs[:, 1]] != 0].astype(np.int64)

    lost, faces = edges(mesh.faces[going]), mesh.faces[~going]
    rim = lost[~np.isin(lost @ (1, 1 << 32), lost @ (1 << 32, 1))]
    shares, inset = period.shares(mesh.vertices), RIM * period.slack
    ends = np.where(period.repeats, [inset, 1 - inset], [[-_FAR], [_FAR]]).T
    for side in range(6):
        shares[sides >> side & 1 == 1, side // 2] = ends[divmod(side, 2)]
    on = sides[rim[:, 0]] & sides[rim[:, 1]]
    patches = [
        _patch(shares, rim[on >> side & 1 == 1], ends, side, np.linalg.det(period.vectors) < 0)
        for side in range(6)
        if (on >> side & 1).any()
    ]
    rows = np.arange(len(shares))
    if patches:
        places, which = np.unique(np.vstack(patches).reshape(-1, 3), axis=0, return_inverse=True)
        gaps, nearest = KDTree(shares[known := np.unique(rim)]).query(places)
        # The corners of the box are new. They take the colour of the nearest rim.
        new, numbers = gaps > 0, known[nearest]
        rows = np.append(rows, numbers[new])
        numbers[new] = np.arange(len(shares), len(rows))
        faces = np.vstack([faces, numbers[which].reshape(-1, 3).astype(np.int32)])
    mesh = mesh.part(rows, faces)
    if patches:
        mesh.vertices[len(shares) :] = places[new] @ period.vectors + period.origin
        outward = np.linalg.inv(period.vectors).T
        outward /= np.linalg.norm(outward, axis=1, keepdims=True)
        flat = ((places == ends[:, 1]) * 1.0 - (places == ends[:, 0])) @ outward
        mesh.normals[numbers] = flat / np.linalg.norm(flat, axis=1, keepdims=True)
    mesh = mesh.keeping(np.bincount(faces.ravel(), minlength=len(rows)) > 0)
    if patches and has_crossings(mesh.vertices, mesh.faces):
        raise ValueError("its caps are too coarse to patch; fill it before you decimate it")
    return mesh


def without(
    mesh: MeshData, period: Period, fragments: Components, bodies: Bodies, chosen: Array
) -> MeshData:
    """Less these bodies, which are all pieces or all cavities, and whatever lies inside them."""
    marked = np.append(chosen, False)
    gone, walls = marked[bodies.piece_of], marked[bodies.cavity_of]
    # The wall of a cavity goes with its piece.
    hollows = walls | gone & (bodies.cavity_of >= 0)
    going = gone[fragments.firsts]
    going = with_contents(mesh.vertices, mesh.faces, fragments, going) if going.any() else going
    if hollows.any():
        # A fragment's first vertex may be on a wall, so what is loose is told by one that is not.
        free = np.flatnonzero((bodies.cavity_of < 0) & (bodies.seams.sides == 0))
        owners, firsts = np.unique(fragments.labels[free], return_index=True)
        going[owners] |= _within(mesh, period, bodies, hollows, mesh.vertices[free[firsts]])
        pieces = bodies.piece_of[fragments.firsts]
        going |= np.isin(pieces, pieces[going & (pieces >= 0)])
    first = mesh.faces[:, 0]
    faces = going[fragments.labels][first] | walls[first] & (bodies.seams.caps == 0)
    return _patched(mesh, period, bodies.seams.sides, faces)
