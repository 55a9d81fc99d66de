"""GRO, XTC, TRR and DCD, through MDAnalysis. Lengths are in ångströms.

A file is opened for each frame, and only the frames' offsets are held.
"""

import io
from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from metaballs.data.particles import Particles
from metaballs.io.readers.boxes import box_of_vectors
from metaballs.io.readers.source import Frames, Source, blamed_on_file, cut_off, decoded
from metaballs.io.readers.streams import TextFile
from metaballs.io.readers.systems import Snapshot, System, snapshot_of
from metaballs.io.readers.topologies import mdanalysis, parsed_topology, read_topology
from metaballs.io.readers.xdr import XdrFile, damaged_frame, start_decoder

_NANOMETRE = 10
_BLANK = b" \t\r\n\x1a"


def _frames(source: Source, atoms: int, length: int, at: Callable[[int], Snapshot]) -> Frames:
    """Of a format that holds only coordinates."""
    if (path := source.reading.topology) is None:
        raise ValueError(
            "it does not name its atoms; give the run's GRO, PDB, PSF or TPR file as topology="
            " (--topology)"
        )
    topology = read_topology(Path(path))
    if topology.length != atoms:
        raise ValueError(
            f"it has {atoms:,} atoms, and its topology {str(path)!r} has {topology.length:,};"
            " give one with the same atoms"
        )
    system = System(topology, lambda: at(0), source.reading)
    return Frames(length, lambda frame: system.particles(at(frame)))


def read_xdr(source: Source) -> Frames:
    """XTC or TRR."""
    kind = source.ending[1:].upper()
    start_decoder()
    with mdanalysis(f"reading {kind} files"):
        file = XdrFile(source.path, kind)

    def at(frame: int) -> Snapshot:
        positions, velocities, box, _ = file[frame]
        if positions is None:
            raise ValueError(f"its frame {frame} has no positions, only velocities or forces")
        with np.errstate(invalid="ignore"):
            vectors = _NANOMETRE * box.astype(np.float64)
        return Snapshot(positions, box_of_vectors(vectors), velocities, _NANOMETRE)

    return _frames(source, file.atoms, len(file), at)


def read_dcd(source: Source) -> Frames:
    path, purpose = str(source.path), "reading DCD files"
    with (
        mdanalysis(purpose) as library,
        blamed_on_file("it is cut off, or is not DCD"),
        library.lib.formats.libdcd.DCDFile(path) as file,
    ):
        atoms, length = file.header["natoms"], len(file)
        end = file._header_size + file._firstframesize + (length - 1) * file._framesize
    length += end < source.path.stat().st_size or not length  # The library overlooks half a frame.

    def at(frame: int) -> Snapshot:
        with (
            mdanalysis(purpose) as library,
            blamed_on_file(damaged_frame(frame, length), quote=False),
            library.coordinates.DCD.DCDReader(path) as reader,
        ):
            return snapshot_of(reader[frame])

    return _frames(source, atoms, length, at)


def _gro_spans(text: TextFile) -> list[range]:
    """A frame is a title, a count, a line for each atom and a box. The library reads only one."""
    spans: list[range] = []
    with text.open() as stream:
        while True:
            start, title, count = stream.tell(), stream.readline(), stream.readline().strip()
            if count.isdigit() and len(count) < 10:
                deque(islice(stream, int(count) + 1), 0)
            elif count or (rest := stream.read(256)).strip(_BLANK) or not spans:
                found = count[:40].decode(errors="replace")
                raise ValueError(
                    f"line {text.line_at(start) + 1} should be a count of atoms, and is {found!r}"
                )
            elif rest or not title.strip(_BLANK):
                return spans
            spans.append(range(start, stream.tell()))


def _gro_frame[Parsed](text: TextFile, span: range, parse: Callable[[Any, Any], Parsed]) -> Parsed:
    """`parse` takes the library and the frame as a file."""
    contents = decoded(text.part(span).data)
    lines = contents.rstrip().split("\n")
    if len(lines) < 2:
        raise ValueError("it is cut off after its last frame's title")
    if (held := len(lines) - 2) < (count := int(lines[1])):
        raise cut_off(count, held, "atoms")
    if held == count:
        raise ValueError("it is cut off: it has no line for the box after its atoms")
    with (
        mdanalysis("reading GRO files") as library,
        blamed_on_file("it is cut off, or is not in GRO's columns"),
    ):
        return parse(library, library.lib.util.NamedStream(io.StringIO(contents), "frame.gro"))


def _gro_snapshot(library: Any, file: Any) -> Snapshot:
    return snapshot_of(library.coordinates.GRO.GROReader(file).ts)


def read_gro(source: Source) -> Frames:
    spans = _gro_spans(text := TextFile(source))
    topology = _gro_frame(text, spans[0], partial(parsed_topology, kind="gro"))
    first = _gro_frame(text, spans[0], _gro_snapshot)
    system = System(topology, lambda: first, source.reading)

    def at(frame: int) -> Particles:
        snapshot = _gro_frame(text, spans[frame], _gro_snapshot) if frame else first
        if (count := len(snapshot.positions)) != topology.length:
            raise ValueError(
                f"its frame {frame} has {count:,} atoms, and its first has {topology.length:,}"
            )
        return system.particles(snapshot)

    return Frames(len(spans), at)
