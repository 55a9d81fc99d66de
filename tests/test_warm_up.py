"""Each case runs in a new process, which notes every kernel that it has to load or compile."""

import subprocess
import sys

import pytest

import metaballs as mb
from metaballs import warming

WATCHED = """
import numpy as np, metaballs as mb
from metaballs.compute.compiling import Kernel
points = np.random.default_rng(5).uniform(0, 30, (300, 3))
{before}
late, real = [], Kernel.compile
Kernel.compile = lambda self, sig: (late.append(self.__name__), real(self, sig))[1]
{after}
print(late)
"""
GAME = "import pygame; balls = mb.Field(points[:, :2], colors=points / 30)"
CASES = {
    "a game": (
        f"{GAME}; mb.warm_up(balls, styles=['glossy', 'glow'])",
        "for style in 'glossy', 'glow':\n"
        "    screen = pygame.Surface((640, 480))\n"
        "    mb.render(balls.moved((1, 2)), None, 'pixels', style, out=screen)\n"
        "moved = balls.moved((3, 1))\n"
        "moved((1, 2)), moved.distance([(1, 2)]), moved.nearest(points[:, :2])",
    ),
    "other falloffs, styles and colours": (
        "few = points[:20] / 5\n"
        "for dim in 2, 3: mb.render(mb.Field(few[:, :dim]), 99, style='glossy')",
        "for falloff in 'wyvill', 'spline', 'cone', 'gaussian', 'inverse', 'inverse-square':\n"
        "    flat = mb.Field(few[:, :2], colors=few / 6, falloff=falloff)\n"
        "    solid = flat.replace(centers=few)\n"
        "    for style in 'solid', 'glow', 'membrane', 'toon': mb.render(flat, 99, style=style)\n"
        "    for style in 'matte', 'depth': mb.render(solid, 99, style=style)",
    ),
    "a fluid": (
        "mb.warm_up('fluid')",
        "mb.mesh(mb.fluid(points / 3, 0.7)).smoothed(2).save('water.ply')",
    ),
    "an empty field": (
        "for dim in 2, 3: mb.render(mb.Field(points[:, :dim]), 64)\n"
        "mb.mesh(mb.Field(points)); mb.outline(mb.Field(points[:, :2]))",
        "for dim in 2, 3: mb.render(mb.Field(np.empty((0, dim))), 64)\n"
        "mb.mesh(mb.Field([])); mb.outline(mb.Field(np.empty((0, 2))))\n"
        "mb.render(mb.Field([]), 64, 'pixels')",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_nothing_is_left_to_compile(case, tmp_path):
    script = WATCHED.format(before=CASES[case][0], after=CASES[case][1])
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert run.stdout.splitlines()[-1:] == [b"[]"], run.stderr.decode()


def test_the_command_names_the_cache_that_it_filled(command):
    assert "kernels: 1 job ready" in command("warm-up", "2d", "--style", "solid")


def test_a_job_with_a_falloff_of_its_own_is_done_once(monkeypatch):
    done = []
    for name in warming.JOBS:
        monkeypatch.setitem(warming.JOBS, name, lambda *_, name=name: done.append(name))
    mb.warm_up("scan", "outline", falloffs=["smooth", "cone"])
    assert done == ["scan", "outline", "outline"]


def test_a_cache_that_cannot_be_written_is_refused(command, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("METABALLS_CACHE", str(tmp_path / "file"))
    with pytest.raises(SystemExit, match="cannot be written; set METABALLS_CACHE"):
        command("warm-up")


@pytest.mark.parametrize(
    ("jobs", "options", "message"),
    [
        (["3d", "meshes"], {}, "no job 'meshes'; choose from"),
        ([], {"styles": ["glossy", "shiny"]}, "shiny"),
        ([], {"falloffs": "soft"}, "soft"),
    ],
)
def test_a_slip_is_named_before_any_work(jobs, options, message):
    with pytest.raises(ValueError, match=message):
        mb.warm_up(*jobs, **options)
