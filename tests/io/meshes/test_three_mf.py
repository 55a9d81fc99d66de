import re
import zipfile

import lib3mf
import numpy as np
import pytest
from solids import assert_solid, sphere_volume

import metaballs as mb
from metaballs.io.meshes import number_text


def reopened(path):
    """By the 3MF Consortium's own reader, which in this mode refuses what is out of spec."""
    model = lib3mf.get_wrapper().CreateModel()
    reader = model.QueryReader("3mf")
    reader.SetStrictModeActive(True)
    reader.ReadFromFile(str(path))
    assert reader.GetWarningCount() == 0
    return model


def only_mesh(model):
    items = model.GetBuildItems()
    assert items.Count() == 1
    assert items.MoveNext()
    return model.GetMeshObjectByID(items.GetCurrent().GetObjectResourceID())


@pytest.mark.parametrize(
    ("unit", "name"),
    [
        (None, "MilliMeter"),
        ("um", "MicroMeter"),
        ("cm", "CentiMeter"),
        ("m", "Meter"),
        ("in", "Inch"),
    ],
)
def test_it_names_its_unit_and_holds_the_same_solid(tmp_path, unit, name):
    mesh = mb.mesh(mb.Field([(0, 0, 0), (1.5e-6, 0, 0)], 1e-6), 3e-7)
    mesh.save(tmp_path / "a.3mf", unit=unit)
    model = reopened(tmp_path / "a.3mf")
    saved = only_mesh(model)
    vertices = np.array([vertex.Coordinates[:] for vertex in saved.GetVertices()])
    faces = np.array([face.Indices[:] for face in saved.GetTriangleIndices()])
    assert model.GetUnit() == lib3mf.ModelUnit[name]
    assert saved.IsManifoldAndOriented()
    assert np.array_equal(vertices, mesh.vertices.astype(np.float32))
    assert np.array_equal(faces, mesh.faces)
    assert_solid(vertices, faces)


@pytest.mark.parametrize("colors", [["tomato", "navy"], "gold"])
def test_each_corner_has_its_vertexs_colour(tmp_path, colors):
    mesh = mb.mesh(mb.Field([(0, 0, 0), (1.5, 0, 0)], colors=colors), 0.4)
    mesh.save(tmp_path / "a.3mf")
    model = reopened(tmp_path / "a.3mf")
    found = []
    for corners in only_mesh(model).GetAllTriangleProperties():
        group = model.GetColorGroupByID(corners.ResourceID)
        found += [(c.Red, c.Green, c.Blue) for c in map(group.GetColor, corners.PropertyIDs)]
    assert abs(found - 255 * mesh.colors[mesh.faces.ravel()]).max() <= 0.501


@pytest.mark.parametrize("limit", [zipfile.ZIP64_LIMIT, 10_000], ids=["plain", "zip64"])
def test_a_model_of_many_pieces_is_one_sound_zip_on_any_threads(
    tmp_path, monkeypatch, threads, limit
):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", limit)
    monkeypatch.setattr(number_text, "_NUMBERS", 500)
    mesh = mb.mesh(mb.ball((0, 0, 0)), 0.1)
    for count in (1, 3):
        threads(count)
        mesh.save(tmp_path / f"{count}.3mf")
    assert (tmp_path / "1.3mf").read_bytes() == (tmp_path / "3.3mf").read_bytes()
    with zipfile.ZipFile(tmp_path / "3.3mf") as package:
        assert package.testzip() is None
    model = reopened(tmp_path / "3.3mf")
    assert [
        face.Indices[:] for face in only_mesh(model).GetTriangleIndices()
    ] == mesh.faces.tolist()


def test_an_empty_mesh_builds_nothing(tmp_path):
    mb.mesh(mb.Field([])).save(tmp_path / "a.3mf")
    assert reopened(tmp_path / "a.3mf").GetBuildItems().Count() == 0


def test_a_mesh_that_readers_would_spoil_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"3MF hold only float32.*save it as PLY"):
        mb.mesh(mb.ball((5648349.1, 0, 0), 0.5)).save(tmp_path / "a.3mf")


def test_a_mesh_too_large_for_readers_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"up to 1e\+09, and this mesh has one of"):
        mb.mesh(mb.ball((0, 0, 0), 1e10), 5e9).save(tmp_path / "a.3mf")


def test_the_command_writes_it_and_tells_the_measures(command, tmp_path):
    (tmp_path / "two.csv").write_text("x,y,z\n0,0,0\n20,0,0\n")
    said = command("mesh", "two.csv", "-o", "two.3mf", "--radius", 2, "--cell", 0.1, "--unit", "cm")
    found = re.search(
        r"size (\S*) x (\S*) x (\S*) cm .*, volume (.*), area (.*), (.*) pieces", said
    )
    expected = [24, 4, 4, 2 * sphere_volume(2), 32 * np.pi, 2]
    assert [*map(float, found.groups())] == pytest.approx(expected, rel=0.005)
    assert reopened(tmp_path / "two.3mf").GetUnit() == lib3mf.ModelUnit.CentiMeter
