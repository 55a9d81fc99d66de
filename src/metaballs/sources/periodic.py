"""A solid that continues across the sides of its box, and is cut and capped at them.

The balls are wrapped into the box and surrounded by their images. A skewed box is sheared square,
with its balls, and the mesh is sheared back. The result is a skin, so pictures show that mesh.
"""

import math
from typing import NamedTuple

import numpy as np

from metaballs import checks
from metaballs.arrays import Array, bounding_box, frozen
from metaballs.blocks.balls import SUPPORT
from metaballs.data.meshes import MeshData
from metaballs.data.particles import Particles, SimulationBox
from metaballs.data.periods import RIM, Period, share_along
from metaballs.field import shapes
from metaballs.field.extent import outer_box, visible_radii
from metaballs.field.field import Field
from metaballs.field.narrow_band import INSET
from metaballs.field.sdf import Remeshable
from metaballs.field.selecting import selection
from metaballs.field.skins import EVERYWHERE
from metaballs.memory import require_memory
from metaballs.meshing.mesh import Mesh, mesh
from metaballs.meshing.resolution import grid_cell

_CREASE = 40
"""In degrees. It keeps the rims of the caps sharp in a picture."""
_CELL = 1 / 3
"""In radii, for balls that have no cell of their own."""
_FEWEST_CELLS = 24
"""Along a box. A small one costs little, so it gets finer cells, by up to three times."""
_BYTES = 200
"""For each image."""


def periodic_box(particles: Particles, periodic: bool | None) -> SimulationBox | None:
    """Their box, with the sides that are to be periodic, or None if none is."""
    box, flat = particles.box, particles.positions.shape[1] != 3
    if periodic is None:
        return box if box and any(box.periodic or ()) and not flat else None
    if not checks.switch("periodic", periodic):
        return None
    if box is None or flat:
        lack = "box" if box is None else "z"
        raise ValueError(
            f"periodic (--periodic) needs a 3D box, and these particles have no {lack}"
        )
    return box if any(box.periodic or ()) else SimulationBox(box.vectors, box.origin, (True,) * 3)


def images(points: Array, box: SimulationBox, margin: float) -> tuple[Array, Array]:
    """The points wrapped into the box, then their images within a margin of it: rows and places."""
    inverse, edges = np.linalg.inv(box.vectors), np.flatnonzero(box.periodic or ())
    margins = margin * np.linalg.norm(inverse, axis=0)
    count = len(points) * math.prod((1 + 2 * margins[edges]).tolist())
    what = f"a periodic box, with {count:,.0f} particles and images,"
    require_memory(count * _BYTES, what, "check the unit of the radii, or give periodic=False")
    parts = [(np.arange(len(points)), points := np.array(points, np.float64))]
    for edge in edges:
        along = share_along(points, box.origin, inverse[:, edge])
        outside = np.flatnonzero((along < 0) | (along >= 1))
        points[outside] -= np.floor(along[outside, None]) * box.vectors[edge]
    for edge in edges if margin else ():
        room, most = margins[edge], math.ceil(margins[edge])
        rows, places = zip(*parts, strict=True)
        # The points themselves are most of them, and are copied only once.
        if len(parts) > 1:
            parts[1:] = [(np.concatenate(rows[1:]), np.concatenate(places[1:]))]
        for some, own in parts.copy():
            along = share_along(own, box.origin, inverse[:, edge])
            for step in (*range(-most, 0), *range(1, most + 1)):
                near = np.flatnonzero(along < 1 + room - step if step > 0 else along > -room - step)
                parts.append((some[near], own.take(near, axis=0) + step * box.vectors[edge]))
    rows, places = zip(*parts, strict=True)
    return np.concatenate(rows), frozen(np.concatenate(places))


def wrapped(points: Array, box: SimulationBox | None) -> Array:
    """For measuring their spacing, which unwrapped points overstate."""
    return images(points, box, 0)[1] if box else points


def tiled(balls: Field, box: SimulationBox, reach: float | None = None) -> Field:
    """With the images that lie within so many of the largest radius, or that reach the box."""
    if reach is None and balls.balls.infinite_support:
        raise ValueError(
            "an inverse falloff has no end, so it cannot be periodic; choose another, or give"
            " periodic=False (--no-periodic)"
        )
    margins = balls.balls.terms[:, SUPPORT] if reach is None else reach * balls.radii
    rows, places = images(balls.centers, box, float(margins.max(initial=0)))
    return selection(balls, rows).replace(centers=places, legend=balls.legend)


class _Cut(NamedTuple):
    solid: Field
    """It reaches past the periodic sides."""
    box: SimulationBox
    extent: Array
    """(2, 3): round all that it keeps."""
    fill: bool

    def mesh(self, cell: float, bounds: Array) -> MeshData:
        vectors, origin = self.box.vectors, self.box.origin
        bounds = np.where(
            [bounds[0] > self.extent[0], bounds[1] < self.extent[1]], bounds, EVERYWHERE
        )
        lengths, walled = np.linalg.norm(vectors, axis=1), np.array(self.box.periodic)
        # What bounds cut short no longer repeats that way.
        repeats = walled & ~vectors[:, np.isfinite(bounds).any(axis=0)].any(axis=1)
        cell = min(cell, float(lengths[walled].min()) / 2)
        # The outer samples stand a little within their bounds. With the bounds as much wider, they
        # lie a whole edge apart, and opposite caps get the same rim.
        counts = np.ceil((lengths + 2 * INSET * cell) / cell)
        insets = repeats * INSET * lengths / counts
        sides = np.where(walled, [origin - insets, origin + lengths + insets], EVERYWHERE)
        solid, shear = self.solid, (vectors / lengths[:, None]).T
        if square := np.allclose(shear, np.eye(3), 0, 1e-12):
            sides = np.array([np.maximum(sides[0], bounds[0]), np.minimum(sides[1], bounds[1])])
        else:
            solid = _within(solid, bounds)._transformed(np.linalg.inv(shear), origin)
        if not (sides[0] < sides[1]).all():
            solid, sides = Field(np.empty((0, 3))), EVERYWHERE
        made = mesh(solid, cell, sides).data
        for edge in np.flatnonzero(repeats):
            along = made.vertices[:, edge]
            along[:] = np.interp(along, sides[:, edge], origin[edge] + [0, lengths[edge]])
        made = made if square else made.transformed(shear, origin)
        period = Period(vectors, origin, repeats, INSET / RIM / (counts + 2 * INSET))
        made = made._replace(cell=cell, period=period if repeats.any() else None)
        return Mesh.unchecked(made).filled().data if self.fill else made


def _within(solid: Field, bounds: Array) -> Field:
    """Bounds would be skewed with the box, so they become a part."""
    if np.isinf(bounds).all():
        return solid
    low, high = outer_box(solid).clip(*bounds)
    if not (low < high).all():
        return Field(np.empty((0, 3)))
    alike = dict(falloff=solid.falloff, threshold=solid.threshold)
    return solid._then("&", shapes.box((low + high) / 2, high - low, 0, **alike))


def cut_to(solid: Field, box: SimulationBox, fill: bool = False) -> Field:
    """The part of a tiled field that lies in the box, with its cavities filled if that is asked."""
    if not solid.radii.any():
        return solid
    radius = float(np.median(solid.radii[solid.radii > 0]))
    cell = grid_cell(solid) or _CELL * float(np.median(visible_radii(solid)) or radius)
    cell = max(min(cell, box.volume ** (1 / 3) / _FEWEST_CELLS), cell / 3)
    corners = np.indices((2, 2, 2)).reshape(3, -1).T
    around = outer_box(solid)
    shares = (np.where(corners, around[1], around[0]) - box.origin) @ np.linalg.inv(box.vectors)
    low, high = np.where(box.periodic or False, [[0], [1]], bounding_box(shares))
    extent = bounding_box(np.where(corners, high, low) @ box.vectors + box.origin)
    source = Remeshable(_Cut(solid, box, extent, fill).mesh, extent, cell, periodic=True)
    return shapes.skin(source, radius, _CREASE, kind=solid.kind, legend=solid.legend)
