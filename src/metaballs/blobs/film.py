"""The loop that `metaballs melt` plays. Moments are shares of its length."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from metaballs.blobs.canvases import room_for_a_ball
from metaballs.formulas.ranges import ease
from metaballs.picture.picture import Picture

if TYPE_CHECKING:
    from metaballs.blobs.grid import BlobGrid

_MELTS = (0.3, 0.54, 0.76, 0.98), (0, 1, 1, 0)
_SECOND_POKE = 0.56
_BALL_FADES = 0.62, 0.68
"""A ball that has not rolled away by then shrinks to nothing."""
_MEMORY = 6
"""In seconds: how long a wiggle can be seen. So much is played first, to close the loop."""


def film(
    grid: "BlobGrid", count: int, fps: float, melt: float | None, ball: bool, **look: Any
) -> Iterator[Picture]:
    """`look` goes to `render`. The pokes and the ball aim for where the blobs are."""
    rows, columns = np.nonzero(grid.texels[..., 3] if grid.texels.any() else [[1]])
    far_left, left, right = np.quantile(columns, (0.15, 0.36, 0.68)) + 0.5
    upper, lower = np.quantile(rows, (0.35, 0.6)) + 0.5
    for frame in range(-math.ceil(_MEMORY * fps / count) * count, count):
        number, moment = frame % count, frame % count / count
        if number == 0 and ball:
            grid.balls.clear()
            dropped = grid.drop(far_left, velocity=(0.4 * grid.size[0], 0))
            dropped.y, radius = room_for_a_ball(grid.size)[0][1] - dropped.radius, dropped.radius
        elif number == 0:
            grid.poke(left, upper)
        if number == int(_SECOND_POKE * count):
            grid.poke(right, lower, 1.5)
        if moment >= _BALL_FADES[1]:
            grid.balls.clear()
        for each in grid.balls:
            each.radius = radius * ease(float(np.interp(moment, _BALL_FADES, (1, 0))))
        grid.step(1 / fps)
        if frame >= 0:
            stage = float(np.interp(moment, *_MELTS)) if melt is None else melt
            yield grid.render(melt=stage, **look)
