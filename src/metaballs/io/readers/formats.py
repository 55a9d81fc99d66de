"""Any particle file, by its ending. A `ValueError` names the file and its fault."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

from metaballs.data.particles import Particles
from metaballs.io.output import PathLike, by_ending
from metaballs.io.readers.bgeo import read_bgeo
from metaballs.io.readers.npy import read_numpy
from metaballs.io.readers.ply import read_ply
from metaballs.io.readers.source import Frames, Source, one_frame, unpacked, unpacked_name
from metaballs.io.readers.structures import read_mmcif, read_pdb, read_pqr
from metaballs.io.readers.tables import read_table
from metaballs.io.readers.vtk_legacy import read_legacy_vtk
from metaballs.io.readers.vtk_xml import read_xml_vtk
from metaballs.io.readers.xyz import read_xyz
from metaballs.messages import collected_notes, counted, say


class ParticleFormat(NamedTuple):
    open: Callable[[Source], Frames]
    columns: bool = False
    """Whether a user may name them."""


def _read_vtk(source: Source) -> Frames:
    legacy = b"# vtk datafile" in source.data[:32].lower()
    return one_frame(read_legacy_vtk)(source) if legacy else read_xml_vtk(source)


READERS = {
    ending: kind
    for endings, kind in {
        ".ply": ParticleFormat(one_frame(read_ply)),
        ".vtk .vtu .vtp": ParticleFormat(_read_vtk),
        ".bgeo .bhclassic": ParticleFormat(one_frame(read_bgeo)),
        ".npy .npz": ParticleFormat(read_numpy, columns=True),
        ".pdb .ent": ParticleFormat(read_pdb),
        ".cif .mmcif": ParticleFormat(read_mmcif),
        ".pqr": ParticleFormat(read_pqr),
        ".xyz .extxyz": ParticleFormat(read_xyz, columns=True),
        ".csv .tsv .txt .dat .asc .pts .xyzr .xyzrn": ParticleFormat(one_frame(read_table), True),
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


def _require_right_label(start: bytes, kind: ParticleFormat) -> None:
    if not start:
        raise ValueError("it is empty")
    if start.startswith(b"version https://git-lfs"):
        raise ValueError("it is a Git LFS pointer; fetch the data with 'git lfs pull'")
    if re.match(rb"(?i)\s*<(!doctype )?html", start):
        raise ValueError("it is a web page; download the raw file")
    for ending, signature in _SIGNATURES.items():
        if re.match(signature, start) and READERS[ending] is not kind:
            raise ValueError(f"it is mislabelled: by what it holds, it should end in {ending}")


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    """Put the file's name before the errors and the notes of its reader."""
    try:
        with collected_notes() as notes:
            yield
    except ValueError as error:
        raise ValueError(f"cannot read {str(path)!r}: {error}") from None
    for note in notes:
        say(f"{path}: {note}.")


class ParticleFile:
    """The frames of one file, to count, index or loop over. Each is parsed as it is asked for."""

    def __init__(
        self, path: PathLike, columns: str | Sequence[str] | None = None, radius_given: bool = False
    ) -> None:
        self.path, self._options, kind = path, (columns, radius_given), particle_format(path)
        names = columns.replace(",", " ").split() if isinstance(columns, str) else columns
        with _naming(path):
            data = unpacked(Path(path).read_bytes())
            _require_right_label(data[:256], kind)
            source = Source(data, unpacked_name(Path(path)).suffix.lower(), names, radius_given)
            if not kind.columns:
                source.require_no_columns()
            self._frames = kind.open(source)

    def __repr__(self) -> str:
        return f"<ParticleFile: {str(self.path)!r}, {counted(len(self), 'frame')}>"

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return ParticleFile, (self.path, *self._options)

    def __len__(self) -> int:
        return self._frames.length

    def __iter__(self) -> Iterator[Particles]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, frame: int) -> Particles:
        if not isinstance(frame, Integral):
            raise ValueError(f"frame must be a whole number, not {frame!r}")
        with _naming(self.path):
            if not -len(self) <= frame < len(self):
                held = f"the frames 0 to {len(self) - 1}" if len(self) > 1 else "one, number 0"
                raise ValueError(f"it has no frame {frame}, only {held}")
            return self._frames.at(frame % len(self))


def read(path: PathLike, frame: int = 0, columns: str | Sequence[str] | None = None) -> Particles:
    """The particles in a file. Of a mesh, they are its vertices.

    A table that could be read in two ways is an error. Particles with no finite position are left
    out, and a note on standard error counts them.

    Args:
        path: PLY, VTK, BGEO, NumPy, a molecule or a table of numbers, told by its ending.
        frame: Which of the file's models or frames, counted from 0. The last is -1.
        columns: Names for a table's columns, such as `"id x y z radius"`, in place of its own.
    """
    return ParticleFile(path, columns)[frame]


def read_frames(path: PathLike, columns: str | Sequence[str] | None = None) -> ParticleFile:
    """Every model or frame of a file, which is read only once. The arguments are `read`'s."""
    return ParticleFile(path, columns)
