"""Meshes that are given, loaded, transformed and joined."""

import pickle

import numpy as np
import pytest
import trimesh
from solids import as_manifold, assert_solid, assert_sound, assert_uncrossed, sphere_volume

import metaballs as mb

CUBE = trimesh.creation.box((2, 2, 2))
V, F = np.array(CUBE.vertices), np.array(CUBE.faces)


def lumps(seed, **options):
    random = np.random.default_rng(seed)
    return mb.Field(random.uniform(-2, 2, (6, 3)), random.uniform(0.6, 1.4, 6), **options)


def two_cubes(second, faces=F):
    return np.vstack([V, second]), np.vstack([F, faces + 8])


def test_given_triangles_are_kept_and_gain_normals_and_a_cell():
    ball = trimesh.creation.icosphere(3, 5)
    vertices, faces = np.array(ball.vertices), np.array(ball.faces)
    mesh = mb.Mesh(vertices, faces, colors="red")
    vertices[:], faces[:] = 0, 0
    assert np.array_equal(mesh.vertices, ball.vertices)
    assert np.array_equal(mesh.faces, ball.faces)
    assert mesh.normals == pytest.approx(ball.vertices / 5, abs=0.02)
    assert mesh.cell == pytest.approx(np.median(ball.edges_unique_length))
    assert (mesh.volume, mesh.area) == pytest.approx((ball.volume, ball.area))
    assert (mesh.colors == (1, 0, 0)).all()
    assert repr(pickle.loads(pickle.dumps(mesh))) == "<Mesh: 1,280 triangles, not remeshed>"
    assert_sound(mesh.smoothed().decimated(200))


def test_a_soup_is_welded_and_a_cavity_is_counted_however_far_away():
    vertices, faces = two_cubes(V / 2, F[:, ::-1])
    mesh = mb.Mesh((vertices[faces].reshape(-1, 3) + 4e9).tolist(), np.arange(72).reshape(-1, 3))
    assert (len(mesh.vertices), mesh.pieces, mesh.cavities) == (16, 1, 1)
    assert mesh.volume == pytest.approx(7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((V[:, :2], F), r"vertices must have the shape \(N, 3\)"),
        ((V * np.nan, F), "vertices"),
        ((V, F[:, :2]), r"the shape \(F, 3\)"),
        ((V, []), r"the shape \(F, 3\)"),
        ((V, [[0, 1, 2], [0, 1, 2, 3]]), "three vertices to each row"),
        ((V, F / 1), "must be integers"),
        ((V, F + 1), "not among its 8"),
        ((V, F - 1), "not among its 8"),
        ((V, F[1:]), "is not closed, near"),
        ((V, [*F, (0, 0, 1)]), "no area"),
        ((V, [F[0, ::-1], *F[1:]]), "wind opposite ways"),
        ((V, F[:, ::-1]), "inside out"),
        (two_cubes(V + 9, F[:, ::-1]), "inside out"),
        (two_cubes(V + (2, 2, 0)), r"more than two faces, near \(1, 1, 0\)"),
        (two_cubes(V + 2), r"one vertex, near \(1, 1, 1\)"),
        (two_cubes(V + (0.3, 0.5, 0.7)), "cross"),
        (two_cubes(V / 2), "buried"),
    ],
)
def test_what_is_not_a_solid_is_refused_with_its_fault(arguments, message):
    with pytest.raises(ValueError, match=message):
        mb.Mesh(*arguments)


@pytest.mark.parametrize("ending", ["stl", "obj", "ply", "3mf", "glb"])
def test_loading_undoes_saving(tmp_path, capsys, ending):
    mesh = mb.mesh(lumps(1, colors="tomato")).cut(mb.Mesh(V, F))
    mesh.save(path := tmp_path / f"a.{ending}", up="-x", unit="in")
    loaded = mb.Mesh.load(path, up="-x", unit="in")
    assert_sound(loaded)
    assert loaded.vertices[loaded.faces] == pytest.approx(mesh.vertices[mesh.faces], abs=1e-5)
    assert ending == "stl" or loaded.colors == pytest.approx(mesh.colors, abs=0.01)
    assert not capsys.readouterr().err


def test_a_file_with_a_hole_and_a_flipped_face_keeps_its_triangles(tmp_path, capsys):
    trimesh.Trimesh(V, [F[0, ::-1], *F[2:]], process=False).export(tmp_path / "a.stl")
    mesh = mb.Mesh.load(tmp_path / "a.stl")
    assert (len(mesh.faces), mesh.volume) == (12, pytest.approx(8))
    assert "not closed" in capsys.readouterr().err


def test_a_file_of_bodies_that_overlap_is_remeshed_with_a_note_and_its_colours(tmp_path, capsys):
    a = trimesh.creation.icosphere(3)
    b = a.copy().apply_translation((1.2, 0.1, 0))
    a.visual.vertex_colors, b.visual.vertex_colors = (255, 0, 0), (0, 0, 255)
    (a + b).export(tmp_path / "a.ply")
    mesh = mb.Mesh.load(tmp_path / "a.ply")
    assert "so it is remeshed" in capsys.readouterr().err
    assert_sound(mesh)
    assert mesh.volume == pytest.approx((as_manifold(a) + as_manifold(b)).volume(), rel=0.01)
    assert mesh.colors[mesh.vertices[:, 0] < 0, 0].min() > 0.99
    assert mesh.colors[mesh.vertices[:, 0] > 1.2, 2].min() > 0.99


@pytest.mark.parametrize("name", ["plate_holes.STL", "teapot.stl"])
def test_real_files_load_as_solids(data, name):
    mesh, peer = mb.Mesh.load(data / "parts" / name), trimesh.load(data / "parts" / name)
    assert_sound(mesh)
    assert_uncrossed(mesh)
    assert mesh.size == pytest.approx(peer.extents, rel=0.01)


@pytest.mark.parametrize(
    "change",
    [
        lambda thing: thing.moved((1, -2, 3)),
        lambda thing: thing.rotated(40, (1, 2, 3), about=(1, 0, 2)),
        lambda thing: thing.scaled(3),
        lambda thing: thing.scaled((2, -1, 0.5), about=(0, 1, 0)),
        lambda thing: thing.mirrored((1, 1, 0), about=(2, 0, 0)),
    ],
)
def test_a_mesh_is_transformed_as_its_field_is(change):
    field = lumps(2, attributes={"velocity": [(1.0, 2.0, 3.0)] * 6})
    before = mb.mesh(field, tolerance=0.005)
    mesh, field = change(before), change(field)
    assert_sound(mesh)
    assert mesh.volume > 0
    slopes = field.gradient(mesh.vertices)
    sizes = np.linalg.norm(slopes, axis=1)
    assert (abs(field(mesh.vertices) - 1) / sizes).max() < 1.5 * mesh.tolerance
    assert np.einsum("ij,ij->i", mesh.normals, -slopes / sizes[:, None]).mean() > 0.999
    assert abs(mesh.attributes["velocity"] - field.attributes["velocity"][0]).max() < 1e-4


def test_a_quarter_turn_is_exact():
    assert np.array_equal(abs(mb.Mesh(V, F).rotated(90, "x").rotated(270).vertices), abs(V))


@pytest.mark.parametrize(("up", "low"), [("z", (-20, -40, 0)), ("-y", (-20, -80, -10))])
def test_a_mesh_is_fitted_and_stood_on_the_origin(up, low):
    mesh = mb.Mesh(V * (2, 4, 1) + 7, F).fitted(80).centered(up)
    assert mesh.size == pytest.approx((40, 80, 20))
    assert mesh.vertices.min(axis=0) == pytest.approx(low)


def test_the_largest_piece_keeps_its_cavity_but_not_what_is_loose_in_it():
    parts = [V * 0.5 + 9, V * 3, V * 2, V]
    faces = [F, F + 8, F[:, ::-1] + 16, F + 24]
    mesh = mb.Mesh(np.vstack(parts), np.vstack(faces)).largest_piece()
    assert [shell.volume for shell in mesh.shells] == pytest.approx([216, -64])


def test_two_balls_join_to_the_volume_of_their_union():
    a = mb.mesh(mb.ball((0, 0, 0), color="red", attributes={"tag": "a"}))
    both = a.joined(mb.ball((1, 0, 0), color="lime", attributes={"heat": 2.0}))
    assert_sound(both)
    assert both.volume == pytest.approx(2 * sphere_volume(1) - 5 * np.pi / 12, rel=0.002)
    left, right = both.vertices[:, 0] < 0.49, both.vertices[:, 0] > 0.51
    assert abs(both.colors[left] - (1, 0, 0)).max() < 1e-3
    assert abs(both.colors[right] - (0, 1, 0)).max() < 1e-3
    assert [set(both.attributes["tag"][side]) for side in (left, right)] == [{"a"}, {""}]
    assert both.attributes["heat"][left | right] == pytest.approx(2 * right[left | right])
    assert both.normals[right] == pytest.approx(both.vertices[right] - (1, 0, 0), abs=0.02)


@pytest.mark.parametrize(
    ("offset", "volume", "pieces"),
    [((0, 0, 0), 8, 1), ((1, 1, 1), 15, 1), ((2, 1, 0), 16, 1), ((2, 2, 0), 16, 2), (9, 16, 2)],
)
def test_cubes_that_overlap_touch_or_miss_join_exactly(offset, volume, pieces):
    both = mb.Mesh(V, F).joined(mb.Mesh(V + offset, F))
    assert_solid(both.vertices.astype(np.float32), both.faces)
    assert (both.volume, both.pieces) == (pytest.approx(volume, rel=1e-5), pieces)


@pytest.mark.parametrize("seed", range(6))
def test_a_join_is_a_cut_and_the_cutter(seed):
    base = (None, None, 0), None
    a, b = mb.mesh(lumps(seed), 0.25, base), mb.mesh(lumps(seed + 9), bounds=base)
    both = a.joined(b)
    assert_solid(both.vertices.astype(np.float32), both.faces)
    assert mb.Mesh(both.vertices.astype(np.float32), both.faces).pieces == both.pieces
    assert both.volume == pytest.approx(a.cut(b).volume + b.volume, rel=1e-4)


def test_an_empty_mesh_is_an_operand_too():
    cube = mb.Mesh(V, F)
    nothing = cube.cut(cube).rotated(9).fitted(1).centered().largest_piece()
    assert nothing.joined(cube).volume == cube.joined(nothing).volume == pytest.approx(8)
    with pytest.raises(TypeError, match="joined takes a Field or a Mesh"):
        cube.joined("cube.stl")


def painted_share(mesh, faces, color):
    """How much of these faces' area has this colour, where vertices blend across them."""
    alike = (abs(mesh.colors - color).max(axis=1) < 1e-3)[mesh.faces[faces]].mean(axis=1)
    areas = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).area_faces[faces]
    return np.average(alike, weights=areas)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", ["joined", "cut"])
def test_colours_do_not_spread_from_a_rim_over_large_faces(method, seed):
    random = np.random.default_rng(seed)
    plate = mb.Mesh(V * (9, 9, 1), F, colors="lime")
    peg = mb.Mesh(V * (1, 2, 6), F, colors="red").rotated(25, random.normal(size=3))
    both = getattr(plate, method)(peg)
    assert_sound(both)
    assert_uncrossed(both)
    on_plate = abs(abs(both.vertices / (9, 9, 1)).max(axis=1)[both.faces] - 1).max(axis=1) < 1e-5
    on_plate &= np.ptp(both.vertices[both.faces], axis=1).min(axis=1) < 1e-5
    assert painted_share(both, on_plate, (0, 1, 0)) > 0.999
    assert painted_share(both, ~on_plate, (1, 0, 0)) > 0.96


def test_a_side_with_no_colours_takes_none_from_the_seam():
    both = mb.Mesh(V * (9, 9, 1), F).joined(mb.Mesh(V * (1, 1, 3), F, colors="red"))
    assert both.colors[abs(both.vertices[:, 2]) < 1.001, 0].max() < 0.5
