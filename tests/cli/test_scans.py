from pathlib import Path

import numpy as np
import pytest
import trimesh
from solids import sphere_volume

import metaballs as mb


def save_sphere(name, **columns):
    points = np.random.default_rng(0).normal(size=(1500, 3))
    np.savez(name, positions=points / np.linalg.norm(points, axis=1, keepdims=True), **columns)


def is_the_sphere(name):
    return trimesh.load(name).volume == pytest.approx(sphere_volume(1), rel=0.01)


@pytest.mark.parametrize(
    ("options", "scanned"),
    [
        ("", True),
        ("--scan", True),
        ("--close-holes --fill --smooth 10", True),
        ("--no-scan", False),
        ("--radius 0.05", False),
        ("--falloff smooth", False),
        ("--reach 2", False),
        ("--threshold 1", False),
    ],
)
def test_points_on_a_surface_are_a_scan_unless_an_option_speaks_of_balls(command, options, scanned):
    save_sphere("a.npz")
    said = command("mesh", "a.npz", "-o", "a.stl", "--cell", 0.05, *options.split())
    assert ("Using --scan" in said) == (not options)
    assert is_the_sphere("a.stl") == scanned


@pytest.mark.parametrize("columns", [{"radius": 0.05}, {"velocity": np.ones((1500, 3))}])
def test_particles_with_radii_or_velocities_are_a_scan_only_when_asked(command, columns):
    save_sphere("a.npz", **columns)
    assert "--scan" not in command("mesh", "a.npz", "-o", "a.stl", "--cell", 0.05)
    command("mesh", "a.npz", "-o", "a.stl", "--scan")
    assert is_the_sphere("a.stl")


def test_no_real_simulation_passes_for_a_scan(data):
    from metaballs.sources.recipes import BallRecipe

    paths = [*(data / "particles").glob("*_particles.*")]
    assert len(paths) > 5
    assert not [path for path in paths if BallRecipe().suggests_scan(mb.read(path))]


@pytest.mark.parametrize("options", [[], ["--scan"]])
def test_a_sequence_is_a_scan_in_all_its_frames_or_in_none(command, options):
    for frame in "12":
        save_sphere(f"a{frame}.npz")
    assert "cell 0.0" in command("mesh", "a{}.npz", "-o", "a{}.stl", *options)
    assert [is_the_sphere(f"a{frame}.stl") for frame in "12"] == [bool(options)] * 2


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        ("a.npz", "--scan --radius 1", "has no balls"),
        ("a.npz", "--scan --fluid", "has no balls"),
        ("a.npz", "--scan --probe 1", "does not apply to a scan"),
        ("a.npz", "--no-scan --surface smooth", "does not apply to a cloud"),
        ("a.toml", "--no-scan", r"\(--no-scan\) does not apply to a scene"),
    ],
)
def test_options_that_would_do_nothing_are_refused(command, source, options, words):
    save_sphere("a.npz")
    mb.Scene(mb.ball((0, 0, 0))).save("a.toml")
    with pytest.raises(SystemExit, match=words):
        command("mesh", source, "-o", "a.stl", *options.split())
    assert not Path("a.stl").exists()


def test_a_pcd_file_is_points_and_not_a_photo_cd(command):
    Path("a.pcd").write_text(
        "# .PCD v0.7\nVERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH 2\n"
        "HEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS 2\nDATA ascii\n0 0 0\n1 2 3\n"
    )
    command("render", "a.pcd", "-o", "a.toml", "--radius", "1")
    assert mb.Scene.load("a.toml").field.centers.tolist() == [[0, 0, 0], [1, 2, 3]]
