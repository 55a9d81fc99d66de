"""Oriented samples to a closed mesh, at any cell and within any bounds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.compute.jit import kernel
from metaballs.compute.memory import load, store
from metaballs.compute.simd import WIDTH
from metaballs.data.components import label_components
from metaballs.data.meshes import MeshData
from metaballs.field.narrow_band import STEP, Domain, domain_of
from metaballs.formulas.ops import maximum, sqrt
from metaballs.meshing.cleanup.shells import measures
from metaballs.meshing.samples import contour
from metaballs.sources.scans import poisson, splines
from metaballs.sources.scans.painting import samples_near
from metaballs.sources.scans.sampling import Samples
from metaballs.sources.scans.splines import OWN, Taps
from metaballs.sources.scans.survey import FEWEST

_FIRM, _LOOSE = 64.0, 4.0
"""The screening weight for exact points, and for noisy ones."""
_PROBES = 10_000
_OPENING = 0.005
"""The least squared radius of an opening, as a share of the area. A vase's is about 0.01."""


def _sampling() -> Taps:
    """The spline at the mesher's 16 samples, which run from side to side of a block."""
    along = np.arange(WIDTH) * OWN / STEP
    t = along % 1
    places = (along.astype(int) + np.arange(3)[:, None]).clip(max=WIDTH - 1)
    weights = np.array([(1 - t) ** 2 / 2, 0.5 + t * (1 - t), t**2 / 2])
    return Taps(places[None].astype(np.int32), weights[None].astype(np.float32))


_SAMPLING = _sampling()


@kernel
def _straighten(values: Array, scale: float) -> None:
    """The solution levels off beside the surface, which would put ripples in marching cubes."""
    for at in range(0, values.size, WIDTH):
        value = load(values, at)
        store(values, at, value * scale / sqrt(maximum(1 - 2 * value * value, 0.2)))


def _clip(values: Array, starts: Array, spacing: Array, planes: Array) -> None:
    """Intersect blocks of samples, which start at these sample numbers, with half-spaces."""
    slopes, steps = planes[:, :3] * spacing, np.arange(WIDTH)
    highest = starts @ slopes.T + STEP * slopes.clip(0).sum(axis=1) + planes[:, 3]
    for block, plane in np.argwhere(highest > -3 * spacing.max()):
        x, y, z = (starts[block, :, None] + steps) * slopes[plane, :, None]
        # Halved, since the inside levels off, and must not do so within reach of the normals.
        distances = (z + planes[plane, 3])[:, None, None] + (y[:, None] + x)
        np.maximum(values[block], distances / 2, out=values[block])


@dataclass(frozen=True, eq=False)
class ScanSurface:
    samples: Samples
    noisy: bool
    center: Array
    width: float
    """The samples' origin and unit."""
    prism: Array
    """A sheet's walls and base, as `prism_under` gives them. Other scans have no rows."""
    fewest_cells: int
    """Over its whole area."""

    @cached_property
    def _detail(self) -> float:
        """The cell to solve at. A dense scan has less detail between its samples than a sparse one.

        Nor may one dense patch set the cell for all the rest.
        """
        count, area = len(self.samples.areas), float(self.samples.areas.sum())
        wanted = self.samples.spacing * np.clip((count / 1e6) ** 0.15, 0.75, 1)
        return self.width * float(max(wanted, np.sqrt(area / max(2 * count, 100_000))))

    @property
    def cell(self) -> float:
        """Few samples get a finer mesh than their detail calls for, so that it looks smooth."""
        across = self.width * np.sqrt(self.samples.areas.sum() / self.fewest_cells)
        halvings = max(round(np.log2(self._detail / across)), 0)
        return float(f"{self._detail * OWN / STEP / 2**halvings:.2g}")

    @cached_property
    def _extent(self) -> Array:
        """Of the samples, and of their feet on the base."""
        points = self.samples.points
        if len(self.prism):
            down, offset = self.prism[-1, :3], self.prism[-1, 3]
            points = np.vstack([points, points - np.outer(points @ down + offset, down)])
        return bounding_box(points).astype(np.float64)

    @property
    def box(self) -> Array:
        """With room for the surface to bulge between the samples, and over a hole."""
        margin = 2 * self.samples.spacing + 0.1 * np.ptp(self._extent, axis=0).max()
        return self.center + self.width * (self._extent + np.array([[-margin], [margin]]))

    def mesh(self, cell: float, box: Array) -> MeshData:
        if (thinnest := (box[1] - box[0]).min()) < cell / 2:
            raise ValueError(
                f"bounds {thinnest:g} thick would slip through a cell of {cell:g}; widen them,"
                " or use a smaller cell"
            )
        prism, box = self._capped(box, cell)
        domain = domain_of(cell, box)
        origin, spacing = np.array(domain.grid.origin), np.array(domain.grid.spacing)
        shift = self.center - origin
        walls = prism * (1, 1, 1, self.width)
        walls[:, 3] -= walls[:, :3] @ shift
        corners, coefficients = self._solved(domain, shift, walls)
        first_ways = np.zeros((len(corners), 3), np.int64)

        def fill(start: int, stop: int) -> Array:
            values = np.empty((stop - start, WIDTH, WIDTH, WIDTH), np.float32)
            job = coefficients, np.arange(start, stop), first_ways, _SAMPLING, values
            splines.resample(0, stop - start, *job)
            _straighten(values, 2 * max(cell, self._detail))
            _clip(values, corners[start:stop] * STEP, spacing, walls)
            return values

        return self._without_specks(contour(domain, corners, fill, cell))

    def widest_opening(self, mesh: MeshData) -> float:
        """The width of the largest membrane in its mesh, or 0 if that is a mere hole or a base."""
        if len(self.prism) or not len(mesh.faces):
            return 0.0
        stride = 1 + len(self.samples.rows) // _PROBES
        some = Samples(*(array[::stride] for array in self.samples))
        vertices = mesh.vertices[:: 1 + len(mesh.vertices) // _PROBES]
        near, _ = samples_near(some, (vertices - self.center) / self.width, 1)
        gap, areas = near.squares[:, 0].max(), some.areas * stride
        wide = gap > max(_OPENING * areas.sum(), 9 * np.quantile(areas, 0.999))
        return float(2 * self.width * np.sqrt(gap)) if wide else 0.0

    def _capped(self, box: Array, cell: float) -> tuple[Array, Array]:
        """The prism and the bounds. A base on an axis becomes a bound, which gives a crisp edge."""
        if not len(self.prism) or abs(down := self.prism[-1, :3]).max() < 1:
            return self.prism, box
        axis, capped = abs(down).argmax(), box.copy()
        end, base = (
            int(down[axis] > 0),
            self.center[axis] - self.width * self.prism[-1, 3] * down[axis],
        )
        capped[end, axis] = (max, min)[end](box[end, axis], base)
        return (
            (self.prism[:-1], capped)
            if capped[1, axis] - capped[0, axis] > cell
            else (self.prism, box)
        )

    def _solved(self, domain: Domain, shift: Array, walls: Array) -> poisson.Level:
        """Its blocks are the domain's. `shift` and `walls` are from the domain's origin."""
        block = STEP * np.array(domain.grid.spacing)
        low, high = (self.width * self._extent + shift) / block
        depth = int(np.ceil(np.log2(2 * (high - low).max() + 2)))
        if depth > poisson.DEEPEST:
            raise ValueError(
                f"a cell of {block.min() / STEP:g} is too small for a scan that is"
                f" {((high - low) * block).max():g} across; use a larger cell, or scan parts apart"
            )
        first = np.round((low + high - 2**depth) / 2).astype(np.int64)

        scale = (OWN * self.width / block).astype(np.float32)
        points, normals, areas, _ = self.samples
        points = points * scale + (OWN * (shift / block - first)).astype(np.float32)
        moments = normals * (scale.prod() / scale) * areas[:, None]
        dipoles = poisson.Dipoles(points, moments, np.sqrt(np.einsum("ij,ij->i", moments, moments)))
        usual = round(np.log2(self._detail / self.width * scale.max()))
        # A sample settles a level higher for each doubling of its spacing.
        sparser = np.log2(np.maximum(areas * (self.width / self._detail) ** 2, 1)) / 2 - 0.15

        bounds = np.array([domain.low, domain.high]) - domain.grid.origin
        sides = np.column_stack([[*-np.eye(3), *np.eye(3)], [*bounds[0], *-bounds[1]]])
        planes = np.vstack([walls, sides[np.isfinite(sides[:, 3])]])
        slopes, margin = (planes[:, :3] * block).T, block.max() / STEP

        def cut(lows: Array, highs: Array) -> tuple[Array, Array]:
            middle = (first + (lows + highs) / 2) @ slopes + planes[:, 3]
            reach = (highs - lows) / 2 @ abs(slopes) + margin
            return (middle < reach).all(axis=1), (middle > -reach).any(axis=1)

        heights = (usual + sparser.astype(int)).clip(0, depth)
        screening = _LOOSE if self.noisy else _FIRM
        level = poisson.solve(dipoles, heights, screening, self._root(), depth, cut)
        return level._replace(corners=level.corners + first)

    def _root(self) -> Array:
        """All is outside at first, but for the ground under a sheet."""
        if not len(self.prism):
            return np.full((WIDTH, WIDTH, WIDTH), 0.5)
        offsets = np.moveaxis(np.indices((WIDTH, WIDTH, WIDTH))[::-1], 0, -1) - STEP / 2
        return (offsets @ self.prism[-1, :3] / -STEP).clip(-0.5, 0.5)

    def _without_specks(self, mesh: MeshData) -> MeshData:
        """Without shells that few samples lie on, or that float over a terrain, like treetops."""
        shells = label_components(mesh.faces, len(mesh.vertices))
        if (count := len(shells.firsts)) < 2:
            return mesh
        volumes = measures(mesh.vertices, mesh.faces, shells)[0]
        kept = (volumes if len(self.prism) else abs(volumes)) >= 0.01 * volumes.max()
        if not len(self.prism) and not kept.all():
            doubtful = np.flatnonzero(~kept[shells.labels])
            vertices = (mesh.vertices[doubtful] - self.center) / self.width
            nearest = samples_near(self.samples, vertices, 1)[0].rows[:, 0].astype(np.int64)
            pairs = np.unique(nearest * count + shells.labels[doubtful])
            kept |= np.bincount(pairs % count, minlength=count) >= FEWEST
        return mesh.keeping(kept[shells.labels])
