"""Parts under motions, keyframes and functions of time, and in the window."""

import pickle

import numpy as np
import pytest
from events import send
from parts import logo

import metaballs as mb
from metaballs.viewer.flat import FlatMode
from metaballs.viewer.toolkit import pygame

POINTS = np.random.default_rng(0).uniform(-10, 20, (400, 2))


def shifts(field, motion):
    return np.round(mb.Scene(field, motion).at(1.3).centers - field.centers, 9)


@pytest.mark.parametrize("motion", ["lava", "bounce", "orbit"])
def test_a_drawings_colours_move_as_one(tmp_path, motion):
    field = mb.ball((50, 0), 4) | logo(tmp_path).rotated(30) | mb.text("goo")
    moved = shifts(field, motion)
    assert (moved[1:4] == moved[1]).all()
    assert len(np.unique(moved, axis=0)) == 3


@pytest.mark.parametrize("sign", [1, -1])
def test_a_hollow_body_keeps_its_wall(sign):
    shell = mb.Field([(0, 0), (2, 1), (3, 3)]).hollowed(0.3)
    moved = shifts(mb.ball((9, 0)) + (shell if sign > 0 else -shell), "bounce")
    assert (moved[1:] == moved[1]).all()
    assert (moved[0] != moved[1]).all()


@pytest.mark.parametrize("method", ["offset", "hollowed"])
def test_what_lends_its_colours_moves_with_the_part(method):
    body = mb.Field([(0, 0), (2, 1), (3, 3)], colors=["red", "blue", "gold"])
    moved = shifts(mb.ball((9, 0)) + getattr(body, method)(0.3), "bounce")
    assert (moved[1:] == moved[1]).all()
    assert (moved[0] != moved[1]).all()


def test_a_long_history_keeps_its_wall():
    field = mb.ball((0, 0))
    for step in range(12):
        field = (field | mb.ball((step, 1))) - mb.ball((step, 2), 0.3)
    assert len(np.unique(shifts(field, "orbit"), axis=0)) == len(field)
    assert len(np.unique(shifts(field.hollowed(0.2), "bounce"), axis=0)) == 1


def test_balls_move_freely_within_a_part_that_cuts_them():
    field = mb.Field([(0, 0), (2, 1)]) & mb.box((0, 0), 9, 0, attributes={"fixed": True})
    moved = shifts(field, "bounce")
    assert (moved[0] != moved[1]).all()
    assert not moved[2].any()


def word(x, radius):
    return mb.text("goo", radius=radius).moved((x, 0)) + mb.cylinder((x, 3), (x + 4, 5), 0.7)


def test_keyframes_blend_parts_that_were_made_apart():
    scene = mb.Scene(word(0, 1), mb.Keyframes({0: word(0, 1), 2: word(0.6, 3)}, ease="linear"))
    assert scene.at(1)(POINTS) == pytest.approx(word(0.3, 2)(POINTS), abs=1e-4)


def test_a_function_that_makes_its_parts_anew_can_be_stored(tmp_path):
    mb.Scene(lambda time: word(time / 3, 1 + time), seconds=1, fps=4).save(tmp_path / "a.toml")
    again = mb.Scene.load(tmp_path / "a.toml").at(0.75)
    assert again(POINTS) == pytest.approx(word(0.25, 1.75)(POINTS), abs=1e-4)


def test_one_part_does_not_blend_into_another_of_its_size():
    bar = mb.box((0, 0), (4, 2), 0)
    for other in (bar.replace(sdfs=mb.text("o").sdfs), bar.replace(sdfs=None)):
        with pytest.raises(ValueError, match="differ in their parts"):
            mb.Keyframes([bar, other])


def test_a_scene_of_parts_pickles(tmp_path):
    scene = mb.Scene(logo(tmp_path) + word(0, 1), "orbit")
    assert (pickle.loads(pickle.dumps(scene)).at(1)(POINTS) == scene.at(1)(POINTS)).all()


@pytest.fixture
def mode(tmp_path):
    """A unit is 10 pixels. A ball lies on the drawing's disc."""
    field = logo(tmp_path) + mb.ball((20, 10), 1.5)
    return FlatMode(mb.Scene(field, bounds=((0, 0), (96, 72))))


def drag(mode, start, end, button=1):
    send(mode, pygame.MOUSEBUTTONDOWN, pos=tuple(10 * np.array(start) - 0.5), button=button)
    send(mode, pygame.MOUSEMOTION, pos=tuple(10 * np.array(end) - 0.5))
    send(mode, pygame.MOUSEBUTTONUP, button=button)


@pytest.mark.parametrize(("start", "rows"), [((34, 15), [0, 1, 2, 3]), ((20.5, 10), [4])])
def test_a_drag_takes_the_whole_drawing_or_the_ball_on_it(mode, start, rows):
    expected = mode.field.centers.copy()
    expected[rows] += 5, 30
    drag(mode, start, np.add(start, (5, 30)))
    assert mode.field.centers == pytest.approx(expected)


def test_a_click_in_a_parts_hole_adds_a_ball_like_the_others(mode):
    drag(mode, (8.5, 10), (8.5, 10))
    assert (len(mode.field), mode.field.radii[-1]) == (6, 1.5)


def test_the_wheel_scales_a_drawing_and_a_right_click_removes_it(mode, tmp_path):
    drag(mode, (20, 10), (20, 10), button=3)
    expected = mode.field.scaled(1.21, mode.field.centers[0])
    drag(mode, (34, 15), (34, 15))
    send(mode, pygame.MOUSEWHEEL, y=2)
    assert mode.field(POINTS) == pytest.approx(expected(POINTS), abs=1e-4)
    drag(mode, (37, 15), (37, 15), button=3)
    assert not len(mode.field)
