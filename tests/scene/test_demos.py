import numpy as np
import pytest
from solids import assert_solid, piece_volumes

import metaballs as mb
from metaballs.scene.demos import DEMOS

MOVING = [name for name in DEMOS if name != "sculpture"]


def distances(scene, time):
    """From each pixel to each ball, where a unit is a pixel."""
    pixels = np.stack(np.meshgrid(*(np.arange(side) + 0.5 for side in scene.size)), axis=-1)
    return np.linalg.norm(pixels[:, :, None] - scene.at(time).centers, axis=-1)


@pytest.mark.parametrize("name", MOVING)
def test_a_demo_moves_and_loops(name):
    scene = mb.demo(name)
    start, later, end = (scene.at(share * scene.seconds).centers for share in (0, 0.3, 1))
    assert np.allclose(start, end)
    assert not np.allclose(start, later)


def test_the_demo_effect_is_the_classic_formula():
    scene = mb.demo("demo-effect")
    assert ((scene.field.radii >= 2000) & (scene.field.radii < 8000)).all()
    entries = np.minimum((scene.field.radii / distances(scene, 3)).sum(axis=-1), 255).astype(int)
    reds = 127 * (1 + np.sin((entries + 214) * np.pi / 128))
    assert (abs(np.asarray(scene.render(3))[..., 0] - reds) <= 1).mean() > 0.99


def test_the_cones_add_what_is_left_of_each_radius():
    scene = mb.demo("cones")
    greys = np.maximum(2 * scene.field.radii - distances(scene, 3), 0).sum(axis=-1)
    assert abs(np.asarray(scene.render(3))[..., 0] - np.minimum(greys, 255)).max() < 1.5


@pytest.mark.parametrize(
    ("name", "low", "high"), [("two-tone", 1, np.inf), ("membrane", 0.95, 1.05)]
)
def test_the_small_demos_are_white_between_their_thresholds(name, low, high):
    scene = mb.demo(name)
    values = (scene.field.radii / distances(scene, 1)).sum(axis=-1)
    white = np.asarray(scene.render(1))[..., 0] > 180
    assert (len(scene.times), white.shape) == (100, (128, 128))
    assert (white != ((low < values) & (values < high))).sum() < 0.1 * white.sum()


@pytest.mark.parametrize("name", ["sculpture", "swarm"])
def test_the_3d_demos_are_solid(name):
    scene = mb.demo(name)
    mesh = mb.mesh(scene.at(1), bounds=scene.bounds)
    assert_solid(mesh.vertices, mesh.faces)
    assert name != "sculpture" or len(piece_volumes(mesh)) == 1
