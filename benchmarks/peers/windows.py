"""The fastest NumPy form: a field is made beforehand for each radius, and frames add windows."""

from collections.abc import Callable

import numpy as np

SIDE, BALLS, FRAMES = 128, 6, 100
_random = np.random.default_rng(2)
RADII = _random.integers(3, 8, BALLS)
_travel = _random.uniform(0, SIDE, (BALLS, 2)) + np.multiply.outer(
    np.arange(FRAMES), _random.uniform(-3, 3, (BALLS, 2))
)
PLACES = abs(_travel % (2 * (SIDE - 1)) - (SIDE - 1)).astype(int)
"""(FRAMES, BALLS, 2): the pixel that each ball is on, as it bounces off the walls."""


def frames() -> Callable[[], list[np.ndarray]]:
    """A call that makes every frame as an array of 0 and 255, which is short of a picture."""
    steps = np.arange(-SIDE, SIDE)
    distances = np.maximum(np.hypot(steps[:, None], steps), 1)
    fields = {radius: radius / distances for radius in RADII}
    stamps, places = [fields[radius] for radius in RADII], PLACES.tolist()

    def draw(centers: list[list[int]]) -> np.ndarray:
        total = np.zeros((SIDE, SIDE))
        for stamp, (x, y) in zip(stamps, centers, strict=True):
            total += stamp[SIDE - y : 2 * SIDE - y, SIDE - x : 2 * SIDE - x]
        outside = total < 1
        total[:] = 255
        total[outside] = 0
        return total

    return lambda: [draw(centers) for centers in places]
