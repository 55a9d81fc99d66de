import math
import pickle

import numpy as np
import pytest
from solids import assert_sound, sphere_volume

import metaballs as mb
from metaballs.formulas.curves import CubicCurve, SexticCurve
from metaballs.formulas.fitted import TableCurve


def smooth(t):
    return (1 - t * t / 4) ** 3


def cosine(t):
    return 1 + math.cos(math.pi * t / 2)


def terrace(t):
    """Far from convex: two steep banks with a shelf between them, and a flat top."""
    return np.interp(t, [0.3, 0.4, 0.9, 1.1, 1.5, 2], [4, 2, 1.8, 0.2, 0.15, 0])


def pole(t):
    return 1 / t**2 - 1 / 4


def bump(t):
    if t < 2:
        return math.exp(-1 / (1 - t * t / 4))
    return 0


def terms(function, field, points):
    t = np.linalg.norm(points[:, None] - field.centers, axis=2) / field.radii
    values = [function(each) if each < 2 else 0 for each in t.flat]
    return field.strengths * np.reshape(values, t.shape) / function(1)


def crowd(function):
    random = np.random.default_rng(3)
    return mb.Field(
        random.uniform(-2, 2, (8, 3)),
        random.uniform(0.5, 1.2, 8),
        strengths=[1, 1, 0.3, 0.3, 2, 1, -1, -0.5],
        falloff=mb.Custom(function, 2),
    )


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        (smooth, CubicCurve),
        (cosine, SexticCurve),
        (terrace, TableCurve),
        (pole, TableCurve),
        (bump, TableCurve),
        (lambda t: max(2 - t, 0) ** 2, TableCurve),
    ],
)
def test_values_and_gradients_follow_the_function(function, kind):
    field, random = crowd(function), np.random.default_rng(0)
    near_centers = field.centers + np.geomspace(1e-4, 0.1, 8)[:, None]
    points = np.concatenate([random.uniform(-4, 4, (1500, 3)), near_centers])
    exact = terms(function, field, points)
    assert isinstance(field.curve, kind)
    assert (abs(field(points) - exact.sum(1)) <= 1e-3 * np.maximum(abs(exact).sum(1), 1)).all()
    assert not field(points)[~exact.any(axis=1)].any()

    step = np.array([1e-8, 0, 0])
    slopes = (terms(function, field, points + step) - exact) / step[0]
    errors = abs(field.gradient(points)[:, 0] - slopes.sum(1)) / np.maximum(abs(slopes).sum(1), 1)
    assert np.quantile(errors, 0.97) < 5e-3  # A table rounds the slope off at a corner.


def test_a_table_is_drawn_outlined_and_meshed():
    falloff = mb.Custom(terrace, 2)
    disc = mb.ball((0, 0), 3, falloff=falloff)
    alpha = np.asarray(mb.render(disc, size=100, bounds=((-5, -5), (5, 5))))[..., 3]
    assert alpha.sum() / 255 / 100 == pytest.approx(9 * math.pi, rel=0.01)
    assert np.linalg.norm(mb.outline(disc).loops[0], axis=1) == pytest.approx(3, rel=0.01)
    mesh = mb.mesh(mb.ball((0, 0, 0), 3, falloff=falloff), cell=0.15)
    assert_sound(mesh)
    assert mesh.volume == pytest.approx(sphere_volume(3), rel=0.01)
    assert mesh.normals == pytest.approx(mesh.vertices / 3, abs=0.01)


def test_rays_miss_nothing_of_a_curve_that_is_not_convex():
    field, random = crowd(terrace), np.random.default_rng(1)
    origins = random.normal(size=(600, 3))
    origins *= 7 / np.linalg.norm(origins, axis=1, keepdims=True)
    directions = field.centers[np.arange(600) % 8] + random.normal(0, 0.4, (600, 3)) - origins
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    along = np.linspace(0, 14, 2801)
    inside = field(origins[:, None] + along[:, None] * directions[:, None]) > 1.002
    first = np.where(inside.any(axis=1), along[inside.argmax(axis=1)], np.inf)

    hits = mb.raycast(field, origins, directions)
    found = np.isfinite(hits)
    assert 200 < found.sum() < 600
    assert (hits <= first).all()
    assert field(origins[found] + hits[found, None] * directions[found]) == pytest.approx(1, 3e-3)


def test_an_edited_function_gives_a_new_falloff_and_leaves_the_old():
    power = 3

    def function(t):
        return (1 - t * t / 4) ** power

    before, power = mb.Custom(function, 2), 2
    after = mb.Custom(function, 2)
    assert before != after
    assert {before} == {mb.Custom(smooth, 2)}
    for custom, built_in in ((before, mb.Smooth()), (after, mb.Smooth(power=2))):
        ours, theirs = (mb.ball((0, 0, 0), falloff=f)((0.5, 0, 0)) for f in (custom, built_in))
        assert ours == pytest.approx(theirs, rel=1e-5)


def test_a_field_pickles_without_its_function():
    field = crowd(lambda t: 2 - t)
    copy = pickle.loads(pickle.dumps(field))
    assert copy.falloff == field.falloff
    assert len(copy + field) == 16
    assert np.array_equal(copy(field.centers + 0.3), field(field.centers + 0.3))


def test_a_reach_of_its_own_stretches_the_curve():
    falloff = mb.Custom(lambda t: max(smooth(t), 0), 5)
    assert falloff.reach == pytest.approx(2)
    ours, theirs = (
        mb.ball((0, 0, 0), falloff=f, reach=1.3) + mb.ball((2, 0, 0), falloff=f)
        for f in (falloff, "smooth")
    )
    points = np.linspace((0, 0, 0), (4, 0, 0))
    assert ours(points) == pytest.approx(theirs(points), rel=1e-4, abs=1e-5)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda t: t, "must fall with distance, but this one rises"),
        (lambda t: (2 - t) * t, "rises from .* to 1 at t = 1"),
        (lambda t: 1 / t, "is 0.5 as t nears 2; subtract"),
        (lambda t: 1.5 - t, "is -0.5 as t nears 2"),
        (lambda t: 1 / t if t < 1.5 else 0, "is 0.666667 as t nears 1.5"),
        (lambda t: 2 - t + (t < 0.5), "jumps at t = 0.5"),
        (lambda t: min(2 - t, 0.5), "level at t = 1"),
        (lambda t: max(1 - t, 0), "above 0 and finite at t = 1, not 0"),
        (lambda t: math.sqrt(1.5 - t), "raised ValueError.* at t = 1.998"),
        (lambda t: None, "returned None at t = 1, not a number"),
        (lambda t: (t - 0.5) ** 0.5, r"returned \(.*j\) at t = 0.5"),
        (lambda: 1, "raised TypeError"),
    ],
)
def test_a_bad_function_is_refused_with_its_fault(function, message):
    with pytest.raises(ValueError, match=message):
        mb.Custom(function, 2)


def test_a_scene_file_refuses_it(tmp_path):
    with pytest.raises(ValueError, match=r"cannot hold the falloff Custom\(smooth, reach=2\)"):
        mb.Scene(crowd(smooth)).save(tmp_path / "scene.toml")
    assert not any(tmp_path.iterdir())
