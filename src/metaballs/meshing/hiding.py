"""The samples of a block beside which a neck, a gap or a speck may hide from marching cubes.

Between samples, a smooth field passes their linear blend by at most an eighth of its second
differences. That matters only near a saddle or a peak, where the surface moves far for it.
"""

from metaballs.arrays import Array
from metaballs.blocks.grid import LAYER, SIDE
from metaballs.compute.jit import inline
from metaballs.compute.memory import load
from metaballs.compute.simd import Lanes, bits, floats, iota
from metaballs.formulas.ops import maximum, sqrt, where

_RISE = 1.4 / 8
"""With a margin, since the second differences are taken at the samples."""
_GRAZING = 0.1
"""In cells. A bulge that passes between the samples by less is within any draft's tolerance."""
_ROUNDING = 1e-5
"""Another order of summing might put a sample this near to the threshold on its other side."""


@inline
def _differences(values: Array, place: int, step: int, index: int) -> tuple[Lanes, Lanes]:
    """The first and the second along y or z. At a block's side, they are the next row's."""
    place += step * ((index == 0) - (index == SIDE - 1))
    before, middle, after = (
        load(values, place - step),
        load(values, place),
        load(values, place + step),
    )
    return (after - before) / 2, after + before - 2 * middle


@inline
def _along_row(values: Array, place: int) -> tuple[Lanes, Lanes]:
    """The same along x. `values` has room for two more on each side."""
    first, last = iota() == 0, iota() == SIDE - 1
    left, own, right = load(values, place - 1), load(values, place), load(values, place + 1)
    before = where(first, own, where(last, load(values, place - 2), left))
    middle = where(first, right, where(last, left, own))
    after = where(first, load(values, place + 2), where(last, own, right))
    return (after - before) / 2, after + before - 2 * middle


@inline
def find_doubts(values: Array, doubts: Array) -> None:
    """One number for each row of samples, with a bit for each that is in doubt."""
    for row in range(LAYER):
        place = row * SIDE
        level = load(values, place) - 1
        doubts[row] = 0
        if not bits(abs(level) < 0.5):
            continue
        away, rise, slope = where(level > 0, floats(1), -1), floats(0), floats(0)
        for first, second in (
            _along_row(values, place),
            _differences(values, place, SIDE, row % SIDE),
            _differences(values, place, LAYER, row // SIDE),
        ):
            rise, slope = rise + maximum(away * second, 0), slope + first * first
        doubts[row] = bits(abs(level) < maximum(_RISE * rise - _GRAZING * sqrt(slope), _ROUNDING))
