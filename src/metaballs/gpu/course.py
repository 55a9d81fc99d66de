"""A field made ready for the GPU's rays: a tree of boxes that takes no stack to walk.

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
from metaballs.gpu.balls import Placed, placed
from metaballs.gpu.far import Interpolants, interpolants_of
from metaballs.gpu.scripts import Scripts, scripted
from metaballs.rays.space import Space, finer
from metaballs.rays.tree import AXIS, LEAF, LINK

FAR = 1e30
"""The distance of a miss."""
END = -1
"""The node after the last."""

_MOST_CUT_IN_FOUR, _MOST_CUT_IN_TWO = 2**10, 2**24
"""In blocks, and in listed balls. Past these, cutting costs more than it saves."""


class Course(NamedTuple):
    curve: Curve
    balls: Placed
    boxes: Array
    links: Array
    """As in `Space`."""
    skips: Array
    """(nodes, 8): the next node that is not below this one, for rays of each octant. An octant has
    a bit for each axis that its rays go down."""
    scripts: Scripts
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


def _for_single_rays(curve: Curve, space: Space) -> Space:
    """A packet cuts a list down as it goes. A ray alone needs short lists from the start."""
    blocks = space.blocks
    if space.balls.endless or not 0 < blocks.counts.sum() <= _MOST_CUT_IN_TWO:
        return space
    return finer(curve, space, 4 if len(blocks.spans) <= _MOST_CUT_IN_FOUR else 2)


def course_of(curve: Curve, space: Space, eye: Vector) -> tuple[Course, Array]:
    """The course, and where in the world its origin is."""
    corners = space.boxes[:, :3] if len(space.boxes) else np.array([eye])
    origin = corners[abs(corners - eye).max(axis=1).argmin()]
    space = _for_single_rays(curve, space)
    boxes, bounds = ((a - np.tile(origin, 2)) / space.stride for a in (space.boxes, space.bounds))
    low, high = (padded(corner, 0.0) for corner in bounds.clip(-FAR, FAR).reshape(2, 3))
    skips = np.full((len(boxes), 8), END, np.int32)
    _note_skips(space.links, skips)
    colors, blocks = space.colors if space.colors.shape[1] else None, space.blocks
    balls = placed(space.balls, origin, space.stride, colors)
    scripts = scripted(space.balls.tree, blocks.spans, blocks.members)
    far = None
    if blocks.far is not None:
        side = space.grid.spacing[0] * space.grid.step
        middles = (blocks.corners + 0.5) * side + space.grid.origin - origin
        far = interpolants_of(blocks.far, space.levels, middles / space.stride, side / space.stride)
    return Course(curve, balls, boxes, space.links, skips, scripts, far, low, high), origin
