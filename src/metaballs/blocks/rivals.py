"""Pruning unions of single balls, such as tubes, down to those that may win in each region.

Under an inverse falloff no ball is ever out of reach, so nothing else would shorten their lists.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import WEIGHT, Balls
from metaballs.blocks.boxes import box_of
from metaballs.blocks.csg import ACTION, EARLIER, LARGER, PARENT, RIVALS, CsgTree
from metaballs.blocks.grid import Grid
from metaballs.blocks.ranges import distance_range
from metaballs.blocks.regions import Regions, corner_of, members_of
from metaballs.compute.jit import kernel
from metaballs.compute.memory import unsigned
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.curves import Curve

_WORTHWHILE = 16
"""Fewer rivals are quicker to sum than to prune."""
_MARGIN = 1.5
"""A ball that loses by less than this factor may still soften a seam or cast a shadow."""


def unions_of(tree: CsgTree) -> Array:
    """For each ball that is a whole part of a union, the union's node. For the others, -1.

    A union in which anything carves does not count, since there a missing part is worth 0.
    """
    nodes, owners, _ = tree
    parents = nodes[:, PARENT]
    plain = (nodes[:, ACTION] == LARGER) & ~nodes[:, RIVALS:EARLIER].any(axis=1)
    sizes = np.bincount(owners, minlength=len(nodes))
    branches = np.bincount(parents, minlength=len(nodes)) > 0
    return np.where((sizes == 1) & ~branches & plain[parents], parents, -1)[owners]


def prunable(balls: Balls) -> Array | None:
    """`unions_of`, where pruning pays."""
    if not balls.infinite_support or balls.tree is None:
        return None
    unions = unions_of(balls.tree)
    return unions if (unions >= 0).sum() >= _WORTHWHILE else None


@kernel
def _prune(
    start: int,
    stop: int,
    curve: Curve,
    balls: Balls,
    unions: Array,
    grid: Grid,
    regions: Regions,
    highs: Array,
    counts: Array,
    kept: Array,
) -> int:
    """Return the length of `kept`."""
    length = 0
    for region in range(start, stop):
        box = box_of(grid, corner_of(regions, region), regions.size[0], balls.centers.shape[1])
        members, first, before = members_of(regions, region), 0, length
        while first < len(members):
            union, last, floor = unions[members[first]], first, 0.0
            while last < len(members) and unions[members[last]] == union:
                ball, highs[last] = unsigned(members[last]), np.inf
                if union >= 0:
                    near, far = distance_range(balls, ball, box)
                    highs[last] = curve.value(near) * balls.terms[ball, WEIGHT] * _MARGIN
                    floor = max(floor, curve.value(far) * balls.terms[ball, WEIGHT])
                last += 1
            for at in range(first, last):
                kept[length] = members[at]
                length += highs[at] >= floor
            first = last
        counts[region] = length - before
    return length


def pruned(curve: Curve, balls: Balls, unions: Array, grid: Grid, regions: Regions) -> Regions:
    listed, counts = regions.counts, np.empty(len(regions.spans), np.int64)

    def work(start: int, stop: int) -> Array:
        own = listed[start:stop]
        highs, kept = np.empty(own.max(initial=0)), np.empty(own.sum(), np.int32)
        job = curve, balls, unions, grid, regions, highs, counts, kept
        return kept[: _prune(start, stop, *job)].copy()

    return regions.listing(counts, parallel_for(work, len(counts), grain_size(len(counts), 16)))
