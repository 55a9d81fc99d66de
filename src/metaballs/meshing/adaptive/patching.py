"""Patching a draft: an octree meshes the cells that failed, and takes their place.

The octree is grown only round those cells, down to the draft's own. A cell that shares an edge with
one that is split is filled again as a leaf, and adopts the draft's vertices on its other edges. So
the patches meet the rest of the draft in whole edges, and every triangle is still within its cell.

The octree asks a part itself, where the draft asked its proxy. If they disagree on a sample, all
the cells round that are split.
"""

from typing import override

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.grid import SIDE
from metaballs.blocks.regions import members_of
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import stack, unsigned, vector_of
from metaballs.compute.searching import place_of
from metaballs.compute.simd import bits, doubles, iota
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.data.meshes import MeshData
from metaballs.field.narrow_band import STEP
from metaballs.formulas.vectors import madd
from metaballs.meshing.adaptive.auditing import Audit
from metaballs.meshing.adaptive.bricks import CORNERS, SAMPLES, Brick, Solid, probe_world
from metaballs.meshing.adaptive.drafts import Draft
from metaballs.meshing.adaptive.edges import (
    DEEPEST,
    TABLES,
    Vertices,
    blank_vertices,
    fill_ring,
    visit,
)
from metaballs.meshing.adaptive.extraction import Extraction
from metaballs.meshing.adaptive.octree import Builder, Octree
from metaballs.meshing.adaptive.planting import plant
from metaballs.meshing.adaptive.surfaces import Surface
from metaballs.meshing.adaptive.welding import real_vertices
from metaballs.meshing.cases import AXIS_SHIFT, CASES
from metaballs.meshing.classify import CASE_SHIFT, CELLS, FACES, PLACE, VERTICES
from metaballs.meshing.hiding import LEVEL_WITH
from metaballs.meshing.seams import block_at


def _edges(case: int) -> list[tuple[int, int, int]]:
    """Each crossed edge's axis and first corner, and a place of its vertex in the triangles."""
    slots = CASES[case, : CASES[case, -1]].tolist()
    edges = [(s >> AXIS_SHIFT, s & 1 | s >> 3 & 2 | s >> 6 & 4, slots.index(s)) for s in {*slots}]
    return sorted(edges) + [(-1, 0, 0)] * (13 - len(edges))


_EDGES = np.array([*map(_edges, range(256))], np.int8)
_CUBE = np.arange(8)[:, None] >> np.arange(3) & 1


@inline
def _cell_at(draft: Draft, block: int, x: int, y: int, z: int) -> int:
    """Its row among the crossed cells, or -1."""
    if block < 0:
        return -1
    (cells, _, starts), place = draft.found, x % STEP | y % STEP << 4 | z % STEP << 8
    return place_of(cells, starts[block, CELLS], starts[block + 1, CELLS], place, PLACE)


@kernel
def _find_mistaken(solid: Solid, draft: Draft, places: Array, out: Array) -> None:
    """For each cell, a mask of the corners at which the draft and the field may disagree."""
    block, (lattice, (cell, _, _), _) = -1, draft.grid
    for n in range(len(places)):
        x, y, z = vector_of(places, n)
        block, out[n] = block_at(draft.blocks.corners, (z // STEP, y // STEP, x // STEP), block), 0
        if block < 0:
            continue
        place = doubles(iota() & 1) + x, doubles(iota() >> 1 & 1) + y, doubles(iota() >> 2 & 1) + z
        brick = Brick(members_of(draft.blocks, block), lattice, cell, False)
        level, signs = probe_world(solid, brick, madd(lattice, place, cell))[0], 0
        for pair in range(4):
            own = draft.signs[block, y % STEP + (pair & 1) + (z % STEP + (pair >> 1)) * SIDE]
            signs |= (own >> x % STEP & 3) << 2 * pair
        out[n] = bits(level > 0) ^ signs | bits(abs(level) < LEVEL_WITH)


@kernel
def _adopt(
    leaves: Array,
    tree: Octree,
    draft: Draft,
    wanted: Array,
    holes: Array,
    origins: Array,
    out: Vertices,
) -> int:
    """Each vertex is listed by the lowest of the wanted leaves round it."""
    path, tables, count = stack(DEEPEST, np.int64), stack(TABLES, np.int32), 0
    path[:], block = -1, -1
    for n in range(len(leaves)):
        leaf, corner = leaves[n], tree.corners[leaves[n] >> 3]
        x, y, z = corner[0] + (leaf & 1), corner[1] + (leaf >> 1 & 1), corner[2] + (leaf >> 2 & 1)
        block = block_at(draft.blocks.corners, (z // STEP, y // STEP, x // STEP), block)
        holes[n] = cell = _cell_at(draft, block, x, y, z)
        if cell < 0 or tree.children[leaf]:
            continue
        around = tables[visit(tree, leaf >> 3, path, tables) :]
        case, face = draft.found.cells[cell] >> CASE_SHIFT, draft.firsts[cell]
        for edge in range(13):
            axis, first, at = vector_of(_EDGES[case], edge)
            if axis < 0:
                break
            leaving = case >> first & 1
            slot = CORNERS[leaf & 7] + CORNERS[first] + SAMPLES * axis
            _, lost = fill_ring(tree, around, slot, leaving, out, count)
            for place in range(4):
                other = out.rings[unsigned(count), place]
                lost |= wanted[unsigned(other)] & (other < leaf)
            origins[count], count = draft.faces[face + at // 3, at % 3], count + (not lost)
    for n in range(count):  # Apart from the branches above, these reads can overlap.
        vertex = unsigned(origins[n])
        for axis in range(3):
            out.points[n, axis] = draft.vertices[vertex, axis]
            out.normals[n, axis] = draft.normals[vertex, axis]
        out.lifts[n], out.tolerances[n] = draft.lifts[vertex], draft.tolerances[vertex]
    return count


@kernel
def _vacate(
    draft: Draft, cells: Array, taken: Array, vertices: Array, faces: Array
) -> tuple[int, int]:
    """List the rows of these cells' faces, and of their vertices that are not taken."""
    listed = count = 0
    for cell in cells:
        for face in range(draft.firsts[cell], draft.firsts[cell + 1]):
            faces[count], count = face, count + 1
            for vertex in draft.faces[face]:
                vertices[listed] = vertex
                listed, taken[unsigned(vertex)] = listed + (not taken[unsigned(vertex)]), True
    return listed, count


@kernel
def _move_in(
    patch: Surface, stays: Array, numbers: Array, vacant: tuple[Array, Array], out: Surface
) -> int:
    """A vertex with no number takes a vacant row. Return how many faces have."""
    (vertices, faces), taken, count = vacant, 0, 0
    for vertex in range(len(stays)):
        if stays[vertex] and numbers[vertex] < 0:
            numbers[vertex] = at = vertices[taken]
            taken += 1
            for axis in range(3):
                out.vertices[at, axis] = patch.vertices[vertex, axis]
                out.normals[at, axis] = patch.normals[vertex, axis]
    for face in range(len(patch.faces)):
        if stays[unsigned(patch.faces[face, 0])]:
            for corner in range(3):
                out.faces[unsigned(faces[count]), corner] = numbers[
                    unsigned(patch.faces[face, corner])
                ]
            count += 1
    return count


def _wrong_corners(solid: Solid, draft: Draft, places: Array) -> Array:
    masks = np.empty(len(places), np.uint8)

    def work(start: int, stop: int) -> None:
        _find_mistaken(solid, draft, places[start:stop], masks[start:stop])

    parallel_for(work, len(places), grain_size(len(places), 64))
    return np.unpackbits(masks[:, None], 1, bitorder="little")


def _keys(places: Array) -> list[bytes]:
    return list(places.view("V24").ravel().tolist())


def _with_room(array: Array, rows: int) -> Array:
    return array if rows <= len(array) else np.resize(array, (rows, 3))


class Patches(Extraction):
    def __init__(self, builder: Builder, draft: Draft, audit: Audit) -> None:
        super().__init__(builder)
        self._draft, self._audit, self._holes = draft, audit, np.zeros(len(draft.firsts), bool)
        self._adopted: list[tuple[slice, Array]] = []
        """Each turn's rows in the table of vertices, and their numbers in the draft."""
        self._checked = set[bytes]()
        """With a proxy, the cells that have been split."""
        builder.sow(draft.grid.spacing[0])
        self._failed = plant(builder, np.vstack([audit.failing, self._mistaken(audit.failing)]))
        builder.split(self._failed)

    @override
    def split(self, leaves: Array) -> Array:
        """Those that are cells of the draft get their neighbours first."""
        tree = self.builder.octree()
        cells = leaves[tree.cells[leaves >> 3] == tree.coarsest]
        places = tree.corners[cells >> 3] + (cells[:, None] >> np.arange(3) & 1)
        more = plant(self.builder, np.vstack([places, self._mistaken(places)]))[len(places) :]
        return super().split(np.concatenate([leaves, more]))

    def _mistaken(self, places: Array) -> Array:
        """The cells round any corner of these that a proxy put on the wrong side, and so on."""
        found = [places[:0]]
        while len(self._draft.signs) and len(places):
            self._checked.update(_keys(places))
            cells, corners = _wrong_corners(self.builder.solid, self._draft, places).nonzero()
            around = ((places[cells] + _CUBE[corners])[:, None] - _CUBE).reshape(-1, 3)
            rows = {key: n for n, key in enumerate(_keys(around)) if key not in self._checked}
            found.append(places := around[list(rows.values())])
        return np.concatenate(found)

    @override
    def start(self, tree: Octree) -> Array:
        wanted = ~super().start(tree)
        wanted[Vertices(*self.table.columns).rings] = wanted[self._failed] = True
        return self._adopting(tree, wanted)

    @override
    def renew(self, tree: Octree, refused: Array) -> Array:
        # They come back with new rings, for the leaves that are filled again.
        Vertices(*self.table.columns).rings[self._adopted[-1][0]] = 0
        return self._adopting(tree, super().renew(tree, refused))

    def _adopting(self, tree: Octree, wanted: Array) -> Array:
        """Add the draft's vertices on the wanted leaves to the table, and pass the mask on."""
        table = self.table
        leaves = np.flatnonzero(wanted)
        leaves = leaves[tree.cells[leaves >> 3] == tree.coarsest]
        holes = np.empty_like(leaves)

        def work(start: int, stop: int) -> list[Array]:
            out = blank_vertices(room := 12 * (stop - start) + 1)
            origins = np.empty(room, np.int32)
            some = slice(start, stop)
            count = _adopt(leaves[some], tree, self._draft, wanted, holes[some], origins, out)
            return [array[:count] for array in (origins, *out)]

        runs, first = parallel_for(work, len(leaves), grain_size(len(leaves), 2048)), len(table)
        table.extend([run[1:] for run in runs])
        self._adopted.append((slice(first, len(table)), np.concatenate([run[0] for run in runs])))
        self._holes[holes] = True  # The last is to spare, for the leaves that are not crossed.

        return wanted

    def spliced(self) -> MeshData:
        """The draft, with the patches in its holes."""
        patch, crossings, cell = self.surface()
        self._audit.mend(self._draft.faces)  # Until now, `_adopt` needed the table's own order.
        origins = np.full(len(patch.vertices), -1, np.int32)
        for rows, numbers in self._adopted:
            origins[rows] = numbers
        stays = real_vertices(patch, crossings, origins >= 0)
        draft, cells = self._draft, np.flatnonzero(self._holes[:-1])
        count, total = draft.found.starts[-1, [VERTICES, FACES]].tolist()
        taken = np.zeros(count + 1, bool)
        taken[origins[stays]] = True
        new = int(np.count_nonzero(stays & (origins < 0)))
        vertices = np.empty(12 * len(cells) + new + 1, np.int32)
        faces = np.empty(5 * len(cells) + len(patch.faces), np.int32)
        free, open_faces = _vacate(draft, cells, taken, vertices, faces)
        more, further = max(new - free, 0), max(len(patch.faces) - open_faces, 0)
        vertices[free : free + more] = np.arange(count, count + more)
        faces[open_faces : open_faces + further] = np.arange(total, total + further)
        points, normals = (_with_room(a, count + more) for a in (draft.vertices, draft.normals))
        out = patch._replace(
            vertices=points, normals=normals, faces=_with_room(draft.faces, total + further)
        )
        filled = _move_in(patch, stays, origins, (vertices, faces), out)
        total += max(filled - open_faces, 0)
        data = MeshData(
            points[: count + more], out.faces[:total], normals[: count + more], None, {}, cell
        )
        if new >= free and filled >= open_faces:
            return data
        used = np.ones(len(data.vertices), bool)  # A speck has gone, and left rows vacant.
        used[vertices[new:free]] = False
        return data._replace(faces=np.delete(data.faces, faces[filled:open_faces], 0)).keeping(used)
