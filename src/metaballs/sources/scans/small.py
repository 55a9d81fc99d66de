"""Samples of an object that has too few points for their neighbours to show its surface."""

import numpy as np

from metaballs.sources.scans.sampling import Samples, Sampling
from metaballs.sources.scans.survey import Cloud

FEWEST_CONVEX = 16
_SHALLOW = 0.2
"""How far under their convex hull the points may lie, as a share of their centre's depth."""
_THICK = 0.2
"""The least ratio of its shortest axis to its longest. A flatter one is a scrap of some surface."""


def convex_samples(cloud: Cloud) -> Sampling | None:
    """If the points all lie by their convex hull, as those of a clump of strays do not.

    Their normals are those of the ellipsoid that has their covariance.
    """
    if (count := len(cloud.points)) < FEWEST_CONVEX:
        return None
    from scipy.spatial import ConvexHull

    offsets = cloud.points - cloud.points.mean(axis=0, dtype=np.float64)
    variances, axes = np.linalg.eigh(offsets.T @ offsets)
    if variances[0] <= _THICK**2 * variances[2]:
        return None
    hull = ConvexHull(offsets)
    depths = (1 + offsets @ hull.equations[:, :3].T / hull.equations[:, 3]).min(axis=1)
    if np.quantile(depths, 0.98) > _SHALLOW:
        return None
    normals = offsets @ axes / variances @ axes.T
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    areas = np.full(count, hull.area / count, np.float32)
    samples = Samples(cloud.points, normals.astype(np.float32), areas, cloud.rows)
    return Sampling(samples, False, np.ones(count, bool), np.arange(0))
