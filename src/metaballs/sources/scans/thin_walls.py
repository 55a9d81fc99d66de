"""Walls that are thinner than their points are apart, such as a cup's.

The two sides of such a wall look like one noisy sheet, but that the points' heights above it have
two values. So pairs of parallel quadrics are fitted to them. The sheet halfway between the sides is
then reconstructed, trimmed to the points, and replaced by dense samples of both sides.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.threads import thread_count
from metaballs.data.meshes import MeshData, face_normals
from metaballs.sources.scans.sampling import Cloud, Samples, Sampling, samples_of

_NEIGHBORS = 48
_PROBES, _WINDOW = 32, 5
"""The places at which a scan is tried, and the neighbourhoods searched round each."""
_COMMON, _PLATE = 0.2, 0.8
"""The least share of the probes that must find a thin wall; and a flat one, since level ground
whose heights are rounded has two values here and there."""
_CRISP = 0.16
"""The most that points may scatter about their side, in thicknesses. Noise on one sheet has 0.3."""
_WIDE, _NOISY, _TOLD = 4 * _NEIGHBORS, 0.25, 0.7
"""More neighbours tell a wall with more scatter, and more still if normals tell the sides."""
_QUIET = 0.065
"""A wall with less scatter needs no wide fit, which would round its edges."""
_SMOOTH = {_NEIGHBORS: 0.01, _WIDE: 0.02}
"""In radii: with less scatter, a wider fit would find no wall that this one has missed."""
_MIXED = 0.55
"""The most that may be on the same side as the point that is nearest to them along the wall."""
_THINNEST, _THICKEST = 0.03, 0.62
"""In radii of a neighbourhood, which are about 2.8 of one side's spacings."""
_OVERLAP = 16
"""Fits that each point is in."""
_CELL = 0.75
"""In thicknesses: how far apart the new samples are."""
_MOST_SAMPLES = 200_000
"""On each side, unless there are more points. A wall that would need more is made thicker."""


class _Fits(NamedTuple):
    """Each is a frame whose unit is its neighbourhood's radius, and a quadric over that."""

    centers: Array
    frames: Array
    """(F, 3, 3): from an offset to a height and two places."""
    coefficients: Array
    """(F, 6): of the sheet between the sides."""
    thicknesses: Array
    radii: Array
    scatters: Array
    near: Array
    """(F, K): the points that it was fitted to."""

    def part(self, chosen: Array) -> _Fits:
        return _Fits(*(array[chosen] for array in self))


class Scale(NamedTuple):
    cloud: Cloud
    """The scan's, or an even share of it."""
    neighbors: int


def _terms(local: Array) -> Array:
    x, y = local[..., 1], local[..., 2]
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)


def _least_squares(terms: Array, heights: Array) -> Array:
    normal = terms.mT @ terms + 1e-4 * np.eye(terms.shape[2])
    return np.linalg.solve(normal, terms.mT @ heights[..., None])[..., 0]


def _fits(cloud: Cloud, near: Array) -> tuple[_Fits, Array]:
    """Of these neighbourhoods (F, K), and a mask of those that have two sides. The sides are found
    as in k-means, unless a file's normals tell them."""
    groups, count = cloud.points[near], near.shape[1]
    centers = groups.mean(axis=1, dtype=np.float64)
    offsets = groups - centers[:, None]
    variances, axes = np.linalg.eigh(offsets.mT @ offsets / count)
    radii = np.sqrt(2 * variances[:, 1:].sum(axis=1)) + 1e-30
    frames = axes / radii[:, None, None]
    local = offsets @ frames
    heights, terms = local[..., 0], _terms(local)
    above = heights - np.matvec(terms, _least_squares(terms, heights))
    facing = np.matvec(cloud.given[near], axes[..., 0])
    told = np.vecdot(facing, above) > 0.5 * abs(above).sum(axis=1)
    for _ in range(3):
        sides = np.sign(np.where(told[:, None], facing, above)) / 2
        fitted = _least_squares(np.dstack([terms, sides]), heights)
        above = heights - np.matvec(terms, fitted[:, :-1])
    thicknesses = fitted[:, -1]
    scatter = np.sqrt(np.mean((above - thicknesses[:, None] * sides) ** 2, axis=1))
    good = scatter < (np.where(told, _TOLD, _NOISY) if count == _WIDE else _CRISP) * thicknesses
    good &= abs(sides.mean(axis=1)) < 0.25
    good &= (thicknesses > _THINNEST) & (thicknesses < _THICKEST)
    # Each side must be spread over the whole, or else they are scan lines or the halves of a step.
    plain = _least_squares(terms, sides)
    good &= np.matvec(terms, plain).var(axis=1) < 0.4 * sides.var(axis=1)
    good &= variances[:, 1] > 0.25 * variances[:, 2]
    return _Fits(centers, frames, fitted[:, :-1], thicknesses, radii, scatter, near), good


def _are_mixed(points: Array, fits: _Fits, count: int) -> bool:
    """Whether the two sides are strewn among each other, unlike the crests and troughs of ribs.

    It looks at a column through the middle of each fit, which spans so many of the points.
    """
    local = (points[_nearest(points, fits.centers, count)[1]] - fits.centers[:, None]) @ fits.frames
    column = np.vecdot(local[..., 1:], local[..., 1:]).argsort(axis=1)[:, : 2 * _NEIGHBORS]
    local = np.take_along_axis(local, column[..., None], axis=1)
    above, places = local[..., 0] > np.matvec(_terms(local), fits.coefficients), local[..., 1:]
    squares = np.vecdot(places, places)[:, None] - 2 * places @ places.mT
    beside = (squares + np.diag(np.full(above.shape[1], np.inf))).argmin(axis=2)
    return bool((np.take_along_axis(above, beside, axis=1) == above).mean() < _MIXED)


def _probes(cloud: Cloud, count: int) -> Array:
    """Neighbourhoods all over it."""
    window, points = _WINDOW * count, cloud.points
    starts = np.linspace(0, len(points) - window, _PROBES).astype(int)
    runs = points[starts[:, None] + np.arange(window)]
    offsets = runs - runs[:, window // 2, None]
    squares = np.einsum("ijk,ijk->ij", offsets, offsets)
    return starts[:, None] + squares.argpartition(count)[:, :count]


def _are_walls(fits: _Fits, plates: bool) -> bool:
    """From those probes that have two sides."""
    if (share := len(fits.radii) / _PROBES) < _COMMON:
        return False
    normals = fits.frames[..., 0] * fits.radii[:, None]
    flat = np.linalg.eigvalsh(normals.T @ normals)[2] > 0.97 * len(normals)
    return bool(not flat or (plates and share >= _PLATE))


def _scales(cloud: Cloud) -> Iterator[Scale]:
    count, stride = _NEIGHBORS, 1
    while len(cloud.rows) >= 2 * _WINDOW * count * stride:
        yield Scale(Cloud(*(array[::stride] for array in cloud)), count)
        count, stride = _WIDE, stride * (3 if count == _WIDE else 1)


def thin_walls_in(whole: Cloud, plates: bool = True) -> Scale | None:
    """A quick look, at ever wider neighbourhoods for as long as noise may hide two sides.

    `plates` is whether a flat wall counts, as two layers of particles make one.
    """
    found = None
    for scale in _scales(whole):
        cloud, count = scale
        probes, two_sided = _fits(cloud, _probes(cloud, count))
        # Two layers whose normals face one way are two passes of a scanner.
        two_sided &= np.linalg.norm(cloud.given[probes.near].mean(axis=1), axis=1) < 0.8
        if _are_walls(fits := probes.part(two_sided), plates):
            if count == _NEIGHBORS:
                return scale
            # Noise is everywhere, and a crease is not.
            if (fits.scatters / fits.thicknesses).min() < _QUIET:
                break
            if _are_mixed(whole.points, fits, round(count * len(whole.rows) / len(cloud.rows))):
                found = scale
                if np.median(fits.thicknesses) < 0.8 * _THICKEST:
                    break
        if np.quantile(probes.scatters, 0.1) < _SMOOTH[count]:
            break
    return found


def _sides(points: Array, fits: _Fits, candidates: Array) -> tuple[Array, Array]:
    """For each point, the best of its candidate fits, and its step from the sheet, or else 0."""
    best, misses = candidates[:, 0].copy(), np.full(len(points), 0.35)
    steps = np.zeros(points.shape)
    for rows in candidates.T:
        local = np.vecmat(points - fits.centers[rows], fits.frames[rows])
        above = local[:, 0] - np.vecdot(_terms(local), fits.coefficients[rows])
        miss = abs(abs(above) / fits.thicknesses[rows] - 0.5) + 0.05 * np.vecdot(local, local)
        rows = rows[better := miss < misses]
        best[better], misses[better] = rows, miss[better]
        steps[better] = fits.frames[rows, :, 0] * (above[better] * fits.radii[rows] ** 2)[:, None]
    return best, steps


def _nearest(among: Array, queries: Array, count: int) -> tuple[Array, Array]:
    """The distances and the rows, for more neighbours than a `Tree` can keep."""
    from scipy.spatial import KDTree

    ranks = [*range(1, 1 + min(count, len(among)))]
    return KDTree(among).query(queries, ranks, workers=thread_count())


def _all_fits(cloud: Cloud, count: int) -> _Fits:
    """Without those that are alone, or unlike their neighbours, as a chance fit to a limb is."""
    groups = _nearest(cloud.points, cloud.points[:: count // _OVERLAP], count)[1]
    batches = [
        _Fits.part(*_fits(cloud, rows))
        for rows in np.array_split(groups, 1 + groups.size // 100_000)
    ]
    fits = _Fits(*map(np.concatenate, zip(*batches, strict=True)))
    distances, near = _nearest(fits.centers, fits.centers, 10)
    lengths = fits.thicknesses * fits.radii
    alike = abs(lengths[near] - lengths[:, None]) < 0.2 * lengths[:, None]
    usual = (alike & (distances < 1.3 * fits.radii[:, None])).sum(axis=1) >= 7
    return fits.part(usual)


def _covered(places: Array, faces: Array, middles: Array, normals: Array) -> Array:
    """A mask of the sheet's places that lie among its points: within their hull, and along them."""
    distances, near = _nearest(middles, places, _NEIGHBORS)
    offsets = (middles[near] - places[:, None]) / distances[:, -1, None, None]
    u = np.cross(faces, np.eye(3)[abs(faces).argmin(axis=1)])
    angles = np.sort(np.arctan2(np.matvec(offsets, u), np.matvec(offsets, np.cross(faces, u))))
    covered = np.diff(angles, append=angles[:, :1] + 2 * np.pi).max(axis=1) < np.pi
    covered &= abs(np.matvec(normals[near[:, :6]], faces)).max(axis=1) > 0.6
    return covered & (abs(np.vecdot(offsets.mean(axis=1), faces)) < 0.45)


def _both_sides(sheet: MeshData, old: Samples, thicknesses: Array, radius: float) -> Samples:
    """`old` are the points as they lie on the sheet, with the normals of their own sides."""
    sizes = np.linalg.norm(face_normals(sheet.vertices[sheet.faces]), axis=1)
    areas = np.bincount(sheet.faces.ravel(), sizes.repeat(3)) / 6
    gaps, near = _nearest(old.points, sheet.vertices, 8)
    close = np.flatnonzero(gaps[:, 0] < 0.7 * radius)
    kept = [
        rows[_covered(sheet.vertices[rows], sheet.normals[rows], old.points, old.normals)]
        for rows in np.array_split(close, 1 + len(close) // 5000)
    ]
    rows = np.concatenate(kept * 2)
    faces, near = sheet.normals[rows], near[rows]
    faces[len(rows) // 2 :] *= -1
    places = sheet.vertices[rows] + thicknesses[near].mean(axis=1, keepdims=True) / 2 * faces
    alike = near[np.arange(len(near)), (np.matvec(old.normals[near], faces) > 0).argmax(axis=1)]
    return Samples(places, faces, areas[rows], old.rows[alike])


def _thick(samples: Samples, thin: Samples, radius: float) -> Array:
    """A mask of those on parts that stand well clear of the thin walls, as their rims do not."""
    gaps = _nearest(thin.points, samples.points, 1)[0][:, 0] / radius
    if not (clear := gaps > 0.8).any():
        return clear
    return (gaps > 0.15) & (_nearest(samples.points[clear], samples.points, 1)[0][:, 0] < radius)


def _buried(thin: Samples, thick: Samples, radius: float) -> Array:
    """A mask of the thin samples that face into a thick part, such as the foot of a handle."""
    buried = np.zeros(len(thin.rows), bool)
    if len(thick.rows) >= 5:
        probes = thin.points + 0.4 * radius * thin.normals
        distances, near = _nearest(thick.points, probes, 5)
        depths = np.vecdot(thick.points[near] - probes[:, None], thick.normals[near])
        buried = (depths > 0.3 * distances).sum(axis=1) >= 3
        buried &= distances[:, -1] < 2.5 * radius
    return buried


def thin_samples(scale: Scale, raw: Array, mesh_of: Callable[[Array, float], MeshData]) -> Sampling:
    """As `samples_of`. `mesh_of` makes a solid through points that lie on one sheet, at a cell."""
    cloud, count = Cloud(*map(np.ascontiguousarray, scale.cloud)), scale.neighbors
    points, fits = cloud.points, _all_fits(cloud, count)
    if len(fits.radii) < _NEIGHBORS:
        return samples_of(cloud, raw)
    best, steps = _sides(points, fits, _nearest(fits.centers, points, 12)[1])
    rows, given = np.flatnonzero(steps.any(axis=1)), np.zeros_like(points)
    given[rows] = steps[rows] / np.linalg.norm(steps[rows], axis=1, keepdims=True)
    radius, thicknesses = float(np.median(fits.radii)), (fits.thicknesses * fits.radii)[best[rows]]
    areas = np.full(len(rows), np.pi * radius**2 / count)
    old = Samples(points[rows] - steps[rows], given[rows], areas, cloud.rows[rows])
    least = np.sqrt(areas.sum() / max(_MOST_SAMPLES, len(rows)))
    sheet = mesh_of(old.points, max(_CELL * float(np.quantile(thicknesses, 0.2)), least))
    thin = _both_sides(sheet, old, thicknesses.clip(least / _CELL), radius)

    samples, _, settled, loose = samples_of(cloud._replace(given=given), raw, sure=True)
    apart = _thick(samples, thin, radius) & ~np.isin(samples.rows, old.rows, kind="table")
    thin = thin.part(~_buried(thin, thick := samples.part(apart), radius))
    both = (np.concatenate(pair, dtype=pair[0].dtype) for pair in zip(thick, thin, strict=True))
    settled = np.append(settled[apart], np.ones(len(thin.rows), bool))
    return Sampling(Samples(*both), False, settled, np.setdiff1d(loose, old.rows))
