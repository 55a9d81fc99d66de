"""Dense samples from sparse ones: each fills its Voronoi cell on its own tangent plane."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.morton import morton_sorted
from metaballs.sources.scans.neighbors import many_nearest, tree_of
from metaballs.sources.scans.sampling import Samples
from metaballs.sources.scans.winding import winding_at

_NEIGHBORS, _CLOSE, _BATCH = 48, 12, 200
_TURNS = np.linspace(0, 2 * np.pi, 32, endpoint=False, dtype=np.float32)
_RAYS = np.array([np.cos(_TURNS), np.sin(_TURNS)])
_ALIKE, _OBTUSE, _OPPOSED = 0.8, 0.35, -0.5
"""Cosines between two normals."""
_AFLOAT, _BURIED = -0.27, 0.2
"""Winding numbers, less that of the surface round about."""
_TINY = 1e-12


def _reaches(offsets: Array, normals: Array) -> Array:
    """How far each cell goes along each ray, from neighbours (N, K, 3) in its own tangent frame.

    It ends halfway to a neighbour that faces the same way, at the crease with one that faces
    aside, and at the convex hull of them all, which is a rim or a sharp edge.
    """
    along, cosines = offsets[..., :2] @ _RAYS, normals[..., 2]
    depths, heights = np.vecdot(offsets, normals), offsets[..., 2]
    alike = cosines > _ALIKE
    aside = (depths * heights < 0) & (cosines > np.where(depths < 0, _OPPOSED, _OBTUSE))
    squares = np.vecdot(offsets[..., :2], offsets[..., :2]) + alike * heights**2 + _TINY
    # These are the inverses of distances, so that what is never reached has 0 or less.
    halfway = along * ((alike | aside) / (squares / 2))[..., None]
    crease = (normals[..., :2] / (depths + _TINY)[..., None]) @ _RAYS
    crease[alike] = np.inf
    hull = _RAYS.T @ _RAYS / along.max(axis=1).clip(_TINY)[..., None]
    return 1 / np.maximum(np.minimum(halfway, crease).max(axis=1), hull.max(axis=1))


def _cells(points: Array, normals: Array, step: float) -> tuple[Array, Array]:
    """A lattice in the cell of the first of each row (N, K, 3): each place's row, and the place."""
    own = normals[:, 0]
    across = np.cross(own, np.eye(3, dtype=np.float32)[abs(own).argmin(axis=1)])
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    frames = np.stack([across, np.cross(own, across), own], axis=2)
    offsets, normals = (points - points[:, :1]) @ frames, normals @ frames
    # The shape operator, by least squares, bends the cell as its neighbours' normals turn.
    alike = offsets[..., :2].mT * (normals[:, None, :, 2] > _ALIKE)
    spreads = alike @ offsets[..., :2] + np.float32(step**2) * np.eye(2, dtype=np.float32)
    bends, reaches = np.linalg.solve(spreads, alike @ normals[..., :2]), _reaches(offsets, normals)
    half = int(reaches.max() / step)
    lattice = (np.indices((2 * half + 1,) * 2, np.float32).reshape(2, -1).T - half) * step
    rows, places = np.nonzero(np.hypot(*lattice.T) <= reaches[:, (lattice @ _RAYS).argmax(axis=1)])
    flat = lattice[places]
    local = np.column_stack([flat, np.vecdot(flat, np.matvec(bends[rows], flat)) / -2])
    return rows, points[rows, 0] + np.matvec(frames[rows], local)


def _doubtful(samples: Samples, sure: Array, near: Array, tolerance: float) -> Array:
    """A mask of those that lie in the planes of two sure neighbours but face another way, and of
    the unsure ones beside those whose normal no two neighbours share."""
    points, normals, sure = samples.points[near], samples.normals[near], sure[near]
    cosines = np.matvec(normals, normals[:, 0])
    level = abs(np.vecdot(points - points[:, :1], normals)) < tolerance
    alone = ~sure[:, 0] & sure.any(axis=1) & ((cosines[:, 1:] > 0.95).sum(axis=1) < 2)
    return alone | ((sure & level & (abs(cosines) < _ALIKE)).sum(axis=1) >= 2)


def _batches(rows: Array) -> list[Array]:
    return np.array_split(rows, 1 + len(rows) // _BATCH)


def upsampled(samples: Samples, chosen: Array, step: float) -> tuple[Samples, Array]:
    """With lattices for the chosen ones and those beside them, and the row that each came from.

    Where a cell overshoots a crease, winding numbers trim it.
    """
    near = many_nearest(samples.points, samples.points, _NEIGHBORS)[1]
    doubtful = [_doubtful(samples, chosen, some[:, :32], step / 5) for some in _batches(near)]
    kept, dense = ~np.concatenate(doubtful), np.zeros_like(chosen)
    dense[near[chosen, :_CLOSE]] = True
    normals, sparse = samples.normals * kept[:, None], np.flatnonzero(kept & ~dense)
    parts = [(sparse, samples.points[sparse])]
    for some in _batches(near[kept & dense]):
        rows, places = _cells(samples.points[some], normals[some], step)
        parts.append((some[rows, 0], places))
    parents, points = map(np.concatenate, zip(*parts, strict=True))
    order, keys = morton_sorted(points)
    parents, points = parents[order], points[order]
    normals, areas = normals[parents], np.where(dense, step**2, samples.areas)[parents]
    windings = winding_at(points, tree_of(points, keys), normals * areas[:, None])
    means = np.bincount(parents, windings, len(near)) / np.bincount(parents, None, len(near)).clip(
        1
    )
    windings -= np.median(means[near], axis=1)[parents]
    kept = ~dense[parents] | (windings > _AFLOAT) & (windings < _BURIED)
    return Samples(points, normals, areas, samples.rows[parents]).part(kept), parents[kept]
