"""From raw points to oriented samples: without duplicates, strays or noise."""

from typing import NamedTuple, Self

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.morton import morton_sorted
from metaballs.sources.scans.neighbors import (
    Neighbors,
    Tree,
    nearest_to,
    neighbors_in,
    tree_of,
)
from metaballs.sources.scans.orientation import inside_out, outward, patches_of
from metaballs.sources.scans.planes import NEIGHBORS, Planes, off_surface, planes_of

FEWEST = 30
_THINNING = 3
_MOST_THINNED = 3**5
_FEWEST_THINNED = 150
_HALVINGS = 8
_PATCHES, _IN_PATCH = 16, 2000
_CLEAN, _SMOOTH, _ROUGH = 0.004, 0.05, 0.15
"""Under the first roughness there is no noise, and under the second too little to thin the points
for. Over the last there is no surface."""
_FAR = 30
"""In widths of the bulk of the points. Anything farther away would only cost precision."""
_OPEN = 0.45
"""The length of the mean normal from which on a surface encloses nothing. A hemisphere's is 0.5."""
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

    def part(self, kept: Array) -> Samples:
        return self if kept.all() else Samples(*(array.compress(kept, axis=0) for array in self))


class Sampling(NamedTuple):
    samples: Samples
    noisy: bool
    settled: Array
    """A mask of the samples whose patch is large enough, and near enough, for the bulk's grid."""
    loose: Array
    """The raw points that those do not stand for."""


def is_closed(samples: Samples) -> bool:
    return bool(np.linalg.norm(samples.areas @ samples.normals) < _OPEN * samples.areas.sum())


def typical(values: Array, share: float = 0.5) -> Array:
    """A quantile, from a few thousand of the rows."""
    return np.quantile(values[:: 1 + len(values) // 5000], share, axis=0)


def _require_enough(count: int) -> None:
    if count < FEWEST:
        raise ValueError(
            f"a scan needs at least {FEWEST} distinct points on one surface, and this has {count};"
            " mb.cloud (--no-scan) makes a ball of each"
        )


class Cloud(NamedTuple):
    """Distinct points, in Morton order."""

    points: Array
    given: Array
    """The file's unit normals, with 0 where it has none."""
    rows: Array
    keys: Array

    def part(self, chosen: Array) -> Cloud:
        return Cloud(*(array.take(chosen, axis=0) for array in self))


class Survey(NamedTuple):
    cloud: Cloud
    tree: Tree
    near: Neighbors
    planes: Planes

    @classmethod
    def of(cls, cloud: Cloud) -> Self:
        _require_enough(len(cloud.points))
        near = neighbors_in(tree := tree_of(cloud.points, cloud.keys), NEIGHBORS)
        return cls(cloud, tree, near, planes_of(cloud.points, cloud.given, near))

    @property
    def roughness(self) -> float:
        """Noise is everywhere and detail is not, so it is that of the smoother parts.

        The two sides of a thin wall are rough together, but each is smooth.
        """
        scatter = float(self.planes.scatter.mean())
        if scatter < 0.09 * self.planes.roughness.mean():
            return scatter
        return float(typical(self.planes.roughness, 0.3))


def frame_of(positions: Array) -> tuple[Array, float]:
    """The centre and the width of the bulk of the points."""
    if not len(positions):
        _require_enough(0)
    low, high = typical(positions, 0.01), typical(positions, 0.99)
    return (low + high) / 2, float((high - low).max()) or 1.0


def _is_far(points: Array) -> Array:
    return np.einsum("ij,ij->i", points, points) >= _FAR**2


def cloud_of(points: Array, normals: Array | None) -> Cloud:
    """Of points that are in their own frame."""
    rows = np.flatnonzero(~_is_far(points))
    points = points.take(rows, axis=0).astype(np.float32)
    order, keys = morton_sorted(points)
    distinct = np.diff(keys, prepend=-1) != 0
    order, keys = order[distinct], keys[distinct]
    given = np.zeros((len(order), 3), np.float32)
    if normals is not None:
        normals = normals.take(rows[order], axis=0).astype(np.float64)
        sizes = np.sqrt(np.einsum("ij,ij->i", normals, normals))[:, None]
        np.divide(normals, sizes, out=given, where=np.isfinite(sizes) & (sizes > 0))
    return Cloud(points.take(order, axis=0), given, rows[order], keys)


def _across_lines(cloud: Cloud) -> Survey:
    """Halve the points whose neighbours all lie on one scan line, until they see the next line."""
    survey = Survey.of(cloud)
    for _ in range(_HALVINGS):
        lined = np.flatnonzero(survey.planes.roughness == 1)
        if len(lined) < 0.01 * len(cloud.points) or len(cloud.points) < _FEWEST_THINNED:
            break
        cloud = cloud.part(np.delete(np.arange(len(cloud.points)), lined[::2]))
        survey = Survey.of(cloud)
    return survey


class Texture(NamedTuple):
    stride: int
    """Keeping one point in so many makes their noise small beside their spacing."""
    noisy: bool
    survey: Survey
    """Of those points, or of some patches of them where there are many."""


def _patches(cloud: Cloud, stride: int) -> Survey:
    """A run along the Morton curve is a compact patch, which has the texture of the whole."""
    rows = np.arange(0, len(cloud.points), stride)
    period = -(-len(rows) // _PATCHES)
    return _across_lines(cloud.part(rows[np.arange(len(rows)) % period < _IN_PATCH]))


def texture_of(cloud: Cloud, most_thinned: int = _MOST_THINNED) -> Texture:
    """Fewer points are smoother where the roughness is noise, and rougher where it is detail."""
    best = Texture(1, False, _patches(cloud, 1))
    stride, most = _THINNING, min(most_thinned, len(cloud.points) / _FEWEST_THINNED)
    while (roughness := best.survey.roughness) > _CLEAN and stride <= most:
        thinned = _patches(cloud, stride)
        if thinned.roughness < 0.75 * roughness:
            if roughness < _SMOOTH:
                return best._replace(noisy=True)
            best = Texture(stride, True, thinned)
        elif roughness < _ROUGH:
            break
        stride *= _THINNING
    return best


def _strays_in(survey: Survey) -> Array:
    """A stray stands off the surface, or is among others that are sparse and form none."""
    _, roughness, _, areas = survey.planes
    strays = off_surface(survey.cloud.points, survey.near, survey.planes)
    sparse = np.flatnonzero(areas > 6 * typical(areas))
    around = survey.near.rows[sparse]
    strays[sparse] |= np.where(strays[around], 1, roughness[around]).mean(axis=1) > 0.25
    return strays


def _weeded(survey: Survey) -> Survey:
    """Without strays, until too few are left to disturb their neighbours."""
    for _ in range(3):
        if (strays := _strays_in(survey)).mean() < 0.001:
            break
        survey = Survey.of(survey.cloud.part(np.flatnonzero(~strays)))
    return survey


def _averaged(survey: Survey, whole: Cloud, found: Neighbors) -> Survey:
    """Each point moves to the mean of those that it is nearest to, which averages out noise."""
    cloud, owners = survey.cloud, found.rows[:, 0]
    weights = found.squares[:, 0] < 2 * survey.planes.areas[owners]
    weights &= np.einsum("ij,ij->i", whole.given, cloud.given.take(owners, axis=0)) >= 0
    sums = np.column_stack([np.bincount(owners, weights * x) for x in whole.points.T])
    means = (sums / np.bincount(owners, weights)[:, None]).astype(np.float32)
    return Survey.of(cloud._replace(points=means))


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


def samples_of(cloud: Cloud, raw: Array, sure: bool = False) -> Sampling:
    """`raw` has the points that the cloud was made of. `sure` is whether its normals face out."""
    stride, noisy, survey = texture_of(cloud)
    if survey.roughness > _ROUGH:
        raise ValueError(
            "the points do not lie on a surface: they fill a volume, follow a line or are too few"
            " for its shape; use mb.fluid (--fluid) or mb.cloud (--no-scan)"
        )
    if len(cloud.points) > stride * _PATCHES * _IN_PATCH:
        survey = _across_lines(cloud.part(np.arange(0, len(cloud.points), stride)))
    thinned = len(survey.cloud.points) < len(cloud.points)
    survey = _weeded(survey)
    if thinned:
        survey = _averaged(survey, cloud, found := nearest_to(survey.tree, cloud.points, 1))
    (points, given, rows, _), (normals, *_, areas) = survey.cloud, survey.planes
    known = np.einsum("ij,ij->i", given, given) > 0
    patches, signs, lobes = patches_of(points, survey.planes, known, survey.near)
    lean = np.bincount(patches, signs * known) / np.maximum(np.bincount(patches, known), 1)
    kept = (np.bincount(patches) >= FEWEST)[patches] & ~_strays_in(survey)
    _require_enough(int(kept.sum()))
    hints = np.where(abs(lean) > 0.9, np.sign(lean), 0)
    moments = normals * (areas * kept)[:, None]
    signs *= outward(points, moments * signs[:, None], patches, hints, sure)[patches]
    if lobes.any() and not sure:
        signs[inside_out(points, moments * signs[:, None], lobes)] *= -1
    samples = Samples(points, normals * signs[:, None], areas, rows).part(kept)
    settled = _settled(samples, patches[kept])
    kept[np.flatnonzero(kept)] = settled
    loose, rows = _is_far(raw), rows[kept]
    loose[cloud.rows] = True
    if thinned:
        owners = found.rows[:, 0]
        rows = cloud.rows[kept[owners] & (found.squares[:, 0] < 5 * areas[owners])]
    loose[rows] = False
    return Sampling(samples, noisy, settled, np.flatnonzero(loose))
