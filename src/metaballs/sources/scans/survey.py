"""From raw points to tangent planes: without duplicates, strays or noise."""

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
from metaballs.sources.scans.planes import NEIGHBORS, Planes, off_surface, planes_of

FEWEST = 30
_THINNING = 3
_MOST_THINNED = 3**5
_FEWEST_THINNED = 150
_HALVINGS = 8
_PATCHES, _IN_PATCH = 16, 2000
_CLEAN, _SMOOTH, ROUGH = 0.004, 0.05, 0.15
"""Under the first roughness there is no noise, and under the second too little to thin the points
for. Over the last there is no surface."""
_FAR = 30
"""In widths of the bulk of the points. Anything farther away would only cost precision."""


def typical(values: Array, share: float = 0.5) -> Array:
    """A quantile, from a few thousand of the rows."""
    return np.quantile(values[:: 1 + len(values) // 5000], share, axis=0)


def require_enough(count: int) -> None:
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
        require_enough(len(cloud.points))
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
        require_enough(0)
    low, high = typical(positions, 0.01), typical(positions, 0.99)
    return (low + high) / 2, float((high - low).max()) or 1.0


def is_far(points: Array) -> Array:
    return np.einsum("ij,ij->i", points, points) >= _FAR**2


def cloud_of(points: Array, normals: Array | None) -> Cloud:
    """Of points that are in their own frame."""
    rows = np.flatnonzero(~is_far(points))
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
        elif roughness < ROUGH:
            break
        stride *= _THINNING
    return best


def strays_in(survey: Survey) -> Array:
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
        if (strays := strays_in(survey)).mean() < 0.001:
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


def cleaned(cloud: Cloud) -> tuple[Survey, bool, Array]:
    """Also whether it was noisy, and the row in the survey that stands for each point, or -1."""
    stride, noisy, survey = texture_of(cloud)
    if survey.roughness > ROUGH:
        raise ValueError(
            "the points do not lie on a surface: they fill a volume, follow a line or are too few"
            " for its shape; use mb.fluid (--fluid) or mb.cloud (--no-scan)"
        )
    if len(cloud.points) > stride * _PATCHES * _IN_PATCH:
        survey = _across_lines(cloud.part(np.arange(0, len(cloud.points), stride)))
    thinned = len(survey.cloud.points) < len(cloud.points)
    survey = _weeded(survey)
    if not thinned:
        owners = np.full(cloud.rows.max() + 1, -1)
        owners[survey.cloud.rows] = np.arange(len(survey.cloud.rows))
        return survey, noisy, owners[cloud.rows]
    survey = _averaged(survey, cloud, found := nearest_to(survey.tree, cloud.points, 1))
    owners, squares = found.rows[:, 0], found.squares[:, 0]
    return survey, noisy, np.where(squares < 5 * survey.planes.areas[owners], owners, -1)
