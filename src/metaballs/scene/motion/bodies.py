"""Rigid bodies: the runs of balls that make up one tube, one drawing or one hollowed solid.

A field holds only balls, so its bodies are recognised by how they are joined and where they lie.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.field.csg_tree import COAT, HISTORY, INTERSECTIONS, TRIM, Grouping
from metaballs.field.field import Field


class _Links(NamedTuple):
    """What ties each ball to the one before it."""

    walls: Array
    """Whether it is all that lies near some faces."""
    carves: Array
    """Where it does, its join has become the opposite one."""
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
            if part == 1 and self._holds(sign, start):
                self.held[first + 1 : row] = True
        return row

    def _holds(self, sign: str, row: int) -> bool:
        if self.walls[row]:
            return sign in (("|", COAT) if self.carves[row] else INTERSECTIONS)
        return sign == (TRIM if self.carves[row] else COAT)


def _walls(field: Field) -> Array:
    walls = np.zeros(len(field), bool)
    for row in np.flatnonzero(field.is_part):
        sdf = field.sdfs[row]  # type: ignore[index]
        walls[row] = not sdf.signed and len(sdf.faces) > 1
    return walls


def leaders_of(field: Field) -> Array:
    """(N,): the first ball of each one's body."""
    rows, parts = np.arange(len(field)), field.is_part
    if field.grouping is None or field.extents is None or field.axes is None:
        return rows
    paired, held = np.zeros((2, len(field)), bool)
    _Links(_walls(field), field.strengths < 0, paired, held).mark(field.grouping)
    # A tube's segments meet at their ends, and an extrusion's colours share their centre.
    halves = field.axes[..., 0] * field.extents[:, :1] * ~parts[:, None]
    ends = np.array([field.centers - halves, field.centers + halves])
    gaps = np.linalg.norm(ends[:, None] - np.roll(ends, 1, axis=1), axis=-1).min(axis=(0, 1))
    follows = held | paired & (gaps <= 1e-3 * field.radii)
    return np.maximum.accumulate(np.where(follows, 0, rows))
