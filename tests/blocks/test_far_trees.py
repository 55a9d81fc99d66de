"""The far field and pruning in CSG trees, against the tree's definition in float64."""

import numpy as np
import oracle
import pytest
from solids import assert_sound

import metaballs as mb
from metaballs.blocks.dense import cover
from metaballs.blocks.grid import Grid

SINGLES = [1] * 40
GROUPINGS = {
    "union": ("|", 150, 200, 50),
    "intersection": ("&", 200, 200),
    "nested": ("+", 20, ("|", 90, *SINGLES, ("+", 40, ("&", 50, 60))), 30, ("&", 30, *SINGLES)),
    "history": ("then", ("+", 120), ("|", 100), ("+", 40), ("&", 100), ("|", *SINGLES)),
}


def crowd(name, dim, seed=0):
    """Its parts overlap in part. The balls of a last "&" carve, and every seventh is a shape."""
    random, count = np.random.default_rng(seed), 400
    centers = random.uniform(0, 40, (count, dim))
    centers[:, 0] += np.linspace(0, 30, count)
    strengths = random.uniform(0.5, 2, count)
    strengths[330:] *= -1 if name == "nested" else 1
    strengths[5:300:11] *= -1 if seed % 2 else 1
    shaped = (np.arange(count) % 7 == 0)[:, None]
    field = mb.Field(
        centers,
        random.lognormal(0, 0.3, count),
        strengths=strengths,
        colors=random.random((count, 3)),
        extents=shaped * random.uniform(0, 2, (count, dim)),
        axes=np.eye(dim) + shaped[..., None] * random.uniform(-0.3, 0.3, (count, dim, dim)),
        falloff="inverse-square",
        grouping=GROUPINGS[name],
    )
    return field.replace(threshold=np.quantile(oracle.value(field, centers[:, ::-1]), 0.8))


@pytest.mark.parametrize("shape", [(400, 300), (90, 70, 60)])
@pytest.mark.parametrize("name", GROUPINGS)
@pytest.mark.parametrize("seed", range(2))
def test_samples_and_points_keep_the_accuracy(name, shape, seed):
    field = crowd(name, len(shape), seed)
    axes = [np.linspace(-10, 80, count) for count in shape]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(shape))
    some = np.random.default_rng(0).integers(0, len(points), 1000)
    oracle.assert_accurate(field, points[some], field(points)[some])
    values = field.sample(shape, (points[0], points[-1])).ravel()
    oracle.assert_accurate(field, points[some], values[some])


@pytest.mark.parametrize("name", GROUPINGS)
def test_most_balls_leave_the_lists(name):
    field, grid = crowd(name, 2), Grid((0.0, 0.0, 0.0), (0.1, 0.1, 1.0), 16)
    assert cover(field.curve, field.balls, grid, (700, 400, 1)).counts.mean() < len(field) / 8


@pytest.mark.parametrize("name", GROUPINGS)
def test_a_mesh_has_the_winners_normals_and_colours(name):
    field = crowd(name, 3)
    mesh = mb.mesh(field, 0.6)
    assert_sound(mesh)
    some = slice(None, None, len(mesh.vertices) // 500)
    points, colors = mesh.vertices[some], oracle.to_linear(field.colors)
    gradient = oracle.gradient(field, points)
    normals = -gradient / np.linalg.norm(gradient, axis=1)[:, None]
    assert np.quantile(abs(mesh.normals[some] - normals), 0.99) < 0.01
    errors = oracle.to_linear(mesh.colors[some]) - oracle.blend(field, points, colors)
    assert np.quantile(abs(errors), 0.99) < 1e-3


@pytest.mark.parametrize("name", GROUPINGS)
def test_rays_stop_at_the_first_crossing(name):
    field, random = crowd(name, 3), np.random.default_rng(0)
    origins = random.uniform((0, 0, -40), (70, 40, -40), (60, 3))
    directions = field.centers[random.choice(300, 60)] - origins
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    distances = mb.raycast(field, origins, directions)
    hit = np.isfinite(distances)
    assert hit.sum() > 10
    shares = np.linspace(0, 1, 40)[:, None, None]
    points = origins[hit] + shares * (directions[hit] * distances[hit, None])
    values = oracle.value(field, points.reshape(-1, 3)).reshape(40, -1) / field.threshold
    assert values.max() < 1.002
    assert values[-1].min() > 0.998


@pytest.mark.parametrize("name", GROUPINGS)
def test_an_outline_lies_on_the_threshold_and_misses_nothing(name):
    """In "nested" a negative pole lies in a positive core, where the far field must have no say."""
    field, box = crowd(name, 2), ((25, -2), (45, 8))
    outline = mb.outline(field, tolerance=0.002, bounds=box)
    points = np.concatenate(outline.loops)
    assert np.median(abs(oracle.value(field, points) / field.threshold - 1)) < 1e-3
    inside = (field.sample((1000, 500), box) > field.threshold).mean()
    assert inside > 0.02
    assert outline.area == pytest.approx(inside * 200, rel=0.01)


@pytest.mark.parametrize("name", GROUPINGS)
def test_pictures_are_those_of_the_direct_sum(name, directly):
    field = crowd(name, 2)

    def draw():
        return mb.render(field, (560, 320), ((0, 0), (70, 40)), "glossy", background="white").pixels

    assert (abs(draw().astype(int) - directly(draw)).max(axis=2) > 2).mean() < 0.003
