"""Fields that are the same balls at different times: only places, sizes and colours differ."""

from collections.abc import Sequence
from dataclasses import fields as settings_of
from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.colors import DEFAULT_COLOR, alike
from metaballs.field.field import Field
from metaballs.field.sdf import SignedDistance

_FIXED_PARTS = {
    "falloff": "falloff",
    "threshold": "threshold",
    "grouping": "unions",
    "reach": "reach",
    "extents": "shapes",
    "axes": "shapes or how they are turned",
    "tapers": "shapes",
    "sdfs": "parts",
}


def _same(ours: Any, theirs: Any) -> bool:
    if ours is theirs:
        return True
    if isinstance(ours, SignedDistance) and isinstance(theirs, SignedDistance):
        # A function of time may make its parts anew, in another place and so with other rounding.
        pairs = ((getattr(ours, s.name), getattr(theirs, s.name)) for s in settings_of(ours))
        return all(
            a is b or (np.shape(a) == np.shape(b) and np.allclose(a, b, 0, 1e-6)) for a, b in pairs
        )
    if isinstance(ours, np.ndarray) and isinstance(theirs, np.ndarray):
        if ours.dtype == object:
            return all(_same(*pair) for pair in set(zip(ours, theirs, strict=True)))
        return np.allclose(ours, theirs, 1e-9, 1e-12)
    return type(ours) is type(theirs) and ours == theirs


def require_alike(first: Field, other: Field) -> None:
    """In all but centres, radii, strengths and colours."""
    if other.centers.shape != first.centers.shape:
        raise ValueError(
            f"every field must have the same balls, but one has {len(first)} in {first.dim}D"
            f" and another {len(other)} in {other.dim}D; give a missing ball a radius of 0"
        )
    for part, name in _FIXED_PARTS.items():
        if not _same(getattr(first, part), getattr(other, part)):
            raise ValueError(
                f"the fields differ in their {name}; only centres, radii, strengths and"
                " colours can be interpolated"
            )


def stacked_parts(fields: Sequence[Field]) -> dict[str, Array]:
    """Their `centers`, `radii`, `strengths` and any `colors`, with a first axis for the fields."""
    first = fields[0]
    for field in fields[1:]:
        require_alike(first, field)
    parts = {
        name: np.array([getattr(field, name) for field in fields])
        for name in ("centers", "radii", "strengths")
    }
    if any(field.colors is not None for field in fields):
        usual = np.broadcast_to(np.array(DEFAULT_COLOR, np.float32), (len(first), 3))
        parts["colors"] = np.array(
            alike([usual if f.colors is None else f.colors for f in fields]), float
        )
    return parts
