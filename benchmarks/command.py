"""The command from start to exit: on an empty cache, and after that."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial

from benchmarks.harness import DATA, Row, not_run, seconds, under

BUNNY = DATA / "pointclouds" / "bunny.ply"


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
    if BUNNY.exists():
        yield from _twice("mesh bunny.ply", "mesh", BUNNY, "-o", "bunny.ply")
    else:
        yield not_run("`metaballs mesh bunny.ply`", "bunny.ply is missing")
