"""Columns of equal length, to which rows can be added without moving those that are there."""

from collections.abc import Sequence

import numpy as np

from metaballs.arrays import Array


class Table:
    def __init__(self, *columns: Array) -> None:
        self.all_rows = list(columns)
        """The columns with their spare rows, which a kernel may fill and add to `length`."""
        self.length = len(columns[0])

    def __len__(self) -> int:
        return self.length

    @property
    def columns(self) -> list[Array]:
        return [column[: self.length] for column in self.all_rows]

    def reserve(self, more: int) -> None:
        if (stop := self.length + more) > len(self.all_rows[0]):
            old, room = self.columns, stop + stop // 4
            self.all_rows = [np.empty((room, *rows.shape[1:]), rows.dtype) for rows in old]
            for new, rows in zip(self.columns, old, strict=True):
                new[:] = rows

    def extend(self, runs: Sequence[Sequence[Array]]) -> None:
        """Each run has some rows of every column."""
        self.reserve(more := sum(len(run[0]) for run in runs))
        for column, parts in zip(self.all_rows, zip(*runs, strict=True), strict=True):
            np.concatenate(parts, out=column[self.length : self.length + more])
        self.length += more
