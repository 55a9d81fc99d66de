"""Many small frames, and one large frame of many balls. Each builds its field and its picture."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import metaballs as mb
from benchmarks.harness import Row, faster, in_turn, within
from benchmarks.peers import table_method, windows


def small_frames(field_at: Callable[..., mb.Field]) -> list[mb.Picture]:
    fields = (field_at(centers=centers) for centers in windows.PLACES + 0.5)
    return [mb.render(field, windows.SIDE, "pixels", "threshold") for field in fields]


def run() -> Iterator[Row]:
    theirs = windows.frames()
    new = partial(mb.Field, radii=windows.RADII, falloff="inverse")
    for how, field_at in (("`replace`", new(windows.PLACES[0]).replace), ("a new `Field`", new)):
        ours = partial(small_frames, field_at)
        agree = np.array([picture.pixels[..., 0] for picture in ours()]) == theirs()
        assert agree.mean() > 0.9999, "the frames differ"
        job = f"100 frames of 128x128, 6 inverse balls, threshold, {how} for each"
        time, other = in_turn(ours, theirs)
        yield faster(job, time, "NumPy windows", other, 2)

    random, size = np.random.default_rng(3), (1920, 1080)
    centers, radii = random.uniform(0, size, (10_000, 2)), random.uniform(4, 8, 10_000)
    colors = random.random((10_000, 3))

    def large_frame(style: str) -> mb.Picture:
        return mb.render(mb.Field(centers, radii, colors=colors), size, "pixels", style)

    peer, theirs = "the table method, scalar, at 600x600", table_method.frame(table_method.scalar)
    columns, rows = centers.astype(int).T
    for style, limit in (("solid", 2), ("glossy", 4), ("glow", 4)):
        assert (large_frame(style).pixels[rows, columns, 3] == 255).all(), "a ball is missing"
        job = f"1920x1080, 10,000 coloured balls, {style}"
        time, other = in_turn(partial(large_frame, style), theirs)
        yield within(job, time, peer, other, limit)
