"""The command from start to exit, on an empty cache and after that, beside importing Numba."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import trimesh

import metaballs as mb
from benchmarks.harness import Row, in_turn, seconds, under, within
from benchmarks.inputs import RADIUS, scan, splash

UNIT = "importing Numba"
FRAME = f"mesh frame.ply -o mesh.ply --fluid --surface splashsurf --radius {RADIUS}"
SPLASHSURF = f"reconstruct frame.ply -o peer.ply -r {RADIUS} -l 2 -c 0.75 --normals=on"
JOBS = {
    FRAME: (16, 1.7),
    "mesh sculpture.toml -o mesh.glb": (16, None),
    "mesh scan.ply -o mesh.ply": (None, None),
    "demo sculpture -o sculpture.png": (32, 2.2),
    "demo -o lava.png": (None, None),
}
"""The most units that each may take, the first time and after that."""
FURTHER = """
import time, numpy as np, metaballs as mb
points = np.random.default_rng(0).uniform(0, 6, (20, {dim}))
def job(falloff="smooth", **options):
    mb.{call}(mb.Field(points, falloff=falloff), **options)
job(**{first})
start = time.perf_counter()
job(**{first} | {then})
print(time.perf_counter() - start)
"""
CHANGES = [
    ("the 2D style glow, after solid", "render", 2, {}, {"style": "glow"}),
    ("the 2D style glossy, after solid", "render", 2, {}, {"style": "glossy"}),
    ("the 3D style metal, after glossy", "render", 3, {}, {"style": "metal"}),
    ("a second falloff in 2D", "render", 2, {}, {"falloff": "spline"}),
    ("a second falloff in 3D", "render", 3, {}, {"falloff": "spline"}),
    ("a second falloff, meshed on a grid", "mesh", 3, {"cell": 0.2}, {"falloff": "spline"}),
]


def _python(folder: Path, *words: str) -> bytes:
    """As an installed package runs: with its bytecode on disk."""
    environment = os.environ | {"METABALLS_CACHE": str(folder), "PYTHONDONTWRITEBYTECODE": ""}
    options = dict(cwd=folder, env=environment, stderr=subprocess.DEVNULL)
    return subprocess.check_output([sys.executable, *words], **options)


def _once(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def _rows(folder: Path) -> Iterator[Row]:
    """The unit wanders by a third, so it is taken beside each job."""
    numba = partial(_python, folder, "-c", "import numba")
    for line, (first, later) in JOBS.items():
        command = partial(_python, folder, "-m", "metaballs", *line.split())
        name = line.split(" -o")[0]
        shutil.rmtree(folder / "kernels", ignore_errors=True)
        before, cold, after = seconds(numba, 2), _once(command), seconds(numba, 2)
        yield within(f"`{name}`, the first time", cold, UNIT, (before + after) / 2, first)
        peer = str(Path(sys.executable).with_name("pysplashsurf")), *SPLASHSURF.split()
        peers = [partial(_python, folder, *peer)] if line == FRAME else []
        warm, unit, *theirs = in_turn(command, numba, *peers, budget=5)
        yield within(f"`{name}`, after that", warm, UNIT, unit, later)
        yield from (within("the same", warm, "splashsurf's command", other) for other in theirs)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        command = partial(_python, folder := Path(name), "-m", "metaballs")
        yield under("`--help`", seconds(partial(command, "--help")), 0.5)
        trimesh.PointCloud(splash(33_000)).export(folder / "frame.ply")
        trimesh.PointCloud(scan(36_000)).export(folder / "scan.ply")
        command("demo", "sculpture", "-o", "sculpture.toml")
        _python(folder, "-m", "compileall", "-q", *mb.__path__)
        yield from _rows(folder)
        for job, call, dim, first, then in CHANGES:
            shutil.rmtree(folder / "kernels")
            script = FURTHER.format(dim=dim, call=call, first=first, then=then)
            yield under(f"compiling {job}", float(_python(folder, "-c", script)), 1)
