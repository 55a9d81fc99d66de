"""The array type of annotations, and what all layers do with arrays.

The type says nothing of shapes and elements, so docstrings give those.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def frozen(array: Array) -> Array:
    """This same array, made read-only."""
    array.setflags(write=False)
    return array


def bounding_box(points: Array) -> Array:
    """Corners (2, dim), which are at the origin where there are no points.

    NumPy takes many times as long to do all of the columns at once.
    """
    columns = points.T if len(points) else np.zeros((points.shape[1], 1))
    return np.array([[column.min(), column.max()] for column in columns]).T
