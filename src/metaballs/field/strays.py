"""Outliers: the few balls that lie so far from the rest that a view of both would show neither.

A particle that has leaked from a simulation is one. Of two distant clusters, neither is.
"""

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.data.meshes import MeshData
from metaballs.field.extent import lone_radii
from metaballs.field.field import Field
from metaballs.field.shapes import skin
from metaballs.field.skins import lone_surface
from metaballs.messages import counted, say

_KINDS = (0.05, 5), (0.25, 30)
"""The share of the balls, and of their volume, that may be strays, if they are so many times as
far from the middle as all the rest."""

_SAMPLE = 2000


def _distances(centers: Array, middle: Array) -> Array:
    return np.maximum.reduce(abs(centers - middle).T)


def _may_have_strays(centers: Array) -> bool:
    """A quick look, which errs toward yes."""
    if len(centers) < 4:
        return False
    some = centers[:: 1 + len(centers) // _SAMPLE]
    middle = np.sort(some, axis=0)[len(some) // 2]
    distances, farthest = (
        np.sort(_distances(some, middle)),
        _distances(bounding_box(centers), middle).max(),
    )
    return any(
        farthest > far * distances[int((1 - 1.5 * share) * len(some))] for share, far in _KINDS
    )


def _strays(field: Field, rows: Array) -> Array:
    """Those among these rows."""
    radii = np.maximum(lone_radii(field, chosen=rows), field.radii[rows])
    # Not the lone radius, which is largest for just those particles of a fluid that have leaked.
    sizes = field.radii[rows]
    if field.axes is not None and field.extents is not None:
        spans = np.einsum("nij,nj->ni", abs(field.axes[rows]), field.extents[rows] + radii[:, None])
        sizes = radii = spans.max(axis=1)
    distances = _distances(field.centers[rows], np.median(field.centers[rows], axis=0))
    order = (distances - radii).argsort()
    starts, ends = (distances - radii)[order], np.maximum.accumulate((distances + radii)[order])
    volumes = ((sizes[order] / sizes.max()) ** field.dim).cumsum()
    limit = np.inf
    for share, far in _KINDS:
        by_count = len(rows) - 1 - int(share * len(rows))
        limit = min(
            limit, far * ends[max(by_count, volumes.searchsorted((1 - share) * volumes[-1]))]
        )
    # The first stray is also clear of all that is nearer, so a long arm is never cut off.
    clear = starts[1:] > np.maximum(ends[:-1] + 2 * radii[order[1:]], limit)
    return rows[order[1 + clear.argmax() :]] if clear.any() else rows[:0]


def _without_stray_shells(molecule: Field, surface: MeshData, bounds: Array) -> tuple[Field, int]:
    """A solvent surface is one part, but its evenly spread vertices can stand for balls."""
    if not _may_have_strays(surface.vertices):
        return molecule, 0
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    radius = float(molecule.radii[0])
    kept = without_strays(Field(surface.vertices, radius), bounds)[0].strengths > 0
    if kept.all():
        return molecule, 0
    faces = surface.keeping(~kept).faces
    edges = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
    count, _ = connected_components(coo_array((np.ones(faces.size), edges)))
    return skin(surface.keeping(kept), radius), count


def without_strays(field: Field, bounds: Array) -> tuple[Field, int]:
    """The field to frame, and how many balls it lacks. Bounds with every side given keep all."""
    if np.isfinite(bounds).all():
        return field, 0
    if field.kind == "molecule" and (surface := lone_surface(field)) is not None:
        return _without_stray_shells(field, surface, bounds)
    if not _may_have_strays(field.centers):
        return field, 0
    within = ((field.centers >= bounds[0]) & (field.centers <= bounds[1])).all(axis=1)
    rows = np.flatnonzero(within & (field.radii > 0) & (field.strengths > 0))
    if not len(rows) or not len(strays := _strays(field, rows)):
        return field, 0
    strengths = field.strengths.copy()
    strengths[strays] = 0
    return field.replace(strengths=strengths), len(strays)


def mention_strays(count: int, moving: bool = False) -> None:
    if count:
        strays = ("up to " if moving and count > 1 else "") + counted(count, "stray ball")
        say(f"The view leaves out {strays}, far from the rest. To see all, give bounds (--bounds).")
