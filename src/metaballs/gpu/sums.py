"""The point query on the GPU: the field's value, gradient and colour."""

from typing import Any, NamedTuple, Protocol

from metaballs.blocks.balls import FIRST_PART, SCALE, SHAPED
from metaballs.blocks.rounded_boxes import shape_of
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import Real
from metaballs.formulas.shading import SumOptions, toward_lamp
from metaballs.formulas.shapes import shape_distance, tapered_distance
from metaballs.formulas.vectors import Vector, dot
from metaballs.gpu.balls import GpuBalls, offset_to
from metaballs.gpu.binder import func, given
from metaballs.gpu.csg_bytecode import INTERPOLANT, Bytecode, plus
from metaballs.gpu.far import Interpolants, far_sums
from metaballs.gpu.parts import part_root
from metaballs.gpu.sdfs import measured
from metaballs.gpu.terms import SUMS, Sums, ball_sums, execute_sums
from metaballs.gpu.values import qd


class _Point(NamedTuple):
    curve: Curve
    balls: GpuBalls
    place: Vector
    options: SumOptions | None
    far: Interpolants | None

    def term(self, ball: int) -> Sums:
        curve, balls, place, options, _ = self
        q, away = _measure_any(balls, ball, offset := offset_to(balls, ball, place))
        ahead = None
        if balls.sdfs is not None and options is not None and balls.sizes is not None:
            offset = toward_lamp(options, offset, balls.sizes[ball] * balls.terms[ball, SCALE])
            ahead = _root_ahead(balls, ball, offset)
        return ball_sums(curve, balls, ball, q, away, options, ahead)

    def far_term(self, row: int) -> Any:
        return far_sums(self.far, row, self.place)  # type: ignore[arg-type]

    def executed(self, entry: int, totals: Any) -> Any:
        return execute_sums(entry, totals, self.options)


def sums_at(
    curve: Curve,
    balls: GpuBalls,
    bytecode: Bytecode,
    number: int,
    place: Vector,
    options: SumOptions | None = None,
    far: Interpolants | None = None,
) -> Sums:
    """Over the balls of one list."""
    return Sums(*run_bytecode(bytecode, number, _Point(curve, balls, place, options, far), SUMS))


@func
def measure(balls: GpuBalls, ball: int, offset: Vector) -> tuple[Real, Vector]:
    """q at this offset, and half of its gradient, for a ball that is not a part."""
    q, away = dot(offset, offset), qd.Vector([offset[0], offset[1], offset[2]])
    if qd.static(given(balls.shapes)):  # noqa: SIM102
        if balls.terms[ball, SHAPED] != 0:
            shape = shape_of(balls, ball)  # type: ignore[arg-type]
            if shape.taper != 0:
                found = tapered_distance(shape, offset)
                q, away = found[0], qd.Vector(found[1])
            else:
                found = shape_distance(shape, offset)
                q, away = found[0], qd.Vector(found[1])
    return q, (away[0], away[1], away[2])


@func
def _measure_any(balls: GpuBalls, ball: int, offset: Vector) -> tuple[Real, Vector]:
    found = measure(balls, ball, offset)
    q, away = found[0], qd.Vector(found[1])
    if qd.static(given(balls.sdfs)):  # noqa: SIM102
        if balls.terms[ball, SHAPED] >= FIRST_PART:
            own = measured(part_root(balls, ball, offset, 0.0))
            q, away = own[0], qd.Vector(own[1])
    return q, (away[0], away[1], away[2])


@func
def _root_ahead(balls: GpuBalls, ball: int, offset: Vector) -> Real:
    root = -1.0
    if balls.terms[ball, SHAPED] >= FIRST_PART:
        root = qd.sqrt(measured(part_root(balls, ball, offset, 0.0))[0])
    return root


class Summand(Protocol):
    @property
    def far(self) -> Interpolants | None: ...

    def term(self, ball: int) -> Any:
        """What a ball adds to the top total."""

    def far_term(self, row: int) -> Any:
        """What an interpolant adds."""

    def executed(self, entry: int, totals: Any) -> Any:
        """The stack after a negative entry, as `execute` gives it."""


def _top(totals: Any, width: int) -> Any:
    return totals[:width]


@func
def run_bytecode(bytecode: Bytecode, number: int, summand: Summand, width: int) -> Any:
    """The total of one list's bytecode, where a term is `width` numbers."""
    totals = qd.Vector.zero(qd.f32, width * bytecode.totals)
    for at in range(bytecode.spans[number, 0], bytecode.spans[number, 1]):
        entry = bytecode.entries[at]
        if qd.static(bytecode.totals > 1):  # noqa: SIM102
            if entry < 0:
                totals = qd.Vector(summand.executed(entry, totals))
                continue
        if qd.static(given(summand.far)):  # noqa: SIM102
            if entry >= INTERPOLANT:
                totals = qd.Vector(plus(totals, summand.far_term(entry - INTERPOLANT)))
                continue
        totals = qd.Vector(plus(totals, summand.term(entry)))
    return _top(totals, width)
