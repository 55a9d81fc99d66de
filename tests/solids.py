"""The guarantee that every mesh makes, checked from its triangles alone."""

import manifold3d
import numpy as np
import trimesh
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree


def _welded(points):
    """As `np.unique` of rows, in a third of the time."""
    ordered = points[order := np.lexsort(points.T)]
    firsts = np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)]
    numbers = np.empty(len(points), int)
    numbers[order] = firsts.cumsum() - 1
    return ordered[firsts], numbers


def assert_solid(vertices, faces):
    """Closed, manifold, consistently wound and free of flat triangles, after welding."""
    assert len(faces)
    vertices, welded = _welded(np.asarray(vertices, float))
    faces = welded[faces]
    a, b, c = vertices[faces.T]
    assert np.cross(b - a, c - a).any(axis=1).all(), "a triangle has no area"

    starts, ends = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    forward, backward = starts * len(vertices) + ends, ends * len(vertices) + starts
    order, partners = forward.argsort(), backward.argsort()
    assert (np.diff(forward[order]) > 0).all(), "an edge is used twice in one direction"
    assert np.array_equal(forward[order], backward[partners]), "an edge has no partner"

    # Going round a vertex from one outgoing edge to the next must meet all of them.
    twins = np.empty_like(order)
    twins[partners] = order
    step, fan = twins - twins % 3 + (twins + 1) % 3, np.arange(len(starts))
    for _ in range(8):
        fan, step = np.minimum(fan, fan[step]), step[step]
    assert (fan == np.arange(len(fan))).sum() == len(vertices), (
        "a vertex is loose, or joins two sheets"
    )


def assert_sound(mesh):
    assert_solid(mesh.vertices, mesh.faces)
    assert np.allclose(np.linalg.norm(mesh.normals, axis=1), 1, atol=1e-3)


def crossing_pairs(vertices, faces):
    """(N, 2): triangles of which one has an edge through the other, by Möller-Trumbore."""
    corners = (vertices - vertices[0])[faces]
    middles, lows, highs = corners.mean(axis=1), corners.min(axis=1), corners.max(axis=1)
    radii = np.linalg.norm(corners - middles[:, None], axis=2).max(axis=1)
    near = KDTree(middles).query_ball_point(middles, 2 * radii, return_sorted=False)
    i, j = np.arange(len(faces)).repeat([len(found) for found in near]), np.concatenate(near)
    i, j = (side[(radii[i] >= radii[j]) & (i != j)] for side in (i, j))
    i, j = (side[((lows[i] < highs[j]) & (lows[j] < highs[i])).all(axis=1)] for side in (i, j))
    crossed, dot = np.zeros(len(i), bool), lambda a, b: np.einsum("ij,ij->i", a, b)
    for ours, theirs in ((corners[i], corners[j]), (corners[j], corners[i])):
        b, c = ours[:, 1] - ours[:, 0], ours[:, 2] - ours[:, 0]
        normal = np.cross(b, c)
        for n in range(3):
            start, way = theirs[:, n] - ours[:, 0], theirs[:, n - 1] - theirs[:, n]
            fall, turn = -dot(way, normal), np.cross(start, way)
            steep = fall * fall > 1e-14 * dot(normal, normal) * dot(way, way)
            t, u, v = [dot(start, normal), dot(c, turn), -dot(b, turn)] / np.where(steep, fall, 1)
            crossed |= steep & (np.min([t, 1 - t, u, v, 1 - u - v], axis=0) > 1e-6)
    return np.unique(np.sort(np.column_stack([i, j])[crossed], axis=1), axis=0)


def assert_uncrossed(mesh):
    assert crossing_pairs(mesh.vertices, mesh.faces).tolist() == []


def piece_volumes(mesh):
    """The signed volume of each connected surface, from the largest down."""
    pieces = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).split(repair=False)
    centred = (piece.apply_translation(-piece.vertices[0]) for piece in pieces)
    return sorted((piece.volume for piece in centred), key=abs, reverse=True)


def shell_volumes(mesh):
    """The same, in the order of their first vertices. It is quick where there are thousands."""
    edges = mesh.faces[:, :2].ravel(), mesh.faces[:, 1:].ravel()
    graph = coo_array((np.ones(len(edges[0])), edges), (len(mesh.vertices),) * 2)
    labels = connected_components(graph, directed=False)[1]
    firsts = np.unique(labels, return_index=True)[1]
    a, b, c = (mesh.vertices - mesh.vertices[firsts[labels]])[mesh.faces.T]
    return np.bincount(labels[mesh.faces[:, 0]], np.einsum("ij,ij->i", a, np.cross(b, c))) / 6


def points_on(mesh, count):
    return trimesh.sample.sample_surface(
        trimesh.Trimesh(mesh.vertices, mesh.faces, process=False), count, seed=0
    )[0]


def distances_to(mesh, points):
    """By VTK."""
    from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
    from vtkmodules.vtkCommonCore import vtkPoints
    from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
    from vtkmodules.vtkFiltersCore import vtkImplicitPolyDataDistance

    corners, cells, surface = vtkPoints(), vtkCellArray(), vtkPolyData()
    corners.SetData(numpy_to_vtk(np.array(mesh.vertices), deep=True))
    cells.SetData(3, numpy_to_vtkIdTypeArray(mesh.faces.astype(np.int64).ravel(), deep=True))
    surface.SetPoints(corners)
    surface.SetPolys(cells)
    (distance := vtkImplicitPolyDataDistance()).SetInput(surface)
    return np.abs([distance.EvaluateFunction(point) for point in points])


def as_manifold(mesh):
    vertices, faces = np.array(mesh.vertices), mesh.faces.astype(np.uint64)
    return manifold3d.Manifold(manifold3d.Mesh64(vertices, faces))


def sphere_volume(radius):
    return 4 / 3 * np.pi * radius**3
