"""The balls that follow the mouse or a finger, in the window and in a live page."""

import numpy as np

from metaballs.arrays import Array
from metaballs.field.field import Field

POINTER = "pointer"


def followers(field: Field) -> Array:
    """A mask of the balls that follow the pointer."""
    marks = field.attributes.get(POINTER, np.zeros(len(field)))
    if marks.ndim != 1 or marks.dtype.kind not in "biuf":
        raise ValueError(f"the attribute {POINTER!r} must be true or false for each ball")
    return marks.astype(bool)


def following(field: Field, point: Array) -> Field:
    """With its followers moved as one, so that the mean of their centres is at the point."""
    if not (marks := followers(field)).any():
        return field
    pull = point - field.centers[marks].mean(axis=0)
    return field.replace(centers=field.centers + marks[:, None] * pull)
