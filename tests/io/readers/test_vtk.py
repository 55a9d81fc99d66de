import re

import numpy as np
import pytest
from particle_files import POINTS, SAMPLES, VTK_ARRAYS, VTK_FORMS
from vtkmodules import vtkIOLegacy, vtkIOXML
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes, vtkPolyData
from vtkmodules.vtkFiltersGeneral import vtkVertexGlyphFilter

import metaballs as mb

each_form = pytest.mark.parametrize("name", VTK_FORMS)


@each_form
def test_every_form_gives_the_same_particles(read, name):
    particles = read(name, SAMPLES[name])
    assert np.array_equal(particles.positions, POINTS)
    assert np.array_equal(particles.radii, VTK_ARRAYS["Radius"])
    assert np.allclose(particles.colors * 255, VTK_ARRAYS["RGB"])
    assert np.array_equal(particles.attributes["velocity"], VTK_ARRAYS["Vel"])
    assert particles.attributes["id"].tolist() == [7, 8, 9]
    assert particles.attributes["wet"].tolist() == [1, 0, 1]
    assert particles.attributes["phase"].tolist() == ["foam", "sea water", "foam"]


@each_form
def test_a_cut_off_file_is_an_error_and_never_other_numbers(read, name):
    whole, messages = SAMPLES[name], []
    for length in range(40, len(whole) - 1, {"text.vtk": 1}.get(name, 13)):
        if name == "text.vtk" and re.fullmatch(rb"[\d.][\d.]", whole[length - 1 : length + 1]):
            continue  # Nothing shows that a number had more digits.
        try:
            particles = read(name, whole[:length])
        except ValueError as error:
            messages.append(str(error))
        else:  # A legacy file may end after any section.
            assert np.array_equal(particles.positions, POINTS)
            assert particles.radii is None or np.array_equal(particles.radii, VTK_ARRAYS["Radius"])
            velocity = particles.attributes.get("velocity", VTK_ARRAYS["Vel"])
            assert np.array_equal(velocity, VTK_ARRAYS["Vel"])
    assert len(messages) > 20
    assert all("cut off" in message for message in messages)


def test_the_pieces_of_a_file_are_one_cloud(read):
    whole = SAMPLES["base64.vtp"]
    piece = re.search(rb"(?s)<Piece.*</Piece>", whole)[0]
    particles = read("a.vtp", whole.replace(piece, piece + b'<Piece NumberOfPoints="0"/>' + piece))
    assert np.array_equal(particles.positions, [*POINTS, *POINTS])
    assert particles.attributes["id"].tolist() == [7, 8, 9] * 2


def polydata(**arrays):
    dataset = vtkPolyData(points=vtkPoints(data=numpy_to_vtk(POINTS, deep=True)))
    for name, values in arrays.items():
        (array := numpy_to_vtk(values, deep=True)).SetName(name)
        dataset.GetPointData().AddArray(array)
    return dataset


@pytest.mark.parametrize("form", [1, 2], ids=["text", "binary"])
def test_byte_scalars_edge_flags_and_unnamed_components(tmp_path, form):
    arrays = dict(Type=np.uint8([0, 3, 254]), edge=np.uint8([1, 0, 1]), force=POINTS, id=POINTS[0])
    dataset, path = polydata(**arrays), tmp_path / "a.vtk"
    dataset.GetPointData().SetActiveScalars("Type")
    dataset.GetPointData().SetActiveAttribute("edge", vtkDataSetAttributes.EDGEFLAG)
    for component in (0, 2):
        dataset.GetPointData().GetArray("force").SetComponentName(component, "some")
    vtkIOLegacy.vtkPolyDataWriter(input_data=dataset, file_name=str(path), file_type=form).Write()
    for keyword in (b"COLOR_SCALARS Type 1", b"EDGE_FLAGS", b"some\n\nsome"):
        assert keyword in path.read_bytes()
    particles = mb.read(path)
    assert particles.colors is None
    assert particles.attributes["Type"].dtype == np.uint8
    for name, values in arrays.items():
        assert np.array_equal(particles.attributes[name], values)


@pytest.mark.parametrize("mode", range(3), ids=["text", "base64", "appended"])
def test_time_steps_are_frames(tmp_path, mode):
    dataset, path = polydata(heat=np.arange(3.0)), tmp_path / "a.vtp"
    writer = vtkIOXML.vtkXMLPolyDataWriter(input_data=dataset, file_name=str(path), data_mode=mode)
    writer.SetNumberOfTimeSteps(2)
    writer.Start()
    for step in range(2):
        dataset.GetPoints().SetPoint(0, step, 0, 0)
        dataset.GetPoints().GetData().Modified()
        writer.WriteNextTime(step)
    writer.Stop()
    frames = list(mb.read_frames(path))
    assert [frame.positions[:, 0].tolist() for frame in frames] == [[0, -4, 0], [1, -4, 0]]
    assert [frame.attributes["heat"].tolist() for frame in frames] == [[0, 1, 2]] * 2


def test_a_grid_of_samples_is_not_particles(tmp_path):
    (tmp_path / "a.vtk").write_text(
        "# vtk DataFile Version 3.0\n\nASCII\nDATASET STRUCTURED_POINTS\n"
    )
    with pytest.raises(ValueError, match="STRUCTURED_POINTS, which has no particles"):
        mb.read(tmp_path / "a.vtk")


@pytest.mark.parametrize("name", ["cube_8_particles.vtu", "fluid_250_particles.vtu"])
def test_real_xml_files_agree_with_vtk(data, name):
    reader = vtkIOXML.vtkXMLUnstructuredGridReader(file_name=str(data / "particles" / name))
    reader.Update()
    particles, theirs = mb.read(data / "particles" / name), reader.GetOutput()
    assert np.array_equal(particles.positions, vtk_to_numpy(theirs.GetPoints().GetData()))
    assert len(particles.attributes) == theirs.GetPointData().GetNumberOfArrays()
    for name, values in particles.attributes.items():
        assert np.array_equal(values, vtk_to_numpy(theirs.GetPointData().GetArray(name)))


def test_real_files_have_the_points_that_their_names_give(data):
    for path in (data / "particles").iterdir():
        count = int(re.search(r"(\d+)_particles", path.name)[1]) + ("bunny" in path.name)
        assert mb.read(path).positions.shape == (count, 3)
    path = data / "particles" / "double_dam_break_frame_26_4732_particles.vtk"
    raw = path.read_bytes().split(b"velocity 3 4732 float\n")[1]
    expected = np.frombuffer(raw, ">f4", 3 * 4732).reshape(-1, 3)
    assert np.array_equal(mb.read(path).attributes["velocity"], expected)


@pytest.mark.parametrize(
    ("name", "writer"),
    [("a.vtk", vtkIOLegacy.vtkPolyDataWriter), ("a.vtp", vtkIOXML.vtkXMLPolyDataWriter)],
)
def test_cell_data_that_may_be_the_points_is_named(tmp_path, capsys, name, writer):
    cloud = vtkVertexGlyphFilter()(polydata())
    cloud.cell_data.AddArray(sizes := numpy_to_vtk(np.ones(len(POINTS)), deep=True))
    sizes.SetName("radius")
    writer(input_data=cloud, file_name=str(tmp_path / name)).Write()
    assert mb.read(tmp_path / name).radii is None
    assert "cell data 'radius' is left out" in capsys.readouterr().err
