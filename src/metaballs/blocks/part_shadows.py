"""A 2D part's drop shadow over a block, from its distance a step nearer to the lamp."""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, WEIGHT, Balls, is_part
from metaballs.blocks.grid import LAYER, SIDE
from metaballs.blocks.parts import LAYER_NOTES, measure_rows, measured_row
from metaballs.blocks.sdfs import Sdfs
from metaballs.blocks.totals import CARVED_SHADOW, SHADOW
from metaballs.compute.jit import inline
from metaballs.compute.memory import add, load, stack, store
from metaballs.compute.simd import bits, floats, greatest, lane, lowest_bit
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import Real, maximum, sqrt
from metaballs.formulas.ranges import mix
from metaballs.formulas.shading import SumOptions, part_shadow, toward_lamp
from metaballs.formulas.vectors import Vector

_SOFT, _STRIDE = 40, 5
"""The shadow of a part whose radius is so many pixels is first found in every so many rows."""
_BENT = 0.4
"""In pixels, the second difference over those from which the others are found too."""
_SOME_ROWS = sum(1 << row for row in range(0, SIDE, _STRIDE))


@inline
def _bend(notes: Array) -> float:
    """The greatest second difference of the root of q, among the four rows that were measured."""
    a, b = sqrt(measured_row(notes, 0)[0]), sqrt(measured_row(notes, 1)[0])
    c, d = sqrt(measured_row(notes, 2)[0]), sqrt(measured_row(notes, 3)[0])
    return greatest(maximum(abs(a + c - 2 * b), abs(b + d - 2 * c)))


@inline
def _fill_roots(notes: Array, soft: bool, roots: Array) -> None:
    """The root of q in every row, from those that were measured."""
    if not soft:
        for row in range(SIDE):
            store(roots, row * SIDE, sqrt(measured_row(notes, row)[0]))
        return
    after = sqrt(measured_row(notes, 0)[0])
    for nth in range(SIDE // _STRIDE):
        before, after = after, sqrt(measured_row(notes, nth + 1)[0])
        for step in range(_STRIDE + 1):
            store(roots, (nth * _STRIDE + step) * SIDE, mix(before, after, floats(step / _STRIDE)))


@inline
def add_part_shadow(
    sdfs: Sdfs | None,
    curve: Curve,
    balls: Balls,
    ball: int,
    measured: tuple[Vector, int, Array],
    size: Real,
    options: SumOptions,
    sums: Array,
) -> bool:
    """`measured` is what `measure_rows` took. Return whether it is a part, and there is a lamp."""
    if sdfs is None:
        return False
    if not (is_part(balls, ball) and (options.lamp_x or options.lamp_y)):
        return False
    (offsets, rows, notes), ahead = measured, stack(LAYER_NOTES, np.float32)
    size, weight, nth, asked = size * balls.terms[ball, SCALE], balls.terms[ball, WEIGHT], 0, False
    pixel = abs(lane(offsets[1], 1) - lane(offsets[1], 0))
    soft = size > _SOFT * pixel
    roots = stack(LAYER, np.float32)
    while rows:
        row, q = lowest_bit(rows), measured_row(notes, nth)[0]
        rows, nth = rows & rows - 1, nth + 1
        if not (balls.infinite_support or bits(q < 1)):
            continue
        while not asked:
            some = _SOME_ROWS if soft else 0xFFFF
            measure_rows(sdfs, balls, ball, toward_lamp(options, offsets, size), some, ahead)
            _fill_roots(ahead, soft, roots)
            asked, soft = not soft or _bend(ahead) < _BENT * pixel, False
        shadow = part_shadow(curve, q, load(roots, row * SIDE)) * weight
        add(sums, SHADOW + row * SIDE, shadow)
        if weight < 0 and options.spares:
            add(sums, CARVED_SHADOW + row * SIDE, shadow)
    return True
