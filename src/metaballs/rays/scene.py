"""A field prepared for ray casting: the blocks that contain its inside, and their BVH."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, bounding_box, frozen
from metaballs.blocks import far
from metaballs.blocks.balls import SCALE, WEIGHT, Balls
from metaballs.blocks.binning import bin_balls
from metaballs.blocks.grid import Grid, padded
from metaballs.blocks.interpolants import MEAN, Channels, Far
from metaballs.blocks.ranges import value_ranges
from metaballs.blocks.regions import Regions
from metaballs.compute.jit import inline
from metaballs.field.extent import outer_box
from metaballs.field.field import Field
from metaballs.field.narrow_band import STEP, domain_of, surface_blocks
from metaballs.formulas.curves import Curve
from metaballs.formulas.vectors import Vector
from metaballs.rays.bvh import LEAF, SHORT, build_bvh

_HEAP = 4096
"""A list this long may be of one ball many times over, as in the first frame of a jet."""


class RayScene(NamedTuple):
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
    """How long a segment of a ray is looked at with one list of balls."""
    colors: Array
    """(N, 3) float32 in linear light, or (N, 0)."""


@inline
def corners_of(box: Array) -> tuple[Vector, Vector]:
    return (box[0], box[1], box[2]), (box[3], box[4], box[5])


def _sizes(field: Field) -> tuple[float, float]:
    """The side of a block, and the stride."""
    scales = field.balls.terms[:: 1 + len(field) // 1000, SCALE]
    low, high = outer_box(field)
    if not scales.any() or not (low < high).all():
        return 1.0, 1.0
    if field.balls.infinite_support:
        across = min(2 * len(field) ** (1 / 3), 32) if far.is_worthwhile(field.balls) else 6
        return (side := (high - low).max() / across), side
    support = 1 / float(np.median(scales[scales > 0]))
    side = max(3 * support, field.survey.typical_support)
    return side, side / 3


def _trimmed(curve: Curve, balls: Balls, grid: Grid, blocks: Regions) -> Regions:
    """Without the blocks that only the fringes of a few balls reach."""
    keep = blocks.counts > SHORT
    keep[~keep] = value_ranges(curve, balls, grid, blocks.select(~keep))[1] > 1
    return blocks.select(keep)


def _merged(balls: Balls, blocks: Regions, colors: Array) -> tuple[Balls, Regions, Array]:
    """With the first of all the balls of one place, size and sign standing for them all."""
    weights, terms = balls.terms[:, WEIGHT], balls.terms.copy()
    keys = np.column_stack([balls.centers, terms[:, SCALE], weights > 0])
    rows = keys.view(f"V{keys.strides[0]}").ravel()  # `unique` is far slower along an axis.
    _, firsts, kinds = np.unique(rows, return_index=True, return_inverse=True)
    owners = firsts[kinds]
    terms[:, WEIGHT] = totals = np.bincount(owners, weights, len(owners))
    blends = np.zeros(colors.shape)
    np.add.at(blends, owners, colors * (weights / np.where(totals, totals, 1)[owners])[:, None])
    kept = owners[blocks.members] == blocks.members
    spans = np.concatenate([[0], kept.cumsum()])[blocks.spans]
    blocks = blocks._replace(spans=spans, members=blocks.members[kept])
    return balls._replace(terms=frozen(terms)), blocks, blends.astype(np.float32)


def _level(far: Far) -> None:
    """Take the mean out of each far sum. Its rounding would swamp the slope of a gentle field."""
    far.notes[:, MEAN] = means = far.values[:, 0].mean(axis=1)
    far.values[:, 0] -= means[:, None]


def build_scene(field: Field, box: Array, colors: Array | None = None) -> RayScene:
    side, stride = _sizes(field)
    domain = domain_of(side / STEP, np.full_like(box, np.inf) * [[-1], [1]])
    bounds = np.pad(box, [(0, 0), (0, 3 - field.dim)]).ravel()
    domain = domain._replace(low=tuple(bounds[:3].tolist()), high=tuple(bounds[3:].tolist()))
    colors = np.empty((len(field), 0), np.float32) if colors is None else np.array(colors)
    blocks = surface_blocks(field, domain, inside_too=True, carried=Channels(colors, False))
    balls = field.balls
    if not balls.infinite_support:
        if blocks.counts.max(initial=0) > _HEAP and balls.tree is None and not len(balls.shapes):
            balls, blocks, colors = _merged(balls, blocks, colors)
        blocks = _trimmed(field.curve, balls, domain.grid, blocks)
    if blocks.far is not None:
        _level(blocks.far)
    boxes, links = build_bvh(field.curve, balls, domain.grid, blocks)
    if field.dim == 2:
        bounds[2::3] = boxes[:, 2::3] = -1, 1
    scene = RayScene(balls, domain.grid, blocks, boxes, links, bounds, stride, colors)
    everywhere = balls.infinite_support and blocks.far is None and not len(balls.shapes)
    return _as_one(field.curve, scene) if everywhere and field.dim == 3 and len(boxes) else scene


def _as_one(curve: Curve, scene: RayScene) -> RayScene:
    """Where all blocks list the same balls, a ray would only start afresh in each.

    So one stands for them all, with a box that finer ones have drawn close round the inside.
    """
    grid, blocks = _finer(curve, scene, 4)
    side, corners = grid.spacing[0] * STEP, bounding_box(blocks.corners) + [[0], [1]]
    boxes, links = (corners * side + grid.origin).reshape(1, 6), np.array([[LEAF, 0]])
    leaves = slice(min(len(blocks.spans), 1))
    one = {"boxes": boxes[leaves], "links": links[leaves], "stride": 2 * scene.stride}
    return scene._replace(grid=grid, blocks=blocks.select(leaves), **one)


def _finer(curve: Curve, scene: RayScene, parts: int) -> tuple[Grid, Regions]:
    grid = scene.grid._replace(spacing=padded(np.divide(scene.grid.spacing, parts), 1.0))
    whole = scene.blocks._replace(corners=scene.blocks.corners * parts, size=(parts, parts, parts))
    return grid, _trimmed(curve, scene.balls, grid, bin_balls(scene.balls, grid, whole, 1))


def subdivided(curve: Curve, scene: RayScene, parts: int) -> RayScene:
    """A 3D scene with no far field, with each block cut into a power of two of parts a side."""
    grid, blocks = _finer(curve, scene, parts)
    boxes, links = build_bvh(curve, scene.balls, grid, blocks)
    return scene._replace(grid=grid, blocks=blocks, boxes=boxes, links=links)
