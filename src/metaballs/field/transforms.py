"""Linear transforms: rotation, scaling and reflection, and what they do to a field's parts."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks
from metaballs.arrays import Array


def direction(axis: str | ArrayLike, dim: int) -> Array:
    """A unit vector, from one of any length or from a name such as "x" or "-y"."""
    if isinstance(axis, str):
        names = {
            sign + name: np.eye(dim)[i] * int(f"{sign}1")
            for sign in ("", "-")
            for i, name in enumerate("xyz"[:dim])
        }
        return checks.named("axis", axis, names, np.ndarray)
    vector = checks.point("axis", axis, dim)
    if not vector.any():
        raise ValueError(f"an axis must have a direction, not {checks.quoted(axis)}")
    return np.asarray(vector / np.linalg.norm(vector))


def rotation(degrees: float, axis: str | ArrayLike, dim: int) -> Array:
    unit, angle = direction(axis, 3), math.radians(checks.numbers("degrees", degrees).item())
    if dim == 2 and unit[:2].any():
        raise ValueError(f"a 2D field turns only about z, not {checks.quoted(axis)}")
    cross = np.cross(np.eye(3), unit)
    matrix = np.eye(3) + math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross
    return np.asarray(matrix[:dim, :dim])


def scaling(factor: ArrayLike, dim: int) -> Array:
    factors = checks.numbers("factor", factor)
    if factors.shape not in ((), (dim,)) or not factors.all():
        raise ValueError(
            f"factor must be 1 or {dim} numbers other than 0, not {checks.quoted(factor)}"
        )
    return np.eye(dim) * factors


def reflection(axis: str | ArrayLike, dim: int) -> Array:
    unit = direction(axis, dim)
    return np.eye(dim) - 2 * np.outer(unit, unit)


def _is_velocity(name: str, values: Array, dim: int) -> bool:
    """It must go on leading to where the ball will be, or motion blur would go astray."""
    return name.lower() == "velocity" and values.shape[1:] == (dim,) and values.dtype.kind in "iuf"


def applied(matrix: Array, pivot: Array, parts: dict[str, Any]) -> dict[str, Any]:
    """The parts that change. Radii take the least stretch, and a round ball stays a plain one."""
    stretches = np.linalg.svd(matrix, compute_uv=False)
    least, unit = stretches[-1], np.eye(len(matrix))
    even = np.allclose(stretches, least, rtol=1e-12, atol=0)
    changes = {"centers": (parts["centers"] - pivot) @ matrix.T + pivot}
    changes["radii"] = parts["radii"] * float(f"{least:.15g}")
    changes["attributes"] = {
        name: values @ matrix.T if _is_velocity(name, values, len(matrix)) else values
        for name, values in parts["attributes"].items()
    }
    if not even:
        changes["is_particle"] = None
    if parts["axes"] is None:
        return changes if even else changes | {"axes": matrix / least}
    axes = matrix / least @ parts["axes"]
    if even:
        axes[(parts["axes"] == unit).all(axis=(1, 2)) & ~parts["extents"].any(axis=1)] = unit
    return changes | {"axes": axes, "extents": parts["extents"] * least}
