"""Soft shadows, from a volume that says how much of the lamp is hidden at each cell.

The shadow is swept through the occupancy grid a slice at a time, and blurred at each, so it is
softer the farther it falls. Unlike rays to a broad lamp, this has no noise. A short ray adds the
sharp shadow of what is too close or too thin for the grid.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.grid import padded
from metaballs.compute.jit import inline, kernel
from metaballs.compute.simd import Lanes, floats
from metaballs.formulas.ops import Real
from metaballs.formulas.ranges import clamp, ease
from metaballs.formulas.rays import clip_to_box, inv_direction_of
from metaballs.formulas.vectors import Vector, dot, madd, minus
from metaballs.rendering.raytrace.occlusion import RIM, SPARE, halved, occupancy_at
from metaballs.rendering.raytrace.occupancy import OccupancyGrid

_SPREAD = 0.3
"""The variance that each slice adds, in cells squared."""
_LIFT, _LEAD, _SHARP = 1.3, 1.5, 5.0
"""In cells: how far off a surface, and toward the lamp, the volume is read; and the short ray."""


class ShadowVolume(NamedTuple):
    levels: Array
    shapes: Array
    """As in an `OcclusionPyramid` of one level, whose slices run toward the lamp."""
    origin: Vector
    axes: tuple[Vector, Vector, Vector]
    """The way of each of its axes in the world."""
    cell: float
    to_light: Vector


@kernel
def _sweep(volume: Array, across: Array, down: Array, spare: Array) -> None:
    """From the last slice, turn opacities into shadow, by filters of five taps that also shift."""
    for z in range(len(volume) - 2, -1, -1):
        for y in range(2, volume.shape[1] - 2):
            rows, own = volume[z + 1, y - 2 : y + 3], volume[z, y]
            for x in range(len(spare)):
                near = down[1] * rows[1, x] + down[2] * rows[2, x] + down[3] * rows[3, x]
                spare[x] = near + down[0] * rows[0, x] + down[4] * rows[4, x]
            for x in range(len(spare) - 4):
                shade = (
                    across[1] * spare[x + 1] + across[2] * spare[x + 2] + across[3] * spare[x + 3]
                )
                shade += across[0] * spare[x] + across[4] * spare[x + 4]
                shade += own[x + 2] * (np.float32(1) - shade)
                own[x + 2] = shade if shade > np.float32(1e-9) else np.float32(0)  # No denormals.


def _taps(shift: float) -> Array:
    blur = (_SPREAD - abs(shift) * (1 - abs(shift))) / 2
    moving = max(-shift, 0), 1 - abs(shift), max(shift, 0)
    return np.convolve(moving, (blur, 1 - 2 * blur, blur)).astype(np.float32)


def shadow_volume(opacity: OccupancyGrid, to_light: Vector, broad: bool = False) -> ShadowVolume:
    """A `broad` one is twice as soft, and has room for a shadow that falls beyond the grid."""
    density, cell, margin = opacity.density, opacity.cell, 8 * broad
    corner = opacity.origin - cell / 2
    if broad:
        density, cell = 1 - halved(1 - density) ** 2, 2 * cell
    slices = int(np.abs(to_light).argmax())
    order = [axis for axis in range(3) if axis != slices] + [slices]
    axes, density = np.eye(3)[order], density.transpose(order[::-1])
    if to_light[slices] < 0:
        corner, axes[2], density = corner + axes[2] * cell * len(density), -axes[2], density[::-1]
    rim, way = RIM + margin, axes @ to_light
    sides = np.add(density.shape, 2 * rim)
    levels = np.zeros(sides.prod() + SPARE, np.float32)
    volume: Array = levels[:-SPARE].reshape(sides)
    volume[rim:-rim, rim:-rim, rim:-rim] = density
    taps = _taps(way[0] / way[2]), _taps(way[1] / way[2])
    _sweep(volume, *taps, np.empty(volume.shape[2], np.float32))
    x, y, z = (padded(axis, 0.0) for axis in axes)
    origin = padded(corner - margin * cell * axes.sum(axis=0), 0.0)
    shapes = np.array([[0, *volume.shape[::-1]]])
    return ShadowVolume(levels, shapes, origin, (x, y, z), cell, to_light)


@inline
def _along_axes(shadows: ShadowVolume, vector: Vector, scale: Real) -> Vector:
    x, y, z = shadows.axes
    return (
        floats(dot(vector, x) * scale),
        floats(dot(vector, y) * scale),
        floats(dot(vector, z) * scale),
    )


@inline
def lamp_visibility(shadows: ShadowVolume, point: Vector, normal: Vector) -> Lanes:
    """At a point on a surface. One outside the volume is in the shadow that leaves it."""
    way, offset = _along_axes(shadows, shadows.to_light, 1.0), minus(point, shadows.origin)
    place = madd(_along_axes(shadows, offset, 1 / shadows.cell), way, _LEAD)
    place = madd(place, _along_axes(shadows, normal, 1.0), _LIFT)
    sides = shadows.shapes[0, 1], shadows.shapes[0, 2], shadows.shapes[0, 3]
    low, high = (0.0, 0.0, 0.0), madd(sides, (1.0, 1.0, 1.0), -2.0 * RIM)
    enter = clip_to_box(low, high, place, inv_direction_of(way), floats(0), floats(1e4))[0]
    shade = occupancy_at(shadows, 0, madd(place, way, clamp(enter, 0, 1e4)))  # type: ignore[arg-type]
    return 1 - clamp(1.2 * shade - 0.07, 0, 1)


@inline
def sharp_reach(shadows: ShadowVolume) -> float:
    """The length of the short ray."""
    return _SHARP * shadows.cell


@inline
def sharp_visibility(shadows: ShadowVolume, distance: Real) -> Real:
    """From how far the short ray went. Its shadow fades out as the soft one takes over."""
    return ease(clamp(floats(distance * (1.25 / sharp_reach(shadows))) - 0.25, 0, 1))
