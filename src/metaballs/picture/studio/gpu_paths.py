"""One path to a thread of the GPU, from the eye to its light, with nothing stored on the way."""

from typing import Any, NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.grid import padded
from metaballs.formulas.light import Paint
from metaballs.formulas.ops import Real
from metaballs.formulas.paths import (
    Lens,
    bounce,
    escaped,
    facing,
    floor_shade,
    past_rim,
    ray_through,
    to_camera,
    to_floor,
)
from metaballs.formulas.studio import Hit, Material, Studio, blurred, developed
from metaballs.formulas.vectors import Vector, ahead, dot, unit
from metaballs.gpu.binder import func, given
from metaballs.gpu.course import FAR, Course, course_of
from metaballs.gpu.hits import Landing, inspect
from metaballs.gpu.marching import cast
from metaballs.gpu.parcels import Fixed
from metaballs.gpu.values import floats, qd
from metaballs.picture.studio.occlusion import NO_HAZE, WAY_TO_LAMP, let_through, openness
from metaballs.picture.studio.staging import Stage


class Setting(NamedTuple):
    """A `Stage` in its course's lengths. A part that is None is left out of the kernel."""

    course: Course
    stride: float
    """The course's unit, in the world's."""
    lens: Lens
    studio: Studio
    material: Material
    legs: Any
    """`Fixed`."""
    usual: Vector
    toward_lamp: Any
    """A `Vector`, or None where there are no shadows."""
    outline: float | None
    haze: Any
    occlusion: bool
    floor: Any
    way_to_lamp: Array
    background: Paint


def setting_of(stage: Stage) -> Setting:
    tracer, look, lens, studio, toward_lamp, haze, floor, background, _ = stage
    course, origin = course_of(tracer.curve, tracer.space, lens.eye)
    stride = tracer.space.stride

    def placed(point: Vector) -> Vector:
        return padded((point - origin) / stride, 0.0)

    if haze is not NO_HAZE:
        haze = haze._replace(origin=placed(haze.origin), cell=haze.cell / stride)
    spans = np.array([lens.corner, lens.across, lens.down]) / (stride if lens.orthographic else 1)
    corner, across, down = (padded(span, 0.0) for span in spans)
    return Setting(
        course,
        stride,
        lens._replace(eye=placed(lens.eye), corner=corner, across=across, down=down),
        studio,
        look.material,
        Fixed(look.legs),
        tracer.usual,
        toward_lamp if look.shadows else None,
        stage.outline,
        None if haze is NO_HAZE else haze,
        look.occlusion,
        floor and floor._replace(point=placed(floor.point)),
        WAY_TO_LAMP,
        background,
    )


@func
def _feel(setting: Setting, landing: Landing, normal: Vector, heading: Vector) -> Vector:
    """About a first hit: for the lamp, for hollows and for outlines."""
    lit, room, rim = 1.0, 1.0, 0.0
    if qd.static(given(setting.toward_lamp)):
        lit = 0.0
        if dot(normal, setting.toward_lamp) > 0:
            start = ahead(landing.point, normal, landing.clearance)
            lit = floats(cast(setting.course, start, setting.toward_lamp, FAR, True)[0] == FAR)
    if qd.static(given(setting.haze)):  # noqa: SIM102
        if setting.occlusion:
            room = openness(setting.haze, landing.point, normal)
    if qd.static(given(setting.outline)):
        beside, length = past_rim(
            setting.lens, setting.outline, landing.point, normal, heading, landing.distance
        )
        if length >= 0:
            rim = floats(cast(setting.course, beside, heading, length, True)[0] == FAR)
    return lit, room, rim


@func
def _shade(setting: Setting, x: int, y: int, origin: Vector, direction: Vector) -> Real:
    """The cover of the floor, for a ray that hit nothing."""
    floor, haze, way = setting.floor, setting.haze, setting.way_to_lamp
    distance, cover = to_floor(floor, origin, direction), 0.0
    if distance > 0:
        point, lit = ahead(origin, direction, distance), 1.0
        for step in range(way.shape[0] if floor.shadow > 0 else 0):
            lit *= let_through(haze, point, floor.toward_lamp, way[step, 0], way[step, 1])
        room = openness(haze, point, floor.up)
        cover = floor_shade(setting.lens, floor, floats(x), floats(y), room, lit)
    return cover


def _met(setting: Setting, landing: Landing, heading: Vector, medium: Vector, felt: Vector) -> Hit:
    normal, inside = facing(landing.outward, heading)
    seen = to_camera(setting.lens, normal), to_camera(setting.lens, heading)
    distance = landing.distance * setting.stride
    return Hit(*seen, landing.color, medium, *felt, inside, distance, landing.outward)


@func
def follow(setting: Setting, x: int, y: int, place: tuple[Real, Real]) -> tuple[Vector, Real, Real]:
    """The light, the cover and the depth at a place within a pixel. A miss has the depth `FAR`."""
    course, lens, studio = setting.course, setting.lens, setting.studio
    ray = ray_through(lens, x + place[0], y + place[1])
    origin, heading = qd.Vector(ray[0]), qd.Vector(ray[1])
    light, tint = qd.Vector([0.0, 0.0, 0.0]), qd.Vector([1.0, 1.0, 1.0])
    medium, felt = tint, tint
    cover, depth = 0.0, FAR
    for leg in range(setting.legs + 1):
        distance, block = FAR, 0
        if leg < setting.legs:
            distance, block = cast(course, origin, heading, FAR, False)
        if distance == FAR:
            if leg > 0:
                light = qd.Vector(
                    escaped(blurred(studio, leg - 1, setting.legs), lens, heading, light, tint)
                )
            break
        if qd.static(setting.legs > 1):  # noqa: SIM102
            if leg + 1 < setting.legs:  # As `Tracer.trace` does it finely.
                distance = inspect(course, block, origin, heading, distance, setting.usual).distance
        landing = inspect(course, block, origin, heading, distance, setting.usual)
        normal = facing(landing.outward, heading)[0]
        if leg == 0:
            cover, depth = 1.0, landing.distance
            felt = qd.Vector(_feel(setting, landing, normal, heading))
        hit = _met(setting, landing, heading, medium, felt)
        after = bounce(setting.material, blurred(studio, leg, setting.legs), lens, hit, light, tint)
        light, tint, medium = qd.Vector(after.light), qd.Vector(after.tint), qd.Vector(after.medium)
        if not after.onward:
            break
        origin = qd.Vector(ahead(landing.point, normal, landing.clearance * after.side))
        heading = qd.Vector(unit(after.heading))
    if qd.static(given(setting.floor)):  # noqa: SIM102
        if depth == FAR:
            cover = _shade(setting, x, y, ray[0], ray[1])
    return developed(light), cover, depth
