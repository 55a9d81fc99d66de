import numpy as np
import oracle
import pytest

import metaballs as mb

each_falloff = pytest.mark.parametrize("falloff", oracle.FALLOFFS, ids=repr)


@each_falloff
@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("shaped", [False, True])
def test_values_and_gradients_match_the_definition(falloff, dim, shaped):
    field = oracle.random_field(1, dim=dim, shaped=shaped, falloff=falloff, threshold=0.7)
    points = np.random.default_rng(2).uniform(-2, 10, (1001, dim))
    oracle.assert_accurate(field, points, field(points))
    exact = oracle.gradient(field, points)
    error = np.linalg.norm(field.gradient(points) - exact, axis=1)
    assert (error < 3e-3 * (1 + np.linalg.norm(exact, axis=1))).all()


@each_falloff
@pytest.mark.parametrize(("scale", "distance"), [(1e-9, 0), (1e9, 0), (1, 1e6), (1e-9, 1e6)])
def test_accuracy_holds_at_any_size_and_far_from_the_origin(falloff, scale, distance):
    field = oracle.random_field(3, falloff=falloff).moved([distance] * 3).scaled(scale)
    axes = [np.linspace(distance, distance + 8, count) * scale for count in (19, 7, 18)]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3)
    oracle.assert_accurate(field, points, field(points))
    sampled = field.sample((19, 7, 18), (points[0], points[-1]))
    oracle.assert_accurate(field, points, sampled.ravel())


@each_falloff
def test_a_lone_ball_reaches_the_threshold_at_its_radius(falloff):
    field = mb.Field([(1, 2)], 3, strengths=0.4, threshold=0.4, falloff=falloff)
    assert field([(4, 2), (1, -1)]) == pytest.approx(0.4, rel=1e-3)


@pytest.mark.parametrize(("falloff", "peak"), [("inverse", 1e6), ("inverse-square", 1e12)])
def test_a_pole_is_large_and_finite(falloff, peak):
    field = mb.Field([(5, 5, 5)], falloff=falloff)
    assert field((5, 5, 5)) == pytest.approx(peak, rel=1e-3)
    assert field.gradient((5, 5, 5)).tolist() == [0, 0, 0]


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("falloff", ["smooth", "gaussian"])
def test_many_points_among_many_balls_with_a_giant_and_a_stray(dim, falloff):
    side = 30 if dim == 3 else 100
    field = oracle.random_field(4, 3000, dim, side, falloff=falloff)
    field += mb.Field([[10] * dim, [1e7] * dim], [25, 1], falloff=falloff)
    random = np.random.default_rng(5)
    points = np.vstack(
        [[[1e7 + 0.3] * dim, [-1e9] * dim], random.uniform(-5, side, (150_000, dim))]
    )
    oracle.assert_accurate(field, points[:600], field(points)[:600])
    oracle.assert_accurate(field, points[:600], field(points[:2000])[:600])


def test_reach_may_differ_by_ball():
    field = oracle.random_field(6, reach=np.linspace(1.1, 4, 40))
    points = np.random.default_rng(7).uniform(0, 8, (500, 3))
    oracle.assert_accurate(field, points, field(points))


@each_falloff
def test_a_ball_of_no_radius_or_no_strength_adds_nothing(falloff):
    field = mb.Field([(0, 0), (0, 0)], [0, 1], strengths=[1, 0], falloff=falloff)
    assert not field([(0, 0), (0.5, 0)]).any()
    assert not field.sample(5, ((-1, -1), (1, 1))).any()


@pytest.mark.parametrize("shape", [(33, 20), (1, 5)])
def test_sample_in_2d_is_indexed_by_x_then_y_with_both_ends(shape):
    field = oracle.random_field(8, dim=2, shaped=True, threshold=2)
    x, y = np.meshgrid(np.linspace(1, 9, shape[0]), np.linspace(2, 6, shape[1]), indexing="ij")
    sampled = field.sample(shape, ((1, 2), (9, 6)))
    assert sampled.shape == shape
    oracle.assert_accurate(field, np.column_stack([x.ravel(), y.ravel()]), sampled.ravel())


def test_no_balls_and_no_points_are_fine():
    assert mb.Field(np.empty((0, 2)))([(1, 2)]).tolist() == [0]
    assert mb.ball((0, 0, 0))([]).shape == (0,)
    assert mb.ball((0, 0, 0)).gradient(np.zeros((4, 5, 3))).shape == (4, 5, 3)
