"""How much of the room each hit sees, from the field's bulk at four degrees of blur.

A point is in a hollow where there is more bulk above it than there would be above a plain. Unlike
random rays this has no noise, and unlike a pass over the picture it holds still as the view turns.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.grid import padded
from metaballs.compute.jit import inline, kernel
from metaballs.compute.lanes import Lanes, floats, ints
from metaballs.compute.memory import gather
from metaballs.formulas.ops import floor
from metaballs.formulas.ranges import clamp, mix
from metaballs.formulas.vectors import Vector, ahead
from metaballs.picture.studio.bulk import Bulk

_LEVELS = 4
_RIM = 3
"""Empty cells round each level, for its blur to spread into."""
_KEPT, _SHARED = np.float32(6 / 16), np.float32(5 / 16)
"""What the blur leaves in a cell, and gives to each neighbour."""
_HEIGHT = 1.5
"""How far above the surface a level is read, in its own cells."""
_PLAIN = 0.05
"""What is read there above a plain."""


class Haze(NamedTuple):
    levels: Array
    """All of the levels, flat. Each has cells twice as large as the last."""
    shapes: Array
    """(4, 4): each level's start, and its sides along x, y and z."""
    origin: Vector
    cell: float


NO_HAZE = Haze(np.empty(0, np.float32), np.empty((0, 4), np.int64), (0.0, 0.0, 0.0), 1.0)


@kernel
def _smear(source: Array, stride: int, out: Array) -> None:
    """Along one axis of a flat level. Its rim is empty, so nothing wraps round."""
    before, here, after = source[: -2 * stride], source[stride:-stride], source[2 * stride :]
    middle = out[stride:-stride]
    for at in range(len(middle)):
        middle[at] = here[at] * _KEPT + (before[at] + after[at]) * _SHARED


def _blur(sharp: Array, out: Array) -> None:
    """`out` starts empty, and has room for the rim."""
    spare = np.zeros_like(out)
    spare[_RIM:-_RIM, _RIM:-_RIM, _RIM:-_RIM] = sharp
    passes = (spare, out), (out, spare), (spare, out)
    for (source, target), stride in zip(passes, out.strides, strict=True):
        _smear(source.ravel(), stride // out.itemsize, target.ravel())


def _halved(level: Array) -> Array:
    level = level[::2] + level[1::2]
    level = level[:, ::2] + level[:, 1::2]
    return (level[..., ::2] + level[..., 1::2]) / 8


def haze_of(bulk: Bulk) -> Haze:
    sharp = [bulk.fullness.T]
    for _ in range(_LEVELS - 1):
        sharp.append(_halved(sharp[-1]))
    sides = np.array([level.shape for level in sharp]) + 2 * _RIM
    sizes = sides.prod(axis=1)
    starts, levels = sizes.cumsum() - sizes, np.zeros(sizes.sum(), np.float32)
    for level, out, shape in zip(sharp, np.split(levels, starts[1:]), sides, strict=True):
        _blur(level, out.reshape(shape))
    origin = padded(bulk.origin - bulk.cell / 2, 0.0)
    return Haze(levels, np.column_stack([starts, sides[:, ::-1]]).copy(), origin, bulk.cell)


@inline
def _between(levels: Array, place: Lanes, share: Lanes) -> Lanes:
    return mix(gather(levels, place), gather(levels, place + 1), share)


@inline
def _cell(place: Lanes, side: int) -> tuple[Lanes, Lanes]:
    place = clamp(place + (_RIM - 0.5), 0, side - 1.001)
    return ints(place), place - floor(place)


@inline
def bulk_at(haze: Haze, level: int, place: Vector) -> Lanes:
    """`place` is in the level's own cells."""
    start, wide = haze.shapes[level, 0], haze.shapes[level, 1]
    deep, tall = haze.shapes[level, 2], haze.shapes[level, 3]
    (i, x), (j, y), (k, z) = _cell(place[0], wide), _cell(place[1], deep), _cell(place[2], tall)
    low = (k * deep + j) * wide + i + start
    high = low + deep * wide
    below = mix(_between(haze.levels, low, x), _between(haze.levels, low + wide, x), y)
    above = mix(_between(haze.levels, high, x), _between(haze.levels, high + wide, x), y)
    return mix(below, above, z)


@inline
def _in_cells(haze: Haze, point: Vector) -> Vector:
    x, y, z = haze.origin
    scale = 1 / haze.cell
    return (
        floats((point[0] - x) * scale),
        floats((point[1] - y) * scale),
        floats((point[2] - z) * scale),
    )


@inline
def openness(haze: Haze, point: Vector, normal: Vector) -> Lanes:
    """From 0 in a deep hollow to 1 in the open."""
    (x, y, z), seen = _in_cells(haze, point), floats(1)
    for level in range(_LEVELS):
        bulk = bulk_at(haze, level, ahead((x, y, z), normal, _HEIGHT))
        seen *= 1 - clamp(1.25 * (bulk - _PLAIN), 0, 0.9)
        x, y, z = x * 0.5, y * 0.5, z * 0.5
    return seen


def _toward_lamp() -> Iterator[tuple[int, float]]:
    distance = 1.0
    while distance <= 160:
        level = min(int(np.log2(distance / 2.5 + 1)), _LEVELS - 1)
        yield level, distance
        distance += 1 << level


WAY_TO_LAMP = np.array([*_toward_lamp()], np.int32)
"""(n, 2): the level that is read at each step toward a lamp, and how many cells away that is."""


@inline
def let_through(haze: Haze, point: Vector, toward: Vector, level: int, distance: int) -> Lanes:
    """The share of a lamp's light that gets past one step of the way to it."""
    (x, y, z), shrink = ahead(_in_cells(haze, point), toward, distance), 1 / (1 << level)
    return 1 - 0.5 * bulk_at(haze, level, (x * shrink, y * shrink, z * shrink))


@inline
def daylight(haze: Haze, point: Vector, toward: Vector) -> Lanes:
    """The share of a broad lamp that a point on the floor sees."""
    seen = floats(1)
    for step in range(len(WAY_TO_LAMP)):
        seen *= let_through(haze, point, toward, WAY_TO_LAMP[step, 0], WAY_TO_LAMP[step, 1])
    return seen
