import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import metaballs as mb
from metaballs.field.falloffs import FALLOFFS
from metaballs.rendering.styles.catalog import STYLES
from metaballs.scene.storage.describing import described

STORED = Path(__file__).with_name("stored")
PAIR = mb.Field([(0, 0), (3, 1)])


@pytest.fixture(params=[".toml", ".json"])
def again(request, tmp_path):
    def through_a_file(scene):
        scene.save(path := tmp_path / f"scene{request.param}")
        return mb.Scene.load(path)

    return through_a_file


def assert_same_field(ours, theirs, tolerance=0):
    assert (ours.falloff, ours.threshold) == (theirs.falloff, theirs.threshold)
    for name in ("centers", "radii", "strengths", "colors", "reach", "extents", "axes"):
        if getattr(theirs, name) is None:
            assert getattr(ours, name) is None
        else:
            assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=0, atol=tolerance)
    assert ours.attributes.keys() == theirs.attributes.keys()
    for name, values in theirs.attributes.items():
        assert_array_equal(ours.attributes[name], values)
        assert ours.attributes[name].dtype.kind == values.dtype.kind


@pytest.mark.parametrize("count", [4, 600])
@pytest.mark.parametrize("dim", [2, 3])
def test_any_field_comes_back_exactly(again, dim, count):
    random = np.random.default_rng(0).random
    attributes = {
        "id": np.arange(count),
        "wind": random((count, 3)),
        "gaps": np.resize([np.nan, np.inf, 1e-300, 2], count),
        'an "odd".name': np.resize(['"\\\n\x7f', "naïve 🙂", "12", "none"], count),
        "fixed": np.arange(count) == 1,
    }
    field = mb.Field(
        1e6 * random((count, dim)),
        random(count),
        strengths=random(count) - 0.3,
        colors=random((count, 3)),
        reach=2 + random(count),
        extents=random((count, dim)),
        axes=np.eye(dim) + random((count, dim, dim)) / 4,
        attributes=attributes,
        threshold=0.37,
    )
    assert_same_field(again(mb.Scene(field)).field, field)


@pytest.mark.parametrize("field", [PAIR, mb.Field(np.empty((0, 2))), mb.Field(np.empty((0, 3)))])
def test_what_a_field_lacks_it_still_lacks(again, field):
    assert_same_field(again(mb.Scene(field, "lava")).field, field)


def test_every_style_and_falloff_comes_back(again):
    tuned = mb.Palette(["red", (0.1, 0.2, 0.3)], bands=4), mb.Membrane(width=3, color=(9, 9, 200))
    for style in (*STYLES.values(), *tuned):
        assert again(mb.Scene(PAIR, style=style)).style == style
    for falloff in (*FALLOFFS.values(), mb.Smooth(3, power=2), mb.Gaussian(4)):
        assert again(mb.Scene(PAIR.replace(falloff=falloff))).field.falloff == falloff


@pytest.mark.parametrize(
    "motion",
    [
        mb.Lava(seed=3, walls=((None, -5), (9, 9))),
        mb.Bounce(velocities=[(1, 2), (3, -4)], loop=False),
        mb.Orbit(about=(1, 1), scatter=0.5),
        mb.Keyframes([np.eye(2), -np.eye(2)], ease="spline"),
        lambda time: PAIR.centers * np.cos(time),
    ],
)
def test_every_frame_comes_back(again, motion):
    options = dict(seconds=2, fps=3, size=(40, 30), background=(20, 0, 60))
    scene = mb.Scene(PAIR, motion, bounds=((-3, None), None), **options)
    assert_array_equal(list(again(scene).frames()), list(scene.frames()))


def test_a_style_of_the_users_own_is_not_stored_as_another(tmp_path):
    @dataclass(frozen=True)
    class Mine(mb.Solid):
        pass

    with pytest.raises(ValueError, match="not built in"):
        mb.Scene(PAIR, style=Mine()).save(tmp_path / "a.toml")


def test_json_is_the_strict_kind(tmp_path):
    mb.Scene(PAIR, bounds=((0, None), None)).save(path := tmp_path / "a.json")
    stored = json.loads(path.read_text(), parse_constant=pytest.fail)
    assert stored["bounds"] == [[0, None], [None, None]]


def test_version_1_toml_opens_whole():
    scene = mb.Scene.load(STORED / "version-1.toml")
    shared = dict(falloff=mb.Smooth(2.5, power=2), threshold=0.8)
    one = dict(shared, strength=1)
    field = (
        mb.ball((0, 0), color="tomato", attributes={"label": "café", "heat": 1.5}, **one)
        + mb.capsule((-2, 4), (5, 4), 0.5, reach=1.5, attributes={"fixed": True}, **one)
        + mb.ellipsoid((0, 0), (1.5, 0.5), color="#ffc800", **one).rotated(30).moved((3, -1))
        + mb.box((5, 1), (2, 1), 0.2, strength=-0.5, **shared)
        + mb.Field([(1, 2), (2, 2.5)], [0.3, 0.4], colors=["lime", (0, 0.5, 1.0)], **shared)
    )
    assert_same_field(scene.field, field, 1e-12)
    assert (scene.size, scene.seconds, scene.fps, scene.background) == ((96, 64), 6, 12, "navy")
    assert scene.style == mb.Membrane(width=2, color="white")
    assert scene.motion == mb.Lava(seed=7, period=3, sway=0.5)
    assert scene.box.tolist() == [[-4, -np.inf], [8, np.inf]]


def test_version_1_json_opens_whole():
    scene = mb.Scene.load(STORED / "version-1.json")
    axes = [(0, -1, 0), (1, 0, 0), (0, 0, 2)]
    box = mb.box((0, 0, 0), (2, 1, 1), falloff="wyvill").rotated(45, "y").moved((2, 0, 1))
    field = mb.ball((0, 0, 0), extents=(1, 0, 0), axes=axes, falloff="wyvill") + box
    assert_same_field(scene.field, field, 1e-12)
    assert_allclose(scene.at(2).centers, [(0, 0, 1), (3, 0, 1)])
    assert scene.box[0, 2] == 0


@pytest.mark.parametrize(
    ("name", "centers"),
    [
        ("bounce", [[1.0601, 2.9399], [-0.8798, -1.6628]]),
        ("orbit", [[2.7738, -0.3823], [0.5552, 1.0646]]),
        ("lava", [[1.0808, -3.4967], [1.783, -2.5506]]),
    ],
)
def test_a_stored_seed_keeps_its_motion(name, centers):
    """These record version 1: if they change, so do the animations that users have stored."""
    assert_allclose(mb.Scene(PAIR, name).at(2.7).centers, centers, atol=1e-4)


def test_a_file_from_a_windows_editor_reads_the_same(tmp_path):
    for stored in STORED.iterdir():
        path = tmp_path / stored.name.upper()
        path.write_text(stored.read_text("utf-8"), "utf-8-sig", newline="\r\n")
        assert described(mb.Scene.load(path)) == described(mb.Scene.load(stored))


BALL = "balls = [{center = [0, 0]}]\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "balls is missing"),
        ("balls = [", "not valid TOML"),
        ("version = 2\nlenses = 1", "version is 2, and this release reads version 1; upgrade"),
        (BALL + "secs = 2", "unknown key 'secs'; did you mean 'seconds'?"),
        (BALL + "fps = 0", "fps must be a finite number above 0"),
        (BALL + "size = [4, 'big']", "size[1] is 'big'"),
        (BALL + "background = 'nvy'", "background: unknown colour 'nvy'"),
        (BALL + "bounds = [0, 1]", "bounds must be"),
        (BALL + "style = 'shiny'", "style: unknown name 'shiny'; choose from solid"),
        (BALL + "style = {shine = 1}", "style: name is missing"),
        (BALL + "style = {name = 'glow', hallo = 1}", "style: unknown key 'hallo'"),
        (BALL + "style = {name = 'glow', halo = 'big'}", "style.halo is 'big'"),
        (BALL + "falloff = {name = 'smooth', reach = 1}", "falloff: reach is 1.0"),
        (BALL + "motion = 'keyframes'", "motion.centers is missing"),
        (BALL + "motion = {name = 'orbit', about = [0, 0, 0]}", "motion: about must have 2"),
        ("balls = [{center = [0, 0]}, {radius = 1}]", "balls[1].center is missing"),
        ("balls = [{center = [0, 0]}, {center = [0, 0, 0]}]", "balls[1]: it has 3 coordinates"),
        ("balls = [{center = [0, nan]}]", "balls[0].center[1] is nan"),
        ("balls = [{centre = [0, 0]}]", "balls[0]: unknown key 'centre'; did you mean 'center'?"),
        ("balls = [{center = [0, 0], radius = -1}]", "balls[0].radius is -1"),
        ("balls = [{center = [0, 0], radius = true}]", "balls[0].radius is True"),
        ("balls = [{center = [0, 0], color = [1, 0, 0]}]", "balls[0]: color: "),
        ("balls = [{shape = 'cone'}]", "balls[0]: unknown shape 'cone'"),
        ("balls = [[0, 0]]", "balls[0] is [0, 0]"),
        ("[[balls]]\ncenter = [0, 0]\nseconds = 2", "move it above the first [table]"),
        ("[[balls]]\nshape='cloud'\ncenters=[[0,0],[1,1]]\nattributes.a=[1,'x']", "attributes.a"),
    ],
)
def test_an_error_names_the_file_and_the_key(tmp_path, text, message):
    (path := tmp_path / "mine.toml").write_text(text)
    with pytest.raises(ValueError, match=f"mine.toml': .*{re.escape(message)}"):
        mb.Scene.load(path)


def test_whole_numbers_may_have_a_point(tmp_path):
    (path := tmp_path / "a.json").write_text('{"version": 1.0, "size": [4.0, 3.0], "balls": []}')
    assert mb.Scene.load(path).size == (4, 3)


def test_a_key_that_json_gives_twice_is_refused(tmp_path):
    (path := tmp_path / "a.json").write_text('{"balls": [{"center": [0, 0]}], "balls": []}')
    with pytest.raises(ValueError, match="'balls' is given twice"):
        mb.Scene.load(path)


def test_none_and_transparent_may_be_spelled_out(tmp_path):
    text = 'motion = "none"\nstyle = "none"\nbackground = "Transparent"\nballs = []'
    (tmp_path / "a.toml").write_text(text)
    scene = mb.Scene.load(tmp_path / "a.toml")
    assert (scene.motion, scene.style, scene.render().pixels.max()) == (None, None, 0)


@pytest.mark.parametrize(("name", "start"), [("a.toml", "balls = "), ("a.json", "")])
def test_endless_nesting_is_named(tmp_path, name, start):
    (tmp_path / name).write_text(start + "[" * 100_000)
    with pytest.raises(ValueError, match="nested too deep"):
        mb.Scene.load(tmp_path / name)
