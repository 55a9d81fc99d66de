import numpy as np
import oracle
import pytest

import metaballs as mb


def assert_first_crossings(field, origins, directions, length):
    """Against dense sampling of the exact field."""
    directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    distances = mb.raycast(field, origins, directions)
    steps = np.linspace(0, length, 700)
    for origin, direction, distance in zip(origins, directions, distances, strict=True):
        excess = oracle.value(field, origin + steps[:, None] * direction) / field.threshold - 1
        before = excess[steps < distance] * np.sign(excess[0])
        assert before.min(initial=1) > -2e-3, "it passed through the surface"
        if distance < np.inf:
            assert oracle.value(field, [origin + distance * direction]) == pytest.approx(
                field.threshold, rel=2e-3
            )
    return distances


@pytest.mark.parametrize("falloff", oracle.FALLOFFS, ids=repr)
@pytest.mark.parametrize("shaped", [False, True])
def test_rays_from_outside_and_inside_stop_at_the_first_crossing(falloff, shaped):
    threshold = 3.5 if falloff.name == "inverse" else 1
    field = oracle.random_field(1, 30, side=7, shaped=shaped, falloff=falloff, threshold=threshold)
    random = np.random.default_rng(2)
    origins = random.uniform(-1, 8, (150, 3))
    distances = assert_first_crossings(field, origins, random.normal(size=(150, 3)), 14)
    inside = oracle.value(field, origins) > threshold
    assert inside.sum() > 3
    assert np.isfinite(distances[inside]).all()
    assert 0 < np.isfinite(distances[~inside]).mean() < 1


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("falloff", ["spline", "inverse-square"])
def test_crowds_of_balls(dim, falloff):
    field = oracle.random_field(3, 800, dim, side=30 if dim == 2 else 12, falloff=falloff)
    random = np.random.default_rng(4)
    origins = random.uniform(0, 14, (40, dim))
    field = field.replace(threshold=np.quantile(field(origins), 0.7))
    assert np.isfinite(
        assert_first_crossings(field, origins, random.normal(size=(40, dim)), 9)
    ).any()


@pytest.mark.parametrize("falloff", oracle.FALLOFFS, ids=repr)
def test_a_grazing_ray_hits_and_one_just_past_misses(falloff):
    heights = np.array([0, 0.6, 0.99, 0.999, 1.002, 1.5])
    origins = np.column_stack([np.full(6, -9), heights, np.zeros(6)])
    distances = mb.raycast(mb.ball((0, 0, 0), falloff=falloff), origins, (5, 0, 0))
    assert distances[:4] == pytest.approx(9 - np.sqrt(1 - heights[:4] ** 2), abs=3e-3)
    assert np.isinf(distances[4:]).all()


@pytest.mark.parametrize("falloff", ["smooth", "cone", "inverse-square"])
def test_no_ray_passes_through_a_tiny_ball_or_a_thin_thread(falloff):
    field = mb.Field([(0, 0, 0), (0, 0, -9), (30, 0, 0)], [10, 10, 1e-3], falloff=falloff)
    field += mb.capsule((20, -5, 8), (40, 5, 8), 2e-3, falloff=falloff)
    distances = mb.raycast(field, [(30, -50, 0), (30, 0, 50)], [(0, 1, 0), (0, 0, -1)])
    assert distances == pytest.approx([50, 42], abs=5e-3)


def test_the_thinnest_neck_is_hit():
    gap = 4 * np.sqrt(1 - 0.75 * 0.5 ** (1 / 3))  # Where two balls just join.
    for factor, hit in ((0.999, True), (1.001, False)):
        field = mb.Field([(-gap * factor / 2, 0, 0), (gap * factor / 2, 0, 0)])
        assert np.isfinite(mb.raycast(field, (0, -5, 0), (0, 1, 0))) == hit


@pytest.mark.parametrize(("radius", "center"), [(1e-9, 1e-3), (1e9, 0), (0.5, 5648349.1)])
def test_any_size_and_place(radius, center):
    field = mb.Field([[center] * 3, [center + 1e6 * radius] * 3], radius)
    origin = np.add(center, (0, 0, 1000 * radius))
    assert mb.raycast(field, [origin], [(0, 0, -1)]) / radius == pytest.approx([999], abs=1e-3)


def test_nothing_to_hit_and_bad_rays():
    assert mb.raycast(mb.Field([]), np.zeros((2, 5, 3)), (1, 0, 0)).tolist() == [[np.inf] * 5] * 2
    with pytest.raises(ValueError, match=r"directions\[1\] has no length"):
        mb.raycast(mb.ball((0, 0, 0)), (0, 0, 0), [(1, 0, 0), (0, 0, 0)])
    with pytest.raises(ValueError, match="do not pair up"):
        mb.raycast(mb.ball((0, 0, 0)), np.ones((2, 3)), np.ones((3, 3)))
