"""The pieces and cavities of a mesh that is cut to a periodic box.

Its *caps* are the faces on the box's periodic sides. Without them it falls into *sheets*, whose
*rims* meet their twins on the opposite side. Sheets that are joined there either close up, as a
pore's wall does, or run on without end, as a slab's face does. The mesh's own closed shells are
*fragments*, and those whose caps are twins make one piece.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.data.components import Components, label_components
from metaballs.data.meshes import MeshData
from metaballs.data.periods import RIM, Period
from metaballs.meshing.cleanup.shells import centers_of, measures

_NEAR = 4
"""In slacks, so a twentieth of a cell: the farthest that a vertex of a rim lies from its twin."""


class Seams(NamedTuple):
    sides: Array
    """For each vertex, as `Period.sides` gives them."""
    caps: Array
    """For each face, the sides that it lies on."""
    rims: Array
    """A mask of the vertices that join a cap to a sheet."""


def seams_of(mesh: MeshData, period: Period) -> Seams:
    sides = period.sides(mesh.vertices)
    a, b, c = sides[mesh.faces].T
    caps, rims = a & b & c, np.zeros(len(sides), bool)
    rims[mesh.faces[(caps == 0) & (a | b | c != 0)]] = True
    return Seams(sides, caps, rims & (sides != 0))


def _twins(mesh: MeshData, period: Period, seams: Seams, edge: int) -> Array:
    """(N, 2): vertices of rims on an edge's near side and far side, each nearest to the other."""
    from scipy.spatial import KDTree

    rims = np.flatnonzero(seams.rims)
    near, far = (rims[seams.sides[rims] >> 2 * edge + end & 1 == 1] for end in (0, 1))
    if not len(near) or not len(far):
        return np.empty((0, 2), int)
    here, there = (
        np.delete(period.shares(mesh.vertices[rows]) / period.slack, edge, axis=1)
        for rows in (near, far)
    )
    gaps, across = KDTree(there).query(here)
    mutual = KDTree(here).query(there)[1][across] == np.arange(len(near))
    return np.column_stack([near, far[across]])[mutual & (gaps < _NEAR)]


def anchors(mesh: MeshData, period: Period, seams: Seams) -> Array:
    """A pair of twins for each two sheets that meet. While those stay, so do the counts."""
    sheets = label_components(mesh.faces[seams.caps == 0], len(mesh.vertices)).labels
    twins = [_twins(mesh, period, seams, edge) for edge in range(3)]
    return np.vstack([t[np.unique(sheets[t], axis=0, return_index=True)[1]] for t in twins])


def _joined(count: int, links: list[Array]) -> tuple[Array, Array, Array]:
    """Join parts, given for each edge the pairs of which the second runs on into the first.

    Returns each part's leader, the whole edges by which it must move to lie against that, and a
    mask of the leaders that meet their own images.
    """
    neighbors: dict[int, list[tuple[int, Array]]] = {}
    for step, pairs in zip(np.eye(3, dtype=int), links, strict=True):
        for near, far in np.unique(pairs, axis=0).tolist():
            neighbors.setdefault(far, []).append((near, step))
            neighbors.setdefault(near, []).append((far, -step))
    leaders, shifts, endless = np.arange(count), np.zeros((count, 3), int), np.zeros(count, bool)
    seen: set[int] = set()
    for leader in (part for part in sorted(neighbors) if part not in seen):
        seen.add(leader)
        for part in (queue := [leader]):
            for other, step in neighbors[part]:
                if other in seen:
                    endless[leader] |= (shifts[other] != shifts[part] + step).any()
                else:
                    leaders[other], shifts[other] = leader, shifts[part] + step
                    seen.add(other)
                    queue.append(other)
    return leaders, shifts, endless


def _covered(mesh: MeshData, seams: Seams, edge: int) -> Array:
    """A pair of twins for sides that no rim crosses, since one cap covers each."""
    faces = [np.flatnonzero(seams.caps == 1 << 2 * edge + end)[:1] for end in (0, 1)]
    bare = not all((seams.sides[seams.rims] >> 2 * edge + end & 1).any() for end in (0, 1))
    if not bare or not all(map(len, faces)):
        return np.empty((0, 2), int)
    return mesh.faces[np.concatenate(faces), 0][None]


class Bodies(NamedTuple):
    """The shells of the endless solid: the outside of each piece, and the wall of each cavity."""

    measures: Array
    """(2, B): signed volumes, and areas."""
    centers: Array
    piece_of: Array
    """For each vertex, the piece whose outside it is on or whose fragment it bounds, or -1."""
    cavity_of: Array
    """For each vertex, the cavity whose wall it is on, or -1."""
    unwrapped: Array
    """The vertices, moved by whole edges so that each wall is in one place."""
    seams: Seams


def _dents(
    vertices: Array, faces: Array, period: Period, seams: Seams, sheets: Components
) -> tuple[Array, Array]:
    """What each sheet encloses with the sides that it meets, and whether any of those are opposite.

    It is measured from a point on those sides, so it holds where decimation has parted twin rims.
    """
    met = np.zeros(len(sheets.firsts), np.uint8)
    np.bitwise_or.at(met, sheets.labels[seams.rims], seams.sides[seams.rims])
    cut, inset = np.flatnonzero(met), RIM * period.slack
    near, far = (met[cut, None] >> np.arange(end, 6, 2) & 1 == 1 for end in (0, 1))
    shares = np.select([near, far], [inset, 1 - inset], period.shares(vertices[sheets.firsts[cut]]))
    apexes = sheets.firsts.copy()
    apexes[cut] = len(vertices) + np.arange(len(cut))
    points = np.vstack([vertices, shares @ period.vectors + period.origin])
    return measures(points, faces, Components(sheets.labels, apexes))[0], met & met >> 1 & 21 != 0


def _numbered(chosen: Array, first: int) -> Array:
    return np.where(chosen, first + chosen.cumsum() - 1, -1)


def bodies_of(mesh: MeshData, period: Period, fragments: Components, volumes: Array) -> Bodies:
    """`volumes` are those of the fragments."""
    vertices, seams = mesh.vertices, seams_of(mesh, period)
    twins = [_twins(mesh, period, seams, edge) for edge in range(3)]

    faces = mesh.faces[seams.caps == 0]
    sheets = label_components(faces, len(vertices))
    leaders, shifts, endless = _joined(len(sheets.firsts), [sheets.labels[t] for t in twins])
    unwrapped, moved = vertices.copy(), np.flatnonzero(shifts.any(axis=1)[sheets.labels])
    unwrapped[moved] += shifts[sheets.labels[moved]] @ period.vectors
    walls = Components(leaders.astype(np.int32)[sheets.labels], sheets.firsts)
    enclosed, areas = measures(unwrapped, faces, walls)
    middles = centers_of(unwrapped, faces, walls, enclosed)
    dents, spanning = (
        np.bincount(leaders, each, len(leaders))
        for each in _dents(vertices, faces, period, seams, sheets)
    )
    enclosed = np.where(spanning, enclosed, dents)
    hollow = (enclosed < 0) & ~endless

    links = [np.vstack([twins[edge], _covered(mesh, seams, edge)]) for edge in range(3)]
    groups = _joined(len(volumes), [fragments.labels[link] for link in links])[0]
    # A piece's outside encloses its cavities too. Those that cross a side dent its fragments.
    owners = groups[fragments.labels[sheets.firsts]]
    gross = np.bincount(groups, volumes, len(groups)).astype(float)
    gross -= np.bincount(owners, enclosed * hollow, len(groups))
    outside = np.bincount(owners, areas * ~hollow, len(groups))
    solid = (groups == np.arange(len(groups))) & (volumes > 0)

    parts = centers_of(vertices, mesh.faces, fragments, volumes)
    moments = np.zeros((len(groups), 3))
    np.add.at(moments, groups, parts * volumes[:, None])
    centers = moments / np.where(solid, np.bincount(groups, volumes, len(groups)), 1)[:, None]
    closed = (enclosed > 0) & ~endless
    centers[owners[closed]] = middles[closed]
    centers = np.vstack([centers[solid], middles[hollow]])
    centers -= (np.floor(period.shares(centers)) * period.repeats) @ period.vectors

    return Bodies(
        np.hstack([np.stack([gross, outside])[:, solid], np.stack([enclosed, areas])[:, hollow]]),
        centers,
        _numbered(solid, 0)[groups][fragments.labels],
        _numbered(hollow, int(solid.sum()))[walls.labels],
        unwrapped,
        seams,
    )
