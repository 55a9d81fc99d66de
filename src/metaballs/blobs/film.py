"""The loop that `metaballs melt` plays. Moments are shares of its length."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from metaballs.checks import Bounds
from metaballs.formulas.ranges import ease
from metaballs.picture.picture import Picture

if TYPE_CHECKING:
    from metaballs.blobs.grid import BlobGrid

_MELTS = (0.3, 0.54, 0.76, 0.98), (0, 1, 1, 0)
_SECOND_POKE = 0.56
_BALL_FADES = 0.5, 0.56
"""A ball that has not rolled away by then shrinks to nothing."""
_MEMORY = 6
"""In seconds: how long a wiggle can be seen. So much is played first, to close the loop."""


def room_for_a_ball(size: tuple[int, int]) -> Bounds:
    margin = max(max(size) / 6, 1.5)
    return (-margin, -1.5 * margin), (size[0] + margin, size[1] + 0.5 * margin)


def film(
    grid: "BlobGrid", seconds: float, fps: float, melt: float | None, ball: bool, **look: Any
) -> Iterator[Picture]:
    count = max(round(seconds * fps), 1)
    rows, columns = np.nonzero(grid.texels[..., 3] if grid.texels.any() else [[1]])
    left, right = np.quantile(columns, (0.36, 0.68)) + 0.5
    upper, lower = np.quantile(rows, (0.35, 0.6)) + 0.5
    room = room_for_a_ball(grid.size) if ball else None
    for frame in range(-math.ceil(_MEMORY * fps / count) * count, count):
        number, moment = frame % count, frame % count / count
        if number == 0 and room:
            grid.balls.clear()
            dropped = grid.drop(left - 0.15 * grid.size[0], velocity=(0.33 * grid.size[0], 0))
            dropped.y, radius = room[0][1] - dropped.radius, dropped.radius
        elif number == 0:
            grid.poke(left, upper)
        if number == int(_SECOND_POKE * count):
            grid.poke(right, lower, 1.3)
        if room and grid.balls:
            grid.balls[0].radius = radius * ease(np.interp(moment, _BALL_FADES, (1, 0)))
            if moment >= _BALL_FADES[1]:
                grid.balls.clear()
        grid.step(1 / fps)
        if frame >= 0:
            stage = float(np.interp(moment, *_MELTS)) if melt is None else melt
            yield grid.render(melt=stage, bounds=room, **look)
