"""Walls and a base for a scan that is a sheet, such as a terrain or a relief."""

import numpy as np

from metaballs.arrays import Array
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


def prism_under(samples: Samples, up: Array) -> Array:
    """(P, 4): the outward normal and offset of each wall round the convex hull, and of the base."""
    from scipy.spatial import ConvexHull

    points, across = samples.points, np.linalg.svd(up[None])[2][1:]
    hull = ConvexHull(points @ across.T)
    walls = np.column_stack([hull.equations[:, :2] @ across, hull.equations[:, 2]])
    depth = max(_PLINTH * (hull.max_bound - hull.min_bound).max(), 2 * samples.spacing)
    return np.vstack([walls, [*-up, (points @ up).min() - depth]])
