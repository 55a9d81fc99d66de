"""Walls and a base for a scan that is a sheet, such as a terrain or a relief."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.morton import morton_sorted
from metaballs.sources.scans.neighbors import neighbors_in, tree_of
from metaballs.sources.scans.planes import NEIGHBORS
from metaballs.sources.scans.sampling import Samples

_SHEET = 0.56
"""A sheet's shadow is at least this share of its area. A hemisphere's is 0.5."""
_PLINTH = 0.03
"""How far the base lies under the lowest point, as a share of the width."""


def up_of(samples: Samples, trusted: bool) -> Array | None:
    """The direction from which a sheet is seen, or None if the samples enclose something.

    It is the nearest axis if that will do. Only a file's normals can say that it is not positive,
    and even they cannot for z.
    """
    mean = np.einsum("i,ij", samples.areas, samples.normals, dtype=np.float64)
    mean /= samples.areas.sum(dtype=np.float64)
    if (shadow := np.linalg.norm(mean)) < _SHEET:
        return None
    axis = abs(mean).argmax()
    up = np.eye(3)[axis] * np.sign(mean[axis]) if abs(mean[axis]) > 0.8 * shadow else mean / shadow
    return up if trusted and axis != 2 else up * np.sign(up[axis])


def facing(samples: Samples, up: Array, trusted: bool) -> Samples:
    """With the sheet's top as its outside. Only a file's normals may face straight down."""
    normals = samples.normals * np.sign(samples.areas @ samples.normals @ up).astype(np.float32)
    if not trusted:
        normals[normals @ up < -0.7] *= -1
    return samples._replace(normals=normals)


def with_cliffs(samples: Samples, up: Array) -> Samples:
    """With samples on the walls that a scan from above misses, so that roofs do not float.

    A wall goes down from each sample that has a sheer drop on one side of it.
    """
    heights = samples.points @ up.astype(np.float32)
    shadows = samples.points - np.outer(heights, up).astype(np.float32)
    order, keys = morton_sorted(shadows)
    shadows, heights, areas = shadows[order], heights[order], samples.areas[order]
    near = neighbors_in(tree_of(shadows, keys), NEIGHBORS).rows
    drops = heights[:, None] - heights[near]
    rims = np.flatnonzero(drops.max(axis=1) > 3 * np.sqrt(areas))
    drops, near, steps = drops[rims], near[rims], np.sqrt(areas[rims])
    deepest = drops.max(axis=1)
    below, level = drops > 0.6 * deepest[:, None], abs(drops) < 0.25 * deepest[:, None]
    ways = shadows[near] - shadows[rims, None]
    ways /= np.linalg.norm(ways, axis=2, keepdims=True) + 1e-12
    outward = np.einsum("ij,ijk->ik", below, ways) / below.sum(axis=1)[:, None]
    sizes = np.linalg.norm(outward, axis=1)
    sheer = (below | level).all(axis=1) & (below.sum(axis=1) >= 3) & (sizes > 0.6)

    counts = np.where(sheer, deepest / steps, 0).astype(int)
    each = np.arange(len(rims)).repeat(counts)
    down = np.arange(len(each)) - (counts.cumsum() - counts)[each] + 0.5
    normals, tops = outward[each] / sizes[each, None], order[rims[each]]
    points = samples.points[tops] + steps[each, None] * (normals / 2 - np.outer(down, up))
    added = points, normals, samples.areas[tops], samples.rows[tops]
    return Samples(
        *(np.concatenate([a, b], dtype=a.dtype) for a, b in zip(samples, added, strict=True))
    )


def prism_under(samples: Samples, up: Array) -> Array:
    """(P, 4): the outward normal and offset of each wall round the convex hull, and of the base."""
    from scipy.spatial import ConvexHull

    points, across = samples.points, np.linalg.svd(up[None])[2][1:]
    hull = ConvexHull(points @ across.T)
    walls = np.column_stack([hull.equations[:, :2] @ across, hull.equations[:, 2]])
    depth = max(_PLINTH * (hull.max_bound - hull.min_bound).max(), 2 * samples.spacing)
    return np.vstack([walls, [*-up, (points @ up).min() - depth]])
