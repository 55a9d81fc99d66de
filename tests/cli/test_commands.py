import subprocess
import sys
from pathlib import Path

import pytest
import trimesh
from solids import assert_solid, sphere_volume


def test_the_bunny_becomes_watertight_with_a_radius_that_is_named(command, data):
    said = command("mesh", data / "pointclouds" / "bunny.ply", "-o", "bunny.stl", "--cell", 0.001)
    assert "Using --radius 0.00" in said
    saved = trimesh.load("bunny.stl", process=False)
    assert_solid(saved.vertices, saved.faces)


def test_mesh_follows_its_options(command):
    Path("a.csv").write_text("x,y,z,radius,heat\n0,0,0,1,5\n")
    command("mesh", "a.csv", "-o", "a.ply", "--radius", 2, "--bounds", "-9,,0:", "--color", "red")
    saved = trimesh.load("a.ply")
    assert saved.volume == pytest.approx(sphere_volume(2) / 2, rel=0.02)
    assert (saved.visual.vertex_colors[:, :3] == (255, 0, 0)).all()
    assert saved.metadata["_ply_raw"]["vertex"]["data"]["heat"] == pytest.approx(5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("none.csv -o a.ply", "none.csv: No such file"),
        ("a.csv -o a.fbx", "its ending must be one of"),
        ("a.csv -o none/a.ply", "its folder does not exist"),
        ("a.csv -o a.ply --radius -1", "is -1"),
        ("a.csv -o a.ply --radius 0", "every radius is 0"),
        ("a.csv -o a.ply --falloff soft", "unknown falloff 'soft'"),
        ("a.csv -o a.ply --threshold 50", "nowhere above its threshold"),
        ("a.csv -o a.ply --cell 50", "smaller --cell"),
        ("a.csv -o a.ply --cell 1e-6", "use a larger cell"),
        ("a.csv -o a.ply --bounds 20,,:", "none lies within --bounds"),
        ("a.csv -o a.ply --bounds 1,2,3", "LOW:HIGH"),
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


def test_help_does_not_load_the_engine():
    words = [sys.executable, "-X", "importtime", "-m", "metaballs", "mesh", "--help"]
    result = subprocess.run(words, capture_output=True, text=True, check=True)
    assert "--radius" in result.stdout
    assert " numpy" not in result.stderr
