"""An outline from its balls, beside contourpy on the finished field."""

from collections.abc import Iterator
from functools import partial

import contourpy
import numpy as np

import metaballs as mb
from benchmarks.harness import Row, faster, seconds

SIDE = 2048


def scene() -> tuple[np.ndarray, np.ndarray]:
    """Centres and radii in samples. The balls cover about a third, and stay off the edges."""
    random = np.random.default_rng(0)
    return random.uniform(48, SIDE - 48, (2000, 2)), random.uniform(8, 20, 2000)


def run() -> Iterator[Row]:
    balls, bounds = scene(), ((0, 0), (SIDE - 1, SIDE - 1))
    values = np.ascontiguousarray(mb.Field(*balls).sample(SIDE, bounds).T, np.float64)

    def ours() -> list[np.ndarray]:
        return mb.outline(mb.Field(*balls), cell=1, bounds=bounds).loops

    def theirs() -> list[np.ndarray]:
        return contourpy.contour_generator(z=values).lines(1.0)

    def area(loops: list[np.ndarray]) -> float:
        return abs(
            sum(x @ np.roll(y, -1) - y @ np.roll(x, -1) for x, y in map(np.transpose, loops))
        )

    error = area(ours()) / area(theirs()) - 1
    assert abs(error) < 0.002
    job = f"outline of 2,000 balls at 2048x2048, field included (area {error:+.4%})"
    yield faster(job, seconds(ours), "contourpy on the finished field", seconds(theirs), 2)
    yield from pool()


def pool() -> Iterator[Row]:
    """The default, beside the uniform grid on which a lone ball is as round."""
    field = mb.Field(np.random.default_rng(0).uniform(0, (100, 40), (2000, 2)))
    adaptive, uniform = partial(mb.outline, field), partial(mb.outline, field, 1 / 32)
    assert abs(adaptive().area / uniform().area - 1) < 0.015
    ours, theirs = (sum(map(len, made().loops)) for made in (adaptive, uniform))
    peer = f"a cell of a 32nd of the radius, {seconds(uniform) * 1e3:.3g} ms"
    job = f"default outline of a pool of 2,000 balls, {seconds(adaptive) * 1e3:.3g} ms"
    result = f"{theirs / ours:.2f}x fewer"
    yield Row(
        job, f"{ours:,} points", f"{peer}: {theirs:,} points", result, "5x", 5 * ours <= theirs
    )
