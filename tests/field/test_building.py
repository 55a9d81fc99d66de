import pickle

import numpy as np
import oracle
import pandas as pd
import pytest

import metaballs as mb

POINTS = np.random.default_rng(0).uniform(-3, 5, (400, 3))
TWO = [(0, 0, 0), (1, 0, 0)]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"centers": [(0, 0, 0), (1, np.nan, 0)]}, r"centers\[1, 1\] is nan"),
        ({"centers": np.full((99, 3), np.inf)}, r"centers\[0, 0\] is inf"),
        ({"centers": [1, 2, 3]}, r"shape \(N, 2\) or \(N, 3\)"),
        ({"centers": [(1, 2), (3,)]}, "rows of one length"),
        ({"radii": [1, -2]}, r"radii\[1\] is -2"),
        ({"radii": [1, 2, 3]}, r"radii has the shape \(3,\), but there are 2 balls"),
        ({"radii": None}, "radii is None"),
        ({"strengths": np.inf}, "strengths is inf"),
        ({"falloff": "smoth"}, "unknown falloff 'smoth'; choose from smooth"),
        ({"threshold": 0}, "threshold must be a finite number above 0, not 0"),
        ({"reach": 1}, "reach is 1"),
        ({"reach": 2, "falloff": "inverse"}, "'inverse' has no reach"),
        ({"colors": (1, 0, 0)}, "could be out of 1 or out of 255"),
        ({"colors": (0.5, 2.0, 0.0)}, "floats from 0 to 1"),
        ({"colors": "tomatoe"}, "unknown colour 'tomatoe'"),
        ({"colors": "#ff000080"}, "must be opaque"),
        ({"colors": ["red"] * 3}, "there are 2 balls"),
        ({"attributes": {"heat": [1, 2, 3]}}, "'heat' has the shape"),
        ({"axes": np.ones((3, 3))}, "flattens"),
    ],
)
def test_bad_input_is_named(parts, message):
    with pytest.raises(ValueError, match=message):
        mb.Field(**{"centers": TWO} | parts)


@pytest.mark.parametrize(
    "colors",
    [
        ["red", "#00f"],
        [(255, 0, 0), (0, 0, 255)],
        [(1.0, 0, 0), (0, 0, 255)],
        ["red", (0.0, 0.0, 1.0)],
        np.array([(1.0, 0, 0, 1), (0, 0, 1, 1)]),
        np.array(["red", "blue"]),
        pd.Series(["red", "blue"]),
    ],
)
def test_colours_can_be_written_in_many_ways(colors):
    assert mb.Field(TWO, colors=colors).colors.tolist() == [[1, 0, 0], [0, 0, 1]]


def test_a_field_cannot_be_changed_even_through_its_inputs():
    centers = np.zeros((1, 3))
    field = mb.Field(centers)
    centers += 5
    assert field((1, 0, 0)) == pytest.approx(1, rel=1e-4)
    with pytest.raises(AttributeError, match="replace"):
        field.threshold = 2
    with pytest.raises(ValueError, match="read-only"):
        field.centers[0] = 1


def test_replace_changes_only_what_it_is_given():
    field = mb.Field(TWO, 2, colors="red", falloff="cone")
    moved, longer = field.replace(centers=np.add(TWO, 1)), field.replace(centers=POINTS)
    assert moved(POINTS + 1) == pytest.approx(field(POINTS), abs=1e-5)
    assert longer.radii.tolist() == [2] * len(POINTS)
    assert field.replace(radii=[1, 3]).colors.tolist() == field.colors.tolist()


def test_a_field_survives_pickling():
    field = oracle.random_field(1, shaped=True, attributes={"n": np.arange(40)})
    assert np.array_equal(pickle.loads(pickle.dumps(field))(POINTS), field(POINTS))


def test_sums_and_differences_add_values_and_fill_in_what_is_missing():
    a = mb.ball((0, 0, 0), 1, attributes={"name": "a"})
    b = mb.capsule((0, 0, 0), (3, 0, 0), 0.4, color="tomato", reach=1.3)
    c = mb.ball((0, 0, 1), 0.5, falloff=mb.Smooth(reach=3))
    both = a + b - c
    assert both(POINTS) == pytest.approx(a(POINTS) + b(POINTS) - c(POINTS), abs=1e-4)
    assert both.reach.tolist() == [2, 1.3, 3]
    assert both.attributes["name"].tolist() == ["a", "", ""]
    assert len(sum([a, b, c])) == 3


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (mb.ball((0, 0, 0), falloff="cone"), r"b.replace\(falloff=a.falloff\)"),
        (mb.ball((0, 0, 0), falloff=mb.Smooth(power=2)), "falloffs differ"),
        (mb.ball((0, 0, 0), threshold=2), r"b.replace\(threshold=a.threshold\)"),
        (mb.ball((0, 0)), "3D field with a 2D one"),
    ],
)
def test_fields_that_disagree_say_how_to_agree(other, message):
    with pytest.raises(ValueError, match=message):
        mb.ball((0, 0, 0)) + other


@pytest.mark.parametrize(
    ("field", "on_surface"),
    [
        (mb.capsule((0, 0, 0), (3, 4, 0), 0.5), [(1.5, 2, 0.5), (3.3, 4.4, 0), (0.4, -0.3, 0)]),
        (mb.capsule((1, 1), (1, 1), 2), [(3, 1)]),
        (mb.ellipsoid((1, 0, 0), (3, 1, 2)), [(4, 0, 0), (1, -1, 0), (1, 0, 2)]),
        (mb.box((0, 0, 0), (4, 2, 6)), [(2, 0.3, 1), (1, -1, 2), (0, 0, 3)]),
        (mb.box((0, 0), 4, 1), [(1 + 0.5**0.5, 1 + 0.5**0.5)]),
    ],
)
def test_shapes_have_the_sizes_that_they_are_given(field, on_surface):
    assert field(on_surface) == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("shaped", [False, True])
def test_transforms_carry_the_field_with_them(shaped):
    field = oracle.random_field(2, shaped=shaped, side=3)
    x, y, z = POINTS.T
    for changed, places in [
        (field.moved((1, 2, 3)), (x + 1, y + 2, z + 3)),
        (field.rotated(90), (-y, x, z)),
        (field.rotated(90, axis="x", about=(0, 1, 0)), (x, 1 - z, y - 1)),
        (field.rotated(120, axis=(1, 1, 1)), (z, x, y)),
        (field.scaled(3), (3 * x, 3 * y, 3 * z)),
        (field.scaled((2, 0.5, -1)), (2 * x, y / 2, -z)),
        (field.mirrored("x"), (-x, y, z)),
    ]:
        oracle.assert_accurate(field, POINTS, changed(np.column_stack(places)))


def test_plain_balls_stay_plain_when_turned_and_scaled():
    assert mb.Field(TWO).rotated(33, axis=(1, 2, 3)).scaled(2).axes is None


def test_rows_of_ends_make_the_sum_of_their_capsules():
    starts, ends = np.random.default_rng(0).uniform(0, 5, (2, 4, 3))
    radii, points = [0.3, 0.4, 0.5, 0.6], np.random.default_rng(1).uniform(0, 5, (200, 3))
    each = sum(map(mb.capsule, starts, ends, radii, strict=True))
    assert np.array_equal(mb.capsule(starts, ends, radii)(points), each(points))
    assert len(mb.capsule((0, 0, 0), ends)) == 4
    with pytest.raises(ValueError, match="4 starts and 3 ends"):
        mb.capsule(starts, ends[:3])


def test_a_combined_field_has_the_parts_of_a_checked_one():
    left = mb.ball((0, 0), color="red", attributes={"n": [1]})
    both = left + mb.capsule((0, 0), (1, 1), reach=3) | mb.tube([(0, 0), (1, 0)], [1, 2])
    for name, checked in both.replace().parts().items():
        ours = getattr(both, name)
        np.testing.assert_equal(dict(ours) if name == "attributes" else ours, checked)
        if isinstance(ours, np.ndarray):
            assert (ours.dtype, ours.flags.writeable) == (checked.dtype, False)


def test_nesting_too_deep_is_refused_at_the_step_that_does_it():
    field = ball = mb.ball((0, 0))
    for _ in range(7):
        field = ball + (ball | field)
    assert field([(0, 0)]) == pytest.approx(8 * ball([(0, 0)]))
    with pytest.raises(ValueError, match="may nest 15 deep"):
        ball | field


def test_one_shape_takes_a_vector_as_its_attribute():
    field = mb.ball((0, 0, 0), attributes={"velocity": (1.0, 2, 3), "id": 7, "tag": ["a"]})
    assert [a.tolist() for a in field.attributes.values()] == [[[1, 2, 3]], [7], ["a"]]


def test_a_velocity_turns_and_grows_with_its_ball():
    field = mb.ball((1, 0, 0), attributes={"velocity": (1.0, 0, 0), "tint": (1.0, 0, 0)})
    attributes = field.rotated(90).scaled(2).attributes
    assert np.allclose([attributes["velocity"], attributes["tint"]], [[(0, 2, 0)], [(1, 0, 0)]])
