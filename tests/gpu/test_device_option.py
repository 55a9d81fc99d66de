"""`device` gets from each way in to the GPU. What is drawn there is tested elsewhere."""

import numpy as np
import pytest
from PIL import Image

import metaballs as mb


@pytest.fixture
def frames(device, monkeypatch):
    """The shape of each array that has been read back from the GPU."""
    from metaballs.gpu.buffers import Buffer

    shapes, read = [], Buffer.read
    monkeypatch.setattr(Buffer, "read", lambda own, out: shapes.append(own.shape) or read(own, out))
    return shapes


def test_a_scene_draws_its_frames_there(frames, tmp_path):
    scene = mb.Scene(mb.ball((0, 0), color="red"), "orbit", seconds=1, fps=3, size=(40, 30))
    assert np.array_equal(scene.render(device="gpu"), next(scene.frames(device="gpu")))
    scene.save(tmp_path / "loop.gif", device="gpu")
    assert frames == [(30, 40)] * 5


@pytest.mark.parametrize(
    "words", ["demo two-tone", "render dots.csv --radius 1", "melt dots.png", "demo melt"]
)
def test_commands_draw_there(frames, command, tmp_path, words):
    (tmp_path / "dots.csv").write_text("x,y\n0,0\n1,2\n")
    Image.new("RGB", (4, 3), "red").save(tmp_path / "dots.png")
    command(*words.split(), "-o", "out.png", "--size", "40x30", "--device", "gpu")
    assert frames == [(30, 40)]
    assert Image.open(tmp_path / "out.png").size == (40, 30)


@pytest.mark.parametrize("name", ["two-tone", "melt"])
def test_the_window_draws_there(frames, command, monkeypatch, name):
    pygame = pytest.importorskip("pygame")
    from metaballs.viewer import window

    surface = pygame.Surface((40, 30), depth=32)
    monkeypatch.setattr(window.Window, "__init__", lambda _, mode, name: mode.draw(surface))
    monkeypatch.setattr(window.Window, "run", lambda *_: None)
    command("view", name, "--device", "gpu")
    assert frames == [(30, 40)]


def test_an_outline_is_not_quietly_made_on_the_cpu(command):
    with pytest.raises(SystemExit, match="an outline, which has no use for device"):
        command("demo", "logo", "-o", "logo.svg", "--device", "gpu")
