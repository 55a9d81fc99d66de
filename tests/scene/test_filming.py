"""3D scenes as pictures and films, from Python and from the command."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

import metaballs as mb

FIELD = mb.Field([(0, 0, 0), (7, 1, 0), (1, 0, 3)], [1, 0.7, 1.2], colors=["red", "lime", "blue"])


def pixels(path):
    return np.asarray(Image.open(path).convert("RGBA"))


def assert_held_snugly(frames):
    solid = np.array([np.asarray(frame)[..., 3] > 0 for frame in frames]).any(axis=0)
    assert not solid[[0, -1]].any()
    assert not solid[:, [0, -1]].any()
    assert (
        max(np.ptp(at) / side for at, side in zip(solid.nonzero(), solid.shape, strict=True)) > 0.8
    )


def write_drops(name="drop_{:02}.txt"):
    """A block of points that spreads out, after an empty frame and with a splash in one."""
    block = np.indices((3, 3, 3)).reshape(3, -1).T
    Path(name.format(8)).write_text("x y z\n")
    for number in (9, 10, 11):
        splash = [(9, 0, 9)] * (number == 10)
        np.savetxt(name.format(number), [*block * (1 + (number - 9) / 5), *splash])


def test_a_still_scene_is_the_picture_of_its_field():
    camera = mb.Camera(up="y", fov=25)
    scene = mb.Scene(FIELD, size=90, camera=camera, background="white")
    assert np.array_equal(scene.render(), mb.render(FIELD, 90, camera=camera, background="white"))
    assert np.array_equal(pickle.loads(pickle.dumps(scene)).render(), scene.render())
    assert scene._repr_mimebundle_()["image/png"].startswith(b"\x89PNG")


def test_one_camera_holds_the_whole_loop():
    frames = list(mb.Scene(FIELD, mb.Orbit(), size=100, fps=6).frames())
    assert len({frame.camera for frame in frames}) == 1
    assert not np.array_equal(frames[0], frames[5])
    assert_held_snugly(frames)


@pytest.mark.parametrize(
    "camera", [None, mb.Camera(up="y", orthographic=True), mb.Camera(elevation=90)]
)
def test_a_turntable_holds_all_the_way_round_and_closes(camera):
    scene = mb.Scene(FIELD, size=100, seconds=2, fps=12, camera=camera, turntable=True)
    frames = list(scene.frames())
    assert len(frames) == 24
    assert_held_snugly(frames)
    assert abs(np.asarray(scene.render(2), int) - frames[0].pixels).mean() < 0.01
    first, opposite = (frames[n].camera.axes()[0] for n in (0, 12))
    assert np.allclose(first, -opposite, atol=1e-6)


def test_the_floor_and_the_range_of_depths_keep_still():
    rise = mb.Keyframes({0: [(0, 0, 0)], 1: [(0, 0, 4)]})
    scene = mb.Scene(mb.ball((0, 0, 0)), rise, size=80, style=mb.Matte(floor=True))

    def shade(time):
        picture = scene.render(time, depth=True)
        return np.sort(picture.pixels[np.isinf(picture.depth), 3].astype(int))[-100:].mean()

    assert shade(0) > 1.5 * shade(1)
    above = scene.replace(style="depth", camera=mb.Camera(elevation=90))
    assert above.render(0).pixels[..., 0].max() < 100 < 240 < above.render(1).pixels[..., 0].max()


@pytest.mark.parametrize("ending", ["toml", "json"])
def test_a_scene_file_keeps_the_camera(tmp_path, ending):
    for camera in (None, mb.Camera(), mb.Camera((1, 2, 9), (0, 0, 1), "y", 20, orthographic=True)):
        mb.Scene(FIELD, camera=camera, turntable=True).save(path := tmp_path / f"a.{ending}")
        loaded = mb.Scene.load(path)
        assert (loaded.camera, loaded.turntable) == (camera, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("camera = {fvo = 3}", "camera: unknown key 'fvo'"),
        ("camera = {fov = 'wide'}", "camera.fov is 'wide'"),
        ("camera = {target = [1, 2]}", "camera: target"),
    ],
)
def test_a_bad_camera_is_named_by_its_key(tmp_path, text, message):
    (path := tmp_path / "a.toml").write_text(f"{text}\nballs = [{{center = [0, 0, 0]}}]")
    with pytest.raises(ValueError, match=message):
        mb.Scene.load(path)


def test_the_command_takes_a_camera_and_writes_depths(command):
    np.savetxt("a.txt", FIELD.centers)
    flags = "--up -y --azimuth -20 --elevation 5 --fov 30 --orthographic --floor --depth a.npy"
    command("render", "a.txt", "-o", "a.png", "--radius", 1, "--size", 64, *flags.split())
    camera = mb.Camera(up="-y", azimuth=-20, elevation=5, fov=30, orthographic=True)
    expected = mb.render(
        mb.Field(FIELD.centers), 64, None, mb.Glossy(floor=True), camera, depth=True
    )
    assert np.array_equal(pixels("a.png"), expected)
    assert np.array_equal(np.load("a.npy"), expected.depth)


def test_the_command_says_why_a_picture_looks_blank(command):
    np.savetxt("a.txt", FIELD.centers)
    assert "all but empty" in command("render", "a.txt", "-o", "a.png", "--radius", 1e-4)
    assert "empty" not in command("render", "a.txt", "-o", "a.png", "--radius", 1, "--size", 32)


def test_the_command_turns_a_still_scene(command):
    mb.Scene(FIELD, size=48).save("a.toml")
    assert "8 frames, 4 s" in command("render", "a.toml", "-o", "a.webp", "--turntable", "--fps", 2)
    assert Image.open("a.webp").n_frames == 8


def test_points_in_a_plane_are_2d_unless_a_camera_is_asked_for(command):
    np.savetxt("a.txt", FIELD.centers * (1, 1, 0))
    for flags, dim in (((), 2), (("--up", "z"), 3)):
        command("render", "a.txt", "-o", "a.toml", *flags)
        assert mb.Scene.load("a.toml").field.dim == dim


def test_a_film_of_files_has_one_radius_and_one_camera(command):
    write_drops()
    scene = mb.Scene.from_files("drop_{}.txt", fps=2).replace(size=80)
    assert [len(scene.at(time)) for time in scene.times] == [0, 27, 28, 27]
    assert len({*scene.at(0.5).radii, *scene.at(1.5).radii}) == 1
    frames = list(scene.frames())
    assert len({frame.camera for frame in frames}) == 1
    assert_held_snugly(frames)
    said = command("render", "drop_{}.txt", "-o", "a.apng", "--size", 80, "--fps", 2)
    assert said.count("--radius") == 1
    assert "4 frames, 2 s" in said
    for frame, stored in zip(frames, ImageSequence.Iterator(Image.open("a.apng")), strict=True):
        assert np.array_equal(frame.pixels[..., 3], np.asarray(stored.convert("RGBA"))[..., 3])
    assert "2 frames" in command(
        "render", "drop_{}.txt", "-o", "b{}.png", "--first", 10, "--size", 9
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("demo logo -o a.png --turntable", "--turntable is for a 3D scene"),
        ("demo swarm -o a.png --style normals --floor", "leave --floor out"),
        ("demo swarm -o a.png --depth a.jpg", "cannot save depths as"),
        ("demo swarm -o a.tif --depth a.tif", "name another"),
        ("demo swarm -o a.gif --depth a.npy", "no use for depth"),
        ("demo swarm -o a.png --style glow", "cannot draw a 3D field"),
        ("render drop_09.txt -o a.png --first 2", "--first is for a sequence"),
        ("render drop_{}.txt -o a.toml", "cannot hold a sequence"),
        ("render drip_{}.txt -o a.gif", "no file matches"),
    ],
)
def test_a_failure_is_one_message_and_writes_nothing(command, arguments, message):
    write_drops()
    with pytest.raises(SystemExit, match=message):
        command(*arguments.split())
    assert not list(Path().glob("a.*"))
