"""What `animate` is given, as frames of one size or as meshes. Each frame is a copy."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from PIL import Image

from metaballs.checks import quoted
from metaballs.data.frames import Frame
from metaballs.data.meshes import MeshData
from metaballs.io.meshes.usd import USD_FORMATS
from metaballs.meshing.mesh import Mesh
from metaballs.rendering.picture import Picture
from metaballs.rendering.rasters import rgba_pixels


def _indexed(image: Image.Image) -> Frame:
    # Pillow has three ways to mark entries as transparent, and this applies them all.
    entries = image.crop((0, 0, 256, 1))
    entries.frombytes(bytes(range(256)))
    return Frame(np.array(image), np.array(entries.convert("RGBA"))[0])


def _frame(item: Any, name: str) -> Frame:
    if isinstance(item, Picture) and (indices := item.indices) is not None:
        return Frame(indices, np.array(item.palette))
    if isinstance(item, Image.Image) and item.mode == "P":
        return _indexed(item)
    if isinstance(item, Mesh):
        raise TypeError(f"{name} is a mesh, and only {', '.join(USD_FORMATS)} files hold those")
    return Frame(rgba_pixels(name, item))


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


def as_meshes(items: Iterable[Any]) -> Iterator[MeshData]:
    for number, item in enumerate(items):
        if not isinstance(item, Mesh):
            raise TypeError(f"a USD file holds meshes, but frame {number} is {quoted(item)}")
        yield item.data
