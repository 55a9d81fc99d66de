"""The command from start to exit: on an empty cache, and after that."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial

import trimesh

from benchmarks.harness import Row, seconds, under
from benchmarks.inputs import scan


def _command(folder: str, *arguments: object) -> None:
    words = [sys.executable, "-m", "metaballs", *map(str, arguments)]
    environment = os.environ | {"METABALLS_CACHE": folder}
    subprocess.run(words, cwd=folder, env=environment, check=True, capture_output=True)


def _twice(shown: str, *arguments: object) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        command, start = partial(_command, folder, *arguments), time.perf_counter()
        command()
        yield under(f"`metaballs {shown}`, the first time", time.perf_counter() - start, 20)
        yield under(f"`metaballs {shown}`, after that", seconds(command), 2)


def run() -> Iterator[Row]:
    yield under("`metaballs --help`", seconds(partial(_command, os.curdir, "--help")), 0.5)
    for line in ("demo -o lava.png", "demo sculpture -o sculpture.png"):
        yield from _twice(line, *line.split())
    with tempfile.TemporaryDirectory() as folder:
        trimesh.PointCloud(scan(36_000)).export(path := f"{folder}/scan.ply")
        yield from _twice("mesh scan.ply", "mesh", path, "-o", "mesh.ply")
