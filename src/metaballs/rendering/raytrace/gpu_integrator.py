"""The megakernel integrator: one GPU thread traces a whole path, and stores nothing on the way."""

from typing import Any, NamedTuple

import numpy as np

from metaballs.blocks.grid import padded
from metaballs.formulas.light import Paint
from metaballs.formulas.materials import Hit, Lighting, Material, blurred, tone_mapped
from metaballs.formulas.ops import Real
from metaballs.formulas.paths import (
    Lens,
    bounce,
    escaped,
    face_forward,
    floor_shade,
    past_rim,
    ray_through,
    to_camera,
    to_floor,
)
from metaballs.formulas.vectors import Vector, dot, madd, unit
from metaballs.gpu.binder import func, given
from metaballs.gpu.tracer import Fixed
from metaballs.gpu.values import floats, qd
from metaballs.rays.gpu_hits import HitPoint, resolve_hits
from metaballs.rays.gpu_marching import intersect
from metaballs.rays.gpu_scene import FAR, GpuRayScene, upload_scene
from metaballs.rays.gpu_triangles import (
    GpuTriangles,
    intersect_triangles,
    resolve_triangles,
    upload_triangles,
)
from metaballs.rays.tracers import FieldTracer, TriangleTracer
from metaballs.rendering.raytrace.occlusion import NO_PYRAMID, ambient_visibility
from metaballs.rendering.raytrace.setup import RenderSetup
from metaballs.rendering.raytrace.shadows import lamp_visibility, sharp_reach, sharp_visibility


class GpuSetup(NamedTuple):
    """A `RenderSetup` in its scene's lengths. A part that is None is left out of the kernel."""

    scene: GpuRayScene | None
    triangles: GpuTriangles | None
    """It has one of the two."""
    stride: float
    """The scene's unit, in the world's."""
    lens: Lens
    lighting: Lighting
    material: Material
    max_bounces: Any
    """`Fixed`."""
    usual: Vector
    to_light: Any
    """A `Vector`, or None where there are no shadows."""
    outline: float | None
    pyramid: Any
    occlusion: bool
    floor: Any
    shadows: Any
    floor_shadows: Any
    background: Paint


def gpu_setup(setup: RenderSetup) -> GpuSetup:
    tracer, look, lens, lighting, to_light, pyramid, shadows, floor, on_floor, background, _ = setup
    scene = triangles = None
    if isinstance(tracer, TriangleTracer):
        triangles = upload_triangles(tracer.scene, tracer.triangles.bvh)
        origin, stride = np.array(tracer.scene.origin), tracer.scene.unit
    else:
        assert isinstance(tracer, FieldTracer)
        scene, origin = upload_scene(tracer.curve, tracer.scene, lens.eye)
        stride = tracer.scene.stride

    def placed(point: Vector) -> Vector:
        return padded((point - origin) / stride, 0.0)

    if pyramid is not NO_PYRAMID:
        pyramid = pyramid._replace(origin=placed(pyramid.origin), cell=pyramid.cell / stride)
    spans = np.array([lens.corner, lens.across, lens.down]) / (stride if lens.orthographic else 1)
    corner, across, down = (padded(span, 0.0) for span in spans)
    soft, on_floor = (
        v and v._replace(origin=placed(v.origin), cell=v.cell / stride) for v in (shadows, on_floor)
    )
    return GpuSetup(
        scene,
        triangles,
        stride,
        lens._replace(eye=placed(lens.eye), corner=corner, across=across, down=down),
        lighting,
        look.material,
        Fixed(look.max_bounces),
        tracer.usual,
        to_light if look.shadows else None,
        setup.outline,
        None if pyramid is NO_PYRAMID else pyramid,
        look.occlusion,
        floor and floor._replace(point=placed(floor.point)),
        soft,
        on_floor,
        background,
    )


def _intersect(setup: GpuSetup, *ray: Any) -> tuple[Real, int]:
    if setup.triangles is not None:
        return intersect_triangles(setup.triangles, *ray)
    assert setup.scene is not None
    return intersect(setup.scene, *ray)


def _resolve(
    setup: GpuSetup, block: int, origin: Vector, direction: Vector, distance: Real
) -> HitPoint:
    if setup.triangles is not None:
        return resolve_triangles(setup.triangles, block, origin, direction, distance, setup.usual)
    assert setup.scene is not None
    return resolve_hits(setup.scene, block, origin, direction, distance, setup.usual)


def _lamp(setup: GpuSetup, point: Vector, normal: Vector, start: Vector) -> Real:
    if setup.shadows is None:
        return floats(_intersect(setup, start, setup.to_light, FAR, True)[0] == FAR)
    distance = _intersect(setup, start, setup.to_light, sharp_reach(setup.shadows), False)[0]
    return lamp_visibility(setup.shadows, point, normal) * sharp_visibility(setup.shadows, distance)


@func
def _visibility(setup: GpuSetup, hit_point: HitPoint, normal: Vector, direction: Vector) -> Vector:
    """Trace shadow and outline rays from a primary hit, and read its ambient occlusion."""
    lit, ambient, rim = 1.0, 1.0, 0.0
    if qd.static(given(setup.to_light)):
        lit = 0.0
        if dot(normal, setup.to_light) > 0:
            start = madd(hit_point.point, normal, hit_point.clearance)
            lit = _lamp(setup, hit_point.point, normal, start)
    if qd.static(given(setup.pyramid)):  # noqa: SIM102
        if setup.occlusion:
            ambient = ambient_visibility(setup.pyramid, hit_point.point, normal)
    if qd.static(given(setup.outline)):
        beside, length = past_rim(
            setup.lens, setup.outline, hit_point.point, normal, direction, hit_point.distance
        )
        if length >= 0:
            rim = floats(_intersect(setup, beside, direction, length, True)[0] == FAR)
    return lit, ambient, rim


@func
def _shade(setup: GpuSetup, x: int, y: int, origin: Vector, direction: Vector) -> Real:
    """The cover of the floor, for a ray that hit nothing."""
    floor, pyramid = setup.floor, setup.pyramid
    distance, cover = to_floor(floor, origin, direction), 0.0
    if distance > 0:
        point = madd(origin, direction, distance)
        lit = lamp_visibility(setup.floor_shadows, point, floor.up)
        ambient = ambient_visibility(pyramid, point, floor.up)
        cover = floor_shade(setup.lens, floor, floats(x), floats(y), ambient, lit)
    return cover


def _met(
    setup: GpuSetup, hit_point: HitPoint, direction: Vector, medium: Vector, visibility: Vector
) -> Hit:
    normal, inside = face_forward(hit_point.outward, direction)
    seen = to_camera(setup.lens, normal), to_camera(setup.lens, direction)
    distance = hit_point.distance * setup.stride
    return Hit(*seen, hit_point.color, medium, *visibility, inside, distance, hit_point.outward)


@func
def trace_path(
    setup: GpuSetup, x: int, y: int, place: tuple[Real, Real]
) -> tuple[Vector, Real, Real]:
    """The light, the cover and the depth at a place within a pixel. A miss has the depth `FAR`."""
    lens, lighting = setup.lens, setup.lighting
    ray = ray_through(lens, x + place[0], y + place[1])
    origin, direction = qd.Vector(ray[0]), qd.Vector(ray[1])
    light, tint = qd.Vector([0.0, 0.0, 0.0]), qd.Vector([1.0, 1.0, 1.0])
    medium, visibility = tint, tint
    cover, depth = 0.0, FAR
    for bounce_number in range(setup.max_bounces + 1):
        distance, block = FAR, 0
        if bounce_number < setup.max_bounces:
            distance, block = _intersect(setup, origin, direction, FAR, False)
        if distance == FAR:
            if bounce_number > 0:
                light = qd.Vector(
                    escaped(
                        blurred(lighting, bounce_number - 1, setup.max_bounces),
                        lens,
                        direction,
                        light,
                        tint,
                    )
                )
            break
        if qd.static(setup.max_bounces > 1):  # noqa: SIM102
            if bounce_number + 1 < setup.max_bounces:  # As `Tracer.trace` does it finely.
                distance = _resolve(setup, block, origin, direction, distance).distance
        hit_point = _resolve(setup, block, origin, direction, distance)
        normal = face_forward(hit_point.outward, direction)[0]
        if bounce_number == 0:
            cover, depth = 1.0, hit_point.distance
            visibility = qd.Vector(_visibility(setup, hit_point, normal, direction))
        hit = _met(setup, hit_point, direction, medium, visibility)
        after = bounce(
            setup.material,
            blurred(lighting, bounce_number, setup.max_bounces),
            lens,
            hit,
            light,
            tint,
        )
        light, tint, medium = qd.Vector(after.light), qd.Vector(after.tint), qd.Vector(after.medium)
        if not after.onward:
            break
        origin = qd.Vector(madd(hit_point.point, normal, hit_point.clearance * after.side))
        direction = qd.Vector(unit(after.direction))
    if qd.static(given(setup.floor)):  # noqa: SIM102
        if depth == FAR:
            cover = _shade(setup, x, y, ray[0], ray[1])
    return tone_mapped(light), cover, depth
