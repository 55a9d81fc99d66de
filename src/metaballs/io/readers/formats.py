"""Any particle file, by its ending. A `ValueError` names the file and its fault."""

import re
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.data.particles import Particles
from metaballs.extras import lazy
from metaballs.io.output import PathLike, by_ending
from metaballs.io.readers.alignment import Reference
from metaballs.io.readers.selections import Selection
from metaballs.io.readers.source import (
    GZIP_START,
    NO_COLUMNS,
    Frames,
    Reading,
    Source,
    naming_file,
    one_frame,
    unpacked,
    unpacked_name,
)
from metaballs.io.readers.streams import head_of, unpack_into
from metaballs.messages import collected_notes, counted


class ParticleFormat(NamedTuple):
    open: Callable[[Source], Frames]
    takes: tuple[str, ...] = ()
    """Which of the options in `_ONLY_FOR` it has."""
    streamed: bool = False
    """Whether it stays on disk, to be read a frame at a time."""


_ONLY_FOR = {
    "columns": NO_COLUMNS,
    "topology": "topology (--topology) is for XTC, TRR and DCD; leave it out",
    "assembly": "assembly (--assembly) is for PDB and mmCIF; leave it out",
    "whole": "whole=False (--no-whole) is for GRO, XTC, TRR, DCD, PDB and mmCIF; leave it out",
}
_TABLE, _ENTRY, _TRAJECTORY = ("columns",), ("assembly", "whole"), ("topology", "whole")


def _read_vtk(source: Source) -> Frames:
    legacy = b"# vtk datafile" in source.data[:32].lower()
    legacy_file = one_frame(lazy("io.readers.vtk_legacy:read_legacy_vtk"))
    return (legacy_file if legacy else lazy("io.readers.vtk_xml:read_xml_vtk"))(source)


READERS = {
    ending: kind
    for endings, kind in {
        ".ply": ParticleFormat(one_frame(lazy("io.readers.ply:read_ply"))),
        ".vtk .vtu .vtp": ParticleFormat(_read_vtk),
        ".bgeo .bhclassic": ParticleFormat(one_frame(lazy("io.readers.bgeo:read_bgeo"))),
        ".npy .npz": ParticleFormat(lazy("io.readers.npy:read_numpy"), _TABLE),
        ".pdb .ent": ParticleFormat(lazy("io.readers.structures:read_pdb"), _ENTRY),
        ".cif .mmcif": ParticleFormat(lazy("io.readers.structures:read_mmcif"), _ENTRY),
        ".pqr": ParticleFormat(lazy("io.readers.structures:read_pqr")),
        ".mol2": ParticleFormat(lazy("io.readers.mol2:read_mol2"), streamed=True),
        ".gro": ParticleFormat(lazy("io.readers.trajectories:read_gro"), ("whole",), streamed=True),
        ".xtc": ParticleFormat(
            lazy("io.readers.trajectories:read_xdr"), _TRAJECTORY, streamed=True
        ),
        ".trr": ParticleFormat(
            lazy("io.readers.trajectories:read_xdr"), _TRAJECTORY, streamed=True
        ),
        ".dcd": ParticleFormat(
            lazy("io.readers.trajectories:read_dcd"), _TRAJECTORY, streamed=True
        ),
        ".dump .lammpstrj": ParticleFormat(lazy("io.readers.lammps:read_dump"), streamed=True),
        ".las .laz": ParticleFormat(one_frame(lazy("io.readers.las:read_las"))),
        ".pcd": ParticleFormat(one_frame(lazy("io.readers.pcd:read_pcd"))),
        ".xyz .extxyz": ParticleFormat(lazy("io.readers.xyz:read_xyz"), _TABLE),
        ".csv .tsv .txt .dat .asc .pts .xyzr .xyzrn": ParticleFormat(
            one_frame(lazy("io.readers.tables:read_table")), _TABLE
        ),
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
    ".xtc": rb"\0\0\x07\xcb\0",
    ".trr": rb"(?s).{12}GMX_trn_file",
    ".dcd": rb"(T\0\0\0|\0\0\0T)CORD",
    ".dump": rb"ITEM: (TIME|UNITS)",
    ".mol2": rb"\s*@<TRIPOS>",
    ".las": rb"(?s)LASF.{20}\x01[\0-\x05]",
    ".pcd": rb"# \.PCD v",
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


def _require_options_apply(reading: Reading, kind: ParticleFormat) -> None:
    for name, problem in _ONLY_FOR.items():
        if name not in kind.takes and getattr(reading, name) is not Reading._field_defaults[name]:
            raise ValueError(problem)


class ParticleFile:
    """The frames of one file, to count, index or loop over. Each is parsed as it is asked for.

    `lead` is the file on whose first frame these are aligned, if it is not this one.
    """

    def __init__(self, path: PathLike, reading: Reading, lead: ParticleFile | None = None) -> None:
        self.path, self._reading, self._lead, kind = path, reading, lead, particle_format(path)
        self._selection = None if reading.select is None else Selection(reading.select)
        with naming_file(path):
            source = self._source(Path(path), kind)
            _require_right_label(source.data[:256], kind)
            _require_options_apply(reading, kind)
            self._frames = kind.open(source)

    def _source(self, path: Path, kind: ParticleFormat) -> Source:
        ending = unpacked_name(path).suffix.lower()
        if not kind.streamed:
            return Source(unpacked(path.read_bytes()), ending, path, self._reading)
        if head_of(path).startswith(GZIP_START):
            folder = tempfile.mkdtemp(prefix="metaballs-")
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            path = unpack_into(Path(folder), path)
        return Source(head_of(path), ending, path.absolute(), self._reading)

    def __repr__(self) -> str:
        return f"<ParticleFile: {str(self.path)!r}, {counted(len(self), 'frame')}>"

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return ParticleFile, (self.path, self._reading, self._lead)

    def __len__(self) -> int:
        return self._frames.length

    def __iter__(self) -> Iterator[Particles]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, frame: int) -> Particles:
        if not isinstance(frame, Integral):
            raise ValueError(f"frame must be a whole number, not {frame!r}")
        with naming_file(self.path):
            if not -len(self) <= frame < len(self):
                held = f"the frames 0 to {len(self) - 1}" if len(self) > 1 else "one, number 0"
                raise ValueError(f"it has no frame {frame}, only {held}")
            particles = self._frames.at(frame % len(self))
            rows = self._selected(particles) if self._selection else None
            if self._reading.align:
                particles = (self._lead or self)._reference.superposed(particles)
            return particles if rows is None else particles[rows]

    def _selected(self, particles: Particles) -> Array:
        return self._selection.rows(particles) if self._selection else np.arange(len(particles))

    @cached_property
    def _reference(self) -> Reference:
        with collected_notes():
            first = self._frames.at(0)
        return Reference(first, self._selected(first))


def read(
    path: PathLike,
    frame: int = 0,
    columns: str | Sequence[str] | None = None,
    *,
    topology: PathLike | None = None,
    assembly: str | int | None = None,
    select: str | None = None,
    align: bool = False,
    whole: bool = True,
) -> Particles:
    """The particles in a file. Of a mesh, they are its vertices.

    A table that could be read in two ways is an error. Particles with no finite position are left
    out, and a note on standard error counts them.

    Args:
        path: A simulation's frame or trajectory, a molecule, a scan or a table, told by its ending.
        frame: Which of the file's models or frames, counted from 0. The last is -1.
        columns: Names for a table's columns, such as `"id x y z radius"`, in place of its own.
        topology: For XTC, TRR and DCD: the file that names the atoms, such as a GRO or a PSF.
        assembly: For PDB and mmCIF: the biological assembly to build, such as `"1"`.
        select: The atoms to keep, in MDAnalysis's language, such as `"protein and not name H*"`.
        align: Move and turn the frame to fit the first, so that a molecule holds still.
        whole: Join up the molecules that the sides of a simulation's box split.
    """
    return ParticleFile(path, Reading(columns, topology, assembly, select, align, whole))[frame]


def read_frames(
    path: PathLike,
    columns: str | Sequence[str] | None = None,
    *,
    topology: PathLike | None = None,
    assembly: str | int | None = None,
    select: str | None = None,
    align: bool = False,
    whole: bool = True,
) -> ParticleFile:
    """Every model or frame of a file, which is opened only once. The arguments are `read`'s."""
    return ParticleFile(path, Reading(columns, topology, assembly, select, align, whole))
