"""A draft's faces, and the cells in which it cannot be trusted.

A cell fails if no fan of its contour is near enough to the surface, if that contour is ambiguous,
if something may hide beside a corner, or if a ball that is too small for the grid reaches it.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, Balls, offset_to
from metaballs.blocks.boxes import box_of, squared_gaps
from metaballs.blocks.culling import enter_region, near_box
from metaballs.blocks.grid import LAYER, SIDE
from metaballs.blocks.probes import NO_ATTRIBUTES, Scratch
from metaballs.blocks.regions import corner_of, members_of
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import stack, unsigned, vector_of
from metaballs.compute.simd import bits, floats, iota, lowest_bit
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.field.narrow_band import STEP
from metaballs.formulas.ops import maximum, minimum
from metaballs.formulas.vectors import Vector, madd, thrice
from metaballs.meshing.adaptive.bricks import Brick, Solid
from metaballs.meshing.adaptive.drafts import Draft
from metaballs.meshing.adaptive.straying import (
    CREASED,
    ROUNDED,
    Corner,
    corners_stray,
    may_stray,
    tolerance_of,
)
from metaballs.meshing.cases import CASES, is_ambiguous, loop_places
from metaballs.meshing.classify import CASE_SHIFT, CELLS, FACES, PLACE
from metaballs.meshing.faces import fill_faces
from metaballs.meshing.seams import neighbors_of

_AMBIGUOUS = np.array([*map(is_ambiguous, range(256))])
_LOOPS = np.array([*map(loop_places, range(256))], np.int32)

_RISKY = 1.0
"""In tolerances: a triangle is measured if a vertex's risk is over this."""
_MOST_FACES = 5 * STEP**3 + 1
_RUN = 48
_TRIANGLES = CASES[:, -1] // 3


class Audit(NamedTuple):
    failing: Array
    """(N, 3): the first sample of each cell that fails."""
    mended: Array
    """(M, 4): a face, and the vertices that it must have instead."""

    def mend(self, faces: Array) -> None:
        faces[self.mended[:, 0]] = self.mended[:, 1:]


@inline
def _mark_reach(balls: Balls, ball: int, origin: Vector, cell: float, failed: Array) -> None:
    """`origin` is the middle of the block."""
    half = thrice(floats(0.50001 * cell * balls.terms[ball, SCALE]))
    for at in range(LAYER - SIDE - 1):
        x, y, z = floats(iota()), floats(at % SIDE), floats(at // SIDE)
        middles = madd(thrice((1 - STEP) / 2 * cell), (x, y, z), cell)
        failed[at] |= bits(squared_gaps(offset_to(balls, ball, middles, origin), half)[0] < 1)


@inline
def _mark(failed: Array, cell: int) -> None:
    failed[unsigned((cell & PLACE) // SIDE)] |= 1 << (cell & SIDE - 1)


@inline
def _number_faces(draft: Draft, block: int, failed: Array) -> None:
    cells, _, starts = draft.found
    face = starts[block, FACES]
    for n in range(starts[block, CELLS], starts[block + 1, CELLS]):
        case = unsigned(cells[unsigned(n)] >> CASE_SHIFT)
        draft.firsts[unsigned(n)] = face
        face += _TRIANGLES[case]
        if _AMBIGUOUS[case]:
            _mark(failed, cells[n])


@inline
def _list_risky(draft: Draft, block: int, out: Array) -> int:
    count, risks = 0, draft.risks
    for face in range(draft.found.starts[block, FACES], draft.found.starts[block + 1, FACES]):
        a, b, c = vector_of(draft.faces, face)
        risk = maximum(maximum(risks[unsigned(a)], risks[unsigned(b)]), risks[unsigned(c)])
        out[unsigned(count)] = face
        count += risk > _RISKY
    return count


@inline
def _corner(draft: Draft, vertex: int) -> Corner:
    lift, tolerance = draft.lifts[unsigned(vertex)], draft.tolerances[unsigned(vertex)]
    return Corner(
        vector_of(draft.vertices, vertex), vector_of(draft.normals, vertex), lift, tolerance
    )


@inline
def _span(block: Brick, a: Corner, b: Corner, c: Corner, axis: int) -> tuple[float, float]:
    low = minimum(minimum(a.point[axis], b.point[axis]), c.point[axis]) - a.tolerance
    high = maximum(maximum(a.point[axis], b.point[axis]), c.point[axis]) + a.tolerance
    return low - block.origin[axis], high - block.origin[axis]


@inline
def _strays(
    solid: Solid, block: Brick, draft: Draft, corners: tuple[int, int, int], scratch: Scratch
) -> bool:
    i, j, k = corners
    a, b, c = _corner(draft, i), _corner(draft, j), _corner(draft, k)
    depth = CREASED if draft.risks[i] + draft.risks[j] + draft.risks[k] == np.inf else ROUNDED
    if not may_stray(a, b, c, depth):
        return False
    spans = _span(block, a, b, c, 0), _span(block, a, b, c, 1), _span(block, a, b, c, 2)
    near = near_box(solid.balls, block.members, scratch, spans)
    return corners_stray(
        solid, Brick(near, a.point, np.float64(tolerance_of(a, b, c)), False), a, b, c, depth
    )


@inline
def _refan(solid: Solid, block: Brick, draft: Draft, n: int, scratch: Scratch, out: Array) -> int:
    """List other triangles for crossed cell n that are near enough. Return how many, or else 0."""
    case, first = draft.found.cells[n] >> CASE_SHIFT, draft.firsts[n]
    count = _TRIANGLES[case]
    for hub in range(count + 2 if count > 2 else 2 * (count - 1)):
        for face in range(count):
            out[face, 0] = first + face
            for corner in range(3):
                place = _LOOPS[case, (hub + (face + corner) * (corner > 0)) % (count + 2)]
                out[face, 1 + corner] = draft.faces[first + place // 3, place % 3]
            if _strays(solid, block, draft, (out[face, 1], out[face, 2], out[face, 3]), scratch):
                break
        else:
            return count
    return 0


@inline
def _list_failed(failed: Array, corner: tuple[int, int, int], out: Array) -> int:
    count, (i, j, k) = 0, corner
    for at in range(LAYER - SIDE - 1):
        places = failed[at] & (1 << STEP) - 1 if at % SIDE < STEP else 0
        while places:
            out[count, 0] = i * STEP + lowest_bit(places)
            out[count, 1], out[count, 2] = j * STEP + at % SIDE, k * STEP + at // SIDE
            count, places = count + 1, places & places - 1
    return count


@kernel
def _audit(
    start: int,
    stop: int,
    solid: Solid,
    draft: Draft,
    doubts: Array,
    small: Array,
    scratch: Scratch,
    out: Audit,
) -> tuple[int, int]:
    risky, (cells, _, starts), failing, mended = stack(_MOST_FACES, np.int32), draft.found, 0, 0
    for block in range(start, stop):
        corner, members = corner_of(draft.blocks, block), members_of(draft.blocks, block)
        origin, failed = box_of(draft.grid, corner, 1, 3)[0], doubts[block]
        for ball in members:
            if small[ball]:
                _mark_reach(solid.balls, unsigned(ball), origin, draft.grid.spacing[0], failed)
        _number_faces(draft, block, failed)
        enter_region(solid.balls, members, origin, scratch)
        brick, n, settled = Brick(members, origin, 1.0, False), starts[block, CELLS], 0
        for face in risky[: _list_risky(draft, block, risky)]:
            if face < settled or not _strays(
                solid, brick, draft, vector_of(draft.faces, face), scratch
            ):
                continue
            while n + 1 < starts[block + 1, CELLS] and draft.firsts[n + 1] <= face:
                n += 1
            case = cells[n] >> CASE_SHIFT
            settled = draft.firsts[n] + _TRIANGLES[case]
            count = (
                0
                if _AMBIGUOUS[case]
                else _refan(solid, brick, draft, n, scratch, out.mended[mended:])
            )
            mended += count
            if not count:
                _mark(failed, cells[n])
        failing += _list_failed(failed, corner, out.failing[failing:])
    return failing, mended


def audited(solid: Solid, draft: Draft, doubts: Array, small: Array) -> Audit:
    """It fills in the faces. `small` marks the balls that are too small for the grid."""
    neighbors, longest = neighbors_of(draft.blocks.corners), int(draft.blocks.counts.max(initial=0))

    def work(start: int, stop: int) -> Audit:
        fill_faces(start, stop, draft.found, neighbors, draft.faces.reshape(-1))
        faces = draft.found.starts[stop, FACES] - draft.found.starts[start, FACES]
        out = Audit(
            np.empty(((stop - start) * STEP**3, 3), np.int64), np.empty((faces, 4), np.int32)
        )
        scratch = Scratch.sized(longest, NO_ATTRIBUTES)
        failing, mended = _audit(start, stop, solid, draft, doubts, small, scratch, out)
        return Audit(out.failing[:failing].copy(), out.mended[:mended].copy())

    count = len(neighbors)
    runs = parallel_for(work, count, min(grain_size(count, 8), _RUN), "Checking the mesh")
    return Audit(*map(np.concatenate, zip(*runs, strict=True)))
