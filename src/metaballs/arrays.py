"""The array type of annotations, and what all layers do with arrays.

The type says nothing of shapes and elements, so docstrings give those.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]

_RUN = 512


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
        points = np.concatenate([runs.min(axis=0), runs.max(axis=0), points[whole:]])
    columns = points.T if len(points) else np.zeros((points.shape[1], 1))
    return np.array([[column.min(), column.max()] for column in columns]).T
