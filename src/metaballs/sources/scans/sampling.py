"""Oriented samples of the outside of a solid, from a survey of its points."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.sources.scans.orientation import mended, outward, patches_of
from metaballs.sources.scans.survey import (
    FEWEST,
    ROUGH,
    Cloud,
    Survey,
    cleaned,
    is_far,
    require_enough,
    strays_in,
    typical,
)

_OPEN = 0.45
"""The length of the mean normal from which on a surface encloses nothing. A hemisphere's is 0.5."""
_SHEET = 0.56
"""A sheet's shadow is at least this share of its area."""
_SETTLED, _REMOTE = 100, 5000
"""A patch's least count and area, and its greatest distance, in the largest one's spacings."""


class Samples(NamedTuple):
    """float32, about the centre of the points and in units of their width."""

    points: Array
    normals: Array
    areas: Array
    rows: Array
    """Which of the raw points each one is."""

    @property
    def spacing(self) -> float:
        """Where most of them lie. It is about the distance to the fourth neighbour."""
        return float(np.sqrt(typical(self.areas)))

    @property
    def openness(self) -> float:
        """The length of the mean normal."""
        return float(np.linalg.norm(self.areas @ self.normals) / self.areas.sum())

    def part(self, kept: Array) -> Samples:
        return self if kept.all() else Samples(*(array.compress(kept, axis=0) for array in self))

    def joined(self, other: Samples) -> Samples:
        pairs = zip(self, other, strict=True)
        return Samples(*(np.concatenate(pair, dtype=pair[0].dtype) for pair in pairs))


class Sampling(NamedTuple):
    samples: Samples
    noisy: bool
    settled: Array
    """A mask of the samples whose patch is large enough, and near enough, for the bulk's grid."""
    loose: Array
    """The raw points that those do not stand for."""


def is_closed(samples: Samples) -> bool:
    return samples.openness < _OPEN


def up_of(samples: Samples, trusted: bool) -> Array | None:
    """The direction from which a sheet is seen, or None if the samples enclose something.

    It is the nearest axis if that will do. Only a file's normals can say that it is not positive,
    and even they cannot for z.
    """
    if samples.openness < _SHEET:
        return None
    up = np.einsum("i,ij", samples.areas, samples.normals, dtype=np.float64)
    up /= np.linalg.norm(up)
    if abs(up[axis := abs(up).argmax()]) > 0.8:
        up = np.eye(3)[axis] * np.sign(up[axis])
    return up if trusted and axis != 2 else up * np.sign(up[axis])


def _settled(samples: Samples, patches: Array) -> Array:
    counts, areas = np.bincount(patches), np.bincount(patches, samples.areas)
    if counts.max() == len(patches):
        return np.ones(len(patches), bool)
    largest = np.argmax(areas * np.sqrt(counts))
    bulk = samples.part(patches == largest)
    places = np.column_stack([np.bincount(patches, x) for x in samples.points.T])
    distances = abs(places / np.maximum(counts, 1)[:, None] - bulk.points[0]).max(axis=1)
    settled = np.minimum(counts, areas / bulk.spacing**2) >= _SETTLED
    settled &= distances < _REMOTE * bulk.spacing
    settled[largest] = True
    return settled[patches]


class _Oriented(NamedTuple):
    """A row for each point."""

    samples: Samples
    """A stray has no area."""
    patches: Array
    buried: Array


def _voted(survey: Survey, kept: Array, sure: bool, creases: float) -> _Oriented:
    (points, given, rows, keys), (normals, *_, areas) = survey.cloud, survey.planes
    known = np.einsum("ij,ij->i", given, given) > 0
    patches, signs = patches_of(points, survey.planes, known, survey.near, creases)
    lean = np.bincount(patches, signs * known) / np.maximum(np.bincount(patches, known), 1)
    kept = kept & (np.bincount(patches) >= FEWEST)[patches]
    require_enough(int(kept.sum()))
    hints = np.where(abs(lean) > 0.9, np.sign(lean), 0)
    moments = normals * (areas * kept)[:, None]
    signs *= outward(points, keys, moments * signs[:, None], patches, hints, sure)[patches]
    samples = Samples(points, normals * signs[:, None], areas * kept, rows)
    if (up := up_of(samples, known.any())) is not None:
        signs *= np.sign(signs @ moments @ up)
    flips, buried = mended(survey.tree, survey.near, moments * signs[:, None], up is not None)
    return _Oriented(samples._replace(normals=normals * (signs * flips)[:, None]), patches, buried)


def _is_torn(survey: Survey, normals: Array) -> bool:
    """Whether many neighbours in one plane face opposite ways."""
    rows, points = np.flatnonzero(survey.planes.roughness > ROUGH), survey.cloud.points
    near = survey.near.rows[rows]
    pairs, ranks = np.nonzero(np.matvec(normals[near], normals[rows]) < -0.9)
    rows, edges = rows[pairs], points[near[pairs, ranks]] - points[rows[pairs]]
    level = np.vecdot(edges, normals[rows]) ** 2 < 0.02 * np.vecdot(edges, edges)
    return bool(level.sum() > 0.2 * np.sqrt(len(points)))


def _oriented(survey: Survey, sure: bool) -> _Oriented:
    """Two surfaces that cross also make four creases, by which their overlap would be a cavity.

    Going straight on instead would turn one face of a blade over, but that opens the surface.
    So does a wide seam, whose points' areas are in doubt, but by far less than it buries.
    """
    creased = _voted(survey, kept := ~strays_in(survey), sure, 1.0)
    if not _is_torn(survey, creased.samples.normals):
        return creased
    straight = _voted(survey, kept, sure, 0.05)
    closed = (
        straight.samples.openness < creased.samples.openness + 0.03 + straight.buried.mean() / 4
    )
    return straight if closed and straight.buried.sum() > creased.buried.sum() else creased


def samples_of(cloud: Cloud, raw: Array, sure: bool = False, passes: int = 3) -> Sampling:
    """`raw` has the points that the cloud was made of. `sure` is whether its normals face out.

    Points that are buried have spoilt the normals beside them, so a new pass starts without them.
    """
    survey, noisy, owners = cleaned(cloud)
    everyone, patches, buried = _oriented(survey, sure)
    samples = everyone.part(kept := everyone.areas > 0)
    kept[np.flatnonzero(kept)] = settled = _settled(samples, patches[kept])
    bulk = (owners >= 0) & kept[owners]
    if passes > 1 and (hidden := bulk & buried[owners]).any():
        return samples_of(cloud.part(np.flatnonzero(~hidden)), raw, sure, passes - 1)
    loose = is_far(raw)
    loose[cloud.rows] = ~bulk
    return Sampling(samples, noisy, settled, np.flatnonzero(loose))
