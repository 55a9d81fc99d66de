"""Ray marching within one block: the first crossing of each of 16 rays.

A ray advances only over a segment that a bound proves clear, so it misses no small ball, thin
neck or grazed edge. The bound is exact at both ends and its slack shrinks with the square of the
segment, so a few steps find a crossing.
`side` is 1 for rays that are outside and -1 for those inside.
"""

from metaballs.blocks.boxes import box_of
from metaballs.blocks.csg import totals_needed
from metaballs.blocks.culling import near_box, span
from metaballs.blocks.interpolants import Distant
from metaballs.blocks.ray_bounds import RaySegment, bound_along, prepare_segments
from metaballs.blocks.regions import corner_of, members_of
from metaballs.compute.jit import inline
from metaballs.compute.simd import Lanes, bits, doubles, floats
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import minimum, where
from metaballs.formulas.rays import STUCK, advance
from metaballs.formulas.vectors import Vector, madd
from metaballs.rays.packets import INFINITY, Workspace, enter_block, narrow
from metaballs.rays.scene import RayScene


@inline
def _search(
    curve: Curve,
    scene: RayScene,
    distant: Distant,
    segment: RaySegment,
    at: Lanes,
    side: int,
    any_hit: bool,
) -> tuple[Lanes, Lanes]:
    """Which rays cross within the segment, and where."""
    going, step = at < segment.length, floats(scene.stride / 2)
    found = going & ~going
    hasty = any_hit and totals_needed(scene.balls.tree) == 1  # A union's `end` is only a bound.
    while bits(going):
        step = minimum(step, segment.length - at)
        start, end, bulge = bound_along(curve, scene.balls, segment, at, step, side, distant)
        bound = start - side, end - side, bulge
        arrived, more, moved, step = advance(bound, step, segment.length - at, STUCK * scene.stride)
        found |= going & (arrived | (end > side) & hasty)
        at = where(going, at + moved, at)
        going &= ~found & more
    return found, at


@inline
def march(
    curve: Curve,
    scene: RayScene,
    block: int,
    origin: Vector,
    direction: Vector,
    enter: Lanes,
    leave: Lanes,
    side: int,
    any_hit: bool,
    work: Workspace,
) -> Lanes:
    """Each ray's first crossing from `enter` to `leave`, or infinity. `any_hit` may fall short."""
    balls, members = scene.balls, members_of(scene.blocks, block)
    box = box_of(scene.grid, corner_of(scene.blocks, block), 1, balls.centers.shape[1])
    scratch = enter_block(scene, block, box[0], work)
    direction32, distant = narrow(direction), Distant(scene.blocks.far, block, box)
    longest = scene.stride * (1 if len(members) > 64 else 8)
    hits, going = doubles(INFINITY), enter < leave
    while bits(going):
        length = where(going, minimum(leave - enter, longest), 0)
        start, end = madd(origin, direction, enter), madd(origin, direction, enter + length)
        x = span(start[0], end[0], going, box[0][0], 0.0)
        y = span(start[1], end[1], going, box[0][1], 0.0)
        z = span(start[2], end[2], going, box[0][2], 0.0)
        near = near_box(balls, members, scratch, (x, y, z))
        room = RaySegment(start, direction32, floats(length), work.passed, work.passes)
        count, at = prepare_segments(balls, near, room)
        segment = RaySegment(start, direction32, floats(length), work.passed[:count], work.passes)
        at = at if side > 0 else floats(0)
        found, at = _search(curve, scene, distant, segment, at, side, any_hit)
        hits = where(found, enter + doubles(at), hits)
        going &= ~found & (longest < leave - enter)
        enter += length
    return hits
