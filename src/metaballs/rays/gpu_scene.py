"""A `RayScene` for the GPU, whose BVH is traversed without a stack.

Lengths are in strides, from a place in the field near the eye. So all that shows is as accurate
in float32 as its size in the picture calls for, however far away other parts or zero may be.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.grid import padded
from metaballs.compute.jit import kernel
from metaballs.formulas.curves import Curve
from metaballs.formulas.vectors import Vector
from metaballs.gpu.balls import GpuBalls, placed
from metaballs.gpu.csg_bytecode import Bytecode, compile_csg
from metaballs.gpu.far import Interpolants, compacted, interpolants_of
from metaballs.rays.bvh import AXIS, LEAF, LINK
from metaballs.rays.scene import RayScene, subdivided

FAR = 1e30
"""The distance of a miss."""
END = -1
"""The node after the last."""

_MOST_CUT_IN_FOUR, _MOST_CUT_IN_TWO = 2**10, 2**24
"""In blocks, and in listed balls. Past these, cutting costs more than it saves."""


class GpuRayScene(NamedTuple):
    curve: Curve
    balls: GpuBalls
    boxes: Array
    links: Array
    """As in `RayScene`."""
    skips: Array
    """(nodes, 8): the next node that is not below this one, for rays of each octant. An octant has
    a bit for each axis that its rays go down."""
    bytecode: Bytecode
    """Each block's balls."""
    far: Interpolants | None
    low: Vector
    high: Vector
    """The bounds."""


@kernel
def _note_skips(links: Array, skips: Array) -> None:
    """From the root's, which is given. Each node comes after its parent."""
    for node in range(len(links)):
        axis, link = links[node, AXIS], links[node, LINK]
        for octant in range(0 if axis == LEAF else 8):
            first, second = (link, node + 1) if octant >> axis & 1 else (node + 1, link)
            skips[first, octant], skips[second, octant] = second, skips[node, octant]


def skips_of(links: Array) -> Array:
    skips = np.full((len(links), 8), END, np.int32)
    _note_skips(links, skips)
    return skips


def placed_bounds(bounds: Array, origin: Array, unit: float) -> tuple[Vector, Vector]:
    low, high = ((bounds.reshape(2, 3) - origin) / unit).clip(-FAR, FAR)
    return padded(low, 0.0), padded(high, 0.0)


def _for_single_rays(curve: Curve, scene: RayScene) -> RayScene:
    """A packet cuts a list down as it goes. A ray alone needs short lists from the start."""
    blocks = scene.blocks
    if scene.balls.infinite_support or not 0 < blocks.counts.sum() <= _MOST_CUT_IN_TWO:
        return scene
    return subdivided(curve, scene, 4 if len(blocks.spans) <= _MOST_CUT_IN_FOUR else 2)


def upload_scene(curve: Curve, scene: RayScene, eye: Vector) -> tuple[GpuRayScene, Array]:
    """The scene, and where in the world its origin is."""
    corners = scene.boxes[:, :3] if len(scene.boxes) else np.array([eye])
    origin = corners[abs(corners - eye).max(axis=1).argmin()]
    scene = _for_single_rays(curve, scene)
    boxes, skips = (scene.boxes - np.tile(origin, 2)) / scene.stride, skips_of(scene.links)
    low, high = placed_bounds(scene.bounds, origin, scene.stride)
    colors, blocks = scene.colors if scene.colors.shape[1] else None, scene.blocks
    balls = placed(scene.balls, origin, scene.stride, colors)
    used = far = None
    if blocks.far is not None and len((compact := compacted(blocks.far)).heads):
        side = scene.grid.spacing[0] * scene.grid.step
        middles = (blocks.corners + 0.5) * side + scene.grid.origin - origin
        used, far = compact, interpolants_of(compact, middles / scene.stride, side / scene.stride)
    bytecode = compile_csg(scene.balls.tree, blocks.spans, blocks.members, used)
    return GpuRayScene(curve, balls, boxes, scene.links, skips, bytecode, far, low, high), origin
