import numpy as np
import pytest
from events import press, send

import metaballs as mb
from metaballs.viewer.flat import FlatMode
from metaballs.viewer.orbit import OrbitMode
from metaballs.viewer.toolkit import pygame


def test_the_first_layer_is_edited_while_the_others_play():
    moving = mb.Layer(lambda time: mb.ball((3 + time, 0), 1, color="blue"), opacity=0.5)
    mode, surface = (
        FlatMode(mb.Scene([mb.ball((0, 0)), moving])),
        pygame.Surface((90, 60), depth=32),
    )
    mode.draw(surface)
    before = mode.picture().pixels.copy()
    assert pygame.surfarray.array3d(surface).any()
    mode.advance(1)
    assert not np.array_equal(before, mode.picture().pixels)
    for event in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
        send(mode, event, pos=(45, 3), button=pygame.BUTTON_LEFT)
    assert [len(layer.field) for layer in mode.scene.layers_at(0)] == [2, 1]
    assert mode.status[0] == "2 layers"


def test_layers_orbit_and_are_drawn_as_the_scene_is():
    ball = mb.ball((0, 0, 0))
    scene = mb.Scene([mb.Layer(ball, "matte"), lambda time: ball.moved((2, 0, time))], fps=1)
    mode = OrbitMode(scene, (48, 36))
    mode.advance(1)
    press(mode, pygame.K_o)
    assert np.array_equal(mode.picture().pixels, mode.scene.render(1).pixels)
    assert mode.status == ["2 layers", "matte", "glossy"]


@pytest.mark.parametrize("kind", ["molecule", "mesh"])
def test_the_status_calls_things_by_their_names(kind):
    molecule = mb.molecule(mb.Particles(np.eye(3), np.ones(3)))
    subject = molecule if kind == "molecule" else mb.mesh(molecule)
    assert OrbitMode(mb.Scene(subject), (8, 8)).status[0] == f"1 {kind}"
