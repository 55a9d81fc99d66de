"""The array type of annotations, and what all layers do with arrays.

The type says nothing of shapes and elements, so docstrings give those.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]

_RUN = 512
_CACHED = 64
"""So many runs stay in the cache between two passes."""


def frozen(array: Array) -> Array:
    """This same array, made read-only."""
    array.setflags(write=False)
    return array


def bounding_box(points: Array) -> Array:
    """Corners (2, dim), which are at the origin where there are no points.

    NumPy is slow along short rows, so a long array is first reduced as rows of many points.
    """
    if (whole := len(points) // _RUN * _RUN) > 32 * _RUN:
        runs = points[:whole].reshape(-1, _RUN, points.shape[1])
        pieces = np.array_split(runs, len(runs) // _CACHED + 1)
        ends = [end for piece in pieces for end in (piece.min(axis=0), piece.max(axis=0))]
        return bounding_box(np.concatenate([*ends, points[whole:]]))
    columns = points.T if len(points) else np.zeros((points.shape[1], 1))
    return np.array([[column.min(), column.max()] for column in columns]).T
