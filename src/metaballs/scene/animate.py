"""Frames to an animation. Memory holds a few frames at a time, however many there are."""

import base64
import math
from collections.abc import Iterable, Iterator, Sized
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from metaballs import checks, limits
from metaballs.arrays import Array
from metaballs.colors import Color, rgba
from metaballs.compute.threads import ordered_map
from metaballs.data.frames import Frame
from metaballs.io.animations.deltas import Job
from metaballs.io.animations.formats import GIF, AnimationFormat, animation_format
from metaballs.io.animations.gif.encoder import gif_frames
from metaballs.io.animations.matte import matted
from metaballs.io.meshes.usd import USD_FORMATS, write_usd_sequence
from metaballs.io.naming import is_numbered, numbered
from metaballs.io.output import PathLike, drafting, require_folder, scratch
from metaballs.messages import counted
from metaballs.progress import listening, progress_bar, report
from metaballs.scene.animate_inputs import as_frames, as_meshes

_SLOWEST, _FASTEST = 0.02, 1000
"""In frames a second: the range that every format can count."""
_WHITE = np.ones(3)


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Animation:
    """What `animate` made. It plays in a notebook."""

    path: Path | None
    count: int
    """How many frames it was given."""
    fps: float
    size: tuple[int, int] | None
    """Width and height, unless it is of meshes."""
    data: bytes | None = None
    """Where there is no path, the bytes of a WebP file."""

    def __repr__(self) -> str:
        place = f" in {str(self.path)!r}" if self.path else ""
        return f"<Animation: {counted(self.count, 'frame')} at {self.fps:g} fps{place}>"

    def _repr_html_(self) -> str | None:
        if self.size is None:
            return None
        if self.path is None:
            return _player("image/webp", self.data or b"")
        if mime := animation_format(self.path).mime:
            return _player(mime, self.path.read_bytes())
        stills = (Image.open(numbered(self.path, number)) for number in range(self.count))
        return animate(stills, fps=self.fps, count=self.count)._repr_html_()

    @property
    def seconds(self) -> float:
        return self.count / self.fps


def _player(mime: str, data: bytes) -> str:
    source = f'src="data:{mime};base64,{base64.b64encode(data).decode()}"'
    if mime.startswith("video"):
        return f"<video {source} autoplay loop muted playsinline controls></video>"
    return f'<img {source} alt="An animation">'


class _Settings(NamedTuple):
    fps: float
    matte: Array | None
    quality: float | None


def checked_fps(fps: float) -> float:
    return checks.between("fps", fps, _SLOWEST, _FASTEST)


def _checked(fps: float, matte: Color | None, quality: float | None) -> _Settings:
    if matte is not None and rgba(matte)[3] < 1:
        raise ValueError(f"matte must be opaque, not {checks.quoted(matte)}; or leave it out")
    return _Settings(
        checked_fps(fps),
        None if matte is None else np.array(rgba(matte)[:3]),
        None if quality is None else checks.between("quality", quality, 1, 100),
    )


class _Source:
    """The caller's frames, counted as they come."""

    def __init__(self, frames: Iterable[Any], expected: int | None) -> None:
        wanted = "animate takes a list or other iterable of frames"
        if isinstance(frames, np.ndarray) and frames.shape[2:] in ((), (3,), (4,)):
            raise TypeError(f"{wanted}, not one array of shape {frames.shape}")
        if isinstance(frames, str) or not isinstance(frames, Iterable):
            raise TypeError(f"{wanted}, not {checks.quoted(frames)}")
        self.frames, self.count = frames, 0
        self.expected = len(frames) if isinstance(frames, Sized) else expected
        limits.FRAMES.check("the animation", self.expected or 0)

    def __iter__(self) -> Iterator[Any]:
        frames, ended = iter(self.frames), object()
        while True:
            with listening(None):  # The stages of one frame would keep restarting the bar.
                frame = next(frames, ended)
            if frame is ended:
                break
            self.count += 1
            limits.FRAMES.check("the animation", self.count)
            report("Animating", self.count, self.expected)
            yield frame
        if not self.count:
            raise ValueError("there are no frames to animate; a generator can be used only once")


def animate(
    frames: Iterable[Any],
    path: PathLike | None = None,
    fps: float = 30,
    *,
    matte: Color | None = None,
    quality: float | None = None,
    count: int | None = None,
    up: str = "z",
    unit: str | None = None,
) -> Animation:
    """Write frames as an animation that loops. A file is written whole or not at all.

    Args:
        frames: Pictures, arrays, Pillow images or pygame Surfaces of one size, or meshes for USD.
            A generator keeps memory flat, and may draw each frame into the same buffer.
        path: Its ending picks the format, and `{}` or `{:04}` in its name gives numbered pictures.
            Left out, the animation is kept in memory for a notebook to show.
        fps: Frames a second. Where a format cannot go so fast, frames are dropped to keep time.
        matte: A colour to put behind the frames. In a GIF it goes only behind pixels that are
            partly transparent, so that edges look smooth on a page of that colour. Left out,
            transparency is kept, or is white where the format has none.
        quality: From 1 to 100, for GIF, WebP and video: less gives a smaller file. Left out, it is
            90, but a WebP is lossless, and so is a GIF whose colours fit.
        count: How many frames a generator will give, for the progress bar.
        up: For meshes, the axis that points up.
        unit: For meshes, what a length of 1 is. Left out, it is a metre.
    """
    source, settings = _Source(frames, count), _checked(fps, matte, quality)
    size = data = None
    with progress_bar():
        if path is None:
            with scratch() as folder:
                size = _save(source, file := folder / "animation.webp", settings)
                data = file.read_bytes()
        elif Path(path).suffix.lower() in USD_FORMATS:
            write_usd_sequence(as_meshes(source), path, settings.fps, up, unit)
        else:
            size = _save(source, Path(path), settings)
    return Animation(None if path is None else Path(path), source.count, settings.fps, size, data)


def _save(source: _Source, path: Path, settings: _Settings) -> tuple[int, int]:
    kind = animation_format(path)
    require_folder(path)
    frames = as_frames(source)
    first = next(frames)
    if max(first.size) > kind.longest_side:
        raise ValueError(
            "frames of {}x{} are too large for {}, whose sides end at {}".format(
                *first.size, path.suffix, kind.longest_side
            )
        )
    if not is_numbered(path):
        limits.FRAME_PIXELS.check("a frame of {}x{}".format(*first.size), math.prod(first.size))
    with nullcontext(path) if is_numbered(path) else drafting(path) as draft:
        _encode(chain([first], frames), draft, kind, settings)
    return first.size


def _encode(
    frames: Iterable[Frame], path: Path, kind: AnimationFormat, settings: _Settings
) -> None:
    fps, matte, quality = settings
    if matte is None and kind.alpha == "none":
        matte = _WHITE
    keep_clear = kind.alpha == "on or off"
    with ordered_map() as in_order:
        job = Job(fps, in_order, matte is not None and not keep_clear, quality)
        if kind.clock:
            frames = kind.clock.timed(frames, fps)
        if matte is not None:
            frames = in_order(partial(matted, matte=matte, keep_clear=keep_clear), frames)
        if kind is GIF:
            with gif_frames(frames, path.parent, job) as ready:
                kind.write(ready, path, job)
        else:
            kind.write(frames, path, job)
