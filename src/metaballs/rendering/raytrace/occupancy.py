"""A coarse occupancy grid of a field, for framing and for ambient occlusion."""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.blocks import dense
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import unsigned, vector_of
from metaballs.compute.threads import parallel_for
from metaballs.field.extent import outer_box, overlooked, surface_box, uncarved
from metaballs.field.field import Field
from metaballs.formulas.ranges import clamp
from metaballs.formulas.vectors import minus, scaled
from metaballs.rendering.bounding_spheres import NO_SPHERES, Spheres, joined, lattice_directions

CELLS = 72
"""Along the side of a cube, give or take a fifth."""
_GRAIN = 1 << 16
_CROWD = 5000
"""So many balls cover their own outline closely enough to frame it."""
_MOST_MISSES = 1000
_FINER = (np.indices((4, 4, 4)).reshape(3, -1).T - 1.5) / 4
"""Points throughout a cell."""


@inline
def _cell_of(offset: float, side: int) -> int:
    return unsigned(int(clamp(offset + 0.5, 0.0, side - 1.0)))


@kernel
def _look_up(
    start: int, stop: int, points: Array, inside: Array, origin: Array, cell: float, out: Array
) -> None:
    wide, deep, tall = inside.shape
    for row in range(start, stop):
        x, y, z = scaled(minus(vector_of(points, row), (origin[0], origin[1], origin[2])), 1 / cell)
        out[row] = inside[_cell_of(x, wide), _cell_of(y, deep), _cell_of(z, tall)]


class OccupancyGrid(NamedTuple):
    density: Array
    """[x, y, z] float32, from 0 outside to 1 inside."""
    origin: Array
    cell: float

    @property
    def thickness(self) -> float:
        """Its volume over its area, six times: for a ball, its diameter."""
        # The faces of cells, whatever their slope, come to 1.5 times the area on average.
        faces = sum(float(abs(np.diff(self.density, axis=axis)).sum()) for axis in range(3))
        return self.cell * max(9 * float(self.density.sum()) / max(faces, 1), 1)

    def cells_of(self, points: Array) -> tuple[Array, ...]:
        return tuple(
            ((along - start) * (1 / self.cell) + 0.5).clip(0, side - 1).astype(np.int16)
            for along, start, side in zip(points.T, self.origin, self.density.shape, strict=True)
        )

    def holds(self, points: Array) -> Array:
        inside, held = np.ascontiguousarray(self.density > 0.5), np.empty(len(points), bool)
        job = points, inside, self.origin, self.cell, held
        parallel_for(lambda start, stop: _look_up(start, stop, *job), len(points), _GRAIN)
        return held

    def ends(self) -> Array:
        """The first and the last point inside, on each line of samples along x."""
        inside = self.density > 0.5
        y, z = np.nonzero(inside.any(axis=0))
        lines = inside[:, y, z]
        ends = lines.argmax(axis=0), len(lines) - 1 - lines[::-1].argmax(axis=0)
        return np.vstack([np.column_stack([x, y, z]) for x in ends]) * self.cell + self.origin


def _density(values: Array) -> Array:
    """In place. It rises over about two cells, however gently the field itself does."""
    line = values.ravel("F")
    inside = line > 1
    crossings = np.flatnonzero(inside[1:] != inside[:-1])
    rise = float(np.median(abs(line[crossings + 1] - line[crossings]))) if len(crossings) else 1.0
    gain = max(0.4 / rise, 2)
    values *= gain
    values += 0.5 - gain
    return values.clip(0, 1, out=values)


class Lattice(NamedTuple):
    box: Array
    """The first sample and the last."""
    counts: Array
    cell: float


def grid_round(box: Array, cells: int) -> Lattice:
    """It moves in whole steps, so a film does not shimmer."""
    size = box[1] - box[0]
    cell = 2 ** (round(2 * math.log2(max(size.max() / 2, size.prod() ** (1 / 3)) / cells)) / 2)
    first, last = np.floor(box[0] / cell / 8) * 8, np.ceil(box[1] / cell / 8) * 8
    return Lattice(np.array([first + 0.5, last - 0.5]) * cell, (last - first).astype(int), cell)


def cut_to(grid: OccupancyGrid, bounds: Array) -> OccupancyGrid:
    """In place. A cell that the bounds touch is kept, or a thin slice could vanish."""
    density, origin, cell = grid
    for axis, (low, high) in enumerate(bounds.T):
        places = origin[axis] + cell * np.arange(density.shape[axis])
        np.moveaxis(density, axis, 0)[(places < low - cell / 2) | (places > high + cell / 2)] = 0
    return grid


def extent_of(field: Field) -> Array | None:
    """A box round its surface, found quickly. None where there is no surface."""
    box = surface_box(field) if field.balls.infinite_support or field.carves else outer_box(field)
    if box is not None and field.carves and not field.balls.infinite_support:
        box = (2 * box - box[::-1]).clip(*outer_box(field))  # Without what was carved away afar.
    return box


def occupancy_of(field: Field, grid: Lattice) -> OccupancyGrid:
    density = _density(dense.sample(field.curve, field.balls, grid.box, grid.counts))
    return OccupancyGrid(density, grid.box[0], grid.cell)


def silhouette(field: Field, occupancy: OccupancyGrid, bounds: Array) -> Spheres:
    """Spheres that reach as far as the surface in each direction.

    The grid finds what the balls make together, and their lone sizes what it is too coarse to see.
    """
    ends = occupancy.ends().clip(*bounds)
    chosen = field.strengths > 0
    if len(field) > _CROWD:
        chosen &= ~occupancy.holds(field.centers)
    lone = _lone_spheres(field, unheld := np.flatnonzero(chosen))
    if np.isfinite(bounds).any():  # A large ball may be cut down to far less than its radius.
        room = np.minimum(lone.centers - bounds[0], bounds[1] - lone.centers).min(axis=1)
        lone = lone.only(
            (room >= lone.radii) | (room > -lone.radii) & (lone.radii < 2 * occupancy.cell)
        )
    found = joined([Spheres(ends, np.full(len(ends), occupancy.cell / 2)), lone])
    seen = bounding_box(found.centers) + [[-2 * occupancy.cell], [2 * occupancy.cell]]
    rows = overlooked(field, seen, among=unheld)
    more = Spheres(field.centers[rows], field.radii[rows])
    more = more.only(((more.centers >= bounds[0]) & (more.centers <= bounds[1])).all(axis=1))
    found = joined([found, more])
    return joined([found, _chips(field, occupancy, found, bounds)]) if field.carves else found


def _chips(field: Field, occupancy: OccupancyGrid, found: Spheres, bounds: Array) -> Spheres:
    """What a cut leaves may be too thin for the grid. Its near misses are sampled more finely."""
    (density, origin, cell), ways = occupancy, lattice_directions(1)
    misses = np.argwhere((density > 0) & (density <= 0.5)) * cell + origin
    reaches = np.array([found.reach(way) if len(found.radii) else -np.inf for way in ways])
    misses = misses[(ways @ misses.T > reaches[:, None] + cell).any(axis=0)]
    if not len(misses):
        return NO_SPHERES
    points = (misses[:: 1 + len(misses) // _MOST_MISSES, None] + cell * _FINER).reshape(-1, 3)
    points = points.clip(*bounds)
    points = points[field(points) > field.threshold]
    return Spheres(points, np.full(len(points), cell / 2))


def _lone_spheres(field: Field, chosen: Array) -> Spheres:
    """The chosen balls, each as it would show alone."""
    radii, remnants = uncarved(field, chosen=chosen)
    rows, radii = chosen[radii > 0], radii[radii > 0]
    balls = Spheres(field.centers[rows], radii)
    if field.axes is not None and field.extents is not None:
        balls = _rolled(balls, field.axes[rows], field.extents[rows])
    return joined([balls, Spheres(remnants, np.zeros(len(remnants)))])


def _rolled(balls: Spheres, axes: Array, extents: Array) -> Spheres:
    """A sphere as thick as each shape, pushed into each of its corners, edges and faces."""
    thickness = balls.radii * np.linalg.norm(axes, axis=1).min(axis=1)
    parts = []
    for way in lattice_directions(1):
        corners = balls.centers + np.einsum("nij,nj->ni", axes, np.sign(way) * extents)
        spokes = axes @ way * balls.radii[:, None]
        inset = 1 - thickness / np.linalg.norm(spokes, axis=1)
        parts.append(Spheres(corners + spokes * inset[:, None], thickness))
    return joined(parts)
