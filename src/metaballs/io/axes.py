"""Which way is up."""

import numpy as np

from metaballs import checks
from metaballs.arrays import Array

TO_Z_UP = {
    "z": np.eye(3),
    "y": np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "x": np.array([[0, 0, -1], [0, 1, 0], [1, 0, 0]]),
    "-z": np.diag([1, -1, -1]),
    "-y": np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "-x": np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]]),
}
"""The turn that brings each axis to z."""


def turn_between(up: str, new_up: str) -> Array:
    """The matrix that brings one axis, such as "y" or "-z", to another."""
    return TO_Z_UP[new_up].T @ checks.named("up axis", up, TO_Z_UP, np.ndarray)
