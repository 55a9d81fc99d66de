"""Whole fields over time: functions that give them, and keyframes of them."""

import io
import pickle

import numpy as np
import pytest
import trimesh
from PIL import Image

import metaballs as mb

A = mb.Field([(0, 0), (4, 0)], [1, 0], colors=["black", "blue"])
B = mb.Field([(0, 2), (6, 0)], [3, 1], strengths=[1, -2], colors=["white", "blue"])


def swelling(time):
    return mb.ball((0, 0), 1 + time, color=(time / 4, 0.0, 0.5)) + mb.ball((3, time), 1)


def multiplying(time):
    return mb.Field([(5 * n, 0, 0) for n in range(1 + int(time))])


def assert_same(ours, theirs):
    for part in ("centers", "radii", "strengths", "colors"):
        assert np.allclose(getattr(ours, part), getattr(theirs, part), atol=1e-6)


@pytest.mark.parametrize("ease", ["smooth", "linear", "spline"])
def test_keyframes_pass_through_their_fields_and_keep_within_range(ease):
    scene = mb.Scene(A, mb.Keyframes({0: A, 2: B, 2.1: A, 3: B}, ease=ease))
    for time, field in ((0, A), (2, B), (3, B), (scene.seconds, A)):
        assert_same(scene.at(time), field)
    assert min(scene.at(time).radii.min() for time in scene.times) == 0


def test_halfway_is_the_mean():
    half = mb.Scene(A, mb.Keyframes({0: A, 2: B})).at(1)
    colors = [(0.5, 0.5, 0.5), (0.0, 0.0, 1.0)]
    assert_same(half, mb.Field([(0, 1), (5, 0)], [2, 0.5], strengths=[1, -0.5], colors=colors))


def test_keyframes_that_differ_only_in_radius_loop_back():
    scene = mb.Scene(A, mb.Keyframes({0: A, 1: A.replace(radii=2)}))
    assert scene.seconds == 2
    assert scene.at(1.5).radii.tolist() == [1.5, 1]


def test_the_view_holds_the_largest_moment_and_survives_replace():
    scene = mb.Scene(swelling, fps=5, size=80).replace(style="solid")
    assert_same(scene.at(2.5), swelling(2.5))
    alpha = scene.render(scene.times[-1]).pixels[..., 3]
    assert alpha.any()
    assert not alpha[[0, -1]].any()
    assert not alpha[:, [0, -1]].any()


@pytest.mark.parametrize("ending", ["toml", "json"])
@pytest.mark.parametrize("scene", [mb.Scene(swelling, fps=5), mb.Scene(A, mb.Keyframes([A, B]))])
def test_a_scene_file_and_a_pickle_keep_every_frame(scene, ending, tmp_path):
    scene.save(path := tmp_path / f"a.{ending}")
    for again in (mb.Scene.load(path), pickle.loads(pickle.dumps(scene))):
        for time in scene.times:
            assert_same(again.at(time), scene.at(time))


def test_the_count_of_balls_may_change_in_a_sequence_of_meshes(tmp_path):
    mb.Scene(multiplying, seconds=3, fps=1).save(tmp_path / "{}.ply", cell=0.25)
    assert [trimesh.load(tmp_path / f"{n}.ply").body_count for n in range(3)] == [1, 2, 3]


def test_a_function_may_start_with_no_balls_and_have_no_frame_at_its_end(tmp_path):
    emitter = mb.Scene(lambda time: mb.Field([(n, 0) for n in range(int(time))]), size=40)
    assert emitter.render(2).pixels.any()
    frames = [swelling(n) for n in range(4)]
    mb.Scene(lambda time: frames[int(time)], fps=1).save(tmp_path / "a.toml")
    assert_same(mb.Scene.load(tmp_path / "a.toml").at(3), frames[3])


def test_a_new_field_or_an_option_holds_all_through_the_scene(command):
    assert mb.Scene(swelling).replace(field=A).at(2) is A
    mb.Scene(A, mb.Keyframes([A, B])).save("a.toml")
    command("render", "a.toml", "-o", "b.toml", "--radius", 5)
    assert mb.Scene.load("b.toml").at(2).radii.tolist() == [5, 5]


def test_a_bare_field_shows_in_a_notebook():
    assert np.array_equal(Image.open(io.BytesIO(B._repr_png_())), mb.render(B).pixels)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: mb.Keyframes([A, A + A]), "one has 2 in 2D and another 4"),
        (lambda: mb.Keyframes([A, A.replace(falloff="cone")]), "differ in their falloff"),
        (lambda: mb.Keyframes([A, A.centers]), "all fields or all centres"),
        (lambda: mb.Keyframes([A.centers], radii=[1, 2]), r"radii must have the shape \(1, 2\)"),
        (lambda: mb.Scene(A.replace(threshold=2), mb.Keyframes([A, B])), "in their threshold"),
        (lambda: mb.Scene(A, swelling).at(0), "in place of the field"),
        (lambda: mb.Scene(swelling, "lava"), "leave motion out"),
        (lambda: mb.Scene(lambda time: [(0, 0)]), r"field\(0\) must give a Field"),
        (lambda: mb.Scene(lambda time: multiplying(0) if time else A).at(1), "starts in 2D"),
        (lambda: mb.Scene(multiplying).save("never.toml"), "holds keyframes.*same balls"),
    ],
)
def test_what_will_not_do_is_named(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()
