"""A scan's separate objects, each of which is solved for in its own frame and at its own cell.

One grid cannot hold a pebble beside a statue, or two things that are a mile apart. So the points
are first split where there is a vast gap. Those that the surface of such an island does not account
for are clustered, and a cluster that encloses something is a body too. The rest are strays.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.data.meshes import MeshData
from metaballs.messages import say
from metaballs.sources.scans.assembly import assembled
from metaballs.sources.scans.orientation import members_of
from metaballs.sources.scans.painting import painted
from metaballs.sources.scans.sampling import Samples, Sampling, is_closed, samples_of, up_of
from metaballs.sources.scans.small import FEWEST_CONVEX, convex_samples
from metaballs.sources.scans.surface import ScanSurface
from metaballs.sources.scans.survey import cloud_of, frame_of
from metaballs.sources.scans.terrain import prism_under, standing
from metaballs.sources.scans.thin_walls import thin_samples, thin_walls_in

_GAP = 16
"""An island's nearest neighbour is this many times as far off as its own points."""
_LINKS = 10
"""Two points are in one cluster if each is among this many neighbours of the other."""
_FEW = 150
"""So few points may be too far apart for their neighbours to show a plane."""
_CELLS, _SMALL_CELLS = 15_000, 1000
"""The fewest on the surface of an island, and of a cluster."""


class Points(NamedTuple):
    positions: Array
    normals: Array | None
    rows: Array
    """Which of the raw points each one is."""

    def part(self, chosen: Array) -> Points:
        normals = None if self.normals is None else self.normals[chosen]
        return Points(self.positions[chosen], normals, self.rows[chosen])


class _Sampled(NamedTuple):
    sampling: Sampling
    center: Array
    width: float
    trusted: bool
    """Whether the normals are the file's."""


def _islands(points: Points) -> list[Points]:
    some = points.positions[:: 1 + len(points.rows) // 5000]
    if len(some) <= FEWEST_CONVEX:
        return [points]
    middle = some[abs(some - np.median(some, axis=0)).max(axis=1).argmin()]
    distances = np.sort(abs(some - middle).max(axis=1))[max(len(some) // 10, FEWEST_CONVEX - 1) :]
    if not len(gaps := np.flatnonzero(distances[1:] > _GAP * distances[:-1])):
        return [points]
    near = abs(points.positions - middle).max(axis=1) <= distances[gaps[0] + 1] / 4
    return _islands(points.part(near)) + _islands(points.part(~near))


def _sampled(points: Points) -> _Sampled:
    center, width = frame_of(points.positions)
    cloud = cloud_of(framed := (points.positions - center) / width, points.normals)
    if scale := thin_walls_in(cloud):
        return _Sampled(thin_samples(scale, framed), center, width, True)
    sampling = convex_samples(cloud) if len(cloud.rows) < _FEW else None
    return _Sampled(sampling or samples_of(cloud, framed), center, width, bool(cloud.given.any()))


def _surface(points: Points, sampled: _Sampled, samples: Samples, cells: int) -> ScanSurface:
    prism, samples = np.empty((0, 4)), samples._replace(rows=points.rows[samples.rows])
    if (up := up_of(samples, sampled.trusted)) is not None:
        samples, prism = standing(samples, up, sampled.trusted), prism_under(samples, up)
    return ScanSurface(samples, sampled.sampling.noisy, sampled.center, sampled.width, prism, cells)


def _clusters(positions: Array, surface: Array) -> Iterator[Array]:
    """The components of their mutual neighbour graph, but for those that hug this surface."""
    if len(positions) < FEWEST_CONVEX:
        return
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    gaps, near = KDTree(positions).query(positions, 1 + _LINKS)
    starts = np.arange(len(near) + 1) * near.shape[1]
    graph = csr_array((np.ones(near.size), near.ravel(), starts), (len(near), len(near)))
    labels = connected_components(graph * graph.T, directed=False)[1]
    if clusters := [rows for rows in members_of(labels) if len(rows) >= FEWEST_CONVEX]:
        tree = KDTree(surface, balanced_tree=False, compact_nodes=False)
        for rows in clusters:
            some = rows[:: 1 + len(rows) // 100]
            if np.median(tree.query(positions[some])[0] / gaps[some, 4].clip(1e-300)) > 0.8:
                yield rows


def _enclosure(points: Points) -> ScanSurface | None:
    """A cluster's surface, if it is closed."""
    with suppress(ValueError):
        sampled = _sampled(points)
        if is_closed(samples := sampled.sampling.samples):
            return _surface(points, sampled, samples, _SMALL_CELLS)
    return None


def _surfaces_on(island: Points) -> tuple[list[ScanSurface], int]:
    """Its own first, and how many points lie in clusters that are left out."""
    sampled = _sampled(island)
    samples, _, settled, loose = sampled.sampling
    rest, bulk, surfaces, lost = island.part(loose), samples.part(settled), [], 0
    framed, taken = (rest.positions - sampled.center) / sampled.width, np.zeros(len(loose), bool)
    up = up_of(bulk, sampled.trusted)
    walls = None if up is None or not len(loose) else prism_under(bulk, up)[:-1]
    for rows in _clusters(framed, bulk.points):
        if walls is not None and (walls @ (*framed[rows].mean(axis=0), 1) < 0).all():
            lost += len(rows)  # It would float over the terrain, as a treetop does.
        elif surface := _enclosure(rest.part(rows)):
            surfaces.append(surface)
            taken[rows] = True
        elif not np.isin(loose[rows], samples.rows, kind="table").any():
            lost += len(rows)
    if surfaces:
        samples = samples.part(~np.isin(samples.rows, loose[taken], kind="table"))
    return [_surface(island, sampled, samples, _CELLS), *surfaces], lost


def surfaces_of(points: Points) -> tuple[list[ScanSurface], int]:
    """The main one first, and how many points lie in clusters that are left out."""
    islands = sorted(_islands(points), key=lambda island: -len(island.rows))
    surfaces: list[ScanSurface] = []
    lost, errors = 0, []
    for island in islands:
        try:
            more, left = _surfaces_on(island)
        except ValueError as error:
            errors.append(error)
            more, left = [], len(island.rows)
        surfaces, lost = surfaces + more, lost + left
    if not surfaces:
        raise errors[0]
    return surfaces, lost


def _mention_lid(surface: ScanSurface, mesh: MeshData) -> None:
    """The points cannot tell a cup from a bust whose base was not scanned."""
    if opening := surface.widest_opening(mesh):
        say(
            f"The scan closes an opening about {opening:.2g} across, which has no points. If that"
            " is the mouth of a wall with one side scanned, or too noisy for its sides to show,"
            " mb.cloud (--no-scan) leaves it open."
        )


@dataclass(frozen=True, eq=False)
class Bodies:
    surfaces: list[ScanSurface]
    colors: Array | None
    attributes: dict[str, Array]
    """The raw points' own."""

    @property
    def box(self) -> Array:
        return bounding_box(np.vstack([surface.box for surface in self.surfaces]))

    @property
    def cell(self) -> float:
        """The first one's. The others' keep their ratio to it."""
        return self.surfaces[0].cell

    def _painted(self, surface: ScanSurface, cell: float, box: Array) -> MeshData:
        mesh = surface.mesh(cell, box)
        if self.colors is None and not self.attributes:
            return mesh
        vertices = (mesh.vertices - surface.center) / surface.width
        colors, attributes = painted(vertices, surface.samples, self.colors, self.attributes)
        return mesh._replace(colors=colors, attributes=attributes)

    def mesh(self, cell: float, box: Array) -> MeshData:
        first, *others = self.surfaces
        meshes = [self._painted(first, cell, box)]
        if np.isinf(box).all() and not vars(self).get("checked"):
            vars(self)["checked"] = True
            _mention_lid(first, meshes[0])
        for surface in others:
            if (surface.box[0] < box[1]).all() and (surface.box[1] > box[0]).all():
                own = min(surface.cell * cell / self.cell, (box[1] - box[0]).min())
                meshes.append(self._painted(surface, own, box))
        if len(shown := [mesh for mesh in meshes if len(mesh.faces)]) < 2:
            return (shown or meshes)[0]
        return assembled(shown)._replace(cell=cell)
