import pickle

import numpy as np
import pytest

import metaballs as mb
from metaballs.rendering.layered import layer as layers

RED, BLUE = mb.ball((0, 0), 1, color="red"), mb.ball((3, 0), 1, color="blue")
BALL = mb.ball((0, 0, 0), 1, color="red")
TETRAHEDRON = mb.Mesh(
    [(2, 0, 0), (3, 0, 0), (2, 1, 0), (2, 0, 1)], [(0, 2, 1), (0, 1, 3), (1, 2, 3), (2, 0, 3)]
)


def rising(field):
    return lambda time: field.moved(np.eye(field.dim)[-1] * time)


def test_every_layer_moves_in_its_own_way_within_one_view():
    slide = mb.Scene(BLUE, mb.Keyframes({0: [(3, 0)], 2: [(9, 0)]}, loop=False), fps=2)
    scene = mb.Scene([mb.Layer(rising(RED), opacity=0.5), slide, RED], size=48)
    assert (scene.seconds, scene.fps, len(scene.layers)) == (2, 2, 3)
    by_hand = [mb.Layer(RED.moved((0, 1)), opacity=0.5), BLUE.moved((3, 0)), RED]
    assert np.array_equal(scene.render(1).pixels, mb.render(by_hand, 48, scene.view).pixels)
    assert scene.view[1][0] > slide.at(1.5).centers[0, 0] + 1
    assert scene.view[1][1] > 2.5


def test_replace_changes_the_first_layer_and_keeps_the_rest():
    scene = mb.Scene([mb.Layer(RED, opacity=0.5), mb.Scene(BLUE, "orbit")], "bounce")
    changed = pickle.loads(pickle.dumps(scene.replace(field=RED + BLUE, motion=None, seconds=9)))
    first, second = changed.layers
    assert (len(first.field), first.opacity, changed.motion) == (2, 0.5, None)
    assert (second.subject.motion, second.subject.seconds) == (mb.Orbit(), 9)
    assert mb.Scene(scene.layers).motion == scene.motion == mb.Bounce()
    assert len(scene.replace(field=[BLUE]).layers) == 1


def test_a_function_may_give_layers_that_come_and_go():
    scene = mb.Scene(lambda time: [RED, mb.Layer(BLUE, opacity=0.5)][: 1 + int(time)], seconds=2)
    assert [len(scene.layers_at(time)) for time in (0, 1)] == [1, 2]
    assert scene.view[1][0] > 4
    assert 128 in scene.replace(size=32).render(1).pixels[..., 3]


def test_a_still_layer_is_prepared_once_in_a_film(monkeypatch):
    seen, prepare = [], layers.prepare
    monkeypatch.setattr(layers, "prepare", lambda f, box: seen.append(f) or prepare(f, box))
    scene = mb.Scene([rising(BALL), TETRAHEDRON], seconds=1, fps=3, size=32)
    first, *_, last = scene.frames()
    assert first.camera == last.camera
    assert not np.array_equal(first.pixels, last.pixels)
    assert seen.count(scene.layers[1].field) == 1


@pytest.mark.parametrize("ending", ["toml", "json"])
def test_a_scene_file_holds_layers_whole(tmp_path, ending):
    cut = mb.Layer(TETRAHEDRON, mb.Matte(color="gold"), 0.6, bounds=(None, (None, None, 0.5)))
    camera = mb.Camera(zoom=1.2)
    scene = mb.Scene([cut, rising(BALL)], seconds=1, fps=2, size=32, camera=camera)
    scene.save(path := tmp_path / f"a.{ending}")
    again = mb.Scene.load(path)
    assert (again.camera, again.layers[0].style) == (camera, cut.style)
    assert abs(again.render(0.5).pixels.astype(int) - scene.render(0.5).pixels).max() <= 2
    scene.save(path, time=0.5)
    assert mb.Scene.load(path).layers[1].field.centers.tolist() == [[0, 0, 0.5]]


def test_a_scene_file_names_a_mesh_and_its_mistakes(tmp_path):
    TETRAHEDRON.save(tmp_path / "t.stl")
    (path := tmp_path / "a.toml").write_text('[[layers]]\nmesh = "t.stl"\nopacity = 0.5')
    assert mb.mesh(mb.Scene.load(path).field).volume == pytest.approx(1 / 6)
    for text, cause in {
        '[[layers]]\nmesh = "lost.stl"': r"layers\[0\]: cannot open",
        '[[layers]]\nmesh = "t.stl"\nballs = []': "balls does not go with mesh",
        'motion = "lava"\n[[layers]]\nballs = []': "motion does not go with layers",
        "[[layers]]\nballs = []\nopacity = 2": r"layers\[0\]: opacity",
        "layers = []": "nothing to draw",
    }.items():
        path.write_text(text)
        with pytest.raises(ValueError, match=cause):
            mb.Scene.load(path)


@pytest.mark.parametrize("name", ["a.html", "a.glsl", "a.stl", "a.usda", "a{}.ply", "a.svg"])
def test_what_holds_one_field_refuses_layers(tmp_path, name):
    field = RED if name == "a.svg" else BALL
    for subject in ([field, rising(field)], mb.Layer(field, opacity=0.5), lambda _: [field, field]):
        with pytest.raises(ValueError, match="cannot show layers"):
            mb.Scene(subject).save(tmp_path / "new" / name)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("style", ["water", mb.Matte(floor="gray")])
def test_a_live_page_refuses_water_and_tiles(tmp_path, style):
    with pytest.raises(ValueError, match="cannot play live"):
        mb.Scene(BALL, style=style).save(tmp_path / "a.html")


def test_zoom_magnifies_about_the_middle():
    wide, near = (mb.render(BALL, 64, camera=mb.Camera(zoom=zoom)) for zoom in (0.4, 0.8))
    assert near.pixels[..., 3].sum() / wide.pixels[..., 3].sum() == pytest.approx(4, rel=0.03)
