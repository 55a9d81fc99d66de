"""The fastest NumPy form: a field is made beforehand for each radius, and frames add windows."""

from collections.abc import Callable

import numpy as np

from metaballs.classic.stamps import SIDE, add_windows, stamps_for

BALLS, FRAMES = 6, 100
_random = np.random.default_rng(2)
RADII = _random.integers(3, 8, BALLS)
_travel = _random.uniform(0, SIDE, (BALLS, 2)) + np.multiply.outer(
    np.arange(FRAMES), _random.uniform(-3, 3, (BALLS, 2))
)
PLACES = abs(_travel % (2 * (SIDE - 1)) - (SIDE - 1)).astype(int)
"""(FRAMES, BALLS, 2): the pixel that each ball is on, as it bounces off the walls."""


def frames() -> Callable[[], list[np.ndarray]]:
    """A call that makes every frame as an array of 0 and 255, which is short of a picture."""
    stamps, places = stamps_for(RADII), PLACES.tolist()

    def draw(centers: list[list[int]]) -> np.ndarray:
        total = add_windows(centers, stamps)
        outside = total < 1
        total[:] = 255
        total[outside] = 0
        return total

    return lambda: [draw(centers) for centers in places]
