"""Pages and shaders, in Chromium and glslang, beside the engine's own pictures."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import oracle
import pytest
from parts import lettering, logo, machine

import metaballs as mb

SIZE = 240, 160
BUMPY = mb.Custom(lambda t: (1 - t / 2) ** 2 * (1.3 - 0.3 * np.sqrt(t)), reach=2)
SHAPES = (
    mb.tube([(0, 0), (3, 1), (4, 4)], [0.9, 0.6, 0.3], color="tomato")
    + mb.box((6, 1), (2, 1), 0.3, color="gold").rotated(25)
    | mb.ellipsoid((2, 3), (1.5, 0.7), color="teal")
) - (mb.ball((3, 1), 0.3) | mb.capsule((5, 2), (6, 4), 0.2))
FOLLOWER = mb.ball((0, 0), 1, color="blue") + mb.ball(
    (6, 4), 0.5, color="red", attributes={"pointer": True}
)


def crowd(falloff="smooth", seed=0, count=12):
    random = np.random.default_rng(seed)
    inverse = "inverse" in str(falloff)
    return mb.Field(
        random.uniform(0, (12, 8), (count, 2)),
        random.uniform(0.5, 1.2, count) * (0.4 if inverse else 1),
        strengths=random.choice([1, 1, 1, -0.5], count),
        colors=random.random((count, 3)),
        falloff=falloff,
    )


def pool(seed, alpha):
    """Overlapping balls with a shore, of which some are clearer than others."""
    random = np.random.default_rng(seed)
    colors = np.column_stack([np.tile((0.2, 0.6, 1), (300, 1)), random.uniform(alpha, 1, 300)])
    return mb.Field(random.uniform(0, (12, 5), (300, 2)), 0.3, colors=colors)


LETTERING = lettering()
SCENES = {
    "solid": mb.Scene(crowd(), "bounce"),
    "glossy": mb.Scene(crowd("wyvill", 1), "lava", style="glossy", background="#1b0b2e"),
    "glow": mb.Scene(crowd("inverse-square", 2), "orbit", style="glow", background="black"),
    "palette": mb.Scene(crowd("inverse", 3), "orbit", style=mb.Palette("magma", top=2)),
    "bands": mb.Scene(crowd(), "orbit", style=mb.Palette("magma", 6, top=2)),
    "toon": mb.Scene(pool(0, 1), style="toon", background="ivory"),
    "normals": mb.Scene(crowd(), "bounce", style="normals"),
    "one clear colour": mb.Scene(crowd(), style=mb.Solid("#ff000060"), background="teal"),
    "threshold": mb.Scene(crowd("spline", 4), "bounce", style="threshold"),
    "band": mb.Scene(crowd("gaussian", 5), "orbit", style="membrane"),
    "stroke": mb.Scene(crowd("cone", 6), "orbit", style=mb.Membrane(width=3)),
    "custom": mb.Scene(crowd(BUMPY, 7), style="glossy"),
    "function": mb.Scene(crowd(), lambda time: crowd().centers + np.sin(3 * time)),
    "jumps between two samples": mb.Scene(
        crowd(), lambda time: crowd(seed=int(time > 1.305)).centers + time, seconds=2.03
    ),
    "morph": mb.Scene(
        crowd(), mb.Keyframes({0: crowd().replace(radii=0), 2: crowd(seed=1)}), style="glossy"
    ),
    "growing shapes": mb.Scene(
        lambda time: SHAPES.replace(radii=SHAPES.radii * (0.5 + time / 4)),
        style=mb.Glow(color="red"),
    ),
    "shapes and unions": mb.Scene(SHAPES, style="glossy"),
    "trimmed": mb.Scene(crowd() & mb.ball(crowd().centers.mean(axis=0), 3), style="toon"),
    "small balls beside a large one": mb.Scene(
        (mb.ball((5, 3), 4) - crowd(seed=1) | crowd().replace(strengths=1)) & mb.ball((4, 2), 6),
        style="toon",
    ),
    "parts": mb.Scene(LETTERING, "orbit", style="glossy"),
    "inverse parts": mb.Scene(
        lettering(falloff="inverse-square"), style="glow", background="black"
    ),
    "parts that melt or are gone": mb.Scene(
        lambda time: LETTERING.replace(radii=LETTERING.radii * np.resize([time, 1, time > 2], 8)),
        seconds=3,
        fps=5,
    ),
    "a stray": mb.Scene(crowd(count=200).replace(radii=0.2) + mb.ball((1e5, 0), 0.2)),
    "far away": mb.Scene(crowd().moved((1e7, -1e7)), "bounce", style="glossy"),
    "a pool that clears": mb.Scene(
        pool(0, 1),
        mb.Keyframes({0: pool(0, 1), 2: pool(0, 0.2).replace(radii=0.22)}),
        style="glossy",
    ),
    "many": mb.Scene(crowd(count=500).replace(radii=0.15), "orbit", seconds=2, fps=10),
}


def blobs(falloff="smooth", seed=0, count=8):
    random = np.random.default_rng(seed)
    radii = random.uniform(0.7, 1.2, count) * (0.6 if "inverse" in falloff else 1)
    strengths, colors = np.resize([1, 1, 1, -0.4], count), random.random((count, 3))
    centers = random.uniform(0, 2.5 * count ** (1 / 3), (count, 3))
    return mb.Field(centers, radii, strengths=strengths, colors=colors, falloff=falloff)


PLAIN = dict(occlusion=False)
FIGURE = (
    mb.tube([(0, 0, 0), (2, 0, 1), (3, 1, 3)], [0.9, 0.6, 0.3], color="tomato")
    | mb.box((0, 1, -1), (3, 2, 0.6), 0.2, color="gold")
) - (mb.ball((2, -0.5, 1), 0.2) | mb.ball((0, -0.8, 0), 0.2))
TRACED = {
    name: mb.Scene(field, motion, size=SIZE, **options)
    for name, (field, motion, options) in {
        "glossy": (blobs(), mb.Keyframes([blobs(), blobs(seed=5)]), dict(style=mb.Glossy(**PLAIN))),
        "matte, 64": (blobs(count=64), None, dict(style=mb.Matte(**PLAIN), turntable=True)),
        "toon": (FIGURE, None, dict(style="toon", background="ivory")),
        "trimmed": (FIGURE & mb.ball((1, 0, 0), 2.5), None, dict(style="toon", background="ivory")),
        "metal": (blobs("inverse-square", 1, 4), None, dict(style=mb.Metal(**PLAIN))),
        "glass": (blobs(seed=2, count=3), None, dict(style=mb.Glass(**PLAIN), background="grey")),
        "cut": (
            blobs(seed=3),
            None,
            dict(
                style="normals",
                bounds=(None, (None, None, 3)),
                camera=mb.Camera(up="y", orthographic=True),
            ),
        ),
    }.items()
}


def differing(ours, theirs):
    """The share of pixels that are over 8 levels apart, in their alpha or as seen over black."""
    a, b = (np.dstack([p[..., :3] * (p[..., 3:] / 255), p[..., 3]]) for p in (ours, theirs))
    assert b[..., 3].any()
    return (abs(a - b).max(axis=2) > 8).mean()


def expected(scene, time, size=SIZE):
    return mb.render(
        scene.at(time), size, scene.view, scene.style, background=scene.background
    ).pixels


@pytest.mark.parametrize("name", SCENES)
def test_a_page_agrees_with_the_engine(show, name):
    tab = show(SCENES[name], "#t=1.3")
    assert differing(tab.pixels(), expected(SCENES[name], 1.3)) < 0.01
    assert len(tab.requests) == 1


@pytest.mark.parametrize("radius", [0.06, 0.25])
def test_specks_and_hairlines_show_their_area(show, radius):
    centers = np.random.default_rng(0).uniform((0, 0), (240, 100), (400, 2))
    field = mb.Field(centers, radius) + mb.capsule((-9, 120.1), (250, 120.1), 0.125)
    cover = show(mb.Scene(field, bounds=((0, 0), SIZE))).pixels()[..., 3] / 255
    assert cover[:110].sum() == pytest.approx(400 * np.pi * radius**2, rel=0.1)
    assert cover[110:].sum(axis=0) == pytest.approx(0.25, abs=0.07)


@pytest.mark.parametrize("name", TRACED)
def test_a_3d_page_agrees_with_the_engine(show, name):
    assert differing(show(TRACED[name], "#t=1.3").pixels(), TRACED[name].render(1.3).pixels) < 0.03


def test_3d_parts_agree_with_the_engine(show):
    scene = mb.Scene(machine(), style=mb.Glossy(**PLAIN), size=(72, 48))
    assert differing(show(scene, size=scene.size).pixels(), scene.render().pixels) < 0.01


def test_a_drawing_agrees_with_the_engine(show, tmp_path):
    scene = mb.Scene(logo(tmp_path) + mb.ball((27, 5), 3), style="glossy")
    assert differing(show(scene).pixels(), expected(scene, 0)) < 0.01


def test_a_real_drawing_agrees_with_the_engine(show, data):
    scene = mb.Scene(mb.part(data / "parts" / "MIL.svg").offset(2), style="glossy")
    assert differing(show(scene).pixels(), expected(scene, 0)) < 0.002


def test_a_drag_orbits_a_3d_page(show):
    scene = TRACED["toon"]
    tab = show(scene)
    tab.page.mouse.move(120, 80)
    tab.page.mouse.down()
    tab.page.mouse.move(80, 96)
    tab.page.mouse.up()
    turned = scene.replace(camera=scene.framing.camera.orbited(45, 18))
    assert differing(tab.pixels(), turned.render().pixels) < 0.03


def test_a_3d_shader_agrees_with_the_engine(show, tmp_path):
    scene = TRACED["glossy"]
    tab = show(PLAYER % (json.dumps(hosted(scene, tmp_path)), [0, 0, 0, 0]))
    assert differing(tab.pixels(), scene.render(1.3).pixels) < 0.03


@pytest.mark.parametrize("seed", range(2))
def test_random_shapes_agree(show, seed):
    scene = mb.Scene(oracle.random_field(seed, dim=2, shaped=True), style="glossy")
    assert differing(show(scene).pixels(), expected(scene, 0)) < 0.01


def test_a_page_fits_the_window_and_is_sharp_on_a_dense_screen(show):
    scene = SCENES["glossy"]
    tab = show(scene, "#t=0.5", (100, 150), device_scale_factor=2)
    assert differing(tab.pixels(), expected(scene, 0.5, (200, 300))) < 0.01
    tab.page.set_viewport_size(dict(width=160, height=50))
    assert differing(tab.pixels(), expected(scene, 0.5, (320, 100))) < 0.01


def test_a_page_plays_unless_motion_is_unwelcome(show):
    scene = SCENES["solid"]
    playing, calm = show(scene), show(scene, reduced_motion="reduce")
    playing.page.wait_for_function("time > 0.3")
    assert differing(playing.pixels(), expected(scene, 0)) > 0.02
    assert differing(calm.pixels(), expected(scene, 0)) < 0.01


def test_a_ball_follows_the_mouse(show):
    scene = mb.Scene(FOLLOWER, bounds=((-3, -2), (9, 6)))
    tab = show(scene)
    assert differing(tab.pixels(), expected(scene, 0)) < 0.002
    tab.page.mouse.move(100, 30)
    tab.page.wait_for_function("grip === 1")
    there = scene.replace(field=FOLLOWER.replace(centers=[(0, 0), (2, -0.5)]))
    assert differing(tab.pixels(), expected(there, 0)) < 0.002


def test_the_manuals_iframe_shows_its_host_through_the_scene(show, tmp_path):
    SCENES["solid"].replace(motion=None).save(tmp_path / "goo.html")
    frame = MANUAL.split("```html\n")[1].split("```")[0]
    tab = show(f'<body style="margin: 0; background: lime">{frame}', size=(320, 180))
    tab.page.frames[1].wait_for_function("!!program")
    wanted = expected(SCENES["solid"].replace(motion=None, background="lime"), 0, (320, 180))
    assert differing(tab.pixels(), wanted) < 0.05  # A browser blends edges in sRGB.


def test_without_webgl_there_is_a_message_and_a_name_stays_text(show):
    name, script = '"><b onclick=x>&amp; $a', "HTMLCanvasElement.prototype.getContext = () => null"
    page = show(SCENES["solid"], name=f"{name}.html", script=script).page
    assert "needs a recent browser with WebGL 2" in page.inner_text("body")
    assert page.title() == name
    assert page.locator("b").count() == 0


MANUAL = (Path(__file__).parents[2] / "docs" / "reference" / "web.md").read_text("utf-8")
HOST = MANUAL.split("```glsl\n")[1].split("```")[0].replace("// goo.glsl goes here", "%s")
PLAYER = """<body style="margin:0">
<canvas width=240 height=160 style="display:block"></canvas><script>
const gl = document.querySelector("canvas").getContext("webgl2"), program = gl.createProgram();
const corners = `#version 300 es
void main() { gl_Position = vec4(gl_VertexID * 4 %% 8 - 1, gl_VertexID / 2 * 4 - 1, 0, 1); }`;
for (const [kind, source] of [[gl.VERTEX_SHADER, corners], [gl.FRAGMENT_SHADER, %s]]) {
  const shader = gl.createShader(kind);
  gl.shaderSource(shader, source), gl.compileShader(shader), gl.attachShader(program, shader);
}
gl.linkProgram(program), gl.useProgram(program);
gl.uniform3f(gl.getUniformLocation(program, "iResolution"), 240, 160, 1);
gl.uniform1f(gl.getUniformLocation(program, "iTime"), 1.3);
gl.uniform4fv(gl.getUniformLocation(program, "iMouse"), %s);
gl.drawArrays(gl.TRIANGLES, 0, 3);
</script>"""


def hosted(scene, folder):
    scene.save(folder / "a.glsl")
    return HOST % (folder / "a.glsl").read_text()


@pytest.mark.parametrize("scene", [*[*SCENES.values()][:-2], *TRACED.values(), mb.Scene(machine())])
def test_a_shader_passes_glslang(scene, tmp_path):
    if not shutil.which("glslangValidator"):
        pytest.skip("checking a shader needs glslangValidator")
    (tmp_path / "a.frag").write_text(hosted(scene, tmp_path))
    said = subprocess.run(["glslangValidator", tmp_path / "a.frag"], capture_output=True, text=True)
    assert said.returncode == 0, said.stdout


@pytest.mark.parametrize(
    "name", ["morph", "jumps between two samples", "shapes and unions", "toon", "parts"]
)
def test_a_shader_agrees_with_the_engine(show, name, tmp_path):
    tab = show(PLAYER % (json.dumps(hosted(SCENES[name], tmp_path)), [0, 0, 0, 0]))
    assert differing(tab.pixels(), expected(SCENES[name], 1.3)) < 0.01


def test_a_shaders_ball_follows_the_mouse(show, tmp_path):
    scene = mb.Scene(FOLLOWER, bounds=((-3, -2), (9, 6)))
    tab = show(PLAYER % (json.dumps(hosted(scene, tmp_path)), [100, 130, 0, 0]))
    there = scene.replace(field=FOLLOWER.replace(centers=[(0, 0), (2, -0.5)]))
    assert differing(tab.pixels(), expected(there, 0)) < 0.002


def test_the_manuals_three_js_example_draws_the_shader_and_follows_the_mouse(show, tmp_path):
    three = Path(sys.prefix) / "node_modules" / "three" / "build"
    if not three.exists():
        pytest.skip(f"it needs three.js: npm install --no-save --prefix {sys.prefix} three")
    scene = mb.Scene(FOLLOWER, bounds=((-3, -2), (9, 6)))
    scene.save(tmp_path / "goo.glsl")
    script = MANUAL.split("```js\n")[1].split("```")[0].replace('"three"', '"./three.module.js"')
    tab = show(f'<body style="margin: 0; overflow: hidden"><script type="module">{script}</script>')

    def serve(route):
        name = route.request.url.rpartition("/")[2]
        route.fulfill(path=(three if name.endswith(".js") else tmp_path) / name)

    # Modules do not load from files. Playwright answers for this address, and nothing is sent.
    tab.page.route("**/*", serve)
    tab.page.goto("http://example.test/a.html")
    tab.page.wait_for_load_state("networkidle")
    tab.page.mouse.move(100, 30)
    there = scene.replace(field=FOLLOWER.replace(centers=[(0, 0), (2, -0.5)]))
    assert differing(tab.pixels(), expected(there, 0)) < 0.002


def test_a_dozen_balls_take_under_50_kb(command, tmp_path):
    assert "kB" in command("demo", "lava", "-o", tmp_path / "lava.html")
    SCENES["solid"].replace(seconds=8, style="glossy").save(tmp_path / "a.html")
    assert max(path.stat().st_size for path in tmp_path.glob("*.html")) < 50_000


@pytest.mark.parametrize(
    ("scene", "name", "cause"),
    [
        (mb.Scene(crowd(count=2001)), "a.html", "2,001 balls, and the limit is 2,000"),
        (mb.Scene(blobs(count=129)), "a.html", "129 balls, and the limit is 128"),
        (mb.Scene(crowd(), "orbit", seconds=5000), "a.html", "the limit is 1,000,000"),
        (mb.Scene(mb.text("g" * 1000)), "a.html", "faces in its parts, and the limit is 20,000"),
        (
            mb.Scene(mb.text("g" * 20).extruded(1)),
            "a.html",
            "faces in its parts, and the limit is 2,000",
        ),
        (mb.Scene(crowd(count=1000)), "a.glsl", "save it as .html"),
        (mb.Scene(lambda time: SHAPES.rotated(time)), "a.html", "cannot play live.*turned"),
        (mb.Scene(crowd()), "a{}.html", "holds every frame"),
        (mb.Scene(mb.Field(np.empty((0, 2)))), "a.html", "no balls"),
        (mb.Scene(mb.ball((0, 0), 1, attributes={"pointer": "yes"})), "a.html", "true or false"),
    ],
)
def test_what_cannot_play_is_refused(scene, name, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        scene.save(tmp_path / name)
    assert not list(tmp_path.iterdir())
