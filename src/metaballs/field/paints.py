"""Several colours as one."""

import numpy as np

from metaballs.arrays import Array
from metaballs.formulas.light import to_linear, to_srgb


def mean_color(colors: Array, weights: Array) -> Array:
    """In linear light, of sRGB rows that may have alpha."""
    mean = np.average(to_linear(colors[:, :3].astype(np.float64)), 0, weights)
    return np.append(to_srgb(mean), np.average(colors[:, 3:], 0, weights)).clip(0, 1)


def are_several(colors: Array | None) -> bool:
    """Whether any two differ by more than rounding."""
    return colors is not None and len(colors) > 0 and bool(np.ptp(colors, axis=0).max() > 1e-3)
