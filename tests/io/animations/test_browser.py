"""What Chromium shows of our files. It sees only files of the test's own, and no network."""

import base64
import json
import mimetypes
import os
import re
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest

import metaballs as mb

WIDTH, HEIGHT, COUNT, FPS = 96, 64, 6, 15
FIELD = mb.Field([(24, 30), (60, 34)], [18, 13], colors=["tomato", "royalblue"])
SCENE = mb.Scene(
    FIELD,
    lambda time: FIELD.centers + (60 * time, 0),
    seconds=COUNT / FPS,
    fps=FPS,
    style="glossy",
    size=(WIDTH, HEIGHT),
    bounds="pixels",
)
RING = FIELD - mb.ball((24, 30), 5, strength=9)
SCENES = {
    **dict.fromkeys(["a.gif", "a.webp", "a.apng", "lossy.webp", "a.mp4", "a.webm"], SCENE),
    "opaque.gif": SCENE.replace(background="#14102b"),
    "palette.gif": SCENE.replace(style="palette"),
    "palette.apng": SCENE.replace(style="palette"),
    "a.svg": mb.Scene(RING, size=(WIDTH, HEIGHT), bounds="pixels"),
}
FLAGS = (
    "--headless --no-sandbox --disable-gpu --disable-background-networking --no-first-run"
    " --disable-component-update --no-proxy-server --enable-logging=stderr"
)


def logged_by_chromium(page):
    words = ["chromium", *FLAGS.split(), "--host-resolver-rules=MAP * ~NOTFOUND"]
    words += [f"--user-data-dir={page.parent / 'profile'}", page.as_uri()]
    with subprocess.Popen(words, stderr=subprocess.PIPE, start_new_session=True) as browser:
        (deadline := threading.Timer(120, os.killpg, (browser.pid, signal.SIGKILL))).start()
        try:
            for line in browser.stderr:
                if found := re.search(rb"RESULTS (\S+) ", line):
                    return json.loads(base64.b64decode(found[1]))
        finally:
            deadline.cancel()
            os.killpg(browser.pid, signal.SIGKILL)
    pytest.fail("Chromium gave no results")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    if not shutil.which("chromium"):
        pytest.skip("a browser's view needs chromium")
    folder, files = tmp_path_factory.mktemp("browser"), {}
    for name, scene in SCENES.items():
        scene.save(folder / name, quality=90 if "lossy" in name else None)
        kind = mimetypes.guess_type(name.replace(".apng", ".png"))[0] or "image/webp"
        url = f"data:{kind};base64,{base64.b64encode((folder / name).read_bytes()).decode()}"
        files[name] = {"url": url, "type": kind, "fps": FPS, "size": (WIDTH, HEIGHT)}
    (folder / "files.js").write_text(f"const files = {json.dumps(files)};")
    return logged_by_chromium(Path(shutil.copy(Path(__file__).with_name("browser.html"), folder)))


def over(frames, grey):
    return grey + (frames[..., :3] - grey) * frames[..., 3:] / 255


def test_each_file_shows_its_frames_in_time_with_their_alpha(results, subtests):
    for name, scene in SCENES.items():
        with subtests.test(name):
            result = results[name]
            assert "error" not in result
            shown = np.array(result["frames"], float).reshape(-1, HEIGHT, WIDTH, 4)
            drawn = np.array(list(scene.frames()), float)
            assert len(shown) == len(drawn)
            if name == "a.gif":
                drawn[..., 3] = 255 * (drawn[..., 3] >= 128)
            if name == "a.mp4":
                drawn[..., :3], drawn[..., 3] = over(drawn, 255), 255
            exact = name in ("a.webp", "a.apng", "palette.gif", "palette.apng")
            for grey in (0, 255):
                errors = abs(over(shown, grey) - over(drawn, grey)).mean(axis=(1, 2, 3))
                assert errors.max() < (0.1 if exact else 3)
            if "durations" in result:
                assert result["endless"]
                ends = np.arange(1, COUNT + 1) / FPS
                assert np.cumsum(result["durations"]) == pytest.approx(ends, abs=0.0051)
            elif "seconds" in result:
                assert result["seconds"] == pytest.approx(COUNT / FPS, abs=0.002)
