"""The command from start to exit."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from benchmarks.harness import DATA, Row, not_run, seconds, under


def run() -> Iterator[Row]:
    bunny = DATA / "pointclouds" / "bunny.ply"
    with tempfile.TemporaryDirectory() as folder:

        def command(*arguments: object) -> None:
            words = [sys.executable, "-m", "metaballs", *map(str, arguments)]
            environment = os.environ | {"METABALLS_CACHE": folder}
            subprocess.run(words, env=environment, check=True, capture_output=True)

        def mesh() -> None:
            command("mesh", bunny, "-o", f"{folder}/bunny.ply")

        yield under("`metaballs --help`", seconds(lambda: command("--help")), 0.5)
        if not bunny.exists():
            yield not_run("`metaballs mesh bunny.ply`", "bunny.ply is missing")
            return
        start = time.perf_counter()
        mesh()
        yield under("`metaballs mesh bunny.ply`, the first time", time.perf_counter() - start, 20)
        yield under("`metaballs mesh bunny.ply`, after that", seconds(mesh), 2)
