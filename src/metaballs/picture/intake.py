"""Pictures, arrays and Pillow images as frames of one size, and meshes as solids.

Each frame is a copy, since the caller may draw the next one into the same buffer.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from PIL import Image

from metaballs.arrays import Array
from metaballs.checks import quoted
from metaballs.files.frames import Frame
from metaballs.files.solid import Solid
from metaballs.files.usd import USD_FORMATS
from metaballs.picture.picture import Picture


def _levels(array: Array, name: str) -> Array:
    if array.dtype == np.uint8:
        return array
    full = 255 if array.dtype.kind in "iu" else 1
    low, high = array.min(), array.max()
    if not 0 <= low <= high <= full:
        raise ValueError(
            f"{name} has values from {quoted(low)} to {quoted(high)}; they must be floats from"
            " 0 to 1 or integers from 0 to 255"
        )
    return (array * np.float32(255 / full) + 0.5).astype(np.uint8)


def _from_array(item: Any, name: str) -> Frame:
    array = np.asarray(item)
    if array.dtype.kind not in "biuf" or array.ndim == 0:
        raise TypeError(f"{name} must be a picture, an array or a Pillow image, not {quoted(item)}")
    if array.ndim < 2 or array.shape[2:] not in ((), (3,), (4,)) or not array.size:
        raise ValueError(
            f"{name} has the shape {array.shape}; it must be (height, width), or that with 3 or 4"
            " channels last"
        )
    levels = _levels(array, name)
    if levels.shape[2:] != (4,):
        levels = np.asarray(Image.fromarray(levels).convert("RGBA"))
    return Frame(levels.copy())


def _from_image(image: Image.Image, name: str) -> Frame:
    if image.mode == "P":
        # Pillow has three ways to mark entries as transparent, and this applies them all.
        entries = image.crop((0, 0, 256, 1))
        entries.frombytes(bytes(range(256)))
        return Frame(np.array(image), np.array(entries.convert("RGBA"))[0])
    if image.mode.startswith("I;16"):
        return _from_array(np.asarray(image) / 65535, name)
    return _from_array(image if image.mode in ("I", "F") else image.convert("RGBA"), name)


def _frame(item: Any, name: str) -> Frame:
    if isinstance(item, Picture) and (indices := item.indices) is not None:
        return Frame(indices, np.array(item.palette))
    if hasattr(item, "solid"):
        raise TypeError(f"{name} is a mesh, and only {', '.join(USD_FORMATS)} files hold those")
    return _from_image(item, name) if isinstance(item, Image.Image) else _from_array(item, name)


def as_frames(items: Iterable[Any]) -> Iterator[Frame]:
    size = None
    for number, item in enumerate(items):
        frame = _frame(item, f"frame {number}")
        size = size or frame.size
        if frame.size != size:
            raise ValueError(
                "frame {} is {}x{}, but those before it are {}x{}; draw every frame with the same"
                " size and bounds".format(number, *frame.size, *size)
            )
        yield frame


def as_solids(items: Iterable[Any]) -> Iterator[Solid]:
    for number, item in enumerate(items):
        if not hasattr(item, "solid"):
            raise TypeError(f"a USD file holds meshes, but frame {number} is {quoted(item)}")
        yield item.solid
