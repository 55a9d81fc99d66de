import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import trimesh
from pxr import Usd, UsdGeom

import metaballs as mb
from metaballs import progress
from metaballs.batch.workers import work_here
from metaballs.progress import listening

BLOCK = np.indices((4, 4, 4)).reshape(3, -1).T * 0.2


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_frame(name, drop):
    """Still water, and a drop that moves over it at x = 5 + drop."""
    rows = np.vstack([np.hstack([BLOCK, 0 * BLOCK]), [5 + drop, 0, 0, 30, 0, 0]])
    np.savetxt(name, rows, "%08.3f", ",", header="x,y,z,vx,vy,vz", comments="")


def write_frames(numbers=(1, 2, 10)):
    for number in numbers:
        write_frame(f"f{number}.csv", int(number))


def run(output="m{}.ply", **settings):
    return mb.mesh_sequence("f{}.csv", output, **{"fluid": True, "radius": 0.1} | settings)


def vertices(name):
    return trimesh.load(name, process=False).vertices


def usd_frames(name):
    stage = Usd.Stage.Open(name)
    mesh = UsdGeom.Mesh(stage.GetPrimAtPath("/metaballs/surface"))
    return [
        [np.array(a.Get(code)) for a in (mesh.GetPointsAttr(), mesh.GetVelocitiesAttr())]
        for code in range(1, int(stage.GetEndTimeCode()) + 1)
    ]


def names():
    return sorted(path.name for path in Path().iterdir() if path.suffix != ".csv")


def stopped_after_one(job):
    def stop(label, done, total):
        if label == "Meshing frames":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), listening(stop):
        job()


def test_each_frame_is_the_mesh_that_it_would_be_alone_and_keeps_its_padding():
    write_frames(["007", "8", "10"])
    Path("fx.csv").write_text("not a frame")
    assert list(run().made) == [7, 8, 10]
    assert names() == [".m{}.ply.ledger", "m007.ply", "m10.ply", "m8.ply"]
    alone = mb.mesh(mb.fluid(mb.read("f8.csv"), 0.1))
    assert np.array_equal(vertices("m8.ply"), alone.vertices)
    run("n{:03d}.stl", first=8, last=9)
    assert [path.name for path in Path().glob("n*")] == ["n008.stl"]


@pytest.mark.parametrize("fluid", [True, False])
def test_still_water_keeps_its_vertices_though_the_spacing_of_the_rest_changes(fluid):
    np.save("f0.npy", BLOCK[:2] * 50 + 20)
    for number, spread in ((1, 1), (2, 3)):
        np.save(f"f{number}.npy", np.vstack([BLOCK, 9 + spread * BLOCK, 20 + spread * BLOCK]))
    notes = []
    report = mb.mesh_sequence("f{}.npy", "m{}.ply", fluid=fluid, say=notes.append)
    assert report.radius == pytest.approx(0.1 if fluid else 0.12)
    assert f"--radius {report.radius}" in notes[0]
    one, two = (np.unique(v[v[:, 0] < 5], axis=0) for v in map(vertices, ["m1.ply", "m2.ply"]))
    assert len(one)
    assert one == pytest.approx(two, abs=1e-6)


@pytest.mark.parametrize("output", ["m{}.ply", "a.usdc"])
def test_two_runs_at_once_both_finish(output):
    write_frames(range(12))
    with ThreadPoolExecutor(2) as pool:
        reports = list(pool.map(run, [output] * 2))
    assert [(report.failed, len(report.made) + len(report.kept)) for report in reports] == [
        ({}, 12)
    ] * 2
    assert len(names()) == (13 if "{}" in output else 2)


def test_the_drafts_of_a_killed_run_go_and_those_of_a_live_one_stay():
    write_frames()
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    drafts = [Path(f".draft-{socket.gethostname()}-{pid}-ab-1") for pid in (ended.pid, os.getpid())]
    for draft in drafts:
        draft.mkdir()
    run()
    assert [draft.exists() for draft in drafts] == [False, True]


def test_a_readers_note_is_said_once_in_a_sequence_and_in_a_film(capsys):
    write_frames()
    Path("f2.csv").write_text(Path("f2.csv").read_text().replace("0007.000", "nan"))
    run(radius=None, color_by="velocity", say=(notes := []).append)
    assert sum("f2.csv: left out 1 of 65" in note for note in notes) == 1
    mb.Scene.from_files("f{}.csv").replace(size=16).save("a.webp")
    assert capsys.readouterr().err.count("left out") == 1


def test_a_stopped_run_goes_on_where_it_was():
    write_frames()
    stopped_after_one(run)
    _, done = names()
    written = Path(done).stat().st_mtime_ns
    with Path(".m{}.ply.ledger").open("a") as ledger:
        ledger.write('\n["m2.ply", "cut o')
    report = run()
    assert (len(report.kept), len(report.made)) == (1, 2)
    assert Path(done).stat().st_mtime_ns == written
    assert run().kept == [1, 2, 10]


@pytest.mark.parametrize(
    "change",
    [
        {"radius": 0.11},
        {"cell": 0.09},
        {"threshold": 0.5},
        {"up": "y"},
        {"bounds": np.array([(-9, -9, 1e-12), (99, 9, 9)])},
    ],
    ids=lambda change: next(iter(change)),
)
def test_no_frame_made_with_other_settings_is_kept(change):
    write_frames()
    usual = {"bounds": np.array([(-9.0, -9, 0), (99, 9, 9)])}
    run(**usual)
    stopped_after_one(lambda: run(**usual | change))
    assert len(run(**usual).kept) == 2
    assert not run(**usual | change).kept


def test_a_changed_input_or_output_is_made_again():
    write_frames((1, 2, 3, 4))
    run()
    before = Path("f1.csv").stat()
    write_frame("f1.csv", 50)
    os.utime("f1.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert Path("f1.csv").stat().st_size == before.st_size
    Path("m2.ply").write_bytes(b"ply")
    Path("m3.ply").unlink()
    assert run().kept == [4]
    assert vertices("m1.ply")[:, 0].max() > 55


def test_meshes_of_other_settings_that_cannot_be_made_again_are_named():
    write_frames()
    run()
    Path("f10.csv").unlink()
    notes = []
    run(radius=0.11, say=notes.append)
    assert "'m10.ply'" in notes[0]
    assert Path("m10.ply").exists()


def test_a_bad_frame_is_reported_and_the_rest_are_made(command, capsys):
    write_frames()
    run(radius=0.12)
    Path("f1.csv").write_text("x,y,z\n" + "1,2,nan\n" * 1000)
    Path("f3.csv").write_text("x,y,z\n1,2,1e30\n")
    Path("m3.ply").write_text("mine")
    with pytest.raises(SystemExit, match=r"2 frames failed \(1, 3\): cannot read 'f1.csv'"):
        command("mesh", "f{}.csv", "-o", "m{}.ply", "--fluid", "--radius", 0.1)
    printed = capsys.readouterr()
    assert "Frame 3 failed" in printed.err
    assert "Deleted 'm1.ply'" in printed.err
    assert "4/4 frames" in printed.err
    assert "2 frames made" in printed.out
    assert names() == [".m{}.ply.ledger", "m10.ply", "m2.ply", "m3.ply"]
    assert Path("m3.ply").read_text() == "mine"


@pytest.mark.parametrize("ending", ["ply", "stl", "obj", "glb", "vtk", "usdc"])
def test_an_empty_frame_is_an_empty_mesh(ending):
    np.save("f1.npy", BLOCK[:0])
    np.save("f2.npy", BLOCK)
    clean_up = dict(smooth=1, fill=True, min_droplet=0.01, triangles=500)
    report = mb.mesh_sequence("f{}.npy", f"m{{}}.{ending}", fluid=True, **clean_up)
    assert report.made[1] == 0 < report.made[2]
    assert Path(f"m1.{ending}").exists()


def test_bad_settings_are_refused_once_before_any_frame_is_touched():
    write_frames(range(5))
    with pytest.raises(ValueError, match="unknown falloff 'soft'"):
        run(fluid=False, falloff="soft")
    assert not names()


@pytest.mark.parametrize("output", ["f{}.ply", "./f0{}.ply", "link{}.ply"])
def test_inputs_are_never_overwritten(output):
    Path("f1.ply").write_text("mine")
    Path("link1.ply").symlink_to("f1.ply")
    with pytest.raises(ValueError, match="one of the inputs"):
        mb.mesh_sequence("f{}.ply", output)
    assert Path("f1.ply").read_text() == "mine"


def test_two_files_with_one_number_are_refused():
    write_frames(["1", "01"])
    with pytest.raises(ValueError, match="are both frame 1"):
        run()


def test_one_usd_has_the_frames_in_numeric_order_with_velocities():
    write_frames()
    stopped_after_one(lambda: run("water.usdc"))
    assert not Path("water.usdc").exists()
    assert len(run("water.usdc").kept) == 1
    assert names() == [".water.usdc.ledger", "water.usdc"]
    for drop, (points, velocities) in zip((6, 7, 15), usd_frames("water.usdc"), strict=True):
        moving = points[:, 0] > 3
        assert points[moving, 0].mean() == pytest.approx(drop, abs=0.02)
        assert velocities[:, 0] == pytest.approx(30 * moving)
    assert not run("water.usdc").made
    run("water.usdc", fps=24)
    assert Usd.Stage.Open("water.usdc").GetTimeCodesPerSecond() == 24


def test_a_bad_frame_keeps_its_place_in_a_usd_until_it_is_mended():
    write_frames()
    Path("f2.csv").write_text("x,y,z\n1,2,oops\n")
    assert list(run("water.usdc").failed) == [2]
    assert [bool(len(points)) for points, _ in usd_frames("water.usdc")] == [True, False, True]
    write_frames([2])
    assert list(run("water.usdc").made) == [2]
    assert all(len(points) for points, _ in usd_frames("water.usdc"))


def test_one_file_of_many_frames_is_a_sequence(command):
    Path("t.xyz").write_text("".join(f"1\n\nC {5 * n} 0 0\n" for n in range(3)) + "0\n\n")
    assert "Using --frame 0" in command("mesh", "t.xyz", "-o", "first.ply")
    assert "3 frames made, 1 with no" in command("mesh", "t.xyz", "-o", "m{}.ply", "--first", 1)
    assert vertices("m2.ply").mean(axis=0) == pytest.approx((10, 0, 0), abs=0.2)
    assert "3 kept" in command("mesh", "t.xyz", "-o", "m{}.ply")
    assert "4 frames made" in command("mesh", "t.xyz", "-o", "a.usdc")
    assert "triangles, cell" in command("mesh", "t.xyz", "-o", "a.usdc", "--frame", -2)
    assert not Usd.Stage.Open("a.usdc").HasAuthoredTimeCodeRange()
    film = mb.Scene.from_files("t.xyz", first=1)
    assert [film.at(t).centers[:, 0].tolist() for t in film.times] == [[5], [10], []]


def test_a_part_of_a_film_has_the_radius_and_the_colours_of_the_whole():
    for n in range(3):
        np.savez(f"f{n}.npz", positions=BLOCK * (1 + n), velocity=0 * BLOCK + (0, 2 * n, 0))
    settings = dict(fluid=True, color_by="velocity")
    whole, part = (mb.Scene.from_files("f{}.npz", last=last, **settings) for last in (2, 1))
    one, same, fastest = whole.at(1 / 30), part.at(1 / 30), whole.at(2 / 30)
    assert np.array_equal(one.colors, same.colors)
    assert one.colors.sum() < 0.8 * fastest.colors.sum()
    notes = []
    report = mb.mesh_sequence("f{}.npz", "m{}.ply", first=2, say=notes.append, **settings)
    assert report.radius == one.radii[0] == same.radii[0]
    assert notes[1] == "Using --color-range 0 4."


def test_a_word_keeps_its_colour_when_another_joins_it():
    Path("f1.csv").write_text("x,y,z,phase\n0,0,1,water\n")
    Path("f2.csv").write_text("x,y,z,phase\n0,0,1,water\n0,0,5,foam\n")
    film = mb.Scene.from_files("f{}.csv", radius=1, color_by="phase")
    (alone,), (water, foam) = (film.at(t).colors.tolist() for t in film.times)
    assert alone == water != foam


def test_a_job_in_hand_is_dropped_when_the_run_stops():
    begun = threading.Event()

    def endless():
        begun.set()
        for step in range(10_000):
            progress.report("Working", step, None)
            time.sleep(0.001)
        ended.append(True)

    ended, outcomes = [], work_here([begun.wait, endless])
    next(outcomes)
    outcomes.close()
    assert not ended


@pytest.mark.parametrize("source", [".", "f*.csv"])
def test_a_folder_or_a_star_is_told_the_pattern(command, source):
    write_frames()
    for output in ("a.usdc", "a.ply", "a{}.ply"):
        with pytest.raises(SystemExit, match=r'as in "f\{\}\.csv"'):
            command("mesh", source, "-o", output)


def test_a_moving_scene_gives_frames_with_its_velocities():
    scene = mb.Scene(mb.ball((0, 0, 0)), lambda t: [(6 * t, 0, 0)], seconds=1, fps=3)
    mb.mesh_sequence(scene, "a.usdc")
    for x, (points, velocities) in zip((0, 2, 4), usd_frames("a.usdc"), strict=True):
        assert points.mean(axis=0) == pytest.approx((x, 0, 0), abs=0.02)
        assert velocities.mean(axis=0) == pytest.approx((6, 0, 0), abs=1e-3)


def test_a_scene_file_is_made_again_only_when_it_changes(command):
    scene = mb.Scene(mb.Field([(3, 0, 0), (-3, 0, 0)]), "orbit", seconds=1, fps=3)
    scene.save("a.toml")
    assert "3 frames made" in command("mesh", "a.toml", "-o", "m{}.ply")
    assert "3 kept" in command("mesh", "a.toml", "-o", "m{}.ply")
    scene.replace(field=scene.field.replace(colors="red")).save("a.toml")
    assert "3 frames made" in command("mesh", "a.toml", "-o", "m{}.ply")
    assert "6 frames made" in command("mesh", "a.toml", "-o", "a.usdc", "--fps", 6)
