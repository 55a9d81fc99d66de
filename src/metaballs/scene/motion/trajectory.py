"""A motion applied to a field: fixed balls stay, and the balls of a rigid body move as one."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks
from metaballs.arrays import Array
from metaballs.field.field import Field
from metaballs.scene.motion.base import Motion, Seeded, Trajectory
from metaballs.scene.motion.bodies import leaders_of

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


def _by_bodies(motion: Seeded, field: Field, seconds: float, view: Array) -> Trajectory:
    leaders = leaders_of(field)
    sums = np.column_stack([np.bincount(leaders, along) for along in field.centers.T])
    middles = sums[leaders] / np.bincount(leaders)[leaders, None]
    trajectory = motion.trajectory(field.replace(centers=middles), seconds, view)
    return lambda time: trajectory(time)[leaders] + (field.centers - middles)
