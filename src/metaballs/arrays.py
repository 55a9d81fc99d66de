"""The array type of annotations. Docstrings give shapes and element types."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def frozen(array: Array) -> Array:
    """This same array, made read-only."""
    array.setflags(write=False)
    return array
