"""Each mesh format, as another program's reader gives it back."""

import lib3mf
import numpy as np
import trimesh
from pxr import Usd, UsdGeom
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOLegacy import vtkPolyDataReader
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader


def _by_trimesh(path):
    mesh = trimesh.load_scene(path, process=False).to_mesh()
    return mesh.vertices, mesh.faces


def _by_lib3mf(path):
    model = lib3mf.get_wrapper().CreateModel()
    model.QueryReader("3mf").ReadFromFile(str(path))
    meshes = model.GetMeshObjects()
    assert meshes.MoveNext()
    mesh = meshes.GetCurrentMeshObject()
    vertices = [vertex.Coordinates[:] for vertex in mesh.GetVertices()]
    return np.array(vertices), np.array([face.Indices[:] for face in mesh.GetTriangleIndices()])


def _by_vtk(path):
    reader = vtkPolyDataReader() if path.suffix == ".vtk" else vtkXMLPolyDataReader()
    reader.SetFileName(str(path))
    reader.Update()
    points, faces = reader.GetOutput().GetPoints(), reader.GetOutput().GetPolys()
    return vtk_to_numpy(points.GetData()), vtk_to_numpy(faces.GetConnectivityArray()).reshape(-1, 3)


def _by_usd(path):
    stage = Usd.Stage.Open(str(path))
    mesh, time = UsdGeom.Mesh(stage.GetPrimAtPath("/metaballs/surface")), stage.GetStartTimeCode()
    faces = np.reshape(mesh.GetFaceVertexIndicesAttr().Get(time), (-1, 3))
    return np.array(mesh.GetPointsAttr().Get(time)), faces


READERS = {
    **dict.fromkeys([".ply", ".stl", ".obj", ".glb"], _by_trimesh),
    ".3mf": _by_lib3mf,
    ".vtk": _by_vtk,
    ".vtp": _by_vtk,
    ".usdc": _by_usd,
}
