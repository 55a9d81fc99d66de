import io
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

FLAGS = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND", "--disable-lcd-text"]


@pytest.fixture(scope="module")
def browse():
    """Chromium's picture of a file of the test's own, as (H, W, 3) on white. It has no network."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("the oracle is chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        page = browser.new_page()

        def browse(path, size):
            page.set_viewport_size(dict(width=size[0], height=size[1]))
            page.goto(path.as_uri())
            page.evaluate("document.fonts.ready.then(() => 0)")
            return np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB")) / 255

        yield browse
