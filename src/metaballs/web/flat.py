"""A 2D style as GLSL: what a pixel's sums become."""

from typing import Any

from metaballs.arrays import Array
from metaballs.formulas.light import Paint, to_srgb
from metaballs.formulas.ops import Real, floor, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.shading import StrokeShader
from metaballs.gpu.terms import Sums, pixel_of
from metaballs.rendering.plans import Plan, Shaded, TwoTones, shaded_paint
from metaballs.web.clip import Clip, Data, Program
from metaballs.web.field import field_functions
from metaballs.web.glsl import TRACER, Value, fields, function, template


def premultiplied(paint: Paint) -> Paint:
    """From linear light to what a canvas holds."""
    red, green, blue, alpha = paint
    return to_srgb(red) * alpha, to_srgb(green) * alpha, to_srgb(blue) * alpha, alpha


def _shaded(sums: Sums, own: Shaded) -> Paint:
    return premultiplied(shaded_paint(pixel_of(sums), *own[:3], own.background))


def _two_tones(value: Real) -> Real:
    return where(value > 1, 1, 0)


def _entry(value: Real, steps: float) -> Real:
    return floor(clamp(value * steps, 0, 255))


def _paint(plan: Plan, data: Data) -> Any:
    own, sums = plan.painting, fields("sums", Sums)
    if isinstance(own, Shaded):
        if isinstance(stroke := own.shader, StrokeShader):  # Its width is in CSS pixels.
            density: Any = Value("density")
            own = own._replace(shader=stroke._replace(half_width=stroke.half_width * density))
        return TRACER.bound(_shaded)(sums, own)
    assert plan.palette is not None
    colors = plan.palette / 255
    colors[:, :3] *= colors[:, 3:]
    if isinstance(own, TwoTones):
        table, entry = data.add(colors[[0, -1]]), TRACER.bound(_two_tones)(sums.value)
    else:
        table, entry = data.add(colors), TRACER.bound(_entry)(sums.value, own.steps)
    return [table[entry, channel] for channel in range(4)]


def flat_program(clip: Clip, plan: Plan, view: Array) -> Program:
    """`view` has the sides of what must show, in the field's units."""
    balls = clip.balls(data := Data(), *plan.blended)
    options = plan.painting.options if isinstance(plan.painting, Shaded) else None
    functions = template(
        "flat.glsl",
        field=field_functions(clip.field, data.stored(plan.curve), balls, options),
        paint=function("vec4 paint(Sums sums)", _paint(plan, data)),
    )
    return Program(clip, data, functions, view / clip.unit)
