"""A motion applied to a field: fixed balls stay, and a tube's segments move as one rigid body."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks
from metaballs.arrays import Array
from metaballs.field.csg_tree import Grouping
from metaballs.field.field import Field
from metaballs.scene.motion.base import Motion, Seeded, Trajectory

FIXED = "fixed"
"""The attribute that marks the balls which no motion moves."""


def trajectory_of(
    field: Field, motion: Motion | Callable[[float], ArrayLike], seconds: float, view: Array
) -> Trajectory:
    if isinstance(motion, Seeded) and field.grouping:
        trajectory = _by_bodies(motion, field, seconds, view)
    elif isinstance(motion, Motion):
        trajectory = motion.trajectory(field, seconds, view)
    else:
        trajectory = _checked(motion, field)
    if FIXED not in field.attributes:
        return trajectory
    fixed = field.attributes[FIXED]
    if fixed.ndim != 1 or fixed.dtype.kind == "U":
        raise ValueError(f"{FIXED} must be true or false, not {checks.quoted(fixed[0])}")
    return lambda time: np.where(fixed[:, None], field.centers, trajectory(time))


def _checked(function: Callable[[float], ArrayLike], field: Field) -> Trajectory:
    def trajectory(time: float) -> Array:
        name = f"motion({time:g})"
        if isinstance(found := function(time), Field):
            raise TypeError(f"{name} gave a field; pass that function in place of the field")
        centers = checks.points(name, found, field.dim)
        if len(centers) != len(field):
            raise ValueError(
                f"{name} gave {len(centers)} centres, but there are {len(field)} balls"
            )
        return centers

    return trajectory


def _joined(grouping: Grouping) -> list[bool]:
    """For each ball, whether it and the one before are lone parts of one union."""
    if isinstance(grouping, int):
        return [False] * grouping
    sign, *parts = grouping
    marks = []
    for before, part in zip([None, *parts], parts, strict=False):
        marks += [True] if sign != "+" and before == part == 1 else _joined(part)
    return marks


def leaders_of(field: Field) -> Array:
    """(N,): the first ball of each one's body. A field holds no tubes, so they are recognised."""
    rows = np.arange(len(field))
    if field.grouping is None or field.extents is None or field.axes is None:
        return rows
    halves = field.axes[..., 0] * field.extents[:, :1]
    ends = np.array([field.centers - halves, field.centers + halves])
    gaps = np.linalg.norm(ends[:, None] - np.roll(ends, 1, axis=1), axis=-1).min(axis=(0, 1))
    follows = np.array(_joined(field.grouping), bool) & (gaps <= 1e-3 * field.radii)
    return np.maximum.accumulate(np.where(follows, 0, rows))


def _by_bodies(motion: Seeded, field: Field, seconds: float, view: Array) -> Trajectory:
    leaders = leaders_of(field)
    sums = np.column_stack([np.bincount(leaders, along) for along in field.centers.T])
    middles = sums[leaders] / np.bincount(leaders)[leaders, None]
    trajectory = motion.trajectory(field.replace(centers=middles), seconds, view)
    return lambda time: trajectory(time)[leaders] + (field.centers - middles)
