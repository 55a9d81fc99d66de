"""Arrays side by side as binary records, for the writers of binary mesh files."""

from collections.abc import Iterator

import numpy as np

from metaballs.arrays import Array

RUN = 1 << 14
"""Rows that are put together at a time: few enough to stay in the processor's cache."""


def in_runs(*columns: Array) -> Iterator[memoryview]:
    """The bytes of these 2D arrays side by side, some rows at a time."""
    layout = np.dtype([(str(n), f"V{a.shape[1] * a.itemsize}") for n, a in enumerate(columns)])
    for start in range(0, len(columns[0]), RUN):
        parts = [np.ascontiguousarray(a[start : start + RUN]) for a in columns]
        rows = np.empty(len(parts[0]), layout)
        for n, part in enumerate(parts):
            rows[str(n)] = part.view(layout[n])[:, 0]
        yield rows.view(np.uint8).data
