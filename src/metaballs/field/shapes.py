"""Fields of one element, to be added together.

Every size is the visible one, for the element alone at the default strength. Each function also
takes `color`, `strength` and `reach`, and `Field`'s `falloff`, `threshold` and `attributes`.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks
from metaballs.arrays import Array
from metaballs.colors import Color
from metaballs.field.field import Field


def _element(
    center: Array,
    radius: float,
    *,
    color: Color = None,
    strength: float | None = None,
    **parts: Any,
) -> Field:
    strength = parts.get("threshold", 1.0) if strength is None else strength
    radii = checks.numbers("radius", radius, 0)
    return Field(center[None], radii, colors=color, strengths=strength, **parts)


def _sizes(name: str, value: ArrayLike, dim: int) -> Array:
    sizes = checks.numbers(name, value, 0)
    if sizes.shape not in ((), (dim,)) or not sizes.all():
        raise ValueError(f"{name} must be 1 or {dim} numbers above 0, not {checks.quoted(value)}")
    return np.broadcast_to(sizes, dim)


def ball(center: ArrayLike, radius: float = 1.0, **options: Any) -> Field:
    """A ball, or in 2D a disc."""
    return _element(checks.point("center", center), radius, **options)


def capsule(start: ArrayLike, end: ArrayLike, radius: float = 1.0, **options: Any) -> Field:
    """All within `radius` of the line from `start` to `end`."""
    start = checks.point("start", start)
    half = (checks.point("end", end, len(start)) - start) / 2
    axes = np.linalg.qr(half[:, None], mode="complete").Q
    extents = np.eye(len(start))[0] * np.linalg.norm(half)
    return _element(start + half, radius, extents=extents, axes=axes, **options)


def ellipsoid(center: ArrayLike, radii: ArrayLike, **options: Any) -> Field:
    """A ball with a radius for each axis. Turn it with `rotated`."""
    center = checks.point("center", center)
    radii = _sizes("radii", radii, len(center))
    return _element(center, radii.min(), axes=np.diag(radii / radii.min()), **options)


def box(center: ArrayLike, size: ArrayLike, radius: float | None = None, **options: Any) -> Field:
    """A box that measures `size` from face to face. Turn it with `rotated`.

    Its edges are rounded to `radius`, which is a quarter of the shortest side unless set. Reach
    is counted in that radius, so a sharper box also blends less.
    """
    center = checks.point("center", center)
    half = _sizes("size", size, len(center)) / 2
    radius = half.min() / 2 if radius is None else checks.positive("radius", radius)
    if radius > half.min():
        raise ValueError(
            f"a box of size {checks.quoted(size)} has room for a radius of {half.min():g},"
            f" not {radius:g}"
        )
    return _element(center, radius, extents=half - radius, **options)
