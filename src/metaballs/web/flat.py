"""A 2D style as GLSL: what a pixel's sums become."""

from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, WEIGHT
from metaballs.field.extent import lone_radii
from metaballs.formulas.bulk import NODES_PER_WIDTH, blur_width, bulk_term, peak_of
from metaballs.formulas.light import Paint, to_srgb
from metaballs.formulas.ops import Real, floor, maximum, sqrt, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.shading import SPECK, StrokeShader, band_entry, straight, zoom_for
from metaballs.formulas.vectors import Vector, scaled
from metaballs.gpu.terms import Sums, pixel_of
from metaballs.rendering.flat.specks import shown_widths
from metaballs.rendering.plans import Banded, Plan, Shaded, TwoTones, shaded_paint
from metaballs.web.clip import Clip, Data, Program
from metaballs.web.field import field_functions, is_tapered, measure_any
from metaballs.web.glsl import TRACER, Value, fields, function, literal, template, vector

_FEWEST_PIXELS = 64
_ONE_SAMPLE = """vec4 pixelAt(vec2 offset, ivec2 list) {
  return paint(fieldAt(vec3(offset * pixel, 0.0), pixel, list));
}"""


def premultiplied(paint: Paint) -> Paint:
    """From linear light to what a canvas holds."""
    red, green, blue, alpha = paint
    return to_srgb(red) * alpha, to_srgb(green) * alpha, to_srgb(blue) * alpha, alpha


def _shaded(sums: Sums, bulk: Vector | None, own: Shaded) -> Paint:
    return shaded_paint(pixel_of(sums, bulk), *own[:3], own.background, own.relief)


def _linear_paint(plan: Plan) -> Any:
    own = plan.painting
    assert isinstance(own, Shaded)
    if isinstance(stroke := own.shader, StrokeShader):  # Its width is in CSS pixels.
        density: Any = Value("density")
        own = own._replace(shader=stroke._replace(half_width=stroke.half_width * density))
    bulk = vector("bulk", 3) if len(plan.bulk.masses) else None
    return TRACER.bound(_shaded)(fields("sums", Sums), bulk, own)


def _touches(
    balls: Any, ball: Any, tapered: bool, offset: Vector, surface: Real, pixel: Real
) -> Real:
    """Whether the root of q falls to `surface` within a pixel, by its tangent at the middle."""
    scale = balls.terms[ball, SCALE]
    q, away = measure_any(balls, ball, tapered, scaled(offset, scale))
    return q - surface * sqrt(q) <= 0.55 * pixel * scale * (abs(away[0]) + abs(away[1]))


def _pixel_at(clip: Clip, hard: Plan, balls: Any, data: Data) -> str:
    """With supersampling, unless only a tiny picture would have specks."""
    field, (ball, pixel) = clip.field, map(Value, ("ball", "pixel"))
    widths, scales = shown_widths(field).clip(max=1e9 * clip.unit), field.balls.terms[:, SCALE]
    radii = clip.parts.get("radii", field.radii[None])
    shrunk = np.where(radii > 0, radii, np.inf).min(axis=0) / np.maximum(field.radii, 1e-30)
    finest = (widths * shrunk).min(initial=np.inf) / (SPECK * clip.unit)
    if not isinstance(hard.painting, Shaded) or finest * _FEWEST_PIXELS > 1:
        return _ONE_SAMPLE
    # In each ball's own scale, these hold as its radius changes.
    table = data.add(np.column_stack([widths, lone_radii(field)]) * scales[:, None])
    near = balls, ball, is_tapered(field), (*vector("offset", 2), 0.0), table[ball, 1], pixel
    width = table[ball, 0] / (balls.terms[ball, SCALE] * pixel)
    mean = TRACER.bound(straight)(vector("sum", 4), 1.0)
    return template(
        "specks.glsl",
        finest=literal(finest),
        zoom_for=function("float zoomFor(int ball)", [TRACER.bound(zoom_for)(width)]),
        touches=function("float touches(int ball, vec3 offset)", [TRACER.bound(_touches)(*near)]),
        hard=function("vec4 hard(Sums sums)", _linear_paint(hard)),
        mean=function("vec4 mean(vec4 sum)", TRACER.bound(premultiplied)(mean)),
    )


def _two_tones(value: Real) -> Real:
    return where(value > 1, 1, 0)


def _entry(value: Real, steps: float) -> Real:
    return floor(clamp(value * steps, 0, 255))


def _band(sums: Sums, edges: float, height: float, blends: float) -> Real:
    return band_entry(pixel_of(sums), edges, height, blends)


def _bulk(clip: Clip, plan: Plan, balls: Any, data: Data) -> str:
    """A ball's mass follows its weight and its scale as those change."""
    terms, masses = clip.field.balls.terms.astype(float), plan.bulk.masses
    shares = masses * terms[:, SCALE] ** 2 / np.where(masses > 0, terms[:, WEIGHT], 1)
    ball, whole, squares, mass, width = map(Value, ("ball", "sums.x", "sums.y", "mass", "width"))
    scale, weight = balls.terms[ball, SCALE], TRACER.bound(maximum)(balls.terms[ball, WEIGHT], 0.0)
    own = data.add(shares[:, None])[ball, 0] * weight / (scale * scale)
    term = TRACER.bound(bulk_term)(*vector("offset", 2), TRACER.bound(peak_of)(mass, width))
    return template(
        "bulk.glsl",
        balls=len(masses),
        mass=function("float massOf(int ball)", [own]),
        width=function("float widthOf(vec2 sums)", [TRACER.bound(blur_width)(whole, squares)]),
        term=function("vec3 bulkTerm(vec2 offset, float mass, float width)", term),
    )


def _paint(plan: Plan, data: Data) -> Any:
    own, sums = plan.painting, fields("sums", Sums)
    if isinstance(own, Shaded):
        return TRACER.bound(premultiplied)(_linear_paint(plan))
    assert plan.palette is not None
    colors = plan.palette / 255
    colors[:, :3] *= colors[:, 3:]
    if isinstance(own, TwoTones):
        table, entry = data.add(colors[[0, -1]]), TRACER.bound(_two_tones)(sums.value)
    elif isinstance(own, Banded):
        table, entry = data.add(colors), TRACER.bound(_band)(sums, *own[1:])
    else:
        table, entry = data.add(colors), TRACER.bound(_entry)(sums.value, own.steps)
    return [table[entry, channel] for channel in range(4)]


def flat_program(clip: Clip, plan: Plan, hard: Plan, view: Array) -> Program:
    """`hard` is not anti-aliased. `view` has the sides of what must show, in the field's units."""
    balls = clip.balls(data := Data(), *plan.blended)
    options = plan.painting.options if isinstance(plan.painting, Shaded) else None
    functions = template(
        "flat.glsl",
        field=field_functions(clip.field, data.stored(plan.curve), balls, options),
        paint=function("vec4 paint(Sums sums)", _paint(plan, data)),
        pixel_at=_pixel_at(clip, hard, balls, data),
    )
    program = Program(clip, data, functions, view / clip.unit)
    if not len(plan.bulk.masses):
        return program
    step = plan.bulk.width / (NODES_PER_WIDTH * clip.unit)
    return program._replace(bulk=_bulk(clip, plan, balls, data), bulk_step=step)
