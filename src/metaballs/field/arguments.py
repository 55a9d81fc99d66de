"""Checks on those of a field's arguments that are more than an array of numbers."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks, limits
from metaballs.arrays import Array, frozen
from metaballs.field.sdf import SignedDistance

LEAST_TAPER = 1e-3


def checked_shapes(
    extents: ArrayLike | None,
    axes: ArrayLike | None,
    tapers: ArrayLike | None,
    count: int,
    dim: int,
) -> tuple[Array, Array, Array]:
    limits.SHAPES.check("the field", count)
    extents = checks.numbers("extents", np.zeros(dim) if extents is None else extents, 0)
    axes = checks.numbers("axes", np.eye(dim) if axes is None else axes)
    extents = checks.for_each("extents", extents, count, (dim,))
    axes = checks.for_each("axes", axes, count, (dim, dim))
    flat = np.flatnonzero(
        abs(np.linalg.det(axes)) <= 1e-6 * np.linalg.norm(axes, axis=1).prod(axis=1)
    )
    if len(flat):
        raise ValueError(f"axes[{flat[0]}] is {axes[flat[0]].tolist()}, which flattens the ball")
    tapers = checks.numbers("tapers", 1 if tapers is None else tapers, LEAST_TAPER)
    if tapers.max(initial=1) > 1:
        raise ValueError(f"tapers must be at most 1, not {tapers.max():g}; turn the shape round")
    return extents, axes, checks.for_each("tapers", tapers, count)


def checked_sdfs(sdfs: Any, extents: Array) -> Array | None:
    """None where no ball has one."""
    sdfs = np.array(sdfs, object)
    sdfs = np.full(len(extents), sdfs) if sdfs.size == 1 else sdfs
    sdfs = checks.for_each("sdfs", frozen(sdfs), len(extents))
    for row in np.flatnonzero(sdfs):
        if not isinstance(sdfs[row], SignedDistance) or sdfs[row].dim != extents.shape[1]:
            raise ValueError(
                f"sdfs[{row}] must be None or that of a {extents.shape[1]}D part,"
                f" not {checks.quoted(sdfs[row])}"
            )
        if not extents[row].any():
            raise ValueError(f"ball {row} is a part, so it needs the extents that give its size")
    return sdfs if sdfs.astype(bool).any() else None


def checked_attributes(attributes: Mapping[str, ArrayLike], count: int) -> Mapping[str, Array]:
    if not hasattr(attributes, "items"):
        raise TypeError(f"attributes must be a dict of arrays, not {checks.quoted(attributes)}")
    checked = {}
    for name, values in attributes.items():
        array = np.array(values)
        if array.dtype.kind == "O" and all(isinstance(value, str) for value in array.flat):
            array = array.astype(str)
        if not isinstance(name, str) or array.dtype.kind not in "biufU":
            raise ValueError(
                f"attribute {name!r} must have text for a name, and hold numbers or text,"
                f" not {checks.quoted(values)}"
            )
        checked[name] = checks.for_each(
            f"attribute {name!r}", frozen(array), count, array.shape[1:]
        )
    return MappingProxyType(checked)


def checked_mask(name: str, values: ArrayLike, count: int) -> Array | None:
    """None where no ball is marked."""
    if (mask := np.array(values)).dtype != bool and mask.size:
        raise TypeError(f"{name} must be true or false, not {checks.quoted(values)}")
    return checks.for_each(name, frozen(mask), count) if count and mask.any() else None
