import base64
import io
import re
import sys
import tracemalloc

import av
import numpy as np
import pygame
import pytest
from PIL import Image, ImageSequence
from playback import by_ffmpeg, by_pillow, played, seen, sliding_square

import metaballs as mb
from metaballs.progress import listening

TIMED = ["a.gif", "a.webp", "a.apng"]
LOSSLESS = ["a.webp", "a.apng", "a.png", "{}.png"]
VIDEO = ["a.mp4", "a.webm"]
ALL = [*TIMED, *VIDEO, "{}.png"]
NAVY = (10, 20, 90, 255)


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize("name", LOSSLESS)
def test_lossless_formats_give_back_every_pixel(tmp_path, name):
    frames = noise(1, 31, 45, 4).repeat(5, axis=0)
    frames[1, 7:12, 9:20] = 0
    frames[3:, 30, 44] = 1, 2, 3, 4
    mb.animate(frames, tmp_path / name)
    assert np.array_equal(seen(played(tmp_path / name)), seen(frames))


@pytest.mark.parametrize("name", TIMED)
def test_it_loops_for_ever(tmp_path, name):
    mb.animate(sliding_square(3), tmp_path / name)
    with Image.open(tmp_path / name) as image:
        assert image.info["loop"] == 0


@pytest.mark.parametrize("name", TIMED)
def test_transparency_leaves_no_trails(tmp_path, name):
    frames = sliding_square(8)
    frames[0, ..., 3], frames[4] = 255, 0
    mb.animate(frames, tmp_path / name)
    assert np.array_equal(seen(played(tmp_path / name)), frames)
    if name != "a.webp":
        assert np.array_equal(seen(by_ffmpeg(tmp_path / name)), frames)


@pytest.mark.parametrize(("name", "shortest"), [("a.gif", 20), ("a.webp", 11), ("a.apng", 11)])
@pytest.mark.parametrize(
    ("fps", "count"), [(30, 30), (24, 49), (29.97, 100), (50, 9), (60, 61), (144, 100), (0.5, 2)]
)
def test_it_keeps_time_with_no_frame_that_a_browser_would_stretch(
    tmp_path, name, shortest, fps, count
):
    mb.animate((np.full((4, 4), n, np.uint8) for n in range(count)), tmp_path / name, fps)
    frames, durations = by_pillow(tmp_path / name)
    assert abs(sum(durations) - 1000 * count / fps) <= 5
    assert min(durations) >= shortest
    starts = np.cumsum([0, *durations[:-1]])
    assert abs(starts - 1000.0 * frames[:, 0, 0, 0] / fps).max() <= 10
    assert len(frames) == count if fps <= 50 else len(frames) >= 50 * count // fps


@pytest.mark.parametrize("name", ALL)
def test_frames_may_share_one_buffer(tmp_path, name):
    fields = [mb.ball((10 + 6 * step, 16), 8) for step in range(8)]
    out = np.empty((32, 64, 4), np.uint8)
    apart = [mb.render(field, (64, 32), "pixels") for field in fields]
    mb.animate(apart, tmp_path / name, matte="black")
    expected = played(tmp_path / name)
    shared = (mb.render(field, bounds="pixels", out=out) for field in fields)
    mb.animate(shared, tmp_path / name, matte="black")
    assert np.array_equal(played(tmp_path / name), expected)
    assert np.array_equal(out, apart[-1])
    assert len(np.unique(expected, axis=0)) == 8


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("size", [(1, 1), (2, 37)])
def test_one_tiny_frame_is_enough(tmp_path, name, size):
    mb.animate([np.full((*size, 4), NAVY, np.uint8)], tmp_path / name, fps=240)
    (frame,) = played(tmp_path / name)
    assert abs(frame - np.array(NAVY)).max() <= 4


@pytest.mark.parametrize("name", ALL)
def test_memory_does_not_grow_with_the_frames(tmp_path, name, threads):
    threads(2)
    frames = noise(2, 96, 96, 4) | 0x8F

    def peak(count):
        tracemalloc.start()
        try:
            mb.animate((frames[number % 2] for number in range(count)), tmp_path / name)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    mb.animate(frames, tmp_path / name)
    assert peak(150) - peak(20) < 20 * frames[0].nbytes


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("fault", [KeyboardInterrupt, ZeroDivisionError])
def test_a_fault_midway_leaves_earlier_files_as_they_were(tmp_path, name, fault):
    def frames():
        yield from sliding_square(20, behind=NAVY)
        raise fault

    mb.animate(sliding_square(2), tmp_path / name)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(fault):
        mb.animate(frames(), tmp_path / name)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize(
    ("frames", "message"),
    [([], "no frames"), ([noise(4, 6)] * 9 + [noise(6, 4)], "frame 9 is 4x6, but .* are 6x4")],
)
def test_no_frames_or_unequal_ones_write_nothing(tmp_path, name, frames, message):
    with pytest.raises(ValueError, match=message):
        mb.animate(iter(frames), tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"path": "a.avi"}, ValueError, r"'a.avi'.* \.gif, \.webp"),
        ({"path": "a{}.gif"}, ValueError, r"'a\{\}.gif'.* \.png"),
        ({"path": "a.usd"}, TypeError, "holds meshes, but frame 0"),
        ({"fps": 0}, ValueError, "fps must"),
        ({"fps": 1e-4}, ValueError, "fps must be a number from 0.02 to 1000, not 0.0001"),
        ({"quality": 101}, ValueError, "quality must be a number from 1 to 100"),
        ({"matte": "transparent"}, ValueError, "matte must be opaque"),
        ({"frames": noise(8, 8, 4)}, TypeError, r"not one array of shape \(8, 8, 4\)"),
        ({"frames": 5}, TypeError, "iterable of frames, not 5"),
        ({"frames": ["a.png"]}, TypeError, "frame 0 must be a picture.* 'a.png'"),
        ({"frames": [noise(8, 8, 5)]}, ValueError, r"shape \(8, 8, 5\)"),
        ({"frames": [np.full((2, 2), 255.0)]}, ValueError, "floats from 0 to 1"),
        ({"frames": [np.full((2, 2), np.nan)]}, ValueError, "nan"),
        ({"frames": [noise(1, 70_000)]}, ValueError, "70000x1 are too large for .gif"),
    ],
)
def test_bad_input_is_named(tmp_path, monkeypatch, change, error, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error, match=message):
        mb.animate(**{"frames": sliding_square(2), "path": "a.gif", **change})
    assert not list(tmp_path.iterdir())


def test_every_kind_of_frame_gives_the_same_pixels(tmp_path):
    grey = noise(6, 8)
    image = Image.fromarray(grey)
    rgba = np.array(image.convert("RGBA"))
    frames = [image.convert(mode) for mode in ("P", "L", "LA", "RGB", "RGBA", "CMYK", "I")]
    frames += [grey, grey / 255, grey.tolist(), rgba[..., :3], np.asfortranarray(rgba)]
    frames += [Image.fromarray(grey * np.uint16(257))]
    frames += [pygame.surfarray.make_surface(rgba[..., :3].swapaxes(0, 1))]
    mb.animate(frames, tmp_path / "a.apng")
    assert np.array_equal(played(tmp_path / "a.apng"), [rgba] * len(frames))


def test_an_apng_has_alpha_only_if_some_frame_needs_it(tmp_path):
    frames = sliding_square(3, behind=NAVY)
    for alpha, mode in ((255, "RGB"), (254, "RGBA")):
        frames[2, 5, 5, 3] = alpha
        with Image.open(mb.animate(frames, tmp_path / "a.apng").path) as image:
            assert image.mode == mode
        assert np.array_equal(played(tmp_path / "a.apng"), frames)


@pytest.mark.parametrize("name", TIMED)
def test_a_file_that_pillow_opened_can_be_converted(tmp_path, name):
    mb.animate(frames := sliding_square(4), tmp_path / "first.gif")
    with Image.open(tmp_path / "first.gif") as image:
        mb.animate(ImageSequence.Iterator(image), tmp_path / name)
    assert np.array_equal(seen(played(tmp_path / name)), frames)


@pytest.mark.parametrize("name", ["a.gif", "a.apng", "{}.png"])
def test_palette_pictures_keep_their_indices(tmp_path, name, monkeypatch):
    monkeypatch.setattr("PIL.GifImagePlugin.LOADING_STRATEGY", 1)  # Later frames stay indexed.
    fields = [mb.Field([(9 * step, 20), (40, 9)], 4, falloff="inverse") for step in range(4)]
    pictures = [mb.render(field, (64, 48), "pixels", "palette") for field in fields]
    mb.animate(pictures, tmp_path / name)
    assert np.array_equal(played(tmp_path / name), pictures)
    with Image.open(tmp_path / name.format(0)) as image:
        for frame, picture in zip(ImageSequence.Iterator(image), pictures, strict=False):
            assert np.array_equal(frame, picture.indices)
            assert frame.getpalette() == picture.palette[:, :3].ravel().tolist()


@pytest.mark.parametrize("name", TIMED)
def test_a_palette_may_cycle_or_be_drawn_over(tmp_path, name):
    frames = [Image.fromarray(noise(20, 30)) for _ in range(3)]
    for turn, image in enumerate(frames):
        image.putpalette(np.roll(noise(256, 3), turn, axis=0).tobytes())
    picture = mb.render(mb.ball((9, 9), 5), (30, 20), "pixels", "palette")
    picture.pixels[3:6] = 1, 2, 3, 255
    mb.animate([*frames, picture], tmp_path / name)
    expected = [*(image.convert("RGBA") for image in frames), picture]
    assert np.array_equal(played(tmp_path / name), [np.asarray(frame) for frame in expected])


@pytest.mark.parametrize("name", [*ALL, "{}.jpg"])
def test_a_matte_goes_behind(tmp_path, name):
    frame = np.zeros((32, 32, 4), np.uint8)
    frame[:16] = 255, 0, 0, 64
    mb.animate([frame], tmp_path / name, matte="blue")
    (shown,) = played(tmp_path / name)
    assert abs(shown[4, 4] - np.array([64, 0, 191, 255])).max() <= 3
    assert shown[28, 4, 3] == 0 if name == "a.gif" else shown[28, 4, 2:].min() >= 252


@pytest.mark.parametrize(("name", "size"), [("a.mp4", (102, 76)), ("a.webm", (101, 75))])
def test_video_of_an_odd_size_is_fit_for_a_browser(tmp_path, name, size):
    mb.animate(sliding_square(30, (101, 75), NAVY), tmp_path / name)
    with av.open(tmp_path / name) as file:
        codec = file.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264" if name == "a.mp4" else "vp9", "yuv420p")
        assert (codec.width, codec.height) == size
        assert file.duration == pytest.approx(1e6, abs=2000)
        times = [frame.time for frame in file.decode()]
    assert times == pytest.approx(np.arange(30) / 30, abs=1e-3)
    assert abs(played(tmp_path / name)[:, -1, -1] - np.array(NAVY)).max() <= 4
    if name == "a.mp4":
        data = (tmp_path / name).read_bytes()
        assert data.index(b"moov") < data.index(b"mdat")


@pytest.mark.parametrize("name", VIDEO)
@pytest.mark.parametrize("color", [(255, 0, 0), (20, 200, 90), (255, 255, 255), (0, 0, 0)])
def test_video_holds_the_colours_that_its_tags_promise(tmp_path, name, color):
    mb.animate([np.full((32, 32, 3), color, np.uint8)], tmp_path / name)
    with av.open(tmp_path / name) as file:
        codec, frame = file.streams.video[0].codec_context, next(file.decode())
        tags = codec.colorspace, codec.color_range, codec.color_primaries, codec.color_trc
    assert tags == (1, 1, 1, 13)  # BT.709, limited, BT.709, sRGB
    red, green, blue = np.array(color) / 255
    luma = 0.2126 * red + 0.7152 * green + 0.0722 * blue
    expected = (
        16 + 219 * luma,
        128 + 224 * (blue - luma) / 1.8556,
        128 + 224 * (red - luma) / 1.5748,
    )
    assert [bytes(plane)[0] for plane in frame.planes] == pytest.approx(expected, abs=1.5)


def test_transparency_stays_in_webm_and_is_white_in_mp4(tmp_path):
    frames = sliding_square(4)
    for name in VIDEO:
        mb.animate(frames, tmp_path / name)
    assert abs(played(tmp_path / "a.webm")[..., 3] - frames[..., 3].astype(int)).mean() < 1
    assert played(tmp_path / "a.mp4")[:, 40:].min() >= 252


@pytest.mark.parametrize("name", VIDEO)
def test_video_does_not_depend_on_the_threads_or_the_run(tmp_path, name, threads):
    frames, files = sliding_square(12, (320, 240), NAVY), set()
    for count in (1, 3):
        threads(count)
        files.add(mb.animate(frames, tmp_path / name).path.read_bytes())
    assert len(files) == 1


def test_video_without_its_extra_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(ImportError, match="needs the extra 'video'; run: "):
        mb.animate(sliding_square(1), tmp_path / "a.mp4")


@pytest.mark.parametrize("name", ["a.webp", *VIDEO])
def test_less_quality_gives_a_smaller_file_of_much_the_same_frames(tmp_path, name):
    frames = sliding_square(4, behind=(100, 100, 100, 255 if name == "a.mp4" else 200))
    frames[..., :3] += noise(4, 48, 64, 1) // 16
    sizes = []
    for quality in (None, 40):
        sizes.append(mb.animate(frames, tmp_path / name, quality=quality).path.stat().st_size)
        assert abs(played(tmp_path / name) - frames.astype(int)).mean() < 6
    assert sizes[1] < sizes[0] / 2


def test_numbers_may_be_padded_and_other_braces_are_text(tmp_path):
    mb.animate(sliding_square(2), tmp_path / "{a}-{:04}.png")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["{a}-0000.png", "{a}-0001.png"]


@pytest.mark.parametrize("name", [None, *ALL])
def test_it_plays_in_a_notebook(tmp_path, name):
    animation = mb.animate(sliding_square(5), name and tmp_path / name, fps=10)
    assert (animation.count, animation.seconds, animation.size) == (5, 0.5, (64, 48))
    tag, data = re.match(r'<(\w+) src="data:.*;base64,(.*?)"', animation._repr_html_()).groups()
    stream = io.BytesIO(base64.b64decode(data))
    assert tag == ("video" if name in VIDEO else "img")
    assert len(by_ffmpeg(stream) if name in VIDEO else by_pillow(stream)[0]) == 5


def test_the_bar_counts_frames_and_not_the_stages_of_each(tmp_path):
    reports = []
    frames = (mb.render(mb.ball((0, 0), 1), 600) for _ in range(3))
    with listening(lambda *report: reports.append(report)):
        mb.animate(frames, tmp_path / "a.apng", count=3)
    assert reports[:3] == [("Animating", done, 3) for done in (1, 2, 3)]
    assert {label for label, _, _ in reports[3:]} == {"Encoding"}


def test_meshes_go_to_usd_and_nowhere_else(tmp_path):
    from pxr import Usd, UsdGeom

    meshes = [mb.mesh(mb.ball((0, 5 * step, 0), 1), cell=0.5) for step in range(3)]
    assert mb.animate(iter(meshes), tmp_path / "a.usda", 12, up="y", unit="cm").count == 3
    stage = Usd.Stage.Open(str(tmp_path / "a.usda"))
    (mesh,) = [UsdGeom.Mesh(prim) for prim in stage.Traverse() if prim.IsA(UsdGeom.Mesh)]
    points = mesh.GetPointsAttr()
    heights = [np.mean(points.Get(time), axis=0)[2] for time in points.GetTimeSamples()]
    assert np.diff(heights) == pytest.approx([5, 5], abs=1e-3)
    assert (stage.GetTimeCodesPerSecond(), UsdGeom.GetStageMetersPerUnit(stage)) == (12, 0.01)
    with pytest.raises(TypeError, match=r"frame 0 is a mesh.*\.usd"):
        mb.animate(meshes, tmp_path / "a.gif")
