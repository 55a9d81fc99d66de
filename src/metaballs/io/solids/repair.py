"""Mesh repair: a triangle soup to the surface of a solid, for a signed distance.

The result is closed and faces outward, so its winding number is a whole number everywhere, and is
positive in the solid. Shells may overlap, and edges need not be manifold. No vertex is added.
"""

import math

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.data.triangles import Triangles
from metaballs.formulas.vectors import cross, dot
from metaballs.io.solids.holes import caps, stitched
from metaballs.io.solids.nesting import AS_GIVEN, BODY, CAVITY, inside_out
from metaballs.io.solids.polygons import offset
from metaballs.io.solids.topology import Edges, edges_of, patches_of, sharing, unmatched
from metaballs.io.solids.welding import distinct_rows
from metaballs.messages import say

_WIDEST_HOLES = 0.55
"""Their area, over that of the surface. A hemisphere has 0.5, and a bent sheet nearly 1."""
_THINNEST = 1e-6
"""The volume under which a shell is a sheet, over its area to the power of 3/2."""
_CLEAR_MAJORITY = 0.3
"""The lead, as a share of a shell's area, by which its faces' windings say which way it faces."""


@kernel
def _measure(vertices: Array, faces: Array, apexes: Array, out: Array) -> None:
    for face in range(len(faces)):
        a = faces[face, 0]
        normal = cross(offset(vertices, a, faces[face, 1]), offset(vertices, a, faces[face, 2]))
        out[0, face] = math.sqrt(dot(normal, normal)) / 2
        out[1, face] = dot(offset(vertices, apexes[face], a), normal) / 6


def _measures(vertices: Array, faces: Array, shells: Array) -> Array:
    """(2, F): each face's area, and the signed volume of its cone from a vertex of its shell."""
    out = np.empty((2, len(faces)))
    _measure(vertices, faces, faces[:, 0].take(shells), out)
    return out


def _turned(faces: Array, chosen: Array) -> Array:
    return np.where(chosen[:, None], faces[:, ::-1], faces) if chosen.any() else faces


def _distinct(faces: Array) -> tuple[Array, Array, Array]:
    """Each face of three vertices once, its count, and the lead of its winding among its copies."""
    a, b, c = faces.T.copy()
    if not (proper := (a != b) & (b != c) & (c != a)).all():
        return _distinct(faces[proper])
    low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
    keys = np.column_stack([low.astype(np.int64) << 32 | high, a ^ b ^ c])
    firsts, numbers = distinct_rows(keys)
    if len(firsts) == len(faces):
        return faces, np.ones(len(faces), int), np.ones(len(faces), int)
    signs = np.where((a < b) ^ (b < c) ^ (c < a), 1, -1)
    return faces[firsts], np.bincount(numbers), np.sign(np.bincount(numbers, signs) * signs[firsts])


def _shared_walls(edges: Edges, doubled: Array) -> Array:
    """The doubled faces at which two bodies touch. Without them, more edges pair up."""
    halves = np.flatnonzero(doubled.repeat(3))
    numbers, owners = edges.numbers[halves], halves // 3
    walls = sharing(len(doubled), owners, numbers)
    now = edges.valences[numbers]
    without = now - np.bincount(numbers)[numbers]
    gains = ((now > 2) & (now % 2 == 1)).astype(int) - without % 2
    return doubled & (np.bincount(walls[owners], gains, len(doubled))[walls] > 0)


def _tidied(vertices: Array, faces: Array) -> tuple[Array, Edges, Array]:
    """With no seam, repeated face or shared wall. Last come the leads that `_distinct` gives."""
    distinct, copies, leads = _distinct(faces)
    edges = edges_of(distinct)
    if (edges.valences == 1).any():
        distinct, copies, leads = _distinct(stitched(vertices, distinct, edges).take(faces))
        edges = edges_of(distinct)
    faces = distinct
    if (doubled := copies % 2 == 0).any() and (walls := _shared_walls(edges, doubled)).any():
        return faces[~walls], edges_of(faces[~walls]), leads[~walls]
    return faces, edges, leads


def _settled(edges: Edges, patches: Array, turn: Array, areas: Array) -> Array:
    """`turn`, with each patch reversed that then agrees better at its non-manifold edges."""
    halves = np.flatnonzero((edges.valences > 2)[edges.numbers])
    numbers, owners = edges.numbers[halves], patches[halves // 3]
    signs = np.where(turn[halves // 3], -1, 1) * edges.signs[halves]
    excess, sizes = np.bincount(numbers, signs), np.bincount(patches, areas)
    reverse, order = np.zeros(len(patches), bool), owners.argsort(kind="stable")
    suspects = np.unique(owners[excess[numbers] != 0])
    spans = np.searchsorted(owners[order], [suspects, suspects + 1]).T
    for suspect in sizes[suspects].argsort():
        own = order[slice(*spans[suspect])]
        touched, which = np.unique(numbers[own], return_inverse=True)
        after = excess[touched] - 2 * np.bincount(which, signs[own])
        if abs(after).sum() < abs(excess[touched]).sum():
            excess[touched], reverse[suspects[suspect]] = after, True
    return turn ^ reverse[patches]


def _closed(vertices: Array, faces: Array, edges: Edges, patches: Array) -> tuple[Array, Array]:
    """The faces and then their caps, and the shell of each. Open patches that touch are one."""
    rim = unmatched(edges, patches)
    if not len(rim):
        return faces, patches
    corners = faces.ravel()[rim]
    shells = sharing(len(faces), patches[rim // 3], corners)[patches]
    if not len(rim := unmatched(edges, shells)):
        return faces, shells
    lids = caps(vertices, faces, rim)
    owners = np.zeros(len(vertices), np.int64)
    owners[faces.ravel()[rim]] = shells[rim // 3]
    return np.vstack([faces, lids]), np.append(shells, owners[lids[:, 0]])


def _roles(shells: Array, areas: Array, votes: Array) -> Array:
    """Faces that are there both ways round fill their own cavity. A mixture says nothing."""
    size = np.bincount(shells, areas)
    roles = np.where(abs(np.bincount(shells, votes)) < _CLEAR_MAJORITY * size, CAVITY, AS_GIVEN)
    if votes.any():
        roles[np.bincount(shells, abs(votes)) == 0] = BODY
    return roles


def repaired(mesh: Triangles) -> Triangles:
    """Of welded triangles. A note says if holes were closed, or if sheets were left out.

    Raises:
        ValueError: If they enclose nothing.
    """
    vertices = mesh.vertices
    faces, edges, leads = _tidied(vertices, mesh.faces)
    count, (patches, turn) = len(faces), patches_of(edges)
    areas = _measures(vertices, faces, patches)[0]
    votes = areas * leads
    if turn.any() or leads.min(initial=1) < 0 or edges.valences.max(initial=0) > 2:
        turn ^= (np.bincount(patches, np.where(turn, -votes, votes)) < 0)[patches]
        turn = _settled(edges, patches, turn, areas)
        faces, votes = _turned(faces, turn), np.where(turn, -votes, votes)
        edges = edges_of(faces)
    faces, shells = _closed(vertices, faces, edges, patches)

    areas, cones = _measures(vertices, faces, shells)
    volumes, sizes = np.bincount(shells, cones), np.bincount(shells, areas)
    solid = (abs(volumes) > _THINNEST * sizes * np.sqrt(sizes)).take(shells)
    surface, holes = (part.sum() for part in np.split(areas * solid, [count]))
    _require_solid(surface, holes, areas[:count][~solid[:count]].sum())

    roles = _roles(shells[:count], areas[:count], votes)
    if not (kept := solid & (areas > 0)).all():
        faces, shells = faces[kept], shells[kept]
    return mesh.with_faces(_turned(faces, inside_out(vertices, faces, shells, volumes, roles)))


def _require_solid(surface: float, holes: float, sheets: float) -> None:
    """From the areas of these."""
    if not surface or holes > _WIDEST_HOLES * surface:
        raise ValueError(
            "the mesh encloses nothing: it is an open sheet, or its holes are most of it;"
            " give it a thickness in the program that made it"
        )
    if holes > 1e-4 * surface:
        say(f"The mesh is not closed. Caps over its holes add {holes / surface:.2%} to its area.")
    if sheets > 1e-4 * surface:
        share = sheets / (surface + sheets)
        say(f"{share:.2%} of the mesh's area is in sheets that enclose nothing, and is left out.")
