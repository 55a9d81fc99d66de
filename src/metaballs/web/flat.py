"""A 2D style as GLSL: what a pixel's sums become."""

from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, WEIGHT
from metaballs.formulas.bulk import NODES_PER_WIDTH, blur_width, bulk_term, peak_of
from metaballs.formulas.light import Paint, to_srgb
from metaballs.formulas.ops import Real, floor, maximum, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.shading import StrokeShader, band_entry
from metaballs.formulas.vectors import Vector
from metaballs.gpu.terms import Sums, pixel_of
from metaballs.rendering.plans import Banded, Plan, Shaded, TwoTones, shaded_paint
from metaballs.web.clip import Clip, Data, Program
from metaballs.web.field import field_functions
from metaballs.web.glsl import TRACER, Value, fields, function, template, vector


def premultiplied(paint: Paint) -> Paint:
    """From linear light to what a canvas holds."""
    red, green, blue, alpha = paint
    return to_srgb(red) * alpha, to_srgb(green) * alpha, to_srgb(blue) * alpha, alpha


def _shaded(sums: Sums, bulk: Vector | None, own: Shaded) -> Paint:
    return premultiplied(shaded_paint(pixel_of(sums, bulk), *own[:3], own.background, own.relief))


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
        if isinstance(stroke := own.shader, StrokeShader):  # Its width is in CSS pixels.
            density: Any = Value("density")
            own = own._replace(shader=stroke._replace(half_width=stroke.half_width * density))
        bulk = vector("bulk", 3) if len(plan.bulk.masses) else None
        return TRACER.bound(_shaded)(sums, bulk, own)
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


def flat_program(clip: Clip, plan: Plan, view: Array) -> Program:
    """`view` has the sides of what must show, in the field's units."""
    balls = clip.balls(data := Data(), *plan.blended)
    options = plan.painting.options if isinstance(plan.painting, Shaded) else None
    functions = template(
        "flat.glsl",
        field=field_functions(clip.field, data.stored(plan.curve), balls, options),
        paint=function("vec4 paint(Sums sums)", _paint(plan, data)),
    )
    program = Program(clip, data, functions, view / clip.unit)
    if not len(plan.bulk.masses):
        return program
    step = plan.bulk.width / (NODES_PER_WIDTH * clip.unit)
    return program._replace(bulk=_bulk(clip, plan, balls, data), bulk_step=step)
