"""The steps that fit a mesh for a slicer, as plain data.

The command takes its options and their help from here, so this loads nothing of the engine.
"""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class PrintSteps:
    """A wall and an offset are measured on the result, whatever size it is fitted to."""

    fit: float | None = None
    """Scale the result until its longest side is this long."""
    offset: float | None = None
    """Move the surface this far out, or in if it is negative, at the size of the result."""
    hollow: float | None = None
    """Leave a wall this thick, at the size of the result, round a sealed cavity."""
    center: bool = False
    """Stand it on the origin, with the middle of its base there."""
