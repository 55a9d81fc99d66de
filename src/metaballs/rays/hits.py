"""The normal and the colour at each ray's hit. The distance gets a last Newton step."""

from metaballs.arrays import Array
from metaballs.blocks.blending import attributes_at
from metaballs.blocks.boxes import box_of
from metaballs.blocks.culling import near_box, spans_of
from metaballs.blocks.interpolants import Distant
from metaballs.blocks.probes import Attributes, sum_at
from metaballs.blocks.regions import corner_of, members_of
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load, wide
from metaballs.compute.simd import WIDTH, Lanes, bits, doubles, floats, lane, lowest_bit
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import maximum, where
from metaballs.formulas.rays import cap_at, refine_hit
from metaballs.formulas.vectors import Vector, choose, madd
from metaballs.rays.packets import (
    DIRECTION,
    DISTANCE,
    ORIGIN,
    Workspace,
    enter_block,
    is_hit,
    load_row,
    load_vector,
    narrow,
    store_row,
    store_vector,
)
from metaballs.rays.scene import RayScene, corners_of

NORMAL, COLOR, CLEARANCE, HIT_ROWS = 0, 3, 6, 7
"""Hits are (7, n) float32. A normal points outward. A new ray that starts `CLEARANCE` along it,
or against it, is clear of the surface."""


@inline
def _probe(
    curve: Curve,
    scene: RayScene,
    block: int,
    point: Vector,
    chosen: Lanes,
    paints: Attributes,
    work: Workspace,
) -> tuple[Lanes, Vector, Vector]:
    """The value, gradient and colour at those of the points that are in this block."""
    balls = scene.balls
    box = box_of(scene.grid, corner_of(scene.blocks, block), 1, balls.centers.shape[1])
    scratch, distant = (
        enter_block(scene, block, box[0], work),
        Distant(scene.blocks.far, block, box),
    )
    near = near_box(
        balls, members_of(scene.blocks, block), scratch, spans_of(point, chosen, box[0], 0.0)
    )
    value, gradient = sum_at(curve, balls, near, point, True, distant)
    if not paints.channels.shape[1]:
        return value, gradient, gradient
    attributes_at(curve, balls, near, point, distant, paints, scratch)
    blends = scratch.blends
    return value, gradient, (load(blends, 0), load(blends, WIDTH), load(blends, 2 * WIDTH))


@kernel
def resolve_hits(
    curve: Curve,
    scene: RayScene,
    rays: Array,
    count: int,
    blocks: Array,
    paints: Attributes,
    usual: Vector,
    hits: Array,
    work: Workspace,
) -> None:
    """The colour is `usual` where the balls have none."""
    for at in range(0, count, WIDTH):
        distance, hit = load_row(rays, DISTANCE, at), is_hit(rays, at)
        if not bits(hit):
            continue
        direction = load_vector(rays, DIRECTION, at)
        point = madd(load_vector(rays, ORIGIN, at), direction, where(hit, distance, 0))
        value, owners = floats(0), load(blocks, at)
        gradient, color = (value, value, value), narrow(usual)
        left = hit & (owners >= 0)
        while bits(left):
            block = wide(lane(owners, lowest_bit(bits(left))))
            chosen = left & (owners == block)
            found = _probe(curve, scene, block, point, chosen, paints, work)
            value, gradient = where(chosen, found[0], value), choose(chosen, found[1], gradient)
            color = choose(chosen & (scene.colors.shape[1] > 0), found[2], color)
            left &= ~chosen

        low, high = corners_of(scene.bounds)
        cap = cap_at(low, high, point, 1e-6 * scene.stride)
        normal, shift, clearance = refine_hit(value, gradient, cap, narrow(direction), scene.stride)
        store_row(rays, DISTANCE, at, where(hit, maximum(distance + doubles(shift), 0), distance))
        store_vector(hits, NORMAL, at, normal)
        store_vector(hits, COLOR, at, color)
        store_row(hits, CLEARANCE, at, clearance)
