import numpy as np
import pytest
from events import press, send

import metaballs as mb
from metaballs.viewer.melting import MeltMode
from metaballs.viewer.toolkit import pygame

IMAGE = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)


def test_the_mouse_pokes_where_it_points_and_a_key_melts():
    mode, surface = MeltMode(mb.BlobGrid(IMAGE)), pygame.Surface((500, 160), depth=32)
    mode.draw(surface)
    assert surface.get_at((220, 82))[:3] == tuple(IMAGE[2, 2])
    send(mode, pygame.MOUSEBUTTONDOWN, pos=(219.5, 81.5), button=pygame.BUTTON_LEFT)
    mode.advance(0.1)
    poked = mb.BlobGrid(IMAGE)
    poked.poke(2.5, 2.5)
    poked.step(0.1)
    assert np.allclose(mode.grid.rings, poked.rings, atol=1e-4)

    melts = []
    for _ in range(2):
        press(mode, pygame.K_m)
        for _ in range(3):
            mode.advance(0.6)
            melts.append(mode.melt)
    assert melts == pytest.approx([0.5, 1, 1, 0.5, 0, 0])


def test_keys_and_the_wheel_drop_balls_melt_and_show_the_textures():
    mode = MeltMode(mb.BlobGrid(IMAGE))
    send(mode, pygame.MOUSEBUTTONDOWN, pos=(300, 10), button=pygame.BUTTON_RIGHT)
    send(mode, pygame.MOUSEWHEEL, y=4)
    press(mode, pygame.K_f)
    assert (len(mode.grid.balls), mode.status[1:]) == (1, ["melt 0.20", "nearest"])
    press(mode, pygame.K_r)
    press(mode, pygame.K_t)
    mode.draw(pygame.Surface((99, 99), depth=32))
    assert np.array_equal(mode.picture(), mode.grid.textures().picture(99))
    assert mode.grid.resting
