import numpy as np
import pytest
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOLegacy import vtkPolyDataReader
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

import metaballs as mb

pytestmark = pytest.mark.parametrize("ending", ["vtk", "vtp"])


def saved(mesh, path):
    mesh.save(path)
    reader = vtkPolyDataReader() if path.suffix == ".vtk" else vtkXMLPolyDataReader()
    complaints = []
    reader.AddObserver("ErrorEvent", lambda *event: complaints.append(event))
    reader.SetFileName(str(path))
    reader.Update()
    assert not complaints
    return reader.GetOutput()


def test_vtk_reads_back_every_value(tmp_path, ending):
    attributes = {
        "velocity": [(1.0, 2, 3), (4, 5, 6)],
        'a <b> & "c" 5% é': [0.5, 9.0],
        "name": ["", "Ca é"],
        "id": [-1, 2**40],
        "wet": [True, False],
        "Normals": np.int8([-3, 4]),
    }
    centers = [(665187.3, 5648349.1, 0), (665189, 5648349.1, 0)]
    mesh = mb.mesh(mb.Field(centers, colors=["red", "teal"], attributes=attributes), 0.04)
    read = saved(mesh, tmp_path / f"a.{ending}")
    assert np.array_equal(vtk_to_numpy(read.GetPoints().GetData()), mesh.vertices)
    assert np.array_equal(vtk_to_numpy(read.GetPolys().GetConnectivityArray()), mesh.faces.ravel())
    assert (np.diff(vtk_to_numpy(read.GetPolys().GetOffsetsArray())) == 3).all()
    data = read.GetPointData()
    assert np.array_equal(vtk_to_numpy(data.GetNormals()), mesh.normals)
    assert abs(vtk_to_numpy(data.GetScalars()) - mesh.colors * 255).max() <= 0.501
    words = data.GetAbstractArray("name")
    assert [words.GetValue(n) for n in range(len(mesh.vertices))] == list(mesh.attributes["name"])
    for name in attributes.keys() - {"name"}:
        stored = data.GetArray(name.replace("Normals", "Normals_"))
        assert np.array_equal(vtk_to_numpy(stored), mesh.attributes[name])


def test_any_name_or_word_leaves_the_other_arrays_whole(tmp_path, ending):
    odd = ["<script>'\"]]>", "a\nb", "a\0b", "\udcff", "\uffff", "", "水" * 90]
    attributes = {word: [word] for word in odd} | {"none": np.ones((1, 0)), "last": [7]}
    mesh = mb.mesh(mb.Field([(0, 0, 0)], attributes=attributes), 0.5)
    data = saved(mesh, tmp_path / f"a.{ending}").GetPointData()
    arrays = [data.GetAbstractArray(n) for n in range(1, data.GetNumberOfArrays())]
    expected = [odd[0], "a\nb", "a\ufffdb", "\ufffd", *odd[4:], 7]
    assert [array.GetValue(len(mesh.vertices) - 1) for array in arrays] == expected
    assert [array.GetName() for array in arrays[:3]] == [odd[0], "a_b", "a_b_"]


def test_an_empty_mesh_is_a_valid_file(tmp_path, ending):
    mesh = mb.mesh(mb.Field([(0, 0, 0)], 0, attributes={"velocity": [(1.0, 2, 3)]}))
    assert saved(mesh, tmp_path / f"a.{ending}").GetNumberOfPoints() == 0
