"""A whole frame of soft blobs: a step, the four textures and the final pass, half melted."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count

import numpy as np
from PIL import Image

import metaballs as mb
from benchmarks.harness import Row, seconds, under, within


def noise(side: int) -> np.ndarray:
    return np.random.default_rng(7).integers(0, 256, (side, side, 3), np.uint8)


def frames(side: int, size: int, fps: int) -> Callable[[], mb.Picture]:
    """Each call makes the next frame. A poke twice a second keeps every blob moving."""
    grid, numbers = mb.BlobGrid(noise(side)), count()
    plain = Image.fromarray(noise(side)).resize((size, size), Image.Resampling.BILINEAR)
    assert abs(grid.render(size, melt=1).pixels[..., :3] - np.array(plain, int)).max() <= 1

    def frame() -> mb.Picture:
        if next(numbers) % (fps // 2) == 0:
            grid.poke(0.4 * side, 0.45 * side, radius=side / 3)
        grid.step(1 / fps)
        return grid.render((size, size), melt=0.5)

    for _ in range(fps // 2):
        rings = grid.rings
        frame()
        assert (grid.rings != rings).any((2, 3)).all(), "a blob is still"
    return frame


def run() -> Iterator[Row]:
    resize = partial(Image.fromarray(noise(32)).resize, (1056, 1056), Image.Resampling.BILINEAR)
    job = "32x32 soft blobs at 1056x1056, a whole frame of 1/60 s"
    yield within(job, seconds(frames(32, 1056, 60)), "Pillow's bilinear resize", seconds(resize), 2)
    job = "128x128 soft blobs at 1024x1024, a whole frame of 1/30 s"
    yield under(job, seconds(frames(128, 1024, 30)), 1 / 30)
