"""The same three points in every format that we read."""

import gzip
import io
import struct
import tempfile
from pathlib import Path

import numpy as np
from vtkmodules import vtkIOLegacy, vtkIOXML
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkBitArray, vtkPoints, vtkStringArray
from vtkmodules.vtkCommonDataModel import VTK_POLY_VERTEX, vtkPolyData, vtkUnstructuredGrid

POINTS = np.array([[1.5, 2, 3], [-4, 5.25, 600], [0, 0.125, -1]])


def word(text):
    return struct.pack(">H", len(text)) + text.encode()


def bgeo(count=3):
    attributes = [
        word("v") + struct.pack(">Hi3f", 3, 5, 0, 0, 0),
        word("pscale") + struct.pack(">Hif", 1, 0, 0),
        word("id") + struct.pack(">Hii", 1, 1, 0),
        word("phase") + struct.pack(">Hii", 1, 4, 2) + word("foam") + word("spray"),
    ]
    rows = [struct.pack(">8f2i", *p, 1, *-p, 0.5, n + 7, n - 1) for n, p in enumerate(POINTS)]
    header = b"BgeoV" + struct.pack(">9i", 5, count, 0, 0, 0, 4, 0, 0, 0)
    return b"".join([header, *attributes, *rows, b"\x00\xff"])


def saved(save, *arrays, **named):
    save(stream := io.BytesIO(), *arrays, **named)
    return stream.getvalue()


def lines(layout):
    return "".join(layout.format(*point) + "\n" for point in POINTS).encode()


VTK_ARRAYS = {
    "Radius": np.array([0.5, 1, 2], np.float32),
    "Vel": -POINTS / 8 % 4,
    "id": np.array([7, 8, 9], np.int64),
    "RGB": np.array([[255, 0, 51], [0, 1, 0], [0, 0, 0]], np.uint8),
}
VTK_FORMS = {
    "text.vtk": lambda w: w.SetFileTypeToASCII(),
    "old.vtk": lambda w: (w.SetFileTypeToBinary(), w.SetFileVersion(42)),
    "binary.vtk": lambda w: w.SetFileTypeToBinary(),
    "text.vtu": lambda w: w.SetDataModeToAscii(),
    "raw.vtu": lambda w: (w.EncodeAppendedDataOff(), w.SetCompressorTypeToNone()),
    "zlib.vtu": lambda w: w.SetByteOrderToBigEndian(),
    "lzma.vtu": lambda w: (w.SetCompressorTypeToLZMA(), w.EncodeAppendedDataOff()),
    "lz4.vtu": lambda w: (w.SetCompressorTypeToLZ4(), w.SetBlockSize(16)),
    "wide.vtp": lambda w: (w.SetHeaderTypeToUInt64(), w.SetCompressorTypeToNone()),
    "base64.vtp": lambda w: w.SetDataModeToBinary(),
}


def vtk(name):
    """As VTK itself writes it."""
    dataset, writer = {
        ".vtk": (vtkPolyData(), vtkIOLegacy.vtkPolyDataWriter()),
        ".vtu": (vtkUnstructuredGrid(), vtkIOXML.vtkXMLUnstructuredGridWriter()),
        ".vtp": (vtkPolyData(), vtkIOXML.vtkXMLPolyDataWriter()),
    }[name[-4:]]
    points, words, data = vtkPoints(), vtkStringArray(), dataset.GetPointData()
    points.SetData(numpy_to_vtk(POINTS))
    dataset.SetPoints(points)
    dataset.Allocate()
    dataset.InsertNextCell(VTK_POLY_VERTEX, 3, [0, 1, 2])
    dataset.GetCellData().SetScalars(numpy_to_vtk(np.ones(1)))
    words.SetName("phase")
    for word in ("foam", "sea water", "foam"):
        words.InsertNextValue(word)
    data.AddArray(words)
    bits = vtkBitArray(name="wet")
    for bit in (1, 0, 1):
        bits.InsertNextValue(bit)
    data.AddArray(bits)
    for label, values in VTK_ARRAYS.items():
        array = numpy_to_vtk(values)
        array.SetName(label)
        array.GetRange(-1)  # As in ParaView, whose files therefore have METADATA sections.
        data.AddArray(array)
    data.SetActiveScalars("Radius")
    data.SetActiveVectors("Vel")
    VTK_FORMS[name](writer)
    writer.SetInputData(dataset)
    with tempfile.TemporaryDirectory() as folder:
        writer.SetFileName(path := Path(folder, name))
        writer.Write()
        return path.read_bytes()


PLY = "ply\nformat {} 1.0\nelement vertex 3\n" + "".join(f"property double {a}\n" for a in "xyz")
FACES = "element face 2\nproperty list uchar int vertex_indices\nend_header\n"
CIF_COLUMNS = """id type_symbol label_atom_id label_alt_id label_comp_id label_asym_id auth_seq_id
Cartn_x Cartn_y Cartn_z occupancy B_iso_or_equiv"""
CIF = b"data_a\nloop_\n" + "".join(f"_atom_site.{name}\n" for name in CIF_COLUMNS.split()).encode()
DUMP = b"ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n3\nITEM: BOX BOUNDS pp pp pp\n" + b"0 9\n" * 3
DUMP += b"ITEM: ATOMS type x y z\n"
PCD = b"VERSION .7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\n"
PCD += b"WIDTH 3\nPOINTS 3\nDATA ascii\n"
SAMPLES = {
    "a.bgeo": bgeo(),
    "packed.bgeo": gzip.compress(bgeo(), mtime=0),
    "a.npy": saved(np.save, POINTS),
    "fortran.npy": saved(np.save, np.asfortranarray(POINTS, ">f4")),
    "records.npy": saved(np.save, np.rec.fromarrays(POINTS.T, names="x,y,z")),
    "a.npz": saved(np.savez_compressed, pos=POINTS, dt=0.1),
    "columns.npz": saved(np.savez, **dict(zip("xyz", POINTS.T, strict=True))),
    "raw.xyz": POINTS.astype("<f4").tobytes(),
    "table.xyz": lines("{} {} {}"),
    "counted.xyz": b"3\n" + lines("{} {} {} a"),
    "atoms.xyz": b"3\n\n" + lines("C {} {} {}"),
    "numbered.xyz": b"3\nenergy -76.4\n" + lines("6 {} {} {}"),
    "a.extxyz": b"3\nProperties=pos:R:3:species:S:1\n" + lines("{} {} {} C"),
    "a.xyzr": lines("{} {} {} 1.7"),
    "a.csv": b"x,y,z,color\n" + lines("{},{},{},red"),
    "a.csv.gz": gzip.compress(lines("{},{},{}"), mtime=0),
    "a.pqr": lines("ATOM 1 CA GLY A 1 {} {} {} 0.1 1.9"),
    "a.pdb": lines("ATOM      1  CA AGLY A   1    {:8.3f}{:8.3f}{:8.3f}  1.00  9.00           C"),
    "text.ply": (PLY.format("ascii") + "end_header\n").encode() + lines("{} {} {}"),
    "binary.ply": (PLY.format("binary_little_endian") + "end_header\n").encode() + POINTS.tobytes(),
    "faces.ply": (PLY.format("binary_big_endian") + FACES).encode()
    + POINTS.astype(">f8").tobytes()
    + b"\3"
    + bytes(12)
    + b"\4"
    + bytes(16),
    "a.cif": CIF + lines("1 C CA . GLY A 1 {} {} {} 1 9"),
    "a.mol2": b"@<TRIPOS>MOLECULE\nA\n3\n@<TRIPOS>ATOM\n" + lines("1 C {} {} {} C.3 1 LIG 0.5"),
    "a.dump": DUMP + lines("1 {} {} {}"),
    "a.pcd": PCD + lines("{} {} {}"),
    **{name: vtk(name) for name in VTK_FORMS},
}
