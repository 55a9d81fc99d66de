"""Which balls move as one. A tube's segments do, and every other ball is a body by itself."""

import numpy as np

from metaballs.arrays import Array
from metaballs.field.field import Field
from metaballs.field.grouping import Grouping


def _joined(grouping: Grouping) -> list[bool]:
    """For each ball, whether it and the one before are lone parts of one union."""
    if isinstance(grouping, int):
        return [False] * grouping
    sign, *parts = grouping
    marks = []
    for before, part in zip([None, *parts], parts, strict=False):
        marks += [True] if sign != "+" and before == part == 1 else _joined(part)
    return marks


def leaders_of(field: Field) -> Array:
    """(N,): the first ball of each one's body. A field holds no tubes, so they are recognised."""
    rows = np.arange(len(field))
    if field.grouping is None or field.extents is None or field.axes is None:
        return rows
    halves = field.axes[..., 0] * field.extents[:, :1]
    ends = np.array([field.centers - halves, field.centers + halves])
    gaps = np.linalg.norm(ends[:, None] - np.roll(ends, 1, axis=1), axis=-1).min(axis=(0, 1))
    follows = np.array(_joined(field.grouping), bool) & (gaps <= 1e-3 * field.radii)
    return np.maximum.accumulate(np.where(follows, 0, rows))


def middles_of(field: Field, leaders: Array) -> Array:
    """(N, dim): the middle of each ball's body."""
    sums = np.column_stack([np.bincount(leaders, along) for along in field.centers.T])
    return sums[leaders] / np.bincount(leaders)[leaders, None]
