"""A cell or a tolerance: checking the one that is given, and the fields that default to a cell."""

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.field.extent import half_widths, lone_box, visible_radii
from metaballs.field.falloffs import Smooth
from metaballs.field.field import Field
from metaballs.field.skins import cell_of, is_lone_skin, skin_rows

_CELLS: dict[str | None, float] = {"fluid": 0.75, "molecule": 1 / 3, "scan": 1 / 2}
"""In radii. These balls stand for a surface, so the shape of each needs no fine cell."""
_FINER = 3
"""A smooth fluid's grid may be made this much finer for its smallest particles."""
_MANY_INVERSE = 200
"""The octree sums every inverse ball at every sample. The grid interpolates the far ones."""
_CELLS_PER_DEPTH = 7
_PROBES = 256
_SMALL_BOX = 30_000
"""Half a box's area, in cells. A solid that fills it has about 100,000 triangles."""
_FINEST = 1e-5
"""The least tolerance, in radii. The sums are in float32."""


def checked_resolution(
    field: Field, cell: float | None, tolerance: float | None
) -> tuple[float | None, float | None]:
    if tolerance is None:
        return None if cell is None else checks.positive("cell", cell), None
    if cell is not None:
        raise ValueError("give a tolerance or a cell, not both; a cell asks for a uniform grid")
    tolerance, radii = checks.positive("tolerance", tolerance), field.radii[field.radii > 0]
    if len(radii) and tolerance < 0.999 * (finest := _FINEST * radii.min()):
        raise ValueError(
            f"a tolerance of {tolerance:g} is finer than the field's own precision;"
            f" use {finest:.3g} or more"
        )
    return None, tolerance


def _depths(field: Field) -> Array:
    """For points on the surface, how far the nearest ball is. No detail there is much finer."""
    random = np.random.default_rng(0)
    rows = random.choice(np.flatnonzero(field.radii), _PROBES)
    ways = random.normal(size=(_PROBES, 1, 3))
    steps = field.radii[rows, None] * 1.25 ** np.arange(-4, 64)
    points = field.centers[rows, None] + steps[..., None] * ways / np.linalg.norm(ways, 2, 2, True)
    leaving = (field(points) < field.threshold).argmax(axis=1)
    points = points[np.arange(_PROBES), leaving]

    from scipy.spatial import KDTree

    distances, nearest = KDTree(field.centers, balanced_tree=False).query(points)
    return np.maximum(distances / 1.12, field.radii[nearest])


def grid_cell(field: Field) -> float | None:
    """None if the field is not of such a kind, or if a part of it could slip between samples."""
    if not field.radii.any():
        return None
    radii = field.radii if field.kind == "fluid" else visible_radii(field)
    if smooth := field.kind == "fluid" and isinstance(field.falloff, Smooth):
        radii = radii / _CELLS["fluid"]  # It has no bumps to resolve, so its cell is one radius.
    if field.kind == "molecule" and (skins := skin_rows(field)):
        cell = min(cell_of(field, row) for row in skins)
    elif field.kind in _CELLS and radii.any():
        cell = _CELLS[field.kind] * float(np.median(radii[radii > 0]))
    elif field.balls.infinite_support and len(field) > _MANY_INVERSE and field.extents is None:
        cell = float(np.quantile(_depths(field), 0.1)) / _CELLS_PER_DEPTH
    else:
        return None
    widths = half_widths(field, radii)
    if not len(thin := np.flatnonzero((widths > 0) & (widths < cell))):
        return cell
    beside = field.centers[thin, None] + cell * np.vstack([np.eye(3), -np.eye(3)])
    finest = float(widths[thin][(field(beside) <= field.threshold).any(axis=1)].min(initial=cell))
    return finest if finest == cell or (smooth and finest > cell / _FINER) else None


def cell_to_offset(field: Field) -> float | None:
    """None unless it is meshed on a grid. An offset would magnify the facets of a small one."""
    if (cell := cell_of(field, 0) if is_lone_skin(field) else grid_cell(field)) is None:
        return None
    sides = np.ptp(lone_box(field), axis=0) / cell
    return cell / 2 if sides @ np.roll(sides, 1) < _SMALL_BOX else cell
