"""A real Dask scheduler and two worker processes, all on the loopback address."""

import json
import socket
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

import distributed
import numpy as np
import pytest
import trimesh

import metaballs as mb
from metaballs.batch import workers

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
DIES_WHILE_WRITING = """
import os, pathlib
from metaballs.io.meshes import formats

def dask_setup(worker):
    usual = formats.MESH_FORMATS[".ply"]

    def write(solid, path):
        usual.write(solid, path)
        os.truncate(path, 1000)
        os._exit(9)

    formats.MESH_FORMATS[".ply"] = usual._replace(write=write)
"""


@pytest.fixture
def cluster(tmp_path):
    """The address, and the worker that will die. They work in another folder than the test."""
    home, processes = tmp_path / "cluster", []
    home.mkdir()
    (home / "dying.py").write_text(DIES_WHILE_WRITING)

    def start(role, *more):
        words = [sys.executable, "-m", "dask", role, *LOCAL, "--scheduler-file", "s.json", *more]
        processes.append(subprocess.Popen(words, cwd=home))

    try:
        start("scheduler", "--port", "0")
        for more in ([], ["--preload", "dying.py"]):
            start("worker", "--no-nanny", "--nthreads", "1", "--local-directory", ".", *more)
        deadline = time.monotonic() + 120
        while not (home / "s.json").exists() or not (home / "s.json").read_text().endswith("}"):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        address = json.loads((home / "s.json").read_text())["address"]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes[-1]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_every_frame_is_whole_though_a_worker_dies_in_the_middle_of_one(cluster, command):
    address, dying = cluster
    Path("out").mkdir()
    clouds = np.random.default_rng(0).random((24, 300, 3))
    for number, points in enumerate(clouds):
        np.save(f"f{number}.npy", points)
    Path("f24.npy").write_text("bad")
    options = ["--fluid", "--radius", 0.05, "--scheduler", address]
    with pytest.raises(SystemExit, match=r"1 frame failed \(24\): cannot read"):
        command("mesh", "f{}.npy", "-o", "out/m{}.ply", *options)

    assert dying.poll() == 9
    expected = {".m{}.ply.ledger", *(f"m{number}.ply" for number in range(24))}
    assert {path.name for path in Path("out").iterdir()} == expected
    for number, points in enumerate(clouds):
        saved, alone = trimesh.load(f"out/m{number}.ply", process=False), mb.fluid(points, 0.05)
        assert np.array_equal(saved.vertices, mb.mesh(alone).vertices)
        assert saved.is_watertight

    report = mb.mesh_sequence("f{}.npy", "a.usdc", last=2, radius=0.05, scheduler=address)
    assert (list(report.made), report.failed) == ([0, 1, 2], {})


def test_a_frame_that_has_been_delivered_is_released():
    """Dask makes again whatever is still wanted of a worker that dies."""
    options = dict(processes=False, n_workers=1, dashboard_address=None, host="127.0.0.1")
    with distributed.LocalCluster(protocol="tcp://", **options) as local:
        outcomes = workers.work_on_cluster([int] * 5, local.scheduler_address)
        assert len(list(islice(outcomes, 5))) == 5
        deadline = time.monotonic() + 30
        while local.scheduler.tasks:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        outcomes.close()


def test_a_scheduler_that_is_not_there_is_one_message(command, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    np.save("f1.npy", np.eye(3))
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*unused.getsockname())
        with pytest.raises(SystemExit, match="cannot reach a Dask scheduler"):
            command("mesh", "f{}.npy", "-o", "m{}.ply", "--scheduler", address)
    assert [path.name for path in Path().iterdir()] == ["f1.npy"]
