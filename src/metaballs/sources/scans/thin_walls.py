"""Walls that are thinner than their points are apart, such as a cup's.

The two sides of such a wall look like one noisy sheet, but that the points' heights above it have
two values. So pairs of parallel quadrics are fitted to them. Those give each point its side and its
normal, and both sides are then upsampled until they have no gap as wide as the wall is thick.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.sources.scans.neighbors import many_nearest
from metaballs.sources.scans.sampling import Samples, Sampling, samples_of
from metaballs.sources.scans.survey import Cloud
from metaballs.sources.scans.upsampling import upsampled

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
_THINNEST, _THICKEST = 0.03, {_NEIGHBORS: 0.68, _WIDE: 0.6}
"""In radii of a neighbourhood, which are about 2.8 of one side's spacings."""
_SLACK = 1.3
"""The bounds are so much wider once a wall is found, so that one on a bound is fitted all over."""
_AGREED = 0.9
"""A point is left out if the mean of its fits' normals is shorter, as in a corner."""
_OVERLAP = 16
"""Fits that each point is in."""
_CELL = 0.6
"""How far apart the new samples are, in thicknesses or in spacings, whichever is less."""
_MOST_SAMPLES = 320_000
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


class _Sides(NamedTuple):
    feet: Array
    """On the sheet between the sides."""
    normals: Array
    """Short where the fits disagree."""
    thicknesses: Array
    """0 for a point that is on no wall."""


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


def _fits(cloud: Cloud, near: Array, slack: float = 1) -> tuple[_Fits, Array]:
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
    allowed = np.where(told, _TOLD, _NOISY) if count == _WIDE else _CRISP
    good = scatter < slack * allowed * thicknesses
    good &= abs(sides.mean(axis=1)) < 0.25
    good &= (thicknesses > _THINNEST) & (thicknesses < slack * _THICKEST[count])
    # Each side must be spread over the whole, or else they are scan lines or the halves of a step.
    plain = _least_squares(terms, sides)
    good &= np.matvec(terms, plain).var(axis=1) < 0.4 * sides.var(axis=1)
    # The faces of a blade are not parallel, and need no help.
    taper = _least_squares(terms[..., :3], 4 * sides * above)[:, 1:]
    good &= np.linalg.norm(taper, axis=1) < slack * 0.35 * thicknesses
    good &= variances[:, 1] > 0.25 * variances[:, 2]
    return _Fits(centers, frames, fitted[:, :-1], thicknesses, radii, scatter, near), good


def _are_mixed(points: Array, fits: _Fits, count: int) -> bool:
    """Whether the two sides are strewn among each other, unlike the crests and troughs of ribs.

    It looks at a column through the middle of each fit, which spans so many of the points.
    """
    near = many_nearest(points, fits.centers, count)[1]
    local = (points[near] - fits.centers[:, None]) @ fits.frames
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


def _alignment(fits: _Fits) -> float:
    """1 if they are all parallel, and a third if they face every way."""
    normals = fits.frames[..., 0] * fits.radii[:, None]
    return float(np.linalg.eigvalsh(normals.T @ normals)[2] / len(normals))


def _are_walls(fits: _Fits, probes: _Fits, plates: bool) -> bool:
    """From those of the probes that have two sides."""
    if (share := len(fits.radii) / _PROBES) < _COMMON:
        return False
    return _alignment(fits) < 0.97 or (plates and (share >= _PLATE or _alignment(probes) < 0.85))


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
        if _are_walls(fits := probes.part(two_sided), probes, plates):
            if count == _NEIGHBORS:
                return scale
            # Noise is everywhere, and a crease is not.
            if (fits.scatters / fits.thicknesses).min() < _QUIET:
                break
            if _are_mixed(whole.points, fits, round(count * len(whole.rows) / len(cloud.rows))):
                found = scale
                if np.median(fits.thicknesses) < 0.8 * _THICKEST[count]:
                    break
        if np.quantile(probes.scatters, 0.1) < _SMOOTH[count]:
            break
    return found


def _feet(points: Array, fits: _Fits, rows: Array) -> tuple[Array, Array, Array]:
    """Each point's foot on the sheet of its row's fit, the normal from there towards the point, and
    a weight. That is 0 off the fit's two sides, as in the middle of a wide rim."""
    local = np.vecmat(points - fits.centers[rows], frames := fits.frames[rows])
    above = local[:, 0] - np.vecdot(_terms(local), coefficients := fits.coefficients[rows])
    (_, x, y), (_, a, b, c, d, e) = local.T, coefficients.T
    slopes = np.column_stack([-np.ones_like(x), a + 2 * c * x + d * y, b + d * x + 2 * e * y])
    normals = np.matvec(frames, slopes) * np.where(above > 0, -1, 1)[:, None]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    beyond, squares = abs(above) - fits.thicknesses[rows] / 2, np.vecdot(local, local)
    miss = (abs(beyond) - 3.5 * fits.scatters[rows]).clip(0)
    on = (miss < np.where(beyond > 0, 0.02, 0.13)) & (squares < 4)
    weights = on * np.exp(-3 * squares - 500 * miss)
    return points - normals * (abs(above) * fits.radii[rows])[:, None], normals, weights


def _sides(cloud: Cloud, fits: _Fits) -> _Sides:
    """Of each point, by a blend of the nearest fits."""
    sums = np.zeros((len(cloud.rows), 8))
    for rows in many_nearest(fits.centers, cloud.points, 12)[1].T:
        feet, normals, weights = _feet(cloud.points, fits, rows)
        lengths = fits.thicknesses[rows] * fits.radii[rows]
        sums += weights[:, None] * np.column_stack([feet, normals, lengths, np.ones(len(rows))])
    means = sums / sums[:, 7:].clip(1e-300)
    return _Sides(means[:, :3], means[:, 3:6], means[:, 6])


def _all_fits(cloud: Cloud, count: int) -> _Fits:
    """Without chance fits to a limb or a corner. Those are rougher than most, and also bent or
    thick, or they are unlike their neighbours."""
    groups = many_nearest(cloud.points, cloud.points[:: count // _OVERLAP], count)[1]
    batches = [
        _Fits.part(*_fits(cloud, rows, _SLACK))
        for rows in np.array_split(groups, 1 + groups.size // 100_000)
    ]
    fits = _Fits(*map(np.concatenate, zip(*batches, strict=True)))
    plain = np.linalg.norm(fits.coefficients[:, 3:], axis=1) < 0.2
    plain &= fits.thicknesses < 1.4 * np.median(fits.thicknesses)
    local = fits.scatters[many_nearest(fits.centers, fits.centers, 24)[1]].min(axis=1)
    noise = np.maximum(np.quantile(fits.scatters, 0.1), plain * local) + 0.006
    fits = fits.part(fits.scatters < np.where(plain, 2.4, 1.5) * noise)
    distances, near = many_nearest(fits.centers, fits.centers, 10)
    lengths = fits.thicknesses * fits.radii
    alike = abs(lengths[near] - lengths[:, None]) < 0.2 * lengths[:, None]
    usual = (alike & (distances < 1.3 * fits.radii[:, None])).sum(axis=1) >= 7
    return fits.part(usual)


def _told(given: Array, sides: _Sides) -> tuple[Array, Array]:
    """The file's normals, turned outward, or 0 if they face any way. And a sign for each side's
    normal: -1 where they put a noisy point on the other side, and 0 on a rim or off the walls."""
    cosines, walls = np.vecdot(sides.normals, given), sides.thicknesses > 0
    agreement = float(cosines[walls].mean())
    sense = (agreement > 0.5) - (agreement < -0.5)
    cosines = np.where(sense * cosines == 0, 1, sense * cosines)
    return sense * given, walls * cosines.round()


def thin_samples(scale: Scale, raw: Array) -> Sampling:
    """As `samples_of`."""
    cloud, count = Cloud(*map(np.ascontiguousarray, scale.cloud)), scale.neighbors
    if len((fits := _all_fits(cloud, count)).radii) < _NEIGHBORS:
        return samples_of(cloud, raw)
    feet, normals, thicknesses = sides = _sides(cloud, fits)
    (given, ways), sizes = _told(cloud.given, sides), np.linalg.norm(normals, axis=1)
    rows = np.flatnonzero((ways != 0) & (sizes > _AGREED))
    walls = cloud.rows[(ways != 0) | (thicknesses > 0) & (sizes <= _AGREED)]
    if len(rows) <= len(walls) / 2:  # The fits are to some fat limb, and disagree.
        return samples_of(cloud, raw)
    given[rows] = normals[rows] * (ways[rows] / sizes[rows])[:, None]

    areas = np.full(len(rows), 2 * np.pi * np.median(fits.radii) ** 2 / count)
    least = np.sqrt(areas.sum() / 2 / max(_MOST_SAMPLES, len(rows)))
    thicknesses, points = thicknesses[rows].clip(least / _CELL), cloud.points.copy()
    points[rows] = feet[rows] + given[rows] * thicknesses[:, None] / 2
    cloud = cloud._replace(points=points, given=given)
    samples, _, settled, loose = samples_of(cloud, raw, sure=True)
    thick = ~np.isin(samples.rows, walls, kind="table")

    rows, areas = rows[:: (stride := count // _NEIGHBORS)], stride * areas[::stride]
    step = float(max(_CELL * min(np.quantile(thicknesses, 0.2), np.sqrt(areas[0])), least))
    both = samples.part(thick).joined(Samples(points[rows], given[rows], areas, cloud.rows[rows]))
    samples, parents = upsampled(both, np.arange(len(both.rows)) >= thick.sum(), step)
    settled = np.append(settled[thick], np.ones(len(rows), bool))[parents]
    noisy = bool(np.median(fits.scatters) > _SMOOTH[count])
    return Sampling(samples, noisy, settled, np.setdiff1d(loose, walls))
