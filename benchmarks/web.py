"""A live page in Chromium's software renderer, beside a plain shader that loops over every ball."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

import metaballs as mb
from benchmarks.harness import Row, faster, not_run, seconds

SIZE, COUNT = (1920, 1080), 500
FLAGS = [
    "--enable-unsafe-swiftshader",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]

PLAIN = """<canvas width=1920 height=1080></canvas><script>
const gl = document.querySelector("canvas").getContext("webgl2", { antialias: false });
const program = gl.createProgram(), corners = `#version 300 es
void main() { gl_Position = vec4(gl_VertexID * 4 % 8 - 1, gl_VertexID / 2 * 4 - 1, 0, 1); }`;
const pixels = `#version 300 es
precision highp float;
uniform vec3 balls[500];
out vec4 color;
void main() {
  float sum = 0.0;
  for (int n = 0; n < 500; n++) {
    vec2 offset = (vec2(gl_FragCoord.x, 1080.0 - gl_FragCoord.y) - balls[n].xy) * balls[n].z;
    float rest = max(1.0 - dot(offset, offset), 0.0);
    sum += rest * rest * rest;
  }
  color = vec4(clamp((sum - 0.421875) / max(fwidth(sum), 1e-9) + 0.5, 0.0, 1.0));
}`;
for (const [kind, source] of [[gl.VERTEX_SHADER, corners], [gl.FRAGMENT_SHADER, pixels]]) {
  const shader = gl.createShader(kind);
  gl.shaderSource(shader, source), gl.compileShader(shader), gl.attachShader(program, shader);
}
gl.linkProgram(program), gl.useProgram(program);
gl.uniform3fv(gl.getUniformLocation(program, "balls"), BALLS);
const draw = () => gl.drawArrays(gl.TRIANGLES, 0, 3);
</script>"""

FRAME = """(count) => {
  draw();
  const read = new Uint8Array(4 * count);
  gl.readPixels(0, count > 1 ? 0 : 540, Math.min(count, 1920), Math.ceil(count / 1920),
    gl.RGBA, gl.UNSIGNED_BYTE, read);
  return read.reduce((sum, level, at) => sum + (at % 4 === 3) * level, 0);
}"""


def _timed(page: Page, path: Path) -> tuple[float, float]:
    """A frame's time, until a pixel of it can be read, and the sum of its alpha."""
    page.goto(path.as_uri())
    page.wait_for_function("!!program", timeout=0)
    return seconds(lambda: page.evaluate(FRAME, 1)), page.evaluate(FRAME, SIZE[0] * SIZE[1])


def run() -> Iterator[Row]:
    job = f"a frame of {COUNT} balls at 1920x1080, solid"
    if not (chromium := shutil.which("chromium")):
        yield not_run(job, "chromium is not installed")
        return
    random = np.random.default_rng(0)
    centers, radii = random.uniform(0, SIZE, (COUNT, 2)), random.uniform(12, 28, COUNT)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        ours, theirs = Path(folder, "ours.html"), Path(folder, "plain.html")
        mb.Scene(mb.Field(centers, radii), size=SIZE, bounds="pixels").save(ours)
        balls = np.column_stack([centers, 0.5 / radii]).ravel().tolist()
        theirs.write_text(PLAIN.replace("BALLS", json.dumps(balls)))
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        page = browser.new_page(viewport={"width": SIZE[0], "height": SIZE[1]})
        (own, cover), (peer, peer_cover) = _timed(page, ours), _timed(page, theirs)
    assert abs(cover / peer_cover - 1) < 0.01, "the pictures differ"
    yield faster(job, own, "a loop over every ball", peer, 5)
