"""The normal and the colour at a ray's hit, on the GPU. The distance gets a last Newton step."""

from typing import NamedTuple

from metaballs.formulas.ops import Real, maximum
from metaballs.formulas.rays import cap_at, refine_hit
from metaballs.formulas.vectors import Vector, madd
from metaballs.gpu.sums import sums_at
from metaballs.rays.gpu_scene import GpuRayScene

_ROUNDING = 5e-7
"""How far out a place may be in float32, for each unit of the lengths that it is the sum of."""


class HitPoint(NamedTuple):
    distance: Real
    point: Vector
    outward: Vector
    color: Vector
    clearance: Real
    """A new ray that starts this far along the normal, or against it, is clear of the surface."""


def slack_of(origin: Vector, distance: Real) -> Real:
    return _ROUNDING * (1 + distance + maximum(maximum(*map(abs, origin[:2])), abs(origin[2])))


def resolve_hits(
    scene: GpuRayScene, block: int, origin: Vector, direction: Vector, distance: Real, usual: Vector
) -> HitPoint:
    """The colour is `usual` where the balls have none."""
    point = madd(origin, direction, distance)
    sums = sums_at(scene.curve, scene.balls, scene.bytecode, block, point, far=scene.far)
    slack = slack_of(origin, distance)
    cap = cap_at(scene.low, scene.high, point, slack)
    outward, shift, clearance = refine_hit(sums.value, sums[1:4], cap, direction, 1.0)
    distance = maximum(distance + shift, 0)
    color = usual if scene.balls.colors is None else sums.means()[0]
    point = madd(origin, direction, distance)
    return HitPoint(distance, point, outward, color, maximum(clearance, 2 * slack))
