import re
from pathlib import Path

import numpy as np
import pysplashsurf
import pytest
import trimesh
from solids import assert_solid, sphere_volume

import metaballs as mb


def test_the_bunny_becomes_watertight_with_a_radius_that_is_named(command, data):
    path = data / "pointclouds" / "bunny.ply"
    assert "Using --radius 0.00" in command("mesh", path, "-o", "bunny.stl", "--no-scan")
    saved = trimesh.load("bunny.stl", process=False)
    assert_solid(saved.vertices, saved.faces)


def test_mesh_follows_its_options(command):
    Path("a.csv").write_text("x,y,z,radius,heat\n0,0,0,1,5\n")
    command("mesh", "a.csv", "-o", "a.ply", "--radius", 2, "--bounds", "-9,,0:", "--color", "red")
    saved = trimesh.load("a.ply")
    assert saved.volume == pytest.approx(sphere_volume(2) / 2, rel=0.02)
    assert (saved.visual.vertex_colors[:, :3] == (255, 0, 0)).all()
    assert saved.metadata["_ply_raw"]["vertex"]["data"]["heat"] == pytest.approx(5)


def test_the_summary_measures_the_mesh(command):
    Path("a.csv").write_text("x,y,r\n0,0,2\n20,0,2\n")
    said = command("mesh", "a.csv", "-o", "a.vtp", "--cell", 0.1)
    found = re.search(
        r"size (\S+) x (\S+) x (\S+), volume (\S+), area (\S+), 2 pieces, 0 cavities", said
    )
    expected = [24, 4, 4, 2 * sphere_volume(2), 32 * np.pi]
    assert [float(x) for x in found.groups()] == pytest.approx(expected, rel=0.01)


def test_a_fluid_has_splashsurfs_count_of_triangles(command, data):
    path = data / "particles" / "free_particles_1000_particles.vtk"
    options = "--fluid --radius 0.5 --cell 0.75 --threshold 0.45 --smoothing-length 2"
    command("mesh", path, "-o", "a.ply", *options.split())
    peer = pysplashsurf.reconstruct_surface(
        mb.read(path).positions,
        particle_radius=0.5,
        smoothing_length=2.0,
        cube_size=1.5,
        iso_surface_threshold=0.45,
    )
    assert len(trimesh.load("a.ply").faces) == pytest.approx(len(peer.mesh.triangles), rel=0.02)


def test_a_molecule_needs_no_flag_and_loses_its_waters(command, data):
    path = data / "molecules" / "1A8O.pdb"
    assert "Using --radius" not in command("mesh", path, "-o", "dry.ply", "--cell", 0.6)
    command("mesh", path, "-o", "wet.ply", "--cell", 0.6, "--water", "--color-by", "chain")
    dry, wet = trimesh.load("dry.ply"), trimesh.load("wet.ply")
    assert wet.volume / dry.volume == pytest.approx(1.3, abs=0.02)
    assert np.ptp(dry.visual.vertex_colors[:, 2]) > 200
    assert np.ptp(wet.visual.vertex_colors[:, 2]) <= 1


def test_frame_and_no_hydrogens_choose_the_atoms(command):
    Path("a.xyz").write_text("1\n\nC 0 0 0\n2\n\nC 9 0 0\nH 20 0 0\n")
    command("mesh", "a.xyz", "-o", "a.ply", "--frame", 1, "--no-hydrogens")
    assert trimesh.load("a.ply").bounds[:, 0] == pytest.approx([7.3, 10.7], abs=0.05)


def test_clean_up_fills_drops_and_decimates(command):
    Path("a.csv").write_text("x,y,z,r\n0,0,0,3\n20,0,0,1\n")
    options = "--fill --min-droplet 1.5 --smooth 3 --triangles 500"
    assert ", 1 piece" in command("mesh", "a.csv", "-o", "a.ply", *options.split())
    saved = trimesh.load("a.ply")
    assert len(saved.faces) <= 500
    assert saved.volume == pytest.approx(sphere_volume(3), rel=0.04)


def test_a_scene_is_meshed_at_a_moment_within_its_bounds(command):
    scene = mb.Scene(
        mb.ball((3, 0, 0)) + mb.ball((-3, 0, 0)), "orbit", bounds=((None, None, 0), None)
    )
    scene.save("a.toml")
    command("mesh", "a.toml", "-o", "a.usdc", "--time", 1)
    command("mesh", "a.toml", "-o", "a.ply", "--time", 1, "--radius", 1.2)
    expected = mb.mesh(scene.at(1).replace(radii=1.2), bounds=scene.bounds)
    assert np.array_equal(trimesh.load("a.ply", process=False).vertices, expected.vertices)
    assert Path("a.usdc").stat().st_size < 500_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("none.csv -o a.ply", "none.csv: No such file"),
        ("a.csv -o a.fbx", "its ending must be one of"),
        ("a.csv -o a.ply --radius -1", "is -1"),
        ("a.csv -o a.ply --radius 0", "every radius is 0"),
        ("a.csv -o a.ply --falloff soft", "unknown falloff 'soft'"),
        ("a.csv -o a.ply --threshold 50", "nowhere above its threshold"),
        ("a.csv -o a.ply --cell 50", "smaller cell"),
        ("a.csv -o a.ply --cell 1e-6", "use a larger cell"),
        ("a.csv -o a.ply --bounds 20,,:", "none lies within the bounds"),
        ("a.csv -o a.ply --bounds 1,2,3", "LOW:HIGH"),
        ("a.csv -o a.ply --smoothing-length 3", "add --fluid"),
        ("a.csv -o a.ply --fluid --falloff cone", "does not apply to a fluid"),
        ("a.csv -o a.ply --no-hydrogens", "is for molecules"),
        ("a.csv -o a.ply --min-droplet 2", "every piece is smaller"),
        ("a.csv -o a.ply --time 1", "one moment of a scene"),
        ("a.csv -o a.ply --scheduler x", "is for a sequence"),
        ("a.csv -o a{}.ply", "'a.csv' holds one frame; put {}"),
        ("a{}.csv -o a.ply", "holds one mesh"),
        ("a{}.csv -o a{}.ply", "no file matches"),
    ],
)
def test_a_failure_is_one_message_and_writes_nothing(command, arguments, message):
    Path("a.csv").write_text("x,y,z,r\n5,5,5,1\n")
    with pytest.raises(SystemExit, match=message):
        command("mesh", *arguments.split())
    assert [path.name for path in Path().iterdir()] == ["a.csv"]


def test_the_input_is_never_overwritten(command):
    Path("a.ply").write_text("mine")
    with pytest.raises(SystemExit, match="is the input"):
        command("mesh", "a.ply", "-o", "./a.ply")
    assert Path("a.ply").read_text() == "mine"


def test_mesh_takes_a_scenes_up_axis_and_a_new_falloff_as_render_does(command):
    field = mb.Field([(0, 5, 0)], reach=3)
    mb.Scene(field, camera=mb.Camera(up="y")).save("a.toml")
    for verb, name in (("render", "a.ply"), ("mesh", "b.ply"), ("mesh", "c{}.ply")):
        command(verb, "a.toml", "-o", name, "--falloff", "inverse-square", "--cell", 0.3)
        middle = mb.read(name.format(0)).positions.mean(axis=0)
        assert middle == pytest.approx((0, 0, 5), abs=0.1)


@pytest.mark.parametrize(
    ("options", "name", "radius"),
    [
        ("", "solvent-excluded", 1.7),
        ("--surface accessible --probe 1", "solvent-accessible", 2.7),
        ("--threshold 1", "Gaussian", 1.7),
    ],
)
def test_the_summary_names_the_surface_of_a_molecule(command, options, name, radius):
    Path("a.xyz").write_text("1\n\nC 0 0 0\n")
    said = command("mesh", "a.xyz", "-o", "a.stl", "--cell", 0.1, *options.split())
    assert f"a.stl: {name} surface, " in said
    assert trimesh.load("a.stl").volume == pytest.approx(sphere_volume(radius), rel=0.01)
