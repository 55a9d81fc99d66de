"""Rigid bodies: the runs of balls that make up one tube, one drawing or one hollowed solid.

A field holds only balls, so its bodies are recognised by how they are joined and where they lie.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.field.csg_tree import COAT, HISTORY, Grouping
from metaballs.field.field import Field


class _Links(NamedTuple):
    """What ties each ball to the one before it."""

    walls: Array
    """The sign under which it would be a wall."""
    paired: Array
    """Whether the two stand alone in one join."""
    held: Array
    """Whether they are in one coat, or a wall cuts them both."""

    def mark(self, grouping: Grouping, row: int = 0, first: int | None = None) -> int:
        """From `row` on; return the next. A history's step acts on all from `first` on."""
        if isinstance(grouping, int):
            return row + grouping
        (sign, *parts), first = grouping, row if first is None else first
        for before, part in zip([None, *parts], parts, strict=False):
            if sign != "+" and part == 1:
                self.paired[row] = before == 1
            start, row = row, self.mark(part, row, first if sign == HISTORY else None)
            is_wall = self.walls[row - 1] == sign and self.held[start + 1 : row].all()
            if is_wall or sign == COAT:
                self.held[first + 1 : row] = True
        return row


def _walls(field: Field) -> Array:
    """A wall is all that lies near some faces. Where it carves, its "&" has become "|"."""
    signs = np.full(len(field), "")
    for row in np.flatnonzero(field.is_part):
        sdf = field.sdfs[row]  # type: ignore[index]
        if not sdf.signed and len(sdf.faces) > 1:
            signs[row] = "|" if field.strengths[row] < 0 else "&"
    return signs


def leaders_of(field: Field) -> Array:
    """(N,): the first ball of each one's body."""
    rows, parts = np.arange(len(field)), field.is_part
    if field.grouping is None or field.extents is None or field.axes is None:
        return rows
    paired, held = np.zeros((2, len(field)), bool)
    _Links(_walls(field), paired, held).mark(field.grouping)
    # A tube's segments meet at their ends, and an extrusion's colours share their centre.
    halves = field.axes[..., 0] * field.extents[:, :1] * ~parts[:, None]
    ends = np.array([field.centers - halves, field.centers + halves])
    gaps = np.linalg.norm(ends[:, None] - np.roll(ends, 1, axis=1), axis=-1).min(axis=(0, 1))
    follows = held | paired & (gaps <= 1e-3 * field.radii)
    return np.maximum.accumulate(np.where(follows, 0, rows))
