"""Reading a million particles with their velocities, in each format, from a warm disk cache."""

import gzip
import struct
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from vtkmodules import vtkIOLegacy, vtkIOXML

import metaballs as mb
from benchmarks.harness import Row, faster, seconds, under, within
from benchmarks.peers import vtk_threads

COUNT = 1_000_000
LIMIT = 0.15


def write_vtk(folder: Path, table: np.ndarray) -> None:
    """As SPlisHSPlasH does, with a cell for each particle."""
    cells = np.column_stack([np.ones(COUNT), np.arange(COUNT)])
    sections = {
        "# vtk DataFile Version 4.1\n\nBINARY\nDATASET UNSTRUCTURED_GRID\n"
        f"POINTS {COUNT} float": table[:, :3].astype(">f4"),
        f"CELLS {COUNT} {2 * COUNT}": cells.astype(">i4"),
        f"CELL_TYPES {COUNT}": np.ones(COUNT, ">i4"),
        f"POINT_DATA {COUNT}\nVECTORS velocity float": table[:, 3:].astype(">f4"),
    }
    parts = (f"{head}\n".encode() + values.tobytes() + b"\n" for head, values in sections.items())
    (folder / "legacy.vtk").write_bytes(b"".join(parts))
    reader = vtkIOLegacy.vtkUnstructuredGridReader(file_name=str(folder / "legacy.vtk"))
    for name, compressor in [("raw.vtu", 0), ("zlib.vtu", 1)]:
        writer = vtkIOXML.vtkXMLUnstructuredGridWriter(file_name=str(folder / name))
        writer.SetInputConnection(reader.GetOutputPort())
        writer.SetCompressorType(compressor)
        writer.SetCompressionLevel(1)
        writer.EncodeAppendedDataOff()
        writer.Write()


def write_others(folder: Path, table: np.ndarray) -> None:
    header = struct.pack(">5s9iHsHi12x", b"BgeoV", 5, COUNT, 0, 0, 0, 1, 0, 0, 0, 1, b"v", 3, 5)
    bgeo = header + np.insert(table, 3, 1, axis=1).astype(">f4").tobytes() + b"\0\xff"
    (folder / "plain.bgeo").write_bytes(bgeo)
    (folder / "gzip.bgeo").write_bytes(gzip.compress(bgeo, 1))
    names = "".join(f"property float {name}\n" for name in ("x", "y", "z", "vx", "vy", "vz"))
    ply = f"ply\nformat binary_little_endian 1.0\nelement vertex {COUNT}\n{names}end_header\n"
    (folder / "binary.ply").write_bytes(ply.encode() + table.tobytes())
    np.savez(folder / "plain.npz", positions=table[:, :3], velocity=table[:, 3:])


def texts(folder: Path, table: np.ndarray) -> Iterator[Row]:
    np.savetxt(rows := folder / "a.csv", table, "%.6f", ",")
    ours = seconds(partial(mb.read, rows, columns="x y z radius"), 0)
    for peer, read in (("numpy.loadtxt", np.loadtxt), ("pandas", pd.read_csv)):
        theirs = seconds(partial(read, rows, delimiter=","), 0)
        yield within("read 1 M rows of four columns, CSV", ours, peer, theirs, 2)


def run() -> Iterator[Row]:
    vtk_threads.use_all_cores()
    table = np.random.default_rng(0).normal(size=(COUNT, 6)).astype("<f4")
    with tempfile.TemporaryDirectory() as name:
        write_vtk(folder := Path(name), table)
        write_others(folder, table)
        for path in sorted(folder.iterdir()):
            particles = mb.read(path)
            assert np.array_equal(particles.positions, table[:, :3])
            assert np.array_equal(particles.attributes["velocity"], table[:, 3:])
            yield under(
                f"read 1 M particles, {path.name}", seconds(partial(mb.read, path), 0), LIMIT
            )
        path = folder / "zlib.vtu"
        theirs = seconds(lambda: vtkIOXML.vtkXMLUnstructuredGridReader(file_name=path).Update(), 0)
        yield faster("the same, zlib.vtu", seconds(partial(mb.read, path), 0), "VTK", theirs, 1)
        yield from texts(folder, np.column_stack([table[:, :3], abs(table[:, 3])]))
