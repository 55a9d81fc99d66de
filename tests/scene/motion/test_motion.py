import numpy as np
import pytest
from numpy.testing import assert_allclose

import metaballs as mb

SEEDED = [mb.Bounce, mb.Orbit, mb.Lava]
LAYOUTS = {
    "scattered": np.random.default_rng(0).uniform(0, 9, (9, 3)),
    "a row": np.arange(4)[:, None] * [2.0, 0, 0],
    "one spot": np.zeros((5, 3)),
    "far away": np.random.default_rng(1).uniform(0, 9, (4, 3)) + 1e6,
}


def track(scene, count=400):
    return np.array([scene.at(t).centers for t in np.linspace(0, scene.seconds, count + 1)])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize("kind", SEEDED)
def test_a_loop_starts_from_the_field_and_comes_back_with_no_jump(kind, dim, layout):
    field = mb.Field(LAYOUTS[layout][:, :dim])
    scene = mb.Scene(field, kind(), seconds=5)
    centers = track(scene)
    assert_allclose(centers[[0, -1]], [field.centers] * 2, rtol=0, atol=1e-6)
    assert_allclose(scene.at(6.3).centers, scene.at(1.3).centers, rtol=0, atol=1e-6)
    assert abs(np.diff(centers, axis=0)).max() < 0.3


@pytest.mark.parametrize("kind", SEEDED)
def test_a_motion_depends_on_its_seed_and_the_time_alone(kind):
    field = mb.Field(LAYOUTS["scattered"][:, :2])
    first, second, other = (mb.Scene(field, kind(seed=seed)) for seed in (1, 1, 2))
    track(first, 5)
    assert np.array_equal(first.at(1.7).centers, second.at(1.7).centers)
    assert not np.allclose(first.at(1.7).centers, other.at(1.7).centers)


def test_bounce_agrees_with_small_steps_that_turn_round_at_the_walls():
    place, velocity = np.array([(10.0, 50), (90, 5)]), np.array([(33.0, -71), (-5, 0)])
    motion = mb.Bounce(velocities=velocity, loop=False)
    scene = mb.Scene(mb.Field(place), motion, size=(100, 60), bounds="pixels")
    for _ in range(7000):
        place = place + velocity / 1000
        velocity = np.where((place < 0) | (place > (100, 60)), -velocity, velocity)
    assert_allclose(scene.at(7).centers, place, atol=1)  # Each turn overshoots by up to a step.


@pytest.mark.parametrize("kind", [mb.Bounce, mb.Lava])
def test_centres_keep_within_the_walls_and_use_the_room(kind):
    field = mb.Field(LAYOUTS["scattered"][:, :2])
    centers = track(mb.Scene(field, kind(walls=((0, -2), (9, 12))))).reshape(-1, 2)
    assert (centers >= np.array([0, -2]) - 1e-9).all()
    assert (centers <= np.array([9, 12]) + 1e-9).all()
    assert np.ptp(centers[:, 1]) > 12


@pytest.mark.parametrize(("dim", "up"), [(2, (0, -1)), (3, (0, 0, 1))])
def test_a_row_of_lava_rises_from_where_it_lies_and_not_as_one(dim, up):
    centers = track(mb.Scene(mb.Field(LAYOUTS["a row"][:, :dim]), "lava"))
    heights = centers @ up
    assert heights.min() > -1e-9
    assert (heights.max(axis=0) > 3).all()
    assert np.ptp(centers[..., 0], axis=0).max() <= 2
    assert np.ptp(heights, axis=1).max() > 2


def test_an_orbit_with_no_scatter_is_a_rigid_turn():
    field = mb.Field(LAYOUTS["scattered"])
    scene = mb.Scene(field, mb.Orbit(about=(1, 2, 3), scatter=0), seconds=8)
    assert_allclose(scene.at(1).centers, field.rotated(45, about=(1, 2, 3)).centers)


@pytest.mark.parametrize("ease", ["smooth", "linear", "spline"])
def test_keyframes_are_met_and_lead_back_to_the_first(ease):
    keys = {0: [(0, 0)], 1: [(4, 0)], 3: [(4, 6)]}
    scene = mb.Scene(mb.ball((9, 9)), mb.Keyframes(keys, ease=ease), seconds=5)
    for time, centers in (keys | {5: keys[0], 6: keys[1]}).items():
        assert_allclose(scene.at(time).centers, centers, atol=1e-12)
    assert abs(np.diff(track(scene), axis=0)).max() < 0.1


def test_keyframes_that_do_not_loop_hold_their_ends():
    motion = mb.Keyframes([[(0, 0)], [(4, 0)]], [1, 3], "linear", loop=False)
    scene = mb.Scene(mb.ball((0, 0)), motion)
    assert scene.seconds == 3
    assert [scene.at(t).centers[0, 0] for t in (0, 1.5, 9)] == [0, 1, 4]


def test_fixed_balls_stay_where_they_are():
    field = mb.ball((0, 0)) + mb.capsule((-3, 5), (3, 5), attributes={"fixed": True})
    moved = np.ptp(track(mb.Scene(field, "lava")), axis=0).max(axis=1)
    assert moved[0] > 1
    assert moved[1] == 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "swirl", "unknown motion 'swirl'; choose from bounce"),
        (lambda: mb.Lava, r"write Lava\(\)"),
        (lambda: mb.Lava(seed=-1), "seed must be"),
        (lambda: mb.Lava(period=0), "period must be"),
        (lambda: mb.Lava(walls=((0, 0, 0), (1, 1, 1))), "walls are 3D"),
        (lambda: mb.Bounce(walls=((0, 0), (0, 1))), "walls must have low below high"),
        (lambda: mb.Bounce(velocities=[(1, 1)] * 3), "there are 2 balls"),
        (lambda: mb.Orbit(scatter=2), "from 0 to 1"),
        (lambda: mb.Keyframes([[(0, 0)]]), "the field has 2 balls"),
        (lambda: mb.Keyframes(np.zeros((2, 2, 2)), [1, 1]), "2 rising numbers"),
        (lambda: mb.Keyframes([np.eye(2), -np.eye(2)], [0, 4]), "make seconds longer"),
        (lambda: lambda time: [(0, 0)], r"motion\(1\) gave 1 centres"),
    ],
)
def test_a_bad_motion_is_refused_with_its_cause(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mb.Scene(mb.Field([(0, 0), (3, 0)]), make(), seconds=4).at(1)


@pytest.mark.parametrize("motion", ["bounce", "orbit", "lava"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_tube_moves_whole_and_what_is_only_joined_to_it_does_not(motion, sign, tmp_path):
    tube = mb.tube([(0, 0), (3, 0), (3, 0), (3, 4), (0, 5)], [1, 0.5, 0.5, 0.8, 0.2], strength=sign)
    field = mb.ball((9, 9)) + (tube.rotated(25) | mb.capsule((6, 0), (8, 1)) | mb.ball((7, 5)))
    mb.Scene(field, motion, seconds=60).save(tmp_path / "a.toml")
    scene = mb.Scene.load(tmp_path / "a.toml")
    assert np.allclose(scene.at(0).centers, field.centers)
    shifts = scene.at(1.7).centers - field.centers
    assert np.allclose(shifts[1:5], shifts[1])
    assert len(np.unique(shifts.round(6), axis=0)) == 4


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [(mb.Bounce, "loop", "no"), (mb.Lava, "sway", None), (mb.Orbit, "scatter", [0, 1])],
)
def test_a_setting_of_the_wrong_kind_is_named_at_once(kind, name, value):
    with pytest.raises(ValueError, match=f"^{name} "):
        kind(**{name: value})
