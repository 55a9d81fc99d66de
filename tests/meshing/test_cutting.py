import math

import numpy as np
import pytest
import trimesh
from solids import as_manifold, assert_solid, assert_sound, sphere_volume

import metaballs as mb
from metaballs.meshing.own_faces import lined

BASE = ((None, None, 0), None)


def assert_printable(mesh, tmp_path):
    assert_sound(mesh)
    mesh.save(tmp_path / "a.stl", unit="in")
    saved = trimesh.load_mesh(tmp_path / "a.stl", process=False)
    assert_solid(saved.vertices, saved.faces)


@pytest.mark.parametrize("tilt", [0, 37])
def test_a_bore_is_true_along_its_length_and_has_a_sharp_rim(tmp_path, tilt):
    drill = mb.capsule((0, 0, -1000), (0, 0, 1000), 3).rotated(tilt, "x")
    bead = mb.mesh(mb.ball((0, 0, 0), 10), 0.6).cut(drill)
    assert_printable(bead, tmp_path)
    solid = as_manifold(bead).rotate((-tilt, 0, 0))
    for height in np.linspace(-9.4, 9.4, 21):
        hole = min(solid.slice(height).to_polygons(), key=lambda loop: abs(loop).max())
        assert np.linalg.norm(hole, axis=1) == pytest.approx(3, rel=0.005)
    half_length = math.sqrt(10**2 - 3**2)
    assert solid.bounding_box()[5] == pytest.approx(half_length, rel=0.002)
    assert bead.volume == pytest.approx(sphere_volume(half_length), rel=0.005)
    assert (solid.genus(), bead.pieces) == (1, 1)

    surface = trimesh.Trimesh(bead.vertices, bead.faces, process=False)
    facing = np.einsum("fcx,fx->fc", bead.normals[bead.faces], surface.face_normals)
    assert np.average(facing.mean(axis=1), weights=surface.area_faces) > 0.98


def test_a_slot_with_sharp_edges_is_true_and_takes_few_triangles(tmp_path):
    block = mb.mesh(mb.box((0, 0, 0), (6, 6, 6), 1), 0.3)
    slotted = block.cut(mb.box((0.01, 0.02, 0.03), (3, 1.5, 9), 0.25))
    assert_printable(slotted, tmp_path)
    hole = min(as_manifold(slotted).slice(0).to_polygons(), key=lambda loop: abs(loop).max())
    assert np.ptp(hole, axis=0) == pytest.approx((3, 1.5), rel=0.005)
    assert len(slotted.faces) < 3 * len(block.faces)


def test_colours_and_attributes_survive():
    attributes = {"heat": [0.0, 1.0], "spin": np.eye(2, 3), "kind": [4, 7], "tag": ["a", "b"]}
    field = mb.Field([(-1, 0, 0), (1, 0, 0)], colors=["red", "blue"], attributes=attributes)
    mesh = mb.mesh(field, 0.1, BASE)
    cut = mesh.cut(mb.capsule((-1.3, 0, -5), (-1.3, 0, 5), 0.3))

    before = {tuple(vertex): row for row, vertex in enumerate(mesh.vertices)}
    rows = np.array([before.get(tuple(vertex), -1) for vertex in cut.vertices])
    old = rows >= 0
    assert old.sum() > 0.9 * len(mesh.vertices)
    assert cut.colors[old] == pytest.approx(mesh.colors[rows[old]], abs=1e-6)
    assert cut.colors[~old, 0].min() > 0.99
    for name in ("heat", "spin"):
        assert cut.attributes[name].dtype == np.float32
        assert cut.attributes[name][old] == pytest.approx(
            mesh.attributes[name][rows[old]], abs=1e-6
        )
    assert np.array_equal(cut.attributes["tag"][old], mesh.attributes["tag"][rows[old]])
    assert set(cut.attributes["kind"][cut.vertices[:, 0] < -0.5]) == {4}


def test_a_cutter_with_a_colour_paints_the_wall():
    mesh = mb.mesh(mb.ball((0, 0, 0), 3, color="red"))
    hollow = mesh.cut(mb.ball((0, 0, 0), 2, color="lime"))
    inner = np.linalg.norm(hollow.vertices, axis=1) < 2.5
    assert abs(hollow.colors - np.where(inner[:, None], (0, 1, 0), (1, 0, 0))).max() < 1e-3
    assert hollow.volume == pytest.approx(mesh.volume - sphere_volume(2), rel=0.002)


@pytest.mark.parametrize("seed", range(12))
def test_meshes_that_share_a_grid_a_cap_and_even_balls_cut_cleanly(tmp_path, seed):
    random = np.random.default_rng(seed)
    centers = random.integers(-3, 4, (7, 3)) * (0.75, 0.75, 0.25) + (100 * (seed % 2), 0, 0)
    a, b = (mb.mesh(mb.Field(c), 0.25, BASE) for c in (centers[:4], centers[4 - seed % 3 :]))
    cut = a.cut(b)
    assert_printable(cut, tmp_path)
    shared = (as_manifold(a) ^ as_manifold(b)).volume()
    assert cut.volume == pytest.approx(a.volume - shared, abs=1e-3 * a.volume)
    assert_printable(cut.cut(mb.ball(centers[0] + 0.5, 0.4)), tmp_path)


def test_a_cut_may_part_a_mesh_miss_it_or_leave_nothing():
    mesh = mb.mesh(mb.ball((0, 0, 0), color="red"))
    assert mesh.cut(mb.box((0, 0, 0), (9, 9, 0.8))).pieces == 2
    assert mesh.cut(mb.ball((50, 0, 0))).volume == mesh.volume
    for everything in (mesh, mb.ball((0, 0, 0), 100)):
        nothing = mesh.cut(everything)
        assert (len(nothing.vertices), len(nothing.faces), nothing.volume) == (0, 0, 0)
    assert not len(nothing.cut(mesh).faces)


def test_what_cannot_cut_is_named():
    mesh = mb.mesh(mb.ball((0, 0, 0)))
    with pytest.raises(TypeError, match="a Field or a Mesh, not 'drill'"):
        mesh.cut("drill")
    with pytest.raises(ValueError, match="this one is 2D"):
        mesh.cut(mb.ball((0, 0)))
    with pytest.raises(ValueError, match="cell is for cutting with a field"):
        mesh.cut(mesh, cell=0.1)


def saved_corners(path):
    """The positions and the normals of each face's corners."""
    if path.suffix == ".usda":
        from pxr import Usd, UsdGeom

        mesh = UsdGeom.Mesh(
            (_stage := Usd.Stage.Open(str(path))).GetPrimAtPath("/metaballs/surface")
        )
        assert mesh.GetNormalsInterpolation() == "faceVarying"
        points = np.array(mesh.GetPointsAttr().Get())[mesh.GetFaceVertexIndicesAttr().Get()]
        return points.reshape(-1, 3, 3), np.reshape(mesh.GetNormalsAttr().Get(), (-1, 3, 3))
    (saved,) = trimesh.load_scene(path, process=False).geometry.values()
    assert_solid(saved.vertices, saved.faces)
    return saved.triangles, saved.vertex_normals[saved.faces]


@pytest.mark.parametrize("ending", ["obj", "glb", "usda"])
def test_each_side_of_a_rim_has_its_own_normal_in_a_file(tmp_path, ending):
    block = mb.mesh(mb.box((0, 0, 0), 4, 0.3), 0.05).decimated(4000)
    block = block.cut(mb.capsule((0, 0, -4), (0.5, 0, 4), 1), 0.1).cut(mb.ball((2, 2, 2), 1.5), 0.1)
    block.rotated(20).save(path := tmp_path / f"a.{ending}")
    corners, normals = saved_corners(path)
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    sizes = np.linalg.norm(areas, axis=1)
    askew = np.einsum("fcx,fx->fc", normals, areas).min(axis=1) < 0.9 * sizes
    assert sizes[askew].sum() < 0.002 * sizes.sum()


def test_smoothing_and_hollowing_keep_the_normals_of_a_rim():
    solid = mb.mesh(mb.ball((0, 0, 0), 3), 0.3).cut(mb.ball((0, 0, 4), 2), 0.2)
    rims = solid.data.rims
    assert rims.any()
    assert np.array_equal(solid.smoothed(2).data.rims, rims)
    hollow = lined(solid.data, mb.mesh(mb.ball((0, 0, 0)), 0.3).data)
    assert np.array_equal(np.flatnonzero(hollow.rims), np.flatnonzero(rims))


def test_lettering_is_engraved_with_its_own_faces():
    word = mb.text("Zoë", 12, weight=700)
    plate = mb.mesh(mb.box((9, 4, 0), (30, 20, 2), 0))
    engraved = plate.cut(word.extruded(3))
    assert_sound(engraved)
    assert plate.volume - engraved.volume == pytest.approx(mb.mesh(word.extruded(1)).volume, 1e-5)
