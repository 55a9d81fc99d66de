"""The command in a real window, on a display of the test's own."""

import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image, ImageGrab

import metaballs as mb

VIEW = [sys.executable, "-m", "metaballs", "view"]
RED, BLUE = (255, 0, 0), (0, 0, 255)


def until(condition):
    deadline = time.monotonic() + 90  # A first frame may have to be compiled on a busy machine.
    while not (result := condition()):
        assert time.monotonic() < deadline, "the window did not respond"
        time.sleep(0.05)
    return result


class Desktop:
    def __init__(self, display):
        self.display = display
        self.env = os.environ | {"DISPLAY": display, "SDL_VIDEODRIVER": "x11"}

    def do(self, *words):
        command = ["xdotool", *map(str, words)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True).stdout

    def shows(self, color, x, y):
        return until(lambda: ImageGrab.grab(xdisplay=self.display).getpixel((x, y)) == color)


@pytest.fixture
def desktop():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("a real window needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1000x800x24", "-nolisten", "tcp"]
    with subprocess.Popen([*command, "-noreset"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Desktop(f":{int(server.stdout.readline())}")
        finally:
            server.terminate()


def test_a_scene_is_edited_and_saved_with_mouse_and_keys(desktop, tmp_path):
    field = mb.Field([(100, 100), (300, 100)], 30, colors=["red", "blue"])
    mb.Scene(field, bounds=((0, 0), (400, 300)), background="white").save(tmp_path / "two.toml")
    (tmp_path / "two-1.png").write_text("mine")
    command = [*VIEW, "two.toml", "--size", "400x300"]
    env = desktop.env | {"SDL_VIDEO_WINDOW_POS": "0,0"}
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True) as app:
        try:
            desktop.shows(RED, 100, 100)
            window = desktop.do("mousemove", 110, 100, "getmouselocation").split(":")[-1].strip()
            desktop.do("windowfocus", "--sync", window)
            desktop.do(
                "sleep", 0.1, "mousedown", 1, "mousemove", 110, 200, "sleep", 0.1, "mouseup", 1
            )
            desktop.shows(RED, 100, 200)
            desktop.do("click", "--repeat", 2, "--delay", 30, 4)
            desktop.do("mousemove", 300, 200, "click", 1, "mousemove", 300, 100, "click", 3)
            desktop.shows((255, 255, 255), 300, 100)
            desktop.do("windowsize", window, 800, 600)
            desktop.shows(BLUE, 600, 400)
            desktop.do("key", "p", "s", "w", "Escape")
            assert app.wait(90) == 0
            assert app.stdout.read() == "Saved two-2.png\nSaved two-1.toml\n"
        finally:
            app.kill()
    assert (tmp_path / "two-1.png").read_text() == "mine"
    picture = Image.open(tmp_path / "two-2.png")
    assert (picture.size, picture.getpixel((200, 400))) == ((800, 600), (*RED, 255))
    saved = mb.Scene.load(tmp_path / "two-1.toml")
    assert saved.style == mb.Threshold()
    assert np.allclose(saved.field.centers, [(100, 200), (300.5, 200.5)])
    assert saved.field.radii[0] == pytest.approx(30 * 1.1**2)


def test_a_3d_scene_is_orbited_with_the_mouse(desktop, tmp_path):
    camera = mb.Camera((0, -9, 0), (0, 0, 0))
    mb.Scene(mb.ball((-2, 0, 0)), camera=camera, background="blue").save(tmp_path / "one.toml")
    command = [*VIEW, "one.toml", "--size", "400x300"]
    env = desktop.env | {"SDL_VIDEO_WINDOW_POS": "0,0"}
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True) as app:
        try:
            desktop.shows(BLUE, 290, 150)
            window = desktop.do("mousemove", 10, 100, "getmouselocation").split(":")[-1].strip()
            desktop.do("windowfocus", "--sync", window, "sleep", 0.1, "mousedown", 1)
            desktop.do("mousemove", 385, 100, "sleep", 0.1, "mouseup", 1)
            desktop.shows(BLUE, 110, 150)
            desktop.do("key", "w", "Escape")
            assert app.wait(90) == 0
        finally:
            app.kill()
    position = mb.Scene.load(tmp_path / "one-1.toml").camera.position
    assert np.allclose(position, (-4.5, 9 * np.sqrt(0.75), 0), atol=0.2)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_no_display_is_an_error_and_not_an_unseen_window(command, monkeypatch, tmp_path):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    with pytest.raises(SystemExit, match="cannot open a window"):
        command("view", "two-tone")


@pytest.mark.parametrize(
    ("name", "message"),
    [("lamp", "unknown demo 'lamp'"), ("gone.toml", "gone.toml")],
)
def test_what_cannot_be_shown_is_named(command, name, message):
    with pytest.raises(SystemExit, match=message):
        command("view", name)
