"""`metaballs mesh` on mesh files, and its options for a slicer."""

from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image
from solids import assert_solid, distances_to, points_on, sphere_volume

import metaballs as mb


@pytest.fixture
def brick(command):
    """40 x 20 x 10, away from the origin."""
    brick = trimesh.creation.box((40, 20, 10)).apply_translation((100, 50, 30))
    brick.export("a.stl")
    return brick


def shells(path):
    """From the outside in."""
    saved = trimesh.load_mesh(path)
    assert_solid(saved.vertices, saved.faces)
    return sorted(saved.split(repair=False), key=lambda shell: -abs(shell.volume))


@pytest.mark.parametrize("ending", ["stl", "obj", "3mf", "glb", "ply"])
def test_a_mesh_file_keeps_its_own_triangles(command, brick, ending):
    mb.Mesh.load("a.stl").save(f"b.{ending}")
    said = command("mesh", f"b.{ending}", "-o", "c.stl")
    assert "12 triangles, not remeshed" in said
    assert trimesh.load("c.stl").bounds == pytest.approx(brick.bounds)


def test_a_ply_is_points_if_an_option_asks_or_its_faces_have_holes(command, brick):
    brick.export("a.ply")
    assert "8 pieces" in command(*["mesh", "a.ply", "-o", "b.stl", "--radius", "1"])
    brick.export("a0.ply")
    for line in "render a{}.ply -o b.gif", "mesh a{}.ply -o b{}.stl":
        with pytest.raises(SystemExit, match="for its points give --scan or --no-scan"):
            command(*line.split())
    assert "1 frame made" in command("mesh", "a{}.ply", "-o", "b{}.stl", "--no-scan", "--cell", 2)
    trimesh.Trimesh(brick.vertices, brick.faces[1:]).export("a.ply")
    assert "--faces keeps and repairs them" in command(
        *["mesh", "a.ply", "-o", "b.stl", "--cell", "2"]
    )
    assert "volume 8000," in command(*["mesh", "a.ply", "-o", "b.stl", "--faces"])


@pytest.mark.parametrize("ending", ["3mf", "ply", "glb"])
def test_a_mesh_file_keeps_its_colours_when_it_is_drawn_or_remeshed(command, ending):
    pair = mb.Field([(-1, 0, 0), (1, 0, 0)], colors=["red", "blue"])
    mb.mesh(pair, 0.2).save(f"a.{ending}")
    command(*f"mesh a.{ending} -o b.ply --cell 0.3".split())
    assert np.ptp(mb.Mesh.load("b.ply").colors[:, ::2], axis=0).min() > 0.95
    command("mesh", f"a.{ending}", "-o", "c.ply", "--cell", 0.1, "--bounds", ",,0:")
    capped = mb.Mesh.load("c.ply")
    x = capped.vertices[:, 0]
    assert min(capped.colors[x < -0.8, 0].min(), capped.colors[x > 0.8, 2].min()) > 0.8
    command(*f"render a.{ending} -o a.png --size 32".split())
    red, _, blue, _ = np.asarray(Image.open("a.png"), int).T
    assert min((red - blue).max(), (blue - red).max()) > 150


@pytest.mark.parametrize("options", ["--offset 0.3", "--bounds ,,-0.5:"])
def test_a_colour_does_not_spread_over_the_flat_faces_of_a_remeshed_file(command, options):
    plate, peg = trimesh.creation.box((40, 30, 2)), trimesh.creation.box((4, 4, 6))
    peg = mb.Mesh(peg.vertices + (5, 3, 3), peg.faces, colors="red")
    mb.Mesh(plate.vertices, plate.faces, colors="lime").joined(peg).save("a.3mf")
    command("mesh", "a.3mf", "-o", "b.ply", *options.split())
    saved = trimesh.load("b.ply")
    assert_solid(saved.vertices, saved.faces)
    red = saved.visual.vertex_colors[saved.faces, 0].mean(axis=1) / 255
    assert red @ saved.area_faces == pytest.approx(16 + 16 * 5, rel=0.25)


def test_up_unit_and_bounds_speak_of_the_files_own_numbers(command, brick):
    said = command("mesh", "a.stl", "-o", "b.stl", "--up", "y", "--unit", "cm", "--center")
    assert "size 40 x 20 x 10 cm (400 x 200 x 100 mm)" in said
    assert trimesh.load("b.stl").bounds.tolist() == [[-200, -50, 0], [200, 50, 200]]
    command("mesh", "a.stl", "-o", "b.ply", "--bounds", ",50,:", "--color", "red")
    saved = trimesh.load("b.ply")
    assert saved.volume == pytest.approx(4000, rel=0.005)
    assert (saved.visual.vertex_colors[:, :3] == (255, 0, 0)).all()


def test_a_wall_is_measured_on_the_fitted_print_and_follows_a_flat_base(command):
    Path("a.csv").write_text("x,y,z,r\n0,0,0,.01\n.014,0,.005,.007\n1,0,0,.003\n")
    options = "--bounds ,,0: --largest --fit 80 --hollow 2 --center"
    assert "1 piece, 1 cavity" in command("mesh", "a.csv", "-o", "a.stl", *options.split())
    outside, cavity = shells("a.stl")
    assert outside.bounds[:, 0] == pytest.approx([-40, 40])
    assert outside.bounds[0, 2] == 0
    assert distances_to(outside, points_on(cavity, 1000)) == pytest.approx(2, rel=0.05)


def test_fill_comes_before_hollow_and_the_count_of_triangles_after_it(command):
    mb.mesh(mb.ball((0, 0, 0), 10)).cut(mb.ball((0, 0, 0), 9.5)).save("a.stl")
    command("mesh", "a.stl", "-o", "b.stl", "--fill", "--hollow", 3, "--triangles", 900)
    outside, cavity = shells("b.stl")
    assert len(outside.faces) + len(cavity.faces) <= 900
    assert cavity.volume == pytest.approx(-sphere_volume(7), rel=0.02)


@pytest.mark.parametrize("offset", [0.2, -1])
def test_an_offset_is_measured_on_the_fitted_print(command, brick, offset):
    command("mesh", "a.stl", "-o", "b.stl", "--offset", offset)
    assert shells("b.stl")[0].extents == pytest.approx(brick.extents + 2 * offset, abs=0.04)
    command("mesh", "a.stl", "-o", "b.stl", "--offset", offset, "--fit", 80)
    expected = brick.extents / 40 * (80 - 2 * offset) + 2 * offset
    assert shells("b.stl")[0].extents == pytest.approx(expected, abs=0.05)


def test_a_tip_that_draws_back_still_fits_with_its_whole_offset(command):
    trimesh.creation.cone(1, 4, 64).export("a.stl")
    command("mesh", "a.stl", "-o", "b.stl", "--offset", -2, "--fit", 40)
    (cone,) = shells("b.stl")
    assert cone.bounds[:, 2] == pytest.approx([2, 42], abs=0.05)


def test_scene_save_takes_the_same_steps_and_keeps_colours(tmp_path):
    field = mb.Field([(-8, 0, 0), (8, 0, 0)], 10, colors=["red", "blue"], reach=1.2)
    mb.Scene(field).save(tmp_path / "a.ply", offset=1, hollow=2)
    saved = mb.Mesh.load(tmp_path / "a.ply")
    assert (saved.cavities, saved.size[0]) == (1, pytest.approx(38, abs=0.1))
    assert saved.colors[saved.vertices[:, 0] < -8, 0].min() > 0.95
    assert saved.colors[saved.vertices[:, 0] > 8, 2].min() > 0.95


def test_a_drawing_is_refused_with_the_way_to_make_it_solid(command):
    Path("a.svg").write_text("<svg/>")
    with pytest.raises(SystemExit, match=r"2D drawing.*extruded"):
        command("mesh", "a.svg", "-o", "b.stl")


def test_a_wall_that_leaves_no_room_is_mentioned(command, brick):
    assert "It stays solid" in command("mesh", "a.stl", "-o", "b.stl", "--hollow", 6)


@pytest.mark.parametrize(
    ("options", "advice"),
    [("b.stl", ""), ("b.3mf --unit um", "under 1 mm"), ("b.stl --unit m", "over 10 m")]
    + [("b.ply --unit m", "")],
)
def test_an_unlikely_size_for_a_print_names_the_options(command, brick, options, advice):
    said = command("mesh", "a.stl", "-o", *options.split())
    assert advice in said
    assert ("--unit" in said) == ("--fit" in said) == bool(advice)
    assert (" mm" in said) == ("ply" not in options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.stl -o b.stl --hollow 0", "hollow must be"),
        ("a.stl -o b.stl --fit -1", "fit must be"),
        ("a.stl -o b.stl --offset nan", "offset"),
        ("a.stl -o b.stl --offset -6", "leaves nothing"),
        ("a.stl -o b.stl --offset 5 --fit 10", "leaves no room"),
        ("a.stl -o b.stl --fluid", "--fluid does not apply to a mesh file"),
        ("a.stl -o b.stl --first 0", "--first does not apply to a mesh file"),
        ("a.stl -o b{}.stl", "not part of a sequence"),
        ("a.csv -o b.stl --faces", "its ending must be one of"),
        ("a{}.csv -o b{}.stl --fit 80", "--fit does not apply to a sequence"),
        ("none.stl -o b.stl", "No such file"),
    ],
)
def test_a_failure_is_one_message_and_writes_nothing(command, brick, arguments, message):
    with pytest.raises(SystemExit, match=message):
        command("mesh", *arguments.split())
    assert [path.name for path in Path().iterdir()] == ["a.stl"]


def test_a_molecule_that_is_offset_by_its_probe_is_its_accessible_surface(command, data):
    command("mesh", str(path := data / "molecules" / "1crn.cif"), "-o", "a.ply", "--offset", "1.4")
    accessible = mb.molecule(mb.read(path), surface="accessible", cavities=False)
    gaps = accessible.distance(trimesh.load("a.ply").vertices[::20])
    assert np.quantile(abs(gaps), 0.9) < 0.025
