"""Stray balls: the few that lie so far from all the rest that a view of both would show neither.

A particle that has leaked from a simulation is one. Of two distant clusters, neither is.
"""

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.field.extent import lone_radii, showing_radii
from metaballs.field.field import Field
from metaballs.messages import counted, say

_MOST = 0.05
"""The share of the balls, and of their volume, that may be strays."""

_FAR = 4
"""How many times as far from the middle as all the rest they must be."""

_SAMPLE = 2000


def _distances(centers: Array, middle: Array) -> Array:
    return np.maximum.reduce(abs(centers - middle).T)


def _may_have_strays(centers: Array) -> bool:
    """A quick look, which errs toward yes."""
    if _MOST * len(centers) < 1:
        return False
    some = centers[:: 1 + len(centers) // _SAMPLE]
    middle = np.sort(some, axis=0)[len(some) // 2]
    most = np.sort(_distances(some, middle))[int((1 - 2 * _MOST) * len(some))]
    return _distances(bounding_box(centers), middle).max() > _FAR * most


def _strays(field: Field, rows: Array, radii: Array) -> Array:
    """Those among these rows."""
    if field.axes is not None and field.extents is not None:
        spans = np.einsum("nij,nj->ni", abs(field.axes[rows]), field.extents[rows] + radii[:, None])
        radii = spans.max(axis=1)
    distances = _distances(field.centers[rows], np.median(field.centers[rows], axis=0))
    order = (distances - radii).argsort()
    starts, ends = (distances - radii)[order], np.maximum.accumulate((distances + radii)[order])
    volumes = (radii[order] / radii.max()) ** field.dim
    last = max(
        len(rows) - 1 - int(_MOST * len(rows)),
        volumes.cumsum().searchsorted((1 - _MOST) * volumes.sum()),
    )
    # The first stray is also clear of all that is nearer, so a long arm is never cut off.
    clear = starts[1:] > np.maximum(ends[:-1] + 2 * radii[order[1:]], _FAR * ends[last])
    return rows[order[1 + clear.argmax() :]] if clear.any() else rows[:0]


def without_strays(field: Field, bounds: Array) -> tuple[Field, int]:
    """The field to frame, and how many balls it lacks. Bounds with every side given keep all."""
    if np.isfinite(bounds).all() or not _may_have_strays(field.centers):
        return field, 0
    together = (lone_radii(field) == 0) & (field.strengths > 0)  # As within a fluid.
    radii = np.where(together, field.radii, showing_radii(field))
    within = ((field.centers >= bounds[0]) & (field.centers <= bounds[1])).all(axis=1)
    rows = np.flatnonzero(within & (radii > 0))
    if not len(rows) or not len(strays := _strays(field, rows, radii[rows])):
        return field, 0
    strengths = field.strengths.copy()
    strengths[strays] = 0
    return field.replace(strengths=strengths), len(strays)


def mention_strays(count: int, moving: bool = False) -> None:
    if count:
        strays = ("up to " if moving and count > 1 else "") + counted(count, "stray ball")
        say(f"The view leaves out {strays}, far from the rest. To see all, give bounds (--bounds).")
