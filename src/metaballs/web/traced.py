"""A 3D style as GLSL: the traced parts of the ray tracer in `templates/traced.glsl`.

There is no occupancy pyramid, so there is no ambient occlusion and no floor.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, SUPPORT, WEIGHT
from metaballs.blocks.grid import padded
from metaballs.blocks.rounded_boxes import shape_of
from metaballs.colors import DEFAULT_COLOR, Color
from metaballs.formulas.curves import Curve
from metaballs.formulas.light import Paint
from metaballs.formulas.materials import Hit, Lighting, Material, blurred, tone_mapped
from metaballs.formulas.ops import Real, maximum, minimum, sqrt, where
from metaballs.formulas.paths import (
    Lens,
    backed,
    bounce,
    escaped,
    face_forward,
    past_rim,
    ray_through,
    to_camera,
)
from metaballs.formulas.ray_bounds import (
    SegmentBounds,
    bend_of,
    dip,
    nearest_to,
    pass_ball,
    pass_shape,
    rise,
    tapered_bend,
)
from metaballs.formulas.rays import (
    STUCK,
    advance,
    cap_at,
    clip_to_box,
    clip_to_reach,
    inv_direction_of,
    refine_hit,
)
from metaballs.formulas.terms import term_of
from metaballs.formulas.vectors import Vector, madd, scaled, unit
from metaballs.gpu.sdfs import span_of
from metaballs.gpu.terms import BOUND, Sums, execute_bounds
from metaballs.rendering.palettes import paint_of
from metaballs.rendering.raytrace.framing import Framing
from metaballs.rendering.raytrace.integrator import sample_pattern
from metaballs.rendering.raytrace.setup import Look, lighting_for
from metaballs.web.clip import Clip, Data, Program
from metaballs.web.field import field_functions, is_tapered, measure
from metaballs.web.flat import premultiplied
from metaballs.web.glsl import (
    TRACER,
    Value,
    fields,
    function,
    literal,
    struct,
    template,
    vec,
    vector,
)
from metaballs.web.parts import is_part, part_root

_ROUNDING = 2e-6
"""How far out a point on a ray may be in float32, in views."""
_CORNER_SAMPLES = [0, 4, 11, 15]
"""Those of the 16 that are nearest to a pixel's corners."""


class Ray(NamedTuple):
    origin: Vector
    direction: Vector


class Step(NamedTuple):
    arrived: Real
    more: Real
    moved: Real
    stride: Real


class Surface(NamedTuple):
    distance: Real
    point: Vector
    outward: Vector
    normal: Vector
    """On the ray's own side."""
    inside: Real
    color: Vector
    clearance: Real


class Path(NamedTuple):
    light: Vector
    tint: Vector
    medium: Vector
    onward: Real
    origin: Vector
    direction: Vector


class _Geometry(NamedTuple):
    curve: Curve
    balls: Any
    tapered: bool
    finite: bool
    low: Vector
    high: Vector
    stride: float
    usual: Vector

    def clipped(self, ray: Ray, limit: Real) -> tuple[Real, Real]:
        return clip_to_box(
            self.low, self.high, ray.origin, inv_direction_of(ray.direction), 0.0, limit
        )

    def chord(self, ball: Any, offset: Vector, direction: Vector) -> tuple[Real, Real]:
        """Where a ray enters and leaves a sphere or a box round the ball's support."""
        if self.balls.shapes is not None and self.finite:
            scale = maximum(self.balls.terms[ball, SCALE], 1e-20)
            shape, first = shape_of(self.balls, ball), scaled(offset, scale)
            enter, leave = clip_to_reach(shape, first, direction, 1e30)
            return enter / scale, leave / scale
        corner = 1.0 if self.balls.shapes is None else 3**0.5
        radius = maximum(minimum(self.balls.terms[ball, SUPPORT] * corner, 1e6), 0)
        miss, past = nearest_to(offset, direction)
        half = sqrt(maximum(radius * radius - miss, 0))
        return -past - half, half - past

    def bound(self, ball: Any, offset: Vector, direction: Vector, step: Real, side: Real) -> Vector:
        curve, balls, scale = self.curve, self.balls, self.balls.terms[ball, SCALE]
        first, length = scaled(offset, scale), step * scale
        if balls.shapes is None:
            q = pass_ball(*nearest_to(first, direction), length)
        else:
            shape, last = shape_of(balls, ball), madd(first, direction, length)
            start, end = (measure(balls, ball, self.tapered, at) for at in (first, last))
            bends = bend_of(shape, direction, length), 0.0
            if self.tapered:
                bends = tapered_bend(shape, first, direction, length, maximum(start[0], end[0]))
            q = pass_shape(start, end, direction, length, *bends)
            if balls.sdfs is not None:
                part, span = is_part(balls, ball), span_of(shape, direction, length)
                ends = part_root(ball, first, span), part_root(ball, last, span)
                own = balls.sdfs.passage(ball, shape, *ends, direction, length)
                q = SegmentBounds(*(where(part, *both) for both in zip(own, q, strict=True)))
        weight = balls.terms[ball, WEIGHT] * side
        bulge = where(weight > 0, rise(curve, q), dip(curve, q)) * abs(weight)
        return term_of(curve, q.start, weight), term_of(curve, q.end, weight), bulge

    def advanced(self, bound: Vector, step: Real, left: Real) -> Any:
        return advance(bound, step, left, maximum(STUCK * self.stride, _ROUNDING))

    def surface(self, ray: Ray, distance: Real, sums: Sums) -> Surface:
        cap = cap_at(self.low, self.high, madd(ray.origin, ray.direction, distance), _ROUNDING)
        outward, shift, clearance = refine_hit(
            sums.value, sums[1:4], cap, ray.direction, self.stride
        )
        distance = maximum(distance + shift, 0)
        point = madd(ray.origin, ray.direction, distance)
        color = self.usual if self.balls.colors is None else sums.means()[0]
        facing = face_forward(outward, ray.direction)
        return Surface(distance, point, outward, *facing, color, maximum(clearance, 4 * _ROUNDING))


class _Shading(NamedTuple):
    lens: Lens
    lighting: Lighting
    material: Material
    max_bounces: int
    outline: float
    background: Paint
    unit: float

    def camera_ray(self, offset: tuple[Real, Real]) -> Any:
        return ray_through(self.lens, *offset)

    def shadow_ray(self, hit: Surface) -> Ray:
        (right, up, back), (x, y, z) = self.lens.frame, self.lighting.key
        return Ray(
            madd(hit.point, hit.normal, hit.clearance), madd(madd(scaled(right, x), up, y), back, z)
        )

    def past_rim(self, ray: Ray, hit: Surface) -> Any:
        width = maximum(self.outline * maximum(*self.lens.size), 1.0)
        origin, length = past_rim(
            self.lens, width, hit.point, hit.normal, ray.direction, hit.distance
        )
        return origin, length

    def bounced(self, path: Path, at: Surface, lit: Real, rim: Real, number: Real) -> Path:
        seen = to_camera(self.lens, at.normal), to_camera(self.lens, path.direction)
        hit = Hit(
            *seen,
            at.color,
            path.medium,
            lit,
            1.0,
            rim,
            at.inside,
            at.distance * self.unit,
            at.outward,
        )
        lighting = blurred(self.lighting, number, self.max_bounces)
        after = bounce(self.material, lighting, self.lens, hit, path.light, path.tint)
        return Path(
            *after[:4], madd(at.point, at.normal, at.clearance * after.side), unit(after.direction)
        )

    def escaped(self, path: Path, number: Real) -> Vector:
        lighting = blurred(self.lighting, number, self.max_bounces)
        return escaped(lighting, self.lens, path.direction, path.light, path.tint)

    def paint(self, mean: Paint) -> Paint:
        return premultiplied(backed(mean[:3], mean[3], self.background))


def _marching(geometry: _Geometry) -> list[str]:
    own, ray = TRACER.fixed(geometry), TRACER.fixed(fields("ray", Ray))
    ball, stride, side = Value("ball"), Value("stride"), Value("side")
    along, both = (
        (vector("offset", 3), vector("direction", 3)),
        (*vector("theirs", 3), *vector("ours", 3)),
    )
    loop = template(
        "bytecode.glsl",
        Total="vec3",
        name="boundAlong",
        parameters="vec3 point, vec3 direction, float stride, float side",
        zero="vec3(0.0)",
        merged="mergedBounds(float(entry), ours, top, side)",
        added="top + boundOf(entry, point - centerOf(entry), direction, stride, side)",
    )
    results = {
        "vec2 clipped(Ray ray, float limit)": own.clipped(ray, Value("limit")),
        "vec2 chord(int ball, vec3 offset, vec3 direction)": own.chord(ball, *along),
        "vec3 boundOf(int ball, vec3 offset, vec3 direction, float stride, float side)": own.bound(
            ball, *along, stride, side
        ),
        "vec3 mergedBounds(float entry, vec3 ours, vec3 theirs, float side)": TRACER.bound(
            execute_bounds
        )(Value("entry"), both, side)[:BOUND],
        "Step advanced(vec3 bound, float stride, float left)": own.advanced(
            vector("bound", 3), stride, Value("left")
        ),
        "Surface surfaceAt(Ray ray, float at, Sums sums)": own.surface(
            ray, Value("at"), fields("sums", Sums)
        ),
    }
    return [*map(function, results, results.values(), strict=True), loop]


def _integrating(shading: _Shading) -> list[str]:
    own, number = TRACER.fixed(shading), Value("number")
    ray, hit, path = fields("ray", Ray), fields("hit", Surface), fields("path", Path)
    results = {
        "Ray cameraRay(vec2 offset)": own.camera_ray(vector("offset", 2)),
        "Ray shadowRay(Surface hit)": own.shadow_ray(hit),
        "vec4 pastRim(Ray ray, Surface hit)": own.past_rim(ray, hit),
        "Path bounced(Path path, Surface hit, float lit, float rim, float number)": own.bounced(
            path, hit, Value("lit"), Value("rim"), number
        ),
        "vec3 escaped(Path path, float number)": own.escaped(path, number),
        "vec3 toneMapped(vec3 light)": TRACER.bound(tone_mapped)(vector("light", 3)),
        "vec4 paint(vec4 mean)": own.paint(vector("mean", 4)),
    }
    return list(map(function, results, results.values(), strict=True))


def _lens(clip: Clip, framing: Framing) -> Lens:
    """In terms of the shader's own axes and `pixel`, with pixel (0, 0) in the middle."""
    camera, (right, up, back) = (
        framing.camera,
        (vector(axis, 3) for axis in ("right", "up", "back")),
    )
    distance = math.dist(camera.position, camera.target) / clip.unit
    pixel: Any = Value("pixel")
    pixel *= distance if camera.orthographic else 1
    eye = madd(padded(clip.placed(camera.target), 0.0), back, distance)
    corner, size = scaled(back, 0 if camera.orthographic else -1), vector("size", 2)
    frame: Any = right, up, back
    return Lens(
        eye, corner, scaled(right, pixel), scaled(up, -pixel), frame, camera.orthographic, size
    )


def _constants(look: Look, framing: Framing, stride: float) -> str:
    (right, _, back), up = framing.camera.axes(), np.array(framing.camera.up)
    order = [*_CORNER_SAMPLES, *sorted({*range(16)} - {*_CORNER_SAMPLES})]
    samples = ", ".join(map(vec, sample_pattern(16).T[order] - 0.5))
    elevation = math.asin(np.clip(back @ up, -1, 1))
    return "\n".join(
        [
            f"#define SHADOWS {int(look.shadows)}",
            f"#define OUTLINE {int(look.outline > 0)}",
            f"const int MAX_BOUNCES = {look.max_bounces}, MOST_STEPS = 1000;",
            f"const float FAR = 1e9, STRIDE = {literal(stride)}, ELEVATION = {literal(elevation)};",
            f"const vec3 RIGHT = {vec(right)}, UP = {vec(up)};",
            f"const vec2 SAMPLES[] = vec2[]({samples});",
        ]
    )


def traced_program(
    clip: Clip, look: Look, framing: Framing, box: Array, background: Color, turntable: bool
) -> Program:
    """`box` has finite corners, beyond which nothing is drawn."""
    field, data, paint = clip.field, Data(), paint_of(background or look.background)
    balls = clip.balls(data, None if look.color else field.linear_colors, None)
    curve, (low, high) = (
        data.stored(field.curve),
        (padded(corner, 0.0) for corner in clip.placed(box)),
    )
    stride = min(field.survey.typical_support / clip.unit / 2, 0.25) or 0.25
    usual = paint_of(look.color or DEFAULT_COLOR)[:3]
    geometry = _Geometry(
        curve, balls, is_tapered(field), not field.balls.infinite_support, low, high, stride, usual
    )
    lighting, lens = lighting_for(look.light, paint), _lens(clip, framing)
    shading = _Shading(
        lens, lighting, look.material, look.max_bounces, look.outline, paint, clip.unit
    )
    parts = [
        *map(struct, (Ray, Step, Surface, Path)),
        field_functions(field, curve, balls, None),
        *_marching(geometry),
        *_integrating(shading),
    ]
    constants = _constants(look, framing, stride)
    functions = template("traced.glsl", constants=constants, functions="\n".join(parts))
    height = 2 * math.tan(math.radians(framing.camera.fov) / 2) / framing.camera.zoom
    return Program(
        clip, data, functions, np.array(framing.size) * height / framing.size[1], turntable
    )
