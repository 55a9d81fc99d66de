import threading

import numpy as np
import pytest
from events import press, send

import metaballs as mb
from metaballs.progress import report
from metaballs.viewer.flat import FlatMode
from metaballs.viewer.overlay import Overlay
from metaballs.viewer.toolkit import pygame
from metaballs.viewer.window import Window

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


def drag(mode, start, end=None, button=1):
    start = tuple(np.subtract(start, 0.5))
    send(mode, pygame.MOUSEBUTTONDOWN, pos=start, button=button)
    send(mode, pygame.MOUSEMOTION, pos=start if end is None else tuple(np.subtract(end, 0.5)))
    send(mode, pygame.MOUSEBUTTONUP, button=button)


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
    for _ in range(8):
        press(mode, pygame.K_s)
    assert mode.scene.style == mb.Glow(halo=0.2)


def test_the_wheel_over_nothing_zooms_about_the_pointer():
    mode = opened()
    send(mode, pygame.MOUSEMOTION, pos=(-0.5, -0.5))
    send(mode, pygame.MOUSEWHEEL, y=-1)
    assert np.allclose(mode.bounds, [(0, 0), (1056, 792)])


def test_a_tube_is_dragged_resized_and_removed_whole():
    tube = mb.tube([(100, 100), (300, 100), (300, 300), (100, 300)], [20, 10, 30, 20])
    mode = FlatMode(mb.Scene(tube | mb.ball((700, 100), 20), bounds=((0, 0), (960, 720))))
    drag(mode, (150, 100), (150, 400))
    assert np.allclose(mode.field.centers, [*(tube.centers + (0, 300)), (700, 100)])
    send(mode, pygame.MOUSEWHEEL, y=1)
    assert np.allclose(mode.field.radii, [*(1.1 * tube.radii), 20])
    drag(mode, (300, 500), button=3)
    assert mode.field.centers.tolist() == [[700, 100]]


def test_an_edit_to_particle_files_is_refused_and_not_dropped_in_silence(tmp_path):
    (tmp_path / "a1.csv").write_text("x,y,radius\n200,200,30\n")
    scene = mb.Scene.from_files(tmp_path / "a{}.csv").replace(bounds=((0, 0), (960, 720)))
    with pytest.raises(ValueError, match="cannot be edited"):
        drag(mode := FlatMode(scene), (200, 200), (300, 300))
    assert mode.field.centers.tolist() == [[200, 200]]
    assert not mode.unsaved


@pytest.fixture
def play(monkeypatch, tmp_path):
    """Runs a window, with a list of keys for each time that it looks for events."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.chdir(tmp_path)

    def run(mode, *keys, name="lamp"):
        events = [[pygame.event.Event(pygame.KEYDOWN, key=k, mod=0) for k in each] for each in keys]
        monkeypatch.setattr(pygame.event, "get", lambda: events.pop(0) if events else [])
        (window := Window(mode, name)).run()
        assert not events
        return window

    return run


def test_pause_stops_time_and_a_failed_save_is_shown(play):
    keys = [pygame.K_SPACE], [pygame.K_h], [pygame.K_w], [pygame.K_ESCAPE] * 2
    window = play(opened(mb.Lava()), *keys, name="gone/lamp")
    assert window.mode.moment.time == 0
    assert "lamp-1.toml" in window.notice


@pytest.mark.parametrize("then", [[], [pygame.K_w], [pygame.K_z]])
def test_unsaved_edits_take_a_second_close(play, capsys, tmp_path, then):
    drag(mode := opened(), (60, 650))
    play(mode, [pygame.K_ESCAPE], then, [pygame.K_ESCAPE])
    assert capsys.readouterr().out.count("not saved") == 1
    assert (tmp_path / "lamp-1.toml").exists() == (pygame.K_w in then)
    assert mode.unsaved == (not then)


def test_the_window_says_why_it_waits_and_closes_meanwhile(play, monkeypatch):
    closed, banners, mode = threading.Event(), [], opened()
    monkeypatch.setattr(pygame.display, "quit", closed.set)
    monkeypatch.setattr(Overlay, "banner", lambda _, surface, line: banners.append(line))
    mode.draw = lambda _: report("Compiling", 0, None) or banners.append(closed.wait(60))
    play(mode, [], [pygame.K_ESCAPE])
    monkeypatch.undo()
    pygame.display.quit()
    assert banners == ["Compiling...", True]


def test_a_pointer_ball_is_drawn_at_the_mouse_and_keeps_its_place_in_the_scene():
    field = mb.Field(CENTERS, 30, attributes={"pointer": [False, True, False]})
    mode = FlatMode(mb.Scene(field, bounds=((0, 0), (960, 720))))
    send(mode, pygame.MOUSEMOTION, pos=(100, 600))
    assert mode.picture().pixels[[600, 300], [100, 500], 3].tolist() == [255, 0]
    send(mode, pygame.WINDOWLEAVE)
    assert mode.picture().pixels[[600, 300], [100, 500], 3].tolist() == [0, 255]
    assert not mode.unsaved
