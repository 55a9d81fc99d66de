"""Any particle file, by its ending. A fault in the file is a `ValueError` that names both."""

import re
from collections.abc import Callable, Sequence
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

from metaballs.files.output import PathLike, by_ending
from metaballs.files.readers.bgeo import read_bgeo
from metaballs.files.readers.npy import read_numpy
from metaballs.files.readers.particles import Particles
from metaballs.files.readers.ply import read_ply
from metaballs.files.readers.source import Source, unpacked_name
from metaballs.files.readers.structures import read_mmcif, read_pdb, read_pqr
from metaballs.files.readers.tables import read_table
from metaballs.files.readers.vtk import read_vtk
from metaballs.files.readers.xyz import read_xyz


class ParticleFormat(NamedTuple):
    read: Callable[[Source], Particles]
    frames: bool = False
    """Whether a file may hold several."""
    columns: bool = False
    """Whether a user may name them."""


READERS = {
    ending: kind
    for endings, kind in {
        ".ply": ParticleFormat(read_ply),
        ".vtk .vtu .vtp": ParticleFormat(read_vtk),
        ".bgeo .bhclassic": ParticleFormat(read_bgeo),
        ".npy .npz": ParticleFormat(read_numpy, frames=True, columns=True),
        ".pdb .ent": ParticleFormat(read_pdb, frames=True),
        ".cif .mmcif": ParticleFormat(read_mmcif, frames=True),
        ".pqr": ParticleFormat(read_pqr, frames=True),
        ".xyz .extxyz": ParticleFormat(read_xyz, frames=True, columns=True),
        ".csv .tsv .txt .dat .asc .pts .xyzr .xyzrn": ParticleFormat(read_table, columns=True),
    }.items()
    for ending in endings.split()
}
_SIGNATURES = {
    ".ply": rb"ply\s+(format|comment)",
    ".vtk": rb"# vtk DataFile",
    ".vtu": rb"(<\?xml.*>\s*)?<VTKFile",
    ".bgeo": rb"BgeoV",
    ".npy": rb"\x93NUMPY",
    ".npz": rb"(?s)PK\x03\x04.{26}\w+\.npy",
    ".cif": rb"data_\w+\s+(#\s+)?(_|loop_)",
}


def particle_format(path: PathLike) -> ParticleFormat:
    return by_ending(unpacked_name(Path(path)), READERS, "read")


def _require_right_label(source: Source, kind: ParticleFormat) -> None:
    with source.path.open("rb") as stream:
        start = stream.read(256)
    if not start:
        raise ValueError("it is empty")
    if start.startswith(b"version https://git-lfs"):
        raise ValueError("it is a Git LFS pointer; fetch the data with 'git lfs pull'")
    if re.match(rb"(?i)\s*<(!doctype )?html", start):
        raise ValueError("it is a web page; download the raw file")
    for ending, signature in _SIGNATURES.items():
        if re.match(signature, start) and READERS[ending] is not kind:
            raise ValueError(f"it is mislabelled: by what it holds, it should end in {ending}")


def read(path: PathLike, frame: int = 0, columns: str | Sequence[str] | None = None) -> Particles:
    """The particles in a file. Of a mesh, they are its vertices.

    Args:
        path: PLY, VTK, BGEO, NumPy, a molecule or a table of numbers, told by its ending.
        frame: Which of the file's models or frames, counted from 0.
        columns: Names for a table's columns, such as `"id x y z radius"`, in place of its own.
    """
    kind = particle_format(path)
    if not isinstance(frame, Integral) or frame < 0:
        raise ValueError(f"frame must be a whole number from 0, not {frame!r}")
    names = columns.replace(",", " ").split() if isinstance(columns, str) else columns
    source = Source(Path(path), frame, names)
    try:
        _require_right_label(source, kind)
        if not kind.frames:
            source.require_frame(1)
        if not kind.columns:
            source.require_no_columns()
        return kind.read(source)
    except UnicodeDecodeError:
        problem = "it is not UTF-8 text; save it as that, or give it the ending of its format"
    except ValueError as error:
        problem = str(error)
    raise ValueError(f"cannot read {str(path)!r}: {problem}")
