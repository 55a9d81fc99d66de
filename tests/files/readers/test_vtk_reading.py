import contextlib
import random
import re

import numpy as np
import pytest
from vtkmodules import vtkIOLegacy, vtkIOXML
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkPoints, vtkStringArray
from vtkmodules.vtkCommonDataModel import VTK_POLY_VERTEX, vtkPolyData, vtkUnstructuredGrid

import metaballs as mb

POSITIONS = np.array([[5648349.125, 2, 3], [4, 5, 6], [-7, 8, 9.5]])
ARRAYS = {
    "Radius": np.array([0.5, 1, 2], np.float32),
    "Vel": -POSITIONS / 8 % 4,
    "id": np.array([7, 8, 9], np.int64),
    "RGB": np.array([[255, 0, 51], [0, 1, 0], [0, 0, 0]], np.uint8),
}
FORMS = {
    "text.vtk": lambda w: w.SetFileTypeToASCII(),
    "old.vtk": lambda w: (w.SetFileTypeToBinary(), w.SetFileVersion(42)),
    "binary.vtk": lambda w: w.SetFileTypeToBinary(),
    "text.vtu": lambda w: w.SetDataModeToAscii(),
    "raw.vtu": lambda w: (w.EncodeAppendedDataOff(), w.SetCompressorTypeToNone()),
    "zlib.vtu": lambda w: w.SetByteOrderToBigEndian(),
    "base64.vtp": lambda w: w.SetDataModeToBinary(),
}
each_form = pytest.mark.parametrize("name", FORMS)


def write(path):
    dataset, writer = {
        ".vtk": (vtkPolyData(), vtkIOLegacy.vtkPolyDataWriter()),
        ".vtu": (vtkUnstructuredGrid(), vtkIOXML.vtkXMLUnstructuredGridWriter()),
        ".vtp": (vtkPolyData(), vtkIOXML.vtkXMLPolyDataWriter()),
    }[path.suffix]
    points, words, data = vtkPoints(), vtkStringArray(), dataset.GetPointData()
    points.SetData(numpy_to_vtk(POSITIONS))
    dataset.SetPoints(points)
    dataset.Allocate()
    dataset.InsertNextCell(VTK_POLY_VERTEX, 3, [0, 1, 2])
    dataset.GetCellData().SetScalars(numpy_to_vtk(np.ones(1)))
    words.SetName("phase")
    for word in ("foam", "sea water", "foam"):
        words.InsertNextValue(word)
    data.AddArray(words)
    for name, values in ARRAYS.items():
        array = numpy_to_vtk(values)
        array.SetName(name)
        array.GetRange(-1)  # As in ParaView, whose files therefore have METADATA sections.
        data.AddArray(array)
    data.SetActiveScalars("Radius")
    data.SetActiveVectors("Vel")
    FORMS[path.name](writer)
    writer.SetInputData(dataset)
    writer.SetFileName(path)
    writer.Write()
    return path.read_bytes()


@each_form
def test_every_form_gives_the_same_particles(tmp_path, name):
    write(tmp_path / name)
    particles = mb.read(tmp_path / name)
    assert np.array_equal(particles.positions, POSITIONS)
    assert np.array_equal(particles.radii, ARRAYS["Radius"])
    assert np.allclose(particles.colors * 255, ARRAYS["RGB"])
    assert np.array_equal(particles.attributes["velocity"], ARRAYS["Vel"])
    assert particles.attributes["id"].tolist() == [7, 8, 9]
    assert particles.attributes["phase"].tolist() == ["foam", "sea water", "foam"]


@each_form
def test_a_cut_off_file_is_a_quiet_error_and_never_other_numbers(tmp_path, name, capfd):
    whole = write(path := tmp_path / name)
    messages = []
    for length in range(40, len(whole) - 1, {"text.vtk": 1}.get(name, 13)):
        if name == "text.vtk" and re.fullmatch(rb"[\d.][\d.]", whole[length - 1 : length + 1]):
            continue  # Nothing shows that a number had more digits.
        path.write_bytes(whole[:length])
        try:
            particles = mb.read(path)
        except ValueError as error:
            messages.append(str(error))
        else:  # A legacy file may end after any section.
            assert np.array_equal(particles.positions, POSITIONS)
            assert particles.radii is None or np.array_equal(particles.radii, ARRAYS["Radius"])
            velocity = particles.attributes.get("velocity", ARRAYS["Vel"])
            assert np.array_equal(velocity, ARRAYS["Vel"])
    assert len(messages) > 20
    assert all("cut off" in message for message in messages)
    assert capfd.readouterr() == ("", "")


@each_form
@pytest.mark.parametrize("count", [b"1000000000", b"999999999999"])
def test_a_header_that_promises_too_much_is_refused(tmp_path, name, count):
    whole = write(tmp_path / name)
    for found in re.finditer(rb'(?:POINTS |NumberOf\w+=")(\d+)', whole):
        (tmp_path / name).write_bytes(whole[: found.start(1)] + count + whole[found.end(1) :])
        with pytest.raises(ValueError, match="cut off"):
            mb.read(tmp_path / name)


@pytest.mark.parametrize("name", ["text.vtk", "old.vtk", "binary.vtk"])
def test_a_mangled_legacy_file_gives_particles_or_an_error(tmp_path, name):
    whole, chance = write(tmp_path / name), random.Random(name)
    for n in range(200):
        start, patch = chance.randrange(len(whole)), chance.choice([b"-", b"9" * 22, b"\xff", b""])
        (path := tmp_path / f"{n}.vtk").write_bytes(whole[:start] + patch + whole[start + 1 :])
        with contextlib.suppress(ValueError):
            assert mb.read(path).positions.shape == (3, 3)


def test_a_grid_of_samples_is_not_particles(tmp_path):
    (tmp_path / "a.vtk").write_text(
        "# vtk DataFile Version 3.0\n\nASCII\nDATASET STRUCTURED_POINTS\n"
    )
    with pytest.raises(ValueError, match="STRUCTURED_POINTS, which has no particles"):
        mb.read(tmp_path / "a.vtk")


def test_real_files_have_the_points_that_their_names_give(data):
    for path in (data / "particles").iterdir():
        count = int(re.search(r"(\d+)_particles", path.name)[1]) + ("bunny" in path.name)
        assert mb.read(path).positions.shape == (count, 3)
    path = data / "particles" / "double_dam_break_frame_26_4732_particles.vtk"
    raw = path.read_bytes().split(b"velocity 3 4732 float\n")[1]
    expected = np.frombuffer(raw, ">f4", 3 * 4732).reshape(-1, 3)
    assert np.array_equal(mb.read(path).attributes["velocity"], expected)
