"""Columns of equal length, to which rows can be added without moving those that are there."""

from collections.abc import Sequence

import numpy as np

from metaballs.arrays import Array


class Table:
    def __init__(self) -> None:
        self._columns: list[Array] = []
        self._length = 0

    def __len__(self) -> int:
        return self._length

    @property
    def columns(self) -> list[Array]:
        return [column[: self._length] for column in self._columns]

    def extend(self, runs: Sequence[Sequence[Array]]) -> None:
        """Each run has some rows of every column."""
        start, stop = self._length, self._length + sum(len(run[0]) for run in runs)
        if not self._columns or stop > len(self._columns[0]):
            old, room = self.columns, stop + stop // 4
            self._columns = [np.empty((room, *part.shape[1:]), part.dtype) for part in runs[0]]
            for new, rows in zip(self._columns, old, strict=False):
                new[:start] = rows
        for column, parts in zip(self._columns, zip(*runs, strict=True), strict=True):
            np.concatenate(parts, out=column[start:stop])
        self._length = stop
