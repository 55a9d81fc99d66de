"""A draft: marching cubes on a uniform grid, for many plain balls of like size, and a part.

There most cells of an octree would be of one size, and a grid makes those many times faster. Each
vertex gets the field's Hessian. That lifts it as the octree would, and tells where the triangles
may miss the tolerance. `auditing` measures those, and `patching` gives what fails to the octree.
A part's distance would be too slow for that, so `sampling` makes a proxy for it.
"""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import ORIGIN, SCALE, SHAPED, WEIGHT, Balls, offset_to
from metaballs.blocks.boxes import box_of
from metaballs.blocks.culling import enter_region, near_box, spans_of
from metaballs.blocks.grid import LAYER, Grid
from metaballs.blocks.probes import NO_ATTRIBUTES, Scratch
from metaballs.blocks.proxies import STRIDE, Node, Proxy, root_at, term_at
from metaballs.blocks.regions import Regions, corner_of, members_of
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load_some, store_some, unsigned
from metaballs.compute.simd import WIDTH, Lanes, doubles, floats, iota
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.data.meshes import face_normals
from metaballs.field.extent import lone_radii, outer_box
from metaballs.field.falloffs import Gaussian, Smooth, Spline, Wyvill
from metaballs.field.field import Field
from metaballs.field.narrow_band import STEP, Domain, surface_blocks
from metaballs.field.skins import frame_of
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import maximum, minimum, sqrt, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.terms import gradient_of, term_of
from metaballs.formulas.vectors import Vector, dot, madd, normalized, scaled, thrice
from metaballs.meshing.adaptive.bricks import Solid
from metaballs.meshing.adaptive.sampling import blocks_beside, leaks, proxied_part, proxy_of
from metaballs.meshing.adaptive.splitting import GAP, lift_for, slide_for
from metaballs.meshing.adaptive.tolerances import OFFSETS, Lattice, Tolerances
from metaballs.meshing.cases import AXIS_SHIFT
from metaballs.meshing.classify import (
    ALONG_SHIFT,
    ALONG_STEPS,
    FACES,
    VERTICES,
    CrossedCells,
    classify_all,
)
from metaballs.meshing.uniform import allocate
from metaballs.meshing.vertices import store_rows

_GENTLE = Smooth, Wyvill, Spline, Gaussian
"""The falloffs that end, and have no kink."""
_MANY = 100
"""With fewer balls the octree is quick enough."""
_ALONE, _BLENDED = 1.5, 1.17
"""The cell, in roots of a radius times its tolerance. The creases between balls need a finer one,
or else their patches cost more than the grid saves."""
_SAMPLE = 16
_SMALL = 1.3
"""In cells: the least radius that a draft surely sees."""
_MOST_WASTE = 2.0
"""A draft may have this many times the triangles that each ball's own cell would give."""
_MOST_BARE = 2.0
"""A part may have this many times the balls' area. It would need far fewer triangles."""
_SPARSEST = 500
"""The most cells in the field's box for each triangle, since a proxy's tables fill that box."""
_STEP = 1 / 256
"""In q: over this, a curve's slope gives its second derivative."""
_SAG = 3 / 8
"""The most that a triangle in a cell can sag, for each unit of curvature, in cells."""
_SHOWS = np.float32(0.45)
"""A ball's tolerance holds this far from its own surface toward the end of its reach, in q."""
_LEEWAY = 0.8
"""The share of a typical tolerance that a proxy may use up."""
_SPARE = 0.2
"""The room for the patches, as a share of the draft. It takes no memory until it is used."""


class Plan(NamedTuple):
    lattice: Lattice
    small: Array
    """A mask of the balls that are too small for the grid."""
    triangles: float
    """About how many there would be, were no ball to touch another."""
    part: int | None = None
    """The ball that needs a proxy."""


class Draft(NamedTuple):
    grid: Grid
    blocks: Regions
    found: CrossedCells
    vertices: Array
    normals: Array
    faces: Array
    """These three have room to spare. `auditing` fills in the faces."""
    lifts: Array
    tolerances: Array
    risks: Array
    """How far the triangles at each vertex may be from the surface, in its tolerance."""
    firsts: Array
    """Each crossed cell's first face, and last the count of faces."""
    signs: Array
    """With a proxy, each block's masks of the samples that it puts inside. Otherwise no rows."""


class _Taylor(NamedTuple):
    """The field round lanes of points, to the second order. Lengths are in cells."""

    level: Lanes
    gradient: Vector
    hessian: tuple[Vector, Vector, Vector]
    tolerance: Lanes
    creased: Lanes
    """Where the Hessian tells nothing of the error."""


@inline
def _with_part(field: _Taylor, curve: Curve, proxy: Proxy, found: tuple[Node, Lanes]) -> _Taylor:
    """Its surface counts as flat. How far its error may move the whole comes off the tolerance."""
    (root, way), error = found
    way = scaled(way, 1 / STRIDE)
    slope, (a, b, c) = _slope(curve, root, proxy.weight), field.hessian
    bend = where(root > 0, (_slope(curve, root + _STEP, proxy.weight) - slope) * (1 / _STEP), 0)
    level, gradient = field.level + term_at(proxy, curve, root), madd(field.gradient, way, slope)
    hessian = madd(a, way, bend * way[0]), madd(b, way, bend * way[1]), madd(c, way, bend * way[2])
    moves = maximum(error, 0) * abs(slope) / sqrt(dot(gradient, gradient) + 1e-20)
    tolerance = maximum(field.tolerance - moves, field.tolerance / 64)
    return _Taylor(level, gradient, hessian, tolerance, error < 0)


@inline
def _slope(curve: Curve, root: Lanes, weight: float) -> Lanes:
    return curve.slope(root * root) * root * (2 * weight)


@inline
def _expand(
    curve: Curve,
    balls: Balls,
    members: Array,
    tolerances: Tolerances,
    points: Vector,
    origin: Vector,
    cell: float,
    proxy: Proxy | None,
) -> _Taylor:
    level, gradient, tolerance = floats(-1), thrice(floats(0)), floats(tolerances.most)
    xx = xy = xz = yy = yz = zz = even = floats(0)
    for member in members:
        ball = unsigned(member)
        weight, scale = balls.terms[ball, WEIGHT], balls.terms[ball, SCALE] * np.float32(cell)
        x, y, z = away = offset_to(balls, ball, points, origin)
        q, factor = dot(away, away), (weight + weight) * scale * scale
        level += term_of(curve, q, weight)
        gradient = madd(gradient, gradient_of(curve, q, away, weight, scale), 1)
        even += curve.slope(q) * factor
        bend = (curve.slope(q + _STEP) - curve.slope(q)) * (factor * np.float32(2 / _STEP))
        xx, xy, xz = xx + bend * x * x, xy + bend * x * y, xz + bend * x * z
        yy, yz, zz = yy + bend * y * y, yz + bend * y * z, zz + bend * z * z
        shows = (
            q < _SHOWS + (np.float32(1) - _SHOWS) * tolerances.radii[ball] * tolerances.radii[ball]
        )
        tolerance = where(shows, minimum(tolerance, tolerances.each[ball]), tolerance)
    hessian = (xx + even, xy, xz), (xy, yy + even, yz), (xz, yz, zz + even)
    field = _Taylor(level, gradient, hessian, tolerance * (1 / cell), iota() < 0)
    if proxy is not None:
        field = _with_part(field, curve, proxy, root_at(proxy, points, origin))
    return field


@inline
def _times(rows: tuple[Vector, Vector, Vector], vector: Vector) -> Vector:
    return dot(rows[0], vector), dot(rows[1], vector), dot(rows[2], vector)


@inline
def _settle(field: _Taylor, way: Vector, along: Lanes) -> tuple[Lanes, Vector, Lanes, Lanes]:
    """Where each vertex belongs on its edge, and there its normal, lift and risk."""
    level, gradient, (a, b, c), tolerance, creased = field
    unit = -1 / sqrt(dot(gradient, gradient) + 1e-20)
    normal = scaled(gradient, unit)
    turn, change = _times(field.hessian, normal), _times(field.hessian, way)
    outward, twist = dot(turn, normal), dot(turn, turn)
    # The principal curvatures are `mean` plus and minus `spread`.
    mean = (a[0] + b[1] + c[2] - outward) * unit / 2
    squares = dot(a, a) + dot(b, b) + dot(c, c) - 2 * twist + outward * outward
    spread = sqrt(maximum(squares * unit * unit / 2 - mean * mean, 0))

    height, slope = level * unit, dot(normal, way)
    place = clamp(along + slide_for(lift_for(mean, tolerance) - height, slope), GAP, 1 - GAP)
    slide = place - along
    height += slide * (slope + slide * dot(change, way) * unit / 2)
    error = maximum(
        height + _SAG * maximum(spread - mean, 0), _SAG * maximum(spread + mean, 0) - height
    )
    # Where the gradient changes by much of itself within a cell, so may the curvature.
    error *= maximum(1, 2 * sqrt(twist) * -unit)
    return (
        place,
        normalized(scaled(madd(gradient, change, slide), -1)),
        height,
        where(creased, np.inf, error / tolerance),
    )


@kernel
def _fill_vertices(
    start: int,
    stop: int,
    curve: Curve,
    balls: Balls,
    tolerances: Tolerances,
    scratch: Scratch,
    draft: Draft,
    proxy: Proxy | None,
) -> None:
    (_, crossings, starts), cell = draft.found, draft.grid.spacing[0]
    for block in range(start, stop):
        origin = box_of(draft.grid, corner_of(draft.blocks, block), 1, 3)[0]
        members, last = members_of(draft.blocks, block), starts[block + 1, VERTICES]
        enter_region(balls, members, origin, scratch)
        for at in range(starts[block, VERTICES], last, WIDTH):
            count = minimum(WIDTH, last - at)
            crossing = where(iota() < count, load_some(crossings, at, count), crossings[at])
            axis, along = crossing >> AXIS_SHIFT & 3, floats(crossing >> ALONG_SHIFT) / ALONG_STEPS
            way = floats(axis == 0), floats(axis == 1), floats(axis == 2)
            sample = floats(crossing & 15), floats(crossing >> 4 & 15), floats(crossing >> 8 & 15)
            points = scaled(madd(madd(sample, thrice(STEP), -0.5), way, along), cell)
            near = near_box(balls, members, scratch, spans_of(points, iota() >= 0, ORIGIN, 0.0))
            field = _expand(curve, balls, near, tolerances, points, origin, cell, proxy)
            along, normal, lift, risk = _settle(field, way, along)
            # The octree finds a sample's coordinates in this way too, and so gets the same bits.
            (x, y, z), (i, j, k) = madd(sample, way, along), corner_of(draft.blocks, block)
            place = doubles(x) + i * STEP, doubles(y) + j * STEP, doubles(z) + k * STEP
            store_rows(draft.vertices, at, madd(draft.grid.origin, place, cell), count)
            store_rows(draft.normals, at, normal, count)
            store_some(draft.lifts, at, lift * cell, count)
            store_some(draft.tolerances, at, field.tolerance * cell, count)
            store_some(draft.risks, at, risk, count)


def _blending(centers: Array, reaches: Array) -> float:
    """About what share of these spheres meet another."""
    some, centers = slice(0, None, len(centers) // _SAMPLE), centers - centers[0]
    squares = np.einsum("ij,ij->i", centers, centers)
    gaps = squares[some, None] + squares - 2 * np.einsum("ij,kj->ik", centers[some], centers)
    return float(np.mean((gaps < np.square(reaches[some, None] + reaches)).sum(axis=1) > 1))


def _area(field: Field, part: int) -> float:
    """About, for one of many faces."""
    assert field.sdfs is not None
    sdf = field.sdfs[part]
    some = sdf.faces[:: 1 + len(sdf.faces) // 2000]
    normals = face_normals(sdf.vertices[some] @ frame_of(field, part).T)
    return float(np.linalg.norm(normals, axis=1).mean()) / 2 * len(sdf.faces)


def plan_for(field: Field, tolerances: Tolerances) -> Plan | None:
    """None if a grid does not suit the field."""
    balls, part = field.balls, proxied_part(field)
    plain = np.count_nonzero(balls.terms[:, SHAPED]) == (part is not None) and balls.tree is None
    if not (plain and isinstance(field.falloff, _GENTLE)):
        return None
    if len(live := np.flatnonzero(tolerances.radii * ~field.is_part)) < _MANY:
        return None
    radii = tolerances.radii[live].astype(float) / (scales := balls.terms[live, SCALE])
    rims = 1 / scales - lone_radii(field, chosen=live)
    blending = _blending(balls.centers[live], radii + rims / 3)
    cells = np.interp(blending, (0, 0.5), (_ALONE, _BLENDED)) * np.sqrt(
        radii * np.minimum(tolerances.each[live], tolerances.most)
    )
    cell = float(np.partition(cells, len(cells) // 4)[len(cells) // 4])
    # A ball's term changes over its radius, or over the rim beyond that if it is narrower.
    small = np.zeros(len(field), bool)
    small[live] = np.minimum(radii, rims) < _SMALL * cell
    squares, needed = np.square(radii / cell).sum(), np.square(radii / cells).sum()
    if squares > _MOST_WASTE * needed or np.count_nonzero(small) > len(live) / 10:
        return None
    x, y, z = (cell * OFFSETS[0]).tolist()
    plan = Plan(Lattice((x, y, z), cell), small, 12 * math.pi * float(squares))
    if part is None:
        return plan
    more, reach = 3 * _area(field, part) / cell**2, 1 / balls.terms[part, SCALE]
    crisp = min(tolerances.radii[part], 1 - tolerances.radii[part]) * reach < _SMALL * cell
    sparse = np.ptp(outer_box(field), axis=0).prod() / cell**3 > _SPARSEST * plan.triangles
    if crisp or sparse or more > _MOST_BARE * plan.triangles:
        return None
    return plan._replace(triangles=plan.triangles + more, part=part)


def drafted(field: Field, tolerances: Tolerances, plan: Plan) -> tuple[Draft, Solid, Array] | None:
    """A draft with no faces yet, the solid that it is true to, and each block's doubts.

    None if a proxy's surface leaves the blocks.
    """
    (origin, cell), everywhere = plan.lattice, (math.inf, math.inf, math.inf)
    grid = Grid(origin, (cell, cell, cell), STEP)
    domain = Domain(grid, scaled(everywhere, -1), everywhere)
    if plan.part is None:
        balls, blocks, proxy = field.balls, surface_blocks(field, domain), None
    else:
        most = min(tolerances.most, float(tolerances.each[plan.part]))
        leeway = _LEEWAY * min(float(np.median(tolerances.each)), most)
        tolerances = tolerances._replace(most=most)
        balls, blocks = blocks_beside(field, plan.part, domain)
        proxy = proxy_of(field, plan.part, domain, blocks.corners, leeway)
    count, longest = len(blocks.spans), int(blocks.counts.max(initial=0))
    doubts, signs = (
        np.zeros((count, LAYER), np.int32),
        np.empty((count if proxy else 0, LAYER), np.int32),
    )
    found = classify_all(field.curve, balls, domain, blocks, proxy and signs, False, doubts, proxy)
    if proxy and leaks(blocks.corners, signs):
        return None
    vertices, faces = found.starts[-1, VERTICES], found.starts[-1, FACES]
    arrays = allocate(int(vertices * (1 + _SPARE)), int(faces * (1 + _SPARE)))
    firsts = np.full(len(found.cells) + 1, faces, np.int32)
    notes = np.empty((3, vertices), np.float32)
    draft = Draft._make([grid, blocks, found, *arrays, *notes, firsts, signs])

    def work(start: int, stop: int) -> None:
        scratch = Scratch.sized(longest, NO_ATTRIBUTES)
        _fill_vertices(start, stop, field.curve, balls, tolerances, scratch, draft, proxy)

    parallel_for(work, count, min(grain_size(count, 32), 2048), "Building the mesh")
    return draft, Solid(field.curve, balls, *domain[1:], proxy), doubts
