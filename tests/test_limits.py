"""Whatever asks for too much is refused, in a process that has little memory and little time."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from metaballs import limits

SCRIPT = """
import itertools, json, resource, signal, sys
import numpy as np, psutil
import metaballs as mb

flat, ball, grid = mb.ball((0, 0)), mb.ball((0, 0, 0)), mb.BlobGrid.demo()
mesh, _ = mb.mesh(ball, 0.3), mb.outline(flat)
rows = lambda count: np.broadcast_to(0.0, (int(count), 3))
image = lambda side: np.broadcast_to(np.uint8(255), (side, side, 4))
open("long.toml", "w").write('seconds = 1e12\\nmotion = "lava"\\nballs = [{center = [0, 0]}]')

cap = psutil.Process().memory_info().vms + 2 * 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for call in json.load(sys.stdin):
    signal.setitimer(signal.ITIMER_PROF, 30)  # Some have a kernel to compile.
    try:
        print(repr(eval(call)), flush=True)
    except ValueError as error:
        print(error, flush=True)
"""

REFUSALS = {
    "mb.render(flat, 70_000, 'pixels')": "from 1 to 65,535",
    "mb.render(flat, 60_000, 'pixels')": "3,600,000,000 pixels, and the limit is 600,000,000",
    "mb.render(flat, 24_000, 'pixels')": "needs about 2.3 GB of memory",
    "mb.render(ball, (15_000, 15_000))": "needs about 2.9 GB of memory",
    "grid.render(60_000)": "pixels, and the limit",
    "flat.sample(10**6)": "1,000,000,000,000 samples, and the limit",
    "ball.sample(1500)": "needs about 13.5 GB of memory",
    "mb.mesh(ball, 1e-7)": "triangles or so, and the limit",
    "mb.mesh(ball, 5e-4)": "GB of memory.* larger cell",
    "mb.outline(flat, 1e-9)": "points or so, and the limit",
    "mesh.smoothed(10**9)": "iterations, and the limit",
    "mb.Field(rows(1e10))": "centers has 10,000,000,000 rows, and the limit is 500,000,000",
    "mb.Field(range(10**12))": "rows, and the limit",
    "mb.Field(rows(4e8))": "a copy of centers needs about 9.6 GB",
    "mb.fluid(rows(1e10), 1)": "rows, and the limit",
    "ball(rows(1e10))": "points has 10,000,000,000 rows",
    "mb.raycast(ball, rows(1e10), (0, 0, 1))": "origins has 10,000,000,000 rows",
    "mb.Scene(flat, 'lava', seconds=1e9)": "30,000,000,000 frames, and the limit is 1,000,000",
    "mb.Scene(ball, turntable=True, fps=1e12)": "frames, and the limit",
    "mb.Scene.load('long.toml')": "long.toml.* frames, and the limit",
    "mb.animate(range(10**12), 'a.gif')": "frames, and the limit",
    "mb.animate(itertools.repeat(image(1)), 'a.gif', count=10**9)": "frames, and the limit",
    "mb.animate([image(9000)], 'a.gif')": "a frame of 9000x9000 has",
    "grid.frames(seconds=1e9)": "frames, and the limit",
    "grid.frames(seconds=1e-3, fps=1e6)": "fps must be a number from 0.02 to 1000",
    "mb.BlobGrid(image(100_000))": "pixels, and the limit",
    "mb.BlobGrid(image(3000), 3000)": "9,000,000 texels, and the limit",
    "mb.fpga.model(mb.fpga.Design(), frames=10**9)": "frames, and the limit",
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds a process to a cap on memory")
def test_each_is_refused_with_its_cause_and_leaves_no_file(tmp_path, subtests):
    words, calls = [sys.executable, "-c", SCRIPT], json.dumps(list(REFUSALS))
    result = subprocess.run(words, input=calls, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    for (call, cause), said in zip(REFUSALS.items(), result.stdout.splitlines(), strict=True):
        with subtests.test(call):
            assert re.search(cause, said)
    assert [path.name for path in tmp_path.iterdir()] == ["long.toml"]


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[1] / "docs" / "limits.md").read_text("utf-8")
    stated = [limit for limit in vars(limits).values() if isinstance(limit, limits.Limit)]
    assert [limit for limit in stated if f"| {limit.most:,}" not in page] == []
