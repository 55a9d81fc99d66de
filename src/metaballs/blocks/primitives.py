"""What the queries ask of one primitive, whatever its kind. Offsets are in its own scale.

Every answer is about q, the squared distance from which the falloff gives a term. A new kind is a
module like `rounded_boxes`, and a branch in each function here. Binning needs only its bounding
box, and the far field of the inverse falloffs has its own rule for each kind.

The table of parts is an argument of its own, so that where it is None no trace of them is compiled.
"""

from metaballs.arrays import Array
from metaballs.blocks import parts, rounded_boxes
from metaballs.blocks.balls import SCALE, Balls, is_part, is_shaped
from metaballs.blocks.boxes import squared_gaps
from metaballs.blocks.rounded_boxes import shape_of
from metaballs.blocks.sdfs import Sdfs
from metaballs.compute.jit import inline
from metaballs.compute.memory import load, store, vector_at
from metaballs.compute.simd import WIDTH, Lanes, floats
from metaballs.formulas.ops import Real, maximum, sqrt
from metaballs.formulas.ray_bounds import SegmentBounds, nearest_to, pass_ball
from metaballs.formulas.shapes import Shape
from metaballs.formulas.vectors import Vector, dot, madd


@inline
def measure(balls: Balls, ball: int, offset: Vector) -> tuple[Real, Vector]:
    """q at this offset from the centre, and half of its gradient."""
    if is_shaped(balls, ball):
        return _measure_shaped(balls.sdfs, balls, ball, offset)
    return dot(offset, offset), offset


@inline
def _measure_shaped(
    sdfs: Sdfs | None, balls: Balls, ball: int, offset: Vector
) -> tuple[Real, Vector]:
    if sdfs is not None and is_part(balls, ball):
        return parts.measure(sdfs, balls, ball, offset)
    return rounded_boxes.measure_shape(shape_of(balls, ball), offset)


@inline
def prepare_rows(
    sdfs: Sdfs | None, balls: Balls, ball: int, offsets: Vector, rows: int, notes: Array
) -> None:
    """Before `measure_row`, for a mask of a layer's rows. Each takes the y of its own lane."""
    if sdfs is not None and is_part(balls, ball):
        parts.measure_rows(sdfs, balls, ball, offsets, rows, notes)


@inline
def measure_row(
    sdfs: Sdfs | None, balls: Balls, ball: int, shape: Shape, offset: Vector, notes: Array, nth: int
) -> tuple[Real, Vector]:
    """`measure` of a shaped ball, in the nth of those rows."""
    if sdfs is not None and is_part(balls, ball):
        return parts.measured_row(notes, nth)
    return rounded_boxes.measure_shape(shape, offset)


@inline
def q_range(balls: Balls, ball: int, middle: Vector, half: Vector) -> tuple[Real, Real]:
    """The least and the greatest q over a box, or over lanes of boxes."""
    if is_shaped(balls, ball):
        return _shaped_range(balls.sdfs, balls, ball, middle, half)
    return squared_gaps(middle, half)


@inline
def _shaped_range(
    sdfs: Sdfs | None, balls: Balls, ball: int, middle: Vector, half: Vector
) -> tuple[Real, Real]:
    if sdfs is not None and is_part(balls, ball):
        return parts.q_range(sdfs, balls, ball, middle, half)
    return rounded_boxes.q_range(shape_of(balls, ball), middle, half)


@inline
def detail(
    balls: Balls, ball: int, middle: Vector, half: Vector, radius: float
) -> tuple[Lanes, Lanes, Lanes]:
    """How large lanes of cubes are beside a primitive that shows at `radius` from its core.

    Return their size in its radii of curvature, their size in its thicknesses, and the share of its
    full thickness that it has there.
    """
    if is_shaped(balls, ball):
        return _shaped_detail(balls.sdfs, balls, ball, middle, half, radius)
    size = half[0] * (2 / radius)
    return size, size, floats(1)


@inline
def _shaped_detail(
    sdfs: Sdfs | None, balls: Balls, ball: int, middle: Vector, half: Vector, radius: float
) -> tuple[Lanes, Lanes, Lanes]:
    if sdfs is not None and is_part(balls, ball):
        return parts.detail(sdfs, balls, ball, middle, half)
    return rounded_boxes.detail(shape_of(balls, ball), middle, half, radius)


@inline
def prepare_segment(
    balls: Balls, ball: int, offset: Vector, direction: Vector, length: Lanes, notes: Array
) -> tuple[Lanes, Lanes]:
    """Which rays come within reach, and how soon. Up to three vectors are noted for `passage`."""
    scale = balls.terms[ball, SCALE]
    if is_shaped(balls, ball):
        shape = shape_of(balls, ball)
        return rounded_boxes.prepare_segment(shape, offset, direction, length * scale, notes)
    miss, past = nearest_to(offset, direction)
    store(notes, 0, miss)
    store(notes, WIDTH, past)
    reached = (pass_ball(miss, past, length * scale).least < 1) & (length > 0)
    return reached, -past - sqrt(maximum(1 - miss, 0))


@inline
def passage(
    balls: Balls, ball: int, notes: Array, direction: Vector, at: Lanes, length: Lanes
) -> SegmentBounds:
    """Bounds on q along a segment of each ray."""
    scale = balls.terms[ball, SCALE]
    if not is_shaped(balls, ball):
        return pass_ball(load(notes, 0), load(notes, WIDTH) + at * scale, length * scale)
    first = madd(vector_at(notes, 0, WIDTH), direction, at * scale)
    return _shaped_passage(balls.sdfs, balls, ball, first, direction, length * scale)


@inline
def _shaped_passage(
    sdfs: Sdfs | None, balls: Balls, ball: int, first: Vector, direction: Vector, length: Lanes
) -> SegmentBounds:
    if sdfs is not None and is_part(balls, ball):
        return parts.passage(sdfs, balls, ball, first, direction, length)
    return rounded_boxes.passage(shape_of(balls, ball), first, direction, length)
