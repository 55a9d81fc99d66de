"""A field made ready for rays: the blocks that hold its inside, in a tree of boxes."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks import far
from metaballs.blocks.balls import SCALE, Balls, typical_support
from metaballs.blocks.binning import divide
from metaballs.blocks.grid import Grid, block_start, padded
from metaballs.blocks.ranges import value_ranges
from metaballs.blocks.regions import Regions
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import stack
from metaballs.field.extent import outer_box
from metaballs.field.field import Field
from metaballs.formulas.curves import Curve
from metaballs.formulas.shapes import Vector
from metaballs.surface.domain import STEP, domain_of, surface_blocks

DEPTH = 192
"""More levels than a tree can have: a split halves one side, and a side is under 2**64."""
AXIS, LINK = range(2)
LEAF = -1


class Space(NamedTuple):
    balls: Balls
    grid: Grid
    blocks: Regions
    boxes: Array
    """(nodes, 6): low corner and high corner. A branch's lower child is the next node."""
    links: Array
    """(nodes, 2): a branch's axis and its upper child, or `LEAF` and a block."""
    bounds: Array
    """(6,): nothing outside this box is there."""
    stride: float
    """How long a stretch of a ray is looked at with one list of balls."""
    colors: Array
    """(N, 3) float32 in linear light, or (N, 0)."""


@inline
def corners_of(box: Array) -> tuple[Vector, Vector]:
    return (box[0], box[1], box[2]), (box[3], box[4], box[5])


@inline
def _partition(corners: Array, order: Array, axis: int, middle: int) -> int:
    below = 0
    for at in range(len(order)):
        if corners[order[at], axis] <= middle:
            order[below], order[at] = order[at], order[below]
            below += 1
    return below


@kernel
def _grow(grid: Grid, corners: Array, order: Array, boxes: Array, links: Array) -> None:
    """Split each node across its longest side. One with n blocks takes up 2n - 1 nodes."""
    starts, stops, waiting = stack(DEPTH, np.int64), stack(DEPTH, np.int64), 1
    starts[0], stops[0] = 0, len(order)
    for node in range(len(boxes)):
        waiting -= 1
        start, stop = starts[waiting], stops[waiting]
        links[node, AXIS], links[node, LINK], longest, middle = LEAF, order[start], 0, 0
        for axis in range(3):
            low = high = corners[order[start], axis]
            for block in order[start:stop]:
                low, high = min(low, corners[block, axis]), max(high, corners[block, axis])
            boxes[node, axis] = block_start(grid, axis, low)
            boxes[node, 3 + axis] = block_start(grid, axis, high + 1)
            if high - low > longest:
                links[node, AXIS], longest, middle = axis, high - low, (low + high) >> 1
        if longest:
            split = start + _partition(corners, order[start:stop], links[node, AXIS], middle)
            links[node, LINK] = node + 2 * (split - start)
            starts[waiting], starts[waiting + 1], stops[waiting + 1] = split, start, split
            waiting += 2


def _tree_of(grid: Grid, blocks: Regions) -> tuple[Array, Array]:
    nodes = max(2 * len(blocks.spans) - 1, 0)
    boxes, links = np.empty((nodes, 6)), np.empty((nodes, 2), np.int64)
    _grow(grid, blocks.corners, np.arange(len(blocks.spans)), boxes, links)
    return boxes, links


def _sizes(field: Field) -> tuple[float, float]:
    """The side of a block, and the stride."""
    scales = field.balls.terms[:: 1 + len(field) // 1000, SCALE]
    low, high = outer_box(field)
    if not scales.any() or not (low < high).all():
        return 1.0, 1.0
    if field.balls.endless:
        across = min(2 * len(field) ** (1 / 3), 32) if far.is_worthwhile(field.balls) else 6
        return (side := (high - low).max() / across), side
    support = 1 / float(np.median(scales[scales > 0]))
    return max(3 * support, typical_support(field.balls) / 2), support


def space_of(field: Field, box: Array, colors: Array | None = None) -> Space:
    side, stride = _sizes(field)
    domain = domain_of(side / STEP, np.full_like(box, np.inf) * [[-1], [1]])
    bounds = np.pad(box, [(0, 0), (0, 3 - field.dim)]).ravel()
    domain = domain._replace(low=tuple(bounds[:3].tolist()), high=tuple(bounds[3:].tolist()))
    colors = np.empty((len(field), 0), np.float32) if colors is None else np.array(colors)
    blocks = surface_blocks(field, domain, inside_too=True, cargo=far.Cargo(colors, False))
    boxes, links = _tree_of(domain.grid, blocks)
    if field.dim == 2:
        bounds[2::3] = boxes[:, 2::3] = -1, 1
    return Space(
        field.balls,
        domain.grid,
        blocks,
        boxes,
        links,
        bounds,
        stride,
        colors,
    )


def finer(curve: Curve, space: Space, parts: int) -> Space:
    """A 3D space with no far sums, with each block cut into a power of two of parts a side."""
    grid = space.grid._replace(spacing=padded(np.divide(space.grid.spacing, parts), 1.0))
    whole = space.blocks._replace(corners=space.blocks.corners * parts, size=(parts, parts, parts))
    blocks = divide(space.balls, grid, whole, 1)
    blocks = blocks.select(value_ranges(curve, space.balls, grid, blocks)[1] > 1)
    boxes, links = _tree_of(grid, blocks)
    return space._replace(grid=grid, blocks=blocks, boxes=boxes, links=links)
