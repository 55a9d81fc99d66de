"""Coats and trims: joins in which one field has the paint of another, wherever that reaches.

The two are one node of the CSG tree, so they stay together through every operator and selection.
"""

from metaballs.field.csg_tree import COAT, TRIM
from metaballs.field.field import Field

_FAINT = 1e-4
"""The share of a part's strength that its paint has, where that is to shape nothing."""


def coat(paint: Field, part: Field) -> Field:
    """Their union, in which the part has no colour of its own."""
    return paint._then(COAT, part)


def trim(field: Field, window: Field) -> Field:
    """Their intersection, in which the window has no colour of its own."""
    return field._then(TRIM, window)


def faded(paint: Field, part: Field) -> Field:
    """Too faint to win against the part."""
    share = _FAINT * abs(part.strengths[0]) / (abs(paint.strengths).max() or 1)
    return paint.replace(strengths=share * paint.strengths)
