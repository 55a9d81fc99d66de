"""A depth picture as float32 distances, which no picture of 8 bits could hold."""

import io
from collections.abc import Callable
from typing import IO

import numpy as np
from PIL import Image

from metaballs.arrays import Array
from metaballs.io.output import PathLike, by_ending, drafting


def _write_npy(depth: Array, stream: IO[bytes]) -> None:
    np.save(stream, depth)


def _write_tiff(depth: Array, stream: IO[bytes]) -> None:
    Image.fromarray(depth).save(stream, "TIFF")


DEPTH_FORMATS = {".npy": _write_npy, ".tif": _write_tiff, ".tiff": _write_tiff}


def depth_format(path: PathLike) -> Callable[[Array, IO[bytes]], None]:
    return by_ending(path, DEPTH_FORMATS, "save depths as")


def save_depth(depth: Array, path: PathLike) -> None:
    """It is encoded in memory, since a library that is given the file may overlook a full disk."""
    depth_format(path)(depth, encoded := io.BytesIO())
    with drafting(path) as draft:
        draft.write_bytes(encoded.getbuffer())
