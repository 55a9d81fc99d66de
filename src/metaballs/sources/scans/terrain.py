"""Walls and a base for a scan that is a sheet, such as a terrain or a relief."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.morton import morton_sorted
from metaballs.sources.scans.neighbors import neighbors_in, tree_of
from metaballs.sources.scans.planes import NEIGHBORS
from metaballs.sources.scans.sampling import Samples

_PLINTH = 0.03
"""How far the base lies under the lowest point, as a share of the width."""


def standing(samples: Samples, up: Array, trusted: bool) -> Samples:
    """With the sheet's top as its outside. Unless a file says otherwise, only a sample that has
    others over it may face straight down."""
    heights = samples.points @ up.astype(np.float32)
    shadows = samples.points - np.outer(heights, up).astype(np.float32)
    order, keys = morton_sorted(shadows)
    samples = Samples(*(array.take(order, axis=0) for array in samples))
    shadows, heights = shadows.take(order, axis=0), heights[order]
    near = neighbors_in(tree_of(shadows, keys), NEIGHBORS).rows
    drops = heights[:, None] - heights[near]
    normals = samples.normals * np.sign(samples.areas @ samples.normals @ up).astype(np.float32)
    if not trusted:
        down = np.flatnonzero(normals @ up < -0.7)
        over = (drops[down] < -np.sqrt(samples.areas[down, None])) & (normals[near[down]] @ up > 0)
        normals[down[~over.any(axis=1)]] *= -1
    samples = samples._replace(normals=normals)
    return samples.joined(_cliffs(samples, up, shadows, near, drops))


def _cliffs(samples: Samples, up: Array, shadows: Array, near: Array, drops: Array) -> Samples:
    """Samples on the walls that a scan from above misses, so that roofs do not float.

    A wall goes down from each sample that has a sheer drop on one side, and its roof on the other.
    """
    areas = samples.areas
    rims = np.flatnonzero(drops.max(axis=1) > 3 * np.sqrt(areas))
    drops, near, steps = drops[rims], near[rims], np.sqrt(areas[rims])
    deepest = drops.max(axis=1)
    below, level = drops > 0.6 * deepest[:, None], abs(drops) < 0.25 * deepest[:, None]
    ways = shadows[near] - shadows[rims, None]
    ways /= np.linalg.norm(ways, axis=2, keepdims=True) + 1e-12
    outward = np.einsum("ij,ijk->ik", below, ways) / below.sum(axis=1)[:, None]
    sizes = np.linalg.norm(outward, axis=1)
    sheer = (below | level).all(axis=1) & (below.sum(axis=1) >= 3) & (sizes > 0.6)
    sheer &= np.vecdot(np.matvec(ways, outward), level) < -0.2 * level.sum(axis=1)

    counts = np.where(sheer, deepest / steps, 0).astype(int)
    each = np.arange(len(rims)).repeat(counts)
    down = np.arange(len(each)) - (counts.cumsum() - counts)[each] + 0.5
    normals, tops = outward[each] / sizes[each, None], rims[each]
    points = samples.points[tops] + steps[each, None] * (normals / 2 - np.outer(down, up))
    return Samples(points, normals, areas[tops], samples.rows[tops])


def prism_under(samples: Samples, up: Array) -> Array:
    """(P, 4): the outward normal and offset of each wall round the convex hull, and of the base."""
    from scipy.spatial import ConvexHull

    points, across = samples.points, np.linalg.svd(up[None])[2][1:]
    hull = ConvexHull(points @ across.T)
    walls = np.column_stack([hull.equations[:, :2] @ across, hull.equations[:, 2]])
    depth = max(_PLINTH * (hull.max_bound - hull.min_bound).max(), 2 * samples.spacing)
    return np.vstack([walls, [*-up, (points @ up).min() - depth]])
