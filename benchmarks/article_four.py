"""Twenty inverse-square balls to a mesh, on 256 samples a side that just hold the surface."""

from collections.abc import Callable, Iterator

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

import metaballs as mb
from benchmarks.harness import Row, faster, seconds
from benchmarks.peers import vtk_threads
from metaballs.classic import cubes
from metaballs.compute.threads import thread_count

SIDE, CELL = 256, 1 / 16


def flying_edges(field: mb.Field) -> Callable[[], int]:
    """A call that meshes the finished field, with normals, and counts the triangles."""
    vtk_threads.use_all_cores()
    low, high = -SIDE // 2 * CELL, (SIDE // 2 - 1) * CELL
    values = field.sample((SIDE,) * 3, ((low,) * 3, (high,) * 3)).astype(np.float32)
    image = vtkImageData(dimensions=values.shape, spacing=(CELL,) * 3, origin=(low,) * 3)
    image.GetPointData().SetScalars(numpy_to_vtk(values.ravel(order="F"), deep=True))
    edges = vtkFlyingEdges3D(compute_normals=True, compute_scalars=False, compute_gradients=False)
    edges.SetInputData(image)
    edges.SetValue(0, field.threshold)

    def contour() -> int:
        edges.Modified()
        edges.Update()
        return edges.GetOutput().GetNumberOfPolys()

    return contour


def run() -> Iterator[Row]:
    swarm, grid = mb.demo("swarm").field, cubes.blank_grid(SIDE, CELL)
    field = swarm.replace(colors=None)

    def ours() -> int:
        return len(mb.mesh(mb.Field(swarm.centers, swarm.radii, falloff=swarm.falloff), CELL).faces)

    def following() -> int:
        return len(cubes.follow_surface(field, grid).mesh.faces)

    job = f"20 inverse-square balls to a mesh at {SIDE}³, with normals"
    for peer, theirs, target in (
        (f"flying edges on {thread_count()} threads, given the field", flying_edges(field), 1.5),
        ("surface following, compiled", following, 5),
    ):
        assert abs(theirs() / ours() - 1) < 0.001, "the meshes differ"
        yield faster(job, seconds(ours), peer, seconds(theirs), target)
