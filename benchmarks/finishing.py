"""Clean-up, cuts and mesh files, each beside a library that does the same."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import lib3mf
import manifold3d
import numpy as np
import pymeshlab
import trimesh
from vtkmodules.vtkFiltersCore import vtkQuadricDecimation, vtkWindowedSincPolyDataFilter
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader, vtkXMLPolyDataWriter

import metaballs as mb
from benchmarks.harness import Row, faster, seconds, within
from benchmarks.peers import vtk_threads

SIDE = 15


def rerun(stage: Any) -> None:
    stage.Modified()
    stage.Update()


def clean_up(mesh: mb.Mesh, surface: Any) -> Iterator[Row]:
    smoother = vtkWindowedSincPolyDataFilter(input_data=surface, number_of_iterations=10)
    times = seconds(mesh.smoothed), seconds(partial(rerun, smoother))
    job = f"10 rounds of smoothing on {len(mesh.faces):,} triangles"
    yield faster(job, times[0], "VTK's windowed sinc", times[1], 1)

    decimate = partial(mesh.decimated, len(mesh.faces) // 10)
    decimator = vtkQuadricDecimation(input_data=surface, target_reduction=0.9)
    times = seconds(decimate), seconds(partial(rerun, decimator))
    error = decimate().volume / mesh.volume - 1
    assert abs(error) < 0.05
    yield faster(f"decimating it to a tenth (volume {error:+.1%})", times[0], "VTK", times[1], 2)


def beside_meshlab(mesh: mb.Mesh) -> Iterator[Row]:
    """MeshLab's quadrics with optimal placement, in time and by its own measure of the error."""
    count = len(mesh.faces) // 10

    def theirs() -> pymeshlab.MeshSet:
        meshes = pymeshlab.MeshSet()
        meshes.add_mesh(pymeshlab.Mesh(mesh.vertices, mesh.faces))
        meshes.meshing_decimation_quadric_edge_collapse(
            targetfacenum=count, preservetopology=True, preservenormal=True
        )
        return meshes

    meshes, ours = theirs(), partial(mesh.decimated, count)
    for each in (ours(), mesh):
        meshes.add_mesh(pymeshlab.Mesh(each.vertices, each.faces))
    sampling = dict(sampledmesh=2, samplevert=False, sampleface=True, samplenum=200_000)
    peer, own = (
        meshes.get_hausdorff_distance(targetmesh=n, **sampling)["mean"] / mesh.cell for n in (0, 1)
    )
    yield faster("the same", seconds(ours), "MeshLab", seconds(theirs), 2)
    errors = f"{own:.3f} cells", f"MeshLab: {peer:.3f} cells", f"{own / peer:.2f}x its error"
    yield Row("its mean distance from the original", *errors, "at most 1x", own <= peer)


def cut(mesh: mb.Mesh) -> Row:
    drill = mb.capsule((SIDE / 2, SIDE / 2, -SIDE), (SIDE / 2, SIDE / 2, 2 * SIDE), 2)
    cylinder = manifold3d.Manifold.cylinder(3 * SIDE, 2, 2, 100)

    def bare() -> float:
        arrays = np.array(mesh.vertices), mesh.faces.astype(np.uint64)
        solid = manifold3d.Manifold(manifold3d.Mesh64(*arrays))
        return (solid - cylinder.translate((SIDE / 2, SIDE / 2, -SIDE))).volume()

    assert abs(mesh.cut(drill).volume / bare() - 1) < 0.001
    times = seconds(partial(mesh.cut, drill)), seconds(bare)
    job = "boring through it, with normals and colours"
    return within(job, times[0], "manifold3d on bare triangles", times[1], 2)


def files(mesh: mb.Mesh, surface: Any, folder: Path) -> Iterator[Row]:
    colors = (mesh.colors * 255).astype(np.uint8)
    copy = trimesh.Trimesh(
        mesh.vertices, mesh.faces, vertex_normals=mesh.normals, vertex_colors=colors, process=False
    )
    peers = {
        ending: ("trimesh", partial(copy.export, folder / f"b.{ending}"))
        for ending in ("ply", "stl", "obj", "glb")
    }
    writer = vtkXMLPolyDataWriter(input_data=surface, file_name=str(folder / "b.vtp"))
    writer.SetCompressorTypeToNone()
    writer.EncodeAppendedDataOff()
    peers["vtp"] = "VTK", writer.Write
    mesh.save(folder / "a.3mf")
    model = lib3mf.get_wrapper().CreateModel()
    model.QueryReader("3mf").ReadFromFile(str(folder / "a.3mf"))
    peers["3mf"] = "lib3mf", partial(model.QueryWriter("3mf").WriteToFile, str(folder / "b.3mf"))
    for ending, (peer, theirs) in peers.items():
        ours = seconds(partial(mesh.save, folder / f"a.{ending}"), 0.3)
        yield faster(f"saving it as .{ending}", ours, peer, seconds(theirs, 0.3), 1)


def run() -> Iterator[Row]:
    vtk_threads.use_all_cores()
    random = np.random.default_rng(0)
    centers, colors = random.uniform(0, SIDE, (250, 3)), random.random((250, 3))
    mesh = mb.mesh(mb.Field(centers, random.uniform(0.7, 1.3, 250), colors=colors), 1 / 6)
    with tempfile.TemporaryDirectory() as folder:
        mesh.save(path := Path(folder, "mesh.vtp"))
        reader = vtkXMLPolyDataReader(file_name=str(path))
        reader.Update()
        yield from clean_up(mesh, reader.GetOutput())
        yield from beside_meshlab(mesh)
        yield cut(mesh)
        yield from files(mesh, reader.GetOutput(), Path(folder))
