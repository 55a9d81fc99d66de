"""A depth picture as float32 distances, which no picture of 8 bits could hold."""

from pathlib import Path

import numpy as np
from PIL import Image

from metaballs.arrays import Array
from metaballs.files.output import PathLike, by_ending, drafting


def _write_npy(depth: Array, path: Path) -> None:
    with path.open("wb") as file:
        np.save(file, depth)


def _write_tiff(depth: Array, path: Path) -> None:
    Image.fromarray(depth).save(path, "TIFF")


DEPTH_FORMATS = {".npy": _write_npy, ".tif": _write_tiff, ".tiff": _write_tiff}


def save_depth(depth: Array, path: PathLike) -> None:
    write = by_ending(path, DEPTH_FORMATS, "save depths as")
    with drafting(path) as draft:
        write(depth, draft)
