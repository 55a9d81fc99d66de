"""Animations, beside Pillow saving frames that are already drawn."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

import metaballs as mb
from benchmarks.harness import Row, faster, seconds
from benchmarks.peers.table_method import CENTERS, POWERS, SIDE

COLORS = ["tomato", "gold", "deepskyblue", "orchid", "limegreen", "royalblue"]


def _centers(count: int) -> Iterator[np.ndarray]:
    for turn in np.linspace(0, 2 * np.pi, count, endpoint=False):
        yield CENTERS + 60 * np.sin(turn + np.arange(CENTERS.size).reshape(-1, 2))


def _palette_frames() -> Iterator[mb.Picture]:
    for centers in _centers(40):
        field = mb.Field(centers, POWERS / 255, falloff="inverse")
        yield mb.render(field, (SIDE, SIDE), "pixels", "palette")


def _glossy_frames() -> Iterator[mb.Picture]:
    for centers in _centers(20):
        field = mb.Field(centers, 70, colors=COLORS)
        yield mb.render(field, (SIDE, SIDE), "pixels", "glossy", background="#14101f")


def _for_pillow(picture: mb.Picture) -> Image.Image:
    """A palette picture stays one, so that Pillow need not quantise it."""
    if picture.palette is None:
        return Image.fromarray(picture.pixels).convert("RGB")
    image = Image.fromarray(picture.indices)
    image.putpalette(picture.palette[:, :3].tobytes())
    return image


def _race(
    job: str, frames: Callable[[], Iterator[mb.Picture]], path: Path, target: float, **options: int
) -> Row:
    first, *rest = images = [_for_pillow(picture) for picture in frames()]
    ours = seconds(lambda: mb.animate(frames(), path))
    size = path.stat().st_size
    with Image.open(path) as saved:
        saved.seek(len(rest))
        difference = np.asarray(saved.convert("RGB")).astype(int) - images[-1].convert("RGB")
        assert abs(difference).mean() < 3, "the last frame differs by more than a dither"
    theirs = seconds(
        lambda: first.save(path, save_all=True, append_images=rest, duration=33, loop=0, **options)
    )
    assert size < 1.25 * path.stat().st_size, "the speed was bought with a larger file"
    return faster(job, ours, "Pillow saving the finished frames", theirs, target)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        gif = Path(folder, "a.gif")
        job = "{} frames of 600x600, drawn and written as {}".format
        yield _race(job("40 palette", "a GIF"), _palette_frames, gif, 5)
        glossy = "20 glossy"
        yield _race(job(glossy, "a GIF"), _glossy_frames, gif, 1)
        apng = gif.with_suffix(".apng")
        yield _race(
            job(glossy, "an APNG at equal effort"), _glossy_frames, apng, 1, compress_level=4
        )
        webp = gif.with_suffix(".webp")
        # Pillow is given our effort. Its own is the least, for a file about a third larger.
        effort = {"lossless": True, "method": 1, "quality": 0}
        yield _race(
            job(glossy, "a lossless WebP at equal effort"), _glossy_frames, webp, 1, **effort
        )
