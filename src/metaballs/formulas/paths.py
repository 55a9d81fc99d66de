"""Path tracing for one path: the camera ray, each bounce, and the pixel's colour.

Places and directions are in the world's frame, but for those in a `Hit`.
"""

from typing import NamedTuple

from metaballs.formulas.light import Paint, over
from metaballs.formulas.materials import Hit, Lighting, Material, environment_light
from metaballs.formulas.ops import Real, maximum, minimum, reciprocal, sqrt, where
from metaballs.formulas.ranges import ease
from metaballs.formulas.vectors import Vector, choose, dot, madd, scaled, tinted, unit


class Lens(NamedTuple):
    """A camera as kernels take it. Pixel (x, y) is at `corner + x * across + y * down`."""

    eye: tuple[float, float, float]
    corner: tuple[float, float, float]
    """From the eye: a direction, or under an orthographic camera a place."""
    across: tuple[float, float, float]
    down: tuple[float, float, float]
    frame: tuple[tuple[float, float, float], ...]
    """Right, up, and back toward the eye."""
    orthographic: bool
    size: tuple[int, int]


class Floor(NamedTuple):
    """A level plane that shows only the shade that falls on it."""

    point: Vector
    up: Vector
    to_light: Vector
    shadow: float
    occlusion: float


class Bounce(NamedTuple):
    """A path after a hit."""

    light: Vector
    tint: Vector
    """The share of any more light that would get back to the eye."""
    medium: Vector
    onward: Real
    """Whether that share is worth another ray."""
    direction: Vector
    side: Real
    """1 if that ray stays on its side of the surface, and -1 if it goes through."""


def to_camera(lens: Lens, vector: Vector) -> Vector:
    return dot(vector, lens.frame[0]), dot(vector, lens.frame[1]), dot(vector, lens.frame[2])


def to_world(lens: Lens, vector: Vector) -> Vector:
    x, y, z = vector
    return madd(madd(scaled(lens.frame[0], x), lens.frame[1], y), lens.frame[2], z)


def ray_through(lens: Lens, x: Real, y: Real) -> tuple[Vector, Vector]:
    """The origin and direction of the ray through a place in the picture."""
    offset = madd(madd(lens.corner, lens.across, x), lens.down, y)
    return (
        choose(lens.orthographic, madd(lens.eye, offset, 1.0), lens.eye),
        choose(lens.orthographic, scaled(lens.frame[2], -1.0), unit(offset)),
    )


def face_forward(outward: Vector, direction: Vector) -> tuple[Vector, Real]:
    """The normal on a ray's own side, and whether that is the inside."""
    # At a grazed edge, rounding can turn a normal a little away from the ray.
    inside = dot(outward, direction) > 0.06
    return scaled(outward, where(inside, -1, 1)), inside


def past_rim(
    lens: Lens, width: Real, point: Vector, normal: Vector, direction: Vector, distance: Real
) -> tuple[Vector, Real]:
    """The origin and length of a ray beside a hit, `width` pixels outward.

    One that misses finds an outline. The length is -1 where the surface faces the eye.
    """
    slope = dot(normal, direction)
    step = where(lens.orthographic, 1.0, distance) * (width * sqrt(dot(lens.across, lens.across)))
    beside = madd(point, unit(madd(normal, direction, -slope)), step)
    # Long enough to come down on a plain slope, however grazing.
    length = step * (6 + 1.3 / maximum(-slope, 0.02))
    return choose(slope > -0.7, beside, point), where(slope > -0.7, length, -1)


def to_floor(floor: Floor, origin: Vector, direction: Vector) -> Real:
    """How far a ray goes to come down on the floor. It is not positive if it never does."""
    fall = -dot(direction, floor.up)
    return where(fall > 0, dot(madd(origin, floor.point, -1.0), floor.up) / fall, 0)


def floor_shade(lens: Lens, floor: Floor, x: Real, y: Real, room: Real, lit: Real) -> Real:
    """It fades out toward the picture's sides, which on a page would cut it off."""
    width, height = lens.size
    seen = (1 - floor.occlusion * (1 - room)) * (1 - floor.shadow * (1 - lit))
    inset = minimum(minimum(x, width - 1 - x), minimum(y, height - 1 - y))
    return (1 - seen) * ease(minimum(inset * (10 / minimum(width, height)), 1))


def bounce(
    material: Material, lighting: Lighting, lens: Lens, hit: Hit, light: Vector, tint: Vector
) -> Bounce:
    own, passed, direction = material.scatter(lighting, hit)
    left = tinted(tint, passed)
    return Bounce(
        madd(light, tinted(own, tint), 1),
        left,
        choose(hit.inside, hit.medium, hit.color),
        left[0] + left[1] + left[2] > 0.01,
        to_world(lens, direction),
        where(dot(direction, hit.normal) < 0, -1, 1),
    )


def escaped(
    lighting: Lighting, lens: Lens, direction: Vector, light: Vector, tint: Vector
) -> Vector:
    """With the light of the environment, for a ray that was sent on and hit nothing."""
    return madd(
        light, tinted(environment_light(lighting, to_camera(lens, direction), 1.0), tint), 1
    )


def backed(light: Vector, cover: Real, background: Paint) -> Paint:
    """A pixel's paint, from the means of its paths."""
    red, green, blue = scaled(light, reciprocal(maximum(cover, 1e-9)))
    return over((red, green, blue, cover), background)
