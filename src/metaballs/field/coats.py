"""Coats: a part in the colours of another field, its paint, wherever that reaches.

The two are one node of the CSG tree, so they stay together through every operator and selection.
"""

from metaballs.field.csg_tree import COAT
from metaballs.field.field import Field

_FAINT = 1e-4
"""The share of a part's strength that its paint has, where that is to shape nothing."""


def coat(paint: Field, part: Field) -> Field:
    """Their union, in which the part has no colour of its own."""
    return paint._then(COAT, part)


def faded(paint: Field, part: Field) -> Field:
    """Too faint to win against the part."""
    share = _FAINT * abs(part.strengths[0]) / (abs(paint.strengths).max() or 1)
    return paint.replace(strengths=share * paint.strengths)
