"""Fields that are the same balls at different times: only places, sizes and colours differ."""

from collections.abc import Sequence

import numpy as np

from metaballs.arrays import Array
from metaballs.colors import DEFAULT_COLOR
from metaballs.field.field import Field

_FIXED_PARTS = {
    "falloff": "falloff",
    "threshold": "threshold",
    "grouping": "unions",
    "reach": "reach",
    "extents": "shapes",
    "axes": "shapes or how they are turned",
    "tapers": "shapes",
}


def stacked_parts(fields: Sequence[Field]) -> dict[str, Array]:
    """Their `centers`, `radii`, `strengths` and any `colors`, with a first axis for the fields."""
    first = fields[0]
    for field in fields[1:]:
        if field.centers.shape != first.centers.shape:
            raise ValueError(
                f"every field must have the same balls, but one has {len(first)} in {first.dim}D"
                f" and another {len(field)} in {field.dim}D; give a missing ball a radius of 0"
            )
        for part, name in _FIXED_PARTS.items():
            ours, theirs = getattr(first, part), getattr(field, part)
            arrays = isinstance(ours, np.ndarray) and isinstance(theirs, np.ndarray)
            if not (
                np.allclose(ours, theirs, 1e-9, 1e-12)
                if arrays
                else type(ours) is type(theirs) and ours == theirs
            ):
                raise ValueError(
                    f"the fields differ in their {name}; only centres, radii, strengths and"
                    " colours can be interpolated"
                )
    parts = {
        name: np.array([getattr(field, name) for field in fields])
        for name in ("centers", "radii", "strengths")
    }
    if any(field.colors is not None for field in fields):
        usual = np.broadcast_to(np.array(DEFAULT_COLOR, np.float32), (len(first), 3))
        parts["colors"] = np.array([usual if f.colors is None else f.colors for f in fields], float)
    return parts
