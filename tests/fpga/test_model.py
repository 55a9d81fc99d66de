import numpy as np
import pytest

import metaballs as mb
from metaballs.fpga import Balls, Design, Sweep, Timing, Write, model, set_ball, values
from metaballs.fpga.timings import TIMINGS

UP_TO_TWO = mb.Palette("grey", top=2)


def exact(design):
    y, x = np.indices(design.size[::-1]) + 0.5
    balls = zip(design.start.centers, design.start.radii, strict=True)
    return sum(r**2 / np.maximum((x - cx) ** 2 + (y - cy) ** 2, 1e-12) for (cx, cy), r in balls)


def worst_error(design):
    truth = exact(design)
    near = np.abs(np.log2(truth / design.threshold + 1e-30)) < 0.9
    assert near.any()
    return np.abs(values(design)[near] / truth[near] - 1).max()


@pytest.mark.parametrize("count", [1, 8, 128])
@pytest.mark.parametrize("threshold", [1, 0.3, 7])
def test_the_field_is_within_two_percent_near_the_threshold(count, threshold):
    design = Design(count, style=UP_TO_TWO, threshold=threshold, buffer=(320, 240), seed=count)
    assert worst_error(design) < 0.02


def test_every_size_of_lone_ball_is_within_two_percent():
    """With one ball no errors cancel, so this is the worst case."""
    for radius in np.geomspace(1, 511, 300):
        balls = Balls([(0.125, 0.375)], radius)
        assert worst_error(Design(balls, style=UP_TO_TWO, buffer=(640, 12))) < 0.02


def test_every_size_of_lone_ball_is_within_two_percent_between_knots():
    video, random = Timing(1, Sweep(1280, 8, 8, 8), Sweep(4, 2, 2, 2)), np.random.default_rng(0)
    for radius in np.geomspace(2, 511, 300):
        balls = Balls([(random.uniform(-radius / 2, 1280), random.uniform(0, 4))], radius)
        assert worst_error(Design(balls, style=UP_TO_TWO, video=video, interpolate=True)) < 0.02


@pytest.mark.parametrize("threshold", [1, 0.3, 7])
def test_an_interpolated_field_is_within_two_percent_and_saturates_in_each_ball(threshold):
    video = Timing(1, Sweep(1920, 88, 44, 148), Sweep(40, 2, 2, 2))
    design = Design(256, style=UP_TO_TWO, video=video, threshold=threshold)
    assert design.units == 16
    assert worst_error(design) < 0.02
    assert (values(design)[exact(design) > 1.02 * design.ceiling] == design.ceiling).all()


def test_many_balls_are_interpolated_where_they_can_be(tiny):
    assert Design(17).interpolates
    others = [dict(lanes=2), dict(buffer=(180, 90)), dict(video=tiny), dict(interpolate=False)]
    assert not any(Design(17, **options).interpolates for options in others)
    assert not Design(16).interpolates


def test_many_faint_balls_far_off_screen_still_add_up():
    turns = np.linspace(0, 2 * np.pi, 200)
    balls = Balls(4000 * np.column_stack([np.cos(turns), np.sin(turns)]), 283)
    assert worst_error(Design(balls, style=UP_TO_TWO, buffer=(64, 48))) < 0.02


def test_the_farthest_ball_from_the_largest_screen_does_not_wrap_round():
    design = Design(Balls([(-4096, -4096)], 511), video="1920x1080", threshold=0.005)
    assert worst_error(design) < 0.02


@pytest.mark.parametrize("radius", [1, 20, 511])
def test_a_ball_on_a_pixel_centre_has_no_dot(radius):
    design = Design(Balls([(30.5, 20.5)] * 5, radius), style="threshold")
    inside = np.asarray(next(model(design)))[..., 0] == 255
    assert inside[20, 30]
    assert inside[exact(design) > 1.02].all()
    assert not inside[exact(design) < 0.98].any()


def test_a_ball_of_no_radius_adds_nothing_even_at_its_centre():
    assert not values(Design(Balls([(3.5, 3.5)], 0), threshold=0.002)).any()


def test_a_membrane_is_the_band_round_the_threshold():
    design = Design(style=mb.Membrane(margin=0.2, color="red"))
    pixels, off = np.asarray(next(model(design))), np.abs(exact(design) - 1)
    assert (pixels[off < 0.175] == (255, 0, 0, 255)).all()
    assert (pixels[off > 0.225] == (0, 0, 0, 255)).all()


def test_a_palette_matches_the_engine():
    design = Design(style=UP_TO_TWO)
    field = mb.Field(design.start.centers, design.start.radii, falloff="inverse-square")
    drawn = np.asarray(mb.render(field, size=(640, 480), bounds="pixels", style=UP_TO_TWO))
    assert np.abs(np.asarray(next(model(design))).astype(int) - drawn).max() <= 5


@pytest.mark.parametrize(
    ("mode", "totals", "pulses", "high"),
    [
        ("640x480", (525, 800), (2, 96), False),
        ("800x600", (628, 1056), (4, 128), True),
        ("1024x768", (806, 1344), (6, 136), False),
        ("1280x720", (750, 1650), (5, 40), True),
        ("1280x1024", (1066, 1688), (3, 112), True),
        ("1920x1080", (1125, 2200), (5, 44), True),
    ],
)
def test_syncs_follow_the_standards(mode, totals, pulses, high):
    frame = next(model(Design(1, video=mode)))
    assert frame.hsync.shape == totals
    assert ((frame.vsync[:, 0] == high).sum(), (frame.hsync[0] == high).sum()) == pulses
    assert frame.visible.sum() == np.prod(frame.picture.size)
    assert not frame.signals[~frame.visible, :3].any()
    assert TIMINGS[mode].fps == pytest.approx(60, rel=0.006)


def test_a_buffer_is_shown_once_and_keeps_its_shape():
    design = Design(Balls([(90, 45)], 18), buffer=(180, 90), style="threshold")
    rows, columns = np.nonzero(np.asarray(next(model(design)))[..., 0])
    assert np.hypot(rows - 240, columns - 320).max() == pytest.approx(64, abs=4)
    assert len(rows) == pytest.approx(np.pi * 64**2, rel=0.03)


def test_a_ball_bounces_between_the_walls(tiny):
    design = Design(Balls([(26.5, 7)], 4, (3, 0)), video=tiny, style=UP_TO_TWO)
    seen = [np.asarray(frame) for frame in model(design, 16)]
    for picture, x in zip(seen, [26.5, 29.5, *np.arange(32.5, -1, -3), 2.5, 5.5], strict=True):
        still = Design(Balls([(x, 7)], 4), video=tiny, style=UP_TO_TWO)
        assert (picture == np.asarray(next(model(still)))).all()


def test_a_write_shows_in_its_own_frame(tiny):
    frames = list(model(Design(1, video=tiny), 3, {2: set_ball(0, x=-3, y=5.25, radius=9)}))
    placed = next(model(Design(Balls([(-3, 5.25)], 9), video=tiny)))
    assert (frames[2].signals == placed.signals).all()
    assert (frames[1].signals != placed.signals).any()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Design(0), "balls must be a whole number from 1 up, not 0"),
        (lambda: Design(801), "up to 800 balls"),
        (lambda: Design(10**12, buffer=(180, 90)), r"up to 4\d\d\d balls"),
        (lambda: Design(video="4k"), "'4k'; choose from 640x480"),
        (lambda: Design(style="glossy"), "choose from palette, threshold, membrane"),
        (lambda: Design(style=mb.Glow()), "cannot draw"),
        (lambda: Design(threshold=0), "above 0"),
        (lambda: Design(threshold=1000), "not 1000"),
        (lambda: Design(dvi="no"), "dvi must be true or false"),
        (lambda: Design(interpolate="no"), "interpolate must be true or false"),
        (lambda: Design(interpolate=True, lanes=2), "needs one lane and no buffer"),
        (lambda: Design(800, interpolate=True), r"needs at most 7\d\d balls"),
        (lambda: Design(lanes=3), "1, 2, 4, 8 or 16, not 3"),
        (lambda: Design(video="1280x720", lanes=4), "110"),
        (lambda: Design(buffer=(180, 90), lanes=8), "buffer's width"),
        (lambda: Design(buffer=(800, 90)), "larger than the screen"),
        (lambda: Design(buffer=180), r"\(width, height\)"),
        (lambda: Balls([(0, 5000)], 1), "y must be from -4096 to 4095.875 pixels, not 5000"),
        (lambda: Balls([(0, 0)], 512), "radius must be from 0 to 511.875"),
        (lambda: Balls([], 1), "count of balls"),
        (lambda: set_ball(0, z=1), "unknown register 'z'"),
        (lambda: model(Design(2), 0), "frames must be"),
        (lambda: model(Design(2), 1, {1: []}), "the last is 0"),
        (lambda: model(Design(2), 1, {0: set_ball(2, x=0)}), "ball 2: they are 0 to 1"),
        (lambda: model(Design(2), 1, {0: [Write(5, 0)]}), "register 5"),
        (lambda: model(Design(2), 1, {0: [Write(0, 1 << 16)]}), "16 bits"),
        (lambda: model(Design(2), 1, {0: [Write(0, 0)] * 36_000}), "there is time for"),
    ],
)
def test_bad_input_is_refused_with_its_cause(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


def test_a_count_is_not_taken_for_a_design():
    with pytest.raises(TypeError, match=r"Design\(balls=8\), not 8"):
        model(8)
