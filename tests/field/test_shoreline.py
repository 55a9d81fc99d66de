"""Distances in sums of plain 2D balls, against a fine outline on a uniform grid."""

import numpy as np
import pytest
from scipy.spatial import KDTree

import metaballs as mb
from metaballs.field.shoreline import shoreline_of


def pool(seed, **options):
    random = np.random.default_rng(seed)
    radii, strengths = random.uniform(0.7, 1.3, 250), random.choice([1, 1, 1, 1, 0.4, 0, -1], 250)
    return mb.Field(random.uniform(0, (30, 14), (250, 2)), radii, strengths=strengths, **options)


@pytest.mark.parametrize(
    ("seed", "shift", "options"),
    [(0, 0, {}), (1, 3e7, {"threshold": 0.4}), (2, -50, {"reach": 1.3}), (3, 0, {"reach": 3})],
)
def test_distances_are_those_of_a_fine_outline(seed, shift, options):
    field = pool(seed, **options).moved((shift, shift))
    points = shift + np.random.default_rng(seed).uniform(-6, (36, 20), (4000, 2))
    edge = KDTree(np.vstack(mb.outline(field, 0.008).loops))
    expected = edge.query(points)[0] * np.where(field(points) > field.threshold, -1, 1)
    assert shoreline_of(field)
    assert field.distance(points) == pytest.approx(expected, abs=0.03)
    assert edge.query(field.nearest(points))[0].max() < 0.03


@pytest.mark.parametrize("angle", [0, 10, 35])
def test_a_hole_smaller_than_a_cell_is_found(angle):
    ring = mb.Field(1.58 * np.exp(2j * np.pi * np.arange(6) / 6)[:, None].view(float))
    ring = ring.replace(threshold=1.005 * ring([(0, 0)])[0]).rotated(angle)
    (hole,) = (loop for loop in mb.outline(ring, 0.002).loops if abs(loop).max() < 1)
    width = np.linalg.norm(hole, axis=1).mean()
    assert width < 0.08
    assert ring.distance([(0.5, 0), (0, 0)]) == pytest.approx([width - 0.5, width], abs=0.01)


def test_points_may_be_anywhere_or_none():
    far = np.array([(1e4, 3), (-2e9, 1e9), (3, 9e19)])
    assert mb.ball((0, 0)).distance(far) == pytest.approx(np.linalg.norm(far, axis=1) - 1, rel=1e-6)
    assert mb.ball((0, 0)).nearest(far[:1]) == pytest.approx(np.array([(1, 0)]), abs=0.03)
    assert mb.ball((0, 0)).distance(np.empty((0, 2))).shape == (0,)


@pytest.mark.parametrize("falloff", ["cone", "gaussian", "inverse"])
def test_a_falloff_with_a_kink_or_a_tail_takes_the_outline(falloff):
    assert shoreline_of(pool(0, falloff=falloff)) is None


def test_balls_of_very_different_sizes_take_the_outline():
    field = mb.ball((0, 0), 100) + mb.ball((300, 0), 0.5)
    assert shoreline_of(field) is None
    assert field.distance([(302, 0), (0, 0)]) == pytest.approx([1.5, -100], abs=0.1)
