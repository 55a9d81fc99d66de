import pickle

import numpy as np
import pytest
import trimesh
from PIL import Image
from pxr import Usd
from solids import sphere_volume

import metaballs as mb

FIELD = mb.Field([(0, 0), (3, 1), (1, 4)], [1, 0.7, 1.2])


@pytest.fixture
def scene():
    return mb.Scene(FIELD, "bounce", seconds=1, fps=10, size=48)


@pytest.mark.parametrize("style", ["solid", mb.Membrane(width=12)])
def test_one_view_holds_every_frame_and_wastes_little(scene, style):
    frames = list(scene.replace(style=style, size=96).frames())
    assert len({frame.bounds for frame in frames}) == 1
    ever = np.any([np.asarray(frame)[..., 3] for frame in frames], axis=0)
    for touched in (ever.any(axis=0), ever.any(axis=1)):
        assert not touched[[0, -1]].any()
        assert touched[:12].any()
        assert touched[-12:].any()


def test_a_side_that_is_given_is_kept(scene):
    assert scene.replace(bounds=((None, 1), None)).view[0][1] == 1


def test_a_frame_is_drawn_into_out_in_its_size(scene):
    out = np.zeros((20, 30, 4), np.uint8)
    scene.render(0.3, out=out)
    assert np.array_equal(out, mb.render(scene.at(0.3), (30, 20), scene.view))


@pytest.mark.parametrize(
    ("name", "time", "frames"),
    [("a.gif", None, 10), ("a.apng", None, 10), ("a.webp", None, 10), ("a.webp", 0, 1)],
)
def test_an_animation_has_every_frame_once(scene, tmp_path, name, time, frames):
    scene.save(tmp_path / name, time=time)
    with Image.open(tmp_path / name) as image:
        assert image.n_frames == frames


def test_a_numbered_picture_is_the_picture_at_its_time(scene, tmp_path):
    scene.save(tmp_path / "{:02}.png")
    scene.save(tmp_path / "one.png", time=0.3)
    with Image.open(tmp_path / "03.png") as third, Image.open(tmp_path / "one.png") as one:
        assert np.array_equal(third.convert("RGBA"), one.convert("RGBA"))


def test_a_3d_scene_is_meshed_at_each_time_within_its_bounds(tmp_path):
    scene = mb.Scene(
        mb.ball((0, 0, 0)),
        lambda t: [(0, 0, 4 * t)],
        seconds=1,
        fps=2,
        bounds=((None,) * 2 + (0,), None),
    )
    scene.save(tmp_path / "{}.stl", cell=0.1, unit="cm")
    volumes = [trimesh.load(tmp_path / f"{number}.stl").volume for number in (0, 1)]
    assert volumes == pytest.approx([sphere_volume(10) / 2, sphere_volume(10)], rel=0.02)


def test_usd_holds_every_frame(tmp_path):
    mb.Scene(mb.ball((0, 0, 0)), "lava", seconds=1, fps=3).save(tmp_path / "a.usdc")
    stage = Usd.Stage.Open(str(tmp_path / "a.usdc"))
    [mesh] = [prim for prim in stage.Traverse() if prim.GetTypeName() == "Mesh"]
    assert mesh.GetAttribute("points").GetNumTimeSamples() == 3


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.doc", {}, "its ending must be one of"),
        ("a.stl", {}, "is a mesh, but the scene is 2D; use one of .gif"),
        ("a.gif", {"time": 1}, "no use for time"),
        ("a.png", {"unit": "cm"}, "no use for unit"),
        ("{}.png", {"time": 1}, "every frame"),
        ("a.svg", {"cell": 1000, "time": 0.5}, "no surface to write at 0.5 s"),
    ],
)
def test_a_save_that_makes_no_sense_writes_nothing(scene, tmp_path, name, options, message):
    with pytest.raises(ValueError, match=message):
        scene.save(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_a_notebook_plays_a_scene_that_moves_and_shows_one_that_does_not(scene):
    assert "data:image/webp" in scene._repr_mimebundle_()["text/html"]
    assert scene.replace(motion=None)._repr_mimebundle_()["image/png"].startswith(b"\x89PNG")


def test_a_scene_can_be_sent_to_another_process(scene):
    assert np.array_equal(pickle.loads(pickle.dumps(scene)).at(0.4).centers, scene.at(0.4).centers)


def test_pixel_bounds_stay_one_unit_to_a_pixel_in_any_out():
    field, out = mb.ball((30, 10), 8), np.empty((20, 40, 4), np.uint8)
    mb.Scene(field, bounds="pixels").render(out=out)
    assert np.array_equal(out, mb.render(field, (40, 20), "pixels"))
