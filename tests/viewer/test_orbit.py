import numpy as np
import pytest
from events import press, send

import metaballs as mb
from metaballs.rendering.raytrace import prepared
from metaballs.viewer import orbit
from metaballs.viewer.orbit import OrbitMode
from metaballs.viewer.toolkit import pygame

SIZE = 120, 90
FIELD = mb.Field([(-2, 0, 0), (2, 0, 0)], 1, colors=["red", "blue"])


def opened(motion=None, **options):
    camera = mb.Camera(azimuth=0, elevation=0)
    return OrbitMode(mb.Scene(FIELD, motion, camera=camera, background="white", **options), SIZE)


def shown(mode, frames=1):
    surface = pygame.Surface(SIZE, depth=32)
    for _ in range(frames):
        mode.advance(1 / 60)
        mode.draw(surface)
    return pygame.surfarray.array3d(surface).swapaxes(0, 1)


def red_part(mode):
    """Its row, its column and its area."""
    red, _, blue = np.moveaxis(shown(mode, 10).astype(int), 2, 0)
    places = np.argwhere(red > blue + 60)
    return np.array([*places.mean(axis=0), len(places)])


def test_the_picture_is_coarse_while_it_moves_and_sharp_at_rest(monkeypatch):
    monkeypatch.setattr(orbit, "_BUDGET", 1e-9)
    mode = opened(turntable=True)
    moving = shown(mode, 6)
    assert mode.coarseness > 3
    assert not np.array_equal(moving, mode.picture().pixels[..., :3])
    press(mode, pygame.K_t)
    assert np.array_equal(shown(mode, 10), mode.scene.render().pixels[..., :3])


def test_a_drag_orbits_or_pans_and_the_wheel_zooms():
    mode = opened()
    start = red_part(mode)
    send(mode, pygame.MOUSEMOTION, rel=(450, 0), buttons=(1, 0, 0))
    assert red_part(mode)[1] == pytest.approx(SIZE[0] - 1 - start[1], abs=1)
    press(mode, pygame.K_r)
    send(mode, pygame.MOUSEMOTION, rel=(10, 5), buttons=(0, 0, 1))
    assert np.allclose((red_part(mode) - start)[:2], (5, 10), atol=1)
    press(mode, pygame.K_o)
    before = red_part(mode)
    send(mode, pygame.MOUSEWHEEL, y=-2)
    assert red_part(mode)[2] / before[2] == pytest.approx(1.12**-4, rel=0.08)


def test_a_drag_over_the_top_stops_there():
    mode = opened()
    send(mode, pygame.MOUSEMOTION, rel=(0, 9000), buttons=(1, 0, 0))
    assert np.allclose(mode.camera.axes(), np.eye(3), atol=1e-3)


def test_a_still_field_is_prepared_once(monkeypatch):
    built, build_scene = [], prepared.build_scene
    monkeypatch.setattr(prepared, "build_scene", lambda *a: built.append(a) or build_scene(*a))
    mode = opened(turntable=True)
    shown(mode, 3)
    press(mode, pygame.K_s)
    press(mode, pygame.K_g)
    shown(mode, 3)
    assert len(built) == 1
    assert mode.scene.style == mb.Matte(floor=True)


def test_a_moving_scene_plays_and_is_saved_as_it_is_seen(tmp_path):
    mode = opened(mb.Orbit())
    send(mode, pygame.MOUSEMOTION, rel=(30, 20), buttons=(1, 0, 0))
    assert not np.array_equal(shown(mode), shown(mode, 5))
    ending, write = mode.document
    write(path := tmp_path / f"a{ending}")
    assert np.array_equal(mb.Scene.load(path).render(mode.time), mode.picture())
