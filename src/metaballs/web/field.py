"""The point query as GLSL: the field's value, gradient and colour."""

from typing import Any

from metaballs.blocks.balls import SCALE, WEIGHT
from metaballs.blocks.rounded_boxes import shape_of
from metaballs.field.field import Field
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import Real, sqrt, where
from metaballs.formulas.shading import SumOptions, toward_lamp
from metaballs.formulas.shapes import shape_distance, tapered_distance
from metaballs.formulas.vectors import Vector, choose, dot, scaled
from metaballs.gpu.balls import GpuBalls
from metaballs.gpu.csg_bytecode import plus
from metaballs.gpu.sdfs import measured
from metaballs.gpu.terms import SUMS, Sums, ball_sums, execute_sums
from metaballs.web.glsl import TRACER, Value, fields, function, struct, template, vector
from metaballs.web.parts import is_part, part_functions, part_root


def is_tapered(field: Field) -> bool:
    return field.tapers is not None and bool((field.tapers != 1).any())


def measure(balls: Any, ball: Any, tapered: bool, offset: Vector) -> tuple[Real, Vector]:
    """q and half of its gradient, by the simplest formula that serves all of a field's balls."""
    if balls.shapes is None:
        return dot(offset, offset), offset
    return (tapered_distance if tapered else shape_distance)(shape_of(balls, ball), offset)


def measure_any(balls: Any, ball: Any, tapered: bool, offset: Vector) -> tuple[Real, Vector]:
    """`measure`, for parts too."""
    q, away = measure(balls, ball, tapered, offset)
    if balls.sdfs is None:
        return q, away
    part, own = is_part(balls, ball), measured(part_root(ball, offset, 0.0))
    return where(part, own[0], q), choose(part, own[1], away)


def _term(
    curve: Curve, balls: Any, tapered: bool, options: SumOptions | None, unit: Real, offset: Vector
) -> Sums:
    """The gradient and the sizes are per `unit` of length, which in 2D is a pixel."""
    ball: Any = Value("ball")
    scale = balls.terms[ball, SCALE]
    offset, ahead = scaled(offset, scale), None
    q, away = measure_any(balls, ball, tapered, offset)
    if options is not None and balls.sdfs is not None and balls.sizes:
        offset = toward_lamp(options, offset, balls.sizes[ball, 0] * scale)
        ahead = where(is_part(balls, ball), sqrt(measured(part_root(ball, offset, 0.0))[0]), -1.0)
    # Tables of this one ball, in the new unit.
    terms = {(0, SCALE): scale * unit, (0, WEIGHT): balls.terms[ball, WEIGHT]}
    colors = balls.colors and {(0, n): balls.colors[ball, n] for n in range(3)}
    sizes = balls.sizes and {0: balls.sizes[ball, 0] / unit}
    alphas = balls.alphas and {(0, 3): balls.alphas[ball, 3]}
    own = GpuBalls(balls.centers, terms, None, colors, sizes, alphas)  # type: ignore[arg-type]
    return ball_sums(curve, own, 0, q, away, options, ahead)


def field_functions(field: Field, curve: Curve, balls: GpuBalls, options: SumOptions | None) -> str:
    """`Sums`, and `fieldAt`, which needs `listed` and `centerOf`."""
    offset = (*vector("offset", field.dim), 0.0)[:3]
    ours, theirs = fields("ours", Sums), fields("theirs", Sums)
    term = TRACER.bound(_term)(curve, balls, is_tapered(field), options, Value("unit"), offset)
    parts = [
        *([] if balls.sdfs is None else [part_functions(balls)]),
        struct(Sums),
        function("Sums nothing()", [0.0] * SUMS),
        function("Sums term(int ball, vec3 offset, float unit)", term),
        function("Sums plus(Sums ours, Sums theirs)", plus(ours, theirs)),
    ]
    if field.grouping is not None:
        merged = TRACER.bound(execute_sums)(Value("entry"), (*theirs, *ours), options)
        parts.append(function("Sums merged(float entry, Sums ours, Sums theirs)", merged[:SUMS]))
    loop = template(
        "bytecode.glsl",
        Total="Sums",
        name="fieldAt",
        parameters="vec3 point, float unit",
        zero="nothing()",
        merged="merged(float(entry), ours, top)",
        added="plus(top, term(entry, point - centerOf(entry), unit))",
    )
    return "\n".join([*parts, loop])
