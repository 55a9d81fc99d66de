import numpy as np
import pytest

import metaballs as mb
from metaballs.viewer.flat import FlatMode
from metaballs.viewer.loop import Window
from metaballs.viewer.toolkit import pygame

CENTERS = np.array([(200.0, 200), (500, 300), (700, 500)])
MOTIONS = [
    None,
    mb.Lava(),
    mb.Orbit(),
    mb.Bounce(velocities=[(9, 1), (2, 9), (-5, 5)]),
    mb.Keyframes([CENTERS, CENTERS + 50]),
    lambda time: CENTERS + 20 * time,
]


def opened(motion=None, **options):
    field = mb.Field(CENTERS, 30, attributes={"name": ["a", "b", "c"]}, **options)
    return FlatMode(mb.Scene(field, motion, bounds=((0, 0), (960, 720))))


def send(mode, kind, **details):
    mode.handle(pygame.event.Event(kind, details))


def drag(mode, start, end=None, button=1):
    start = tuple(np.subtract(start, 0.5))
    send(mode, pygame.MOUSEBUTTONDOWN, pos=start, button=button)
    send(mode, pygame.MOUSEMOTION, pos=start if end is None else tuple(np.subtract(end, 0.5)))
    send(mode, pygame.MOUSEBUTTONUP, button=button)


def press(mode, key, mod=0):
    send(mode, pygame.KEYDOWN, key=key, mod=mod)


@pytest.mark.parametrize("motion", MOTIONS, ids=lambda motion: type(motion).__name__)
def test_editing_a_moving_scene_makes_no_ball_jump(motion):
    mode = opened(motion)
    mode.advance(0.1)
    first, second, third = mode.field.centers
    drag(mode, (60, 650))
    drag(mode, second, (900, 60))
    drag(mode, first, button=3)
    assert np.allclose(mode.field.centers, [(900, 60), third, (60, 650)])
    assert mode.field.attributes["name"].tolist() == ["b", "c", ""]
    mode.advance(0.1)
    assert np.allclose(mode.field.centers[1], third) == (motion is None)


@pytest.mark.parametrize("motion", MOTIONS, ids=lambda motion: type(motion).__name__)
def test_a_scene_can_be_emptied_filled_and_brought_back(motion):
    mode = opened(motion)
    for center in CENTERS:
        drag(mode, center, button=3)
    assert mode.status[0] == "0 balls"
    drag(mode, (60, 650))
    assert np.allclose(mode.field.centers, [(60, 650)])
    for _ in range(5):
        press(mode, pygame.K_z)
    assert np.allclose(mode.field.centers, CENTERS)


def test_a_shape_is_grabbed_anywhere_along_it():
    field = mb.capsule((100, 100), (800, 100), 20) + mb.ball((760, 180), 20)
    mode = FlatMode(mb.Scene(field, bounds=((0, 0), (960, 720))))
    drag(mode, (780, 110), (780, 410))
    assert np.allclose(mode.field.centers, [(450, 400), (760, 180)])


def test_a_shifted_click_carves():
    mode = opened()
    press(mode, pygame.K_LSHIFT, pygame.KMOD_LSHIFT)
    drag(mode, CENTERS[0])
    assert mode.field.strengths.tolist() == [1, 1, 1, -1]


def test_balls_keep_their_size_when_the_demo_effect_gets_another_falloff():
    mode = FlatMode(mb.demo("demo-effect"))
    for _ in range(2):
        press(mode, pygame.K_f)
    assert mode.field.falloff == mb.Smooth()
    assert mode.field.radii[0] == pytest.approx(4850 / 255)
    assert mode.field(mode.field.centers[0] + (4850 / 255, 0)) == pytest.approx(255, 1e-3)


def test_going_round_the_styles_brings_back_the_scenes_own():
    mode = FlatMode(mb.Scene(mb.ball((0, 0)), style=mb.Glow(halo=0.2)))
    for _ in range(6):
        press(mode, pygame.K_s)
    assert mode.scene.style == mb.Glow(halo=0.2)


def test_the_wheel_over_nothing_zooms_about_the_pointer():
    mode = opened()
    send(mode, pygame.MOUSEMOTION, pos=(-0.5, -0.5))
    send(mode, pygame.MOUSEWHEEL, y=-1)
    assert np.allclose(mode.bounds, [(0, 0), (1056, 792)])


def test_pause_stops_time_and_a_failed_save_is_shown(monkeypatch, tmp_path):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    keys = [[pygame.K_SPACE], [pygame.K_h], [pygame.K_w], [pygame.K_ESCAPE] * 2]
    frames = ([pygame.event.Event(pygame.KEYDOWN, key=key) for key in each] for each in keys)
    monkeypatch.setattr(pygame.event, "get", frames.__next__)
    window = Window(opened(mb.Lava()), str(tmp_path / "gone" / "lamp"))
    window.run()
    assert window.mode.moment.time == 0
    assert "lamp-1.toml" in window.notice
