"""The cells of a block in which a neck, a gap or a speck may hide from marching cubes.

On each axis a parabola goes through a sample and its neighbours. Where it turns beside the sample,
the field may reach the threshold between them.
"""

from metaballs.arrays import Array
from metaballs.blocks.grid import LAYER, SIDE
from metaballs.compute.jit import inline
from metaballs.compute.memory import load
from metaballs.compute.simd import Lanes, bits, floats, iota
from metaballs.formulas.ops import sqrt, where

_TURNS = 0.65
"""In cells: how far from a sample a parabola's turn counts. The next sample has the rest."""
_MARGIN = 0.04
"""How far the field may pass a parabola, for each unit of its second difference."""
_UNSURE = 0.15
"""In cells: a turn this near to a sample may be on either side of it."""
_GRAZING = 0.1
"""In cells. A bulge that passes between the samples by less is no neck or gap."""
_FAR = 0.5
"""From a sample this far off the threshold, no ball that the grid suits can reach it."""
LEVEL_WITH = 1e-5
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
def _most_rise(differences: tuple[Lanes, Lanes], away: Lanes) -> Lanes:
    """A quick limit on the first answer of `_turn`."""
    second = away * differences[1]
    return where(abs(differences[0]) < _TURNS * second, (_TURNS * _TURNS / 2 + _MARGIN) * second, 0)


@inline
def _turn(differences: tuple[Lanes, Lanes], away: Lanes) -> tuple[Lanes, Lanes, int, int]:
    """How far a parabola's turn goes toward the threshold, or else its squared slope, and masks
    of the samples whose cells before and after them may hold the turn."""
    first, second = away * differences[0], away * differences[1]
    turns = abs(first) < _TURNS * second
    rise = where(turns, first * first / (2 * second) + _MARGIN * second, 0)
    sure = turns & (abs(first) > _UNSURE * second)
    return (
        rise,
        where(turns, 0, first * first),
        ~bits(sure & (first < 0)),
        ~bits(sure & (first > 0)),
    )


@inline
def _mark(
    doubts: Array, row: int, x: tuple[int, int], y: tuple[int, int], z: tuple[int, int]
) -> None:
    """The cells round a row's samples, by the masks for each side of them on each axis."""
    for k in range(row < SIDE, 2):
        for j in range(row % SIDE == 0, 2):
            both = y[j] & z[k]
            doubts[row + j - 1 + (k - 1) * SIDE] |= (both & x[0]) >> 1 | both & x[1]


@inline
def find_doubts(values: Array, doubts: Array, ties: bool) -> None:
    """`doubts` has a number for each row of cells, and gets a bit for each that is in doubt.

    With `ties`, so are those round a sample that rounding may have put on the wrong side.
    """
    for row in range(LAYER):
        level = load(values, row * SIDE) - 1
        if not bits(abs(level) < _FAR):
            continue
        away = where(level > 0, floats(1), -1)
        across = _along_row(values, row * SIDE)
        up = _differences(values, row * SIDE, SIDE, row % SIDE)
        deep = _differences(values, row * SIDE, LAYER, row // SIDE)
        most = _most_rise(across, away) + _most_rise(up, away) + _most_rise(deep, away)
        if not bits(abs(level) < most + LEVEL_WITH):
            continue
        x, y, z = _turn(across, away), _turn(up, away), _turn(deep, away)
        depth = x[0] + y[0] + z[0] - abs(level)
        hiding = bits(depth > _GRAZING * sqrt(x[1] + y[1] + z[1]))
        level_with = bits(abs(level) < LEVEL_WITH)
        if hiding:
            _mark(doubts, row, (x[2] & hiding, x[3] & hiding), y[2:], z[2:])
        if level_with and ties:
            _mark(doubts, row, (level_with, level_with), (-1, -1), (-1, -1))
