import numpy as np
import pytest
from PIL import Image
from playback import by_ffmpeg, played, seen, sliding_square
from scipy.ndimage import uniform_filter

import metaballs as mb


@pytest.fixture
def gif(tmp_path):
    return tmp_path / "a.gif"


def wash(height=192, width=256):
    """A smooth sheet of tens of thousands of colours."""
    y, x = np.mgrid[:height, :width]
    return np.dstack([x, y, 128 + 100 * np.sin((x + y) / 90), x * 0 + 255]).astype(np.uint8)


@pytest.mark.parametrize("colors", [1, 2, 17, 255])
def test_up_to_255_colours_are_exact(gif, colors):
    random = np.random.default_rng(colors)
    palette = random.integers(100, 108, (colors, 3), np.uint8)
    frames = palette[random.integers(colors, size=(3, 210, 199))]
    mb.animate(frames, gif)
    assert np.array_equal(played(gif)[..., :3], frames)
    assert np.array_equal(by_ffmpeg(gif)[..., :3], frames)


def test_codes_end_well_at_every_width_and_block_length(gif):
    row = np.random.default_rng(0).integers(0, 255, 4200, np.uint8)
    lengths = [*range(220, 260), *range(765, 785), *range(1800, 1840), *range(3930, 3980)]
    for length in lengths:
        image = Image.fromarray(row[None, :length]).convert("P")
        mb.animate([image], gif)
        assert np.array_equal(by_ffmpeg(gif)[0, 0, :, 0], row[:length])


def test_what_holds_still_neither_flickers_nor_is_stored_again(gif):
    frames = wash()[None].repeat(12, axis=0)
    for number, frame in enumerate(frames):
        frame[:20, :20, :3] = frame[-20:, -20:, :3] = 20 * number, 255 - 20 * number, 0
    one = mb.animate(frames[:1], gif).path.stat().st_size
    assert mb.animate(frames, gif).path.stat().st_size < 2.5 * one
    shown = played(gif)
    assert (shown[:, 20:-20] == shown[0, 20:-20]).all()
    assert np.array_equal(by_ffmpeg(gif), shown)


def test_the_palette_is_chosen_from_all_frames(gif):
    frames = np.zeros((40, 64, 256, 3), np.uint8)
    frames[:39, ..., 0] = np.arange(256)
    frames[39, ..., 1:] = np.arange(256)[:, None]
    mb.animate(frames, gif)
    assert abs(played(gif)[..., :3] - frames.astype(int)).max() <= 20


def test_gradients_have_no_bands(gif):
    mb.animate([frame := wash()], gif)
    banded = Image.fromarray(frame[..., :3]).quantize(255, dither=Image.Dither.NONE).convert("RGBA")
    ours, theirs = (
        abs(uniform_filter(np.asarray(shown, float) - frame, (4, 4, 1))).mean()
        for shown in (played(gif)[0], banded)
    )
    assert ours < theirs / 2


def test_flat_colours_stay_exact_among_many(gif):
    frame = wash(256)
    frame[:30], frame[30:60, :20] = (21, 16, 31, 255), (255, 99, 71, 255)
    mb.animate([frame], gif)
    shown = played(gif)[0]
    assert np.array_equal(shown[:30], frame[:30])
    assert np.array_equal(shown[30:60, :20], frame[30:60, :20])


def test_edges_under_transparency_keep_their_colour_and_place(gif):
    picture = np.asarray(mb.render(mb.ball((0, 0), 1, color="gold"), 64))
    mb.animate([picture], gif)
    (shown,) = played(gif)
    assert np.array_equal(shown[..., 3] == 255, picture[..., 3] >= 128)
    assert (shown[shown[..., 3] > 0] == (255, 215, 0, 255)).all()


def test_a_palette_with_several_transparent_entries_leaves_no_trails(gif):
    shapes = sliding_square(4)[..., 3] > 0
    images = [Image.fromarray(np.where(s, 9, n % 2).astype(np.uint8)) for n, s in enumerate(shapes)]
    for image in images:
        image.putpalette(bytes([5, 5, 5, 0] * 2 + [200, 0, 0, 255] * 254), "RGBA")
    mb.animate(images, gif)
    assert np.array_equal(played(gif)[..., 3] > 0, shapes)


def drifting_glow(count, behind=255):
    """A soft disc of many colours, which moves a pixel a frame over a flat backdrop."""
    y, x = np.mgrid[:260, :400]
    frames = np.full((count, 260, 400, 4), (20, 10, 40, behind), np.uint8)
    for step, frame in enumerate(frames):
        disc = np.hypot(x - 150 - step, y - 130) < 120
        frame[disc] = np.roll(wash(260, 400) // (2, 2, 1, 1), step, axis=1)[disc] + (60, 60, 0, 0)
    return frames


@pytest.mark.parametrize("behind", [255, 0])
def test_what_moves_is_smaller_than_pillows_dither_as_true_and_leaves_no_trace(gif, behind):
    frames = drifting_glow(6, behind)
    images = [Image.fromarray(frame[..., :3]) for frame in frames]
    palette = images[0].quantize(255)
    first, *rest = (image.quantize(palette=palette) for image in images)
    first.save(theirs := gif.with_stem("b"), save_all=True, append_images=rest)
    assert mb.animate(frames, gif).path.stat().st_size < 0.7 * theirs.stat().st_size
    shown, backdrop = played(gif), (frames[..., :3] == (20, 10, 40)).all(axis=3)
    assert np.array_equal(seen(by_ffmpeg(gif)), seen(shown))
    assert np.array_equal(seen(shown)[backdrop], seen(frames)[backdrop])
    errors = shown[..., :3] - frames[..., :3].astype(float)
    errors[backdrop] = 0
    assert abs(errors).mean() < 2.5
    assert abs(uniform_filter(errors, (1, 4, 4, 1))).mean() < 0.7


def test_less_quality_gives_a_smaller_file_even_of_palette_frames(gif):
    images = [Image.fromarray(frame[..., :3]).quantize(256) for frame in drifting_glow(3)]
    sizes = [mb.animate(images, gif, quality=q).path.stat().st_size for q in (30, 80, 100)]
    assert sizes[0] < 0.8 * sizes[1] < 0.8 * sizes[2]
    assert np.array_equal(played(gif), [image.convert("RGBA") for image in images])


@pytest.mark.parametrize("shape", [(1, 9000), (9000, 1), (90, 100)])
def test_noise_of_any_shape_decodes_near_to_itself_beside_a_palette_frame(gif, shape):
    frames = np.random.default_rng(0).integers(0, 256, (3, *shape, 3), np.uint8)
    indexed = Image.fromarray(frames[1]).quantize(256)
    frames[1], frames[2] = np.asarray(indexed.convert("RGB")), frames[0]
    mb.animate([frames[0], indexed, frames[2]], gif)
    assert abs(by_ffmpeg(gif)[..., :3] - frames.astype(int)).mean(axis=(1, 2, 3)).max() < 18


def test_the_file_does_not_depend_on_the_threads(gif, threads):
    frames = [np.roll(wash(256, 512), 9 * number, axis=1) for number in range(3)]
    files = set()
    for count in (1, 5):
        threads(count)
        files.add(mb.animate(frames, gif).path.read_bytes())
    assert len(files) == 1


def test_a_dark_shadow_is_stippled(gif):
    frame = np.zeros((16, 48, 4), np.uint8)
    frame[..., 3] = np.repeat([160, 185, 233], 16)
    mb.animate([frame], gif)
    assert (played(gif)[0, ..., 3] > 0).reshape(16, 3, 16).mean((0, 2)).tolist() == [0, 0.25, 0.75]


def test_a_shadow_leaves_no_dark_specks_on_an_edge(gif):
    gold, mixed, shadow = (255, 215, 0, 255), (120, 100, 0, 150), (0, 0, 0, 80)
    mb.animate([np.array([[gold, mixed, shadow]], np.uint8)], gif)
    assert played(gif)[0, 0].tolist() == [list(gold), list(gold), [0, 0, 0, 0]]
