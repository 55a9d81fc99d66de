"""Bounding boxes of a field's surface, and the visible radius of each ball."""

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.blocks import dense
from metaballs.blocks.balls import SCALE, WEIGHT
from metaballs.field.base import FieldBase
from metaballs.field.falloffs import InfiniteSupport
from metaballs.field.packing import shaped_rows

_DISTANCES = np.linspace(1, 0, 1025)
_MOST_STEPS, _MOST_PROBES = 129, 20_000
"""Along each axis of a ball that has been carved, and of all such balls."""


def lone_radii(field: FieldBase, level: float = 1.0, chosen: Array | slice = slice(None)) -> Array:
    """How far from each ball its own term, of either sign, is `level` thresholds. 0 if never."""
    terms = field.balls.terms[chosen]
    weights, scales = abs(terms[:, WEIGHT]).astype(np.float64), terms[:, SCALE]
    live = weights > 0
    if isinstance(field.falloff, InfiniteSupport):
        distances = (weights / level) ** (1 / field.falloff.power)
    else:
        wanted = level / np.where(live, weights, 1)
        with np.errstate(divide="ignore"):
            distances = np.interp(wanted, field.curve.value(_DISTANCES**2), _DISTANCES)
    return np.divide(distances, scales, out=np.zeros(len(terms)), where=live)


def visible_radii(field: FieldBase) -> Array:
    """Each ball's radius as given, or as it shows alone if that is less. 0 if it adds nothing."""
    lone = lone_radii(field)
    # The table behind `lone` is rough, and must not move a radius off a round number.
    smaller = (lone > 0) & (lone < 0.99 * field.radii)
    radii = np.where(smaller, np.maximum(lone, field.radii / 8), field.radii)
    return radii * (field.balls.terms[:, SCALE] > 0)


def half_widths(field: FieldBase, radii: Array) -> Array:
    """Half of each ball's least width, were its radius this. A taper counts at its thick end."""
    if field.axes is None or field.extents is None:
        return radii
    rows, least = shaped_rows(field.extents, field.axes), radii.astype(np.float64)
    axes, extents, shear = field.axes[rows], field.extents[rows], np.ones(len(rows))
    stretches, turned = np.linalg.norm(axes, axis=1), (axes != np.eye(field.dim)).any(axis=(1, 2))
    shear[turned] = np.linalg.norm(axes[turned] / stretches[turned, None], -2, (1, 2))
    widths = extents + radii[rows, None]
    for n in np.flatnonzero(field.is_part[rows]):
        widths[n] = field.sdfs[rows[n]].half_width * extents[n].max()  # type: ignore[index]
    least[rows] = (widths * stretches).min(axis=1) * shear * (radii[rows] > 0)
    return least


def _points_in(field: FieldBase, rows: Array, radii: Array, places: Array) -> Array:
    """(rows, places, dim): points in each ball, given from -1 to 1 along its own axes."""
    offsets = 0.9 * radii[:, None, None] * places
    if field.axes is not None and field.extents is not None:
        offsets = offsets + field.extents[rows, None] * places
        offsets = np.einsum("nij,npj->npi", field.axes[rows], offsets)
    return field.centers[rows, None] + offsets


def _extremes(field: FieldBase, rows: Array) -> Array:
    """Points on the outsides of these parts."""
    if field.sdfs is None or field.axes is None or field.extents is None:
        return np.empty((0, field.dim))
    frames = field.axes[rows] * field.extents[rows].max(axis=1, initial=0)[:, None, None]
    each = (
        field.centers[row] + field.sdfs[row].extremes @ frame.T
        for row, frame in zip(rows, frames, strict=True)
    )
    return np.vstack([np.empty((0, field.dim)), *each])


def uncarved(
    field: FieldBase, level: float = 1.0, chosen: Array | slice = slice(None)
) -> tuple[Array, Array]:
    """`lone_radii` of the positive balls that are whole, and points in the rest and in parts."""
    radii = lone_radii(field, level, chosen) * (field.strengths[chosen] > 0)
    rows, inside = np.arange(len(field))[chosen], level * field.threshold
    parts = field.is_part[chosen]
    tips = _extremes(field, rows[parts & (radii > 0)])
    tips, radii = tips[field(tips) > 0.98 * inside] if len(tips) else tips, radii * ~parts
    if not field.carves:
        return radii, tips
    axes, live = np.eye(field.dim), np.flatnonzero(radii)
    sides = _points_in(field, rows[live], radii[live], np.vstack([0 * axes[0], axes, -axes]))
    carved = live[(field(sides) <= inside).any(axis=1)]
    steps = np.linspace(-1, 1, max(3, min(_MOST_STEPS, _MOST_PROBES // (len(carved) + 1))))
    places = np.concatenate(steps[:, None, None] * axes)
    points = _points_in(field, rows[carved], radii[carved], places).reshape(-1, field.dim)
    radii[carved] = 0
    return radii, np.vstack([tips, points[field(points) > inside]])


def overlooked(
    field: FieldBase, box: Array, level: float = 1.0, among: Array | None = None
) -> Array:
    """The balls that lie inside the surface, and yet outside a box that a coarse grid has found.

    Such are the particles of a small body of fluid, none of which would show alone. Any that
    are not `among` some rows are known to be within it.
    """
    low, high = bounding_box(field.centers if among is None else field.centers.take(among, axis=0))
    if (low >= box[0]).all() and (high <= box[1]).all():
        return np.empty(0, np.intp)
    outside = np.logical_or.reduce(((field.centers < box[0]) | (field.centers > box[1])).T)
    rows = np.flatnonzero(outside & (field.strengths > 0) & (field.radii > 0))
    return rows[field(field.centers[rows]) > level * field.threshold] if len(rows) else rows


def _box_around(field: FieldBase, radii: Array, chosen: Array) -> Array:
    """The box of the chosen balls, were each as large as this."""
    halves = np.maximum(radii - field.radii * field.is_part, 0)[:, None]
    if field.axes is not None and field.extents is not None:
        cores = np.einsum("nij,nj->ni", abs(field.axes), field.extents)
        halves = cores + halves * np.linalg.norm(field.axes, axis=2)
    lows, highs = (field.centers - halves)[chosen].T, (field.centers + halves)[chosen].T
    return np.array(
        [[a.min(initial=np.inf) for a in lows], [a.max(initial=-np.inf) for a in highs]]
    )


def lone_box(field: FieldBase) -> Array:
    """The box of the positive balls, each at its own radius. It is a quick measure of size."""
    return _box_around(field, field.radii, field.strengths > 0)


def _enclosing(a: Array, b: Array) -> Array:
    return np.array([np.minimum(a[0], b[0]), np.maximum(a[1], b[1])])


def outer_box(field: FieldBase) -> Array:
    """Corners (2, dim) that surely hold the whole surface; inside out if there can be none."""
    if not isinstance(field.falloff, InfiniteSupport):
        return field.survey.box[:, : field.dim].copy()
    # This far from all of the balls, they could not reach the threshold even from one spot.
    positive, power = field.balls.terms[:, WEIGHT] > 0, field.falloff.power
    radii = lone_radii(field)
    if field.axes is not None:
        radii = radii * np.linalg.norm(field.axes, ord=2, axis=(1, 2))
    distance = 1.001 * (radii[positive] ** power).sum() ** (1 / power)
    return _box_around(field, np.zeros(len(field)), positive) + [[-distance], [distance]]


def surface_box(field: FieldBase, level: float = 1.0) -> Array | None:
    """Corners (2, dim) close round all that is above `level` thresholds, or None if nothing is.

    A coarse sampling finds what the balls make together, and their lone sizes what is too small
    for it to see. The sides may be out by a sample: a hundredth of the size in 2D.
    """
    radii, remnants = uncarved(field, level)
    lone = _box_around(field, radii, radii > 0)
    lone = _enclosing(lone, bounding_box(remnants)) if len(remnants) else lone
    box = outer_box(field if level == 1 else field.replace(threshold=field.threshold * level))
    count = 128 if field.dim == 2 else 48
    while (box[0] < box[1]).all():
        spacing = (box[1] - box[0]) / (count - 1)
        inside = dense.sample(field.curve, field.balls, box, np.full(field.dim, count)) > level
        found = lone.copy()
        for axis in range(field.dim) if inside.any() else ():
            taken = np.flatnonzero(inside.any(axis=tuple({*range(field.dim)} - {axis})))
            found[0, axis] = min(lone[0, axis], box[0, axis] + (taken[0] - 1) * spacing[axis])
            found[1, axis] = max(lone[1, axis], box[0, axis] + (taken[-1] + 1) * spacing[axis])
        if len(missed := overlooked(field, found, level)):
            more = _box_around(field, field.radii, missed)
            lone, found = _enclosing(lone, more), _enclosing(found, more)
        if (found[1] - found[0] > 0.4 * (box[1] - box[0])).all():
            return found
        box = found
    return None


def completed_box(field: FieldBase, box: Array, margin: float = 0.0, level: float = 1.0) -> Array:
    """`box`, with its infinite sides put `margin` times the surface's size beyond the surface."""
    given = np.isfinite(box)
    if given.all():
        return box
    surface = surface_box(field, level)
    if surface is None:
        middle = field.centers.mean(axis=0) if len(field) else np.zeros(field.dim)
        surface = middle + [[-1.0], [1.0]]
    size = (surface[1] - surface[0]).max()
    low, high = np.where(given, box, surface + [[-margin * size], [margin * size]])
    # A side that was given may lie past the whole surface.
    return np.where(given | (low < high), [low, high], [high - size, low + size])
