"""Any animation file, by its ending."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from metaballs.io.animations.apng import write_apng
from metaballs.io.animations.clock import Clock
from metaballs.io.animations.deltas import Job
from metaballs.io.animations.gif.container import write_gif
from metaballs.io.animations.stills import write_stills
from metaballs.io.animations.video import MP4, WEBM
from metaballs.io.animations.webp import write_animated_webp
from metaballs.io.images import image_format
from metaballs.io.naming import is_numbered
from metaballs.io.output import PathLike, by_ending


class AnimationFormat(NamedTuple):
    write: Callable[[Iterable[Any], Path, Job], None]
    """It takes `Frame`s, or for a GIF `GifFrame`s."""
    mime: str | None
    alpha: Literal["full", "on or off", "none"]
    longest_side: int
    clock: Clock | None = None
    """For a format in which each frame has its own duration."""


_MILLISECONDS = Clock(rate=1000, shortest=11)
GIF = AnimationFormat(write_gif, "image/gif", "on or off", 65535, Clock(rate=100, shortest=2))
_APNG = AnimationFormat(write_apng, "image/png", "full", 2**31 - 1, _MILLISECONDS)
ANIMATION_FORMATS = {
    ".gif": GIF,
    ".webp": AnimationFormat(write_animated_webp, "image/webp", "full", 16383, _MILLISECONDS),
    ".apng": _APNG,
    ".png": _APNG,
    ".mp4": AnimationFormat(MP4.write, "video/mp4", "none", 16384),
    ".webm": AnimationFormat(WEBM.write, "video/webm", "full", 16384),
}


def is_animation(path: Path) -> bool:
    """Whether the name asks for every frame. A PNG could hold them, but is taken for a picture."""
    return is_numbered(path) or path.suffix.lower() in ANIMATION_FORMATS.keys() - {".png"}


def animation_format(path: PathLike) -> AnimationFormat:
    """With `{}` in the name, it is numbered pictures in any format for stills."""
    if is_numbered(Path(path)):
        alpha = image_format(path).alpha
        return AnimationFormat(write_stills, None, "full" if alpha else "none", 2**31 - 1)
    return by_ending(path, ANIMATION_FORMATS, "save an animation as")
