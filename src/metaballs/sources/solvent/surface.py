"""Atoms to the mesh of a solvent surface, at any cell and within any bounds."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from metaballs import limits
from metaballs.arrays import Array, bounding_box
from metaballs.blocks.grid import SIDE, padded
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.data.meshes import MeshData
from metaballs.field.field import Field
from metaballs.field.narrow_band import STEP, Domain, domain_of
from metaballs.field.sdf import Remeshable
from metaballs.memory import require_memory
from metaballs.meshing import attributes
from metaballs.meshing.samples import contour
from metaballs.sources.solvent.arcs import BOUND, BOUND_RADIUS, boundary_of
from metaballs.sources.solvent.bins import Lattice, binned
from metaballs.sources.solvent.caps import Neighborhoods, swallowed
from metaballs.sources.solvent.cavities import reached_from_outside, tidied
from metaballs.sources.solvent.creases import sharpen
from metaballs.sources.solvent.distances import Blocks, Lists, Model, fill_distances
from metaballs.sources.solvent.vertices import Scratch, Shading, first_vertices, shade

_CELLS_PER_RADIUS, _MANY = 3, 300
"""Fewer atoms than `_MANY` get finer cells, since more of their surface is convex."""
_GROOVE = 1.25
_NUDGE, _GOLDEN = 3e-4, (5**0.5 - 1) / 2
_FINEST = 2.0**-36
"""The least cell for each unit of a coordinate."""
_BYTES_PER_LISTING = 40


def _model(centers: Array, radii: Array, probe: float, sealed: bool) -> tuple[Model, Array]:
    """Also the rows of the atoms that have a say."""
    rows = np.flatnonzero(radii)
    near = Neighborhoods.of(centers[rows], radii[rows] + probe)
    if (lost := swallowed(near)).any():
        rows = rows[~lost]
        near = Neighborhoods.of(centers[rows], radii[rows] + probe)
    # In a crystal, many spheres meet in a point. This parts them, so that corners can be matched.
    boundary = boundary_of(near._replace(radii=near.radii * (1 - _NUDGE * (rows**2 * _GOLDEN % 1))))
    arcs, touching, tiles, spans = boundary
    if sealed and not (kept := reached_from_outside(boundary)).all():
        arcs, touching = arcs.compress(kept, axis=0), touching.compress(kept, axis=0)
    buried = spans[:, 1] > spans[:, 0]
    buried[touching[:, :2]] = False
    spans[buried] = -1
    return Model(near.centers, radii[rows], probe, arcs, tiles, spans), rows


def _lattice(domain: Domain, box: Array) -> tuple[Lattice, Array]:
    """The blocks round a box, and the number of the first."""
    origin, spacing = np.array(domain.grid[:2])
    low, high = np.maximum(box[0], domain.low - spacing), np.minimum(box[1], domain.high + spacing)
    if spacing.min() < _FINEST * (farthest := abs(box).max()):
        raise ValueError(
            f"a cell of {spacing.min():g} is too small for coordinates as large as {farthest:g};"
            " use a larger cell, or move the atoms nearer to the origin"
        )
    first, last = (np.array([low, high]) - origin) // (size := spacing * STEP)
    x, y, z = (max(int(count), 0) for count in (last - first + 1).tolist())
    return Lattice(padded(origin + first * size, 0), padded(size, 0), (x, y, z)), first


def _blocks(model: Model, domain: Domain, cell: float) -> Blocks:
    band = 1.01 * max(domain.grid.spacing)
    reaches = model.radii + (model.probe + band)
    margin = np.array([[-1], [1]]) * reaches.max()
    lattice, first = _lattice(domain, bounding_box(model.centers) + margin)
    across = np.minimum(2 * reaches.mean() / np.array(lattice.size) + 1, lattice.counts)
    listings, what = len(reaches) * math.prod(across.tolist()), f"the surface at a cell of {cell:g}"
    require_memory(listings * _BYTES_PER_LISTING, what, limits.TRIANGLES.remedy)
    middles = np.ascontiguousarray(model.arcs[:, BOUND : BOUND + 3])
    balls = (model.centers, reaches), (middles, model.arcs[:, BOUND_RADIUS] + (model.probe + band))
    atoms, arcs = parallel_for(lambda n, _: binned(lattice, *balls[n]), 2, 1)
    lists = (Lists(bins.members, bins.spans(atoms.cubes), bins.longest) for bins in (atoms, arcs))
    corners = lattice.corners(atoms.cubes) + first.astype(np.int64)
    return Blocks(domain.grid, corners, band, *lists)


class SolventSurface(NamedTuple):
    atoms: Field
    """A ball for each, with its colour and attributes."""
    probe: float
    cavities: bool
    """Whether to keep them."""
    tint: Callable[[Array, Array], Array] | None = None
    """Colours from vertices and normals, in place of the atoms'."""

    @property
    def box(self) -> Array:
        live = self.atoms.radii > 0
        centers, radii = self.atoms.centers[live], self.atoms.radii[live, None]
        return np.array([bounding_box(centers - radii)[0], bounding_box(centers + radii)[1]])

    def mesh(self, cell: float, box: Array) -> MeshData:
        # A cavity that the bounds cut open can be seen, so it needs its true wall.
        uncut = np.isinf(box).all() or ((box[0] <= self.box[0]) & (box[1] >= self.box[1])).all()
        sealed = bool(uncut) and not self.cavities
        model, rows = _model(self.atoms.centers, self.atoms.radii, self.probe, sealed)
        blocks = _blocks(model, domain := domain_of(cell, box), cell)

        def fill(start: int, stop: int) -> Array:
            out = np.empty((stop - start, SIDE, SIDE, SIDE), np.float32)
            fill_distances(start, model, blocks, out.reshape(stop - start, -1))
            return out

        mesh = contour(domain, blocks.corners, fill, cell, shaded=False)
        mesh = tidied(mesh, min(cell, model.radii.min()) ** 3, self.cavities)
        mesh = self._painted(mesh, model, rows, blocks, domain)
        if self.tint is None:
            return mesh
        return mesh._replace(colors=self.tint(mesh.vertices, mesh.normals))

    def _painted(
        self, mesh: MeshData, model: Model, rows: Array, blocks: Blocks, domain: Domain
    ) -> MeshData:
        vertices, count = mesh.vertices, len(blocks.corners)
        owners, rims = np.empty((2, len(vertices)), np.int32)
        paints = attributes.pack(self.atoms, len(vertices))
        paints = paints._replace(channels=paints.channels[rows], strongest=owners)
        job = model, blocks, domain, first_vertices(blocks, vertices), vertices

        def work(start: int, stop: int) -> None:
            scratch = Scratch.sized(blocks, paints.channels.shape[1])
            shade(start, stop, *job, scratch, Shading(mesh.normals, paints, rims))

        parallel_for(work, count, grain_size(count, 16), "Painting the surface")
        if not self.probe:
            sharpen(mesh, model.arcs, owners, rims, blocks.band, np.array(domain[1:]))
            parallel_for(work, count, grain_size(count, 16))
        if len(rows) < len(self.atoms):
            paints = paints._replace(strongest=rows[owners])
        colors, carried = attributes.unpack(self.atoms, paints, vertices)
        return mesh._replace(colors=colors, attributes=carried)


def usual_radius(radii: Array) -> float:
    """That of carbon in a protein, with or without hydrogens."""
    live = np.sort(radii[radii > 0])
    return float(live[3 * len(live) // 4])


def remeshable(surface: SolventSurface, radius: float) -> Remeshable:
    """With a default cell to suit atoms of this radius, and the grooves that the probe leaves."""
    radius = min(max(_GROOVE * surface.probe, radius / 2), radius)
    share = min(max((len(surface.atoms) / _MANY) ** 0.25, 1 / 3), 1)
    return Remeshable(surface.mesh, surface.box, share * radius / _CELLS_PER_RADIUS)
