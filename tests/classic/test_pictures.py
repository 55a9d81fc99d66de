"""Two ladders against the exact field. A step may err only as far as its tricks allow."""

from itertools import islice

import numpy as np
import oracle
import pytest

import metaballs as mb
from metaballs.classic import demo_effect, stamps

FIRST, SECOND = (
    {step.name: step for step in mb.classic.ladder(n)} for n in ("demo-effect", "numpy")
)


def distances(step, centers):
    """(pixels, balls), row by row."""
    return np.linalg.norm(oracle.pixel_centers(step.picture)[:, None] - centers, axis=2)


def exact(step):
    return oracle.value(step.field, oracle.pixel_centers(step.picture))


def channels(step):
    assert (step.picture.pixels[..., 3] == 255).all()
    return step.picture.pixels[..., :3].reshape(-1, 3).astype(int)


def wheel(angles):
    return np.floor(127 * (1 + np.sin(angles[:, None] + np.array([0, 2, 4]) * np.pi / 3)))


def sine_colors(powers):
    return wheel((powers + 214) * np.pi / 128)


def bent_colors(powers):
    return wheel((powers**0.64 + 78) * np.pi / 20)


def assert_between(step, colors, least, most):
    """Each pixel has the colour of some palette entry from `least` to `most`."""
    keys, shown = colors(np.arange(256)) @ (1, 256, 65536), channels(step) @ (1, 256, 65536)
    least, most = (np.floor(np.clip(bound, 0, 255)) for bound in (least - 1e-3, most + 1e-3))
    found = np.zeros(len(shown), bool)
    for entry, key in enumerate(keys):
        where = np.flatnonzero(shown == key)
        found[where] |= (least[where] <= entry) & (entry <= most[where])
    assert found.all()


def test_distance_is_the_brightness():
    step = FIRST["distance"]
    assert (channels(step) == np.minimum(distances(step, [(300, 300)]), 255).astype(int)).all()


@pytest.mark.parametrize(
    ("name", "colors"),
    [
        ("cones", lambda powers: powers[:, None].repeat(3, axis=1)),
        ("palette", sine_colors),
        ("squared distance", bent_colors),
    ],
)
def test_float_steps_show_the_exact_value(name, colors):
    values = exact(FIRST[name])
    assert_between(FIRST[name], colors, values, values)


def test_sines_are_within_a_level_of_the_exact_colour():
    step = FIRST["sines"]
    assert abs(channels(step) - sine_colors(exact(step).clip(max=255))).max() <= 1


@pytest.mark.parametrize(
    ("name", "spacing", "end"),
    [
        ("integers", 1, np.inf),
        ("hoisted positions", 1, np.inf),
        ("table, two tests", 128, 128 * 2048),
        ("table, one test", 128, 128 * 2048),
        ("table, no test", 256, np.inf),
    ],
)
def test_integer_steps_lose_one_entry_a_ball_and_gain_one_table_step(name, spacing, end):
    step = FIRST[name]
    squares = np.rint(distances(step, np.floor(step.field.centers + 0.5)) ** 2)
    masses = step.field.radii**2
    least = (masses / squares.clip(1) * (squares < end) - 1).clip(0).sum(axis=1)
    most = (masses / (squares - spacing + 1).clip(1)).sum(axis=1)
    assert_between(step, bent_colors, least, most)


def test_the_root_table_is_within_one_table_step():
    step = FIRST["square-root table"]
    squares = distances(step, np.floor(step.field.centers + 0.5)) ** 2
    least, most = ((step.field.radii / np.sqrt(s.clip(1))).sum(1) for s in (squares, squares - 255))
    assert_between(step, sine_colors, np.where(squares.min(axis=1) < 256, 0, least), most)


def test_fixed_point_moves_by_parts_of_a_pixel_and_bounces_on_the_screen():
    fixed, floating = (
        np.array(list(islice(FIRST[name].motion.frames(), 2000)))
        for name in ("integers", "palette")
    )
    assert fixed.dtype == np.int32
    assert abs(fixed[:10] / 256 - floating[:10]).max() < 10 / 512
    pixels = demo_effect.nearest_pixel(fixed)
    assert (pixels.min(), pixels.max()) == (0, demo_effect.SIDE - 1)
    assert np.diff(fixed, axis=0).any(axis=(1, 2)).all()


@pytest.mark.parametrize("name", ["plain loop", "linalg.norm"])
def test_loops_are_exact(name):
    assert (255 * (exact(SECOND[name]) >= 1) == channels(SECOND[name]).T).all()


def test_the_table_of_roots_errs_by_the_fraction_of_a_square():
    step = SECOND["table of roots"]
    squares, radii = distances(step, step.field.centers) ** 2, step.field.radii
    least, most = ((radii / np.sqrt(s.clip(1))).sum(axis=1) for s in (squares, squares - 1))
    total = stamps.add_up(step.field.centers, radii, stamps.root_table()).ravel()
    assert ((least - 1e-9 <= total) & (total <= most + 1e-9)).all()
    assert (255 * (total >= 1) == channels(step).T).all()


@pytest.mark.parametrize(
    ("name", "low", "high"), [("windows", 1, np.inf), ("windows, membrane", 0.95, 1.05)]
)
def test_windows_are_exact_for_balls_moved_to_whole_pixels(name, low, high):
    step = SECOND[name]
    moved = step.field.replace(centers=np.floor(step.field.centers))
    values = oracle.value(moved, oracle.pixel_centers(step.picture))
    assert (255 * ((low <= values) & (values <= high)) == channels(step).T).all()


def test_the_reported_error_is_the_share_of_wrong_pixels():
    step = SECOND["windows"]
    wrong = (channels(step)[:, 0] > 0) != (exact(step) >= 1)
    assert 0 < step.error == pytest.approx(wrong.mean())
