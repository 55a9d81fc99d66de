import numpy as np
import oracle
import pytest
from solids import assert_sound

import metaballs as mb
from metaballs.blocks.dense import cover
from metaballs.blocks.grid import Grid
from metaballs.meshing import classify

each_falloff = pytest.mark.parametrize("falloff", ["inverse", "inverse-square"])


def crowd(kind, dim, falloff, count=600, **parts):
    """In a box of side 100, with a threshold that half of the box is above."""
    random = np.random.default_rng(dim)
    centers, radii, strengths = random.uniform(0, 100, (count, dim)), np.ones(count), np.ones(count)
    if kind == "signed":
        strengths[::3] = -1.5
    elif kind == "clustered":
        centers = centers[random.integers(0, 4, count)] + random.normal(0, 1, (count, dim)) ** 3
    elif kind == "hundredfold":
        radii = 10 ** random.uniform(-1, 1, count)
    elif kind == "one strong":  # The worst case: no error is averaged away.
        strengths[1:] = 1e-7
    elif kind == "shaped":
        parts["extents"] = random.uniform(0, 9, (count, dim)) * (random.random((count, dim)) < 0.3)
        parts["axes"] = np.eye(dim) + random.uniform(-0.4, 0.4, (count, dim, dim))
    field = mb.Field(centers, radii, strengths=strengths, falloff=falloff, **parts)
    return field.replace(
        threshold=abs(np.median(oracle.value(field, random.uniform(0, 100, (99, dim)))))
    )


@each_falloff
@pytest.mark.parametrize("shape", [(500, 330), (130, 100, 70)])
@pytest.mark.parametrize("kind", ["signed", "clustered", "hundredfold", "one strong", "shaped"])
def test_samples_and_points_keep_the_accuracy(falloff, shape, kind):
    field = crowd(kind, len(shape), falloff).moved([1e6] * len(shape))
    axes = [1e6 + np.linspace(-10, 110, count) for count in shape]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(shape))
    some = np.random.default_rng(0).integers(0, len(points), 1500)
    oracle.assert_accurate(
        field, points[some], field.sample(shape, (points[0], points[-1])).ravel()[some]
    )
    oracle.assert_accurate(field, points[some], field(points)[some])


@each_falloff
@pytest.mark.parametrize("dim", [2, 3])
def test_a_lone_far_ball_is_within_the_accuracy_at_every_sample(falloff, dim):
    box = np.array([[0.0] * dim, [127.0] * dim])
    distances = np.indices((128,) * dim, dtype=float)
    for center in np.random.default_rng(0).uniform(-40, 100, (12 if dim == 2 else 3, dim)):
        field = mb.Field(np.tile(center, (64, 1)), 1e3, strengths=1 / 64, falloff=falloff)
        t = np.sqrt(sum((axis - at) ** 2 for axis, at in zip(distances, center, strict=True))) / 1e3
        assert abs(field.sample(128, box) * t**field.falloff.power - 1).max() < 6e-4


@each_falloff
@pytest.mark.parametrize("dim", [2, 3])
def test_a_lone_far_shape_is_within_the_accuracy_across_its_creases(falloff, dim):
    random, box = np.random.default_rng(1), np.array([[0.0] * dim, [127.0] * dim])
    for _ in range(100 if dim == 2 else 12):
        axes = np.eye(dim) + random.uniform(-0.4, 0.4, (dim, dim)) * random.integers(2)
        extents = 10 ** random.uniform(-1, 2, dim) * (random.random(dim) < 0.7)
        center = 64 + random.normal(size=dim) * 10 ** random.uniform(1.5, 2.7)
        taper = random.choice([1, 1, 0.95, 0.5, 0.1])
        lone = mb.Field([center], 1e3, falloff=falloff, axes=axes, extents=extents, tapers=taper)
        many = lone.replace(centers=[center] * 32, strengths=1 / 32)
        assert abs(many.sample(128, box) / lone.sample(128, box) - 1).max() < 7e-4


def test_points_in_a_speck_and_balls_of_any_size_keep_the_accuracy():
    random, field = np.random.default_rng(0), crowd("signed", 3, "inverse")
    field = field.replace(radii=random.choice([0, 1e-20, 1e-9, 1, 1e9], len(field)))
    for width in (0, 1e-8, 100):
        points = 50 + width * random.random((20_000, 3))
        oracle.assert_accurate(field, points[:200], field(points)[:200])


def test_shapes_leave_the_lists():
    field = crowd("shaped", 2, "inverse")
    tiles = cover(
        field.curve, field.balls, Grid((0.0, 0.0, 0.0), (0.1, 0.1, 1.0), 16), (999, 999, 1)
    )
    assert tiles.counts.mean() < 0.1 * len(field)


@each_falloff
@pytest.mark.parametrize("dim", [2, 3])
def test_gradients(falloff, dim):
    field = crowd("signed", dim, falloff)
    points = np.random.default_rng(1).uniform(-10, 110, (400_000, dim))
    exact = oracle.gradient(field, points[:300])
    error = np.linalg.norm(field.gradient(points)[:300] - exact, axis=1)
    assert np.quantile(error / np.linalg.norm(exact, axis=1), 0.99) < 0.005


@pytest.mark.parametrize(
    ("falloff", "style"),
    [
        ("inverse-square", "glossy"),
        ("inverse", "solid"),
        ("inverse", mb.Palette("turbo", bands=12)),
    ],
    ids=str,
)
def test_pictures_are_those_of_the_direct_sum_with_no_seams(falloff, style, directly):
    colors = np.random.default_rng(0).random((600, 3))
    field = crowd("signed", 2, falloff, colors=colors)

    def draw():
        return mb.render(field, (500, 330), ((0, 0), (100, 66)), style, background="white").pixels

    assert (abs(draw().astype(int) - directly(draw)).max(axis=2) > 2).mean() < 0.003


@pytest.mark.parametrize(
    ("falloff", "kind"), [("inverse", "hundredfold"), ("inverse-square", "shaped")]
)
def test_a_mesh_has_the_fields_normals_colours_and_strongest_balls(falloff, kind, directly):
    random = np.random.default_rng(0)
    colors, heat = random.random((600, 3)), random.normal(size=600)
    field = crowd(kind, 3, falloff, colors=colors, attributes={"heat": heat, "n": np.arange(600)})
    mesh = mb.mesh(field, 1)
    assert_sound(mesh)
    assert mesh.volume == pytest.approx(directly(lambda: mb.mesh(field, 1)).volume, rel=1e-3)
    some = slice(None, None, len(mesh.vertices) // 700)
    points = mesh.vertices[some]
    gradient, terms = oracle.gradient(field, points), oracle.terms(field, points)
    assert np.allclose(
        mesh.normals[some], -gradient / np.linalg.norm(gradient, axis=1)[:, None], atol=0.01
    )
    assert np.allclose(
        oracle.to_linear(mesh.colors[some]),
        oracle.blend(field, points, oracle.to_linear(colors)),
        atol=1e-3,
    )
    assert np.allclose(
        mesh.attributes["heat"][some], oracle.blend(field, points, heat[:, None])[:, 0], atol=2e-3
    )
    assert np.allclose(
        terms[np.arange(len(points)), mesh.attributes["n"][some]], terms.max(axis=1), rtol=1e-3
    )


@pytest.mark.parametrize("kind", ["signed", "clustered"])
def test_blocks_that_disagree_on_a_sample_leave_no_crack(kind, monkeypatch, threads):
    """Far from the balls the field is so flat that many samples are within its error."""
    redone, original = [], classify.defer_to_owners
    monkeypatch.setattr(
        classify, "defer_to_owners", lambda *a: redone.append(original(*a)) or redone[-1]
    )
    field = crowd(kind, 3, "inverse")
    field = field.replace(threshold=oracle.value(field, [(150, 50, 50)])[0] / classify._FLUSH)
    meshes = []
    for count in (1, 3):
        threads(count)
        meshes.append(mb.mesh(field, 0.02, ((149, 49, 49), (151, 51, 51))))
    assert len(redone[-1])
    assert_sound(meshes[0])
    assert np.array_equal(meshes[0].faces, meshes[1].faces)


def test_an_outline_is_that_of_the_direct_sum(directly):
    field = crowd("signed", 2, "inverse")
    assert mb.outline(field, 0.1).area == pytest.approx(
        directly(lambda: mb.outline(field, 0.1)).area, rel=1e-3
    )
