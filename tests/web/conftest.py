import io
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

FLAGS = [
    "--enable-unsafe-swiftshader",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture(scope="module")
def browser():
    """It sees only files of the test's own, and no network."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("a live page needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


class Tab:
    def __init__(self, browser, size, **options):
        self.page = browser.new_page(viewport=dict(width=size[0], height=size[1]), **options)
        self.page.set_default_timeout(180_000)  # The software renderer is slow on a busy machine.
        self.problems, self.requests = [], []
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))
        self.page.on("request", lambda request: self.requests.append(request.url))

    def pixels(self):
        self.page.wait_for_function("typeof levels === 'undefined' ? !self.loadTracks : !!program")
        self.page.evaluate(
            "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )
        shot = self.page.screenshot(omit_background=True)
        assert self.problems == []
        return np.asarray(Image.open(io.BytesIO(shot)).convert("RGBA"))


@pytest.fixture
def show(browser, tmp_path):
    """Opens a scene's page, or a page that is given as text."""
    tabs = []

    def show(scene, address="", size=(240, 160), name="a.html", script="", **options):
        path = tmp_path / name
        path.write_text(scene, "utf-8") if isinstance(scene, str) else scene.save(path)
        tabs.append(tab := Tab(browser, size, **options))
        tab.page.add_init_script(script)
        tab.page.goto(path.as_uri() + address)
        return tab

    yield show
    for tab in tabs:
        tab.page.close()
