"""Trajectories as mesh sequences and films."""

from pathlib import Path

import distributed
import numpy as np
import pytest
import trimesh
from trajectory_files import FRAMES, SOLUTE, assert_same_shape, gro, simulated, write_run

import metaballs as mb


def test_the_command_meshes_each_frame_as_python_does(command, tmp_path):
    write_run(tmp_path / "a.xtc")
    command("mesh", "a.xtc", "--topology", "run.gro", "-o", "{}.ply", "--cell", 0.6)
    for n, frame in enumerate(mb.read_frames("a.xtc", topology="run.gro")):
        wanted = mb.mesh(mb.molecule(frame), 0.6)
        assert np.allclose(trimesh.load(f"{n}.ply", process=False).vertices, wanted.vertices)
    options = "a.xtc", "--topology", "run.gro", "-o", "a.ply", "--frame", 1
    assert "1 piece" in command("mesh", *options, "--select", "index 0:23", "--align")
    assert "1 piece" not in command("mesh", *options, "--select", "index 0:23", "--no-whole")


def test_resuming_notices_a_changed_topology(tmp_path):
    topology = write_run(path := tmp_path / "a.xtc")

    def made():
        return mb.mesh_sequence(path, tmp_path / "{}.ply", topology=topology, cell=1).made

    first = made()
    assert (len(first), made()) == (FRAMES, {})
    topology.write_text(topology.read_text().replace("SOL", "MOL"))
    assert all(triangles > first[n] for n, triangles in made().items())
    assert trimesh.load(tmp_path / "0.ply").body_count > 10


def test_a_film_is_whole_and_dry_unless_water_is_asked_for(tmp_path):
    topology = write_run(path := tmp_path / "a.dcd")
    film = mb.Scene.from_files(path, topology=topology, fps=1, falloff="gaussian")
    for time, whole in enumerate(simulated().whole):
        assert_same_shape(film.at(time).centers, whole[:SOLUTE])
    wet = mb.Scene.from_files(path, topology=topology, water=True, falloff="gaussian")
    assert len(wet.field) == len(whole)


def test_numbered_files_are_aligned_on_the_first_and_go_out_of_date_with_it(tmp_path):
    run, pattern = simulated(), tmp_path / "{}.gro"
    for n in range(3):
        (tmp_path / f"{n}.gro").write_text(gro(run.atoms, run.wrapped[n]))
    film = mb.Scene.from_files(pattern, align=True, fps=1, first=1, falloff="gaussian")
    wanted = mb.read(tmp_path / "0.gro").positions[:SOLUTE]
    assert np.allclose([film.at(time).centers for time in (0, 1)], wanted, atol=0.05)
    for frame in (3, 4):
        (tmp_path / "0.gro").write_text(gro(run.atoms, run.wrapped[frame]))
        assert len(mb.mesh_sequence(pattern, tmp_path / "{}.ply", align=True, cell=1).made) == 3


def test_a_cluster_finds_a_topology_that_was_named_from_another_folder(tmp_path, monkeypatch):
    (tmp_path / "run").mkdir()
    write_run(tmp_path / "run" / "a.xtc")
    options = dict(topology="run.gro", align=True, cell=1)
    with distributed.LocalCluster(
        n_workers=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        monkeypatch.chdir(tmp_path / "run")
        here = mb.mesh_sequence("a.xtc", "here_{}.ply", **options)
        work = distributed.Client.submit

        def elsewhere(*arguments, **named):
            monkeypatch.chdir(tmp_path)
            return work(*arguments, **named)

        monkeypatch.setattr(distributed.Client, "submit", elsewhere)
        output = Path("there_{}.ply").absolute()
        there = mb.mesh_sequence("a.xtc", output, scheduler=cluster.scheduler_address, **options)
    assert (there.made, there.failed) == (here.made, {})


def test_a_run_with_no_topology_is_one_error(command, tmp_path):
    write_run(tmp_path / "a.xtc")
    with pytest.raises(SystemExit, match=r"a\.xtc.*--topology"):
        command("render", "a.xtc", "-o", "a.gif")
