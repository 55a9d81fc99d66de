"""Ambient occlusion, from a blurred occupancy pyramid of four levels.

A point is occluded where more is occupied above it than would be above a plane. Unlike random rays
this has no noise, and unlike a screen-space pass it holds still as the view turns.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.grid import padded
from metaballs.compute.jit import inline, kernel
from metaballs.compute.shuffle import gather_four
from metaballs.compute.simd import Lanes, floats, ints
from metaballs.formulas.ops import floor
from metaballs.formulas.ranges import clamp, mix
from metaballs.formulas.vectors import Vector, madd, scaled
from metaballs.rendering.raytrace.occupancy import OccupancyGrid

_LEVELS = 4
RIM = 3
"""Empty cells round each level, for its blur to spread into."""
SPARE = 2
"""Numbers after the last level, which are read and not used."""
_KEPT, _SHARED = np.float32(6 / 16), np.float32(5 / 16)
"""What the blur leaves in a cell, and gives to each neighbour."""
_HEIGHT = 1.5
"""How far above the surface a level is read, in its own cells."""
_PLAIN = 0.085
"""The most that is read there above a plain, at any slope to the grid."""


class OcclusionPyramid(NamedTuple):
    levels: Array
    """All of the levels, flat. Each has cells twice as large as the last."""
    shapes: Array
    """(4, 4): each level's start, and its sides along x, y and z."""
    origin: Vector
    cell: float


NO_PYRAMID = OcclusionPyramid(
    np.empty(0, np.float32), np.empty((0, 4), np.int64), (0.0, 0.0, 0.0), 1.0
)


@kernel
def _blur_axis(source: Array, stride: int, out: Array) -> None:
    """Along one axis of a flat level. Its rim is empty, so nothing wraps round."""
    before, here, after = source[: -2 * stride], source[stride:-stride], source[2 * stride :]
    middle = out[stride:-stride]
    for at in range(len(middle)):
        middle[at] = here[at] * _KEPT + (before[at] + after[at]) * _SHARED


def _blur(sharp: Array, out: Array) -> None:
    """`out` starts empty, and has room for the rim."""
    spare = np.zeros(out.shape, np.float32)
    spare[RIM:-RIM, RIM:-RIM, RIM:-RIM] = sharp
    passes = (spare, out), (out, spare), (spare, out)
    for (source, target), stride in zip(passes, out.strides, strict=True):
        _blur_axis(source.ravel(), stride // out.itemsize, target.ravel())


def halved(level: Array) -> Array:
    level = level[::2] + level[1::2]
    level = level[:, ::2] + level[:, 1::2]
    return (level[..., ::2] + level[..., 1::2]) / 8


def build_pyramid(occupancy: OccupancyGrid) -> OcclusionPyramid:
    sharp = [occupancy.density.T]
    for _ in range(_LEVELS - 1):
        sharp.append(halved(sharp[-1]))
    sides = np.array([level.shape for level in sharp]) + 2 * RIM
    sizes = sides.prod(axis=1)
    starts, levels = sizes.cumsum() - sizes, np.zeros(sizes.sum() + SPARE, np.float32)
    for level, out, shape in zip(sharp, np.split(levels[:-SPARE], starts[1:]), sides, strict=True):
        _blur(level, out.reshape(shape))
    origin = padded(occupancy.origin - occupancy.cell / 2, 0.0)
    return OcclusionPyramid(
        levels, np.column_stack([starts, sides[:, ::-1]]).copy(), origin, occupancy.cell
    )


@inline
def _between(levels: Array, place: Lanes, share: Lanes) -> Lanes:
    here, beside, _, _ = gather_four(levels, place)
    return mix(here, beside, share)


@inline
def _cell(place: Lanes, side: int) -> tuple[Lanes, Lanes]:
    place = clamp(place + (RIM - 0.5), 0, side - 1.001)
    return ints(place), place - floor(place)


@inline
def occupancy_at(pyramid: OcclusionPyramid, level: int, place: Vector) -> Lanes:
    """`place` is in the level's own cells."""
    start, wide = pyramid.shapes[level, 0], pyramid.shapes[level, 1]
    deep, tall = pyramid.shapes[level, 2], pyramid.shapes[level, 3]
    (i, x), (j, y), (k, z) = _cell(place[0], wide), _cell(place[1], deep), _cell(place[2], tall)
    low = (k * deep + j) * wide + i + start
    high = low + deep * wide
    below = mix(_between(pyramid.levels, low, x), _between(pyramid.levels, low + wide, x), y)
    above = mix(_between(pyramid.levels, high, x), _between(pyramid.levels, high + wide, x), y)
    return mix(below, above, z)


@inline
def _in_cells(pyramid: OcclusionPyramid, point: Vector) -> Vector:
    x, y, z = pyramid.origin
    scale = 1 / pyramid.cell
    return (
        floats((point[0] - x) * scale),
        floats((point[1] - y) * scale),
        floats((point[2] - z) * scale),
    )


@inline
def ambient_visibility(pyramid: OcclusionPyramid, point: Vector, normal: Vector) -> Lanes:
    """From 0 in a deep hollow to 1 in the open."""
    (x, y, z), seen = _in_cells(pyramid, point), floats(1)
    for level in range(_LEVELS):
        occupancy = occupancy_at(pyramid, level, madd((x, y, z), normal, _HEIGHT))
        seen *= 1 - clamp(1.45 * (occupancy - _PLAIN), 0, 0.9)
        x, y, z = x * 0.5, y * 0.5, z * 0.5
    return seen


@inline
def fullness(pyramid: OcclusionPyramid, point: Vector) -> Lanes:
    """The share of the space round a point that is occupied: a half on a plain."""
    return occupancy_at(pyramid, 1, scaled(_in_cells(pyramid, point), 0.5))
